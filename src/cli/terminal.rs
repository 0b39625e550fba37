//! The terminal that standard output goes to.

use crate::env;

/// The value of `COLUMNS` if that is set, or else the terminal's own width. `None` in a pipe.
pub fn columns() -> Option<usize> {
    let given = env::text("COLUMNS").and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    given.or_else(measured).filter(|columns| *columns > 0)
}
