//! Why sampling cannot start, and what to do about it.

use std::{fs, io};

#[derive(Debug, thiserror::Error)]
#[error("{}. To fix this, {}", self.cause(), self.fix())]
pub enum PerfError {
    /// With the level of `kernel.perf_event_paranoid`.
    Paranoid(i32),
    Policy,
    /// This task may not be sampled, though ours may.
    Foreign(u32),
    Ended(u32),
    Missing,
    LockedMemory,
    Descriptors,
    Other(#[from] io::Error),
}

impl PerfError {
    pub fn cause(&self) -> String {
        match self {
            Self::Paranoid(level) => {
                format!("perf events are denied, because kernel.perf_event_paranoid is {level}")
            }
            Self::Policy => "perf events are denied by a security policy".into(),
            Self::Foreign(task) => {
                format!("task {task} may not be sampled: it is another user's, or set-user-id")
            }
            Self::Ended(task) => format!("task {task} has ended"),
            Self::Missing => "this kernel has no perf events, or a sandbox hides them".into(),
            Self::LockedMemory => "there is no locked memory left for sample buffers".into(),
            Self::Descriptors => {
                "there are too few descriptors for one on each CPU for each running thread".into()
            }
            Self::Other(error) => format!("cannot start sampling: {error}"),
        }
    }

    pub fn fix(&self) -> &'static str {
        match self {
            Self::Paranoid(_) => "run as root: sysctl kernel.perf_event_paranoid=2",
            Self::Policy => "allow the system call perf_event_open (in Docker: --cap-add PERFMON)",
            Self::Foreign(_) => "measure it as its owner or as root",
            Self::Ended(_) => "measure a task that is running",
            Self::Missing | Self::Other(_) => "use Linux 4.1 or later with CONFIG_PERF_EVENTS",
            Self::LockedMemory => "raise `ulimit -l`",
            Self::Descriptors => "raise `ulimit -n`, or enable the pair before the program starts",
        }
    }

    /// Explains a failure of `perf_event_open` on `task`.
    pub(super) fn of_open(error: io::Error, task: u32) -> Self {
        let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
        Self::explain(error, task, paranoia.ok().and_then(|level| level.trim().parse().ok()))
    }

    fn explain(error: io::Error, task: u32, paranoia: Option<i32>) -> Self {
        match (error.raw_os_error(), paranoia) {
            (Some(libc::EACCES | libc::EPERM), _) if task != std::process::id() => {
                Self::Foreign(task)
            }
            (Some(libc::EACCES | libc::EPERM), Some(level @ 3..)) => Self::Paranoid(level),
            (Some(libc::EACCES | libc::EPERM), _) => Self::Policy,
            (Some(libc::ENOSYS | libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP), _) => {
                Self::Missing
            }
            (Some(libc::EMFILE | libc::ENFILE), _) => Self::Descriptors,
            (Some(libc::ESRCH), _) => Self::Ended(task),
            _ => Self::Other(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_its_fix() {
        let own = std::process::id();
        for (code, task, paranoia, fix) in [
            (libc::EACCES, own, Some(4), "sysctl kernel.perf_event_paranoid=2"),
            (libc::EPERM, own, Some(2), "--cap-add PERFMON"),
            (libc::EACCES, own + 1, Some(2), "as its owner"),
            (libc::ENOSYS, own, None, "CONFIG_PERF_EVENTS"),
            (libc::EMFILE, own + 1, Some(2), "ulimit -n"),
        ] {
            let error = PerfError::explain(io::Error::from_raw_os_error(code), task, paranoia);
            assert!(error.to_string().contains(fix), "{error}");
        }
    }
}
