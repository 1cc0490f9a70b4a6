//! The vocabulary that the daemon, the front end and their clients share.
//!
//! Nothing here does I/O or reads a clock.

pub mod answer;
pub mod batch;
pub mod catalog;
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
