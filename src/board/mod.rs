//! The board's web server. It listens on loopback, answers `GET` and `HEAD`, and maps no URL to a file.

mod http;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use serde::Serialize;
use tiny_http::{Method, Request, Server};

use self::http::{CSS, HTML, JAVASCRIPT, Reply, TEXT};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::model::Lang;
use crate::model::principal::Caller;
use crate::ops::board::{self, Query, RevisionTracker, Route};
use crate::ops::{Call, Outcome};
use crate::views::board::{LIVE_SCRIPT, STYLE};

/// One fixed port keeps bookmarks working from one day to the next.
const DEFAULT_PORT: u16 = 7420;
/// A search of every record must not hold up the other tabs.
const WORKERS: usize = 2;

#[derive(Debug, Serialize)]
pub struct Address {
    pub url: String,
}

impl Outcome for Address {
    fn text(&self) -> String {
        format!("BOARD_OK | {}", self.url)
    }
}

pub struct Board {
    pub address: Address,
    server: Server,
    root: PathBuf,
    /// For the page that says why the layer cannot be read.
    lang: Lang,
    revisions: Mutex<RevisionTracker>,
}

impl Board {
    pub fn bind(call: &Call, port: Option<u16>) -> Result<Self> {
        let layer = call.layer()?;
        let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let wanted = port.unwrap_or(DEFAULT_PORT);
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::new(Code::Io, format!("cannot listen on 127.0.0.1:{wanted}: {cause}")).hint_command("board --port 0")
        };
        let listener = match listen(wanted) {
            Err(error) if port.is_none() && error.kind() == ErrorKind::AddrInUse => listen(0),
            listener => listener,
        };
        let listener = listener.map_err(|error| refusal(&error))?;
        let url = format!("http://{}/", listener.local_addr().map_err(|error| refusal(&error))?);
        Ok(Self {
            address: Address { url },
            server: Server::from_listener(listener, None).map_err(|error| refusal(&error))?,
            root: layer.root().to_owned(),
            lang: layer.lang,
            revisions: Mutex::new(RevisionTracker::start(call, layer)?),
        })
    }

    /// Starts the program that `BROWSER` names, or else the system's own.
    pub fn open_in_browser(&self, call: &Call) {
        let url = &self.address.url;
        let (program, started) = match env::path("BROWSER") {
            // On macOS, `open::with` would take this for the name of an application, not of a program.
            Some(program) => {
                let child = Command::new(&program).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).spawn();
                (program, child.map(|mut child| drop(std::thread::spawn(move || child.wait()))))
            }
            None => ("a browser".into(), open::that_detached(url)),
        };
        if let Err(error) = started {
            call.warn("BOARD_NOT_OPENED", format!("cannot start {}: {error} | open {url} yourself", program.display()));
        }
    }

    /// Serves until the process is stopped, or until no connection can be accepted.
    pub fn serve(self) -> Error {
        let board = Arc::new(self);
        let (failed, failure) = mpsc::channel();
        for _ in 0..WORKERS {
            let board = Arc::clone(&board);
            let failed = failed.clone();
            std::thread::spawn(move || {
                loop {
                    match board.server.recv() {
                        Ok(request) => board.answer(&request).send(request),
                        Err(error) => return failed.send(error.to_string()),
                    }
                }
            });
        }
        drop(failed);
        let cause = failure.recv().unwrap_or_else(|error| error.to_string());
        Error::new(Code::Io, format!("the board stopped: {cause}")).hint_command("board")
    }

    fn answer(&self, request: &Request) -> Reply {
        if !http::is_for_loopback(request) {
            return Reply::new(403, TEXT, "The board answers only at 127.0.0.1 or localhost.\n");
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return Reply::new(405, TEXT, "The board changes nothing: it answers only GET and HEAD.\n");
        }
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let route = match path {
            "/board.css" => return Reply::new(200, CSS, STYLE),
            "/board.js" => return Reply::new(200, JAVASCRIPT, LIVE_SCRIPT),
            "/revision" => return Reply::new(200, TEXT, self.revisions().check()),
            "/" => Route::Home,
            "/plan" => Route::Plan(Query::parse(query)),
            "/tasks" => Route::Tasks(Query::parse(query)),
            "/log" => Route::Log(Query::parse(query)),
            _ => path.strip_prefix("/task/").map_or(Route::Unknown, |id| Route::Task(id.to_owned())),
        };
        // Taken before the layer is read, so that a change during the reading shows as a newer revision.
        let revision = self.revisions().revision();
        let call = Call::new(self.root.clone(), Caller::default());
        match board::page(&call, &route, &revision) {
            Ok(page) => Reply::new(200, HTML, page),
            Err(error) => {
                let status = if matches!(error.code, Code::NotFound | Code::Invalid) { 404 } else { 500 };
                match board::refusal(&self.root, self.lang, &error, &revision) {
                    Ok(page) => Reply::new(status, HTML, page),
                    Err(error) => Reply::new(500, TEXT, error.message),
                }
            }
        }
    }

    fn revisions(&self) -> MutexGuard<'_, RevisionTracker> {
        self.revisions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
