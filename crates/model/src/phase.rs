//! Phases: the whole run, and the named stretches of it.

use std::collections::HashMap;

use crate::suggest::{self, Suggestions};
use crate::{Interval, Nanos};

const MAX_PHASES: usize = 10_000;
const MAX_NAME: usize = 256;

/// A phase's number. Named phases count up from 0; the global phase is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhaseId(pub i32);

impl PhaseId {
    /// The whole run.
    pub const GLOBAL: Self = Self(-1);
}

/// A stretch of the run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    /// Its number.
    pub id: PhaseId,
    /// Its name, which no other phase of the run has.
    pub name: String,
    /// When it began.
    pub start: Nanos,
    /// When it ended, if it has.
    pub end: Option<Nanos>,
}

impl Phase {
    /// The time that it holds, which has no end while it goes on.
    pub fn interval(&self) -> Interval {
        Interval::new(self.start, self.end.unwrap_or(Nanos::MAX))
    }
}

/// A phase that cannot be started, found or joined.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum PhaseError {
    #[error("there is no phase `{name}`.{nearest} `paradyn-fe phase list` shows them all")]
    Unknown { name: String, nearest: Suggestions },
    #[error("a phase needs a name of 1 to {MAX_NAME} bytes")]
    BadName,
    #[error("`{0}` already has a meaning as a phase: choose another name")]
    Reserved(String),
    #[error("the phase `{0}` has ended: enable the pair for `current` or `global`")]
    Finished(String),
    #[error("a run has at most {MAX_PHASES} phases")]
    TooMany,
}

/// The global phase, then the named ones, which follow one another without gaps.
#[derive(Clone, Debug)]
pub struct Phases {
    list: Vec<Phase>,
    by_name: HashMap<String, usize>,
    /// The last number that each name was given.
    uses: HashMap<String, usize>,
}

impl Default for Phases {
    /// A run begins in the phase `start`, so that the named phases add up to the global one.
    fn default() -> Self {
        let phase = |id, name: &str| Phase { id, name: name.into(), start: Nanos::ZERO, end: None };
        Self::new(vec![phase(PhaseId::GLOBAL, "global"), phase(PhaseId(0), "start")])
    }
}

impl Phases {
    fn new(list: Vec<Phase>) -> Self {
        let by_name = list.iter().enumerate().map(|(at, phase)| (phase.name.clone(), at)).collect();
        Self { list, by_name, uses: HashMap::new() }
    }

    /// Phases as [`Self::all`] gave them; `None` if `list` is not numbered that way.
    pub fn restore(list: Vec<Phase>) -> Option<Self> {
        let numbered = list.iter().zip(PhaseId::GLOBAL.0..).all(|(phase, id)| phase.id.0 == id);
        (numbered && list.len() >= 2).then(|| Self::new(list))
    }

    /// The global phase, then the named ones in order.
    pub fn all(&self) -> &[Phase] {
        &self.list
    }

    /// The latest named phase.
    pub fn current(&self) -> &Phase {
        &self.list[self.list.len() - 1]
    }

    /// The phase `id`.
    pub fn get(&self, id: PhaseId) -> Option<&Phase> {
        self.list.get(usize::try_from(id.0.checked_add(1)?).ok()?)
    }

    /// The phase that a person means: `global`, `current`, a name in any case, or a number.
    pub fn find(&self, name: &str) -> Result<&Phase, PhaseError> {
        let name = name.trim();
        (self.by_name.get(name).map(|&at| &self.list[at]))
            .or_else(|| name.eq_ignore_ascii_case("current").then(|| self.current()))
            .or_else(|| self.list.iter().find(|phase| phase.name.eq_ignore_ascii_case(name)))
            .or_else(|| self.get(PhaseId(name.parse().ok()?)))
            .ok_or_else(|| PhaseError::Unknown {
                name: name.to_owned(),
                nearest: suggest::nearest(name, self.list.iter().map(|phase| &phase.name)),
            })
    }

    /// Ends the current phase at `now` and starts the next. A name that was used before gets a
    /// number: `solve`, `solve#2`.
    pub fn start(&mut self, name: &str, now: Nanos) -> Result<&Phase, PhaseError> {
        let name = name.trim();
        if name.is_empty() || name.len() > MAX_NAME {
            return Err(PhaseError::BadName);
        }
        if ["global", "current"].iter().any(|word| word.eq_ignore_ascii_case(name)) {
            return Err(PhaseError::Reserved(name.to_owned()));
        }
        if self.list.len() > MAX_PHASES {
            return Err(PhaseError::TooMany);
        }
        let (mut unique, uses) = (name.to_owned(), self.uses.entry(name.to_owned()).or_insert(1));
        while self.by_name.contains_key(&unique) {
            *uses += 1;
            unique = format!("{name}#{uses}");
        }
        let at = self.list.len();
        self.list[at - 1].end = Some(now);
        self.by_name.insert(unique.clone(), at);
        self.list.push(Phase { id: PhaseId(at as i32 - 1), name: unique, start: now, end: None });
        Ok(self.current())
    }

    /// Ends the current phase and the global one.
    pub fn finish(&mut self, now: Nanos) {
        let last = self.list.len() - 1;
        self.list[0].end = Some(now);
        self.list[last].end = Some(now);
    }
}
