//! How far a figure can lie from that of the same program on a quiet machine.
//!
//! There is random error, which can go either way, and delay by other processes, which only adds.
//! The first comes from sampling, from the scatter of the figure's own buckets and from a
//! machine's drift. The second is bounded by what the run measured.

use paradyn_model::answer::Series;

use crate::Run;

/// A change must exceed so many standard deviations. Hundreds of rows are tested at once.
const DEVIATIONS: f64 = 3.0;
/// The standard deviation of a quiet machine's speed from run to run: clock, placement, caches.
const DRIFT: f64 = 0.03;
/// What neighbours add to that through shared cores and caches, when they run throughout.
const CROWDED_DRIFT: f64 = 0.07;

/// A measured value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Figure {
    pub value: f64,
    /// The standard deviation of its random error.
    pub deviation: f64,
    /// The least and the most of it that is due to other processes, the tool included.
    pub excess: (f64, f64),
    /// Whether it was scaled up from part of the time.
    pub is_estimate: bool,
}

impl Figure {
    /// `value`, with independent errors of these standard deviations.
    pub fn new(value: f64, errors: &[f64], excess: (f64, f64)) -> Self {
        let deviation = errors.iter().map(|error| error * error).sum::<f64>().sqrt();
        Self { value, deviation, excess, is_estimate: false }
    }

    /// The least and the most that `after` can exceed this by on a quiet machine.
    pub fn range_to(self, after: Self) -> (f64, f64) {
        let (change, random) =
            (after.value - self.value, DEVIATIONS * self.deviation.hypot(after.deviation));
        let least = change - after.excess.1 + self.excess.0 - random;
        (least, change - after.excess.0 + self.excess.1 + random)
    }
}

/// What other processes did to a run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Disturbance {
    /// The least and the most elapsed seconds that they cost it.
    pub delay: (f64, f64),
    /// The standard deviation of its speed, as a share.
    pub drift: f64,
}

impl Disturbance {
    /// A run is held up only while one of its threads is ready without a CPU, and by others only
    /// while they run. It is surely held up only while all its threads are: the others may have
    /// had nothing to do.
    pub fn of(run: &Run) -> Self {
        let (threads, waited) = (run.threads(), run.total("runqueue_wait").unwrap_or(0.0));
        let others = run.total("node_busy").zip(run.total("cpu"));
        let others = others.map(|(node, own)| (node - own).max(0.0));
        let most = others.map_or(waited, |others| others.min(waited));
        let least = (most - (threads - 1.0) * run.running()).max(0.0);
        let needed = run.total("cpu_work").unwrap_or(0.0) / threads;
        let most = most.min(run.running() - needed).max(0.0);
        let crowding = if most > 0.0 { (2.0 * most / run.elapsed).min(1.0) } else { 0.0 };
        Self { delay: (least.min(most), most), drift: DRIFT + CROWDED_DRIFT * crowding }
    }
}

/// The standard deviation of a counter's total, if its buckets vary independently about a smooth
/// course. The median step between neighbours ignores bursts and changes of phase.
pub(crate) fn scatter(series: &Series) -> f64 {
    let amounts = series.points.iter().map(|it| it.map(|point| point.value * series.width.secs()));
    let amounts = Vec::from_iter(amounts);
    let steps = amounts.windows(2).filter_map(|two| Some((two[1]? - two[0]?).abs()));
    let mut steps = Vec::from_iter(steps);
    steps.sort_by(f64::total_cmp);
    // For normal errors the median step is 0.954 of one bucket's standard deviation.
    steps.get(steps.len() / 2).map_or(0.0, |median| median / 0.954 * (steps.len() as f64).sqrt())
}
