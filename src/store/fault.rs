//! Points at which a test can crash the process or fail a write. A release build has none.
//!
//! `AGENT_TEAM_TEST_FAULT=N:KIND` strikes at the Nth point that the process passes, or at the
//! first one named N. `KIND` is `abort`, `full`, `denied`, `unsupported`, or `none` to go on. Each strike is announced on standard
//! error with `TEST_FAULT`, so a test that counts upwards knows when it has run out of points.
//! `AGENT_TEAM_TEST_NO_SWAP` plays a system that has only the plain rename, and `AGENT_TEAM_TEST_NO_LINK` one that has
//! no hard links.

use std::io;

pub fn may_swap() -> bool {
    !cfg!(debug_assertions) || crate::env::text("AGENT_TEAM_TEST_NO_SWAP").is_none()
}

pub fn may_link() -> bool {
    !cfg!(debug_assertions) || crate::env::text("AGENT_TEAM_TEST_NO_LINK").is_none()
}

#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn point(_name: &str) -> io::Result<()> {
    Ok(())
}

#[cfg(debug_assertions)]
pub fn point(name: &str) -> io::Result<()> {
    use std::sync::atomic::{AtomicUsize, Ordering};

    static PASSED: AtomicUsize = AtomicUsize::new(0);
    let Some(plan) = crate::env::text("AGENT_TEAM_TEST_FAULT") else { return Ok(()) };
    let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    let Some((_, kind)) = plan.rsplit_once(':').filter(|(at, _)| *at == name || at.parse() == Ok(number)) else {
        return Ok(());
    };
    eprintln!("TEST_FAULT | {number} | {name} | {kind}");
    match kind {
        "full" => Err(io::ErrorKind::StorageFull.into()),
        "denied" => Err(io::ErrorKind::PermissionDenied.into()),
        "unsupported" => Err(io::ErrorKind::Unsupported.into()),
        "none" => Ok(()),
        // Not a panic: that would run destructors, which a real crash does not.
        _ => std::process::abort(),
    }
}
