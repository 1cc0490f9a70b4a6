//! Jobs that span nodes: real launchers and daemons, on hosts made of namespaces.

#[path = "../support/mod.rs"]
mod support;

mod hosts;
mod mpirun;
mod outages;
mod scale;
mod slurm;
mod task;
mod trust;
