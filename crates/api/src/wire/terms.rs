//! The terms of `model.proto`, and phases.

use paradyn_model::batch::{Offer, SourceState, SourceStatus};
use paradyn_model::{
    Interval, Label, Labels, Metric, Nanos, Operator, Pair, Phase, PhaseId, Reach, Style, Tunables,
};

use super::{WireError, each, try_each};
use crate::pb;

wire_enum!(Label: WholeNode, Estimate, Scaled, Bridged);
wire_enum!(Operator: Sum, Min, Max, Mean);
wire_enum!(SourceState: Idle, Active, Degraded, Unavailable);

impl From<Metric> for pb::Metric {
    fn from(metric: Metric) -> Self {
        let (style, formula) = match metric.style {
            Style::Counter => (pb::Style::Counter, String::new()),
            Style::Gauge => (pb::Style::Gauge, String::new()),
            Style::Derived(formula) => (pb::Style::Derived, formula.into()),
        };
        Self {
            name: metric.name,
            description: metric.description,
            unit: metric.unit.into(),
            style: style.into(),
            formula,
            operator: pb::Operator::from(metric.operator).into(),
            reach: each(metric.reach),
            whole_node: metric.whole_node,
            developer: metric.developer,
        }
    }
}

impl TryFrom<pb::Metric> for Metric {
    type Error = WireError;
    fn try_from(metric: pb::Metric) -> Result<Self, WireError> {
        Ok(Self {
            operator: metric.operator().try_into()?,
            style: match metric.style() {
                pb::Style::Counter => Style::Counter,
                pb::Style::Gauge => Style::Gauge,
                pb::Style::Derived => Style::Derived(metric.formula.try_into()?),
                pb::Style::Unspecified => return Err(WireError::Missing("style")),
            },
            name: metric.name,
            description: metric.description,
            unit: metric.unit.into(),
            reach: try_each(metric.reach)?,
            whole_node: metric.whole_node,
            developer: metric.developer,
        })
    }
}

impl From<Reach> for pb::Reach {
    fn from(Reach { tree, depth, overlapping }: Reach) -> Self {
        Self { tree: tree.to_string(), depth: depth as u32, overlapping }
    }
}

impl TryFrom<pb::Reach> for Reach {
    type Error = WireError;
    fn try_from(pb::Reach { tree, depth, overlapping }: pb::Reach) -> Result<Self, WireError> {
        Ok(Self { tree: tree.parse()?, depth: depth as usize, overlapping })
    }
}

impl From<Pair> for pb::Pair {
    fn from(Pair { metric, focus, by }: Pair) -> Self {
        let by = by.map(|tree| tree.to_string()).unwrap_or_default();
        Self { metric, focus: focus.to_string(), by }
    }
}

impl TryFrom<pb::Pair> for Pair {
    type Error = WireError;
    fn try_from(pb::Pair { metric, focus, by }: pb::Pair) -> Result<Self, WireError> {
        let by = (!by.is_empty()).then(|| by.parse()).transpose()?;
        Ok(Self { metric, focus: focus.parse()?, by })
    }
}

impl From<Interval> for pb::Interval {
    fn from(interval: Interval) -> Self {
        Self { start: interval.start.0, end: interval.end.0 }
    }
}

impl From<pb::Interval> for Interval {
    fn from(interval: pb::Interval) -> Self {
        Self::new(Nanos(interval.start), Nanos(interval.end))
    }
}

impl From<Tunables> for pb::Tunables {
    fn from(tunables: Tunables) -> Self {
        Self { values: tunables.values().into_iter().collect() }
    }
}

impl From<pb::Tunables> for Tunables {
    fn from(tunables: pb::Tunables) -> Self {
        Self::restore(tunables.values)
    }
}

impl From<SourceStatus> for pb::SourceStatus {
    fn from(SourceStatus { name, state, detail, counts }: SourceStatus) -> Self {
        let counts = counts.into_iter().collect();
        Self { name, state: pb::SourceState::from(state).into(), detail, counts }
    }
}

impl TryFrom<pb::SourceStatus> for SourceStatus {
    type Error = WireError;
    fn try_from(source: pb::SourceStatus) -> Result<Self, WireError> {
        let (state, counts) = (source.state().try_into()?, source.counts.into_iter().collect());
        Ok(Self { state, name: source.name, detail: source.detail, counts })
    }
}

impl From<Offer> for pb::Offer {
    fn from(Offer { metrics, notes }: Offer) -> Self {
        Self { metrics: each(metrics), notes }
    }
}

impl TryFrom<pb::Offer> for Offer {
    type Error = WireError;
    fn try_from(pb::Offer { metrics, notes }: pb::Offer) -> Result<Self, WireError> {
        Ok(Self { metrics: try_each(metrics)?, notes })
    }
}

pub(super) fn label_spans(labels: &Labels) -> Vec<pb::LabelSpan> {
    let span = |(label, interval): (Label, Interval)| pb::LabelSpan {
        label: pb::Label::from(label).into(),
        interval: Some(interval.into()),
    };
    labels.iter().map(span).collect()
}

pub(super) fn known_labels(spans: Vec<pb::LabelSpan>) -> Labels {
    let known = |span: pb::LabelSpan| Some((span.label().try_into().ok()?, span.interval?.into()));
    spans.into_iter().filter_map(known).collect()
}

impl From<Phase> for pb::Phase {
    fn from(Phase { id, name, start, end }: Phase) -> Self {
        Self { id: id.0, name, start: start.0, end: end.map(|end| end.0) }
    }
}

impl From<pb::Phase> for Phase {
    fn from(pb::Phase { id, name, start, end }: pb::Phase) -> Self {
        Self { id: PhaseId(id), name, start: Nanos(start), end: end.map(Nanos) }
    }
}
