//! Events and mistakes read as they were written after a Markdown formatter has been at them.

use super::*;
use crate::support::quote;

const TEXTS: [&str; 12] = [
    "Deleted pkg/__init__.py, then src/*.rs and lib/*.rs",
    "*starred* and _underlined_ and **bold** words, ~~gone~~",
    r"C:\new\table and \.rs$ and a\_b",
    "See https://example.invalid/a_b?c=1&d=2, or write to someone@example.invalid",
    "<b>tag</b> &amp; [link](x) ![image](y) <!-- comment -->",
    "`code` and ``a ` b`` and a lone ` tick | with a bar",
    "1. first 2) second + plus - minus # hash > quote === end:",
    "two  spaces,\ta tab and $1 or $2",
    "价格表改为按月导出，并且 保留 原来的两种格式。这一句很长，长到格式化工具一定会在某个汉字之间把它折成两行或者更多行。",
    "A long and plain sentence - one that a formatter has to wrap + more than once, since it runs to 3. lines and # on",
    "{{ braces }} and {% tags %}",
    "Ends in a full stop.",
];

fn team_with_texts() -> Project {
    let team = Project::team();
    for text in TEXTS.map(quote) {
        team.ok(&format!("{EVENT} --fact={text} --trigger={text} --client-key={text}"));
        add_mistake(&team, "", &format!("--title={text} --wrong={text}"));
    }
    team
}

/// Needs `prettier`, `markdownlint` and `mdformat` on the `PATH`. `.ci/run` installs them.
#[test]
#[ignore = "needs three formatters"]
fn real_formatters_change_no_event_and_no_mistake() {
    let runs = [
        "prettier --write docs",
        "prettier --write --prose-wrap always --print-width 40 docs",
        "markdownlint --fix docs",
        "mdformat docs",
        "mdformat --wrap 40 docs",
    ];
    for run in runs {
        let team = team_with_texts();
        let read = || [team.json("log list"), team.json("mistake list")];
        let before = read();
        let files = team.files();
        let mut words = run.split(' ');
        // markdownlint exits with 1 for what it cannot fix.
        team.program(words.next().unwrap()).args(words).output().unwrap();
        assert!(team.files() != files, "{run} changed nothing");
        assert_eq!(read(), before, "{run}");
        assert_eq!(team.json("doctor")["healthy"], true, "{run}");

        let first = quote(TEXTS[0]);
        assert!(
            team.ok(&format!("{EVENT} --fact={first} --trigger={first} --client-key={first}")).contains("idempotent")
        );
        team.ok(&format!("{EVENT} --fact later"));
        add_mistake(&team, "", "--title later");
        assert!(read().iter().all(|list| list["total"] == TEXTS.len() + 1), "{run}");
    }
}

#[test]
fn a_line_that_cannot_be_read_is_named_and_kept() {
    let team = Project::team();
    let week = field(&team.ok(&format!("{EVENT} --fact giraffe")), 4);
    add_mistake(&team, "", "--title okapi");
    let mistakes = layer("mistakes.md");
    team.write(&week, team.read(&week).replace(" | MILESTONE", ""));
    team.write(&mistakes, team.read(&mistakes).replace("## 20", "## Some day "));

    for (list, file, word) in [("log list", &week, "giraffe"), ("mistake list", &mistakes, "guessed")] {
        let number = team.read(file).lines().position(|line| line.contains(word)).unwrap() + 1;
        let said = team.run(list).stderr;
        assert!(
            said.contains(&format!("LINE_UNREADABLE | {file}")) && said.contains(&format!("line {number}")),
            "{said}"
        );
    }
    assert_eq!(team.findings("unreadable_line").len(), 2);
    team.ok("doctor --fix");
    team.ok(&format!("{EVENT} --fact later"));
    assert!(team.read(&week).contains("giraffe") && team.read(&mistakes).contains("guessed"));
}
