//! The data manager against the design's model, driven by simulated daemons and users.

mod buckets;
mod lateness;
mod lifetimes;
mod nodes;
mod notices;
mod reference;
mod rig;
mod scale;
mod table;
mod tools;
mod totals;
