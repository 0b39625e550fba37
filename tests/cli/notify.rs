//! The command from the user's own settings that tells them what waits.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::Value;

use crate::board_server::{Board, eventually};
use crate::support::{AS_LEAD, LAYER, Project, field};

const APPEND: &str = "[notify]\ncommand = '''\ncat >>told.jsonl\n'''\n";

fn team_with(settings: impl AsRef<[u8]>) -> Project {
    let mut project = Project::team();
    let home = project.outside().join("own");
    project.set_env("AGENT_TEAM_HOME", home.to_str().unwrap());
    for department in ["lead", "dev", "design", "test"] {
        project.ok(&format!("session set-notification --department {department} --mode auto --evidence yes {AS_LEAD}"));
    }
    fs::create_dir(&home).unwrap();
    set_settings(&project, settings);
    project
}

fn set_settings(project: &Project, settings: impl AsRef<[u8]>) {
    fs::write(project.outside().join("own/settings.toml"), settings).unwrap();
}

fn ask(project: &Project, question: &str) -> String {
    field(&project.ok(&format!("ask '{question}' {AS_LEAD}")), 1)
}

/// All that was sent, once that includes this task.
fn told_until(project: &Project, id: &str) -> Vec<Value> {
    let read = || fs::read_to_string(project.outside().join("own/told.jsonl")).ok();
    let text = eventually(|| read().filter(|text| text.contains(id) && text.ends_with('\n')));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn problem(project: &Project, part: &str) {
    eventually(|| project.ok("status --section problems").contains(part).then_some(()));
}

#[test]
fn each_item_is_sent_once_across_changes_restarts_and_two_boards() {
    let project = team_with(format!("\u{feff}{}", APPEND.replace('\n', "\r\n")));
    let gated = project.enqueue("dev", "--authorization-state user_required --confirmation 'It costs $(40) euros'");
    let boards = [Board::of(&project), Board::of(&project)];
    let first = told_until(&project, &gated).remove(0);
    assert_eq!([&first["kind"], &first["item"], &first["department"]], ["authorization", &gated, "dev"]);
    assert!(first["message"].as_str().unwrap().ends_with("It costs $(40) euros"), "{first}");

    project.ok(&format!("task amend {gated} --priority 0 --reason urgent {AS_LEAD}"));
    project.ok(&format!("task note {gated} --text waiting"));
    assert_eq!(told_until(&project, &ask(&project, "Commas?")).len(), 2);
    drop(boards);
    let missed = ask(&project, "Tabs?");
    let _board = Board::of(&project);
    assert_eq!(told_until(&project, &missed).len(), 3);

    project.ok(&format!("task amend {gated} --confirmation 'It costs 90 euros' --reason dearer {AS_LEAD}"));
    assert_eq!(told_until(&project, "90 euros").len(), 4);
}

#[test]
fn a_repository_cannot_name_the_command() {
    let project = team_with(APPEND);
    let planted = format!("[notify]\ncommand = 'touch {}'\n", project.path("ran").display());
    for place in ["settings.toml", ".agent-team/settings.toml", &format!("{LAYER}/settings.toml")] {
        project.write(place, &planted);
    }
    let _board = Board::of(&project);
    told_until(&project, &ask(&project, "Commas?"));
    assert!(!project.path("ran").exists());
}

#[test]
fn a_failure_is_shown_and_stops_nothing() {
    let project = team_with("[notify]\ncomand = 'curl https://hook.example/secret'\n");
    let board = Board::of(&project);
    problem(&project, "settings.toml, line 2: unknown field `comand`");

    set_settings(&project, "[notify]\ncommand = 'echo https://hook.example/secret >&2; exit 7'\n");
    let failed = ask(&project, "Commas?");
    problem(&project, &format!("you were not told of {failed}: the command failed (exit status: 7)"));
    assert!(!board.page("/", &["exit status: 7"]).contains("hook.example"));

    set_settings(&project, "[notify]\ncommand = 'sleep 600'\ntimeout_seconds = 1\n");
    ask(&project, "Tabs?");
    problem(&project, "did not end within 1 s");

    set_settings(&project, APPEND);
    assert_eq!(told_until(&project, &ask(&project, "Spaces?")).len(), 1);
    eventually(|| (project.json("status")["sections"]["problems"]["total"] == 0).then_some(()));
}

#[test]
fn the_manuals_commands_deliver_to_a_stand_in_for_each_service() {
    if ["jq", "curl"].iter().any(|program| which::which(program).is_err()) {
        return eprintln!("skipped: it needs jq and curl");
    }
    let page = include_str!("../../docs/board.md").replace("\r\n", "\n");
    let examples: Vec<_> = page.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let bodies = examples.iter().filter(|example| example.starts_with("[notify]")).map(|example| {
        let service = TcpListener::bind("127.0.0.1:0").unwrap();
        let own = format!("--noproxy 127.0.0.1 http://{}", service.local_addr().unwrap());
        let settings = example.replace("https://ntfy.sh", &own).replace("https://open.feishu.cn", &own);
        assert!(!settings.contains("https://"), "{settings}");
        let project = team_with(settings);
        ask(&project, "Commas or \"tabs\"?");
        let _board = Board::of(&project);
        receive(&service)
    });
    let [ntfy, feishu] = Vec::from_iter(bodies).try_into().unwrap();
    assert!(ntfy.ends_with("lead · answer\nCommas or \"tabs\"?\n"), "{ntfy}");
    let feishu: Value = serde_json::from_str(&feishu).unwrap();
    assert_eq!([&feishu["msg_type"], &feishu["content"]["text"]], ["text", ntfy.trim_end()]);
}

/// The body of one request.
fn receive(service: &TcpListener) -> String {
    service.set_nonblocking(true).unwrap();
    let (stream, _) = eventually(|| service.accept().ok());
    stream.set_nonblocking(false).unwrap();
    let mut request = BufReader::new(&stream);
    let head: Vec<_> = request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    request.read_exact(&mut body).unwrap();
    (&stream).write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n{\"code\":0}").unwrap();
    String::from_utf8(body).unwrap()
}
