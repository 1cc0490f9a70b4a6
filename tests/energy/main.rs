//! Energy, sensors and `paradyn.toml`, through the real binaries and a real mosquitto.

mod broker;
mod configuration;
mod connection;
mod joules;
mod powercap;
#[path = "../support/mod.rs"]
mod support;

/// A job that lasts until the file `done` exists.
const JOB: &str = "sh -c 'until [ -e done ]; do sleep 0.05; done'";

/// What the first daemon's source of that name says in `status`.
fn source<'a>(status: &'a serde_json::Value, name: &str) -> &'a serde_json::Value {
    let sources = status["daemons"][0]["sources"].as_array().into_iter().flatten();
    sources.into_iter().find(|source| source["name"] == name).unwrap_or(&serde_json::Value::Null)
}
