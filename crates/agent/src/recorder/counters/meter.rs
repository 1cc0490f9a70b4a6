//! One thread's open counters, and its tallies.

use core::cell::Cell;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use paradyn_shm::{Count, Counts, Id, Loss, MAX_ACCOUNTS, MAX_COUNTERS, MAX_TEAMS, Node, Tally};

use super::descriptor::Descriptor;
use crate::graph::Hooks;
use crate::recorder::Thread;
use crate::sys;

const LINES: usize = 2 * MAX_ACCOUNTS;

/// Every meter of the process, for a forked child.
static NEWEST: AtomicPtr<Meter> = AtomicPtr::new(ptr::null_mut());

/// Its memory starts as zeros and is never freed.
#[repr(C)]
pub struct Meter {
    older: Cell<*mut Self>,
    shared: &'static Counts,
    /// That of the events which `counters` follow; zero if they follow none.
    generation: Cell<u64>,
    current: Cell<Option<Id<Node>>>,
    /// The tick of the task graph's last event.
    graph_tick: Cell<u64>,
    /// A signal handler can have an event in the middle of another.
    is_busy: Cell<bool>,
    counters: [Counter; MAX_COUNTERS],
    /// By the number of teams that the thread has open, the loop that it is in.
    loops: [Cell<Option<Id<Node>>>; MAX_TEAMS + 1],
    filled: Cell<usize>,
    /// A hash table by node.
    lines: [Cell<Line>; LINES],
}

#[derive(Clone, Copy)]
struct Line {
    node: Option<Id<Node>>,
    tally: Option<&'static Tally>,
}

struct Counter {
    /// Zero if it is not open.
    serial: Cell<u64>,
    descriptor: Cell<Descriptor>,
    /// Its reading when the counts last turned to a node.
    turned: Cell<Count>,
    /// Its reading at the task graph's last event, and the tick of that.
    fed: Cell<(Count, u64)>,
}

/// Closes a forked child's copies of its parent's descriptors.
pub fn forget_all() {
    let mut next = NEWEST.swap(ptr::null_mut(), Acquire);
    // SAFETY: meters are never freed, and the child has no other thread.
    while let Some(meter) = unsafe { next.as_ref() } {
        meter.open().for_each(|(_, counter)| counter.descriptor.get().let_go());
        meter.counters.iter().for_each(|counter| counter.serial.set(0));
        meter.is_busy.set(true);
        next = meter.older.get();
    }
}

