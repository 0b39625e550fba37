//! `POST act`: one of the user's acts, from a script or from a plain form.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderName};
use hyper::{Request, StatusCode};
use serde_json::json;

use super::reply::{JSON, Reply};
use super::site::{Site, html_or_cause};
use crate::error::Code;
use crate::model::user::Place;
use crate::ops::user::{self, ActRequest};
use crate::views::user::refusal_page;

/// Room for the longest text that an act takes, at twelve bytes a character once it is encoded.
const BODY_BYTES: usize = 256 * 1024;
const BODY_TIME: Duration = Duration::from_secs(30);

pub async fn post(site: &Arc<Site>, request: Request<Incoming>) -> Reply {
    let lang = site.lang;
    let names = |header: HeaderName, kind: &str| {
        request.headers().get(header).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(kind))
    };
    let wants_json = names(ACCEPT, JSON);
    let is_form = names(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let refuse = |status, zh, en| {
        if wants_json { as_json(status, lang.pick(zh, en), false) } else { Reply::text(status, lang.pick(zh, en)) }
    };
    let Some(place) = site.access.place_of(request.headers()) else {
        return refuse(
            StatusCode::FORBIDDEN,
            "没有记录：这不是看板自己的页面发来的。",
            "Nothing was recorded: this did not come from the board's own page.",
        );
    };
    if !is_form {
        return refuse(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "没有记录：这不是表单。",
            "Nothing was recorded: this is not a form.",
        );
    }
    let too_large = || {
        refuse(StatusCode::PAYLOAD_TOO_LARGE, "没有记录：文字太长了。", "Nothing was recorded: the text is too long.")
    };
    if request.body().size_hint().lower() > BODY_BYTES as u64 {
        return too_large();
    }
    let body = match tokio::time::timeout(BODY_TIME, Limited::new(request.into_body(), BODY_BYTES).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return too_large(),
        _ => {
            return refuse(
                StatusCode::BAD_REQUEST,
                "没有记录：内容没有传完。",
                "Nothing was recorded: the form did not arrive whole.",
            );
        }
    };
    site.on_worker(move |site| record(site, &body, place, wants_json)).await
}

fn record(site: &Site, form: &[u8], place: Place, wants_json: bool) -> Reply {
    // An option's button and the text box may both be named `text`. Whichever is filled in counts.
    let mut fields: BTreeMap<String, String> = BTreeMap::new();
    for (name, value) in form_urlencoded::parse(form).filter(|(_, value)| !value.trim().is_empty()) {
        let is_text = name == "text";
        let field = fields.entry(name.into_owned()).or_default();
        *field = if is_text && !field.is_empty() { format!("{field}\n{value}") } else { value.into_owned() };
    }
    let field = |name: &str| fields.get(name).cloned().unwrap_or_default();
    let request = ActRequest {
        item: field("item"),
        act: field("act"),
        text: field("text"),
        // A form without it is bound to nothing, so it must not pass as one from the terminal would.
        shown: Some(field("shown")),
        once: field("once"),
        place,
    };
    let back = way_back(&field("back"));
    match user::act(&site.call(), request) {
        Ok(acted) if wants_json => as_json(StatusCode::OK, &acted.message, false),
        Ok(_) => Reply::redirect(back),
        Err(refused) => {
            let status = match refused.error.code {
                Code::Usage | Code::Invalid => StatusCode::BAD_REQUEST,
                Code::NotFound => StatusCode::NOT_FOUND,
                Code::Conflict | Code::WrongState | Code::Frozen | Code::NeedsUser => StatusCode::CONFLICT,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            };
            if wants_json {
                return as_json(status, &refused.error.message, refused.changed);
            }
            html_or_cause(status, refusal_page(&refused.error.message, &field("text"), &back, site.lang))
        }
    }
}

fn as_json(status: StatusCode, message: &str, changed: bool) -> Reply {
    Reply::new(status, JSON, json!({"ok": status.is_success(), "message": message, "changed": changed}).to_string())
}

/// Browsers send us no referrer, so a form may name its page in `back`. That can only lie under the key.
fn way_back(given: &str) -> String {
    let path = given.split(['?', '#']).next().unwrap_or_default();
    let is_page = path.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '/' | '-'));
    let is_sound = is_page && given.chars().all(|c| c.is_ascii_graphic());
    format!("./{}", if is_sound { given } else { "" })
}
