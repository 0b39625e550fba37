//! `agent-team session …`

mod archive;
mod entry;
mod launch;
mod merged;
mod notify;
mod register;
mod shift;
mod show;
mod switch;

pub use self::archive::{Archive, ArchiveAttempt, Archived, archive};
pub use self::entry::SessionChanged;
pub use self::launch::{HostArgs, Launch, Launched, launch};
pub use self::merged::*;
pub use self::notify::*;
pub use self::register::*;
pub use self::shift::*;
pub use self::show::*;
pub use self::switch::*;
