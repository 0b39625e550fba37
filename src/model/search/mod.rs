//! Searching what the team has written: what counts as one document, when words match it, and how well.

mod document;
mod excerpt;
mod folding;
mod query;

pub use self::document::{Document, DocumentKind};
pub use self::excerpt::Excerpt;
pub use self::folding::fold;
pub use self::query::Query;
