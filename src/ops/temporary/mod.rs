//! `agent-team temporary …`

mod admission;
mod checking;
mod cleanup;
mod deliver;
mod integrate;
mod job;
mod land;
mod mend;
mod next;
mod promote;
mod provision;
mod reconcile;
mod rule;
mod session;
mod show;
mod verdict;
mod work;

pub use self::admission::*;
pub use self::cleanup::*;
pub use self::deliver::*;
pub use self::integrate::*;
pub use self::job::{EvidenceArg, ForTask, NoteArg, TemporaryChanged, lock_name};
pub use self::land::*;
pub use self::promote::*;
pub use self::provision::*;
pub use self::reconcile::*;
pub use self::rule::reconcile_rule;
pub use self::session::*;
pub use self::show::*;
pub use self::verdict::*;
pub use self::work::*;
