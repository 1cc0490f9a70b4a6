//! What only hardware counters can bring about.

use paradyn_papi::{Event, Papi};

use super::*;
use crate::job::Job;

/// A collection of page faults less minor ones, and a way to give it the growth of both and read it.
fn difference() -> impl FnMut([(f64, Quality); 2], Turn) -> Value {
    let term = |name, weight| match Papi::get().unwrap().resolve(name) {
        Ok(Event::Thread(terms)) => Term { weight, ..terms[0].clone() },
        other => panic!("{other:?}"),
    };
    let terms = vec![term("perf::PAGE-FAULTS", 1.0), term("perf::MINOR-FAULTS", -1.0)];
    let mut cx = Context::new("node", Job::attached(&[], &[]));
    let mut collection = Collection::new(&Pair::whole("PAPI_BR_PRC"), terms.clone(), &cx);
    move |growths, turn| {
        for (term, (amount, quality)) in terms.iter().zip(growths) {
            let reading = Reading { job: vec![Growth { amount, quality }], threads: Vec::new() };
            collection.add(term.encoding, &reading, &cx.registry);
        }
        collection.read(turn, &mut cx)
    }
}

#[test]
fn only_the_readings_that_were_scaled_are_marked_and_a_difference_never_falls() {
    use Quality::*;
    let mut read = difference();
    for (growths, whole, label) in [
        ([(100.0, Exact), (40.0, Exact)], 60.0, None),
        ([(10.0, Exact), (25.0, Scaled)], 60.0, Some(Label::Scaled)),
        ([(50.0, Exact), (5.0, Exact)], 90.0, None),
    ] {
        let value = read(growths, Turn::Routine);
        assert_eq!((value.whole, value.label), (whole, label));
    }
}

#[test]
fn a_sum_is_missing_while_one_of_its_events_gets_no_counter() {
    use Quality::*;
    let mut read = difference();
    assert!(read([(100.0, Exact), (0.0, Starved)], Turn::Routine).whole.is_nan());
    assert_eq!(read([(100.0, Exact), (150.0, Scaled)], Turn::Routine).whole, 50.0);

    let never = difference()([(100.0, Exact), (0.0, Starved)], Turn::Last);
    assert!(never.whole.is_nan() && never.caveat.unwrap().contains("no hardware counter"));
}
