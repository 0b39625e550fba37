//! When a process that keeps in step may go to the remote. GitHub asks for at most 6 pushes a minute to a repository,
//! so the pushes of all machines count together.

use super::{Commit, Progress};

const PUSHES: usize = 6;

/// All in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The time that may hold no more than [`PUSHES`].
    window: i64,
    /// Between two pushes in a row by one machine. It leaves room for the others.
    own_gap: i64,
    /// Between two looks while the team is at work, and while it has been quiet.
    busy_look: i64,
    quiet_look: i64,
}

impl Pace {
    /// The window has a second to spare at either end, because times are rounded.
    pub const USUAL: Self = Self { window: 62, own_gap: 15, busy_look: 5, quiet_look: 30 };
    const QUIET_AFTER: i64 = 300;
    const LONGEST_RETRY: i64 = 120;

    pub fn may_push(self, progress: &Progress, now: i64) -> bool {
        let is_within = |time: &i64, span: i64| (0..span).contains(&(now - time));
        let is_too_soon = progress.pushed_last && progress.pushes.last().is_some_and(|it| is_within(it, self.own_gap));
        !is_too_soon && progress.pushes.iter().filter(|time| is_within(time, self.window)).count() < PUSHES
    }

    /// Whether it is time for an exchange. `has_news` says that there is something to send.
    pub fn is_due(self, progress: &Progress, has_news: bool, now: i64) -> bool {
        let wait = if progress.failures > 0 {
            (self.busy_look << progress.failures.min(8)).min(Self::LONGEST_RETRY)
        } else if has_news && self.may_push(progress, now) {
            0
        } else if progress.pushes.last().is_some_and(|last| now - last < Self::QUIET_AFTER) {
            self.busy_look
        } else {
            self.quiet_look
        };
        // A clock that was set back must not stop the exchanges.
        progress.tried_at.is_none_or(|tried| !(0..wait).contains(&(now - tried)))
    }
}

/// Notes the commits that are new since the last look, newest first. Each was pushed between that look and now,
/// whatever its machine's clock said.
pub(super) fn note_pushes(progress: &mut Progress, commits: &[Commit], here: &str, now: i64) {
    let Some(newest) = commits.first() else { return };
    progress.pushed_last = newest.machine == here;
    let earliest = progress.seen_at.unwrap_or(0).min(now);
    let time = |commit: &Commit| if commit.machine == here { now } else { commit.seconds.clamp(earliest, now) };
    progress.pushes.extend(commits.iter().take(PUSHES).map(time));
    progress.pushes.sort_unstable();
    progress.pushes.drain(..progress.pushes.len().saturating_sub(PUSHES));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times of the pushes in ten minutes, and who made each, if every machine always has something to send.
    fn pushes(skews: &[i64]) -> Vec<(i64, usize)> {
        let mut machines = vec![(Progress::default(), 0); skews.len()];
        let mut branch: Vec<Commit> = Vec::new();
        let mut made = Vec::new();
        for time in 10_000..10_600 {
            for number in (0..skews.len()).map(|turn| (turn + time as usize) % skews.len()) {
                let (progress, seen) = &mut machines[number];
                let now = time + skews[number];
                if !Pace::USUAL.is_due(progress, true, now) {
                    continue;
                }
                let new: Vec<_> = branch[*seen..].iter().rev().cloned().collect();
                note_pushes(progress, &new, &number.to_string(), now);
                if Pace::USUAL.may_push(progress, now) {
                    branch.push(Commit { id: String::new(), machine: number.to_string(), seconds: now });
                    note_pushes(progress, &branch[branch.len() - 1..], &number.to_string(), now);
                    made.push((time, number));
                }
                *seen = branch.len();
                progress.seen_at = Some(now);
                progress.tried_at = Some(now);
            }
        }
        made
    }

    #[test]
    fn all_machines_together_stay_within_six_pushes_a_minute_and_each_gets_its_turn() {
        for machines in [1, 2, 3, 8] {
            let made = pushes(&vec![0; machines]);
            assert!(made.windows(PUSHES + 1).all(|seven| seven[PUSHES].0 - seven[0].0 > 60), "{made:?}");
            assert!((0..machines).all(|number| made.iter().filter(|it| it.1 == number).count() >= 3), "{made:?}");
        }
    }

    #[test]
    fn a_wrong_clock_stops_nobody() {
        let made = pushes(&[0, 3600, -3600]);
        assert!((0..3).all(|number| made.iter().filter(|it| it.1 == number).count() >= 3), "{made:?}");
        assert!(made.len() <= 66, "{made:?}");
    }

    #[test]
    fn a_remote_that_keeps_failing_is_asked_less_often() {
        let wait = |failures| {
            let progress = Progress { tried_at: Some(0), failures, ..Progress::default() };
            (0..).find(|now| Pace::USUAL.is_due(&progress, true, *now)).unwrap()
        };
        assert_eq!([0, 1, 2, 3, 99].map(wait), [0, 10, 20, 40, 120]);
    }
}
