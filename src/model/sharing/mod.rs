//! One team on several machines: what travels, and how a checkout and the remote's branch are brought into step.
//! `docs/sharing.md` describes it for users.
//!
//! - `files` says which files travel, and `header` which team a branch holds.
//! - `sides` has the two traits through which all reading and writing goes, so nothing here touches a file or git.
//! - `exchange` looks, receives and pushes, again and again until a push is accepted.
//! - `plan` decides what becomes of each file, with `incoming` to check what the remote has and `documents` for the
//!   files that hold no history of their own.
//! - `pace` says when a process that keeps in step may look or push.

mod documents;
mod exchange;
mod files;
mod header;
mod incoming;
mod pace;
mod plan;
mod sides;

pub use self::exchange::{Decided, Exchange, Exchanged, Sending};
pub use self::files::{SharedFile, file_at, ignore_rules, place_of};
pub use self::header::{HEADER, Header, Placement, RecordsPlace};
pub use self::pace::Pace;
pub use self::plan::{Notice, Plan};
pub use self::sides::{Checkout, Commit, Files, Progress, Remote};

/// The branch of the remote that holds the records.
pub const BRANCH: &str = "agent-team";
/// The exit code when the remote could not be asked. It is that of any "not now".
pub const OFFLINE: u8 = 4;
