//! Comparing a measured time with a program's own clock.
//!
//! A thread that loses its CPU just outside a region adds time that only its own clock sees, and a
//! daemon that does loses samples. So a run whose only fault is such a time is made again. An error
//! of the product's own fails every try, and any other failure counts at once.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const TRIES: usize = 4;
const MISTIMED: &str = "mistimed: ";

/// For use within [`patiently`].
#[track_caller]
pub fn assert_timed(measured: f64, own: f64, tolerance: f64) {
    assert!((measured - own).abs() <= tolerance, "{MISTIMED}{measured} is not {own} ± {tolerance}");
}

/// Runs `test`, and again if it fails in [`assert_timed`].
pub fn patiently(test: impl Fn()) {
    for _ in 1..TRIES {
        let Err(failure) = catch_unwind(AssertUnwindSafe(&test)) else { return };
        if !failure.downcast_ref::<String>().is_some_and(|text| text.starts_with(MISTIMED)) {
            resume_unwind(failure);
        }
    }
    test();
}
