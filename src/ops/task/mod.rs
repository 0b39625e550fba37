//! `agent-team task …`

mod amend;
mod arguments;
mod claim;
mod close;
mod complete;
mod create;
mod freeze;
mod health;
mod impact;
mod limits;
mod list;
mod next;
mod note;
mod pause;
mod result;
mod run;
mod show;
mod watch;

pub use self::amend::*;
pub use self::arguments::*;
pub use self::claim::*;
pub use self::close::*;
pub use self::complete::*;
pub use self::create::*;
pub use self::freeze::*;
pub use self::health::*;
pub use self::impact::*;
pub use self::list::*;
pub use self::next::*;
pub use self::note::*;
pub use self::pause::*;
pub use self::result::*;
pub use self::run::TaskChanged;
pub use self::show::*;
pub use self::watch::*;
