//! Generated documents and their templates. Nothing here touches a file.

pub mod board;
pub mod derived;
pub mod documents;
pub mod inbox;
pub mod next_steps;
pub mod onboarding;
pub mod outsourcing;
pub mod roster;
pub mod status;
