//! The daemon's side of the talk with the supervisor that started the job.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use paradyn_launch::agent::Folder;
use paradyn_launch::control::{Answer, Channel, News, Preload, Received, Usage};

use crate::accounts::{Counter, Counts};

/// How long the supervisor may take to fork the command.
const PATIENCE: Duration = Duration::from_secs(60);

/// How far the command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Held,
    /// Let go, but still our code until its exec.
    Released,
    Running,
    /// Ended, and kept for us to read.
    Ended,
    /// Ended and read.
    Seen,
    Reaped,
}

#[derive(Debug)]
pub(super) struct Supervision {
    pub supervisor: u32,
    pub command: u32,
    pub stage: Stage,
    /// All that the supervisor has reaped.
    pub reaped: Usage,
    /// The command's final figures, from when they come until a sweep has used them.
    pub last_words: Option<Usage>,
    /// The agent's folder, which goes when we do, or why there is none.
    pub agent: Result<Folder, String>,
    pub is_static: bool,
    /// None once the supervisor has gone.
    channel: Option<Channel<Answer, News>>,
}

impl Supervision {
    /// Waits to hear of the command. Also returns its name, and the processes to leave out.
    pub fn begin(channel: Channel<Answer, News>) -> Option<(Self, String, Vec<u32>)> {
        let Received::Message(News::Held { pid, name, supervisor, spare, preload }) =
            channel.receive(PATIENCE)
        else {
            return None;
        };
        let (stage, reaped, channel) = (Stage::Held, Usage::default(), Some(channel));
        let Preload { folder, is_static } = preload;
        let agent = folder.and_then(|path| {
            Folder::claim(path.as_ref())
                .map_err(|error| format!("the agent's folder is gone: {error}"))
        });
        let supervision = Self {
            supervisor,
            command: pid,
            stage,
            reaped,
            last_words: None,
            agent,
            is_static,
            channel,
        };
        Some((supervision, name, spare))
    }

    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.channel.as_ref().map(AsFd::as_fd)
    }

    pub fn is_present(&self) -> bool {
        self.channel.is_some()
    }

    /// Takes in all the news that has come.
    pub fn listen(&mut self) {
        while let Some(channel) = &self.channel {
            match channel.receive(Duration::ZERO) {
                Received::Nothing => return,
                Received::Closed => {
                    self.channel = None;
                    self.stage = self.stage.max(Stage::Running);
                }
                Received::Message(News::Held { .. }) => {}
                Received::Message(News::Released) => self.stage = Stage::Released,
                Received::Message(News::Running) => self.stage = Stage::Running,
                Received::Message(News::Reaped(all)) => self.reaped = all,
                Received::Message(News::Ended) => self.stage = Stage::Ended,
                Received::Message(News::Finished { command, all }) => {
                    (self.stage, self.reaped, self.last_words) =
                        (Stage::Reaped, all, Some(command));
                }
            }
        }
    }

    pub fn answer(&self, answer: &Answer) {
        if let Some(channel) = &self.channel {
            channel.send(answer, Duration::ZERO);
        }
    }
}

impl From<Usage> for Counts {
    fn from(usage: Usage) -> Self {
        let mut counts = Self::default();
        counts[Counter::Cpu] = usage.user + usage.system;
        counts[Counter::CpuSystem] = usage.system;
        counts[Counter::PageFaults] = usage.page_faults;
        counts[Counter::ContextSwitches] = usage.context_switches;
        counts[Counter::IoOps] = usage.io_ops;
        counts[Counter::IoBytes] = usage.io_bytes;
        counts
    }
}
