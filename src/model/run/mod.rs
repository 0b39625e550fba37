//! Running the team unattended: this machine's records of it, and its rules.

pub mod costs;
pub mod items;
pub mod records;
