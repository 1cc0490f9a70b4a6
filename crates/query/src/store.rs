//! What a run, live or saved, offers to its readers.

use std::sync::Arc;

use paradyn_histogram::{Breakdown, Frontier, Histogram, Tallies};
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{InstanceStatus, Status};
use paradyn_model::{Catalog, Nanos, Pair, PhaseId, Phases, Resources, Tunables};

use crate::KeptGraphs;

/// Data that is there but cannot be read.
pub type StoreError = Box<dyn std::error::Error + Send + Sync>;

/// One instance's data in one phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The pair as a whole.
    pub histogram: Histogram,
    /// Its rows, if the pair is a breakdown. Shared, so that a reader's copy costs little.
    pub breakdown: Option<Arc<Breakdown>>,
    /// Its durations and culprits.
    pub tallies: Arc<Tallies>,
    /// Its task graphs, which only the global phase has.
    pub graphs: Arc<KeptGraphs>,
}

/// Tells one state of a recording from every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    /// Differs between a recording that was freed and a later one for the same pair and phase.
    pub serial: u64,
    /// Rises with each change.
    pub changes: u64,
    /// Levels that have not settled show up to this time, which moves on without any new data.
    pub shown_until: Nanos,
}

/// The data of one run.
pub trait Store {
    /// The run, its daemons and its instances.
    fn status(&self) -> Status;
    /// The metrics.
    fn catalog(&self) -> &Catalog;
    /// The resources.
    fn resources(&self) -> &Resources;
    /// The phases.
    fn phases(&self) -> &Phases;
    /// The tunables.
    fn tunables(&self) -> &Tunables;
    /// The paths whose resources get no row in a breakdown, unless its focus names them.
    fn exclusions(&self) -> &[String];
    /// The latest diagnosis, if a consultant has published one.
    fn diagnosis(&self) -> Option<&Arc<Diagnosis>>;
    /// The pairs of `metric` that have an instance.
    fn pairs_of(&self, metric: &str) -> Vec<&Pair>;
    /// Those of them that are breakdowns. Every answer asks for these.
    fn breakdowns_of(&self, metric: &str) -> Vec<&Pair> {
        self.pairs_of(metric).into_iter().filter(|pair| pair.by.is_some()).collect()
    }
    /// The instance of `pair`, and how far its data can be trusted.
    fn instance(&self, pair: &Pair) -> Option<(InstanceStatus, Frontier)>;
    /// The version of a recording, if it exists. Costs far less than the recording.
    fn version(&self, pair: &Pair, phase: PhaseId) -> Option<Version>;
    /// The data of `pair` in `phase`.
    fn recording(&self, pair: &Pair, phase: PhaseId) -> Result<Option<Recording>, StoreError>;
}
