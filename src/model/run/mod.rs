//! Running the team unattended: this machine's records of it, and its rules.

pub mod choice;
pub mod costs;
pub mod counters;
pub mod items;
pub mod limits;
pub mod records;
pub mod schedule;
pub mod seat;
pub mod tally;
