//! The parsers' laws, on seeded texts made of the pieces that matter to them.

#[path = "../parsers/laws.rs"]
mod laws;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// The fuzzer's dictionary, whose lines are quoted and escape bytes as `\xNN`.
fn pieces() -> Vec<String> {
    let decode = |line: &str| {
        let mut parts = line[1..line.len() - 1].split("\\x");
        let mut bytes = parts.next().unwrap().replace("\\\\", "\\").into_bytes();
        parts.for_each(|part| {
            bytes.extend([u8::from_str_radix(&part[..2], 16).unwrap()].iter().chain(&part.as_bytes()[2..]))
        });
        String::from_utf8(bytes).unwrap()
    };
    include_str!("../parsers/pieces.txt").lines().map(decode).collect()
}

fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![9 => prop::sample::select(pieces()), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..14).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 10_000, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_parser_keeps_its_law(text in texts()) {
        laws::ALL.iter().for_each(|law| law(&text));
    }
}

/// Each of these once broke a law.
#[test]
fn texts_that_the_searches_found() {
    let markers = ["formal-log:start", "formal-log:end", "temporary-log:start", "temporary-log:end"];
    let week = markers.map(|marker| format!("<!-- agent-team:{marker} -->\n")).concat();
    laws::week_file(&format!("{week} {week}"));
    laws::managed_block("<!-- agent-team:start -->\n<!-- agent-team:end -->\n<!-- agent-team:seal 0 -->\n");
}
