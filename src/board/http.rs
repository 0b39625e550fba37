//! The check that every request must pass, and the headers that every reply carries.

use std::io::{self, Write};
use std::net::IpAddr;

use tiny_http::{Header, Method, Request, Response};

pub const HTML: &str = "text/html; charset=utf-8";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const CSS: &str = "text/css; charset=utf-8";
pub const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

const HEADERS: [(&str, &str); 6] = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
    ("Allow", "GET, HEAD"),
];

pub struct Reply {
    status: u16,
    content_type: &'static str,
    body: String,
}

impl Reply {
    pub fn new(status: u16, content_type: &'static str, body: impl Into<String>) -> Self {
        Self { status, content_type, body: body.into() }
    }

    /// Sends it from a thread of its own, so that a client that stalls holds up nobody else.
    pub fn send(self, request: Request) {
        // A failed write is ignored: it only means that the browser has left the page.
        drop(std::thread::Builder::new().spawn(move || self.write(request)));
    }

    fn write(self, request: Request) -> io::Result<()> {
        let mut response = Response::from_data(self.body).with_status_code(self.status);
        for (name, value) in HEADERS.into_iter().chain([("Content-Type", self.content_type)]) {
            response.add_header(Header::from_bytes(name, value).expect("our headers are ASCII"));
        }
        // Written in one piece, because a body that follows its headers waits 40 ms for TCP to acknowledge them.
        let mut bytes = Vec::new();
        let version = request.http_version().clone();
        let is_head = *request.method() == Method::Head;
        response.with_chunked_threshold(usize::MAX).raw_print(&mut bytes, version, &[], is_head, None)?;
        let mut client = request.into_writer();
        client.write_all(&bytes).and_then(|()| client.flush())
    }
}

/// Another site can point its own name at 127.0.0.1, but its pages then send that name as `Host`.
pub fn is_for_loopback(request: &Request) -> bool {
    let mut hosts = request.headers().iter().filter(|header| header.field.equiv("Host"));
    hosts.next().is_some_and(|host| is_loopback(host.value.as_str())) && hosts.next().is_none()
}

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost") || address.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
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
