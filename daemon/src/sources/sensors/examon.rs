//! Sensors from the site's Examon broker.

use std::collections::BTreeMap;

use paradyn_examon::{Counts, Link, Listener, Shared, Station, Target, has_fixed_dram_unit};
use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, Offer};
use paradyn_model::family::examon::Sensors;
use paradyn_model::settings::Examon;
use paradyn_model::{Family, Nanos, Pair, Settings, suggest};

use super::account::Account;
use super::regions::RegionClock;
use super::{ENERGY, SET_A_BROKER, survey};
use crate::clock;
use crate::context::Context;
use crate::source::{Refused, Source, Trouble, Turn, Value};

const NAME: &str = "examon";
/// The slowest publishers report every 10 s or so, and one report may be lost.
const LATENESS: Nanos = Nanos::from_millis(25_000);

pub struct ExamonSensors {
    accounts: BTreeMap<CollectionId, (Target, Account)>,
    /// While there is a collection.
    session: Option<Session>,
    regions: RegionClock,
    /// What the sessions that have ended counted, if there was one, and how often they broke.
    past: Option<(Counts, u64)>,
}

/// A listener for this node.
pub(super) struct Session {
    pub listener: Listener,
    /// `HOST:PORT`
    pub broker: String,
    /// The beginning of the node's topics.
    pub topic: String,
    began: Nanos,
}

impl Session {
    pub fn open(settings: Examon) -> Result<Self, String> {
        let own = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let short = own.split('.').next().unwrap_or_default();
        let host = settings.host.as_ref().map(|host| host.replace(Examon::OWN_HOST, short));
        let host = host.unwrap_or(own);
        let of_this_cpu =
            || has_fixed_dram_unit(&std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default());
        let station = Station::new(&host, settings.fixed_dram_unit.unwrap_or_else(of_this_cpu));
        let (broker, topic) = (settings.address(), format!("{}/node/{host}", settings.channel));
        let listener = Listener::start(settings, station, clock::now);
        let listener = listener.map_err(|error| format!("cannot listen: {error}"))?;
        Ok(Self { listener, broker, topic, began: clock::now() })
    }

    /// Why nothing can be heard, if nothing has been.
    pub fn deafness(&self, shared: &Shared) -> Option<String> {
        let Self { broker, topic, .. } = self;
        match &shared.link {
            _ if !shared.station.heard().is_empty() => None,
            Link::Down(cause) => Some(self.failure(cause)),
            Link::Dialling => Some(format!("the Examon broker at {broker} has not answered")),
            Link::Subscribed => Some(format!(
                "the Examon broker at {broker} sent no sensor under {topic}; check \
                 --examon-channel and --examon-host"
            )),
        }
    }

    fn failure(&self, cause: &str) -> String {
        format!("the connection to the Examon broker at {} failed: {cause}", self.broker)
    }

    /// Why a meter has measured nothing, unless time alone was too short.
    fn excuse(&self, shared: &Shared, id: u32, target: &Target) -> Option<String> {
        if let Some(path) = shared.station.without_unit(id) {
            return Some(format!("the unit of {path}, its socket's erg_units, never came"));
        }
        let wanted = match target {
            _ if shared.station.meter(id)?.paths().next().is_some() => return None,
            Target::Energy => "cpu/+/erg_pkg",
            Target::Sensors(sensors) => &sensors.path,
        };
        let listened = clock::now() - self.began;
        let has_failed = matches!(shared.link, Link::Down(_));
        if listened < survey::LISTEN_FOR.into() && !has_failed && shared.station.heard().is_empty()
        {
            return Some(format!(
                "no sweep came from Examon in {:.2} s, which can be less than its period",
                listened.secs()
            ));
        }
        self.deafness(shared).or_else(|| {
            let nearest = suggest::nearest(wanted, shared.station.heard().into_keys());
            Some(format!("Examon sent no number for {wanted} under {}.{nearest}", self.topic))
        })
    }
}

impl Default for ExamonSensors {
    fn default() -> Self {
        Self {
            accounts: BTreeMap::new(),
            session: None,
            regions: RegionClock::new(NAME),
            past: None,
        }
    }
}

impl ExamonSensors {
    fn tally(&self) -> Option<(Counts, u64)> {
        let Some(session) = &self.session else { return self.past };
        let (shared, (counts, breaks)) = (session.listener.lock(), self.past.unwrap_or_default());
        Some((counts.plus(shared.station.counts()), breaks + shared.breaks))
    }
}

