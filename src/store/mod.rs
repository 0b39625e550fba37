//! The layer on disk: finding it, its locks, the transaction, the safe copies, the cache and safe paths. It holds no rule.

pub mod board_key;
pub mod checks;
mod copies;
pub mod disk;
pub mod draft;
mod exclude;
pub mod fault;
pub mod fingerprint;
pub mod flush;
mod git_objects;
pub mod home;
mod index;
mod keeping;
mod layer;
pub mod locate;
pub mod lock;
pub mod notices;
pub mod project_files;
mod renaming;
pub mod repository;
pub mod run;
pub mod search;
pub mod settings;
mod stamp;
pub mod task_files;
mod transaction;
mod watcher;
pub mod working_tree;
mod worktrees;

pub use self::copies::{Behind, FOLDER as COPIES, Kind, Source};
pub use self::index::{Check, Index, damaged_file};
pub use self::keeping::{DeletedLayer, Restored};
pub use self::layer::{LAYER_LOCK, Layer, damaged, how_to_restore};
pub use self::stamp::Stamp;
pub use self::transaction::Transaction;
pub use self::watcher::Watcher;
