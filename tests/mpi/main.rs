//! Real MPI jobs, through `paradyn-fe run`.

mod counts;
mod efficiency;
mod harmless;
mod job;
mod lammps;
#[path = "../support/mod.rs"]
mod support;
mod reduced;
mod waits;
