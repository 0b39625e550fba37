//! What the user sees of a run and how they answer it. The tests play the run, by writing its records.

use std::fs;
use std::path::PathBuf;

use agent_team::clock::Moment;
use agent_team::model::host::Host;
use agent_team::model::run::items::{Answer, Limit, Question};
use agent_team::model::run::records::{Grant, Outcome, RunRecords, TurnEnd};
use agent_team::model::{TaskId, ids, json};
use agent_team::store::lock::Lock;
use serde_json::json;

use crate::board_server::{Board, shown};
use crate::support::Project;

struct Run {
    folder: PathBuf,
    lock: Option<Lock>,
}

impl Run {
    fn start(project: &mut Project) -> Self {
        let home = project.outside().join("own");
        project.set_env("AGENT_TEAM_HOME", home.to_str().unwrap());
        let root = agent_team::store::disk::canonical(project.path("")).unwrap();
        let folder = home.join("projects").join(ids::short_digest(root.as_os_str().as_encoded_bytes())).join("run");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("records.json"), "{}").unwrap();
        Self { lock: Lock::try_take(&folder.join("run.lock")).unwrap(), folder }
    }

    fn change<T>(&self, change: impl FnOnce(&mut RunRecords) -> T) -> T {
        let path = self.folder.join("records.json");
        let mut records = json::parse(&fs::read_to_string(&path).unwrap()).unwrap();
        let result = change(&mut records);
        agent_team::store::disk::replace(&path, json::render(&records)).unwrap();
        result
    }

    fn ask(&self, question: Question) -> String {
        format!("run:{}", self.change(|records| records.ask("dev", None, question, 0)))
    }

    fn answers(&self) -> Vec<Answer> {
        self.change(|records| records.take_answers().into_iter().map(|(_, answer)| answer).collect())
    }
}

fn shell(command: &str) -> Grant {
    Grant { tool: "Bash".to_owned(), command: command.to_owned() }
}

fn permission(command: &str) -> Question {
    Question::permission(&shell(command), "It is <b>harmless</b>")
}

#[test]
fn a_command_is_shown_exactly_and_only_the_user_allows_it_as_it_was_shown() {
    let mut project = Project::team();
    let run = Run::start(&mut project);
    let item = run.ask(permission("make <all>\r\u{1b}[2K\nrm -r \u{202e}dliub"));
    let digest = shown(&project, &item, "allow-once");
    let status = project.ok("status");
    let exact = "    > make <all>\\u{d}\\u{1b}[2K\n    > rm -r \\u202edliub\n";
    assert!(status.contains(&format!("{exact}    agent-team reply {item} --yes --shown {digest}\n")), "{status}");
    assert!(project.ok("reply").contains(&format!("Always allow: agent-team reply {item} --always --shown {digest}")));

    for variable in ["CLAUDE_CODE_SESSION_ID", "OPENCODE", "AGENT_TEAM_ACTOR"] {
        let refused = project.command(&format!("reply {item} --always")).env(variable, "dev-1").output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("only the user does this"), "{refused:?}");
    }
    project.refused(&format!("reply {item} --yes --shown 00000000"), "has changed");
    project.refused(&format!("reply {item} --no 'use just'"), "takes no comment");
    project.refused("reply run:99 --yes", "does not wait for that");
    assert_eq!(run.answers(), []);

    assert!(project.ok(&format!("reply {item} --yes --shown {digest}")).contains("rm -r"));
    assert_eq!(project.json(&format!("reply {item} --yes"))["idempotent"], true);
    project.refused(&format!("reply {item} --always"), "does not wait for that");
    assert_eq!(run.answers(), [Answer::Once]);
    assert!(project.ok("status").contains("Nothing waits on you."));
}

#[test]
fn the_overview_offers_no_answer_to_a_command_that_it_shows_in_part() {
    let mut project = Project::team();
    let run = Run::start(&mut project);
    let item = run.ask(permission(&format!("echo{}; rm -r build", " ".repeat(2000))));
    let status = project.ok("status");
    assert!(status.contains(&format!("That is not all of it: agent-team reply {item}\n")) && !status.contains("--yes"));
    assert!(project.ok("status --section user").contains("rm -r build"));
    (0..16).for_each(|_| drop(run.ask(permission(&"make\n".repeat(5)))));
    assert!(project.ok("status").lines().count() <= 60);
}

