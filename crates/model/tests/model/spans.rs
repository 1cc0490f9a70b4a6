//! Sets of instants, against a set of numbers.

use std::collections::BTreeSet;

use paradyn_model::{Interval, Nanos, Spans};
use proptest::prelude::*;

use crate::seeded;

fn instants(spans: impl IntoIterator<Item = Interval>) -> Vec<u64> {
    spans.into_iter().flat_map(|span| span.start.0..span.end.0).collect()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn spans_hold_what_was_inserted_and_report_each_instant_as_fresh_once(
        inserted in prop::collection::vec((0..100u64, 0..12u64), 0..20),
    ) {
        let (mut spans, mut expected) = (Spans::default(), BTreeSet::new());
        for (start, length) in inserted {
            let interval = Interval::new(Nanos(start), Nanos(start + length));
            let unseen: Vec<_> = (start..start + length).filter(|&t| expected.insert(t)).collect();
            prop_assert_eq!(spans.overlaps(interval), unseen.len() < length as usize);
            let mut fresh = Vec::new();
            spans.insert_with(interval, |part| fresh.push(part));
            prop_assert_eq!(instants(fresh), unseen);
        }
        prop_assert_eq!(instants(spans.iter()), Vec::from_iter(expected.clone()));

        spans.coarsen(2);
        prop_assert!(spans.iter().count() <= 2);
        prop_assert!(expected.is_subset(&instants(spans.iter()).into_iter().collect()));
    }
}
