//! What a metric is.

use serde::{Deserialize, Serialize};

use crate::{Formula, Tree, Unit};

/// Something that can be measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// What users call it.
    pub name: String,
    /// One sentence on what it measures.
    pub description: String,
    /// The unit of a counter's amount or a gauge's level.
    pub unit: Unit,
    /// How its values behave in time.
    pub style: Style,
    /// How the values of several daemons become one.
    pub operator: Operator,
    /// The trees that can constrain or split it.
    pub reach: Vec<Reach>,
    /// Whether it measures the node and not the job, and so counts once a host, however many
    /// daemons are there. A region gets an estimated part of it.
    pub whole_node: bool,
    /// Whether it is about the tool itself, and hidden from lists unless asked for.
    pub developer: bool,
}

/// How a metric's values behave in time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Style {
    /// Accumulates; shown as a rate with a total.
    Counter,
    /// A level.
    Gauge,
    /// A formula over the rates and levels of other metrics, worked out after aggregation.
    Derived(Formula),
}

/// How the values of several daemons become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    /// Their sum.
    Sum,
    /// The smallest.
    Min,
    /// The largest.
    Max,
    /// Their mean, weighted by each daemon's number of processes.
    Mean,
}

/// How far down one tree a metric has a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The tree.
    pub tree: Tree,
    /// The most segments below the tree's root that a path may have.
    pub depth: usize,
    /// Whether resources of one depth can share a value, so that their sum means nothing.
    pub overlapping: bool,
}

impl Metric {
    /// How far down `tree` the metric has a meaning, if it has one there.
    pub fn reach_in(&self, tree: Tree) -> Option<Reach> {
        self.reach.iter().copied().find(|reach| reach.tree == tree)
    }

    /// Whether it accumulates.
    pub fn is_counter(&self) -> bool {
        self.style == Style::Counter
    }

    /// One bucket's value for people to read: a rate for a counter, otherwise a level.
    pub fn level(&self, value: f64) -> String {
        if self.is_counter() { self.unit.rate(value) } else { self.unit.amount(value) }
    }
}
