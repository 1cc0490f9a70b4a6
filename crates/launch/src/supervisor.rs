//! Runs a command under a daemon, and stands in for it towards the shell.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, getpgid, getpgrp, getpid, set_child_subreaper};

use crate::agent::{Agent, Program, Variables};
use crate::check::explain_failed_exec;
use crate::child::Held;
use crate::control::{Answer, News, Preload, Received, Usage};
use crate::daemon::Daemon;
use crate::error::cannot;
use crate::pipes::Pipes;
use crate::reap::{self, State};
use crate::signals::{self, Caught, SignalSet, Trap};
use crate::terminal::Terminal;
use crate::witness::Witness;
use crate::{Exit, LaunchError, Survivors, cluster, family};

/// How long the program is held for the daemon's first collections.
const START_PATIENCE: Duration = Duration::from_secs(5);
/// How long its remains are kept for the daemon to read.
const END_PATIENCE: Duration = Duration::from_millis(700);
/// How long the daemon then has to deliver its last batch. With the above, under 5 s.
const LEAVE_PATIENCE: Duration = Duration::from_secs(4);

/// Who measures a supervised command.
pub enum Measuring<'a> {
    /// A daemon of the supervisor's own.
    Own {
        /// The socket or contact file of its front end.
        front_end: &'a Path,
        /// That front end's contact file, if ranks on other nodes are to join it.
        contact: Option<&'a Path>,
    },
    /// Its node's daemon, which it joins once these variables are set.
    ByNode(Variables),
}

/// Runs `command`, and returns once it has ended and the supervisor's daemon has gone.
/// If the daemon fails, `warn` is told and the command
/// runs all the same. The survivors are given only if it was measured to its end.
///
/// Meanwhile this process passes on the signals that it is sent, and adopts the job's orphans.
/// `front_end`, like any child that it had before, is neither measured nor reaped; it must start no
/// other until this returns. Inherited pipes and sockets, but for stderr, become `/dev/null`.
pub fn supervise(
    command: &[OsString],
    measuring: Measuring,
    front_end: Option<u32>,
    warn: &dyn Fn(&str),
) -> Result<(Exit, Option<Survivors>), LaunchError> {
    let program = Path::new(command.first().ok_or(LaunchError::NoCommand)?);
    let pipes = Pipes::inherited();
    let unmeasured = |error: &LaunchError| warn(&format!("{error}; the program runs unmeasured"));
    let (mut command, traits) = (command.to_vec(), Program::inspect(program));
    let (mut daemon, mut agent) = (None, Err(String::new()));
    let variables = match measuring {
        Measuring::ByNode(variables) => variables,
        Measuring::Own { front_end, contact } => {
            daemon = Daemon::start(front_end).inspect_err(unmeasured).ok();
            agent = Agent::prepare_for(contact).map_err(|error| error.to_string());
            let both = agent.as_ref().ok().zip(daemon.as_ref());
            both.map_or_else(Vec::new, |(agent, daemon)| {
                agent.folder().name_reader(daemon.pid());
                agent.variables_for(&traits, &mut command)
            })
        }
    };
    let trap = Trap::set().map_err(cannot("catch signals"))?;
    let mut spare = family::children_of(std::process::id());
    set_child_subreaper(Some(getpid())).ok();
    let held = Held::fork(&command, &variables, daemon.as_ref().map(Daemon::pid));
    let held = held.map_err(cannot("start the program"))?;
    pipes.let_go();
    let witness = Witness::start().ok();
    spare.extend(front_end.into_iter().chain(witness.as_ref().map(|witness| witness.pid)));

    let mut supervisor = Supervisor {
        command: held.pid,
        daemon,
        trap,
        witness,
        spare,
        reaped: Usage::default(),
        terminal: None,
        warn,
    };
    let folder = agent.as_ref().map(|agent| agent.folder().path().into()).map_err(Clone::clone);
    let started = supervisor.start(held, program, Preload { folder, is_static: traits.is_static });
    supervisor.wait_for_end();
    let (ended, spare) = (Instant::now(), supervisor.spare.clone());
    let survivors = supervisor.daemon.is_some().then_some(Survivors { ended, spare });
    let exit = supervisor.finish();
    set_child_subreaper(None).ok();
    started.map_err(|cause| explain_failed_exec(program, cause))?;
    Ok((exit?, survivors))
}

struct Supervisor<'a> {
    command: u32,
    daemon: Option<Daemon>,
    trap: Trap,
    witness: Option<Witness>,
    /// Our children that are not part of the job.
    spare: Vec<u32>,
    /// The sum over the job's processes that we have reaped.
    reaped: Usage,
    /// Set once the command has stopped with the terminal in a group of its own.
    terminal: Option<Terminal>,
    warn: &'a dyn Fn(&str),
}

