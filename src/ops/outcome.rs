//! What every operation gives back.

use serde::Serialize;

/// The exit code of a verdict of "not now".
pub const NOT_NOW: u8 = 4;

/// What a command did. It gives both the receipt and, through `Serialize`, the fields of `--json`.
pub trait Outcome: Serialize {
    /// The text for standard output, without a final newline. It may hold ANSI styles, which a pipe never sees.
    fn text(&self) -> String;

    /// What the caller needs for its next step. It goes to standard error, and into the text of an MCP result.
    fn guidance(&self) -> &str {
        ""
    }

    /// The text for a reader that takes only `limit` bytes. An outcome whose end matters most leaves out its middle.
    fn text_within(&self, _limit: usize) -> String {
        self.text()
    }

    /// 0, or [`NOT_NOW`].
    fn exit_code(&self) -> u8 {
        0
    }
}

/// What a list that shows only some of its rows says under `more`.
pub fn how_to_get_the_rest(shown: usize, total: usize) -> Option<String> {
    (shown < total).then(|| format!("repeat the command with --limit {total}"))
}

/// A list's rows, and a last line if they are not all. If there are none, the text is `if_empty`.
pub fn list_text(mut rows: Vec<String>, total: usize, if_empty: &str) -> String {
    let shown = rows.len();
    rows.extend(
        how_to_get_the_rest(shown, total).map(|more| format!("LIST_CUT | shown={shown} | total={total} | {more}")),
    );
    if rows.is_empty() { if_empty.to_owned() } else { rows.join("\n") }
}
