//! The task graphs that an instance of `task_graph` keeps.

use std::collections::BTreeMap;
use std::sync::Arc;

use paradyn_model::batch::{CollectionId, TaskGraphNews};
use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::{Focus, Pair, PhaseId};

use crate::{QueryError, Store};

/// Task graphs as they came in. Each collection starts from nothing, so they are kept apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeptGraphs {
    /// The latest summary, by collection and process.
    pub summaries: BTreeMap<(CollectionId, String), Summary>,
    /// Nodes and edges, in the order of their arrival.
    pub pieces: Vec<(CollectionId, Arc<Records>)>,
    /// Nodes that came but did not fit.
    pub refused_nodes: u64,
}

impl KeptGraphs {
    /// Takes in `news`, and keeps its nodes until the job has `most_nodes`.
    pub fn take_in(&mut self, news: TaskGraphNews, most_nodes: usize) {
        for summary in news.summaries {
            self.summaries.insert((news.id, summary.process.clone()), summary);
        }
        let kept: usize = self.pieces.iter().map(|(_, piece)| piece.nodes.len()).sum();
        let mut room = most_nodes.saturating_sub(kept);
        for mut piece in news.records {
            let (came, has_room) = (piece.nodes.len(), room > 0);
            piece.nodes.truncate(room);
            room -= piece.nodes.len();
            self.refused_nodes += (came - piece.nodes.len()) as u64;
            if has_room {
                self.pieces.push((news.id, Arc::new(piece)));
            }
        }
    }

    /// How many nodes were not kept, here or in the processes.
    pub fn dropped_nodes(&self) -> u64 {
        self.summaries
            .values()
            .fold(self.refused_nodes, |all, s| all.saturating_add(s.dropped_nodes))
    }
}

/// What `task_graph` on `focus` has collected over the whole run.
pub fn task_graphs(store: &dyn Store, focus: Focus) -> Result<Arc<KeptGraphs>, QueryError> {
    let (_, pair) = store.catalog().check(&Pair::new("task_graph", focus))?;
    let recording = store.recording(&pair, PhaseId::GLOBAL).map_err(QueryError::Store)?;
    let missing = || QueryError::not_collected(store, &pair, &store.phases().all()[0]);
    let graphs = recording.ok_or_else(missing)?.graphs;
    match store.instance(&pair).and_then(|(instance, _)| instance.unavailable) {
        Some(reason) if graphs.summaries.is_empty() => {
            Err(QueryError::NotCollected { pair, detail: format!(": {reason}") })
        }
        _ => Ok(graphs),
    }
}
