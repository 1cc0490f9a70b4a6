//! Time blocked in I/O or asleep, placed in the code that waits. `docs/sampling.md` explains the method.

mod calls;
mod ledger;
mod locator;
mod poller;
mod probe;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::Duration;

use paradyn_launch::Check;
use paradyn_model::batch::CollectionId;
use paradyn_model::{Nanos, Pair, tunable};
use paradyn_symbols::{Address, Stack};
use rustix::time::{ClockId, clock_gettime};

use self::locator::Locator;
use self::poller::{Poller, Reason};
use self::probe::Probe;
use crate::binaries;
use crate::clock;
use crate::context::Context;
use crate::job::Births;
use crate::source::{Refused, Source, Trouble, Turn, Value, Wakeups};
use crate::sources::stacks::{self, Activity, Charge, Places, Tally, Task};

/// The pause after an extra look for new threads, as a multiple of what the look cost.
const PAUSE_A_LOOK: u32 = 300;

const DENIED_FIX: &str = "Start the program with `paradyn-fe run` and as its owner, or run as \
                          root: sysctl kernel.yama.ptrace_scope=0";

#[derive(Default)]
pub struct Waits {
    tallies: BTreeMap<CollectionId, (Reason, Tally)>,
    /// While there are collections.
    watch: Option<Watch>,
}

struct Watch {
    poller: Poller,
    places: Places,
    births: Births,
    /// The last time at which the poller had every thread.
    complete_at: Nanos,
    /// The earliest time for an extra look.
    may_look_at: Nanos,
}

impl Watch {
    /// Hands the poller the threads that the last look found.
    fn follow(&mut self, cx: &Context) {
        // Until its exec, the process waits for us.
        if !cx.job.is_before_exec() {
            let tasks = stacks::tasks(cx).map(|(task, _)| task).collect();
            self.poller.follow(&tasks, self.complete_at.into());
        }
        self.complete_at = self.complete_at.max(cx.looked());
    }

    /// A tick can be a second long, and many threads do not last that long.
    fn find_new_threads(&mut self, cx: &mut Context) {
        let now = clock::now();
        if now < self.may_look_at {
            return;
        }
        if !self.births.call_for_search(now) && !self.poller.is_empty() {
            self.complete_at = now;
            return;
        }
        let cpu = cpu_time();
        cx.look();
        self.may_look_at = now + ((cpu_time() - cpu) * PAUSE_A_LOOK).into();
        self.follow(cx);
    }
}

impl Waits {
    /// Names the waits so far, and adds them to the collections.
    fn gather(&mut self, cx: &mut Context) {
        let Some(watch) = &mut self.watch else { return };
        watch.follow(cx);
        watch.poller.flush();
        let [io, sleeps] =
            watch.poller.weights.each_mut().map(|weights| weights.take().into_iter());
        for (reason, (task, stacks)) in
            io.map(|it| (Reason::Io, it)).chain(sleeps.map(|it| (Reason::Sleep, it)))
        {
            let thread = cx.thread_resource(task.pid, task.tid, None);
            for (stack, seconds) in stacks {
                let mut placed = watch.places.place(&stack, Activity::Working, &mut cx.registry);
                for (_, tally) in self.tallies.values_mut().filter(|(wanted, _)| *wanted == reason)
                {
                    tally.add(thread, &mut placed, &[], seconds, &mut cx.registry);
                }
            }
        }
    }
}

