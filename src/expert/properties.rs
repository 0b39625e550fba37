//! Seeded property tests of what reads a stranger's text.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::document::MarkdownFile;
use super::files::FileSet;
use super::manifest::PLACES;
use super::prompt::{self, Specialization};
use super::{Package, audit, avatars, card, path, recommend, validate};
use crate::model::Lang;

/// Text made of the pieces that the readers look for.
fn text() -> impl Strategy<Value = String> {
    let pieces = "---\n|\n|\r\n| |: |<|/|>|expert_specialization|system_reminder|\u{200b}|\x1b|账本|İ\
                  |## |### Phase |name|tools|[|{|\"|https://|@|token=|must |1";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..40)
        .prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_resolved_path_stays_within_the_package(path in r"[a./\\:C]{0,12}") {
        if let Some(resolved) = path::resolve("a", &path).filter(|resolved| !resolved.is_empty()) {
            prop_assert!(resolved.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\')));
        }
    }

    #[test]
    fn a_documents_body_is_where_its_line_says(text in text()) {
        let document = MarkdownFile::parse("a.md", text.clone());
        let from_line: String = text.split_inclusive('\n').skip(document.body_line() - 1).collect();
        prop_assert!(from_line.starts_with(document.body()));
    }

    #[test]
    fn any_text_is_read_without_a_panic_and_stays_within_our_tags(agent in text(), rule in text(), label in text()) {
        let mut files = FileSet::default();
        let manifest = serde_json::json!({
            "name": "a", "expertType": "team", "agentName": "a",
            "displayName": label, "members": [{"id": "b", "name": label}],
        });
        files.put(PLACES[0], manifest.to_string());
        let names = ["agents/a.md", "agents/b.md", "rules/r.md", "skills/s/SKILL.md"];
        for (file, text) in names.into_iter().zip([&agent, &rule, &rule, &agent]) {
            files.put(file, text.clone());
        }
        let package = Package::from_files("a".into(), files).unwrap();
        let part = Specialization { package: &package, agent: "a", departments_by_agent: None };
        let prompt = prompt::assemble(Lang::En, Some(&label), &[part]).unwrap();
        prop_assert_eq!(prompt.matches("</expert_specialization").count(), 1);
        prop_assert!(!prompt.contains("<system_reminder"));
        let notes = audit::audit(&package, "path").unwrap().into_iter().map(|note| note.message);
        let findings = validate::check(&package).into_iter().map(|finding| finding.message);
        let images = avatars::images(&package).into_iter().map(|image| image.prompt);
        for printed in notes.chain(findings).chain(images) {
            prop_assert!(!printed.contains(['\x1b', '\u{200b}', '\n']), "{:?}", printed);
        }
        let cards = card::Card::new(&package.manifest, "path", "a".into()).into_iter().collect();
        prop_assert!(recommend::rank(cards, &agent).iter().all(|found| !found.matched.is_empty()));
    }
}
