//! The board's server: its key, what it refuses, and the route that takes the user's acts.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::{AS_LEAD, Project};

const FORM: &str = "Content-Type: application/x-www-form-urlencoded\r\n";
const WANTS_JSON: &str = "Accept: application/json\r\n";

/// A running board, which ends with the test.
pub struct Board {
    server: Child,
    host: String,
    pub key: String,
}

pub struct Answer {
    pub status: u16,
    pub headers: String,
    pub body: String,
}

impl Board {
    pub fn of(project: &Project) -> Self {
        Self::start(project.command("board --port 0"))
    }

    pub fn start(mut command: Command) -> Self {
        let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut receipt = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut receipt).unwrap();
        let mut board = Self { server, host: String::new(), key: String::new() };
        let rest = receipt.strip_prefix("BOARD_OK | http://127.0.0.1:").and_then(|rest| rest.strip_suffix("/\n"));
        let (port, key) = rest.and_then(|rest| rest.split_once('/')).unwrap_or_else(|| panic!("{receipt:?}"));
        board.host = format!("127.0.0.1:{port}");
        board.key = key.to_owned();
        board
    }

    /// `path` is the whole path, with or without the key.
    fn send(&self, method: &str, path: &str, headers: &str, body: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "{method} {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n{body}").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        let (headers, body) = answer.split_once("\r\n\r\n").unwrap();
        Answer { status: headers[9..12].parse().unwrap(), headers: headers.to_owned(), body: body.to_owned() }
    }

    fn ask(&self, method: &str, path: &str, headers: &str) -> Answer {
        self.send(method, &format!("/{}{path}", self.key), headers, "")
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask("GET", path, &format!("Host: {}\r\n", self.host))
    }

    /// A page that must be there and hold each of `parts`.
    #[track_caller]
    pub fn page(&self, path: &str, parts: &[&str]) -> String {
        let Answer { status, body, .. } = self.get(path);
        assert_eq!(status, 200, "{path}\n{body}");
        parts.iter().for_each(|part| assert!(body.contains(part), "no {part:?} in {path}\n{body}"));
        body
    }

    fn own_headers(&self) -> String {
        format!("Host: {0}\r\nOrigin: http://{0}\r\n", self.host)
    }

    fn post(&self, headers: &str, fields: &[(&str, &str)]) -> Answer {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let headers = format!("{headers}{FORM}Content-Length: {}\r\n", body.len());
        self.send("POST", &format!("/{}/act", self.key), &headers, &body)
    }

    /// An act as the page's script sends it.
    pub fn act(&self, fields: &[(&str, &str)]) -> Value {
        serde_json::from_str(&self.post(&(self.own_headers() + WANTS_JSON), fields).body).unwrap()
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// The digest that goes with an act that is open.
pub fn shown(project: &Project, item: &str, act: &str) -> String {
    let listed = project.json(&format!("reply {item}"));
    let offer = listed["items"][0]["acts"].as_array().unwrap().iter().find(|offer| offer["act"] == act);
    offer.unwrap_or_else(|| panic!("no {act} in {listed}"))["shown"].as_str().unwrap().to_owned()
}

/// A file in the user's private folder for the project.
pub fn private_file(project: &Project, name: &str) -> Option<std::path::PathBuf> {
    let mut files = walkdir::WalkDir::new(project.outside().join("home")).into_iter().flatten();
    files.find(|file| file.file_name() == name).map(walkdir::DirEntry::into_path)
}

#[cfg(unix)]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let found = (0..1200).find_map(|_| {
        std::thread::sleep(Duration::from_millis(50));
        look()
    });
    found.expect("it never happened")
}

fn question(project: &Project) -> String {
    let id = project.claimed("dev", "");
    project.ok(&format!("task wait {id} --for user --reason 'Commas or tabs?'"));
    id
}

