//! The ledger against a model of the kernel, in which tasks work, fork, end and are reaped between
//! any two reads of a sweep.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::accounts::sweep::ThreadReading;

/// One counter of each kind: with a figure of its own for a process; mixed with that of reaped
/// children; and shown only for living threads.
const COUNTERS: [Counter; 3] = [Counter::Cpu, Counter::IoBytes, Counter::ContextSwitches];

/// Numbers choose among the living processes, or their threads.
#[derive(Clone, Copy, Debug)]
enum Step {
    Work(usize, usize, u64),
    StartThread(usize),
    EndThread(usize, usize),
    Fork(usize),
    /// Ends a process, which its parent or the supervisor reaps.
    End(usize),
    /// Ends a process that nobody waits for, whose figures the kernel drops.
    Discard(usize),
    /// Lets the sweep take its next read.
    Read,
}

fn steps(discards: u32) -> impl Strategy<Value = Vec<Step>> {
    let pick = || 0..64_usize;
    let step = prop_oneof![
        8 => (pick(), pick(), 1..1000_u64).prop_map(|(p, t, amount)| Step::Work(p, t, amount)),
        2 => pick().prop_map(Step::StartThread),
        1 => (pick(), pick()).prop_map(|(p, t)| Step::EndThread(p, t)),
        3 => pick().prop_map(Step::Fork),
        2 => (pick(), 0..2_u32)
            .prop_map(move |(p, n)| if n < discards { Step::Discard(p) } else { Step::End(p) }),
        12 => Just(Step::Read),
    ];
    prop::collection::vec(step, 0..400)
}

#[derive(Default)]
struct Process {
    /// None for a child of the supervisor, or without one of a stranger.
    parent: Option<usize>,
    is_reaped: bool,
    own: u64,
    children: Option<u64>,
    /// What each thread has used, and whether it lives.
    threads: Vec<(u64, bool)>,
}

#[derive(Default)]
struct World {
    is_supervised: bool,
    /// In order of creation, and so each after its ancestors.
    processes: Vec<Process>,
    reaped: u64,
    truth: u64,
    /// The sweep under way, the next process to read, and whether its threads are still to come.
    sweep: Option<(Sweep, usize, bool)>,
    ledger: Ledger,
    posted: FxHashMap<Account, Counts>,
}

impl World {
    fn after(steps: &[Step], is_supervised: bool) -> Self {
        let mut world = Self { is_supervised, ..Self::default() };
        world.fork(None);
        steps.iter().for_each(|&step| world.take(step));
        world
    }

    fn fork(&mut self, parent: Option<usize>) {
        self.processes.push(Process { parent, threads: vec![(0, true)], ..Process::default() });
    }

    fn living(&self) -> Vec<usize> {
        (0..self.processes.len()).filter(|&p| !self.processes[p].is_reaped).collect()
    }

    fn take(&mut self, step: Step) {
        let living = self.living();
        let pick = |n: usize| living[n % living.len()];
        match step {
            Step::Read => self.read(),
            _ if living.is_empty() => {}
            Step::Work(p, t, amount) => {
                let process = &mut self.processes[pick(p)];
                let count = process.threads.len();
                if let (used, true) = &mut process.threads[t % count] {
                    *used += amount;
                    process.own += amount;
                    self.truth += amount;
                }
            }
            Step::StartThread(p) => self.processes[pick(p)].threads.push((0, true)),
            Step::EndThread(p, t) => {
                let threads = &mut self.processes[pick(p)].threads;
                let t = t % threads.len();
                threads[t].1 &= t == 0;
            }
            Step::Fork(p) => self.fork(Some(pick(p))),
            Step::End(p) => self.end(pick(p), true),
            Step::Discard(p) => self.end(pick(p), false),
        }
    }

    fn end(&mut self, p: usize, is_waited_for: bool) {
        let process = &mut self.processes[p];
        process.is_reaped = true;
        let family = process.own + process.children.unwrap_or(0);
        match process.parent {
            Some(parent) if is_waited_for => {
                *self.processes[parent].children.get_or_insert(0) += family
            }
            None if self.is_supervised => self.reaped += family,
            _ => {}
        }
        let orphans = self.processes.iter_mut().filter(|child| child.parent == Some(p));
        orphans.for_each(|orphan| orphan.parent = None);
    }

