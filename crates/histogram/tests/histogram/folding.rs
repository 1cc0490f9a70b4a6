//! Spreading entries over buckets, and folding them.

use paradyn_histogram::{Entry, Grid, Histogram, Kind};
use proptest::prelude::*;

use crate::*;

fn empty(capacity: usize) -> Histogram {
    Histogram::new(Grid::new(ms(0), ms(100), capacity), ms(0))
}

fn sums(histogram: &Histogram) -> Vec<f64> {
    histogram.buckets().iter().map(|bucket| bucket.sum).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_bucket_holds_its_share_of_each_entry_however_often_it_has_folded(
        capacity in 1..9usize,
        entries in prop::collection::vec((0..3000u64, 1..900u64, 0..1000u32), 1..30),
    ) {
        let mut histogram = empty(capacity);
        let mut by_millisecond = vec![0.0; 4000];
        for &(start, length, amount) in &entries {
            histogram.fold_to_reach(ms(start + length));
            histogram.add(Entry::amount(span(start, start + length), amount.into()));
            let covered = &mut by_millisecond[start as usize..][..length as usize];
            covered.iter_mut().for_each(|sum| *sum += f64::from(amount) / length as f64);
        }
        let expected = by_millisecond.chunks((histogram.grid().width().0 / 1_000_000) as usize);
        for (sum, expected) in sums(&histogram).into_iter().zip(expected) {
            prop_assert!(close(sum, expected.iter().sum()));
        }
        let total: f64 = entries.iter().map(|entry| f64::from(entry.2)).sum();
        prop_assert_eq!(histogram.total().sum, total);
        prop_assert!(close(sums(&histogram).iter().sum(), total));
    }

    /// An archive folds a row in one step that the live run folded in several.
    #[test]
    fn folding_at_once_gives_the_same_bits_as_folding_step_by_step(amount in 0.0..1e6f64) {
        let mut at_once = empty(8);
        for start in 0..8 {
            at_once.add(Entry::amount(span(start * 100, 800), amount));
        }
        let mut by_steps = at_once.clone();
        at_once.fold_to_reach(ms(6400));
        for time in [1600, 3200, 6400] {
            by_steps.fold_to_reach(ms(time));
        }
        prop_assert_eq!(at_once, by_steps);
    }
}

#[test]
fn a_histogram_folds_only_once_time_has_passed_its_end() {
    let mut histogram = empty(10);
    assert!(!histogram.fold_to_reach(ms(1000)));
    assert!(histogram.fold_to_reach(ms(1001)));
    assert_eq!(histogram.grid().width(), ms(200));
}

#[test]
fn a_closed_histogram_takes_only_its_share_of_a_late_entry() {
    let mut histogram = empty(10);
    histogram.close(ms(150));
    histogram.add(Entry::amount(span(50, 250), 8.0).covering());
    assert_eq!(sums(&histogram), [2.0, 2.0]);
    let series = histogram.series(Kind::Counter, &reported(900), Some(ms(150)));
    assert_eq!((series.total, series.measured, series.points.len()), (Some(4.0), ms(100), 2));
}