#[test]
fn the_board_takes_each_answer_and_a_standing_grant_can_be_taken_back() {
    let mut project = Project::team();
    let run = Run::start(&mut project);
    let board = Board::of(&project);
    let login = Question::Login { host: Host::Codex, message: "401".to_owned() };
    let cases = [
        (permission("make <all>"), "<pre>make &lt;all&gt;</pre>", "allow-always", Answer::Always),
        (permission("make"), "It is &lt;b&gt;harmless", "refuse", Answer::No),
        (Question::Limit { limit: Limit::FailedAudits { audits: 2 } }, "has failed 2 audits", "go-on", Answer::Yes),
        (Question::Shift { percent: Some(71), compactions: 0 }, "is 71% full", "change-shift", Answer::Yes),
        (login, "Codex is not signed in", "go-on", Answer::Yes),
    ];
    for (question, wording, act, answer) in cases {
        let item = run.ask(question);
        let digest = shown(&project, &item, act);
        board.page("/", &[wording, &format!(r#"name="shown" value="{digest}""#), &format!(r#"value="{act}""#)]);
        assert_eq!(board.act(&[("item", &item), ("act", act)])["ok"], false);
        assert_eq!(board.act(&[("item", &item), ("act", act), ("shown", &digest)])["ok"], true);
        assert_eq!(run.answers(), [answer]);
    }
    assert!(run.change(|records| records.allows("dev", &shell("make <all>"))));
    board.page("/", &["Always allowed (1)", r#"value="revoke""#]);
    assert!(project.ok("status --section allowed").contains("agent-team reply grant:1 --no"));
    project.ok("reply grant:1 --no");
    project.refused("reply run:1 --always", "does not wait for that");
    assert!(!run.change(|records| records.allows("dev", &shell("make <all>"))));
}

#[test]
fn once_the_run_has_ended_a_limit_can_be_answered_and_a_command_cannot() {
    let mut project = Project::team_with("--language zh", &["lead", "dev", "test"]);
    let mut run = Run::start(&mut project);
    let command = run.ask(permission("make"));
    let limit = run.ask(Question::Limit { limit: Limit::Budget { spent_usd: 5.2, budget_usd: 5.0 } });
    drop(run.lock.take());
    let status = project.ok("status");
    assert!(status.contains("已花费 $5.20，预算是 $5.00") && !status.contains("make"), "{status}");
    project.refused(&format!("reply {command} --yes"), "没有记录");
    assert!(project.ok(&format!("reply {limit} --yes")).contains("启动 agent-team run 之后生效"));
    assert_eq!(run.answers(), [Answer::Yes]);
}

#[test]
fn costs_and_sessions_are_shown_and_nobody_is_asked_to_carry_a_message() {
    let mut project = Project::team_with("--language en --session-mode manual", &["lead", "dev", "test"]);
    let id = project.enqueue("dev", "--title Payroll");
    assert!(project.ok("status").contains("pass it on"));
    let run = Run::start(&mut project);
    let now = Moment::now(Some("UTC")).unwrap().at(0);
    for (department, cost_usd) in [("dev", Some(1.5)), ("test", None)] {
        run.change(|records| {
            records.begin_turn(department, Host::Claude, TaskId::parse(&id).ok(), 0);
            let end = TurnEnd { outcome: Outcome::Progress, note: String::new(), tokens: Some(12_000), cost_usd };
            records.end_turn(department, end, now)
        });
    }
    let working = json!({"host": "claude", "doing": "working", "task": id, "since": 0, "detail": "Bash: make"});
    fs::write(run.folder.join("activities.json"), json!({"dev": working}).to_string()).unwrap();

    let status = project.ok("status");
    let words = status.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows = [
        "Nothing waits on you.",
        "in a turn, Claude Code Payroll · Bash: make",
        "1970-01-01 at least $1.50, 24k tokens, 2 turns",
        "dev $1.50, 12k tokens, 1 turn",
        "test cost unknown, 12k tokens, 1 turn",
        "at least $1.50, 24k tokens, 2 turns Payroll",
    ];
    rows.iter().for_each(|row| assert!(words.contains(row), "no {row:?} in\n{status}"));
    let costs = &project.json("status --section costs")["sections"]["costs"]["items"];
    assert_eq!([&costs[3]["title"], &costs[3]["spent"]["cost_usd"]], [&json!("test"), &json!(null)]);

    let board = Board::of(&project);
    board.page("/", &["In all: at least $1.50", "<td>cost unknown</td>", "Bash: make", "Nothing waits on you"]);
    board.page(&format!("/task/{id}"), &["at least $1.50 · 24k tokens · 2 turns"]);
    project.ok("board --export board.html");
    assert!(!project.read("board.html").contains("$1.50"));
}

#[test]
fn damaged_records_of_a_run_are_reported_and_stop_nothing_else() {
    let mut project = Project::team();
    let run = Run::start(&mut project);
    fs::write(run.folder.join("records.json"), "{").unwrap();
    let problems = &project.json("status")["sections"]["problems"]["items"];
    assert!(problems[0]["detail"].as_str().unwrap().contains("move that file away"), "{problems}");
    project.refused("reply run:1 --yes", "records.json cannot be read");
    project.ok("tell 'Add an export'");
}

#[cfg(unix)]
#[test]
fn the_notifier_gets_the_exact_command_without_its_credential() {
    let mut project = Project::team();
    let run = Run::start(&mut project);
    let home = project.outside().join("own");
    fs::write(home.join("settings.toml"), "[notify]\ncommand = 'cat >>told.jsonl'\n").unwrap();
    let _board = Board::of(&project);
    let item = run.ask(permission(&format!("deploy --token ghp_{}", "a1B2".repeat(9))));
    let read = || fs::read_to_string(home.join("told.jsonl")).ok().filter(|text| text.ends_with('\n'));
    let told: serde_json::Value = json::parse(&crate::board_server::eventually(read)).unwrap();
    assert_eq!([&told["kind"], &told["item"], &told["detail"]], ["permission", &item, "deploy --token REDACTED"]);
}
