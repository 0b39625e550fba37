//! The generated documents stay short, and teach commands that run as printed.

use agent_team::model::managed::DOCUMENT;
use clap::error::ErrorKind;

use super::*;
use crate::support::field;

const HELP: [ErrorKind; 2] = [ErrorKind::DisplayHelp, ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand];

/// The commands in a document: lines of a code block, and inline code.
fn commands(text: &str) -> Vec<String> {
    let pieces = text.lines().flat_map(|line| line.split('`'));
    pieces.filter(|piece| piece.starts_with("agent-team ")).map(str::to_owned).collect()
}

fn documents(project: &Project) -> Vec<(String, String)> {
    let files = project.files().into_iter().filter(|(path, _)| path.extension().is_some_and(|ending| ending == "md"));
    files.map(|(path, bytes)| (path.display().to_string(), String::from_utf8(bytes).unwrap())).collect()
}

#[test]
fn every_printed_command_parses() {
    for language in ["zh", "en"] {
        let documents = documents(&scaffolded(&format!("--language {language}")));
        let printed: Vec<_> = documents.iter().flat_map(|(_, text)| commands(text)).collect();
        assert!(printed.len() > 40, "{printed:?}");
        let fails = |command: &&String| {
            agent_team::cli::definition()
                .try_get_matches_from(shlex::split(command).unwrap())
                .is_err_and(|error| !HELP.contains(&error.kind()))
        };
        assert_eq!(printed.iter().filter(fails).collect::<Vec<_>>(), Vec::<&String>::new());
    }
}

/// Follows a layer's documents, filling in the placeholders as an agent would.
struct Reader {
    project: Project,
    printed: Vec<String>,
    values: Vec<(&'static str, String)>,
}

impl Reader {
    fn new(language: &str, document: &str) -> Self {
        let project = scaffolded(&format!("--language {language}"));
        let printed = commands(&project.read(&layer(document)));
        let values = [
            ("DEPT", "do"),
            ("PATH", "src/app.txt"),
            ("ROLE", "dev"),
            ("THREAD", "do-1"),
            ("NEW", "do-2"),
            ("FRESH", "do-3"),
        ];
        Self { project, printed, values: values.map(|(name, value)| (name, value.to_owned())).into() }
    }

    /// Runs the first printed command that holds `words`, from the session `thread`.
    #[track_caller]
    fn follow(&mut self, thread: &str, words: &str) -> String {
        let command = self.printed.iter().find(|command| command.contains(words)).unwrap_or_else(|| panic!("{words}"));
        let fill =
            |word| self.values.iter().rev().find(|(name, _)| *name == word).map_or(word, |(_, value)| value.as_str());
        let line = command.split(' ').skip(1).map(fill).collect::<Vec<_>>().join(" ");
        let said = ["What the user said", "用户的原话", "On whose word", "依据", "The answer", "答复"];
        let line = said.iter().fold(line, |line, placeholder| line.replace(placeholder, "message 12"));
        self.project.set_env("CLAUDE_CODE_SESSION_ID", thread);
        self.project.ok(&line)
    }

    fn dispatch(&mut self) {
        let id = field(&self.follow("L", "task enqueue"), 1);
        self.values.push(("ID", id));
    }
}

#[test]
fn the_task_flow_runs_as_printed() {
    for (language, document) in [("zh", "任务交接模板.md"), ("en", "task-flow.md")] {
        let mut reader = Reader::new(language, document);
        reader.project.ok("session register --department lead --thread-id L");
        reader.project.ok("session register --department do --thread-id D");
        reader.dispatch();
        for (thread, step) in [
            ("L", "amend"),
            ("L", "authorize"),
            ("D", "watch"),
            ("D", "next"),
            ("D", "note"),
            ("D", "block"),
            ("D", "resume"),
            ("D", "release"),
            ("D", "next"),
            ("D", "complete"),
            ("L", "rework"),
            ("D", "next"),
            ("D", "complete"),
            ("L", "ack"),
        ] {
            reader.follow(thread, &format!("task {step}"));
        }
        assert_eq!(reader.project.json("task list")["tasks"][0]["execution_state"], "acknowledged");
        reader.dispatch();
        for (thread, step) in [("D", "next"), ("D", "wait"), ("L", "answer")] {
            reader.follow(thread, &format!("task {step}"));
        }
        reader.dispatch();
        reader.follow("L", "task resolve");
        let event = field(&reader.follow("D", "log append"), 3);
        reader.values.push(("EVENT", event.clone()));
        reader.follow("D", "mistake add");
        assert!(reader.project.ok("mistake list").contains(&event));
    }
}

#[test]
fn the_launch_list_runs_as_printed() {
    for (language, document) in [("zh", "会话启动清单.md"), ("en", "launch.md")] {
        let mut reader = Reader::new(language, document);
        reader.project.ok("session register --department lead --thread-id L");
        reader.values.push(("\"host=TOOL", "\"host=app".to_owned()));
        reader.values.push(("thread_id=THREAD", "thread_id=do-1".to_owned()));
        for step in [
            "session show",
            "onboard --department do",
            "register --department DEPT --thread-id THREAD",
            "set-notification",
            "begin-switch",
            "register --department DEPT --thread-id NEW",
            "finish-switch",
            "takeover",
            "--add-roles",
            "--deactivate-roles",
        ] {
            reader.follow("L", step);
        }
        assert!(reader.project.ok("session show").contains("thread:do-3"));
    }
}

#[test]
fn a_departments_three_documents_stay_within_their_share_of_the_onboarding() {
    for (language, folder, inbox) in [("zh", "部门", "收件箱.md"), ("en", "departments", "inbox.md")] {
        let project = scaffolded(&format!("--language {language}"));
        for department in fs::read_dir(project.path(&layer(folder))).unwrap() {
            let files = fs::read_dir(department.unwrap().path()).unwrap().map(|entry| entry.unwrap().path());
            let texts = files.filter(|path| path.is_file() && !path.ends_with(inbox)).map(fs::read_to_string);
            let sizes: Vec<_> = texts.map(|text| DOCUMENT.strip(&text.unwrap()).len()).collect();
            assert!(sizes.len() == 3 && sizes.iter().sum::<usize>() <= 2700, "{sizes:?}");
        }
    }
}

#[test]
fn no_document_orders_or_allows_a_push() {
    for (language, word, denial) in
        [("zh", "推送", "不授权任何推送"), ("en", "push", "nothing in this layer authorizes a push")]
    {
        let roles =
            "lead,do,research,planning,product,design,dev,data,auto,content,growth,review,test,security,finance";
        for (path, text) in documents(&scaffolded(&format!("--language {language} --roles {roles}"))) {
            let rest = text.replace(denial, "").to_lowercase();
            assert!(!rest.contains(word) && !rest.contains("push"), "{path}");
        }
    }
}