impl Source for ExamonSensors {
    fn name(&self) -> &'static str {
        NAME
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![ENERGY]
    }

    fn family(&self) -> Option<Family> {
        Some(Family::Examon)
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let settings = cx.settings.examon.clone();
        let settings = settings.ok_or(Refused(format!("no broker is set: {SET_A_BROKER}")))?;
        let sensors = (pair.metric != ENERGY).then(|| pair.metric.parse::<Sensors>());
        let sensors = sensors.transpose().map_err(|error| Refused(error.to_string()))?;
        let account = Account::new(pair, sensors.as_ref(), self.regions.shares(pair, cx)?);
        let session = match self.session.take().map_or_else(|| Session::open(settings), Ok) {
            Ok(session) => self.session.insert(session),
            Err(cause) => {
                account.close(&mut self.regions, cx);
                return Err(Refused(cause));
            }
        };
        let target = sensors.map_or(Target::Energy, Target::Sensors);
        session.listener.lock().station.open(id.0, target.clone(), cx.looked());
        self.accounts.insert(id, (target, account));
        Ok(())
    }

    fn lateness(&self, _: CollectionId) -> Option<Nanos> {
        Some(LATENESS)
    }

    fn read_dated(
        &mut self,
        id: CollectionId,
        turn: Turn,
        cx: &mut Context,
    ) -> Result<Vec<(Nanos, Value)>, Refused> {
        let started = self.session.as_ref().zip(self.accounts.get_mut(&id));
        let (session, (target, account)) = started.expect("only started collections are read");
        account.follow(&mut self.regions, turn, cx);
        let mut shared = session.listener.lock();
        let pieces = shared.station.take(id.0, cx.looked(), turn == Turn::Last);
        let had_measured = account.has_measured;
        let mut values = account.enter(&pieces, turn, cx);
        let Some((_, last)) = values.last_mut() else { return Ok(values) };
        let mut paths = shared.station.meter(id.0).into_iter().flat_map(|meter| meter.paths());
        if turn == Turn::Last && !account.has_measured {
            last.caveat = session.excuse(&shared, id.0, target).or(last.caveat.take());
            last.note = last.caveat.is_none().then(|| {
                "Too few of Examon's sweeps came: a counter needs two of every sensor.".to_owned()
            });
        } else if *target == Target::Energy && account.has_measured && !had_measured {
            let has_dram = paths.any(|path| path.ends_with("erg_dram"));
            last.note = (!has_dram).then(|| super::NO_DRAM.to_owned());
        }
        Ok(values)
    }

    fn is_behind(&mut self, id: CollectionId, cx: &mut Context) -> bool {
        self.session.as_ref().is_some_and(|session| {
            let shared = session.listener.lock();
            let meter = shared.station.meter(id.0);
            !matches!(shared.link, Link::Down(_)) && meter.is_some_and(|m| m.is_behind(cx.looked()))
        })
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some((_, account)) = self.accounts.remove(&id) {
            account.close(&mut self.regions, cx);
        }
        self.session.iter().for_each(|session| session.listener.lock().station.close(id.0));
        if self.accounts.is_empty() {
            self.past = self.tally();
            self.session = None;
        }
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.regions.catch_up(cx);
    }

    fn trouble(&self) -> Option<Trouble> {
        let session = self.session.as_ref()?;
        let shared @ Shared { station, link, .. } = &*session.listener.lock();
        let is_overdue = clock::now() - session.began > LATENESS;
        let mut silent = self.accounts.keys().filter_map(|id| station.meter(id.0)?.silent().next());
        let detail = if let Link::Down(cause) = link {
            session.failure(cause)
        } else if is_overdue && station.counts().messages == 0 {
            session.deafness(shared)?
        } else if let Some(path) = silent.next() {
            format!("the Examon sensor {path} fell silent while others went on")
        } else {
            let (publisher, seconds) = station.skewed()?;
            format!("the clock of {publisher} is wrong; its times were moved by {seconds:+.0} s")
        };
        Some(Trouble::Degraded(detail))
    }

    fn counts(&self) -> Vec<(&'static str, u64)> {
        let Some((counts, breaks)) = self.tally() else { return Vec::new() };
        let Counts { messages, junk, repeated, dropped, restarts } = counts;
        vec![
            ("messages", messages),
            ("junk", junk),
            ("repeated", repeated),
            ("dropped", dropped),
            ("restarts", restarts),
            ("disconnections", breaks),
        ]
    }

    fn probe(&self, settings: &Settings) -> Vec<Check> {
        vec![survey::check(settings)]
    }

    fn survey(&self, settings: &Settings) -> Offer {
        survey::offer(settings)
    }
}
