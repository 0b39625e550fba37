//! A coverage-guided search for text that breaks a parser's law. `.ci/fuzz` runs it.
#![no_main]
#![allow(clippy::disallowed_methods, reason = "the macro writes a file of its own")]

mod laws;

libfuzzer_sys::fuzz_target!(|text: &str| laws::ALL.iter().for_each(|law| law(text)));
