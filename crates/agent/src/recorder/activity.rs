//! Starting and ending a task or a wait, which pauses the one that it happens in.

use paradyn_shm::{Account, State, Want};

use super::{Entry, Instant, Thread};

/// Stands for a length of which some part was not timed.
pub(super) const UNTIMED: u64 = u64::MAX;

/// The task or wait that a thread's time goes to.
#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    pub account: Option<&'static Account>,
    pub class: Want,
    /// Its ticks before the interval in progress, or [`UNTIMED`].
    pub spent: u64,
}

/// What a thread was doing before an activity began.
#[derive(Clone, Copy, Default)]
pub struct Suspended {
    activity: Activity,
    state: State,
}

/// An activity that has ended.
pub(super) struct Ended {
    pub account: Option<&'static Account>,
    /// Its length in ticks, or [`UNTIMED`].
    pub length: u64,
    /// Whether its class is wanted.
    pub is_wanted: bool,
}

impl Thread {
    /// The instant at which an activity of `class` is to begin.
    #[inline(always)]
    pub(super) fn instant_to_begin(&self, class: Want) -> Instant {
        self.instant(class | self.activity.get().class)
    }

    /// Makes `entry` the thread's activity.
    #[inline(always)]
    pub(super) fn begin_activity(&self, entry: Entry, class: Want, at: Instant) -> Suspended {
        let outer = Suspended { activity: self.pause(at), state: self.slot.state() };
        entry.account.timer.open(at.time_for(class));
        self.activity.set(Activity { account: Some(entry.account), class, spent: 0 });
        self.set_state(self.state_in(entry.node), at);
        outer
    }

    /// The instant at which an activity of `class` is to end.
    #[inline(always)]
    pub(super) fn instant_to_end(&self, class: Want, outer: &Suspended) -> Instant {
        self.instant(class | outer.activity.class)
    }

    /// Ends the thread's activity, and goes back to `outer`.
    #[inline(always)]
    pub(super) fn end_activity(&self, outer: &Suspended, at: Instant) -> Ended {
        let Activity { account, class, spent } = self.pause(at);
        if let Some(resumed) = outer.activity.account {
            resumed.timer.open(at.time_for(outer.activity.class));
        }
        self.activity.set(outer.activity);
        self.set_state(outer.state, at);
        Ended { account, length: spent, is_wanted: at.wanted.any(class) }
    }

    #[inline(always)]
    fn pause(&self, at: Instant) -> Activity {
        let mut activity = self.activity.get();
        if let Some(account) = activity.account {
            let ticks = self.stop(account, activity.class, at);
            activity.spent = activity.spent.saturating_add(ticks.unwrap_or(UNTIMED));
        }
        activity
    }

    /// Counts the length of something that has ended, if it is known.
    #[inline(always)]
    pub(super) fn note_length(&self, account: Option<&Account>, length: u64) {
        if let (Some(account), true) = (account, length != UNTIMED) {
            account.durations.add(&self.process.room, length);
        }
    }

    /// Whether the thread is in a wait or in MPI, so that any wait is only the runtime's way.
    #[inline(always)]
    pub fn is_waiting(&self) -> bool {
        self.activity.get().class.any(Want::WAITS | Want::MESSAGES)
    }
}

impl Suspended {
    /// A worker between regions.
    pub(super) const IDLE: Self = Self {
        activity: Activity { account: None, class: Want::NOTHING, spent: 0 },
        state: State::IDLE,
    };
}
