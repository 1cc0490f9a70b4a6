//! Sharing out a thread's blocked time among the waits in which polls found it.
//!
//! The scheduler knows exactly for how long a thread was blocked: the elapsed time, less the time
//! it ran or was ready to. It does not know why. Each poll that finds the thread blocked therefore
//! claims the blocked time that is still unclaimed. One long wait is then exact but for its ends,
//! and of many short waits the sum is exact and only the split is a sample.

use std::time::Duration;

/// The time between polls of a thread that keeps changing state.
pub const FASTEST: Duration = Duration::from_millis(5);
/// The time between polls of a thread that has long been in one state.
pub const SLOWEST: Duration = Duration::from_millis(50);
/// A state that has lasted some time is polled at this fraction of it, which bounds the error of
/// its end.
const POLLS_A_STATE: u32 = 40;
/// Seconds of unclaimed time that mean that a thread blocks between polls.
const NOTICEABLE: f64 = 0.01;
/// A wait claims at most this many poll intervals. Polls all but never miss that much blocked time,
/// so more is something else, such as time that a hypervisor took.
const MAX_CLAIM: f64 = 10.0;

/// A thread's running totals in `schedstat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub running: Duration,
    pub ready: Duration,
    /// How often it was given a CPU.
    pub turns: u64,
}

/// What a poll found. `W` describes a wait.
pub enum Seen<W> {
    Running,
    Blocked(W),
    /// Has not run since the last poll, which found it blocked.
    StillBlocked,
    Gone,
}

pub struct Ledger<W> {
    /// The time of the last poll, and the schedule then, if the kernel keeps one.
    last: Option<(Duration, Option<Schedule>)>,
    /// Where the last poll found the thread.
    wait: Option<W>,
    /// Seconds. Negative after too much was claimed, which later waits then pay back.
    unclaimed: f64,
    /// When the thread last changed state, and what was unclaimed then.
    changed: (Duration, f64),
}

impl<W> Ledger<W> {
    /// For a thread that is to be counted from `since`, which is before its first poll.
    pub fn new(since: Duration) -> Self {
        Self { last: None, wait: None, unclaimed: 0.0, changed: (since, 0.0) }
    }

    /// Whether the thread must still be in the wait in which it was last found.
    pub fn is_still_blocked(&self, schedule: Option<Schedule>) -> bool {
        let before = self.last.and_then(|(_, schedule)| schedule);
        self.wait.is_some() && schedule.is_some() && schedule == before
    }

    /// Where the last poll found the thread, if it was blocked.
    pub fn wait(&self) -> Option<&W> {
        self.wait.as_ref()
    }

    /// How long after the last poll the next should come.
    pub fn interval(&self) -> Duration {
        let steady = self.last.map_or(Duration::ZERO, |(time, _)| time - self.changed.0);
        (steady / POLLS_A_STATE).clamp(FASTEST, SLOWEST)
    }

    /// Enters a poll, and tells `credit` the seconds that waits have earned by it.
    pub fn enter(
        &mut self,
        now: Duration,
        schedule: Option<Schedule>,
        seen: Seen<W>,
        mut credit: impl FnMut(&W, f64),
    ) {
        let (then, before) = self.last.replace((now, schedule)).unwrap_or((self.changed.0, None));
        let elapsed = now.saturating_sub(then).as_secs_f64();
        let was_blocked = self.wait.is_some();
        let is_blocked = matches!(seen, Seen::Blocked(_) | Seen::StillBlocked);
        self.unclaimed += match before.zip(schedule) {
            Some((before, after)) => {
                blocked_between(before, after, elapsed, was_blocked || is_blocked)
            }
            // With nothing better, each end of the interval speaks for half of it.
            None => elapsed * f64::from(u8::from(was_blocked) + u8::from(is_blocked)) / 2.0,
        };
        self.unclaimed = self.unclaimed.min(MAX_CLAIM * elapsed.max(FASTEST.as_secs_f64()));

        let mut claim = |wait: &Option<W>, unclaimed: &mut f64, most: f64| {
            if let Some(wait) = wait.as_ref().filter(|_| *unclaimed > 0.0) {
                let seconds = unclaimed.min(most);
                *unclaimed -= seconds;
                credit(wait, seconds);
            }
        };
        let changed = match seen {
            Seen::StillBlocked => {
                claim(&self.wait, &mut self.unclaimed, f64::MAX);
                false
            }
            Seen::Blocked(wait) => {
                let half = self.unclaimed.min(elapsed) / 2.0;
                claim(&self.wait, &mut self.unclaimed, half);
                self.wait = Some(wait);
                claim(&self.wait, &mut self.unclaimed, f64::MAX);
                true
            }
            Seen::Running | Seen::Gone => {
                claim(&self.wait.take(), &mut self.unclaimed, elapsed);
                was_blocked || self.unclaimed > self.changed.1 + NOTICEABLE
            }
        };
        if changed {
            self.changed = (now, self.unclaimed);
        }
    }
}

