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
    /// The node's name in the topics, which can hold [`Self::OWN_HOST`]. Without one, each daemon
    /// takes its own.
    pub host: Option<String>,
    /// The period to ask the publishers for, which changes it for all their listeners.
    pub interval: Option<Nanos>,
    /// Whether DRAM energy counts in 2^-16 J whatever its socket says, unless the processor's model
    /// is to decide.
    pub fixed_dram_unit: Option<bool>,
}

impl Examon {
    /// In [`Self::host`], this stands for each node's own name without its domain.
    pub const OWN_HOST: &str = "{host}";

    /// `HOST:PORT`
    pub fn address(&self) -> String {
        let Self { broker, port, .. } = self;
        if broker.contains(':') { format!("[{broker}]:{port}") } else { format!("{broker}:{port}") }
    }

    /// The one node that every daemon hears, if they are told to.
    pub fn only_node(&self) -> Option<&str> {
        self.host.as_deref().filter(|host| !host.contains(Self::OWN_HOST))
    }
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
