//! `examon:PATH[;OPTION]...`, and what the names of Examon's sensors mean.

use std::fmt;
use std::str::FromStr;

use super::after;
use crate::{Metric, MetricError, Operator, Reach, Style, Tree, Unit};

/// The sensors of one host that a metric names, and how they become one value.
#[derive(Clone, Debug, PartialEq)]
pub struct Sensors {
    /// The topic below `data/`. A segment `+` matches any, and the last is the sensor's name.
    pub path: String,
    /// How the sensors that match are combined.
    pub combine: Combine,
    /// The type of the result.
    pub number: Number,
    /// What the result is multiplied by.
    pub scale: f64,
    /// Whether they accumulate, by their name or by `;COUNTER`.
    pub is_counter: bool,
}

/// How several sensors become one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Combine {
    Sum,
    #[default]
    Avg,
    Min,
    Max,
}

/// The type of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Number {
    #[default]
    Double,
    Int32,
    Uint32,
    Int64,
    Uint64,
}

/// A sensor of `pmu_pub` that accumulates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// In its socket's unit of energy.
    Energy,
    /// Instructions or cycles, in a register of this many bits.
    Events(u32),
}

impl Count {
    /// What the sensor called `name` counts, if it is known to count.
    pub fn of(name: &str) -> Option<Self> {
        match name {
            "erg_units" => None,
            _ if name.starts_with("erg") => Some(Self::Energy),
            "instr" | "uclk" => Some(Self::Events(48)),
            _ if name.starts_with("clk_") => Some(Self::Events(48)),
            "tsc" | "aperf" | "mperf" | "C2" | "C3" | "C6" | "C7" => Some(Self::Events(64)),
            _ => None,
        }
    }
}

impl Sensors {
    /// The last segment of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether the sensor at `path` is one of them.
    pub fn matches(&self, path: &str) -> bool {
        let mut segments = path.split('/');
        let fits = |wanted| segments.next().is_some_and(|found| wanted == "+" || wanted == found);
        self.path.split('/').all(fits) && segments.next().is_none()
    }

    /// The metric.
    pub fn metric(&self) -> Metric {
        let operator = match self.combine {
            Combine::Min => Operator::Min,
            Combine::Max => Operator::Max,
            Combine::Avg if !self.is_counter => Operator::Mean,
            Combine::Avg | Combine::Sum => Operator::Sum,
        };
        Metric {
            name: self.to_string(),
            description: format!("The Examon sensor {}", self.path),
            unit: self.unit(),
            style: if self.is_counter { Style::Counter } else { Style::Gauge },
            operator,
            reach: vec![Reach { tree: Tree::Machine, depth: 1, overlapping: false }],
            whole_node: true,
            developer: false,
        }
    }

    fn unit(&self) -> Unit {
        let name = self.name();
        let stated = self.path.strip_prefix("units/").and_then(|rest| rest.split_once('/'));
        let unit = match (Count::of(name), stated) {
            // Nobody has said what the factor turns it into.
            _ if self.scale != 1.0 => "units",
            (_, Some((unit, _))) if unit != "+" => unit,
            (Some(Count::Energy), _) => "J",
            _ if self.is_counter => "events",
            _ if name.starts_with("temp") => "°C",
            _ if name.starts_with("pow_") => "W",
            _ => "units",
        };
        unit.to_owned().into()
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.split(';').map(str::trim);
        let path = parts.next().unwrap_or_default().trim_matches('/').to_owned();
        let (mut combine, mut number, mut scale, mut is_counter) = (None, None, None, false);
        for option in parts.filter(|option| !option.is_empty()) {
            if let Ok(way) = option.parse() {
                set_once(&mut combine, way)?;
            } else if let Ok(kind) = option.parse() {
                set_once(&mut number, kind)?;
            } else if let Some(factor) = after("s=", option) {
                let parsed = factor.trim().parse().ok().filter(|f: &f64| f.is_normal());
                set_once(
                    &mut scale,
                    parsed.ok_or(format!("`{factor}` is no factor to scale by"))?,
                )?;
            } else if option.eq_ignore_ascii_case("counter") {
                is_counter = true;
            } else {
                return Err(format!(
                    "there is no option `{option}`. The options are SUM, AVG, MIN, MAX, DOUBLE, \
                     INT32, UINT32, INT64, UINT64, COUNTER and s=FACTOR"
                ));
            }
        }
        let (combine, number) = (combine.unwrap_or_default(), number.unwrap_or_default());
        let mut sensors = Self { path, combine, number, scale: scale.unwrap_or(1.0), is_counter };
        sensors.is_counter |= Count::of(sensors.name()).is_some();
        sensors.check().map_err(str::to_owned).map(|()| sensors)
    }

    fn check(&self) -> Result<(), &'static str> {
        let mut segments = self.path.split('/');
        if segments.clone().any(str::is_empty) {
            Err("write the topic below `data/`, as in examon:cpu/0/temp_pkg")
        } else if self.path.contains(['#', '*']) || segments.any(|s| s != "+" && s.contains('+')) {
            Err("the only wildcard is `+`, for a whole segment, as in examon:cpu/+/temp_pkg")
        } else if self.name() == "+" {
            Err("the last segment names the sensor, and cannot be `+`")
        } else if self.path.contains(char::is_control) {
            Err("a topic has no control characters")
        } else if self.is_counter && self.scale < 0.0 {
            Err("a counter only rises, so its factor must be positive")
        } else {
            Ok(())
        }
    }
}

fn set_once<T: PartialEq + fmt::Display>(option: &mut Option<T>, value: T) -> Result<(), String> {
    match option.take().filter(|earlier| *earlier != value) {
        Some(earlier) => Err(format!("it cannot have both {earlier} and {value}")),
        None => {
            *option = Some(value);
            Ok(())
        }
    }
}

impl FromStr for Sensors {
    type Err = MetricError;

    fn from_str(name: &str) -> Result<Self, MetricError> {
        Self::parse(after("examon:", name).unwrap_or(name))
            .map_err(|cause| MetricError::Malformed { name: name.to_owned(), cause })
    }
}

/// The metric's name, without the options that change nothing.
impl fmt::Display for Sensors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = [
            (self.combine != Combine::Avg).then(|| self.combine.to_string()),
            (self.number != Number::Double).then(|| self.number.to_string()),
            (self.scale != 1.0).then(|| format!("s={}", self.scale)),
            (self.is_counter && Count::of(self.name()).is_none()).then(|| "COUNTER".to_owned()),
        ];
        write!(f, "examon:{}", self.path)?;
        options.into_iter().flatten().try_for_each(|option| write!(f, ";{option}"))
    }
}
