//! Units, and how people like to read amounts of them.

use serde::{Deserialize, Serialize};

/// What a metric's amounts or levels are counted in.
#[derive(
    Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(from = "String", into = "String")]
pub enum Unit {
    /// Seconds; thread-seconds for the time metrics.
    #[strum(serialize = "s")]
    Seconds,
    /// Bytes.
    #[strum(serialize = "bytes")]
    Bytes,
    /// Things that happened.
    #[strum(serialize = "events")]
    Events,
    /// Any other unit, by its name.
    #[strum(default)]
    Other(String),
}

impl Unit {
    /// An amount or level for people to read: `1.25 s`, `3.50 MiB`, `12.0k events`.
    pub fn amount(&self, value: f64) -> String {
        match self {
            Self::Seconds if value != 0.0 && value.abs() < 1e-3 => {
                format!("{} µs", digits(value * 1e6))
            }
            Self::Seconds if value != 0.0 && value.abs() < 1.0 => {
                format!("{} ms", digits(value * 1e3))
            }
            Self::Seconds => format!("{} s", digits(value)),
            Self::Bytes => scaled(value, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"]),
            _ => format!("{} {self}", scaled(value, 1000.0, &["", "k", "M", "G", "T"])),
        }
    }

    /// An amount a second for people to read: `1.98 s/s`, `3.50 MiB/s`.
    pub fn rate(&self, value: f64) -> String {
        match self {
            Self::Seconds => format!("{} s/s", digits(value)),
            _ => format!("{}/s", self.amount(value)),
        }
    }
}

fn scaled(mut value: f64, step: f64, prefixes: &[&str]) -> String {
    let mut index = 0;
    while value.abs() >= step && index + 1 < prefixes.len() {
        value /= step;
        index += 1;
    }
    format!("{}{}", digits(value), prefixes[index])
}

/// Three significant digits; whole numbers stay whole.
fn digits(value: f64) -> String {
    let decimals = if value.fract() == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 6.0) as usize)
}

impl From<String> for Unit {
    fn from(name: String) -> Self {
        name.parse().unwrap_or(Self::Other(name))
    }
}

impl From<Unit> for String {
    fn from(unit: Unit) -> Self {
        unit.to_string()
    }
}