impl Source for Waits {
    fn name(&self) -> &'static str {
        "waits"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec!["io_wait", "sleep_wait"]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        self.gather(cx);
        // A runtime that sleeps while it waits is not the program's sleep.
        let (reason, charge) = match pair.metric.as_str() {
            "io_wait" => (Reason::Io, Charge::Calling),
            _ => (Reason::Sleep, Charge::Working),
        };
        self.tallies.insert(id, (reason, Tally::new(pair, charge)));
        self.watch.get_or_insert_with(|| Watch {
            poller: Poller::new(),
            places: Places::default(),
            births: Births::watch(),
            complete_at: cx.looked(),
            may_look_at: Nanos::ZERO,
        });
        self.tune(cx);
        self.gather(cx);
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        if turn == Turn::Last {
            self.gather(cx);
        }
        let (_, tally) = self.tallies.get_mut(&id).expect("only started collections are read");
        if let Some(watch) = &self.watch {
            tally.check_sight(cx, |task| watch.poller.is_hidden(task));
        }
        Ok(tally.read(turn))
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        self.tallies.remove(&id);
        if self.tallies.is_empty() {
            self.watch = None;
        }
        self.tune(cx);
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.gather(cx);
    }

    fn wakeups(&self) -> Wakeups<'_> {
        let deadline = self.watch.as_ref().map(|watch| watch.poller.due.into());
        Wakeups { deadline, ..Wakeups::default() }
    }

    fn wake(&mut self, cx: &mut Context) {
        if let Some(watch) = &mut self.watch {
            watch.poller.round();
            if !cx.job.is_before_exec() {
                watch.find_new_threads(cx);
            }
            // The job can end before a reading has seen this.
            if watch.poller.failure().is_some() {
                for (_, tally) in self.tallies.values_mut() {
                    tally.check_sight(cx, |task| watch.poller.is_hidden(task));
                }
            }
        }
    }

    fn tune(&mut self, cx: &mut Context) {
        let Some(Watch { poller, .. }) = &mut self.watch else { return };
        poller.read_stacks([Reason::Io, Reason::Sleep].map(|reason| {
            let needs_stacks =
                self.tallies.values().any(|(of, it)| *of == reason && it.needs_callers());
            if needs_stacks { cx.tunables.get(tunable::STACK_BYTES) as usize } else { 0 }
        }));
    }

    fn trouble(&self) -> Option<Trouble> {
        let (pid, why) = self.watch.as_ref()?.poller.failure()?;
        Some(Trouble::Degraded(match why {
            ErrorKind::PermissionDenied => {
                format!("the waits of process {pid} may not be read. {DENIED_FIX}")
            }
            ErrorKind::Unsupported => format!("process {pid} is 32-bit, so its waits are not read"),
            why => format!("cannot read the waits of process {pid}: {why}"),
        }))
    }

    fn probe(&self, _: &paradyn_model::Settings) -> Vec<Check> {
        const NAME: &str = "I/O waits";
        let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
        let scope = scope.ok().and_then(|scope| scope.trim().parse().ok()).unwrap_or(0);
        let is_root = rustix::process::geteuid().is_root();
        vec![match (std::fs::read("/proc/thread-self/syscall"), scope, is_root) {
            (Err(error), ..) => Check::failed(
                NAME,
                format!("cannot read /proc/thread-self/syscall: {error}"),
                "use a kernel or a sandbox that has this file",
            ),
            (_, 3.., _) => Check::failed(
                NAME,
                "kernel.yama.ptrace_scope is 3, which hides the state of every thread",
                "set it to 1 in /etc/sysctl.d, and restart the machine",
            ),
            (_, 2, false) => Check::failed(
                NAME,
                "kernel.yama.ptrace_scope is 2, which shows the state of threads only to root",
                "run as root: sysctl kernel.yama.ptrace_scope=1",
            ),
            (_, 1, false) => Check::passed(
                NAME,
                "readable only for programs that allow it, since kernel.yama.ptrace_scope is 1",
            ),
            _ => Check::passed(NAME, "the state and the stack of blocked threads are readable"),
        }]
    }
}

/// The stack of `task`, from a copy of `bytes`, if it is blocked and may be read. Where that ends
/// early, it is only the part from one of the calls in `expected` outwards.
pub(super) fn blocked_stack(task: Task, bytes: usize, expected: &[Address]) -> Option<Stack> {
    let (probe, mut locator) = (Probe::new(task, false), Locator::new(binaries::shared()));
    let call = probe.call().ok()??;
    locator.copy(task, call, bytes);
    let layout = probe.status().ok().filter(|_| probe.call().ok() == Some(Some(call)))?.layout;
    let stack = locator.unwind(task, call, layout, Duration::ZERO);
    let resume = |expected| locator.resume(task, call.sp, expected);
    expected.iter().filter(|_| !stack.complete).find_map(resume).or(Some(stack))
}

/// Of the calling thread.
fn cpu_time() -> Duration {
    clock::nanos(clock_gettime(ClockId::ThreadCPUTime)).into()
}