impl Supervisor<'_> {
    fn start(&mut self, held: Held, program: &Path, preload: Preload) -> std::io::Result<()> {
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (supervisor, spare) = (std::process::id(), self.spare.clone());
        self.tell(&News::Held { pid: held.pid, name, supervisor, spare, preload });
        if !self.listen(Some(Answer::Ready), START_PATIENCE) {
            self.warn("paradynd is not ready yet; the program starts without it");
        }
        self.tell(&News::Released);
        held.release()?;
        self.tell(&News::Running);
        Ok(())
    }

    fn wait_for_end(&mut self) {
        loop {
            self.listen(None, Duration::ZERO);
            self.pass_on_signals();
            match reap::state(self.command) {
                State::Ended => return,
                State::Stopped => self.stop_too(),
                State::Running => {}
            }
            self.reap_orphans();
            let daemon = self.daemon.as_ref().and_then(Daemon::descriptor);
            let watched = [self.trap.as_fd()].into_iter().chain(daemon);
            let watched = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
            poll(&mut watched.collect::<Vec<_>>(), None).ok();
        }
    }

    fn finish(&mut self) -> Result<Exit, LaunchError> {
        if self.daemon.is_none() {
            cluster::ask_for_a_look();
        }
        self.tell(&News::Ended);
        self.listen(Some(Answer::Seen), END_PATIENCE);
        self.reap_orphans();
        let (exit, command) = reap::reap(self.command).map_err(cannot("wait for the program"))?;
        self.reaped += command;
        if let Some(daemon) = &self.daemon {
            daemon.tell(&News::Finished { command, all: self.reaped }, END_PATIENCE / 4);
        }
        if !self.listen(None, LEAVE_PATIENCE) {
            self.warn("paradynd does not answer; the end of the run may be missing");
        }
        Ok(exit)
    }

    fn pass_on_signals(&mut self) {
        // Repeats of a standard signal in quick succession are only one to the witness.
        let mut witnessed = Vec::new();
        while let Some(caught) = self.trap.next() {
            match caught.signal {
                libc::SIGCHLD => continue,
                libc::SIGCONT => self.terminal.iter().for_each(Terminal::hand_back),
                _ => {}
            }
            let verdict = self.witness.as_ref().and_then(|witness| witness.also_got(caught.signal));
            let to_our_group = verdict.unwrap_or(caught.sender.is_none());
            self.pass_on(caught, to_our_group || witnessed.contains(&caught));
            if to_our_group && caught.signal < libc::SIGRTMIN() {
                witnessed.push(caught);
            }
        }
    }

    fn pass_on(&self, Caught { signal, sender }: Caught, to_our_group: bool) {
        // A failed write of ours, the program's word to its parent, or the witness waking us.
        let witness = self.witness.as_ref().map(|witness| witness.pid);
        if sender.is_some()
            && [Some(std::process::id()), Some(self.command), witness].contains(&sender)
        {
            return;
        }
        let command = self.command as i32;
        match getpgid(Pid::from_raw(command)) {
            _ if !to_our_group => signals::send(command, signal),
            Ok(group) if group == getpgrp() => {}
            // It has made a group of its own, which in our place it would have had already.
            Ok(group) if group.as_raw_pid() == command => signals::send(-command, signal),
            _ => {}
        }
    }

    /// The shell watches us and not the program, so it must see us stop. Where there is no shell
    /// to continue our group, the kernel drops a SIGTSTP.
    fn stop_too(&mut self) {
        self.terminal = Terminal::held_by(self.command).or(self.terminal.take());
        let is_stopped = || reap::state(self.command) == State::Stopped;
        let stop = || signals::raise_with_default_action(libc::SIGTSTP, is_stopped);
        let watched = self.witness.as_ref().and_then(|w| w.while_stopped(self.command, stop));
        watched.unwrap_or_else(stop);
    }

    fn reap_orphans(&mut self) {
        let before = self.reaped;
        for pid in family::children_of(std::process::id()) {
            let is_orphan = pid != self.command && !self.spare.contains(&pid);
            if is_orphan && reap::state(pid) == State::Ended {
                self.reaped += reap::reap(pid).map(|(_, usage)| usage).unwrap_or_default();
            }
        }
        if self.reaped != before {
            self.tell(&News::Reaped(self.reaped));
        }
    }

    fn tell(&self, news: &News) {
        if let Some(daemon) = &self.daemon {
            daemon.tell(news, Duration::ZERO);
        }
    }

    /// Waits for the daemon to give the `wanted` answer or to go. False if it does neither.
    fn listen(&mut self, wanted: Option<Answer>, patience: Duration) -> bool {
        let Some(daemon) = &mut self.daemon else { return true };
        let heard = daemon.listen(wanted, patience);
        if heard == Received::Closed {
            let (pid, complaint) = (daemon.pid(), daemon.complaint());
            self.daemon = None;
            self.spare.retain(|&spare| spare != pid);
            if let Some(complaint) = complaint {
                self.warn(&format!("measuring has stopped: {complaint}"));
            }
        }
        heard != Received::Nothing
    }

    /// Writing from the background must not make the terminal stop the program's group.
    fn warn(&self, message: &str) {
        let mask = SignalSet::from_iter([libc::SIGTTOU]).block();
        (self.warn)(message);
        mask.block_only();
    }
}
