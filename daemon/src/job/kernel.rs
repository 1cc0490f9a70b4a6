//! Which of the counts this kernel keeps.

use std::path::Path;

use paradyn_launch::{Check, family};

use crate::accounts::Counter;
use crate::accounts::sweep::Depth;
use crate::source::Refused;

/// A file in `/proc` that depends on how the kernel was built.
struct Optional {
    path: &'static str,
    what: &'static str,
    metrics: &'static str,
    option: &'static str,
}

const SCHEDSTAT: Optional = Optional {
    path: "/proc/self/schedstat",
    what: "scheduler statistics",
    metrics: "runqueue_wait, exec_time and each thread's cpu",
    option: "CONFIG_SCHED_INFO",
};
const IO: Optional = Optional {
    path: "/proc/self/io",
    what: "I/O accounting",
    metrics: "io_ops and io_bytes",
    option: "CONFIG_TASK_IO_ACCOUNTING",
};

impl Optional {
    fn check(&self) -> Check {
        let Self { path, what, metrics, option } = self;
        if Path::new(path).exists() {
            Check::passed(what, format!("{metrics} can be measured"))
        } else {
            let detail = format!("this kernel has no {what}, which {metrics} need");
            Check::failed(what, detail, format!("use a kernel built with {option}"))
        }
    }
}

/// Refuses a counter that this kernel does not keep down to `depth`.
pub(crate) fn check_kernel_keeps(counter: Counter, depth: Depth) -> Result<(), Refused> {
    let needed = match counter {
        Counter::IoOps | Counter::IoBytes => IO,
        Counter::RunqueueWait | Counter::ExecTime => SCHEDSTAT,
        Counter::Cpu | Counter::CpuSystem if depth == Depth::Thread => SCHEDSTAT,
        _ => return Ok(()),
    };
    let Check { detail, fix, .. } = needed.check();
    fix.map_or(Ok(()), |fix| Err(Refused(format!("{detail}: {fix}"))))
}

/// What process accounting needs of this machine.
pub(crate) fn probe() -> Vec<Check> {
    const NAME: &str = "process accounting";
    let basics = if !Path::new("/proc/self/stat").exists() {
        Check::failed(NAME, "/proc is not mounted", "mount -t proc proc /proc")
    } else if family::kernel_lists_children() {
        Check::passed(NAME, "cpu, rss, page_faults and context_switches can be measured")
    } else {
        Check::passed(NAME, "it works, but without CONFIG_PROC_CHILDREN must search all of /proc")
    };
    vec![basics, SCHEDSTAT.check(), IO.check()]
}
