//! What every daemon of a run is told before it collects anything.
//!
//! No setting names a file or a library: a daemon takes those from its own environment.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// The settings of a run. No status, log or archive holds them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The site's Examon, if a broker is set.
    pub examon: Option<Examon>,
}

/// How to hear a site's sensors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Examon {
    /// The broker's name or address.
    pub broker: String,
    /// Its port.
    pub port: u16,
    /// The user name; empty for none.
    pub username: String,
    /// That user's password.
    pub password: Secret,
    /// How to secure the connection, if at all.
    pub tls: Option<Tls>,
    /// The topics' common beginning, before `/node/`.
    pub channel: String,
    /// The node's name in the topics. Without one, each daemon takes its own.
    pub host: Option<String>,
    /// The period to ask the publishers for, which changes it for all their listeners.
    pub interval: Option<Nanos>,
}

/// The contents of PEM files; each is empty if there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tls {
    /// The authorities to trust, instead of the system's.
    pub authorities: String,
    /// The certificate chain to show to the broker.
    pub certificate: String,
    /// Its private key.
    pub key: Secret,
}

/// Text that debugging output leaves out.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}
