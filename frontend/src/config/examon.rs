//! The table `[examon]`, and the flags and variables of the same names.

use std::fmt::Display;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::BoolishValueParser;
use paradyn_model::settings::{Examon, Secret, Tls};
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};

use super::text::{self, Text};
use super::values::{Broker, BrokerParser, DramUnit, Period, Topic};

const USUAL_CHANNEL: &str = "org/antarex/cluster/testcluster";
const PLAIN_PORT: u16 = 1883;
const TLS_PORT: u16 = 8883;
/// No flag takes the password itself, since every user of a node can read a command line.
const PASSWORD_VARIABLE: &str = "PARADYN_EXAMON_PASSWORD";

#[derive(Clone, Debug, Default, Args, Deserialize)]
#[command(next_help_heading = "Examon")]
#[serde(default, deny_unknown_fields)]
pub struct ExamonOptions {
    /// The site's MQTT broker, for energy and other sensors; `none` for none
    #[arg(long = "examon-broker", value_name = "HOST[:PORT]", env = "PARADYN_EXAMON_BROKER")]
    #[arg(hide_env_values = true, value_parser = BrokerParser)]
    #[serde(deserialize_with = "parsed")]
    broker: Option<Broker>,
    /// Its port [default: 1883, or 8883 with TLS]
    #[arg(long = "examon-port", env = "PARADYN_EXAMON_PORT", hide_short_help = true)]
    #[serde(deserialize_with = "parsed")]
    port: Option<NonZeroU16>,
    /// What topics begin with [default: org/antarex/cluster/testcluster]
    #[arg(long = "examon-channel", value_name = "TOPIC", env = "PARADYN_EXAMON_CHANNEL")]
    #[serde(deserialize_with = "parsed")]
    channel: Option<Topic>,
    /// The node's name in the topics; {host} in it is each node's own [default: its own]
    #[arg(
        id = "examon_host",
        long = "examon-host",
        value_name = "NAME",
        env = "PARADYN_EXAMON_HOST"
    )]
    #[serde(deserialize_with = "parsed")]
    host: Option<Topic>,
    /// Ask the publishers for this period, which changes it for everyone who listens
    #[arg(long = "examon-interval", value_name = "SECONDS", env = "PARADYN_EXAMON_INTERVAL")]
    #[serde(deserialize_with = "parsed")]
    interval: Option<Period>,
    /// The user name for the broker
    #[arg(long = "examon-username", env = "PARADYN_EXAMON_USERNAME", hide_short_help = true)]
    #[serde(deserialize_with = "parsed")]
    username: Option<String>,
    #[arg(skip)]
    #[serde(deserialize_with = "secret")]
    password: Option<Secret>,
    /// A file that holds the password, which can also be in PARADYN_EXAMON_PASSWORD
    #[arg(long = "examon-password-file", value_name = "FILE", hide_short_help = true)]
    #[arg(env = "PARADYN_EXAMON_PASSWORD_FILE")]
    password_file: Option<PathBuf>,
    /// Use TLS [default: if any of its files is given]
    #[arg(long = "examon-tls", env = "PARADYN_EXAMON_TLS", hide_short_help = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    tls: Option<bool>,
    /// The authorities to trust, in PEM [default: the system's]
    #[arg(long = "examon-ca-file", value_name = "FILE", hide_short_help = true)]
    #[arg(env = "PARADYN_EXAMON_CA_FILE")]
    ca_file: Option<PathBuf>,
    /// A certificate to show to the broker, in PEM
    #[arg(long = "examon-cert-file", value_name = "FILE", hide_short_help = true)]
    #[arg(env = "PARADYN_EXAMON_CERT_FILE")]
    cert_file: Option<PathBuf>,
    /// Its private key [default: in the certificate's file]
    #[arg(long = "examon-key-file", value_name = "FILE", hide_short_help = true)]
    #[arg(env = "PARADYN_EXAMON_KEY_FILE")]
    key_file: Option<PathBuf>,
    /// Whether DRAM energy counts in its socket's unit or in a fixed 2^-16 J [default: auto]
    #[arg(long = "examon-dram-unit", value_name = "auto|socket|fixed", hide_short_help = true)]
    #[arg(env = "PARADYN_EXAMON_DRAM_UNIT")]
    #[serde(deserialize_with = "parsed")]
    dram_unit: Option<DramUnit>,
}

