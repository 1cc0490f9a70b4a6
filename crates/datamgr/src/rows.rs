//! The rows and tallies that come with a reading.

use paradyn_histogram::{Kind, rise};
use paradyn_model::batch::{Mark, Rows, Tally};
use paradyn_model::{Interval, ResourceId};
use rustc_hash::FxHashMap;

use crate::daemons::Daemon;
use crate::instance::{Component, Instance};

/// One component's last running totals.
#[derive(Debug, Default)]
pub(crate) struct RowTotals {
    rows: FxHashMap<ResourceId, f64>,
    tallies: FxHashMap<(Option<ResourceId>, Mark), f64>,
}

impl Instance {
    /// Turns rows in the numbering of `from` into our own, and running totals into amounts.
    pub(crate) fn row_values(
        &mut self,
        component: Component,
        from: &Daemon,
        rows: &Rows,
    ) -> Vec<(ResourceId, f64)> {
        let totals = self.row_totals.entry(component).or_default();
        let row = |(&id, &value): (&ResourceId, &f64)| {
            let id = from.translate(id).filter(|_| value.is_finite())?;
            match self.kind {
                Kind::Counter => Some((id, rise(totals.rows.entry(id).or_default(), value))),
                Kind::Gauge => Some((id, value)),
            }
        };
        rows.resources.iter().zip(&rows.values).filter_map(row).collect()
    }

    /// Adds the rows and tallies of a reading for `interval`.
    pub(crate) fn take_rows(
        &mut self,
        component: Component,
        from: &Daemon,
        interval: Interval,
        rows: &Rows,
    ) {
        let values = self.row_values(component, from, rows);
        self.recordings.add_rows(self.kind, interval, &values);

        let totals = self.row_totals.entry(component).or_default();
        let tally = |tally: &Tally| {
            let row = match tally.row {
                Some(row) => Some(from.translate(row)?),
                None => None,
            };
            let mark = match tally.mark {
                Mark::Culprit(thread) => Mark::Culprit(from.translate(thread)?),
                other => other,
            };
            let total = rise(totals.tallies.entry((row, mark)).or_default(), tally.total);
            (total > 0.0).then_some(Tally { row, mark, total })
        };
        let finite = rows.tallies.iter().filter(|tally| tally.total.is_finite());
        let amounts: Vec<_> = finite.filter_map(tally).collect();
        if !amounts.is_empty() {
            self.recordings.add_tallies(interval, &amounts);
        }
    }
}
