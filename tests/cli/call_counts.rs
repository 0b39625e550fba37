//! How many calls each flow costs. After its first call, a flow runs only what the last output offered.

use crate::support::{Project, field};

const BRIEF: &str = "--department dev --title Export --details CSV --acceptance-exit Opens --failure-path Empty";

struct Flow {
    team: Project,
    calls: usize,
    /// The last call's session and all that it printed.
    session: String,
    output: String,
}

impl Flow {
    fn start(language: &str, line: &str) -> Self {
        let team = Project::team_with(&format!("--language {language}"), &["lead", "dev", "test"]);
        let mut flow = Self { team, calls: 0, session: "lead-1".to_owned(), output: String::new() };
        flow.call(line);
        flow
    }

    fn call(&mut self, line: &str) {
        self.team.set_env("CLAUDE_CODE_SESSION_ID", &self.session);
        let ran = self.team.run(line);
        assert_eq!(ran.code, Some(0), "{line}: {ran:?}");
        self.calls += 1;
        self.output = ran.stdout + &ran.stderr;
    }

    /// Runs each offered command in the session that it is for, until none is offered. Returns the count of calls.
    fn follow(&mut self, verdicts: &[&str]) -> usize {
        let mut verdicts = verdicts.iter();
        let offers = |line: &&str| ["NEXT |", "HANDOFF |", "WAITS_ON_USER |"].iter().any(|it| line.starts_with(it));
        while let Some(offer) = self.output.lines().find(offers).map(str::to_owned) {
            if offer.starts_with("HANDOFF") {
                self.session = field(&offer, 2).replace("session:", "");
            }
            let mut line =
                offer.split_once("agent-team ").unwrap().1.replace("PATH", "src").replace("TEXT", "'so it is'");
            if line.contains("PASS_OR_FAIL") {
                line = line.replace("PASS_OR_FAIL", verdicts.next().unwrap());
            }
            self.call(&line);
        }
        assert_eq!((self.team.ok("task list --open").trim(), verdicts.next()), ("NO_TASKS", None), "{}", self.output);
        self.calls
    }
}

#[test]
fn a_task_takes_4_calls_6_with_its_audit_and_11_if_that_fails_once() {
    for language in ["en", "zh"] {
        assert_eq!(Flow::start(language, &format!("task enqueue {BRIEF}")).follow(&[]), 4);
        let reviewed = format!("task enqueue {BRIEF} --review-by test");
        assert_eq!(Flow::start(language, &reviewed).follow(&["pass"]), 6);
        assert_eq!(Flow::start(language, &reviewed).follow(&["fail", "pass"]), 11);
    }
}

#[test]
fn a_question_to_the_user_takes_2_calls_with_its_log_entry() {
    let mut flow = Flow::start("en", "ask 'Which colour?' --option Teal --option Red");
    assert_eq!(flow.follow(&[]), 2);
    assert!(flow.team.ok("log list --type DECISION").contains("initiator:user | fact:so it is"));
}
