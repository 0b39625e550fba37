//! Thread ids, and the receipt that says a thread was archived.

use crate::error::{Error, Result};
use crate::model::{evidence, text};

const THREAD_LIMIT: usize = 300;

/// A session's id as its host gives it: one token that can stand in a receipt.
pub fn thread_id(flag: &str, value: &str) -> Result<String> {
    let thread = text::line(flag, value, THREAD_LIMIT)?;
    if evidence::is_placeholder(&thread) {
        return Err(Error::invalid(format!("{flag} is a hint's placeholder; give the session's real id")));
    }
    if is_thread_id(&thread) {
        return Ok(thread);
    }
    Err(Error::invalid(format!("{flag} must be one word that does not start with \"=\"")))
}

pub(super) fn is_thread_id(thread: &str) -> bool {
    !thread.starts_with('=') && !thread.contains(char::is_whitespace) && thread.chars().count() <= THREAD_LIMIT
}

/// The thread that `receipt` says was archived.
pub fn archived_thread(receipt: &str) -> Result<&str> {
    let fault = match values(receipt, "thread_id").next() {
        None => "it has no thread_id=",
        Some(first) if values(receipt, "thread_id").any(|other| other != first) => "it names more than one thread_id",
        _ if values(receipt, "archived").next().is_none()
            || values(receipt, "archived").any(|word| !word.eq_ignore_ascii_case("true")) =>
        {
            "it does not say archived=true"
        }
        _ if witnesses(receipt).next().is_none() => "it has neither host= nor user_confirmation=",
        Some(thread) => return Ok(thread),
    };
    Err(Error::invalid(format!("--evidence is not an archive receipt: {fault}")).hint(how_to_archive("ID")))
}

/// For a receipt that is about to be filed. One on record need only pass [`archived_thread`].
pub fn require_archive_receipt(receipt: &str, thread: &str) -> Result<()> {
    let named = archived_thread(receipt).map_err(|error| error.hint(how_to_archive(thread)))?;
    let fault = match witnesses(receipt).find(|word| evidence::is_placeholder(word)) {
        Some(word) => format!(
            "not an archive receipt: {word} is a placeholder, for the tool that archived it or what the user said"
        ),
        None if named != thread => format!("the archive receipt of {named}, not of {thread}"),
        None => return Ok(()),
    };
    Err(Error::invalid(format!("--evidence is {fault}")).hint(how_to_archive(thread)))
}

/// The flag that files the user's confirmation, once their words stand for `MESSAGE`.
pub fn archive_receipt_flag(thread: &str) -> String {
    format!("--evidence {}", text::shell_word(&format!("user_confirmation=MESSAGE thread_id={thread} archived=true")))
}

fn values<'a>(receipt: &'a str, key: &'static str) -> impl Iterator<Item = &'a str> {
    let pairs = receipt.split_whitespace().filter_map(|token| token.split_once('='));
    pairs
        .filter(move |(name, value)| name.eq_ignore_ascii_case(key) && !value.is_empty() && !value.starts_with('='))
        .map(|(_, value)| value)
}

/// Who says that it was archived.
fn witnesses(receipt: &str) -> impl Iterator<Item = &str> {
    values(receipt, "host").chain(values(receipt, "user_confirmation"))
}

fn how_to_archive(thread: &str) -> String {
    format!(
        "have the session archived, then give --evidence \"host=TOOL thread_id={thread} archived=true\" \
         (user_confirmation=MESSAGE instead of host= if the user did it)"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_case_and_extra_words_do_not_matter() {
        assert_eq!(archived_thread("done ARCHIVED=True Thread_Id=a=b thread_id=a=b host=app x=").unwrap(), "a=b");
    }

    #[test]
    fn a_receipt_that_contradicts_itself_or_lacks_a_part_is_refused() {
        for evidence in [
            "host=a thread_id=x thread_id=y archived=true",
            "host=a thread_id=x archived=true archived=false",
            "host= thread_id=x archived=true",
            "host=a thread_id==x archived=true",
            "host=a thread_id=x",
            "host=TOOL thread_id=x archived=true",
            "host=a user_confirmation=WORDS thread_id=x archived=true",
            "user_confirmation=原话 thread_id=x archived=true",
        ] {
            assert!(require_archive_receipt(evidence, "x").is_err(), "{evidence}");
        }
    }
}
