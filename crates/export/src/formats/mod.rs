//! One file a format. The front end lists them.

pub mod csv;
pub mod folded;
pub mod paradyn;
pub mod parquet;
pub mod perfetto;
pub mod pprof;
pub mod search;
pub mod task_graph;
