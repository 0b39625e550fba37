//! Generated documents and their templates. Nothing here touches a file.

pub mod documents;
