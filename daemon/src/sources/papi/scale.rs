//! Scaling a counter that the kernel takes turns with.

use paradyn_shm::Count;

/// How much a count has grown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Growth {
    pub amount: f64,
    pub quality: Quality,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    #[default]
    Exact,
    /// It ran for part of the time, and its count is scaled up to all of it.
    Scaled,
    /// It has not run. Its next growth makes up for that time.
    Starved,
}

impl Growth {
    pub fn exact(amount: f64) -> Self {
        Self { amount, quality: Quality::Exact }
    }

    pub fn is_news(&self) -> bool {
        *self != Self::default()
    }
}

/// Turns the readings of one counter into growth. Each stretch is scaled on its own, since both the
/// rate and the share of time can change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scaler(Count);

impl Scaler {
    pub fn from(base: Count) -> Self {
        Self(base)
    }

    pub fn advance(&mut self, now: Count) -> Growth {
        let Count { value, running, lost } = now.since(self.0);
        if lost > 0 && running == 0 {
            return Growth { amount: 0.0, quality: Quality::Starved };
        }
        self.0 = self.0.plus(now.since(self.0));
        match lost {
            0 => Growth::exact(value as f64),
            _ => {
                let factor = 1.0 + lost as f64 / running as f64;
                Growth { amount: value as f64 * factor, quality: Quality::Scaled }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_stretch_is_scaled_by_its_own_share_and_marked() {
        let mut scaler = Scaler::default();
        let mut read = |figures| {
            let Growth { amount, quality } = scaler.advance(Count::from_kernel(figures));
            (amount, quality)
        };
        assert_eq!(read([100, 10, 10]), (100.0, Quality::Exact));
        assert_eq!(read([150, 30, 15]), (200.0, Quality::Scaled));
        assert_eq!(read([150, 40, 15]), (0.0, Quality::Starved));
        assert_eq!(read([250, 50, 25]), (200.0, Quality::Scaled));
        assert_eq!(read([257, 60, 35]), (7.0, Quality::Exact));
        assert_eq!(read([257, 60, 35]), (0.0, Quality::Exact));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(4),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_steady_rate_is_recovered_from_any_turns(
            rate in 1..1000_u64,
            turns in prop::collection::vec((0..500_u64, 0..500_u64), 0..50),
        ) {
            let (mut scaler, mut total, mut enabled, mut running) = (Scaler::default(), 0.0, 0, 0);
            for (on, off) in turns.into_iter().chain([(1, 0)]) {
                (enabled, running) = (enabled + on + off, running + on);
                total += scaler.advance(Count::from_kernel([rate * running, enabled, running])).amount;
            }
            prop_assert!((total / (rate * enabled) as f64 - 1.0).abs() < 1e-9);
        }
    }
}