    fn read(&mut self) {
        let Some((mut sweep, mut next, threads_are_due)) = self.sweep.take() else {
            let mut sweep = Sweep::default();
            for counter in COUNTERS {
                (sweep.wants[counter], sweep.reaped[counter]) = (Some(Depth::Thread), self.reaped);
            }
            return self.sweep = Some((sweep, 0, false));
        };
        let Some(process) = self.processes.get(next) else { return self.enter(&sweep) };
        if threads_are_due {
            let living =
                process.threads.iter().enumerate().filter(|(_, t)| t.1 && !process.is_reaped);
            sweep.processes.last_mut().unwrap().threads = living
                .map(|(t, &(used, _))| {
                    let (key, resource) = (TaskKey(t as u64), thread_resource(next, t));
                    let mut own = crate::accounts::Figures::default();
                    COUNTERS.into_iter().for_each(|counter| own[counter] = Some(used));
                    ThreadReading { key, resource, own, may_be_another: false }
                })
                .collect();
        } else if !process.is_reaped {
            let mut reading = ProcessReading::new(TaskKey(next as u64), ResourceId(next as u32));
            let family = Some(process.own + process.children.unwrap_or(0));
            (reading.own[Counter::Cpu], reading.family[Counter::Cpu]) = (Some(process.own), family);
            reading.family[Counter::IoBytes] = family;
            reading.own[Counter::IoBytes] = process.children.is_none().then_some(process.own);
            reading.is_heirless = process.parent.is_none() && !self.is_supervised;
            sweep.processes.push(reading);
        }
        let threads_are_due = !threads_are_due && !process.is_reaped;
        next += usize::from(!threads_are_due);
        self.sweep = Some((sweep, next, threads_are_due));
    }

    /// Enters a sweep, and checks that no account has more than its due.
    fn enter(&mut self, sweep: &Sweep) {
        for (account, gain) in self.ledger.enter(sweep) {
            *self.posted.entry(account).or_default() += gain;
        }
        for counter in COUNTERS {
            assert!(self.total(Account::Job, counter) <= self.truth, "{counter:?}");
            for (p, process) in self.processes.iter().enumerate() {
                let account = Account::Process(ResourceId(p as u32));
                assert!(self.total(account, counter) <= process.own, "{counter:?}");
                for (t, (used, _)) in process.threads.iter().enumerate() {
                    assert!(self.total(Account::Thread(thread_resource(p, t)), counter) <= *used);
                }
            }
        }
    }

    /// Ends the sweep under way, and makes one that nothing disturbs.
    fn settle(&mut self) {
        for _ in 0..2 {
            self.read();
            while self.sweep.is_some() {
                self.read();
            }
        }
    }

    fn total(&self, account: Account, counter: Counter) -> u64 {
        self.posted.get(&account).map_or(0, |counts| counts[counter])
    }

    fn total_of_processes(&self, counter: Counter) -> u64 {
        let accounts = (0..self.processes.len()).map(|p| Account::Process(ResourceId(p as u32)));
        accounts.map(|account| self.total(account, counter)).sum()
    }
}

fn thread_resource(process: usize, thread: usize) -> ResourceId {
    ResourceId((process * 1000 + thread) as u32)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1995),
        failure_persistence: None,
        cases: 500,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_supervised_job_is_exact_once_it_has_ended(steps in steps(0)) {
        let mut world = World::after(&steps, true);
        world.living().into_iter().for_each(|p| world.end(p, true));
        world.settle();
        for counter in COUNTERS {
            prop_assert_eq!(world.total(Account::Job, counter), world.truth);
        }
        let exited = world.total(Account::ExitedProcesses, Counter::Cpu);
        prop_assert_eq!(world.total_of_processes(Counter::Cpu) + exited, world.truth);
    }

    #[test]
    fn a_supervised_job_is_exact_whenever_a_sweep_is_undisturbed(steps in steps(0)) {
        let mut world = World::after(&steps, true);
        world.settle();
        for counter in [Counter::Cpu, Counter::IoBytes] {
            prop_assert_eq!(world.total(Account::Job, counter), world.truth);
        }
        for p in world.living() {
            let resource = ResourceId(p as u32);
            let threads = (0..world.processes[p].threads.len()).map(|t| thread_resource(p, t));
            let parts = threads.map(Account::Thread).chain([Account::ExitedThreads(resource)]);
            let parts: u64 = parts.map(|account| world.total(account, Counter::Cpu)).sum();
            prop_assert_eq!(parts, world.processes[p].own);
        }
    }

    #[test]
    fn what_was_seen_is_kept_when_the_kernel_drops_figures(steps in steps(1), is_supervised: bool) {
        let mut world = World::after(&steps, is_supervised);
        world.settle();
        let living: u64 = world.living().into_iter().map(|p| world.processes[p].own).sum();
        prop_assert!(world.total_of_processes(Counter::Cpu) >= living);
        for counter in COUNTERS {
            prop_assert!(world.total(Account::Job, counter) >= world.total_of_processes(counter));
        }
    }
}

#[test]
fn an_attached_process_that_has_gone_does_not_hide_the_short_children_of_another() {
    let mut world = World::after(&[Step::Work(0, 0, 900)], false);
    world.fork(None);
    world.settle();
    for step in [Step::End(0), Step::Fork(0), Step::Work(1, 0, 7), Step::End(1)] {
        world.take(step);
    }
    world.settle();
    assert_eq!(world.total(Account::Job, Counter::Cpu), 907);
}
