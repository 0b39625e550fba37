//! The board's HTML. The templates escape whatever they are given; only [`markdown`] makes markup from users' text.

mod history;
mod lifecycle;
mod markdown;
mod rails;
mod terms;

use std::borrow::Cow;

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

pub use self::history::{HistoryRow, history};
pub use self::lifecycle::{StageMark, lifecycle};
pub use self::rails::{Rail, rails};
use crate::error::{Code, Error, Result};
use crate::model::{Lang, TaskId, credentials, text};

pub const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/forms.css"),
    include_str!("assets/home.css"),
    include_str!("assets/run.css"),
    include_str!("assets/pages.css")
);
pub const LIVE_SCRIPT: &str = concat!(
    include_str!("assets/common.js"),
    include_str!("assets/patch.js"),
    include_str!("assets/steady.js"),
    include_str!("assets/acts.js"),
    include_str!("assets/notify.js"),
    include_str!("assets/live.js"),
);
const FILE_SCRIPT: &str =
    concat!(include_str!("assets/common.js"), include_str!("assets/search.js"), include_str!("assets/file.js"));

/// Near the start of every exported file.
pub const EXPORT_MARK: &str = r#"<meta name="generator" content="agent-team board">"#;

macro_rules! templates {
    ($($name:literal),+) => { [$((concat!($name, ".html"), include_str!(concat!("templates/", $name, ".html")))),+] };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageMode {
    /// Each page has an address of its own, and follows changes.
    Live,
    /// All pages lie in one document, and the address's fragment picks one.
    File,
}

/// What a live page knows of the server that it came from.
#[derive(Debug, Serialize)]
pub struct Visit<'a> {
    /// Leads from the page's address to the first page's. It is relative, so no page holds the key.
    pub base: &'a str,
    /// What the page compares with the board's to know that it is out of date.
    pub revision: &'a str,
    /// Tells this board's replies from those of whatever else may take its port.
    pub board_id: &'a str,
    pub restart_command: &'a str,
}

/// What surrounds a page.
#[derive(Debug, Default, Serialize)]
pub struct Frame<'a> {
    pub project: String,
    /// Which page this is, for the navigation.
    pub name: &'a str,
    pub title: &'a str,
    pub search: &'a str,
    /// The list's filters, which a new search keeps.
    pub filters: Vec<(&'static str, &'a str)>,
    pub now: String,
    /// How many things wait on the user.
    pub waiting: usize,
    pub arrivals: Arrivals,
    /// Whether some record cannot be read, so that any list may be incomplete.
    pub has_damage: bool,
    pub damaged_logs: Vec<String>,
    /// The tasks and events that a file does not hold.
    pub left_out: (usize, usize),
}

/// The latest of the things that wait on the user, from which an open page tells what is new.
#[derive(Debug, Default, Serialize)]
pub struct Arrivals {
    pub latest: Vec<Arrival>,
    /// When the latest of the rest changed, if there are more.
    pub others_changed: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct Arrival {
    pub key: String,
    /// When its task last changed, in seconds since the epoch.
    pub changed: Option<i64>,
    pub task_id: Option<TaskId>,
    pub text: String,
}

pub struct Pages(Environment<'static>);

impl Pages {
    /// `once` is drawn afresh for each page, and lets the board tell a form that is sent twice.
    pub fn live(lang: Lang, visit: &Visit<'_>, once: String) -> Result<Self> {
        let Self(mut engine) = Self::new(lang, PageMode::Live)?;
        engine.add_global("base", Value::from_safe_string(visit.base.to_owned()));
        engine.add_global("visit", Value::from(Serde(visit)));
        engine.add_global("once", once);
        Ok(Self(engine))
    }

    /// `nonce` admits the file's own script. It must be drawn afresh, so that no text in the file can have known it.
    pub fn for_file(lang: Lang, nonce: String) -> Result<Self> {
        let Self(mut engine) = Self::new(lang, PageMode::File)?;
        engine.add_global("nonce", nonce);
        for (name, source) in [("base", "#"), ("mark", EXPORT_MARK), ("style", STYLE), ("script", FILE_SCRIPT)] {
            engine.add_global(name, Value::from_safe_string(source.to_owned()));
        }
        Ok(Self(engine))
    }

    fn new(lang: Lang, mode: PageMode) -> Result<Self> {
        let mut engine = super::documents::engine();
        for (name, source) in templates!(
            "head", "foot", "parts", "forms", "run", "asks", "home", "plan", "tasks", "log", "task", "refusal"
        ) {
            engine.add_template(name, source).map_err(failure)?;
        }
        engine.add_global("live", mode == PageMode::Live);
        engine.add_function("t", move |zh: Value, en: Value| lang.pick(zh, en));
        engine.add_filter("person", move |name: &str| terms::person(lang, name).to_owned());
        engine.add_filter("state", move |word: &str| terms::state(lang, word).unwrap_or(word).to_owned());
        engine.add_filter("markdown", |text: &str| Value::from_safe_string(markdown::html(&shown(text))));
        engine.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()).map(shown) {
            Some(Cow::Owned(text)) => minijinja::escape_formatter(out, state, &Value::from(text)),
            _ => minijinja::escape_formatter(out, state, value),
        });
        engine.add_filter("encode", |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>());
        Ok(Self(engine))
    }

    pub fn part(&self, name: &str, values: impl Serialize) -> Result<String> {
        let template = self.0.get_template(&format!("{name}.html")).map_err(failure)?;
        template.render(Serde(&values)).map_err(failure)
    }

    /// The frame around what [`Self::part`] gave. A file's parts run to megabytes, so they are copied only once.
    pub fn document(&self, frame: &Frame<'_>, parts: &[&str]) -> Result<String> {
        let head = self.part("head", frame)?;
        let foot = self.part("foot", frame)?;
        Ok([&[head.as_str()], parts, &[foot.as_str()]].concat().concat())
    }
}

/// Users' text as a page shows it. Older records and reports may hold a credential, and an export is sent to others.
fn shown(given: &str) -> Cow<'_, str> {
    match credentials::redact(given) {
        Cow::Borrowed(text) => text::in_plain_order(text),
        Cow::Owned(text) => text::in_plain_order(&text).into_owned().into(),
    }
}

fn failure(error: minijinja::Error) -> Error {
    Error::new(Code::Io, format!("cannot draw the page: {error}"))
}
