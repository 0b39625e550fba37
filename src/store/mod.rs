//! The layer on disk: finding it, its locks, the transaction, the cache and safe paths. Nothing here decides.

pub mod disk;
pub mod draft;
pub mod fault;
mod layer;
pub mod locate;
pub mod lock;

pub use self::layer::{LAYER_LOCK, Layer, damaged};
