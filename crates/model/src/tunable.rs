//! Numbers that can be changed while a run goes on.

use std::collections::BTreeMap;

use crate::suggest::{self, Suggestions};

/// A tunable's name, meaning and limits.
#[derive(Debug, PartialEq)]
pub struct Tunable {
    /// What users call it.
    pub name: &'static str,
    /// What it does, with its unit.
    pub description: &'static str,
    /// Its value until someone sets it.
    pub default: f64,
    /// The least value allowed.
    pub min: f64,
    /// The greatest value allowed.
    pub max: f64,
    /// Values must be multiples of this, unless it is zero.
    pub step: f64,
    /// Whether it is hidden from lists unless asked for.
    pub developer: bool,
}

macro_rules! tunables {
    ($($id:ident: $name:literal = $default:literal in $min:literal..=$max:literal step $step:literal,
       developer: $developer:literal, $description:literal;)*) => {
        $(#[doc = $description]
        pub const $id: &Tunable = &Tunable {
            name: $name,
            description: $description,
            default: $default,
            min: $min,
            max: $max,
            step: $step,
            developer: $developer,
        };)*
        /// Every tunable.
        pub const ALL: &[&Tunable] = &[$($id),*];
    };
}

tunables! {
    BUCKET_WIDTH: "bucket_width" = 0.1 in 0.01..=3600.0 step 0.0, developer: false,
        "Seconds that a bucket is wide at first; a change applies from the next phase";
    BUCKETS: "buckets" = 1000.0 in 2.0..=100000.0 step 2.0, developer: false,
        "Buckets in a histogram; a change applies from the next phase";
    SAMPLE_RATE: "sample_rate" = 199.0 in 1.0..=10000.0 step 1.0, developer: false,
        "Stack samples for each second of a thread's CPU time";
    STACK_BYTES: "stack_bytes" = 32768.0 in 512.0..=65528.0 step 8.0, developer: false,
        "Bytes of stack that a sample copies for unwinding";
    COUNTER_INTERVAL: "counter_interval" = 0.0 in 0.0..=3600.0 step 0.0, developer: false,
        "Least seconds between readings of PAPI's events; 0 reads them for every bucket";
    TASK_GRAPH_NODES: "task_graph_nodes" = 0.0 in 0.0..=1000000.0 step 1.0, developer: false,
        "Nodes of the task graph to keep for `export`; work and span need none";
    REDUCE_FROM_RANKS: "reduce_from_ranks" = 1024.0 in 1.0..=1000000000.0 step 1.0, developer: false,
        "Ranks from which daemons reduce a breakdown by Machine before they send it";
    ARCHIVE_INTERVAL: "archive_interval" = 2.0 in 0.1..=3.0 step 0.0, developer: true,
        "Seconds between writes to the archive";
}

/// A tunable that does not exist, or a value that it cannot take.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TunableError {
    #[error("there is no tunable `{name}`.{nearest} `paradyn-fe tunable` lists them all")]
    Unknown { name: String, nearest: Suggestions },
    #[error("{} must be from {} to {}, not {value}", tunable.name, tunable.min, tunable.max)]
    OutOfRange { tunable: &'static Tunable, value: f64 },
    #[error("{} must be a multiple of {}, not {value}", tunable.name, tunable.step)]
    OffStep { tunable: &'static Tunable, value: f64 },
}

/// The tunable that a person means by `name`, in any case and with `-` for `_`.
pub fn find(name: &str) -> Result<&'static Tunable, TunableError> {
    let spelt = name.trim().to_lowercase().replace('-', "_");
    ALL.iter().copied().find(|tunable| tunable.name == spelt).ok_or_else(|| TunableError::Unknown {
        name: name.to_owned(),
        nearest: suggest::nearest(name, ALL.iter().map(|tunable| tunable.name)),
    })
}

/// The value of every tunable.
#[derive(Clone, Debug, PartialEq)]
pub struct Tunables(BTreeMap<&'static str, f64>);

impl Default for Tunables {
    fn default() -> Self {
        Self(ALL.iter().map(|tunable| (tunable.name, tunable.default)).collect())
    }
}

impl Tunables {
    /// The value of `tunable`.
    pub fn get(&self, tunable: &Tunable) -> f64 {
        self.0.get(tunable.name).copied().unwrap_or(tunable.default)
    }

    /// Sets the tunable called `name`.
    pub fn set(&mut self, name: &str, value: f64) -> Result<(), TunableError> {
        let tunable = find(name)?;
        if !(tunable.min..=tunable.max).contains(&value) {
            return Err(TunableError::OutOfRange { tunable, value });
        }
        if tunable.step != 0.0 && value % tunable.step != 0.0 {
            return Err(TunableError::OffStep { tunable, value });
        }
        self.0.insert(tunable.name, value);
        Ok(())
    }

    /// Every tunable's name and value.
    pub fn values(&self) -> BTreeMap<String, f64> {
        ALL.iter().map(|tunable| (tunable.name.to_owned(), self.get(tunable))).collect()
    }

    /// Tunables from [`Self::values`]. Those of another release are passed over.
    pub fn restore(values: impl IntoIterator<Item = (String, f64)>) -> Self {
        let mut tunables = Self::default();
        for (name, value) in values {
            tunables.set(&name, value).ok();
        }
        tunables
    }
}
