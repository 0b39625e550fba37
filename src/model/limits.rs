//! How large the layer's files may be, in bytes.

/// How far a record may grow.
pub const GROWTH_LIMIT: u64 = 4 << 20;
/// The most that a record or document may hold. What is left above [`GROWTH_LIMIT`] is for the steps that close it.
pub const RECORD_LIMIT: u64 = 8 << 20;
/// The most that a merge makes of two tasks, so that the result can still be closed.
pub const MERGED_TASK_LIMIT: u64 = 7 << 20;
pub const WEEK_LIMIT: u64 = 64 << 20;
