//! Reading many histograms with the rows of every depth, in few calls and one at a time.

use std::collections::{BTreeSet, VecDeque};

use anyhow::{Context, Result};
use paradyn_api::{Answers, Client};
use paradyn_model::answer::{Answer, Query};
use paradyn_model::{Pair, Phase, Tree};

/// So many histograms share two calls. Four queries for each fit in a request, whatever the focus.
const BATCH: usize = 200;

pub struct Reader<'a> {
    client: &'a Client,
    batches: std::slice::Chunks<'a, (&'a Pair, &'a Phase)>,
    /// For each histogram that is left of the batch, the depths that `answers` has of it.
    depths: VecDeque<Vec<Option<usize>>>,
    answers: Option<Answers>,
}

impl<'a> Reader<'a> {
    pub fn new(client: &'a Client, wanted: &'a [(&'a Pair, &'a Phase)]) -> Self {
        Self { client, batches: wanted.chunks(BATCH), depths: VecDeque::new(), answers: None }
    }

    /// The next that was wanted, with its shallowest rows first. `None` if it was not collected, or
    /// has been discarded since the export began.
    pub async fn next(&mut self) -> Result<Option<Answer>> {
        if self.depths.is_empty() {
            self.ask().await?;
        }
        let (depths, answers) =
            self.depths.pop_front().zip(self.answers.as_mut()).context("all have been read")?;
        let (mut whole, mut rows) = (None, Vec::new());
        for depth in depths {
            whole = answers.next().await?;
            let level = whole.iter_mut().flat_map(|answer| answer.rows.drain(..));
            rows.extend(level.filter(|row| depth.is_none_or(|depth| row.path.depth() == depth)));
        }
        Ok(whole.map(|whole| Answer { rows, ..whole }))
    }

    /// The call tree comes whole. The others come a depth at a time, if with their buckets, so
    /// their totals first tell which depths there are.
    async fn ask(&mut self) -> Result<()> {
        let batch = self.batches.next().unwrap_or_default();
        let query = |&(pair, phase): &(&Pair, &Phase)| Query {
            phase: phase.name.clone(),
            ..Query::global(pair.clone())
        };
        let has_levels = |pair: &Pair| pair.by.is_some_and(|tree| tree != Tree::Calls);
        let split = batch.iter().filter(|it| has_levels(it.0));
        let split = split.map(|it| Query { totals_only: true, ..query(it) });
        let (mut totals, mut queries) = (self.client.read_each(split.collect()).await?, Vec::new());
        for wanted in batch {
            let depths = if has_levels(wanted.0) {
                let rows = totals.next().await?.into_iter().flat_map(|answer| answer.rows);
                let depths = BTreeSet::from_iter(rows.map(|row| row.path.depth()).chain([1]));
                depths.into_iter().map(Some).collect()
            } else {
                vec![None]
            };
            queries.extend(depths.iter().map(|&depth| Query { depth, ..query(wanted) }));
            self.depths.push_back(depths);
        }
        self.answers = Some(self.client.read_each(queries).await?);
        Ok(())
    }
}
