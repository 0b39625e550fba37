//! Generated documents and their templates. Nothing here touches a file.
