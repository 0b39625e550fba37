//! The programs that agents run in: what we install in them, and driving their sessions.

pub mod drive;
pub mod identity;
pub mod layout;
pub mod settings;
pub mod skill;
