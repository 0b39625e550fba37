//! One search over all that the team has written.

use serde_json::Value;

use crate::support::{AS_LEAD, LAYER, Project, field, task_path};

const CACHE: &str = "docs/collaboration/.locks/search.cache";

fn hits(team: &Project, words: &str) -> Vec<Value> {
    team.json(&format!("search {words}"))["hits"].as_array().unwrap().clone()
}

fn kinds(team: &Project, words: &str) -> Vec<String> {
    let mut kinds: Vec<_> = hits(team, words).iter().map(|hit| hit["kind"].as_str().unwrap().to_owned()).collect();
    kinds.sort();
    kinds
}

/// Searches until the files are old enough to be cached.
fn fill_cache(team: &Project) {
    let is_cached = (0..200).any(|_| !team.ok("search anything").is_empty() && team.path(CACHE).exists());
    assert!(is_cached);
}

#[test]
fn every_kind_is_found_and_the_words_are_marked() {
    let team = Project::team();
    let id = team.completed("dev", "");
    team.ok(&format!("task rework {id} --reason 'The Zebra crossing is 斑马线' {AS_LEAD}"));
    let event = team.ok("log append --department dev --type incident --initiator user --fact 'crossing has no zebra' \
         --trigger t --impact i --result r --pointer src/app.txt");
    let event = field(&event, 3);
    team.ok(&format!(
        "mistake add --department dev --title Paint --wrong 'no zebra' --right 'a crossing' --event {event}"
    ));
    let header = format!("\u{feff}---\r\nrelated_task: {id}\r\ndecision: fail\r\nsummary: No crossing\r\n---\r\n");
    team.write(&format!("{LAYER}/departments/test/reports/a.md"), header + "An ＺＥＢＲＡ was seen.\r\n");
    team.write(&format!("{LAYER}/departments/test/reports/shot.png"), b"\xff zebra crossing");
    team.write(&format!("{LAYER}/departments/dev/handover.md"), "# Dev\n- crossing: zebra next\n");
    team.write(&format!("{LAYER}/conclusions/roads.md"), "# Roads\nEach crossing\ngets a zebra.\n");

    assert_eq!(kinds(&team, "ZEBRA crossing"), ["conclusion", "event", "handover", "mistake", "report", "task"]);
    assert_eq!(kinds(&team, "zebra --department test"), ["report"]);
    assert_eq!(team.ok("search zebra giraffe").trim(), "NO_MATCH");
    let report = &hits(&team, "'crossing zebra' --kind report")[0];
    assert_eq!((&report["task_id"], &report["label"]), (&id.as_str().into(), &"fail".into()));
    assert_eq!(report["excerpt"]["matches"], serde_json::json!([{"start": 3, "end": 18}]));
    let text = team.ok("search 斑马 zebra");
    assert!(
        text.starts_with(&format!("1 | task | {id} | ")) && text.contains("«Zebra» crossing is «斑马»线"),
        "{text}"
    );
    assert!(team.ok("task list --search '斑马 ＺＥＢＲＡ'").starts_with(&id));
    assert!(team.ok("log list --search 'zebra CROSSING'").contains(&event));
}

#[test]
fn the_best_comes_first_and_the_rest_is_counted() {
    let team = Project::team();
    let in_title = team.enqueue("dev", "--title 'Open the port'");
    let in_details = team.enqueue("dev", "--title Wiring --details 'Which port?'");
    let inside_a_word = team.enqueue("dev", "--title Tidying --details 'Sort the imports'");
    let ids: Vec<_> = hits(&team, "port").iter().map(|hit| hit["id"].as_str().unwrap().to_owned()).collect();
    assert_eq!(ids, [in_title, in_details, inside_a_word]);
    assert!(team.ok("search port --limit 1").contains("LIST_CUT | shown=1 | total=3"));
    team.refused("search ' '", "WORDS is blank");
}

#[test]
fn what_git_took_back_is_still_found() {
    let team = Project::team();
    let id = team.enqueue("test", "");
    team.commit("Start");
    team.ok(&format!("task note {id} --text 'a quagga'"));
    team.audit(&id, "pass");
    team.git("stash -u");
    assert_eq!(kinds(&team, "quagga"), ["task"]);
    assert_eq!(kinds(&team, &id), ["report", "task"]);
}

#[test]
fn the_cache_hides_no_change_and_no_damage_and_redacting_removes_it() {
    let team = Project::team();
    let ids = team.multiply(&team.acknowledged("dev", &format!("--details {}", "长".repeat(2000))), 60);
    fill_cache(&team);
    let total = |words: &str| team.json(&format!("search {words}"))["total"].as_u64().unwrap();
    assert_eq!(total("长长"), 61);

    team.write(&task_path(&ids[0]), team.read(&task_path(&ids[0])).replacen("长长", "短短", 1));
    team.lose(&task_path(&ids[1]));
    team.lose(&task_path(&ids[2]));
    team.write(&task_path(&ids[2]), "{");
    team.write(&format!("{LAYER}/conclusions/old.md"), b"\xb3\xa4\xb3\xa4");
    assert_eq!((total("短短"), total("长长")), (1, 59));
    let ran = team.run("search nowhere");
    assert!(ran.stdout.starts_with("NO_READABLE_MATCH | damaged=2"), "{ran:?}");
    assert!(ran.stderr.contains(&ids[2]) && ran.stderr.contains("conclusions/old.md"), "{ran:?}");

    let mut torn = std::fs::read(team.path(CACHE)).unwrap();
    torn[500..9000].fill(b'x');
    team.write(CACHE, torn);
    assert_eq!((total("xxx"), total("长长")), (0, 59));
    team.run("doctor --redact");
    assert!(!team.path(CACHE).exists());
}
