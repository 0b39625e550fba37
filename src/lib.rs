//! Several long-lived AI agent sessions run a project as departments, through plain files in
//! `docs/collaboration`. `docs/architecture.md` says how these modules fit together.

pub mod board;
pub mod cli;
pub mod clock;
pub mod env;
pub mod error;
pub mod expert;
pub mod git;
pub mod hook;
pub mod host;
pub mod mcp;
pub mod model;
pub mod ops;
pub mod process;
pub mod random;
pub mod store;
pub mod upgrade;
pub mod views;
