//! `agent-team session …`

mod archive;
mod entry;
mod host;
mod launch;
mod merged;
mod notify;
mod register;
mod shift;
mod show;
mod switch;
mod transfer;
mod woken;

pub use self::archive::{Archive, ArchiveAttempt, Archived, archive};
pub use self::entry::{SessionChanged, needs_accepted_push, save};
pub use self::host::{HostArgs, TurnArgs, new_session_name, with_experts};
pub use self::launch::{Launch, Launched, launch};
pub use self::merged::*;
pub use self::notify::*;
pub use self::register::*;
pub use self::shift::*;
pub use self::show::*;
pub use self::switch::*;
pub use self::transfer::{Transfer, transfer};
pub use self::woken::{TurnFailure, WokenTurn, lock_turn};
