//! What the board's pages say. `board_server.rs` tests the server, and `.ci/board` what needs a browser.

use crate::board_server::Board;
use crate::support::{AS_LEAD, CHECKED, LAYER, Project, task_path};

const LOG: &str = "log append --initiator agent --result done --pointer src/app.txt --type MILESTONE";

/// The element with this id, up to the first `end` after it.
#[track_caller]
fn part<'a>(page: &'a str, id: &str, end: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!(r#"id="{id}""#)).unwrap_or_else(|| panic!("no {id} in {page}"));
    rest.split_once(end).unwrap().0
}

#[track_caller]
fn assert_in_order(page: &str, parts: &[&str]) {
    let mut rest = page;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or too early in {page}")).1;
    }
}

/// An outsourced task whose session is at work.
fn outsourced(project: &Project) -> String {
    project.commit("Start");
    let id = project.enqueue("dev", "--authorization-state user_confirmed --authorization-evidence asked");
    project.ok(&format!("temporary provision {id} --write-path src --scan-boundary-evidence checked"));
    let digest = project.task(&id)["temporary_executor"]["rule"]["digest"].as_str().unwrap().to_owned();
    let flags = format!("--state active --thread-id temp-1 --rule-digest {digest} --evidence read");
    project.ok(&format!("temporary session-mark {id} {flags}"));
    id
}

fn offer_result(project: &Project, id: &str) {
    project.write(&format!(".agent-team/workspaces/{id}/src/app.txt"), "v2\n");
    project.git(&format!("-C .agent-team/workspaces/{id} commit -qam Work"));
    project.ok(&format!("temporary candidate {id}"));
}

#[test]
fn a_go_ahead_says_what_is_approved() {
    let project = Project::team();
    let gated = |flags: &str| project.enqueue("dev", &format!("--authorization-state user_required {flags}"));
    let confirmed = gated("--authorization-evidence 'It is dear' --confirmation 'Spend 40 euros'");
    let reasoned = gated("--authorization-evidence 'It deletes old entries'");
    let bare = gated("--authorization-evidence msg-7");
    let page = Board::of(&project).page("/", &[]);
    let card = |id: &str| part(&page, &format!("home-authorization-{id}"), "</li>");
    assert_in_order(card(&confirmed), &["Spend 40 euros", "It is dear", "Export the month as CSV"]);
    assert_in_order(card(&reasoned), &["It deletes old entries", "Export the month as CSV"]);
    assert!(card(&bare).contains("Export the month as CSV") && !page.contains("msg-7"));
    let items = project.json("status")["sections"]["user"]["items"].clone();
    let details = [0, 1, 2].map(|at| items[at]["detail"].as_str().unwrap().to_owned());
    assert_eq!(details, ["Spend 40 euros", "It deletes old entries", "Export the month as CSV"]);
}

#[test]
fn a_damaged_question_gives_no_all_clear() {
    let project = Project::team();
    let id = project.claimed("dev", "");
    let board = Board::of(&project);
    board.page("/", &["Nothing waits on you"]);
    project.ok(&format!("task wait {id} --for user --reason 'Commas or tabs?'"));
    project.write(&task_path(&id), "{");
    assert!(!board.page("/", &["something in them may wait on you"]).contains("Nothing waits on you"));
    board.page("/tasks?show=user", &["this page may be incomplete"]);
}

#[test]
fn work_that_was_sent_back_says_why_and_its_failing_report_can_be_read() {
    let project = Project::team_with("--language en", &["lead", "dev", "test", "security"]);
    let work = project.claimed("dev", "");
    project.ok(&format!("task note {work} --text 'Nearly there'"));
    project.ok(&format!("task complete {work} --artifact src/app.txt {CHECKED}"));
    let passed = project.enqueue("security", &format!("--title 'Look for leaks' --reviews {work}"));
    let failed = project.enqueue("test", &format!("--title 'Add it up' --reviews {work}"));
    project.audit(&passed, "pass");
    project.audit(&failed, "fail");
    project.ok(&format!("task rework {work} --reason 'Totals are wrong' {AS_LEAD}"));
    let board = Board::of(&project);
    assert!(!board.page("/", &["Sent back: Totals are wrong"]).contains("Nearly there"));
    let page = board.page(&format!("/task/{work}"), &["Sent back because:"]);
    assert_in_order(&page, &["Audited by", "Look for leaks", "out of date", "Add it up", "audit failed"]);

    project.ok(&format!("task rework {failed} --reason 'Once more' {AS_LEAD}"));
    project.ok(&format!("task note {work} --text 'Found the cause'"));
    board.page("/", &["Sent back: Totals are wrong · Found the cause"]);
    project.ok("board --export b.html");
    let pages = [&work, &failed].map(|id| board.page(&format!("/task/{id}"), &[])).concat();
    for page in [pages, project.read("b.html")] {
        let failures = part(&page, &format!("{work}-failures"), "</section>");
        assert_in_order(failures, &["test failed round 1", "still stands", "I ran it."]);
        assert!(part(&page, &format!("{failed}-rounds"), "</section>").contains("I ran it."));
    }
    project.audit_report(&failed, "pass", "");
    board.page(&format!("/task/{work}"), &["changed since its verdict"]);
}

