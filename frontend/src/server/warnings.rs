//! What is said at once, and not only in the report: the job may run for days.

use paradyn_datamgr::DataManager;
use paradyn_model::Pair;
use paradyn_model::batch::{SourceState, SourceStatus};
use paradyn_query::Store;

/// Gives each warning once.
pub struct Warnings {
    unrefused: Vec<Pair>,
    /// A broker fails for all nodes alike, so only its first trouble is told.
    has_told_of_examon: bool,
}

impl Warnings {
    /// For a run that was asked for `pairs`.
    pub fn about(pairs: Vec<Pair>) -> Self {
        Self { unrefused: pairs, has_told_of_examon: false }
    }

    pub fn take_new(&mut self, manager: &DataManager) -> Vec<String> {
        let mut new = Vec::new();
        self.unrefused.retain(|pair| {
            let reason = manager.instance(pair).and_then(|(instance, _)| instance.unavailable);
            new.extend(reason.iter().map(|reason| format!("cannot measure {pair}: {reason}")));
            reason.is_none()
        });
        let is_troubled = |source: &&SourceStatus| {
            source.state == SourceState::Degraded && source.name == "examon"
        };
        if !self.has_told_of_examon
            && let Some(source) = manager.daemons().flat_map(|it| &it.sources).find(is_troubled)
        {
            self.has_told_of_examon = true;
            new.push(format!("{}. The run goes on", source.detail));
        }
        new
    }
}
