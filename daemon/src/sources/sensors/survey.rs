//! Listening to Examon for a moment, for `metrics` and `doctor`.

use std::time::{Duration, Instant};

use paradyn_examon::{Heard, Link, Shared};
use paradyn_launch::Check;
use paradyn_model::batch::Offer;
use paradyn_model::settings::Examon;
use paradyn_model::{Family, Metric, Settings};

use super::SET_A_BROKER;
use super::examon::Session;

/// Longer than a sweep of `pmu_pub`.
pub(super) const LISTEN_FOR: Duration = Duration::from_millis(2500);
const GLANCE: Duration = Duration::from_millis(20);

/// Listens until `is_enough`, and gives what `tell` makes of it, or why nothing was heard.
fn listen<T>(
    settings: &Examon,
    is_enough: impl Fn(&Shared) -> bool,
    tell: impl FnOnce(&Session, &Shared) -> T,
) -> Result<T, String> {
    // Looking must not change the period for everyone.
    let session = Session::open(Examon { interval: None, ..settings.clone() })?;
    let began = Instant::now();
    loop {
        std::thread::sleep(GLANCE);
        let shared = session.listener.lock();
        if began.elapsed() > LISTEN_FOR
            || matches!(shared.link, Link::Down(_))
            || is_enough(&shared)
        {
            return session.deafness(&shared).map_or_else(|| Ok(tell(&session, &shared)), Err);
        }
    }
}

pub fn check(settings: &Settings) -> Check {
    let name = "Examon";
    let Some(examon) = &settings.examon else {
        let fix = format!(
            "for energy and other sensors, {SET_A_BROKER}, PARADYN_EXAMON_BROKER or `broker` under \
             [examon] in paradyn.toml. The site runs it: an MQTT broker such as mosquitto, and \
             Examon's pmu_pub on each node"
        );
        return Check::failed(name, "no broker is set", fix).optional();
    };
    let has_energy =
        |shared: &Shared| shared.station.heard().keys().any(|p| p.ends_with("/erg_pkg"));
    let tell = |Session { broker, topic, .. }: &Session, shared: &Shared| {
        let what = if has_energy(shared) { "energy" } else { "sensors, but no energy," };
        format!("the broker at {broker} sends {what} under {topic}")
    };
    match listen(examon, has_energy, tell) {
        Ok(detail) => Check::passed(name, detail),
        Err(cause) => {
            let fix = "ask the site for its broker, credentials and channel, and see the --examon options";
            Check::failed(name, cause, fix)
        }
    }
}

pub fn offer(settings: &Settings) -> Offer {
    let Some(examon) = &settings.examon else { return Offer::default() };
    let tell = |_: &Session, shared: &Shared| {
        shared.station.heard().into_iter().filter_map(|(path, heard)| metric(path, heard)).collect()
    };
    match listen(examon, |_| false, tell) {
        Ok(metrics) => Offer { metrics, notes: Vec::new() },
        Err(cause) => Offer { metrics: Vec::new(), notes: vec![cause] },
    }
}

fn metric(path: &str, Heard { publisher, value }: &Heard) -> Option<Metric> {
    let metric = Family::Examon.metric(&format!("examon:{path}")).ok()?;
    let plugin = publisher.rsplit('/').next().unwrap_or_default();
    let description = match value {
        None => format!("From {plugin}; it is text, which cannot be collected"),
        Some(_) if metric.is_counter() => format!("From {plugin}"),
        Some(level) => format!("From {plugin}; now {level}"),
    };
    // The first core stands for them all.
    let developer = path.starts_with("core/") && !path.starts_with("core/0/");
    Some(Metric { description, developer, ..metric })
}
