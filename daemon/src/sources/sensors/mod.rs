//! Sensors of the whole node. `docs/energy.md` says what they mean.

mod account;
mod examon;
mod powercap;
mod regions;
mod survey;

pub use examon::ExamonSensors;
pub use powercap::Powercap;

const ENERGY: &str = "energy";
const SET_A_BROKER: &str = "name the site's Examon broker with --examon-broker HOST:PORT";
const NO_DRAM: &str = "The node has no DRAM sensor, so this is its packages alone.";
