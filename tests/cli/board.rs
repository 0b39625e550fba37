//! `board`, over plain HTTP and as a file. `.ci/board` tests the same pages in a browser.

use std::fs;

use serde_json::{Value, json};

pub use crate::board_server::Board;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, fixture, task_path};

const LOG: &str = "log append --department dev --type MILESTONE --initiator agent --result done --pointer src/app.txt";

/// A Chinese layer with a temporary task that has been submitted, and that task's id.
pub fn with_outsourced_task() -> (Project, String) {
    let project = Project::from_fixture("layer-1.4.10-empty");
    let record = fs::read_to_string(fixture("temporary-tasks-1.4/submitted.json")).unwrap();
    let id = serde_json::from_str::<Value>(&record).unwrap()["task_id"].as_str().unwrap().to_owned();
    project.write(&task_path(&id), record);
    project.ok("scaffold . --upgrade-collaboration");
    (project, id)
}

#[test]
fn a_search_finds_open_and_closed_tasks_and_the_filters_narrow_it() {
    let project = Project::team();
    let closed = project.acknowledged("dev", "--details 'With Subtotals'");
    let open = project.enqueue("design", "--title 'Style the subtotals'");
    let other = project.enqueue("dev", "");
    let board = Board::of(&project);
    let found = |query: &str| {
        let page = board.page(&format!("/tasks?{query}"), &[]);
        [&closed, &open, &other].map(|id| page.contains(id))
    };
    assert_eq!(found("q=SUBTOTALS"), [true, true, false]);
    assert_eq!(found("q=subtotals&show=closed"), [true, false, false]);
    assert_eq!(found("q=the+subtotals&show=ready"), [false, true, false]);
    assert_eq!(found("show=open&department=dev"), [false, false, true]);
}

#[test]
fn no_address_and_no_record_leads_to_a_file_that_is_not_a_report() {
    let project = Project::team();
    project.write("notes.md", "PRIVATE WORDS");
    let reports = format!("{LAYER}/departments/dev/reports");
    project.write(&format!("{reports}/real.md"), "The **report** itself");
    let mut paths = vec!["notes.md".to_owned(), format!("{reports}/../../../../../notes.md")];
    paths.push(project.path("notes.md").display().to_string());
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(project.path("notes.md"), project.path(&format!("{reports}/link.md"))).unwrap();
        paths.push(format!("{reports}/link.md"));
    }
    let (id, board) = (project.completed("dev", ""), Board::of(&project));
    let page_with_report = |path: &str| {
        let mut task = project.task(&id);
        task["report"] = json!(path);
        project.write(&task_path(&id), task.to_string());
        board.page(&format!("/task/{id}"), &[])
    };
    paths.iter().for_each(|path| assert!(!page_with_report(path).contains("PRIVATE"), "{path}"));
    assert!(page_with_report(&format!("{reports}/real.md")).contains("The <strong>report</strong> itself"));
    for path in ["/notes.md", "/../notes.md", "/task/../../../notes.md", "/task/%2e%2e%2fsessions", "/sessions.json"] {
        assert_eq!(board.get(path).status, 404, "{path}");
    }
}

