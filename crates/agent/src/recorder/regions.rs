//! Entering and leaving regions, and the stack of those that the user has annotated.

use core::cell::Cell;

use paradyn_shm::{Account, Id, Loss, Node, State, Want};

use super::{Entry, Instant, Thread};
use crate::process::Construct;

const MAX_DEPTH: usize = 256;

/// A region that a thread has opened.
#[derive(Clone, Copy, Default)]
pub(super) struct Opened {
    /// `None` within the same region, whose time already runs.
    pub account: Option<&'static Account>,
    outer: Option<Id<Node>>,
    state: State,
}

/// The user regions that a thread has open.
#[repr(C)]
pub(super) struct UserRegions {
    /// It can exceed [`MAX_DEPTH`]; the regions beyond are only counted.
    depth: Cell<u32>,
    /// Those below this were opened outside the present task, and cannot be ended in it.
    floor: Cell<u32>,
    /// The hash of each one's name.
    stack: [Cell<(usize, Opened)>; MAX_DEPTH],
}

impl UserRegions {
    pub fn clear(&self) {
        self.depth.take();
        self.floor.take();
    }

    /// A task, implicit or explicit, begins. Returns what [`Thread::leave_task_regions`] needs.
    #[inline(always)]
    pub fn enter_task(&self) -> u32 {
        self.floor.replace(self.depth.get())
    }
}

impl Thread {
    #[inline(always)]
    pub(super) fn open_region(&self, entry: Entry, at: Instant) -> Opened {
        if at.wanted.any(Want::REGIONS) {
            entry.account.count_one();
        }
        let account = Some(entry.account).filter(|account| !account.timer.is_open());
        account.inspect(|account| account.timer.open(at.time_for(Want::REGIONS)));
        let outer = self.region.replace(Some(entry.node));
        let opened = Opened { account, outer, state: self.slot.state() };
        self.set_state(self.state_in(entry.node), at);
        opened
    }

    #[inline(always)]
    pub(super) fn close_region(&self, opened: &Opened, at: Instant) {
        if let Some(length) = opened.account.and_then(|a| self.stop(a, Want::REGIONS, at)) {
            self.note_length(opened.account, length);
        }
        self.region.set(opened.outer);
        self.set_state(opened.state, at);
    }

    /// Begins the user region called `name`.
    pub fn begin_user_region(&self, name: &[u8]) {
        let (regions, key) = (&self.user_regions, Construct::key_of(name));
        let entry = self.named_entry(name, key);
        let at = self.instant(Want::REGIONS);
        match regions
            .stack
            .get(regions.depth.replace(regions.depth.get().saturating_add(1)) as usize)
        {
            Some(top) => top.set((key, self.open_region(entry, at))),
            None if at.wanted.any(Want::REGIONS) => {
                entry.account.count_one();
                self.process.lose(Loss::Intervals);
            }
            None => {}
        }
    }

    /// Ends the innermost user region called `name`, and any that were left open within it.
    pub fn end_user_region(&self, name: &[u8]) {
        let (regions, key) = (&self.user_regions, Construct::key_of(name));
        let is_it =
            |&level: &u32| regions.stack.get(level as usize).is_none_or(|r| r.get().0 == key);
        match (regions.floor.get()..regions.depth.get()).rev().find(is_it) {
            Some(level) => self.close_user_regions(level),
            None => self.process.lose(Loss::UnmatchedEnds),
        }
    }

    /// A task ends, and with it the user regions that it has left open.
    #[inline(always)]
    pub(super) fn leave_task_regions(&self, outer_floor: u32) {
        let floor = self.user_regions.floor.replace(outer_floor);
        if self.user_regions.depth.get() > floor {
            self.close_user_regions(floor);
        }
    }

    #[inline(never)]
    fn close_user_regions(&self, down_to: u32) {
        let (regions, at) = (&self.user_regions, self.instant(Want::REGIONS));
        let open = regions.stack.iter().take(regions.depth.replace(down_to) as usize);
        open.skip(down_to as usize).rev().for_each(|region| self.close_region(&region.get().1, at));
    }
}
