//! The labels on an answer.

use paradyn_model::answer::{PointState, Series};
use paradyn_model::{Interval, Label, Labels, Pair, Phase, Tree};

use crate::Store;
use crate::lookup::Found;

/// A note names this many gaps.
const GAPS_NAMED: usize = 3;

/// The labels that hold within `phase` for the data that `leaves` give for `pair`.
pub(crate) fn of(store: &dyn Store, pair: &Pair, phase: &Phase, leaves: &[&Found]) -> Labels {
    let mut labels = Vec::new();
    for instance in leaves.iter().map(|leaf| &leaf.instance) {
        labels.extend(instance.labels.iter());
        if store.catalog().get(&instance.pair.metric).is_some_and(|metric| metric.whole_node) {
            let estimate = pair.involves(Tree::Region).then_some(Label::Estimate);
            for label in [Label::WholeNode].into_iter().chain(estimate) {
                labels.extend(instance.enabled.iter().map(|span| (label, span)));
            }
        }
    }
    let within = |(label, span): (Label, Interval)| Some((label, span.overlap(phase.interval())?));
    labels.into_iter().filter_map(within).collect()
}

/// Marks the buckets in bridged gaps as partial. Returns a note, if there is such a gap.
pub(crate) fn mark_gaps(labels: &Labels, series: &mut Series) -> Option<String> {
    let gaps = Vec::from_iter(labels.spans(Label::Bridged));
    for (index, point) in (0..).zip(&mut series.points) {
        let start = series.start + series.width * index;
        let bucket = Interval::new(start, start + series.width);
        if let Some(point) = point
            && gaps.iter().any(|gap| gap.overlap(bucket).is_some())
        {
            point.state = PointState::Partial;
        }
    }
    let name =
        |gap: &Interval| format!("from {:.1} s to {:.1} s", gap.start.secs(), gap.end.secs());
    let mut named = Vec::from_iter(gaps.iter().take(GAPS_NAMED).map(name));
    named.extend((gaps.len() > GAPS_NAMED).then(|| format!("{} more", gaps.len() - GAPS_NAMED)));
    (!gaps.is_empty()).then(|| {
        format!(
            "There is a gap in the readings {}. The counters ran on, so the total includes it and \
             its buckets show the mean.",
            named.join(", ")
        )
    })
}
