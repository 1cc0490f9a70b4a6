//! Histograms, breakdowns and the combiner on their own. `paradyn-datamgr` tests them together.

mod breakdowns;
mod combining;
mod folding;

use paradyn_histogram::Frontier;
use paradyn_model::{Interval, Nanos};
use proptest::test_runner::{Config, RngSeed};

fn ms(millis: u64) -> Nanos {
    Nanos::from_millis(millis)
}

fn span(start: u64, end: u64) -> Interval {
    Interval::new(ms(start), ms(end))
}

fn reported(until: u64) -> Frontier {
    Frontier { reported: ms(until), ..Frontier::default() }
}

fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs()).max(1.0)
}

/// The same `cases` cases each time.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