/// Seconds. The totals of a thread that runs or is ready lag, so one result can be off either way,
/// but the next makes up for it.
fn blocked_between(before: Schedule, after: Schedule, elapsed: f64, seen_blocked: bool) -> f64 {
    let running = after.running.saturating_sub(before.running).as_secs_f64();
    let ready = after.ready.saturating_sub(before.ready).as_secs_f64();
    let never_left_its_cpu =
        !seen_blocked && after.turns == before.turns && running > elapsed / 2.0;
    if never_left_its_cpu { 0.0 } else { elapsed - running - ready }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Polls a thread that repeats `cycle` for `seconds`, then runs. Its steps are microseconds of
    /// `r`unning, waiting in the `q`ueue, `i`/o or `s`leep. Returns its I/O time and the polls.
    fn measure(cycle: &[(char, u64)], seconds: u64) -> (f64, u32) {
        let steps = cycle.iter().cycle().scan(0, |end, &(state, length)| {
            *end += length;
            (*end <= seconds * 1_000_000).then_some((state, *end - length, *end))
        });
        let mut ledger = Ledger::new(Duration::ZERO);
        let (mut running, mut ready, mut turns) = (0, 0, 0);
        let (mut poll, mut polls, mut io) = (0, 0, 0.0);
        let mut random = fastrand::Rng::with_seed(1);
        let tail = ('r', seconds * 1_000_000, seconds * 1_000_000 + 100_000);
        for (state, start, end) in steps.chain([tail]) {
            turns += u64::from(state == 'r');
            while poll < end {
                let schedule = Some(Schedule {
                    running: Duration::from_micros(
                        running + u64::from(state == 'r') * (poll - start),
                    ),
                    ready: Duration::from_micros(ready),
                    turns,
                });
                let seen = match state {
                    _ if ledger.is_still_blocked(schedule) => Seen::StillBlocked,
                    'r' | 'q' => Seen::Running,
                    _ => Seen::Blocked(state),
                };
                ledger.enter(Duration::from_micros(poll), schedule, seen, |&wait, seconds| {
                    io += if wait == 'i' { seconds } else { 0.0 };
                });
                poll += ledger.interval().mul_f64(0.5 + random.f64()).as_micros() as u64;
                polls += 1;
            }
            running += u64::from(state == 'r') * (end - start);
            ready += u64::from(state == 'q') * (end - start);
        }
        (io, polls)
    }

    #[track_caller]
    fn check(cycle: &[(char, u64)], seconds: u64, expected: f64, tolerance: f64) {
        let (io, _) = measure(cycle, seconds);
        assert!((io / expected - 1.0).abs() < tolerance, "{io} s instead of {expected} s");
    }

    #[test]
    fn one_long_wait_is_exact() {
        check(&[('r', 4_000_000), ('i', 1_000_000)], 5, 1.0, 0.001);
    }

    #[test]
    fn a_wait_between_two_sleeps_is_off_by_at_most_a_poll_at_each_end() {
        check(
            &[('s', 1_000_000), ('r', 1), ('i', 999_998), ('r', 1), ('s', 1_000_000)],
            3,
            1.0,
            0.04,
        );
    }

    #[test]
    fn the_sum_of_many_short_waits_is_exact() {
        check(&[('r', 700), ('i', 300)], 5, 1.5, 0.01);
        check(&[('r', 1900), ('i', 100)], 10, 0.5, 0.03);
    }

    #[test]
    fn short_waits_are_told_from_short_sleeps() {
        check(&[('r', 100), ('i', 500), ('r', 100), ('s', 300)], 20, 10.0, 0.04);
    }

    #[test]
    fn waiting_for_a_cpu_is_not_waiting_for_io() {
        check(&[('r', 3000), ('i', 4000), ('q', 3000)], 10, 4.0, 0.01);
    }

    #[test]
    fn a_thread_that_never_blocks_is_seldom_polled() {
        let (io, polls) = measure(&[('r', 1_000_000)], 60);
        assert_eq!(io, 0.0);
        assert!(polls < 60 * 25, "{polls} polls");
    }
}
