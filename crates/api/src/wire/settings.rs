//! The settings of `daemon.proto`.

use paradyn_model::Nanos;
use paradyn_model::settings::{Examon, Secret, Settings, Tls};

use crate::pb;

impl From<Settings> for pb::Settings {
    fn from(Settings { examon }: Settings) -> Self {
        let tls = |Tls { authorities, certificate, key }| pb::TlsSettings {
            authorities,
            certificate,
            key: key.0,
        };
        let examon = examon.map(|examon| pb::ExamonSettings {
            broker: examon.broker,
            port: examon.port.into(),
            username: examon.username,
            password: examon.password.0,
            tls: examon.tls.map(tls),
            channel: examon.channel,
            host: examon.host,
            fixed_dram_unit: examon.fixed_dram_unit,
            interval: examon.interval.map(|interval| interval.0),
        });
        Self { examon }
    }
}

impl From<pb::Settings> for Settings {
    fn from(pb::Settings { examon }: pb::Settings) -> Self {
        let tls = |pb::TlsSettings { authorities, certificate, key }| Tls {
            authorities,
            certificate,
            key: Secret(key),
        };
        let examon = examon.map(|examon| Examon {
            broker: examon.broker,
            port: examon.port.try_into().unwrap_or(0),
            username: examon.username,
            password: Secret(examon.password),
            tls: examon.tls.map(tls),
            channel: examon.channel,
            host: examon.host,
            fixed_dram_unit: examon.fixed_dram_unit,
            interval: examon.interval.map(Nanos),
        });
        Self { examon }
    }
}