impl Meter {
    pub fn new(thread: &Thread) -> Option<&'static Self> {
        let made = thread.slot.open_counts(&thread.process.room).and_then(|shared| {
            Some((shared, sys::map(size_of::<Self>())?.cast::<Self>().as_ptr()))
        });
        let Some((shared, address)) = made else {
            thread.process.lose(Loss::Threads);
            return None;
        };
        // SAFETY: the memory is new and large enough, and zeros are valid for the other fields.
        let meter = unsafe {
            (&raw mut (*address).shared).write(shared);
            &*address
        };
        let link = |older| {
            meter.older.set(older);
            Some(address)
        };
        NEWEST.fetch_update(Release, Relaxed, link).ok();
        Some(meter)
    }

    pub fn loop_at(&self, depth: usize) -> Option<Id<Node>> {
        self.loops.get(depth)?.get()
    }

    pub fn set_loop(&self, depth: usize, node: Option<Id<Node>>) {
        self.loops.get(depth).inspect(|place| place.set(node));
    }

    /// From now on, the counts go to `node`.
    pub fn turn_to(&self, node: Option<Id<Node>>, thread: &Thread) {
        let generation = thread.control.counters.generation();
        if node == self.current.get() && generation == self.generation.get() {
            return;
        }
        self.work(thread, || {
            self.shared.change(|| {
                let is_stale = self.generation.replace(generation) != generation;
                if is_stale {
                    self.close_unwanted(thread);
                }
                self.enter(thread);
                if is_stale {
                    self.open_wanted(thread);
                }
                self.current.set(node);
                self.shared.current.set(node);
            });
        });
    }

    /// The thread ends, and the slot's next one starts afresh.
    pub fn stop(&self, thread: &Thread) {
        self.work(thread, || {
            self.shared.change(|| {
                self.close_unwanted(thread);
                self.enter(thread);
                self.open().for_each(|(position, counter)| self.close(position, counter));
                self.generation.take();
                self.current.take();
                self.shared.current.set(None);
                self.loops.iter().for_each(|place| place.set(None));
            });
        });
    }

    /// Passes on what has been counted since the task graph's last event, where that is exact.
    pub fn feed_graph(&self, hooks: &mut Hooks, thread: &Thread) {
        let since = self.graph_tick.replace(hooks.now);
        if !hooks.keeps_nodes() {
            return;
        }
        thread.count_in(thread.slot.state());
        self.work(thread, || {
            for (_, counter) in self.open() {
                let Some(now) = counter.descriptor.get().read() else { continue };
                let (before, tick) = counter.fed.replace((now, hooks.now));
                let growth = now.since(before);
                if tick == since && since != 0 && growth.lost == 0 {
                    hooks.counted(since, counter.serial.get(), growth.value);
                }
            }
        });
    }

    /// Does `work` unless other work has been interrupted, and notes what it cost.
    fn work(&self, thread: &Thread, work: impl FnOnce()) {
        if !self.is_busy.replace(true) {
            let (began, was_counting) = (thread.clock.now(), self.open().next().is_some());
            work();
            if was_counting || self.open().next().is_some() {
                self.shared.spend(thread.clock.now().saturating_sub(began));
            }
            self.is_busy.set(false);
        }
    }

    fn open(&self) -> impl Iterator<Item = (usize, &Counter)> {
        self.counters.iter().enumerate().filter(|(_, counter)| counter.serial.get() != 0)
    }

    /// Reads the counters, and adds their growth to the tally of the current node.
    fn enter(&self, thread: &Thread) {
        let mut tally = None;
        for (position, counter) in self.open() {
            let Some(now) = counter.descriptor.get().read() else {
                self.shared.fail(libc::EBADF);
                self.close(position, counter);
                self.open_one(position, counter, thread);
                continue;
            };
            let growth = now.since(counter.turned.replace(now));
            match *tally.get_or_insert_with(|| self.tally(self.current.get(), thread)) {
                Some(tally) => tally.add(position, growth),
                None => self.shared.fail(libc::ENOMEM),
            }
        }
    }

    fn close_unwanted(&self, thread: &Thread) {
        for (position, counter) in self.open() {
            if thread.control.counters.get(position).map(|it| it.0) != Some(counter.serial.get()) {
                self.close(position, counter);
            }
        }
    }

    fn close(&self, position: usize, counter: &Counter) {
        counter.descriptor.get().stop();
        self.publish(position, counter, 0);
    }

    fn open_wanted(&self, thread: &Thread) {
        let closed = self.counters.iter().enumerate().filter(|(_, it)| it.serial.get() == 0);
        closed.for_each(|(position, counter)| self.open_one(position, counter, thread));
    }

    fn open_one(&self, position: usize, counter: &Counter, thread: &Thread) {
        let Some((serial, attributes)) = thread.control.counters.get(position) else { return };
        match Descriptor::open(attributes) {
            Ok(descriptor) => {
                counter.descriptor.set(descriptor);
                counter.turned.take();
                counter.fed.take();
                self.publish(position, counter, serial);
            }
            Err(errno) => self.shared.fail(errno),
        }
    }

    fn publish(&self, position: usize, counter: &Counter, serial: u64) {
        counter.serial.set(serial);
        self.shared.serials.get(position).inspect(|word| word.store(serial, Relaxed));
    }

    fn tally(&self, node: Option<Id<Node>>, thread: &Thread) -> Option<&'static Tally> {
        // Nodes that are near each other stay so, and touch few pages.
        let mut lines = (Id::raw(node) as usize..).filter_map(|at| self.lines.get(at % LINES));
        let line = lines.find(|line| line.get().tally.is_none() || line.get().node == node)?;
        if line.get().tally.is_none() && self.filled.get() < MAX_ACCOUNTS {
            self.filled.update(|filled| filled + 1);
            line.set(Line { node, tally: self.shared.open_tally(&thread.process.room, node) });
        }
        line.get().tally
    }
}
