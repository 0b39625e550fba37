//! The layer on disk: finding it, its locks, the transaction, the cache and safe paths. It holds no rule.

pub mod disk;
pub mod draft;
pub mod fault;
pub mod fingerprint;
mod index;
mod layer;
pub mod locate;
pub mod lock;
pub mod project_files;
pub mod repository;
mod stamp;
pub mod task_files;
mod transaction;
mod watcher;

pub use self::index::{Check, Index, damaged_file};
pub use self::layer::{LAYER_LOCK, Layer, damaged, how_to_restore};
pub use self::stamp::Stamp;
pub use self::transaction::Transaction;
pub use self::watcher::Watcher;
