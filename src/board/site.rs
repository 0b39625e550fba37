//! What each address under the key gives.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hyper::body::Incoming;
use hyper::{Method, Request, StatusCode};

use super::access::Access;
use super::act;
use super::reply::{CSS, HTML, HttpResponse, JAVASCRIPT, Reply, TEXT};
use crate::error::{Code, Error, Result};
use crate::model::Lang;
use crate::model::principal::Caller;
use crate::ops::Call;
use crate::ops::board::{self, Query, RevisionTracker, Route};
use crate::store::Layer;
use crate::views::board::{LIVE_SCRIPT, STYLE, Visit};

/// By this header a page tells that it is still talking to its own board.
const BOARD_HEADER: &str = "Agent-Team-Board";
/// How often the files are checked while a page waits for a change.
const POLL: Duration = Duration::from_millis(100);
/// The longest that a page is kept waiting. It is short, so that the page soon notices a board that hangs.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct Site {
    pub access: Access,
    pub root: PathBuf,
    /// For what is said when the layer cannot be read.
    pub lang: Lang,
    restart_command: String,
    revisions: Mutex<RevisionTracker>,
}

impl Site {
    pub fn new(call: &Call, layer: Layer, access: Access, restart_command: String) -> Result<Self> {
        let root = layer.root().to_owned();
        let lang = layer.lang;
        Ok(Self { access, root, lang, restart_command, revisions: Mutex::new(RevisionTracker::start(call, layer)?) })
    }

    /// The board speaks for the user, whoever started it.
    pub fn call(&self) -> Call {
        Call::new(self.root.clone(), Caller::default())
    }

    /// `path` is what follows the key.
    pub async fn answer(self: Arc<Self>, path: String, request: Request<Incoming>) -> HttpResponse {
        let query = request.uri().query().unwrap_or_default();
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        let not_allowed = |allowed| Reply::new(StatusCode::METHOD_NOT_ALLOWED, TEXT, "").with("Allow", allowed);
        let reply = match path.as_str() {
            "/act" if request.method() == Method::POST => act::post(&self, request).await,
            // The page with a refusal has this address, and may be loaded again.
            "/act" if is_read => Reply::redirect("./".to_owned()),
            "/act" => not_allowed("GET, HEAD, POST"),
            _ if !is_read => not_allowed("GET, HEAD"),
            // Relative links need the last slash.
            "" => Reply::redirect(format!("{}/", request.uri().path())),
            "/board.css" => Reply::ok(CSS, STYLE),
            "/board.js" => Reply::ok(JAVASCRIPT, LIVE_SCRIPT),
            "/revision" => self.revision_after(query).await,
            _ => {
                let route = Route::parse(&path, query);
                let base = format!("./{}", "../".repeat(path.matches('/').count() - 1));
                self.on_worker(move |site| site.page(&route, &base)).await
            }
        };
        reply.with(BOARD_HEADER, &self.access.board_id).into_response()
    }

    /// Runs what reads or writes files, away from the thread that serves the connections.
    pub async fn on_worker(self: &Arc<Self>, work: impl FnOnce(&Self) -> Reply + Send + 'static) -> Reply {
        let site = Arc::clone(self);
        let reply = tokio::task::spawn_blocking(move || work(&site)).await;
        reply.unwrap_or_else(|panic| Reply::text(StatusCode::INTERNAL_SERVER_ERROR, &panic.to_string()))
    }

    /// The revision. With `after=REVISION`, the answer waits a while for another one.
    async fn revision_after(&self, query: &str) -> Reply {
        let known = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "after").map(|(_, it)| it);
        let began = Instant::now();
        loop {
            // This is a few `stat` calls unless something has changed, which costs less than waking a worker.
            let revision = self.revisions().check();
            if known.as_deref() != Some(&revision) || began.elapsed() >= LONGEST_WAIT {
                return Reply::ok(TEXT, revision);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn page(&self, route: &Route, base: &str) -> Reply {
        // Taken before the layer is read, so that a change during the reading shows as a newer revision.
        let revision = self.revisions().revision();
        let visit = Visit {
            base,
            revision: &revision,
            board_id: &self.access.board_id,
            restart_command: &self.restart_command,
        };
        match board::page(&self.call(), route, &visit) {
            Ok(page) => Reply::ok(HTML, page),
            Err(error) => {
                let is_missing = matches!(error.code, Code::NotFound | Code::Invalid);
                let status = if is_missing { StatusCode::NOT_FOUND } else { StatusCode::INTERNAL_SERVER_ERROR };
                html_or_cause(status, board::refusal(&self.root, self.lang, &error, &visit))
            }
        }
    }

    fn revisions(&self) -> MutexGuard<'_, RevisionTracker> {
        self.revisions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn html_or_cause(status: StatusCode, page: Result<String, Error>) -> Reply {
    match page {
        Ok(page) => Reply::new(status, HTML, page),
        Err(error) => Reply::text(StatusCode::INTERNAL_SERVER_ERROR, &error.message),
    }
}

impl Route {
    fn parse(path: &str, query: &str) -> Self {
        match path {
            "/" => Self::Home,
            "/plan" => Self::Plan(Query::parse(query)),
            "/tasks" => Self::Tasks(Query::parse(query)),
            "/log" => Self::Log(Query::parse(query)),
            _ => path.strip_prefix("/task/").map_or(Self::Unknown, |id| Self::Task(id.to_owned())),
        }
    }
}
