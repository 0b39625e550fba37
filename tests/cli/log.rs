//! The fact log and the list of mistakes.

use serde_json::json;

use crate::field_faults::EVENT;
use crate::support::{LAYER, Project, field, quote};

fn facts(team: &Project, flags: &str) -> Vec<String> {
    let events = team.json(&format!("log list {flags}"))["events"].clone();
    events.as_array().unwrap().iter().map(|event| event["fact"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn any_text_is_one_column_and_reads_back_exactly() {
    let team = Project::team();
    let texts = ["ls | wc -l", "<!-- agent-team:formal-log:end -->", "a\tb &lt; C:\\new \\| d", "--help"];
    let week = texts.map(|text| field(&team.ok(&format!("{EVENT} --fact={}", quote(text))), 4));
    assert_eq!(facts(&team, ""), texts);
    let text = team.read(&week[0]);
    assert!(text.lines().filter(|line| line.starts_with("- ")).all(|line| line.split(" | ").count() == 13), "{text}");
    assert_eq!(text.matches("<!-- agent-team:formal-log:end -->").count(), 1);
}

#[test]
fn a_pointer_may_be_an_anchor_an_address_or_a_commit() {
    let team = Project::team();
    team.commit("Start");
    let commit = team.git("rev-parse HEAD");
    for (given, stored) in [
        ("./docs/spec.md#goal", "docs/spec.md#goal"),
        ("https://example.invalid/a", "https://example.invalid/a"),
        (&commit[..8], &format!("commit:{commit}")),
    ] {
        assert_eq!(team.json(&format!("{EVENT} --fact x --pointer {}", quote(given)))["event"]["pointer"], stored);
    }
    team.refused(&format!("{EVENT} --fact x --pointer commit:0000000"), "neither a file nor a commit");
    team.refused(&format!("{EVENT} --fact x --pointer 'gone.md#top'"), "does not exist");
}

#[test]
fn a_refused_event_names_every_fault_and_leaves_no_lock() {
    let team = Project::team();
    let refusal = team
        .refused(&format!("{EVENT} --department devv --type incident --fact x --task-id TASK-20269999-ZZZZZZ"), "devv");
    assert!(
        ["there is no task", "--trigger is needed", "--impact is needed"].iter().all(|fault| refusal.contains(fault)),
        "{refusal}"
    );
    team.refused(&format!("{EVENT} --fact x --executor-id temp-1"), "goes with --executor-type temporary");
    assert!(!team.path(&format!("{LAYER}/.locks/log-devv.lock")).exists());
}

#[cfg(debug_assertions)]
#[test]
fn the_pinned_zone_decides_the_week_and_a_retry_may_cross_its_end() {
    let mut team = Project::team_with("--language en --timezone Asia/Shanghai", &["lead", "dev", "test"]);
    let keyed = format!("{EVENT} --fact once --client-key k1");
    team.set_env("AGENT_TEAM_TEST_NOW", "2027-01-03T15:59Z");
    let first = team.ok(&keyed);
    assert!(first.contains("2027-01-03T23:59+08:00") && first.ends_with("2026-W53.md\n"), "{first}");
    team.set_env("AGENT_TEAM_TEST_NOW", "2027-01-03T16:01Z");
    assert_eq!(team.ok(&keyed), first.replace('\n', " | idempotent\n"));
    team.refused(&format!("{EVENT} --fact other --client-key k1"), "IDEMPOTENCY_CONFLICT");
    assert!(team.ok(&format!("{EVENT} --fact later")).ends_with("2027-W01.md\n"));
    assert_eq!([facts(&team, "--week 2026-w53"), facts(&team, "--week 2027-W01")], [["once"], ["later"]]);
}

#[test]
fn events_are_found_by_id_task_type_department_and_text() {
    let team = Project::team();
    let task = team.enqueue("dev", "");
    team.write(
        &format!("{LAYER}/departments/test/logs/2026-W01.md"),
        "- 2026-01-01T10:00+08:00 | INC-20260101T100000-000001 | INCIDENT | task:PROJECT | initiator:user | fact:Flat \
         | trigger:a | impact:b | result:c | -> docs\n",
    );
    let id = field(&team.ok(&format!("{EVENT} --fact First --task-id {}", &task[14..])), 3);
    team.ok(&format!(
        "{EVENT} --fact Second --department lead --type decision --initiator USER --trigger Budget --impact scope"
    ));
    for (flags, fact) in [
        (format!("--id {id}"), "First"),
        (format!("--task-id {task}"), "First"),
        ("--type DECISION".to_owned(), "Second"),
        ("--department test".to_owned(), "Flat"),
        ("--search budget".to_owned(), "Second"),
    ] {
        assert_eq!(facts(&team, &flags), [fact], "{flags}");
    }
    assert!(
        team.ok("log list --limit 2").ends_with("LIST_CUT | shown=2 | total=3 | repeat the command with --limit 3\n")
    );
    assert_eq!(team.ok("log list --type CHANGE"), "NO_EVENTS\n");
}

#[test]
fn a_mistake_cites_a_real_event_and_goes_first() {
    let team = Project::team();
    let file = format!("{LAYER}/mistakes.md");
    let before = format!("{}\n```\n## 2020-01-01 · [dev] · An example\n```\n", team.read(&file));
    team.write(&file, &before);
    assert_eq!(team.ok("mistake list"), "NO_MISTAKES\n");
    let add = |title: &str, event: &str| {
        format!("mistake add --title '{title}' --wrong 'a | b' --right '<br>' --event {event}")
    };
    team.refused(&add("x", "COR-20270101T000000-000000"), "no logged event");

    let event = field(&team.ok(&format!("{EVENT} --type CORRECTION --fact x --trigger y --impact z")), 3);
    team.ok(&add("First", &event));
    team.ok(&add("Second · part", &event));
    assert!(team.ok(&add("First", &event)).ends_with("idempotent\n"));
    let listed = team.json("mistake list --department dev");
    let newest = &listed["mistakes"][0];
    assert_eq!(
        json!([listed["total"], newest["title"], newest["wrong"], newest["right"]]),
        json!([2, "Second · part", "a | b", "<br>"])
    );
    assert!(team.read(&file).starts_with(&before));
    team.write(&file, team.read(&file) + "\n### 2020-02-02 By hand\n- **Wrong**： guessed\n");
    let oldest = &team.json("mistake list")["mistakes"][2];
    assert_eq!([&oldest["title"], &oldest["wrong"]], ["By hand", "guessed"]);
    assert!(team.ok("onboard --department design").contains("- Second · part: a | b → <br>\n- First"));
}

#[test]
fn mistakes_are_ordered_by_their_dates_however_those_are_spelt() {
    let team = Project::team();
    let entries = ["2020/9/1 b", "2020年1月5日 a", "2020-10-01 c", "2020.11.2 d"].map(|entry| format!("## {entry}\n"));
    team.write(&format!("{LAYER}/mistakes.md"), entries.concat());
    assert_eq!(team.ok("mistake list").lines().map(|row| field(row, 2)).collect::<String>(), "dcba");
}

#[test]
fn a_department_whose_name_holds_a_dot_can_record_a_mistake() {
    let team = Project::team_with("--custom-role law:法务·合规:audit:把关", &["lead", "dev"]);
    let event = field(&team.ok(&format!("{EVENT} --fact x")), 3);
    team.ok(&format!("mistake add --department law --title 甲·乙 --wrong a --right b --event {event}"));
    let mistake = &team.json("mistake list --department law")["mistakes"][0];
    assert_eq!([&mistake["department"], &mistake["title"]], ["法务·合规", "甲·乙"]);
}
