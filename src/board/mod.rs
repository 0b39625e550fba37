//! The board's web server. It listens on loopback, serves nothing without the key, and maps no URL to a file.

mod access;
mod act;
mod browser;
mod connections;
mod reply;
mod site;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use self::access::Access;
use self::site::Site;
use crate::error::{Code, Error, PROGRAM, Result};
use crate::model::text;
use crate::ops::{Call, Outcome};
use crate::store::board_key;

/// One fixed port keeps bookmarks working from one day to the next.
const DEFAULT_PORT: u16 = 7420;
/// The threads that read and write the layer. A search, or an act that waits for the lock, must not hold up the rest.
/// Each keeps the memory of its largest page, so there are few.
const WORKERS: usize = 2;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct BoardOptions {
    /// The port on 127.0.0.1; 0 picks a free one [default: 7420, or a free one if that is taken]
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// The outside address of your own tunnel to that port, such as https://mac.example.ts.net
    #[arg(long, value_name = "URL")]
    pub tunnel: Option<String>,
    /// Draw a new key, so that every earlier address stops working
    #[arg(long)]
    pub new_key: bool,
}

#[derive(Debug, Serialize)]
pub struct Address {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tunnel_url: Option<String>,
}

impl Outcome for Address {
    fn text(&self) -> String {
        let outside = self.tunnel_url.as_ref().map(|url| format!("\nBOARD_TUNNEL | {url}"));
        format!("BOARD_OK | {}{}", self.url, outside.unwrap_or_default())
    }
}

pub struct Board {
    pub address: Address,
    listener: TcpListener,
    site: Site,
}

impl Board {
    pub fn bind(call: &Call, options: &BoardOptions) -> Result<Self> {
        let layer = call.layer()?;
        let tunnel = options.tunnel.as_deref().map(access::tunnel_origin).transpose()?;
        let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let wanted = options.port.unwrap_or(DEFAULT_PORT);
        let refusal = |cause: std::io::Error| {
            Error::new(Code::Io, format!("cannot listen on 127.0.0.1:{wanted}: {cause}")).hint_command("board --port 0")
        };
        // A tunnel leads to one port, so it must not be left pointing at whatever has taken that.
        let may_move = options.port.is_none() && tunnel.is_none();
        let listener = match listen(wanted) {
            Err(error) if may_move && error.kind() == ErrorKind::AddrInUse => listen(0),
            listener => listener,
        };
        let listener = listener.map_err(refusal)?;
        let key =
            if options.new_key { board_key::replace(layer.root()) } else { board_key::read_or_make(layer.root()) }?;
        let local = listener.local_addr().map_err(refusal)?;
        let restart = restart_command(layer.root(), local.port(), tunnel.as_deref());
        let address = Address {
            url: format!("http://{local}/{key}/"),
            tunnel_url: tunnel.as_ref().map(|origin| format!("{origin}/{key}/")),
        };
        Ok(Self { address, listener, site: Site::new(call, layer, Access::new(key, tunnel), restart)? })
    }

    /// A browser that cannot be started is only a warning.
    pub fn open_in_browser(&self, call: &Call) {
        if let Err(error) = browser::open(&self.site.root, &self.address.url) {
            call.warn("BOARD_NOT_OPENED", format!("{error} | open {} yourself", self.address.url));
        }
    }

    /// Serves on the calling thread until the process ends. It returns only if it cannot begin.
    pub fn serve(self) -> Error {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(WORKERS).build();
        let Err(cause) =
            runtime.and_then(|runtime| runtime.block_on(connections::accept(self.listener, Arc::new(self.site))));
        Error::new(Code::Io, format!("the board stopped: {cause}")).hint_command("board")
    }
}

/// What starts this same board again, from any folder.
fn restart_command(root: &Path, port: u16, tunnel: Option<&str>) -> String {
    let tunnel = tunnel.map(|origin| format!(" --tunnel {}", text::shell_word(origin))).unwrap_or_default();
    format!("{PROGRAM} -C {} board --port {port}{tunnel}", text::shell_word(&root.to_string_lossy()))
}
