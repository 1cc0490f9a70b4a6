//! The vocabulary, as people type and read it.

mod families;
mod foci;
mod names;
mod spans;
mod units;

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` cases each time.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