#[test]
fn nothing_is_served_without_the_key_and_no_page_or_export_holds_it() {
    let project = Project::team();
    let id = project.enqueue("dev", "--title Payroll");
    let board = Board::of(&project);
    let key = &board.key;
    let wrong =
        [String::new(), format!("/{}", &key[1..]), format!("/{key}0"), format!("/x/{key}"), "/tasks".to_owned()];
    for start in wrong {
        for (method, path) in [("GET", "/"), ("GET", "/board.css"), ("GET", "/revision"), ("POST", "/act")] {
            let refused = board.send(method, &format!("{start}{path}"), &board.own_headers(), "");
            assert!(refused.status == 403 && refused.body.contains("lacks the board's key"), "{start}{path}");
            assert!(!refused.headers.contains("Agent-Team-Board"));
        }
    }
    for path in ["/", "/tasks", "/log", &format!("/task/{id}"), "/board.js", "/board.css", "/revision", "/no/such/page"]
    {
        let Answer { headers, body, .. } = board.get(path);
        assert!(headers.contains("Content-Security-Policy: default-src 'none'; script-src 'self';"), "{headers}");
        assert!(headers.contains("nosniff") && !headers.contains("unsafe-"), "{headers}");
        assert!(headers.contains("Referrer-Policy: no-referrer") && headers.contains("Agent-Team-Board: "));
        assert!(!headers.contains("Set-Cookie") && !headers.contains(key) && !body.contains(key), "{path}");
        assert!(!body.contains(r#"href="/"#) && !body.contains(r#"action="/"#), "{path} has a link without the key");
    }
    board.page(&format!("/task/{id}"), &[r#"href="./../board.css""#]);
    assert!(board.get("").headers.contains(&format!("Location: /{key}/")));
    project.ok("board --export b.html");
    assert!(project.files().values().all(|bytes| !String::from_utf8_lossy(bytes).contains(key)));
}

#[test]
fn the_key_is_the_projects_own_and_lasts_until_a_new_one_is_drawn() {
    let project = Project::team();
    let key = Board::of(&project).key.clone();
    assert_eq!((key.len(), &Board::of(&project).key), (32, &key));
    assert_ne!(Board::of(&Project::team()).key, key);
    let file = private_file(&project, "board-key").unwrap();
    #[cfg(unix)]
    for private in [&*file, file.parent().unwrap()] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(private).unwrap()) & 0o077, 0);
    }
    fs::write(&file, "\n").unwrap();
    project.refused("board --port 0", "board --new-key");
    let new = Board::start(project.command("board --port 0 --new-key")).key.clone();
    assert!(new != key && Board::of(&project).key == new);
}

#[test]
fn pages_are_only_read_and_only_under_a_loopback_name() {
    let project = Project::team();
    project.enqueue("dev", "--title Payroll");
    let (board, before) = (Board::of(&project), project.files());
    for method in ["POST", "PUT", "DELETE", "PATCH", "OPTIONS"] {
        assert_eq!(board.ask(method, "/", "Host: localhost\r\n").status, 405, "{method}");
    }
    assert_eq!(board.get("/act?act=tell&text=Hello").status, 303);
    let head = board.ask("HEAD", "/", "Host: localhost:1\r\n");
    assert_eq!((head.status, head.body.as_str()), (200, ""));
    for host in ["", "Host: board.example\r\n", "Host: localhost\r\nHost: board.example\r\n"] {
        let refused = board.ask("GET", "/", host);
        assert!(refused.status == 403 && !refused.body.contains("Payroll"), "{host}");
    }
    assert!(board.ask("GET", "/", "Host: localhost\r\nCookie: name=账本\r\n").body.contains("Payroll"));
    assert!(project.files() == before);
}

#[test]
fn an_act_from_another_origin_or_of_too_great_a_size_records_nothing() {
    let project = Project::team();
    let (board, before) = (Board::of(&project), project.files());
    let host = format!("Host: {}\r\n", board.host);
    let tell = [("act", "tell"), ("text", "Hello")];
    for other in [
        "Origin: https://board.example\r\n",
        "Origin: http://127.0.0.1:1\r\n",
        "Origin: null\r\n",
        "Origin: null\r\nSec-Fetch-Site: same-site\r\n",
        "Sec-Fetch-Site: cross-site\r\n",
    ] {
        assert_eq!(board.post(&format!("{host}{other}"), &tell).status, 403, "{other}");
    }
    assert_eq!(board.ask("POST", "/act", &format!("{host}{FORM}Content-Length: 300000\r\n")).status, 413);
    assert_eq!(board.ask("POST", "/act", &format!("{host}Content-Type: text/plain\r\n")).status, 415);
    assert!(project.files() == before);
    assert_eq!(board.post(&format!("{host}Origin: null\r\nSec-Fetch-Site: same-origin\r\n"), &tell).status, 303);
    assert_eq!(board.act(&[("act", "tell"), ("text", &"账".repeat(20_000))])["ok"], true);
}

#[test]
fn a_tunnel_is_let_in_by_its_own_name_alone() {
    let project = Project::team();
    project.refused("board --port 0 --tunnel http://mac.example", "must start with https://");
    project.refused("board --port 0 --tunnel https://mac.example/board", "only a host name");
    let board = Board::start(project.command("board --port 0 --tunnel https://Mac.example:443/"));
    assert_eq!(board.ask("GET", "/", "Host: mac.example\r\n").status, 200);
    assert_eq!(board.ask("GET", "/", "Host: mac.example.org\r\n").status, 403);
    assert_eq!(board.send("GET", "/", "Host: mac.example\r\n", "").status, 403);
    let tell = |host: &str, origin: &str| {
        board.post(&format!("Host: {host}\r\nOrigin: {origin}\r\n"), &[("act", "tell"), ("text", host)]).status
    };
    assert_eq!(tell("mac.example", "http://mac.example"), 403);
    assert_eq!([tell("mac.example", "https://mac.example"), tell("localhost", "https://mac.example")], [303; 2]);
    for task in project.json("task list")["tasks"].as_array().unwrap() {
        assert_eq!(project.task(task["task_id"].as_str().unwrap())["history"][0]["via"], "tunnel");
    }
}

#[test]
fn a_double_click_records_once_even_after_the_same_question_has_come_again() {
    let project = Project::team();
    let (id, board) = (question(&project), Board::of(&project));
    let shown = shown(&project, &id, "answer");
    let fields = [("item", &*id), ("act", "answer"), ("text", "Tabs"), ("shown", &shown), ("once", "k1")];
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(board.act(&fields)["ok"], true));
        }
    });
    project.ok(&format!("task wait {id} --for user --reason 'Commas or tabs?'"));
    assert_eq!(board.act(&fields)["ok"], true);
    let task = project.task(&id);
    let answers: Vec<_> = task["history"].as_array().unwrap().iter().filter(|it| it["action"] == "answer").collect();
    assert_eq!(answers.len(), 1);
    assert_eq!([&answers[0]["by"], &answers[0]["via"], &answers[0]["text"]], ["user", "board", "Tabs"]);

    let tell = [("act", "tell"), ("text", "Add a chart"), ("once", "k2")];
    assert_eq!(board.act(&tell)["ok"], true);
    let request = project.json("status")["sections"]["requests"]["items"][0]["task_id"].as_str().unwrap().to_owned();
    project.ok(&format!("task answer {request} --text Later {AS_LEAD}"));
    assert_eq!(board.act(&tell)["ok"], true);
    assert_eq!(project.json("status")["sections"]["requests"]["total"], 1);
}

