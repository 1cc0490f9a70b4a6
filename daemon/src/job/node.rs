//! The job of a daemon that a rank has started: whoever knocks at its door.

use std::path::Path;

use paradyn_launch::agent::Folder;
use paradyn_model::Nanos;

use crate::clock;

/// How long ranks are kept waiting for the first collections. They would wait for 6 s.
const LONGEST_HOLD: Nanos = Nanos::from_millis(3000);
/// If no rank has knocked after this long, the one that started the daemon has died.
const LONGEST_VACANCY: Nanos = Nanos::from_millis(5000);

#[derive(Debug)]
pub(super) struct Node {
    /// The agent's folder, which goes when we do, or why there is none.
    pub agent: Result<Folder, String>,
    pub has_had_ranks: bool,
    /// Whether the first collections have begun.
    pub is_ready: bool,
    started: Nanos,
}

impl Node {
    pub fn new(folder: &Path) -> Self {
        let agent = Folder::create_at(folder).map_err(|error| error.to_string());
        agent.iter().for_each(|folder| folder.name_reader(std::process::id()));
        Self { agent, has_had_ranks: false, is_ready: false, started: clock::now() }
    }

    /// Whether knocks are left unanswered for now.
    pub fn holds_ranks(&self) -> bool {
        !self.is_ready && clock::now() < self.started + LONGEST_HOLD
    }

    /// Whether it is right that it has no process.
    pub fn awaits_first_rank(&self) -> bool {
        !self.has_had_ranks && clock::now() < self.started + LONGEST_VACANCY
    }
}
