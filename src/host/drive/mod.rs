//! Driving real sessions: one [`Session`] over the three wires that hosts speak, each of them JSON lines on a child's
//! standard streams. Nothing here skips a host's permissions.
//!
//! A session belongs to one thread, which calls [`Session::next_event`] until [`Event::Closed`]. Any other thread
//! prompts, answers, cancels and closes it through a [`Remote`]. An agent that says more than its owner takes is made
//! to wait, so memory stays bounded.

mod acp;
mod claude;
mod codex;
mod event;
mod failure;
mod options;
mod permissions;
mod pipes;
mod session;
mod window;
mod wire;

pub use self::codex::{archive, queue};
pub use self::event::{Answer, Event, Grant, Request, RequestId, Turn, TurnOutcome, Usage};
pub use self::failure::{Failure, FailureKind};
pub use self::options::{Opening, Options, PermissionMode, Program};
pub use self::pipes::timed_out;
pub use self::session::{Remote, Session};
pub use self::window::WindowCheck;