#[test]
fn an_act_on_what_has_changed_gives_the_new_wording_and_the_typed_text() {
    let project = Project::team();
    let (id, board) = (question(&project), Board::of(&project));
    let old = shown(&project, &id, "answer");
    project.ok(&format!("task wait {id} --for user --reason 'Delete the <b>old</b> data?'"));
    let before = project.files();
    let fields = |shown| [("item", &*id), ("act", "answer"), ("text", "Yes</textarea>"), ("shown", shown)];
    for stale in [&*old, ""] {
        let refused = board.act(&fields(stale));
        assert_eq!([&refused["ok"], &refused["changed"]], [false, true]);
        assert!(refused["message"].as_str().unwrap().contains("Delete the <b>old</b> data?"), "{refused}");
    }
    let page = board.post(&board.own_headers(), &fields(&old));
    assert!(page.status == 409 && page.body.contains("Delete the &lt;b&gt;old") && page.body.contains("Yes&lt;"));
    for (item, act) in [("nothing", "answer"), (&*id, "dance")] {
        let refused = board.act(&[("item", item), ("act", act)]);
        assert_eq!([&refused["ok"], &refused["changed"]], [false, false]);
    }
    assert!(project.files() == before);

    let new = shown(&project, &id, "answer");
    let back = |page: &str| board.post(&board.own_headers(), &[&fields(&new)[..], &[("back", page)]].concat()).headers;
    assert!(back(&format!("task/{id}")).contains(&format!("Location: ./task/{id}\r\n")));
    for elsewhere in ["../..", "https://board.example", "a\r\nb: c"] {
        assert!(back(elsewhere).contains("Location: ./\r\n"), "{elsewhere}");
    }
}

