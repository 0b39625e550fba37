//! Generated documents and their templates. Nothing here touches a file.

pub mod attention;
pub mod audit_report;
pub mod board;
pub mod briefing;
pub mod derived;
pub mod documents;
pub mod holders;
pub mod inbox;
pub mod onboarding;
pub mod outsourcing;
pub mod prompts;
pub mod refusal;
pub mod roster;
pub mod run;
pub mod sharing;
pub mod status;
pub mod user;