#[test]
fn a_failure_that_was_lifted_is_still_called_a_failure() {
    let project = Project::team();
    let work = project.completed("dev", "");
    project.audit(&project.enqueue("test", &format!("--title First --reviews {work}")), "fail");
    project.ok(&format!("task rework {work} --reason Wrong {AS_LEAD}"));
    project.ok(&format!("task claim {work}"));
    project.ok(&format!("task complete {work} --artifact src/app.txt {CHECKED}"));
    project.audit(&project.enqueue("test", &format!("--title Second --reviews {work}")), "pass");
    let page = Board::of(&project).page(&format!("/task/{work}"), &[">settled<"]);
    assert_in_order(&page, &["Audited by", "First", "failed round 1", "Second", "audit passed"]);
    assert!(project.ok(&format!("task show {work}")).contains("round 1: audit failed, but on an earlier result"));
}

#[test]
fn an_outsourced_task_says_that_its_session_failed_or_that_it_was_abandoned() {
    let project = Project::team();
    let id = outsourced(&project);
    let board = Board::of(&project);
    let says = |words: &str| {
        let list = board.page("/tasks", &[]);
        let page = board.page(&format!("/task/{id}"), &[]);
        for text in [part(&list, &format!("row-{id}"), "</li>"), part(&page, &format!("task/{id}"), "</header>")] {
            assert!(text.contains(words) && !text.contains("in progress") && !text.contains("acknowledged"), "{text}");
        }
    };
    project.ok(&format!("temporary session-mark {id} --state failed --evidence crashed"));
    says("its session failed");
    assert!(part(&board.page("/", &[]), &format!("outsourced-{id}"), "</li>").contains("its session failed"));
    project.ok(&format!("temporary abandon {id} --evidence 'the user said so'"));
    says("abandoned");
    project.ok(&format!("temporary cleanup {id} --evidence done"));
    says("abandoned");
}

#[test]
fn a_long_question_can_be_read_to_its_end_and_a_trial_names_what_to_open() {
    let project = Project::team();
    let offered = outsourced(&project);
    offer_result(&project, &offered);
    let declared = |department: &str| {
        let id = project.enqueue(department, "");
        project.ok(&format!("task declare-impact {id} --write-path docs/{department}"));
        project.ok(&format!("task claim {id}"));
        id
    };
    let asked = declared("dev");
    project.ok(&format!("task wait {asked} --for user --reason '{} The end?'", "Many words. ".repeat(150)));
    let tried = declared("design");
    project.ok(&format!("task complete {tried} --artifact docs/spec.md {CHECKED}"));
    project.ok(&format!("task trial {tried} --evidence 'Read it' {AS_LEAD}"));
    let board = Board::of(&project);
    let home = board.page("/", &[]).replace("&#x2f;", "/");
    assert!(part(&home, &format!("home-question-{asked}"), "</li>").contains("Read all of it"));
    assert!(part(&home, &format!("home-trial-{tried}"), "</li>").contains("<code>docs/spec.md</code>"));
    assert!(part(&home, &format!("home-trial-{offered}"), "</li>").contains(&format!("workspaces/{offered}/src")));
    let page = board.page(&format!("/task/{asked}"), &[]);
    assert!(part(&page, &format!("task-question-{asked}"), "</li>").contains("The end?"));
}

#[test]
fn a_lane_says_that_results_or_a_question_wait_for_it() {
    let project = Project::team();
    project.completed("dev", "");
    let asking = project.claimed("dev", "");
    project.ok(&format!("task wait {asking} --for design --reason 'Which blue?'"));
    let page = Board::of(&project).page("/", &[]);
    let states =
        [("lead", "results waiting"), ("design", "has to answer"), ("dev", "awaits an answer"), ("test", "idle")];
    for (name, state) in states {
        assert!(part(&page, &format!("lane-{name}"), "</header>").contains(state), "{name}\n{page}");
    }
}

