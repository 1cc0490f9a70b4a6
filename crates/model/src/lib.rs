//! The vocabulary that the daemon, the front end and their clients share.
//!
//! Nothing here does I/O or reads a clock.

/// Lets a type that prints and parses be serialised as that text.
macro_rules! as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

as_text!(Pair);
as_text!(Path);

pub mod answer;
pub mod batch;
pub mod catalog;
pub mod cost;
pub mod diagnosis;
pub mod family;
mod focus;
mod formula;
mod label;
mod metric;
mod pair;
mod path;
mod phase;
pub mod rank;
mod resource;
pub mod settings;
mod spans;
pub mod spread;
pub mod status;
pub mod suggest;
pub mod task_graph;
mod time;
pub mod tunable;
mod unit;
pub mod user;

pub use catalog::{Catalog, MetricError};
pub use family::Family;
pub use focus::{Focus, FocusError};
pub use formula::{Formula, FormulaError};
pub use label::{Label, Labels};
pub use metric::{Metric, Operator, Reach, Style};
pub use pair::{Pair, PairError};
pub use path::{Path, Segment, Tree};
pub use phase::{Phase, PhaseError, PhaseId, Phases};
pub use resource::{Resource, ResourceId, Resources};
pub use settings::Settings;
pub use spans::Spans;
pub use time::{Interval, Nanos};
pub use tunable::{TunableError, Tunables};
pub use unit::Unit;
