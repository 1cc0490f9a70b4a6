//! Families of metrics whose names are open. The name alone says what such a metric is, so a
//! mistake is found without asking any daemon.

pub mod examon;
pub mod papi;
mod presets;

use crate::{Metric, MetricError};

/// No name of a family is longer, in bytes.
const LONGEST_NAME: usize = 512;

/// A family of metrics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// `PAPI_TOT_INS` and `papi:NAME`.
    Papi,
    /// `examon:PATH[;OPTION]...`.
    Examon,
}

impl Family {
    /// The family that `name` belongs to, by how it begins.
    pub fn of(name: &str) -> Option<Self> {
        let prefixes = [("PAPI_", Self::Papi), ("papi:", Self::Papi), ("examon:", Self::Examon)];
        let mut fitting = prefixes.into_iter().filter(|(prefix, _)| after(prefix, name).is_some());
        fitting.next().map(|(_, family)| family)
    }

    /// The metric called `name`. All spellings of one metric give it the same name.
    pub fn metric(self, name: &str) -> Result<Metric, MetricError> {
        if name.len() > LONGEST_NAME {
            let name = format!("{}...", &name[..name.floor_char_boundary(32)]);
            let cause = format!("a name has at most {LONGEST_NAME} bytes");
            return Err(MetricError::Malformed { name, cause });
        }
        match self {
            Self::Papi => papi::metric(name),
            Self::Examon => Ok(name.parse::<examon::Sensors>()?.metric()),
        }
    }
}

/// What follows `prefix` in `name`, whatever the case of the prefix.
fn after<'a>(prefix: &str, name: &'a str) -> Option<&'a str> {
    let (head, rest) = name.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}