#[test]
fn an_urgent_ask_comes_before_thirty_others() {
    let project = Project::team();
    project.multiply(&project.enqueue("dev", "--authorization-state user_required"), 29);
    let urgent = project.completed("design", "--priority 0");
    project.ok(&format!("task trial {urgent} --evidence 'Open it' {AS_LEAD}"));
    let page = Board::of(&project).page("/", &["See all 3"]);
    assert!(part(&page, "home-asks", "</li>").contains(&urgent));
}

#[test]
fn events_of_one_second_keep_their_order_across_departments() {
    let project = Project::team();
    let facts: Vec<_> = (0..12).map(|number| format!("Fact {number}.")).collect();
    for (fact, department) in facts.iter().zip(["test", "design", "dev", "lead"].iter().cycle()) {
        project.ok(&format!("{LOG} --department {department} --fact '{fact}'"));
    }
    let newest_first: Vec<_> = facts.iter().rev().map(String::as_str).collect();
    assert_in_order(&Board::of(&project).page("/log", &[]), &newest_first);
}

#[test]
fn a_page_past_the_end_is_the_last_and_a_search_keeps_the_filters() {
    let project = Project::team();
    project.multiply(&project.enqueue("dev", ""), 59);
    project.ok(&format!("{LOG} --department dev --fact Shipped"));
    let board = Board::of(&project);
    let last = board.page("/tasks?show=ready&department=dev&page=99999", &["2 / 2"]);
    assert_eq!(last.matches(r#"<li class="card""#).count(), 10);
    assert_in_order(&last, &[r#"role="search""#, r#"name="show" value="ready""#, r#"name="department" value="dev""#]);
    board.page("/log?page=99", &["Shipped"]);
}

#[test]
fn a_chinese_history_holds_no_state_word_and_no_json_and_a_decision_says_who_made_it() {
    let project = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let id = outsourced(&project);
    offer_result(&project, &id);
    project.ok(&format!("temporary accept {id} --state rejected --evidence 不好"));
    project.ok(&format!("temporary amend {id} --current-brief 只要合计"));
    let decision = "--type DECISION --initiator user --trigger 太贵 --impact 无 --result 完 --pointer src/app.txt";
    project.ok(&format!("log append --department lead --fact 不买图标 {decision}"));
    let board = Board::of(&project);
    let page = board.page(&format!("/task/{id}"), &[]);
    let history = part(&page, &format!("{id}-history"), "</section>");
    assert_in_order(history, &["可改动的路径：src", "用户验收：不接受", "用户，由", "会话状态：工作中"]);
    for raw in ["{", "&quot;", "rejected", "active", "write_paths", "candidate", "unnamed", " via "] {
        assert!(!history.contains(raw), "{raw} in {history}");
    }
    board.page("/log", &["由用户决定"]);

    project.write(&task_path(&id), "{");
    project.write(&format!("{LAYER}/部门/开发部/日志/2027-W01.md"), b"\xff\xfe");
    for path in ["/", "/nowhere", "/task/ZZZ", &format!("/task/{id}")] {
        let page = board.get(path).body;
        let outside_folds: String =
            page.split("<pre").map(|it| it.split_once("</pre>").map_or(it, |it| it.1)).collect();
        let main = part(&outside_folds, "content", "</main>");
        assert!([" is ", "no such", "no task", "EOF"].iter().all(|words| !main.contains(words)), "{main}");
    }
}

#[test]
fn the_plan_shows_what_comes_after_what_and_what_is_done() {
    let project = Project::team();
    let first = project.acknowledged("design", "--title Sketch");
    let second = project.acknowledged("design", &format!("--title Draw --after {first}"));
    let last = project.enqueue("dev", "--title Ship");
    let build = project.claimed("dev", &format!("--title Build --after {second}"));
    project.enqueue("test", &format!("--title Check --reviews {build}"));
    project.ok(&format!("task amend {last} --after {build} --reason Later {AS_LEAD}"));
    project.enqueue("design", "--title Poster");
    project.ok("board --export b.html");
    for page in [Board::of(&project).page("/plan", &[]), project.read("b.html")] {
        let chain = part(&page, &format!("chain-{first}"), "</section>");
        assert_in_order(chain, &["Leading to: Ship", "2 of 5 done", "step done", ">Sketch<", "step done", ">Draw<"]);
        assert_in_order(chain, &[">Draw<", "step active", ">Build<", "<q>Draw</q>", "step ahead", ">Ship<", ">Check<"]);
        assert!(part(&page, "plan-single", "</section>").contains("Poster") && !chain.contains("Poster"));
    }
}

#[test]
fn a_ring_or_a_wide_plan_is_drawn_within_bounds() {
    let project = Project::team();
    let first = project.enqueue("dev", "");
    let second = project.enqueue("dev", &format!("--after {first}"));
    let mut record = project.task(&first);
    record["after"] = serde_json::json!([second]);
    project.write(&task_path(&first), record.to_string());
    let board = Board::of(&project);
    board.page("/plan", &["0 of 2 done"]);
    project.multiply(&second, 498);
    assert!(board.page("/plan", &["0 of 500 done", "440 more follow"]).len() < 100_000);
}

#[test]
fn the_first_page_stays_small_however_long_the_texts_are() {
    let project = Project::team();
    let long = |count: usize| "账".repeat(count);
    let brief = format!("--title {} --details {}", long(190), long(3000));
    let gate =
        format!("--authorization-state user_required --confirmation {0} --authorization-evidence {0}因", long(900));
    project.multiply(&project.enqueue("dev", &format!("{brief} {gate}")), 30);
    for department in ["lead", "dev", "design"] {
        project.multiply(&project.completed(department, &brief), 20);
        let blocked = project.claimed(department, &brief);
        project.ok(&format!("task block {blocked} --reason {}", long(900)));
        project.multiply(&blocked, 20);
        project.multiply(&project.enqueue(department, &format!("{brief} --after {blocked}")), 20);
        project.multiply(&project.enqueue(department, &brief), 20);
    }
    let size = Board::of(&project).page("/", &[]).len();
    assert!(size < 100_000, "{size}");
}

#[test]
fn a_search_finds_two_words_an_old_brief_an_earlier_round_and_a_report() {
    let project = Project::team();
    let id = project.claimed("dev", "--details 'Count the herons'");
    let report = format!("{LAYER}/departments/dev/reports/Work.md");
    project.write(&report, "A kingfisher flew by.");
    project.ok(&format!("task complete {id} --artifact {report} {CHECKED} --unverified Otters"));
    project.ok(&format!("task rework {id} --reason Again {AS_LEAD}"));
    project.ok(&format!("task amend {id} --details 'Count the swans' --reason Wider {AS_LEAD}"));
    project.ok(&format!("{LOG} --department dev --task-id {id} --fact Counted"));
    let other = project.enqueue("dev", "");
    let board = Board::of(&project);
    for words in ["swans+count", "herons", "otters", "flew+KINGFISHER"] {
        assert!(!board.page(&format!("/tasks?q={words}"), &[&format!("row-{id}")]).contains(&other), "{words}");
    }
    board.page(&format!("/log?q={}", &id[14..]), &["Counted"]);
}

#[test]
fn an_export_has_no_form_and_no_key() {
    let project = Project::team();
    project.enqueue("dev", "--authorization-state user_required");
    project.claimed("design", "");
    project.ok("ask 'Commas or tabs?' --option Semicolons --department dev");
    project.ok("tell 'Make it blue'");
    let board = Board::of(&project);
    board.page("/", &["<form", "<textarea"]);
    project.ok("board --export b.html");
    let file = project.read("b.html");
    assert!(["Semicolons", "Make it blue", "agent-team reply"].iter().all(|words| file.contains(words)));
    assert!(["<form", "<textarea", &board.key].iter().all(|words| !file.contains(words)));
}

#[test]
fn a_check_is_shown_whole_with_what_approving_it_means() {
    let project = Project::team();
    let command = format!("echo {} end", "long ".repeat(190));
    project.write(&format!("{LAYER}/checks.toml"), format!("[checks.unit]\nrun = '{command}'\n"));
    let id = project.enqueue("dev", "--check unit");
    let board = Board::of(&project);
    let page = board.page("/", &[]);
    let parts = ["let sessions run this command", &command, r#"name="item" value="check:unit""#, r#"value="approve""#];
    assert_in_order(part(&page, "home-check-unit", "</li>"), &parts);
    board.page(&format!("/task/{id}"), &["<code>unit</code>", "not run yet"]);
}