#[test]
fn what_waits_on_the_user_has_a_form_for_its_answer() {
    let project = Project::team();
    let gated = project.enqueue("design", "--authorization-state user_required --confirmation 'It costs 40 euros'");
    let asked = project.claimed("dev", "");
    project.ok(&format!("task wait {asked} --for user --reason 'Commas or tabs?'"));
    let tried = project.completed("design", "");
    project.ok(&format!("task trial {tried} --evidence 'Open the export' {AS_LEAD}"));
    project.ok("session takeover --department test --thread-id test-2 --evidence 'the user said so'");
    let items = [&gated, &asked, &tried, "session:test-1"].map(|item| format!(r#"name="item" value="{item}""#));
    let acts = ["approve", "refuse", "answer", "accept", "reject", "archive"].map(|act| format!(r#"value="{act}""#));
    let board = Board::of(&project);
    for path in ["/", "/tasks?show=user"] {
        board.page(path, &items.each_ref().map(String::as_str));
        board.page(path, &acts.each_ref().map(String::as_str));
        board.page(path, &["<title>(4) ", "It costs 40 euros", "Commas or tabs?", "Open the export"]);
    }
}

#[test]
fn a_tasks_page_tells_its_whole_story() {
    let project = Project::team();
    let id = project.completed("dev", "");
    project.enqueue("design", &format!("--title Poster --after {id}"));
    project.ok(&format!("task rework {id} --reason 'Totals are wrong' {AS_LEAD}"));
    project.ok(&format!("task amend {id} --details 'Export the year' --reason 'Wider scope' {AS_LEAD}"));
    project.ok(&format!("task claim {id}"));
    project.write("out.csv", "1");
    project.ok(&format!("task complete {id} --artifact out.csv {CHECKED} --unverified 'Leap years'"));
    project.ok(&format!("{LOG} --task-id {id} --fact 'The export shipped'"));
    let audit = project.enqueue("test", &format!("--title 'Try it' --reviews {id}"));
    project.audit(&audit, "fail");
    fs::remove_file(project.path("out.csv")).unwrap();

    let (board, path) = (Board::of(&project), format!("/task/{}", &id[14..]));
    board.page(&path, &["Export the year", "A spreadsheet opens it", "No entries", "Export the month as CSV"]);
    board.page(&path, &["Round 1 was sent back:", "Totals are wrong", "Leap years", "out.csv", ">missing<"]);
    board.page(&path, &[r#"<dt>Brief</dt><dd class="text">Export the month as CSV<"#]);
    board.page(&path, &["Unblocks", "Poster", "Audited by", "Try it", "The export shipped"]);
    board.page(&format!("/task/{audit}"), &["verdict: fail", "I ran it.", "tried the export"]);
}

#[test]
fn a_report_that_the_board_does_not_open_is_named_beside_those_that_it_does() {
    let project = Project::team();
    let (id, notes) = (project.claimed("dev", ""), format!("{LAYER}/departments/dev/reports/notes.md"));
    project.write(&notes, "\u{feff}---\r\ntype: notes\r\n---\r\nSome **notes**\r\n");
    project.ok(&format!("task complete {id} --artifact {notes} --report 'Said in the meeting' {CHECKED}"));
    let (plain, board) = (project.completed("dev", ""), Board::of(&project));
    board
        .page(&format!("/task/{id}"), &["<p>Some <strong>notes</strong></p>", "<h3>Report</h3><p>Said in the meeting"]);
    assert!(!board.page(&format!("/task/{plain}"), &[]).contains("<h3>Report"));
}

#[test]
fn work_that_failed_after_its_acknowledgement_is_in_its_lane_live_and_in_a_file() {
    let project = Project::team();
    let work = project.acknowledged("dev", "");
    let audit = project.enqueue("test", &format!("--reviews {work}"));
    project.audit(&audit, "fail");
    project.ok(&format!("task ack {audit} {AS_LEAD}"));
    let (board, card) = (Board::of(&project), format!(r#"id="results-{work}""#));
    board.page("/", &[&card, "audit failed"]);
    board.page(&format!("/task/{work}"), &["audit failed"]);
    project.ok("board --export b.html");
    assert!(project.read("b.html").contains(&card));
}

#[test]
fn a_verdict_goes_out_of_date_with_its_files_only_until_the_work_is_closed() {
    let project = Project::team();
    let work = project.completed("dev", "");
    let audit = project.enqueue("test", &format!("--reviews {work}"));
    project.audit(&audit, "pass");
    project.write("src/app.txt", "v2\n");
    let (board, paths) = (Board::of(&project), [&work, &audit].map(|id| format!("/task/{id}")));
    paths.iter().for_each(|path| assert!(!board.page(path, &["audit out of date"]).contains("audit passed")));
    project.ok(&format!("task ack {work} {audit} --reason 'Only a typo' {AS_LEAD}"));
    paths.iter().for_each(|path| assert!(!board.page(path, &["audit passed"]).contains("out of date")));
}

#[test]
fn a_temporary_task_shows_where_it_is() {
    let (project, id) = with_outsourced_task();
    let steps = [r#""done">执行中<"#, r#"aria-current="step">待统筹接收<"#, r#""ahead">集成测试<"#];
    let board = Board::of(&project);
    board.page(&format!("/task/{id}"), &steps);
    board.page("/", &["临时外包", "待统筹接收"]);
}

#[test]
fn an_outsourced_result_waits_on_the_user_and_an_abandoned_one_claims_no_stage_that_it_skipped() {
    let project = Project::team();
    project.commit("Start");
    let id = project.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence asked");
    let step = |rest: &str| project.ok(&format!("temporary {rest} --task-id {id}"));
    step("provision --write-path src --scan-boundary-evidence checked --current-brief 'Only the totals'");
    let digest = project.task(&id)["temporary_executor"]["rule"]["digest"].as_str().unwrap().to_owned();
    step(&format!("session-mark --state active --thread-id temp-1 --rule-digest {digest} --evidence read"));
    project.write(&format!(".agent-team/workspaces/{id}/src/app.txt"), "v2\n");
    project.git(&format!("-C .agent-team/workspaces/{id} commit -qam Work"));
    step("candidate");

    let (board, path) = (Board::of(&project), format!("/task/{id}"));
    board.page("/", &["dev has something for you to try", "A spreadsheet opens it"]);
    let page = board.page(&path, &["Offered a result", r#""done">at work<"#, "Only the totals"]);
    assert!(page.matches("<b>Outsourced").count() == 1 && !page.contains("temporary-"), "{page}");
    step("abandon --evidence 'the user said so'");
    assert!(!board.page(&path, &[r#""stopped">abandoned<"#]).contains("integration test"));
    assert!(!board.page("/", &["lead has work"]).contains("something for you to try"));
}

#[test]
fn every_page_of_a_lived_in_layer_can_be_drawn() {
    let project = Project::from_fixture("layer-1.4.10-lived-in");
    project.ok("scaffold . --upgrade-collaboration");
    let board = Board::of(&project);
    board.page("/", &[r#"lang="zh-Hans""#, "等你处理", "结论：不通过", "每周任务"]);
    for task in project.json("task list")["tasks"].as_array().unwrap() {
        board.page(&format!("/task/{}", task["task_id"].as_str().unwrap()), &["验收出口"]);
    }
    let events = project.json("log list --department lead")["total"].as_u64().unwrap() as usize;
    let timeline = board.page("/log?department=%E7%BB%9F%E7%AD%B9%E9%83%A8", &[]);
    assert!(events > 0 && timeline.matches(r#"<li class="event"#).count() == events, "{timeline}");
}

#[cfg(debug_assertions)]
#[test]
fn the_chart_counts_by_the_layers_own_weeks() {
    let mut project = Project::team_with("--language en --timezone Asia/Shanghai", &["lead", "dev", "test"]);
    project.set_env("AGENT_TEAM_TEST_NOW", "2027-03-07T23:59+08:00");
    let (first, _) = (project.completed("dev", ""), project.enqueue("dev", ""));
    project.set_env("AGENT_TEAM_TEST_NOW", "2027-03-08T00:00+08:00");
    project.ok(&format!("task ack {first} {AS_LEAD}"));
    let weeks = ["Week of 2027-03-01: 2 opened, 0 closed", "Week of 2027-03-08: 0 opened, 1 closed"];
    Board::of(&project).page("/", &weeks);
}

#[test]
fn damage_is_shown_as_such_and_the_board_outlives_it() {
    let project = Project::team();
    let (id, board) = (project.enqueue("dev", ""), Board::of(&project));
    project.write(&task_path(&id), "{");
    project.write(&format!("{LAYER}/departments/dev/logs/2027-W01.md"), b"\xff\xfe");
    let home = board.page("/", &["Records that need repair", &format!("{id}.json"), "A log is damaged"]);
    assert!(!home.contains("No tasks yet"));
    assert!(board.get(&format!("/task/{id}")).body.contains("This record is damaged"));

    let (sessions, sound) = (format!("{LAYER}/sessions.json"), project.read(&format!("{LAYER}/sessions.json")));
    project.write(&sessions, "<<<<<<<");
    assert!(board.get("/").body.contains("sessions.json is damaged"));
    project.write(&sessions, sound);
    board.page("/", &["Departments"]);
}

#[test]
fn the_revision_moves_with_a_task_a_session_or_a_log() {
    let project = Project::team();
    let board = Board::of(&project);
    let digest = || board.page("/revision", &[])[..16].to_owned();
    let changes = [
        crate::support::enqueue_line("dev", ""),
        format!("{LOG} --fact One"),
        "scaffold . --add-roles data".to_owned(),
        format!("{LOG} --fact Two --department data"),
    ];
    for change in changes {
        let before = digest();
        board.page("/", &[&before]);
        assert_eq!(digest(), before);
        project.ok(&change);
        assert_ne!(digest(), before, "{change}");
    }
}

#[test]
fn a_large_layer_gives_a_small_page_and_a_bounded_file_that_say_what_they_leave_out() {
    let project = Project::team();
    let waiting = project.enqueue("design", "--authorization-state user_required");
    project.multiply(&project.acknowledged("dev", ""), 999);
    project.multiply(&project.enqueue("dev", &format!("--title {}", "账".repeat(190))), 499);
    let board = Board::of(&project);
    assert!(board.page("/", &["497 more", "See all 500"]).len() < 300_000);
    let last = board.page("/tasks?show=ready&department=dev&page=10", &["10 / 10"]);
    assert_eq!(last.matches(r#"<li class="card""#).count(), 50);

    assert_eq!(project.ok("board --export b.html"), "BOARD_EXPORTED | b.html | tasks=1000/1501 | events=0/0\n");
    let file = project.read("b.html");
    assert!(file.len() < 8 << 20 && file.contains("leave out 501 of the tasks"));
    assert!(file.contains(&format!(r#"id="task/{waiting}""#)));
}

#[test]
fn an_export_stands_alone_and_replaces_nothing_but_an_earlier_one() {
    let project = Project::team();
    project.ok("board --export board.html");
    assert!(project.read("board.html").contains("No tasks yet"));
    let broken = project.enqueue("dev", "");
    project.enqueue("dev", "--title Payroll");
    project.write(&task_path(&broken), b"\xff");
    project.write(&format!("{LAYER}/departments/dev/logs/2027-W01.md"), b"\xff");
    project.ok("board --export board.html");
    let file = project.read("board.html");
    assert!(file.contains("Payroll") && !file.contains(r#"href="/"#) && !file.contains("src="));
    assert!(!file.replace("&#x2f;", "/").contains(project.root.to_str().unwrap()));
    project.refused("board --export docs/spec.md", "is not an exported board");
    project.refused("board --export docs", "cannot write docs");
    project.refused("board --export nowhere/board.html", "cannot write nowhere/board.html");
}

#[cfg(debug_assertions)]
#[test]
fn an_export_leaves_the_earlier_file_or_a_whole_new_one_whatever_strikes() {
    let (original, command) = (Project::team(), "board --export board.html");
    original.ok(command);
    original.enqueue("dev", "--title Payroll");
    let earlier = original.read("board.html");
    let is_new = |file: String| file.contains("Payroll") && file.ends_with("</html>\n");
    crate::support::faults::sweep(
        || original.duplicate(),
        command,
        |project, ran, _| {
            let file = project.read("board.html");
            assert!((ran.code != Some(0) && file == earlier) || is_new(file), "{ran:?}");
            project.ok(command);
            assert!(is_new(project.read("board.html")));
        },
    );
}
