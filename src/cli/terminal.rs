//! The terminal that standard output goes to.

use crate::env;

/// Its width: `COLUMNS` if that is set, or else what it says itself. `None` in a pipe.
pub fn columns() -> Option<usize> {
    let given = env::text("COLUMNS").and_then(|columns| columns.parse().ok());
    given.or_else(measured).filter(|columns| *columns > 0)
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot ask for a terminal's size")]
fn measured() -> Option<usize> {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request writes one `winsize`, which `size` is.
    let answered = unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &mut size) } == 0;
    answered.then_some(size.ws_col.into())
}

/// A new console window has this width.
#[cfg(not(unix))]
fn measured() -> Option<usize> {
    std::io::IsTerminal::is_terminal(&std::io::stdout()).then_some(120)
}
