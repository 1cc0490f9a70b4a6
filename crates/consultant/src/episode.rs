//! When a symptom shows, and whether the evidence for it is strong enough.

use std::ops::Range;

use paradyn_model::diagnosis::Verdict;

/// Standard errors by which a mean must clear the threshold while the run goes on.
const CONFIDENCE: f64 = 2.0;
/// The spread of epochs that is assumed until they show their own. It counts as one more epoch, so
/// that a few that happen to agree prove little.
const PRIOR_SPREAD: f64 = 0.15;
/// The fewest samples that a second of a share rests on.
const SAMPLES_A_SECOND: f64 = 199.0;
/// A spell with less than this part of the excess of the largest is taken for noise.
const LEAST_SPELL: f64 = 0.15;

/// One epoch of a symptom.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub seconds: f64,
    /// `None` if it was not measured.
    pub share: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    pub verdict: Verdict,
    /// The epochs from the symptom's first spell to its last. All of them if it has none.
    pub epochs: Range<usize>,
}

/// Tests whether the symptom lies above `threshold` for some stretch of time. If the time
/// `is_over`, nothing more is to come, and only the error of sampling is left in doubt.
pub fn find(epochs: &[Observation], threshold: f64, is_over: bool) -> Episode {
    let all = 0..epochs.len();
    let core = strongest(epochs, threshold).unwrap_or(all.clone());
    let Some((level, error)) = estimate(&epochs[core.clone()], is_over) else {
        return Episode { verdict: Verdict::Unknown, epochs: all };
    };
    if level - error < threshold {
        let is_below =
            estimate(epochs, is_over).is_some_and(|(all, error)| all + error < threshold);
        let verdict = if is_below || is_over { Verdict::False } else { Verdict::Unknown };
        return Episode { verdict, epochs: all };
    }
    // A step from nothing to `level` is best placed where it passes half of that.
    let half = level / 2.0;
    let body = strongest(epochs, half).unwrap_or(core);
    let spells = spells(epochs, half);
    let largest = spells.iter().map(|&(_, excess)| excess).fold(0.0, f64::max);
    let spells = spells.into_iter().filter(|&(_, excess)| excess >= LEAST_SPELL * largest);
    let hull = spells.fold(body, |a, (b, _)| a.start.min(b.start)..a.end.max(b.end));
    // What was not measured next to a spell is more likely a part of it than not.
    let is_known = |epoch: &Observation| epoch.share.is_some();
    let end = if epochs[hull.end..].iter().any(is_known) { hull.end } else { all.end };
    let start = if epochs[..hull.start].iter().any(is_known) { hull.start } else { 0 };
    Episode { verdict: Verdict::True, epochs: start..end }
}

/// The mean share of the epochs that were measured.
pub fn mean(epochs: &[Observation]) -> Option<f64> {
    let seconds: f64 = measured(epochs).map(|(seconds, _)| seconds).sum();
    (seconds > 0.0).then(|| measured(epochs).map(|(s, share)| s * share).sum::<f64>() / seconds)
}

/// The mean, and how far the truth may be from it.
fn estimate(epochs: &[Observation], is_over: bool) -> Option<(f64, f64)> {
    let mean = mean(epochs)?;
    let count = measured(epochs).count() as f64;
    let seconds: f64 = measured(epochs).map(|(seconds, _)| seconds).sum();
    if is_over {
        return Some((
            mean,
            ((mean * (1.0 - mean)).max(0.0) / (SAMPLES_A_SECOND * seconds)).sqrt(),
        ));
    }
    let squares: f64 = measured(epochs).map(|(s, share)| s * (share - mean).powi(2)).sum();
    let variance = squares / seconds + PRIOR_SPREAD.powi(2) / count;
    Some((mean, CONFIDENCE * (variance / count).sqrt()))
}

fn measured(epochs: &[Observation]) -> impl Iterator<Item = (f64, f64)> {
    epochs.iter().filter_map(|epoch| Some((epoch.seconds, epoch.share?)))
}

fn excess(epoch: &Observation, level: f64) -> f64 {
    epoch.share.map_or(0.0, |share| (share - level) * epoch.seconds)
}

/// The run of epochs with the largest sum above `level`, if any lies above it.
fn strongest(epochs: &[Observation], level: f64) -> Option<Range<usize>> {
    let (mut best, mut best_sum, mut start, mut sum) = (None, 0.0, 0, 0.0);
    for (index, epoch) in epochs.iter().enumerate() {
        if sum <= 0.0 {
            (start, sum) = (index, 0.0);
        }
        sum += excess(epoch, level);
        if sum > best_sum {
            (best, best_sum) = (Some(start..index + 1), sum);
        }
    }
    best
}

/// Each unbroken run of epochs above `level`, with its sum above it.
fn spells(epochs: &[Observation], level: f64) -> Vec<(Range<usize>, f64)> {
    let mut spells: Vec<(Range<usize>, f64)> = Vec::new();
    let excesses = epochs.iter().map(|epoch| excess(epoch, level)).enumerate();
    for (index, excess) in excesses.filter(|&(_, excess)| excess > 0.0) {
        match spells.last_mut() {
            Some((spell, sum)) if spell.end == index => {
                (spell.end, *sum) = (index + 1, *sum + excess)
            }
            _ => spells.push((index..index + 1, excess)),
        }
    }
    spells
}