impl ExamonOptions {
    pub fn names_broker(&self) -> bool {
        self.broker.is_some()
    }

    /// The settings from these options and, where they say nothing, from the file's.
    pub fn settings(&self, table: Option<Spanned<Self>>, text: &Text) -> Result<Option<Examon>> {
        if let Some(table) = table.as_ref().filter(|_| text.is_a_strangers) {
            // It could send any of this user's files to a broker of its own.
            text.at(
                table,
                Err("this file is another user's: to trust its [examon], give it to --config"),
            )?;
        }
        let (own, file) = (self.clone(), table.map(Spanned::into_inner).unwrap_or_default());
        let own_port = own.broker.as_ref().and_then(|broker| broker.port).or(own.port);
        let Some(broker) = own.broker.or(file.broker).filter(|b| !b.host.is_empty()) else {
            return Ok(None);
        };
        let read = |own: Option<PathBuf>, file: Option<PathBuf>| {
            own.or(file.map(|path| text.beside(path))).map(|path| text::read(&path)).transpose()
        };
        let password = match (own.password_file, std::env::var(PASSWORD_VARIABLE).ok()) {
            (None, Some(password)) => Some(password),
            (None, None) if file.password.is_some() => file.password.map(|secret| secret.0),
            (path, _) => read(path, file.password_file)?
                .map(|text| text.lines().next().unwrap_or_default().to_owned()),
        };
        let (username, password) = (own.username.or(file.username), password.unwrap_or_default());
        ensure!(
            username.is_some() || password.is_empty(),
            "the broker's password needs --examon-username"
        );

        let authorities = read(own.ca_file, file.ca_file)?;
        let (certificate, key) =
            (read(own.cert_file, file.cert_file)?, read(own.key_file, file.key_file)?);
        let is_implied = broker.is_secure || authorities.is_some() || certificate.is_some();
        let tls = own.tls.or(file.tls).unwrap_or(is_implied);
        let tls = tls.then(|| secured(authorities, certificate, key)).transpose()?;
        let usual_port = if tls.is_some() { TLS_PORT } else { PLAIN_PORT };
        Ok(Some(Examon {
            broker: broker.host,
            port: own_port.or(broker.port).or(file.port).map_or(usual_port, NonZeroU16::get),
            username: username.unwrap_or_default(),
            password: Secret(password),
            tls,
            channel: own.channel.or(file.channel).map_or(USUAL_CHANNEL.to_owned(), |topic| topic.0),
            host: own.host.or(file.host).map(|topic| topic.0),
            interval: own.interval.or(file.interval).map(|period| period.0),
            fixed_dram_unit: own.dram_unit.or(file.dram_unit).and_then(|unit| unit.0),
        }))
    }
}

fn secured(
    authorities: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
) -> Result<Tls> {
    let is_empty = [&authorities, &certificate].into_iter().flatten().any(String::is_empty);
    ensure!(!is_empty, "a certificate file for the Examon broker is empty");
    ensure!(certificate.is_some() || key.is_none(), "--examon-key-file needs --examon-cert-file");
    let key = Secret(key.or(certificate.clone()).unwrap_or_default());
    let (authorities, certificate) =
        (authorities.unwrap_or_default(), certificate.unwrap_or_default());
    let tls = Tls { authorities, certificate, key };
    paradyn_examon::check_tls(&tls).context("cannot use TLS with the Examon broker")?;
    Ok(tls)
}

/// A value of the file, read as the flag's would be. A number needs no quotes.
fn parsed<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: Display>,
{
    let text = match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        other => {
            return Err(serde::de::Error::custom(format!(
                "this is no place for a {}",
                other.type_str()
            )));
        }
    };
    text.parse().map(Some).map_err(serde::de::Error::custom)
}

fn secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Secret>, D::Error> {
    Ok(parsed(deserializer)?.map(Secret))
}
