//! The markers that git leaves in a file which it could not merge.

use super::endings;

pub const CAUSE: &str = "it holds merge conflict markers";

/// Git's markers are this long, unless it has to tell them from others in the file.
const SHORTEST: usize = 7;

/// How many times a marker line repeats `sign`.
fn marker(line: &str, sign: char) -> Option<usize> {
    let rest = line.trim_start_matches(sign);
    let length = line.len() - rest.len();
    (length >= SHORTEST && (rest.trim().is_empty() || (sign != '=' && rest.starts_with(' ')))).then_some(length)
}

/// Whether a conflict opens and closes in this text.
pub fn has_markers(text: &str) -> bool {
    // A Markdown formatter takes the closing marker for seven quotes within each other.
    let closes = |line: &str| marker(line, '>').is_some() || line.trim_start().starts_with("> > > > > > >");
    let opens = |line: &str| marker(line.trim_start().trim_start_matches(['\\', '#', ' ']), '<').is_some();
    let Some(first) = memchr::memmem::find(text.as_bytes(), b"<<<<<<<") else { return false };
    let start = text[..first].rfind('\n').map_or(0, |newline| newline + 1);
    text[start..].lines().skip_while(|line| !opens(line)).any(closes)
}

/// The texts that the markers in a file stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sides {
    pub ours: String,
    pub theirs: String,
    /// Only git's `diff3` styles write it.
    pub base: Option<String>,
}

/// Splits a text at its outermost markers, if they are whole. Each side also holds whatever git did merge by itself.
pub fn sides(text: &str) -> Option<Sides> {
    const OURS: usize = 0;
    const BASE: usize = 1;
    const THEIRS: usize = 2;
    let mut texts = [String::new(), String::new(), String::new()];
    let mut has_base = true;
    let mut found = false;
    let mut side = OURS;
    // How many conflicts are open. A conflict that was committed can end up within a later one.
    let mut depth = 0;
    for (_, line) in endings::lines(text) {
        let is = |sign| marker(line, sign).is_some();
        match depth {
            0 if is('<') => {
                found = true;
                side = OURS;
            }
            0 => texts.iter_mut().for_each(|text| text.push_str(line)),
            1 if is('|') && side == OURS => side = BASE,
            1 if is('=') && side != THEIRS => {
                has_base &= side == BASE;
                side = THEIRS;
            }
            1 if is('>') && side != THEIRS => return None,
            1 if is('>') => {}
            _ => texts[side].push_str(line),
        }
        if is('<') {
            depth += 1;
        } else if is('>') && depth > 0 {
            depth -= 1;
        }
    }
    let [ours, base, theirs] = texts;
    (found && depth == 0).then(|| Sides { ours, theirs, base: has_base.then_some(base) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_gets_its_own_lines_and_the_common_ones() {
        let plain = sides("a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> other\nd\n").unwrap();
        assert_eq!(plain, Sides { ours: "a\nb\nd\n".into(), theirs: "a\nc\nd\n".into(), base: None });
        let with_base = sides("<<<<<<< a\r\nb\r\n||||||| o\r\nx\r\n=======\r\n>>>>>>> c\r\n").unwrap();
        assert_eq!(with_base, Sides { ours: "b\r\n".into(), theirs: String::new(), base: Some("x\r\n".into()) });
        let inner = "<<<<<<< a\nb\n=======\nc\n>>>>>>> d\n";
        assert_eq!(sides(&format!("<<<<<<< x\n{inner}=======\ne\n>>>>>>> y\n")).unwrap().ours, inner);
    }

    #[test]
    fn a_heading_or_half_a_conflict_is_none() {
        for text in ["Title\n=======\n", "<<<<<<< a\nb\n=======\n", "a <<<<<<< b\n>>>>>>> c\n"] {
            assert!(sides(text).is_none() && !has_markers(text), "{text:?}");
        }
        assert!(has_markers("<<<<<<< HEAD\nb\n=======\n\nc\n\n> > > > > > > other\n"));
    }
}
