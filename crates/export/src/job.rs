//! One export in progress: its run, its filter, and how far it has got.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use paradyn_api::{Client, ClientError};
use paradyn_model::answer::{Answer, Query, Series};
use paradyn_model::status::Status;
use paradyn_model::{Catalog, Focus, Interval, Path, Phase, PhaseId};
use tokio::runtime::Handle;

use crate::reader::Reader;
use crate::{Filter, Phases};

/// What a format reads from. The format has a thread of its own; any other may watch.
#[derive(Debug)]
pub struct Job {
    /// The run.
    pub client: Client,
    /// What was asked for.
    pub filter: Filter,
    /// The run as it was when the export began.
    pub status: Status,
    /// Its metrics.
    pub catalog: Catalog,
    /// Its phases.
    pub phases: paradyn_model::Phases,
    runtime: Handle,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    done: usize,
    all: usize,
    is_cancelled: bool,
    notes: Vec<String>,
    counts: Vec<(&'static str, u64)>,
}

/// One series of an answer: that of the pair as a whole, or of a row.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// The answer.
    pub answer: &'a Answer,
    /// The row's resource.
    pub resource: Option<&'a Path>,
    /// The data.
    pub series: &'a Series,
}

impl Part<'_> {
    /// The pair's focus, narrowed to the row.
    pub fn focus(&self) -> Focus {
        let whole = &self.answer.pair.focus;
        self.resource.map_or_else(|| whole.clone(), |path| whole.with(path.clone()))
    }
}

impl Job {
    /// Reads the run's names, and checks those in `filter`.
    pub async fn new(client: Client, filter: Filter) -> Result<Self> {
        let (status, metrics, phases) =
            tokio::try_join!(client.status(), client.metrics(), client.phases())?;
        let catalog = Catalog::from_iter(metrics);
        let phases = paradyn_model::Phases::restore(phases).unwrap_or_default();
        filter.metrics.iter().try_for_each(|name| catalog.find(name).map(drop))?;
        filter.phases.iter().try_for_each(|name| phases.find(name).map(drop))?;
        let (runtime, state) = (Handle::current(), Mutex::default());
        Ok(Self { client, filter, status, catalog, phases, runtime, state })
    }

    /// Blocks until `work` is done, which the thread that made the job must keep running for.
    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// The phases that were asked for, in the order of their numbers.
    pub fn chosen_phases(&self, usual: Phases) -> Vec<&Phase> {
        let all = self.phases.all();
        let named = self.filter.phases.iter().filter_map(|name| self.phases.find(name).ok());
        let named = BTreeSet::from_iter(named.map(|phase| phase.id));
        let has_several = usual == Phases::All && all.len() > 2;
        let is_chosen = |phase: &&Phase| {
            let is_usual = phase.id == PhaseId::GLOBAL || has_several;
            if named.is_empty() { is_usual } else { named.contains(&phase.id) }
        };
        all.iter().filter(is_chosen).collect()
    }

    /// The time that `phase` has had so far.
    pub fn span(&self, phase: &Phase) -> Interval {
        Interval::new(phase.start, phase.end.unwrap_or(self.status.run.elapsed))
    }

    /// Gives `take` each answer that passes the filter. A breakdown has the rows of every depth
    /// that pass it, shallowest first. It is an error if there is none.
    pub fn each(&self, usual: Phases, mut take: impl FnMut(&Answer) -> Result<()>) -> Result<()> {
        let phases = BTreeSet::from_iter(self.chosen_phases(usual).iter().map(|phase| phase.id));
        let pairs = self.filter.pairs(&self.status.instances, &self.catalog)?;
        let wanted = Vec::from_iter(pairs.iter().flat_map(|(pair, held)| {
            let held = held.iter().filter(|id| phases.contains(id));
            held.filter_map(move |&id| Some((pair, self.phases.get(id)?)))
        }));
        let (mut taken, mut answers) = (0, Reader::new(&self.client, &wanted));
        for done in 0..wanted.len() {
            self.advance(done, wanted.len())?;
            let Some(mut answer) = self.wait(answers.next())? else { continue };
            answer.rows.retain(|row| self.filter.takes_row(&row.path));
            answer.row_count = answer.rows.len();
            if self.filter.takes(&answer.pair.focus) || !answer.rows.is_empty() {
                take(&answer)?;
                taken += 1;
            }
        }
        if taken == 0 {
            bail!(
                "nothing that was collected passes the filters. `paradyn-fe status` lists it all"
            );
        }
        self.count("histograms", taken);
        Ok(())
    }

    /// The series of `answer` that pass the filter.
    pub fn parts<'a>(&self, answer: &'a Answer) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let whole = Part { answer, resource: None, series: &answer.series };
        let rows = answer.rows.iter();
        let rows = rows.map(|row| Part { answer, resource: Some(&row.path), series: &row.series });
        self.filter.takes(&answer.pair.focus).then_some(whole).into_iter().chain(rows)
    }

    /// `None` if it was not collected, or has been discarded since the export began.
    pub(crate) fn read(&self, query: Query) -> Result<Option<Answer>> {
        match self.wait(self.client.read(query)) {
            Err(ClientError::NotCollected(_)) => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that `done` of `all` steps are done. Fails once the job has been cancelled.
    pub fn advance(&self, done: usize, all: usize) -> Result<()> {
        let mut state = self.state();
        (state.done, state.all) = (done, all);
        if state.is_cancelled { bail!("cancelled") } else { Ok(()) }
    }

    /// How many steps are done, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let state = self.state();
        (state.done, state.all)
    }

    /// Makes the format fail at its next step.
    pub fn cancel(&self) {
        self.state().is_cancelled = true;
    }

    /// Leaves a sentence for the user.
    pub fn note(&self, sentence: impl Into<String>) {
        self.state().notes.push(sentence.into());
    }

    /// Leaves a count for `--json`.
    pub fn count(&self, of: &'static str, count: u64) {
        self.state().counts.push((of, count));
    }

    /// The notes and the counts.
    pub fn outcome(&self) -> (Vec<String>, Vec<(&'static str, u64)>) {
        let state = self.state();
        (state.notes.clone(), state.counts.clone())
    }
}
