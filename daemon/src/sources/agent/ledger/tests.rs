#![allow(unsafe_code, reason = "a segment is laid over memory")]

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapMut, MmapRaw};
use paradyn_shm::{Allocate, UNIT};
use proptest::prelude::*;

use super::*;

const BYTES: usize = 1 << 16;
const TID: u32 = 7;

/// Stands in for the agent of a process with one thread, on a clock of nanoseconds.
struct Process {
    memory: MmapRaw,
    used: Cell<u32>,
    control: Control,
    depth: Cell<Depth>,
}

impl Allocate for Process {
    fn segment(&self) -> Segment<'_> {
        // SAFETY: the mapping lives as long as `self`, and is touched only through atomics.
        unsafe { Segment::new(self.memory.as_ptr(), BYTES) }.unwrap()
    }

    fn reserve(&self, units: usize) -> Option<u32> {
        Some(self.used.replace(self.used.get() + units as u32))
    }
}

impl Process {
    fn new() -> Self {
        let memory = MmapMut::map_anon(BYTES).unwrap().into();
        let header_units = size_of::<paradyn_shm::Header>().div_ceil(UNIT) as u32;
        let process = Self {
            memory,
            used: header_units.into(),
            control: Control::default(),
            depth: Depth::Durations.into(),
        };
        Slot::add(&process).unwrap().1.occupy(TID);
        process
    }

    fn slot(&self) -> &Slot {
        self.segment().slots().next().unwrap().1
    }

    fn account(&self, kind: Kind) -> &Account {
        let (id, node) = self.record::<Node>().unwrap();
        node.init(kind, false);
        self.slot().open_account(self, id, kind).unwrap()
    }

    fn wait(&self, account: &Account, start: u64, ticks: u64) {
        account.count_one();
        account.timer.open(start);
        account.timer.close(ticks);
        account.durations.add(self, ticks);
        account.culprits.add(self, TID + 1, ticks);
    }

    fn read(&self, ledger: &mut Ledger, fresh: Want, now: u64) -> Result<Vec<Gain>, Overwritten> {
        let pass = Pass {
            control: &self.control,
            wanted: Want::WAITS,
            fresh,
            nanos_a_tick: 1.0,
            depth: self.depth.get(),
        };
        ledger.read(self.segment(), pass, || now)
    }

    fn gains(&self, ledger: &mut Ledger, now: u64) -> Vec<(Option<u32>, u64, u64)> {
        let gains = self.read(ledger, Want::NOTHING, now).unwrap();
        gains.iter().map(|gain| (gain.tid, gain.count, gain.ticks)).collect()
    }
}

#[test]
fn only_what_follows_the_baseline_counts_and_a_wait_counts_while_it_lasts() {
    let (process, mut ledger) = (Process::new(), Ledger::default());
    let account = process.account(Kind::Lock);
    process.wait(account, 10, 5);
    account.timer.open(100);
    assert_eq!(process.read(&mut ledger, Want::WAITS, 150), Ok(Vec::new()));
    assert_eq!(process.gains(&mut ledger, 180), [(Some(TID), 0, 30)]);
    account.timer.close(100);
    process.wait(account, 210, 8);

    let gain = process.read(&mut ledger, Want::NOTHING, 300).unwrap().remove(0);
    assert_eq!((gain.count, gain.ticks), (1, 20 + 8));
    assert_eq!((gain.durations, gain.culprits), (vec![(8, 1)], vec![(TID + 1, 8)]));
    process.gains(&mut ledger, 400);
    assert_eq!(process.gains(&mut ledger, 500), []);
}

#[test]
fn durations_that_a_pass_leaves_out_come_with_the_next_thorough_one() {
    let (process, mut ledger) = (Process::new(), Ledger::default());
    process.wait(process.account(Kind::Lock), 10, 5);
    process.depth.set(Depth::Totals);
    assert_eq!(process.gains(&mut ledger, 100), [(Some(TID), 1, 5)]);
    assert_eq!(process.gains(&mut ledger, 200), []);
    process.depth.set(Depth::Culprits);
    let gain = process.read(&mut ledger, Want::NOTHING, 220).unwrap().remove(0);
    assert_eq!((gain.durations, gain.culprits), (vec![], vec![(TID + 1, 5)]));
    assert_eq!(process.gains(&mut ledger, 240), []);
    process.depth.set(Depth::Durations);
    let gain = process.read(&mut ledger, Want::NOTHING, 300).unwrap().remove(0);
    assert_eq!((gain.count, gain.ticks, gain.durations), (0, 0, vec![(5, 1)]));
}

#[test]
fn growth_is_a_threads_only_if_no_other_can_have_had_its_slot() {
    let (process, mut ledger) = (Process::new(), Ledger::default());
    let account = process.account(Kind::Mutex);
    let mut owner_after = |successors: &[u32]| {
        successors.iter().for_each(|&tid| process.slot().occupy(tid));
        process.wait(account, 1, 1);
        process.slot().vacate();
        process.gains(&mut ledger, 100)[0].0
    };
    assert_eq!(owner_after(&[]), Some(TID));
    assert_eq!(owner_after(&[20]), Some(20));
    assert_eq!(owner_after(&[21, 22]), None);
}

#[test]
fn more_time_than_has_passed_is_refused() {
    let process = Process::new();
    process.wait(process.account(Kind::Barrier), 1, 60_000_000_000);
    assert_eq!(process.read(&mut Ledger::default(), Want::NOTHING, 1000), Err(Overwritten));
}

proptest! {
    #[test]
    fn scribbles_give_a_refusal_or_figures_that_are_possible(
        scribbles in prop::collection::vec((0..1024usize, any::<u64>(), 0..64u32), 1..40),
    ) {
        let (process, mut ledger) = (Process::new(), Ledger::default());
        for kind in [Kind::Join, Kind::Lock, Kind::Barrier] {
            process.wait(process.account(kind), 1, 500);
        }
        process.gains(&mut ledger, 1000);
        for (word, bits, shift) in scribbles {
            // SAFETY: an aligned word within the mapping, which is touched only through atomics.
            let word = unsafe { AtomicU64::from_ptr(process.memory.as_mut_ptr().cast::<u64>().add(word)) };
            word.store(bits >> shift, Ordering::Relaxed);
            let Ok(gains) = process.read(&mut ledger, Want::NOTHING, 2000) else { break };
            prop_assert!(gains.iter().all(|gain| gain.count.max(gain.ticks) < 2_000_000_000));
        }
    }
}
