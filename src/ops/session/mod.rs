//! `agent-team session …`

mod entry;
mod register;
mod show;
mod switch;

pub use self::entry::{SessionChanged, require_unused_thread};
pub use self::register::*;
pub use self::show::*;
pub use self::switch::*;
