//! Putting an outcome or a refusal into words, or into one JSON object.

use std::io::Write;

use serde::Serialize;
use serde_json::json;

use crate::error::{Code, Error, Result};
use crate::model::text;
use crate::ops::{Call, Outcome, derived};

/// Runs one operation and prints its outcome.
pub struct Runner {
    pub call: Call,
    pub json: bool,
}

impl Runner {
    /// Returns the exit code. A refusal is left to the caller, who knows the command's error token.
    pub fn run<R, O: Outcome>(&self, operation: impl FnOnce(&Call, R) -> Result<O>, request: R) -> Result<u8> {
        let outcome = operation(&self.call, request)?;
        derived::make_missing(&self.call);
        self.print(&outcome)?;
        Ok(outcome.exit_code())
    }

    pub fn print(&self, outcome: &impl Outcome) -> Result<()> {
        #[derive(Serialize)]
        struct Success<'a, O> {
            ok: bool,
            #[serde(flatten)]
            outcome: &'a O,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            warnings: &'a [String],
        }

        let warnings = self.call.take_warnings();
        let text = if self.json {
            serde_json::to_string(&Success { ok: true, outcome, warnings: &warnings })
                .map_err(|error| Error::new(Code::Io, format!("cannot write the outcome as JSON: {error}")))?
        } else {
            outcome.text()
        };
        let printed = print(&text);
        print_error(&warnings.join("\n"));
        if !self.json {
            print_error(outcome.guidance().trim_end());
        }
        printed
    }
}

/// Prints a refusal: the token and the cause, any warnings, and last the hint.
pub fn refuse(token: &str, error: &Error, hint: &str, warnings: &[String], as_json: bool) {
    if as_json {
        let mut reply = json!({"ok": false, "error": {"code": error.code, "message": error.message, "hint": hint}});
        if !warnings.is_empty() {
            reply["warnings"] = json!(warnings);
        }
        // Standard error still tells the story if this fails.
        let _ = print(&reply.to_string());
    }
    print_error(&error.report(token, warnings, hint));
}

/// Writes `text` and a newline to standard output. A reader that has left is no fault: `| head` does that.
pub fn print(text: &str) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let line = format!("{}\n", text::in_plain_order(text));
    let written = if text.contains('\x1b') {
        anstream::stdout().write_all(line.as_bytes())
    } else {
        std::io::stdout().write_all(line.as_bytes())
    };
    match written {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::new(Code::Io, format!("the command ran, but its output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_error(text: &str) {
    if !text.is_empty() {
        let _ = writeln!(std::io::stderr(), "{}", text::in_plain_order(&text::printable(text)));
    }
}
