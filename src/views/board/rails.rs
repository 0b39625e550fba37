//! The lines beside the plan's rows, which lead from a task down to those that wait for it.

use serde::Serialize;

/// A phone has room for this many lines. Further ties are only named in their rows.
const LANES: usize = 6;

/// One row's part of the drawing. Lanes count from the left.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rail {
    /// Where the row's own mark is.
    lane: usize,
    /// The lanes from which a line comes down into the mark.
    joining: Vec<usize>,
    /// The lanes whose lines cross the whole row.
    passing: Vec<usize>,
    /// Whether a line goes on down from the mark.
    leads_on: bool,
}

/// `predecessors` holds, for each row, the rows that it comes after.
pub fn rails(predecessors: &[Vec<usize>]) -> Vec<Rail> {
    let is_awaited_below = |awaited: usize, row: usize| predecessors[row + 1..].iter().any(|it| it.contains(&awaited));
    // The row from which the line in each lane comes.
    let mut lanes = [None; LANES];
    let mut rails = Vec::new();
    for (row, before) in predecessors.iter().enumerate() {
        let mut rail = Rail::default();
        for (lane, line) in lanes.iter_mut().enumerate() {
            let Some(from) = *line else { continue };
            if before.contains(&from) {
                rail.joining.push(lane);
            }
            if is_awaited_below(from, row) {
                rail.passing.push(lane);
            } else {
                *line = None;
            }
        }
        rail.lane = lanes.iter().position(Option::is_none).unwrap_or(LANES);
        rail.leads_on = rail.lane < LANES && is_awaited_below(row, row);
        if rail.leads_on {
            lanes[rail.lane] = Some(row);
        }
        rails.push(rail);
    }
    rails
}

#[cfg(test)]
mod tests {
    use super::{LANES, Rail, rails};

    #[test]
    fn a_line_forks_and_joins_again() {
        let diamond = rails(&[vec![], vec![0], vec![0], vec![1, 2]]);
        assert_eq!(diamond[1], Rail { lane: 1, joining: vec![0], passing: vec![0], leads_on: true });
        assert_eq!(diamond[2], Rail { lane: 0, joining: vec![0], passing: vec![1], leads_on: true });
        assert_eq!(diamond[3], Rail { lane: 0, joining: vec![0, 1], passing: vec![], leads_on: false });
    }

    #[test]
    fn ties_beyond_the_last_lane_are_not_drawn() {
        let mut rows = vec![vec![]; 20];
        rows.push((0..20).collect());
        let drawn = rails(&rows);
        assert_eq!(drawn[19], Rail { lane: LANES, joining: vec![], passing: (0..LANES).collect(), leads_on: false });
        assert_eq!(drawn[20].joining.len(), LANES);
    }
}
