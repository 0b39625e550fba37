//! A coverage-guided search for text that breaks a parser's law. `.ci/fuzz` runs it.
#![no_main]

mod laws;

libfuzzer_sys::fuzz_target!(|text: &str| laws::ALL.iter().for_each(|law| law(text)));
