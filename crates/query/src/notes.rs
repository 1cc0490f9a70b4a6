//! What a reader should know about an answer.

use std::collections::BTreeSet;

use paradyn_model::answer::Series;
use paradyn_model::batch::SourceState;
use paradyn_model::{Focus, Metric, Nanos, Pair, Path, Phase, Tree};

use crate::Store;
use crate::lookup::{self, Found};

/// Less time than this goes missing at the ends of any collection.
const NEGLIGIBLE: Nanos = Nanos::from_millis(1500);
/// Sampling error alone leaves a few samples, or a few percent, unplaced.
const UNPLACED_SHARE: f64 = 0.1;
const UNPLACED_SECONDS: f64 = 0.1;

/// If a path of `focus` matches no resource, a sentence that says so, with the nearest names.
pub fn absent_resource(store: &dyn Store, focus: &Focus) -> Option<String> {
    let resources = store.resources();
    let path = resources.absent(focus)?;
    let nearest = resources.nearest(path);
    let seen = if path.tree == Tree::Code { " in a sample" } else { "" };
    Some(match store.phases().current().end {
        None => format!("{path} has not appeared yet{seen}; the pair waits for it.{nearest}"),
        Some(_) => format!("{path} never appeared{seen}.{nearest}"),
    })
}

/// Why the data that `found` gives for `pair` is missing or too low, and where it comes from.
pub(crate) fn about(store: &dyn Store, pair: &Pair, phase: &Phase, found: &Found) -> Vec<String> {
    let held = &found.instance.pair;
    let Some(metric) = store.catalog().get(&held.metric) else { return Vec::new() };
    if let Some(reason) = &found.instance.unavailable {
        return vec![format!("{} is unavailable: {reason}", metric.name)];
    }
    let series = found.series();
    let has_data = series.total.is_some() && store.resources().absent(&pair.focus).is_none();
    let narrowed = has_data && found.within.is_some() && pair.by.is_none();
    let wanted = pair.with_metric(&metric.name);
    let notes = [
        shortfall(found, metric, phase),
        found.instance.note.clone(),
        unplaced(store, &wanted, phase),
        longer(store, metric, &wanted, phase, &series).filter(|_| *held == wanted),
        narrowed.then(|| format!("Taken from the breakdown `{held}`.")),
        (narrowed && series.points.is_empty())
            .then(|| "Only its total was kept. Enable the pair itself to see it over time.".into()),
    ];
    let troubles = series.total.is_none().then(|| troubles(store));
    notes.into_iter().flatten().chain(troubles.into_iter().flatten()).collect()
}

/// What is wrong with the sources that are degraded now, which may be why there is no data.
fn troubles(store: &dyn Store) -> BTreeSet<String> {
    let sources = store.status().daemons.into_iter().flat_map(|daemon| daemon.sources);
    let degraded = sources.filter(|source| source.state == SourceState::Degraded);
    degraded.map(|source| format!("The source `{}` says: {}", source.name, source.detail)).collect()
}

fn shortfall(found: &Found, metric: &Metric, phase: &Phase) -> Option<String> {
    if found.is_partial() {
        return Some(
            "Some daemon's data is late or lost, or could not be read, so the figures are incomplete.".into(),
        );
    }
    let spells = found.instance.enabled.iter().filter_map(|spell| spell.overlap(phase.interval()));
    let enabled = spells.fold(Nanos::ZERO, |sum, spell| sum + spell.length());
    let missed = enabled - found.coverage().into_iter().fold(Nanos::ZERO, |sum, time| sum + time);
    // A gauge is missing whenever its resource does not exist, which is no fault.
    (metric.is_counter() && missed > NEGLIGIBLE).then(|| {
        format!("Nothing was measured for {:.1} s of the time that it was enabled.", missed.secs())
    })
}

/// Time that samples did not place is missing from every function.
fn unplaced(store: &dyn Store, pair: &Pair, phase: &Phase) -> Option<String> {
    let is_sampled =
        pair.metric.starts_with("cpu") && (pair.involves(Tree::Code) || pair.involves(Tree::Calls));
    let cpu = store.catalog().get("cpu").filter(|_| is_sampled)?;
    let all = Pair::new("cpu", pair.focus.without(Tree::Code)).by(Tree::Code);
    let found = lookup::find(store, cpu, &all, phase).ok()?;
    let rows = store.resources().matching(&Path::literal(Tree::Code, ["[unknown]"]));
    let unknown = found.rows_series(&rows).total?;
    let share = unknown / found.series().total?;
    (share > UNPLACED_SHARE && unknown > UNPLACED_SECONDS).then(|| {
        format!(
            "{:.0}% of cpu is in /Code/[unknown], so functions read too low. Samples were lost, or \
             tasks ended between samples: for short ones, raise the tunable sample_rate.",
            share * 100.0
        )
    })
}

/// A pair that was enabled for a while shows only that while, though a breakdown may have more.
fn longer(
    store: &dyn Store,
    metric: &Metric,
    pair: &Pair,
    phase: &Phase,
    own: &Series,
) -> Option<String> {
    let other = lookup::find_in_breakdowns(store, metric, pair, phase).ok()??;
    let Series { total, measured, .. } = other.series();
    let total = metric.unit.amount(total.filter(|_| measured > own.measured + NEGLIGIBLE)?);
    Some(format!(
        "This covers only the time for which the pair itself was enabled. The breakdown `{}` has \
         {total} over {:.2} s.",
        other.instance.pair,
        measured.secs()
    ))
}
