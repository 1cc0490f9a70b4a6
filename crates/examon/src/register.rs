//! Raw values, and the registers that counters are kept in.

/// No socket's package or memory draws more, in watts.
const MOST_WATTS: f64 = 1000.0;
/// Makers choose the unit of energy so that a wrap takes at least this many seconds.
const QUICKEST_WRAP: f64 = 60.0;
/// No core counts more instructions or cycles in a second.
const MOST_EVENTS: f64 = 2e11;

/// A sensor's value. A 64-bit count keeps all its digits.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Raw {
    floor: i128,
    fraction: f64,
}

impl Raw {
    /// The number in `text`, if it is one.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(whole) = text.trim().parse::<u64>() {
            return Some(Self { floor: whole.into(), fraction: 0.0 });
        }
        let value = text.trim().parse::<f64>().ok().filter(|value| value.abs() < 1e30)?;
        Some(Self { floor: value.floor() as i128, fraction: value - value.floor() })
    }

    /// The nearest float.
    pub fn get(self) -> f64 {
        self.floor as f64 + self.fraction
    }
}

/// What is known of a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Register {
    /// It wraps to zero on reaching this.
    range: Option<i128>,
    /// What one count is worth.
    pub(crate) unit: f64,
    /// The most counts a second that hardware can give.
    pub(crate) top_rate: Option<f64>,
}

impl Register {
    /// One that counts energy up to `range`, in units of so many `joules`.
    pub fn energy(range: u64, joules: f64) -> Self {
        let top_rate = Some((MOST_WATTS / joules).min(range as f64 / QUICKEST_WRAP));
        Self { range: Some(range.into()), unit: joules, top_rate }
    }

    /// One of so many `bits` that counts instructions or cycles.
    pub fn events(bits: u32) -> Self {
        Self { range: Some(1 << bits), unit: 1.0, top_rate: Some(MOST_EVENTS) }
    }

    /// One that can rise at any rate. Unless it has a width, each fall is a restart.
    pub fn other(bits: Option<u32>) -> Self {
        Self { range: bits.map(|bits| 1 << bits), unit: 1.0, top_rate: None }
    }

    /// Whether it can hold `value`.
    pub(crate) fn holds(self, value: Raw) -> bool {
        self.range.is_none_or(|range| (0..range).contains(&value.floor))
    }

    /// The counts between two values, if a fall is one wrap.
    pub(crate) fn rise(self, from: Raw, to: Raw) -> Option<f64> {
        let wrap = if to < from { self.range? } else { 0 };
        Some((to.floor + wrap - from.floor) as f64 + (to.fraction - from.fraction))
    }

    /// Whether at `rate` counts a second there was time for one wrap more than `rise` shows.
    pub(crate) fn can_hide_wrap(self, rise: f64, seconds: f64, rate: f64) -> bool {
        let rate = rate.max(self.top_rate.unwrap_or(0.0));
        self.range.is_some_and(|range| rise + range as f64 <= rate * seconds)
    }
}
