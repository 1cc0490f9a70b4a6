//! Real MPI jobs, through `paradyn-fe run`.

mod counts;
mod efficiency;
mod harmless;
mod job;
mod lammps;
mod reduced;
#[path = "../support/mod.rs"]
mod support;
mod waits;
