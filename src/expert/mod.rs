//! Expert packages in WorkBuddy's format: reading, checking, keeping, writing, and turning them into prompts.
//! Nothing here takes the layer's lock, and nothing that a package holds is ever run.

pub mod archive;
pub mod audit;
pub mod author;
pub mod avatars;
pub mod card;
pub mod document;
pub mod files;
pub mod finding;
pub mod install;
pub mod library;
pub mod manifest;
pub mod package;
pub mod path;
pub mod pin;
pub mod prompt;
#[cfg(test)]
mod properties;
pub mod recommend;
pub mod validate;
pub mod visible;
pub mod workbuddy;

pub use self::package::Package;
