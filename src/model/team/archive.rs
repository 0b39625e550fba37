//! Thread ids, and the receipt that says a thread was archived.

use crate::error::{Error, Result};
use crate::model::text;

const THREAD_LIMIT: usize = 300;
/// What our hints and documents print where a receipt says who archived the session.
const PLACEHOLDERS: [&str; 6] = ["TOOL", "HOST", "MESSAGE", "WORDS", "WHERE", "原话"];

/// A session's id as its host gives it: one token that can stand in a receipt.
pub fn thread_id(flag: &str, value: &str) -> Result<String> {
    let thread = text::line(flag, value, THREAD_LIMIT)?;
    if thread == "ID" {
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

/// The thread that `evidence` is a valid archive receipt for.
pub fn archived_thread(evidence: &str) -> Result<&str> {
    let values = |key: &'static str| {
        let pairs = evidence.split_whitespace().filter_map(|token| token.split_once('='));
        pairs
            .filter(move |(name, value)| name.eq_ignore_ascii_case(key) && !value.is_empty() && !value.starts_with('='))
            .map(|(_, value)| value)
    };
    let witnesses = || values("host").chain(values("user_confirmation"));
    let fault = match values("thread_id").next() {
        None => "it has no thread_id=",
        Some(first) if values("thread_id").any(|other| other != first) => "it names more than one thread_id",
        _ if values("archived").next().is_none()
            || values("archived").any(|word| !word.eq_ignore_ascii_case("true")) =>
        {
            "it does not say archived=true"
        }
        _ if witnesses().next().is_none() => "it has neither host= nor user_confirmation=",
        Some(thread) => match witnesses().find(|word| PLACEHOLDERS.contains(word)) {
            Some(word) => &format!("{word} is a placeholder, for the tool that archived it or what the user said"),
            None => return Ok(thread),
        },
    };
    Err(Error::invalid(format!("--evidence is not an archive receipt: {fault}")).hint(how_to_archive("ID")))
}

pub fn require_archive_receipt(evidence: &str, thread: &str) -> Result<()> {
    match archived_thread(evidence) {
        Ok(named) if named == thread => Ok(()),
        Ok(named) => Err(Error::invalid(format!("--evidence is the archive receipt of {named}, not of {thread}"))),
        Err(error) => Err(error),
    }
    .map_err(|error| error.hint(how_to_archive(thread)))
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
            assert!(archived_thread(evidence).is_err(), "{evidence}");
        }
    }
}
