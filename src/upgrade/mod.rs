//! Bringing a layer up to date: older layouts are known here and nowhere else. It plans into a
//! [`Draft`](crate::store::draft::Draft), under locks that its caller holds.

mod refresh;

pub use self::refresh::{Kept, Refresh, append};