#[test]
fn clients_that_stall_hold_up_nobody_else() {
    let project = Project::team();
    let board = Board::of(&project);
    let mut stalled = [(); 8].map(|()| TcpStream::connect(&board.host).unwrap());
    for client in &mut stalled {
        let head = format!("POST /{}/act HTTP/1.1\r\nHost: localhost\r\n{FORM}", board.key);
        write!(client, "{head}Content-Length: 5000\r\n\r\nhalf").unwrap();
        board.page("/", &["No tasks yet"]);
    }
}

#[cfg(unix)]
#[test]
fn it_serves_on_under_a_thousand_idle_connections_with_few_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(u64::MAX).min(8192)), maximum }).unwrap();
    let project = Project::team();
    let mut command = project.program("sh");
    command.args(["-c", "ulimit -n 256; exec \"$0\" board --port 0", env!("CARGO_BIN_EXE_agent-team")]);
    let board = Board::start(command);
    let idle: Vec<_> = (0..1000).map(|_| TcpStream::connect(&board.host).unwrap()).collect();
    board.page("/", &["No tasks yet"]);
    assert_eq!(board.act(&[("act", "tell"), ("text", "Still there?")])["ok"], true);
    drop(idle);
}

#[test]
fn a_port_that_is_taken_or_a_missing_layer_is_refused() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    Project::team().refused(&format!("board --port {}", taken.local_addr().unwrap().port()), "cannot listen");
    Project::new().refused("board --port 0", "CONTROL_ROOT_ERROR");
}

#[cfg(unix)]
#[test]
fn the_browser_is_given_a_private_file_and_never_the_key() {
    use std::os::unix::fs::PermissionsExt;
    let mut project = Project::team();
    let (browser, opened) = (project.outside().join("browser"), project.outside().join("opened"));
    fs::write(&browser, format!("#!/bin/sh\necho \"$@\" >{}\n", crate::support::quote(&opened))).unwrap();
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    project.set_env("BROWSER", browser.to_str().unwrap());
    let board = Board::start(project.command("board --port 0 --open"));
    let given = eventually(|| fs::read_to_string(&opened).ok().filter(|line| line.ends_with('\n')));
    let file = given.trim_end();
    assert!(!file.contains(&board.key) && fs::metadata(file).unwrap().permissions().mode() & 0o077 == 0);
    assert!(fs::read_to_string(file).unwrap().contains(&format!("url=http://{}/{}/", board.host, board.key)));
}
