//! Accepting connections, and keeping idle ones from using up the process's files.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::site::Site;

/// Half of the 256 open files that macOS gives a process, which leaves the rest for reading the layer.
const LIMIT: usize = 128;
/// How long a connection may wait for its next request.
const IDLE: Duration = Duration::from_secs(30);
/// Browsers send the cookies of every local app along, so headers can be large.
const HEADER_BYTES: usize = 64 * 1024;

struct Connection {
    task: JoinHandle<()>,
    has_shown_key: Arc<AtomicBool>,
}

pub async fn accept(listener: std::net::TcpListener, site: Arc<Site>) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let mut open: Vec<Connection> = Vec::new();
    loop {
        let accepted = listener.accept().await;
        open.retain(|connection| !connection.task.is_finished());
        if accepted.is_err() || open.len() >= LIMIT {
            close_one(&mut open);
        }
        match accepted {
            Ok((stream, _)) => open.push(serve(stream, Arc::clone(&site))),
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
        // Lets the new connection be read, and the closed one free its file, before the next is taken.
        tokio::task::yield_now().await;
    }
}

/// Closes the oldest connection that has not shown the key, or else the oldest of all.
fn close_one(open: &mut Vec<Connection>) {
    if !open.is_empty() {
        let stranger = open.iter().position(|connection| !connection.has_shown_key.load(Ordering::Relaxed));
        open.remove(stranger.unwrap_or(0)).task.abort();
    }
}

fn serve(stream: TcpStream, site: Arc<Site>) -> Connection {
    // Otherwise a body that follows its headers waits 40 ms for TCP to acknowledge them.
    let _ = stream.set_nodelay(true);
    let has_shown_key = Arc::new(AtomicBool::new(false));
    let shown = Arc::clone(&has_shown_key);
    let service = service_fn(move |request| {
        let admitted = site.access.admit(&request);
        shown.fetch_or(admitted.is_ok(), Ordering::Relaxed);
        let site = Arc::clone(&site);
        async move {
            Ok::<_, Infallible>(match admitted {
                Ok(path) => site.answer(path, request).await,
                Err(refusal) => refusal.reply(site.lang).into_response(),
            })
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(HEADER_BYTES).title_case_headers(true);
    let connection = http.serve_connection(TokioIo::new(stream), service);
    // An error only means that the client has left, or does not speak HTTP.
    Connection { task: tokio::spawn(async { drop(connection.await) }), has_shown_key }
}
