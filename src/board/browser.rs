//! Opening the board in a browser. Other accounts can read a program's command line, so the browser is given a
//! private file that leads on to the address.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::env;
use crate::error::{Code, Error, Result};
use crate::store::home;

const FILE: &str = "open-board.html";

/// Starts the program that `BROWSER` names, or else the system's own.
pub fn open(project: &Path, url: &str) -> Result<()> {
    let page = format!(
        "<!doctype html>\n<meta charset=\"utf-8\">\n<meta name=\"referrer\" content=\"no-referrer\">\n\
         <meta http-equiv=\"refresh\" content=\"0;url={url}\">\n<title>agent-team</title>\n<a href=\"{url}\">{url}</a>\n"
    );
    let file = home::write_private(project, FILE, &page)?;
    let (program, started) = match env::path("BROWSER") {
        // On macOS, `open::with` would take this for the name of an application, not of a program.
        Some(program) => {
            let child = Command::new(&program).arg(&file).stdin(Stdio::null()).stdout(Stdio::null()).spawn();
            (program, child.map(|mut child| drop(std::thread::spawn(move || child.wait()))))
        }
        None => ("a browser".into(), open::that_detached(&file)),
    };
    started.map_err(|error| Error::new(Code::External, format!("cannot start {}: {error}", program.display())))
}
