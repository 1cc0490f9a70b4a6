//! What must be said beside a figure.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Interval, Spans};

/// Past this many spans of one label the nearest are joined, which labels more and never less.
const MOST_SPANS: usize = 256;

/// How a figure differs from an exact count of the program's own doings. It prints as people read it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum Label {
    /// It covers the whole node, other jobs included.
    #[strum(serialize = "whole node")]
    WholeNode,
    /// It was apportioned, not measured.
    #[strum(serialize = "estimate")]
    Estimate,
    /// The counter ran for part of the time, and was scaled up to all of it.
    #[strum(serialize = "multiplexed and scaled")]
    Scaled,
    /// Readings failed to come. The amount in that time is known, and its course is not.
    #[strum(serialize = "gap bridged")]
    Bridged,
}

/// Labels, each with the time that it holds for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Labels(BTreeMap<Label, Spans>);

impl Labels {
    /// Makes `label` hold for `interval`.
    pub fn insert(&mut self, label: Label, interval: Interval) {
        if !interval.is_empty() {
            let spans = self.0.entry(label).or_default();
            spans.insert(interval);
            spans.coarsen(MOST_SPANS);
        }
    }

    /// Each label with each of its intervals.
    pub fn iter(&self) -> impl Iterator<Item = (Label, Interval)> {
        self.0.iter().flat_map(|(&label, spans)| spans.iter().map(move |span| (label, span)))
    }

    /// The labels that hold for any time.
    pub fn kinds(&self) -> impl Iterator<Item = Label> {
        self.0.keys().copied()
    }

    /// The time for which `label` holds.
    pub fn spans(&self, label: Label) -> impl Iterator<Item = Interval> {
        self.0.get(&label).into_iter().flat_map(Spans::iter)
    }
}

impl FromIterator<(Label, Interval)> for Labels {
    fn from_iter<I: IntoIterator<Item = (Label, Interval)>>(all: I) -> Self {
        let mut labels = Self::default();
        all.into_iter().for_each(|(label, interval)| labels.insert(label, interval));
        labels
    }
}
