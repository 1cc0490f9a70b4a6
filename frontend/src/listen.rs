//! Whether a front end takes connections from other nodes, and where.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context, Result, bail};
use paradyn_launch::cluster::{self, Step};
use serde::{Deserialize, Serialize};

/// A TCP port to open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listen {
    /// A name or an IP address; `None` for all of this host's.
    pub host: Option<String>,
    /// 0 for any that is free.
    pub port: u16,
    /// Whether to do without it if it cannot be had.
    pub is_optional: bool,
    /// The name of the contact file, if others must know it beforehand.
    pub file: Option<String>,
}

impl Listen {
    /// What `--listen` asks for or, without it, what `command` needs. A batch job listens, so that
    /// it can be watched from a login node.
    pub fn choose(option: Option<&str>, command: &[OsString]) -> Result<Option<Self>> {
        match option.map(str::trim).filter(|text| !text.is_empty()) {
            Some(text) if text.eq_ignore_ascii_case("off") => Ok(None),
            Some(text) => Self::parse("listen", text).map(Some),
            None => {
                let is_needed = cluster::batch_job().is_some() || cluster::may_span_nodes(command);
                Ok(is_needed.then(|| Self { is_optional: true, ..Self::default() }))
            }
        }
    }

    /// The name of the contact file that the tasks of `step` share.
    pub fn file_of(step: Step) -> String {
        format!("step-{:016x}", step.id)
    }

    /// What `--prometheus` asks for. Unless it names a host, that is loopback.
    pub fn for_prometheus(option: Option<&str>) -> Result<Option<Self>> {
        let Some(text) = option.map(str::trim).filter(|it| !it.is_empty()) else { return Ok(None) };
        let mut listen = Self::parse("prometheus", text)?;
        if text.trim_start_matches(':').parse::<u16>().is_ok() {
            listen.host = Some(Ipv4Addr::LOCALHOST.to_string());
        }
        Ok(Some(listen).filter(|_| !text.eq_ignore_ascii_case("off")))
    }

    fn parse(flag: &str, text: &str) -> Result<Self> {
        let malformed =
            || format!("`--{flag} {text}` is not HOST:PORT, HOST, PORT, `any` or `off`");
        let (host, port) = match (text.parse::<SocketAddr>(), text.rsplit_once(':')) {
            (Ok(address), _) => (address.ip().to_string(), address.port()),
            _ if text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() => {
                (text.trim_matches(['[', ']']).to_owned(), 0)
            }
            (_, Some((host, port))) => {
                (host.to_owned(), port.parse().ok().with_context(malformed)?)
            }
            _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                (String::new(), text.parse().ok().with_context(malformed)?)
            }
            _ => (text.to_owned(), 0),
        };
        if host.contains(['/', ' ']) {
            bail!(malformed());
        }
        let is_any = ["", "*", "any"].contains(&host.to_lowercase().as_str());
        Ok(Self { host: Some(host).filter(|_| !is_any), port, ..Self::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_lack_either_part() {
        let parts = |text| {
            Listen::parse("listen", text).map(|it| (it.host.unwrap_or_default(), it.port)).ok()
        };
        let cases = [
            ("7000", "", 7000),
            (":7000", "", 7000),
            ("Any", "", 0),
            ("n1:7", "n1", 7),
            ("n1", "n1", 0),
            ("[::1]:7", "::1", 7),
            ("::1", "::1", 0),
        ];
        for (text, host, port) in cases {
            assert_eq!(parts(text), Some((host.into(), port)), "{text}");
        }
        assert_eq!(["70000", "n1:x", "/tmp/a.sock"].map(parts), [None, None, None]);
    }
}
