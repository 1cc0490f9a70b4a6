//! The terminal of a program that has taken it for a process group of its own, as a shell does.

use std::fs::File;

use rustix::process::{Pid, getpgrp};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

/// Our controlling terminal, which a program had when it stopped.
pub(crate) struct Terminal {
    device: File,
    group: Pid,
}

impl Terminal {
    /// The terminal, if the group that process `pid` leads is in its foreground.
    pub fn held_by(pid: u32) -> Option<Self> {
        let (device, group) = (File::open("/dev/tty").ok()?, Pid::from_raw(pid as i32)?);
        (tcgetpgrp(&device) == Ok(group)).then_some(Self { device, group })
    }

    /// Passes it on if `fg` has given it to our group, the only one that the shell knows.
    pub fn hand_back(&self) {
        if tcgetpgrp(&self.device) == Ok(getpgrp()) {
            tcsetpgrp(&self.device, self.group).ok();
        }
    }
}
