//! Fitting text into a number of bytes, and saying what was left out.

use crate::model::{Lang, text};

/// Divides `budget` among parts that each want some bytes and have a weight. What one does not need goes to the others.
pub fn share(budget: usize, parts: &[(usize, usize)]) -> Vec<usize> {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|at| parts[*at].0 / parts[*at].1);
    let mut left = budget;
    let mut weights = parts.iter().map(|(_, weight)| weight).sum::<usize>();
    let mut shares = vec![0; parts.len()];
    for at in order {
        let (wanted, weight) = parts[at];
        shares[at] = wanted.min(left * weight / weights);
        left -= shares[at];
        weights -= weight;
    }
    shares
}

/// Room for the line that stands for what was left out.
const GAP: usize = 40;

/// Both ends of `text`, by whole lines where it can: some people add at the top, others at the bottom.
pub fn ends(text: &str, budget: usize, lang: Lang) -> String {
    if text.len() <= budget {
        return text.to_owned();
    }
    let Some(mut left) = budget.checked_sub(GAP) else { return String::new() };
    let longest = (left / 3).max(left.min(60));
    let mut lines =
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| text::cut(line, longest.max(4) - 1) + "\n");
    let mut head = Vec::new();
    let mut tail = Vec::new();
    loop {
        let from_head = head.len() <= tail.len();
        let line = if from_head { lines.next() } else { lines.next_back() };
        let Some(line) = line.filter(|line| line.len() <= left) else { break };
        left -= line.len();
        if from_head { &mut head } else { &mut tail }.push(line);
    }
    let omitted = text.len().saturating_sub(budget - GAP - left);
    let gap = lang.pick(format!("[…略去 {omitted} 字节]\n"), format!("[… {omitted} bytes left out]\n"));
    head.concat() + &gap + &tail.into_iter().rev().collect::<String>()
}

/// A handover with every section shortened, the decisions least.
pub fn handover(text: &str, budget: usize, lang: Lang) -> String {
    const MOST_SECTIONS: usize = 8;
    if text.len() <= budget {
        return text.to_owned();
    }
    let mut sections: Vec<(bool, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match sections.last_mut() {
            Some((_, section)) if !line.starts_with("## ") => section.push_str(line),
            _ => sections.push((["决策", "决定", "ecision"].iter().any(|word| line.contains(word)), line.to_owned())),
        }
    }
    if sections.len() > MOST_SECTIONS {
        let all = |wanted: bool| {
            sections.iter().filter(|(is, _)| *is == wanted).map(|(_, section)| section.as_str()).collect()
        };
        sections = vec![(false, all(false)), (true, all(true))];
    }
    let wants: Vec<_> =
        sections.iter().map(|(decisions, section)| (section.len(), if *decisions { 3 } else { 1 })).collect();
    sections.iter().zip(share(budget, &wants)).map(|((_, section), bytes)| ends(section, bytes, lang)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_small_part_leaves_goes_to_the_large_ones_by_weight() {
        assert_eq!(share(100, &[(1000, 2), (10, 1), (1000, 1)]), [60, 10, 30]);
    }

    #[test]
    fn a_cut_never_passes_its_budget_and_keeps_both_ends() {
        let text: String = (0..500).map(|number| format!("第 {number} 行\n")).collect();
        for budget in 0..400 {
            assert!(ends(&text, budget, Lang::Zh).len() <= budget);
            assert!(ends(&"长".repeat(999), budget, Lang::En).len() <= budget);
        }
        let cut = ends(&text, 200, Lang::En);
        assert!(
            cut.starts_with("第 0 行\n") && cut.ends_with("第 499 行\n") && cut.contains("bytes left out"),
            "{cut}"
        );
    }
}
