//! Regions and waits of real OpenMP and pthread programs, through `paradyn-fe run`.

mod annotations;
mod counts;
mod endings;
mod gromacs;
mod live;
mod names;
mod program;
mod sampled;
#[path = "../support/mod.rs"]
mod support;
mod unobserved;
mod waits;
