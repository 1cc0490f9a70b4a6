//! The values that Examon's settings take.

use std::ffi::OsStr;
use std::net::Ipv6Addr;
use std::num::NonZeroU16;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use paradyn_model::Nanos;

/// `HOST[:PORT]`, or the same as an `mqtt://` or `mqtts://` address.
#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    /// Empty if there is to be no broker.
    pub host: String,
    pub port: Option<NonZeroU16>,
    pub is_secure: bool,
}

impl FromStr for Broker {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase();
        let (scheme, address) = text.split_once("://").unwrap_or(("mqtt", &text));
        let is_secure = match scheme {
            "mqtt" | "tcp" => false,
            "mqtts" | "ssl" | "tls" => true,
            _ => bail!("write HOST:PORT, mqtt://HOST:PORT or mqtts://HOST:PORT"),
        };
        let address = address.trim_end_matches('/');
        let is_bare = address.parse::<Ipv6Addr>().is_ok() || address.ends_with(']');
        let split = address.rsplit_once(':').filter(|_| !is_bare);
        let host = split.map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        let is_name = host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_host =
            (is_name && (!host.is_empty() || text.is_empty())) || host.parse::<Ipv6Addr>().is_ok();
        ensure!(
            is_host && !address.contains('@'),
            "write HOST or HOST:PORT; a user name and a password are settings of their own"
        );
        let port = split.map(|(_, port)| port.parse().ok().context("a port is from 1 to 65535"));
        let host = if host == "none" { String::new() } else { host.to_owned() };
        Ok(Self { host, port: port.transpose()?, is_secure })
    }
}

/// Reads the flag. Clap's own error would repeat an address with a password in it.
#[derive(Clone)]
pub struct BrokerParser;

impl TypedValueParser for BrokerParser {
    type Value = Broker;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Broker, clap::Error> {
        text.to_string_lossy().parse().map_err(|cause| {
            let message = format!("invalid --examon-broker or PARADYN_EXAMON_BROKER: {cause}\n");
            clap::Error::raw(ErrorKind::ValueValidation, message)
        })
    }
}

/// A part of a topic.
#[derive(Clone, Debug)]
pub struct Topic(pub String);

impl FromStr for Topic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let topic = text.trim().trim_end_matches('/');
        let is_plain = !topic.contains(|c: char| c.is_control() || "+#".contains(c));
        ensure!(is_plain, "a wildcard would mix the sensors of several nodes");
        ensure!((1..=256).contains(&topic.len()), "a channel or a host has 1 to 256 bytes");
        Ok(Self(topic.to_owned()))
    }
}

/// The time between a publisher's sweeps.
#[derive(Clone, Copy, Debug)]
pub struct Period(pub Nanos);

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // In a minute, a counter of energy can wrap unseen.
        let allowed = Duration::from_millis(1)..=Duration::from_secs(30);
        let period = crate::cli::duration(text).ok().filter(|period| allowed.contains(period));
        Ok(Self(
            period.context("write a time from 0.001 to 30 seconds, such as 0.5 or 500ms")?.into(),
        ))
    }
}

/// Whether the unit of DRAM energy is fixed, unless the processor's model is to decide.
#[derive(Clone, Copy, Debug)]
pub struct DramUnit(pub Option<bool>);

impl FromStr for DramUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self(None)),
            "socket" => Ok(Self(Some(false))),
            "fixed" => Ok(Self(Some(true))),
            _ => bail!("write auto, socket or fixed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_is_read_as_people_write_it() {
        let read = |text: &str| {
            let broker = text.parse::<Broker>().ok()?;
            Some((broker.host, broker.port.map_or(0, NonZeroU16::get), broker.is_secure))
        };
        for (text, host, port, is_secure) in [
            (" Mgmt-1.example ", "mgmt-1.example", 0, false),
            ("MQTTS://b:8884/", "b", 8884, true),
            ("[::1]:1884", "::1", 1884, false),
            ("[::1]", "::1", 0, false),
            ("::1", "::1", 0, false),
            ("none", "", 0, false),
            ("", "", 0, false),
        ] {
            assert_eq!(read(text), Some((host.to_owned(), port, is_secure)));
        }
        for junk in ["b:", "b:0", "b:65536", ":1883", "http://b", "me:secret@b", "b c", "b:1:2"] {
            assert_eq!(read(junk), None, "{junk}");
        }
    }
}
