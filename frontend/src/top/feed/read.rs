//! The questions that each page takes. A page that is not open costs nothing.

use anyhow::Result;
use futures_util::future::try_join_all;
use paradyn_api::Client;
use paradyn_model::answer::{Answer, Query};
use paradyn_model::{Pair, Phases, Tree};

use crate::commands::report::Reader;
use crate::top::state::{Basics, Column, Content, Page, Rows, Snapshot, Wanted, overview_pairs};
use crate::view::report::NEGLIGIBLE;

/// A table has at most this many rows. Its filter searches the rest.
const MOST_ROWS: usize = 500;
/// Of ranks and threads the smallest matter as much as the largest.
const MOST_MACHINE_ROWS: usize = 4096;
const OVERVIEW_ROWS: usize = 16;

/// The columns that stand beside `cpu` by a tree: their metrics and headings.
const BESIDE_CPU: &[(Tree, &str, &str)] = &[
    (Tree::Code, "cpu_inclusive", "inclusive"),
    (Tree::Machine, "sync_wait", "waiting"),
    (Tree::Machine, "mpi_time", "in MPI"),
];

pub async fn snapshot(client: &Client, wanted: Wanted) -> Result<Snapshot> {
    let (status, phases, metrics, diagnosis) =
        tokio::try_join!(client.status(), client.phases(), client.metrics(), client.diagnosis())?;
    let phases = Phases::restore(phases).unwrap_or_default();
    // The archive of a front end that was killed may lack the last phases.
    let phase = phases.find(&wanted.phase).unwrap_or(&phases.all()[0]).clone();
    let basics =
        Basics { status, phases, phase, catalog: metrics.into_iter().collect(), diagnosis };
    let content = Source { reader: Reader { client, phase: &basics.phase }, basics: &basics };
    let content = match content.of(&wanted).await {
        Ok(content) => content,
        Err(error) if super::is_gone(&error) => return Err(error),
        Err(error) => Content::Refused(format!("{error:#}")),
    };
    Ok(Snapshot { wanted, basics, content })
}

struct Source<'a> {
    reader: Reader<'a>,
    basics: &'a Basics,
}

impl Source<'_> {
    async fn of(&self, wanted: &Wanted) -> Result<Content> {
        Ok(match &wanted.page {
            Page::Overview => {
                let tables = overview_pairs().map(|pair| self.rows(pair, OVERVIEW_ROWS, ""));
                let tables = try_join_all(tables).await?.into_iter().flatten();
                Content::Overview {
                    tables: tables.filter(|rows| !rows.answer.rows.is_empty()).collect(),
                    efficiency: self.reader.efficiency(&self.basics.status.daemons).await?,
                }
            }
            Page::Table(pair) => {
                let most =
                    if pair.by == Some(Tree::Machine) { MOST_MACHINE_ROWS } else { MOST_ROWS };
                match self.rows(pair.clone(), most, &wanted.filter).await? {
                    Some(rows) => Content::Table(Box::new(rows)),
                    None => Content::NotCollected,
                }
            }
            Page::Plot { pair, .. } => match self.reader.ask(self.whole(pair)).await? {
                Some(answer) => Content::Plot(Box::new(answer)),
                None => Content::NotCollected,
            },
            Page::Plots => {
                let queries = wanted.pairs.iter().map(|pair| self.whole(pair)).collect();
                let answers = self.reader.client.read_all(queries).await?;
                Content::Plots(wanted.pairs.iter().cloned().zip(answers).collect())
            }
            Page::Finding(_) | Page::Health | Page::Help => Content::Basics,
        })
    }

    fn query(&self, pair: Pair) -> Query {
        Query { phase: self.basics.phase.name.clone(), ..Query::global(pair) }
    }

    fn whole(&self, pair: &Pair) -> Query {
        Query { limit: 1, ..self.query(pair.clone()) }
    }

    async fn rows(&self, pair: Pair, most: usize, filter: &str) -> Result<Option<Rows>> {
        let limit = if filter.is_empty() { most } else { usize::MAX };
        let reach = self.basics.catalog.get(&pair.metric).and_then(|it| it.reach_in(Tree::Machine));
        let is_of_ranks = pair.by == Some(Tree::Machine)
            && self.basics.has_ranks()
            && pair.focus.path(Tree::Machine).is_none()
            && reach.is_some_and(|reach| reach.depth >= 2);
        let query = Query { limit, depth: is_of_ranks.then_some(2), ..self.query(pair) };
        let Some(mut answer) = self.reader.ask(query).await? else { return Ok(None) };
        if !filter.is_empty() {
            let filter = filter.to_lowercase();
            let has = |name: String| name.to_lowercase().contains(&filter);
            answer.rows.retain(|row| row.path.segments.iter().any(|it| has(it.text())));
            answer.row_count = answer.rows.len();
        }
        answer.rows.truncate(most);
        let beside = (BESIDE_CPU.iter())
            .filter(|(tree, ..)| answer.pair.metric == "cpu" && answer.pair.by == Some(*tree))
            .map(|(_, metric, heading)| self.column(&answer, metric, heading));
        let columns = try_join_all(beside).await?.into_iter().flatten().collect();
        Ok(Some(Rows { answer, columns }))
    }

    /// Another metric for the same rows, if it has anything to say about the same time.
    async fn column(
        &self,
        rows: &Answer,
        metric: &str,
        heading: &'static str,
    ) -> Result<Option<Column>> {
        let pair = rows.pair.with_metric(metric);
        let depth = rows.rows.iter().map(|row| row.path.depth()).max();
        if depth.is_none() || self.basics.catalog.check(&pair).is_err() {
            return Ok(None);
        }
        let other = self.reader.ask(Query { depth, totals_only: true, ..self.query(pair) }).await?;
        let other = other.filter(|Answer { series, .. }| {
            series.measured.0.abs_diff(rows.series.measured.0) < NEGLIGIBLE.0
                && series.total.is_some_and(|total| total > 0.0)
        });
        Ok(other.map(|other| {
            let totals = other.rows.into_iter().filter_map(|it| Some((it.path, it.series.total?)));
            Column { heading, totals: totals.collect() }
        }))
    }
}
