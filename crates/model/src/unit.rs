//! Units, and how people like to read amounts of them.

use serde::{Deserialize, Serialize};

/// From this up, three digits round to one.
const ROUNDS_UP: f64 = 0.9995;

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
    /// An amount or level for people to read: `1.25 s`, `3.50 MiB`, `12.3k events`.
    pub fn amount(&self, value: f64) -> String {
        match self {
            Self::Seconds if value != 0.0 && value.abs() < 1e-3 * ROUNDS_UP => {
                format!("{} µs", digits(value * 1e6))
            }
            Self::Seconds if value != 0.0 && value.abs() < ROUNDS_UP => {
                format!("{} ms", digits(value * 1e3))
            }
            Self::Seconds => format!("{} s", digits(value)),
            Self::Bytes => scaled(value, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB"]),
            Self::Other(name) if value == 1.0 && name == "processes" => "1 process".to_owned(),
            Self::Other(name) if value == 1.0 && name == "threads" => "1 thread".to_owned(),
            Self::Events if value == 1.0 => "1 event".to_owned(),
            Self::Other(name) if ["J", "J s", "W", "FLOP/s"].contains(&name.as_str()) => {
                scaled(value, 1000.0, &[" ", " k", " M", " G", " T", " P"]) + name
            }
            _ => format!("{} {self}", scaled(value, 1000.0, &["", "k", "M", "G", "T"])),
        }
    }

    /// An amount a second for people to read: `1.98 s/s`, `3.50 MiB/s`.
    pub fn rate(&self, value: f64) -> String {
        match self {
            Self::Seconds => format!("{} s/s", digits(value)),
            Self::Other(name) if name == "J" => Self::Other("W".to_owned()).amount(value),
            _ => format!("{}/s", self.amount(value)),
        }
    }
}

fn scaled(mut value: f64, step: f64, prefixes: &[&str]) -> String {
    let mut index = 0;
    while value.abs() >= step * ROUNDS_UP && index + 1 < prefixes.len() {
        value /= step;
        index += 1;
    }
    format!("{}{}", digits(value), prefixes[index])
}

/// Three significant digits; whole numbers stay whole.
fn digits(value: f64) -> String {
    let magnitude = (value.abs() / ROUNDS_UP).log10().floor();
    match if value.fract() == 0.0 { 0 } else { (2.0 - magnitude) as usize } {
        decimals @ ..=6 => format!("{value:.decimals$}"),
        _ => format!("{value:.2e}"),
    }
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
