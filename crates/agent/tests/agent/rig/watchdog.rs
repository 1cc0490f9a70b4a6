//! Turns a program that hangs into a test that fails.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// The longest scene takes a few seconds on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(40);

/// Kills a process group that outlasts [`PATIENCE`], which ends every wait for it and its pipes.
pub struct Watchdog {
    began: Instant,
    /// Dropping it calls the watchdog off.
    _leash: Sender<()>,
}

impl Watchdog {
    pub fn over(group: u32) -> Self {
        let (began, (leash, end)) = (Instant::now(), mpsc::channel());
        thread::spawn(move || {
            if end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                // SAFETY: it takes no pointer.
                unsafe { libc::killpg(group as libc::pid_t, libc::SIGKILL) };
            }
        });
        Self { began, _leash: leash }
    }

    #[track_caller]
    pub fn check(&self) {
        assert!(self.began.elapsed() < PATIENCE, "it hung: see whether it does without the agent");
    }
}
