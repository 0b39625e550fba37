//! The checks that a request must pass: its host name, the key and, for an act, its origin.

use std::net::IpAddr;

use hyper::header::{HOST, ORIGIN};
use hyper::{HeaderMap, Request, StatusCode, Uri};
use subtle::ConstantTimeEq;

use super::reply::Reply;
use crate::error::{Error, Result};
use crate::model::user::Place;
use crate::model::{Lang, ids};

pub struct Access {
    key: String,
    /// The origin of the user's tunnel.
    tunnel: Option<String>,
    /// Tells this board from any other, and gives nothing of the key away.
    pub board_id: String,
}

pub enum NoAccess {
    OtherHost,
    NoKey,
}

impl NoAccess {
    /// It says nothing about the project.
    pub fn reply(&self, lang: Lang) -> Reply {
        let words = match self {
            Self::OtherHost => lang.pick(
                "看板只在 127.0.0.1、localhost 或 --tunnel 指定的地址上应答。",
                "The board answers only at 127.0.0.1, localhost or the address given as --tunnel.",
            ),
            Self::NoKey => lang.pick(
                "这个地址里没有看板的密钥。请打开 agent-team board 打印的完整地址。",
                "This address lacks the board's key. Open the whole address that agent-team board prints.",
            ),
        };
        Reply::text(StatusCode::FORBIDDEN, words)
    }
}

impl Access {
    pub fn new(key: String, tunnel: Option<String>) -> Self {
        Self { board_id: ids::short_digest(&key), key, tunnel }
    }

    /// What follows the key in the request's path: nothing, or a path that starts with `/`.
    pub fn admit<Body>(&self, request: &Request<Body>) -> Result<String, NoAccess> {
        // Another site can point its own name at 127.0.0.1, but its pages then send that name as `Host`.
        let host = only(request.headers(), HOST.as_str()).ok_or(NoAccess::OtherHost)?;
        if !is_loopback(host) && !self.is_tunnel(&format!("https://{host}")) {
            return Err(NoAccess::OtherHost);
        }
        let path = request.uri().path().strip_prefix('/').unwrap_or_default();
        let (given, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        if given.as_bytes().ct_eq(self.key.as_bytes()).into() { Ok(rest.to_owned()) } else { Err(NoAccess::NoKey) }
    }

    /// Where an act comes from, or `None` if a page of another origin has sent it.
    pub fn place_of(&self, headers: &HeaderMap) -> Option<Place> {
        let host = only(headers, HOST.as_str())?;
        let by_host = if is_loopback(host) { Place::Board } else { Place::Tunnel };
        let site = only(headers, "Sec-Fetch-Site");
        if !headers.contains_key(ORIGIN) {
            // Browsers give every POST an origin, so this is a program of the user's, and it has the key.
            return site.is_none().then_some(by_host);
        }
        match only(headers, ORIGIN.as_str())? {
            // Under our referrer policy a plain form hides its origin, but the browser still vouches for it.
            "null" => (site == Some("same-origin")).then_some(by_host),
            // A tunnel may have rewritten `Host`.
            origin if self.is_tunnel(origin) => Some(Place::Tunnel),
            origin if by_host == Place::Board && origin.eq_ignore_ascii_case(&format!("http://{host}")) => {
                Some(by_host)
            }
            _ => None,
        }
    }

    fn is_tunnel(&self, origin: &str) -> bool {
        let origin = origin.strip_suffix(":443").unwrap_or(origin);
        self.tunnel.as_ref().is_some_and(|tunnel| tunnel.eq_ignore_ascii_case(origin))
    }
}

/// A header that is given once, as text.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let value = values.next()?.to_str().ok()?;
    values.next().is_none().then_some(value)
}

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost") || address.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The origin that `--tunnel` names, as a browser spells it.
pub fn tunnel_origin(given: &str) -> Result<String> {
    let refuse = |fault: &str| Error::flag("--tunnel", fault).hint("give it as https://NAME or https://NAME:PORT");
    let uri: Uri = given.trim().parse().map_err(|_| refuse("is not an address"))?;
    if uri.scheme_str() != Some("https") {
        return Err(refuse("must start with https://, because the key travels in the address"));
    }
    let host = uri.authority().map_or("", |authority| authority.as_str());
    if host.contains('@') || uri.path() != "/" || uri.query().is_some() {
        return Err(refuse("must hold only a host name, and a port if it needs one"));
    }
    Ok(format!("https://{}", host.strip_suffix(":443").unwrap_or(host).to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::is_loopback;

    #[test]
    fn only_loopback_names_pass() {
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:7420", "[::1]", "[::1]:7420"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["", "board.example", "localhost.example", "127.0.0.1.example:80", "0.0.0.0", "localhost:1@a"] {
            assert!(!is_loopback(host), "{host}");
        }
    }
}
