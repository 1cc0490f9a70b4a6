//! The part of a plot that is in sight. It is kept as times, so a fold does not move it.

use paradyn_model::Nanos;
use paradyn_model::answer::Series;

const FEWEST_BUCKETS: u64 = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Zoom {
    /// `None` for all of it.
    span: Option<Nanos>,
    /// `None` follows the latest data.
    end: Option<Nanos>,
}

fn length(series: &Series) -> Nanos {
    series.width * series.points.len() as u64
}

impl Zoom {
    pub fn is_on(self) -> bool {
        self.span.is_some()
    }

    pub fn closer(&mut self, series: &Series) {
        let half = Nanos(self.span.unwrap_or(length(series)).0 / 2);
        self.span = Some(half.max(series.width * FEWEST_BUCKETS)).filter(|&it| it < length(series));
    }

    pub fn farther(&mut self, series: &Series) {
        // Halving has rounded down, and a live run has grown since.
        self.span = self.span.map(|span| span * 2).filter(|&span| span * 4 < length(series) * 3);
        self.end = self.end.filter(|_| self.is_on());
    }

    /// Moves by half of what is in sight.
    pub fn pan(&mut self, series: &Series, is_later: bool) {
        let Some(span) = self.span else { return };
        let (last, step) = (series.start + length(series), Nanos(span.0 / 2));
        let end = self.end.unwrap_or(last).max(series.start + span);
        let end = if is_later { end + step } else { end - step };
        self.end = Some(end.max(series.start + span)).filter(|&end| end < last);
    }

    /// The buckets in sight. The total is still that of all.
    pub fn apply(self, series: &Series) -> Series {
        let (all, width) = (series.points.len(), series.width.0.max(1));
        let count = self.span.map_or(all, |span| span.0.div_ceil(width) as usize).min(all);
        let after = self.end.map_or(all, |end| (end - series.start).0.div_ceil(width) as usize);
        let first = after.clamp(count, all) - count;
        let start = series.start + series.width * first as u64;
        Series { start, points: series.points[first..first + count].to_vec(), ..*series }
    }
}
