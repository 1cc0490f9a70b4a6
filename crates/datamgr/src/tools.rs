//! Tools as sources: the metrics that users announce, and the values that they push.
//!
//! Each user who announces a metric is a component of its instance, as a daemon would be.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::user::{Flags, Scope, TraceRecord, UserId};
use paradyn_model::{Family, Metric, Nanos, Pair, Style};

use crate::holders::Role;
use crate::instance::Instance;
use crate::{DaemonId, DataManager, RequestError};

const MOST_METRICS: usize = 1000;
const MOST_VALUES: usize = 100_000;
const LONGEST_NAME: usize = 128;
const LONGEST_UNIT: usize = 32;
const LONGEST_DESCRIPTION: usize = 512;
/// No sum of these overflows.
const LARGEST_VALUE: f64 = 1e100;
/// A tool's idea of the run's time may be ahead by this much.
const CLOCK_ERROR: Nanos = Nanos::from_millis(1000);

/// An announcement or a value that cannot be taken.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ToolError {
    #[error("cannot announce `{name}`: {cause}")]
    Malformed { name: String, cause: &'static str },
    #[error(
        "the run already has another metric called `{}` ({}, unit `{}`, operator {}), and the \
         first definition stands", .0.name, .0.style, .0.unit, .0.operator
    )]
    Taken(Box<Metric>),
    #[error("a run takes at most {MOST_METRICS} metrics from tools")]
    TooManyMetrics,
    #[error("push at most {MOST_VALUES} values at once")]
    TooManyValues,
    #[error("this user has not announced a counter or a gauge called `{0}`")]
    NotAnnounced(String),
    #[error("value {index}, of `{metric}`, {cause}. None was taken")]
    BadValue { index: usize, metric: String, cause: &'static str },
}

/// One value of an announced metric.
#[derive(Clone, Debug, Default)]
pub struct Pushed {
    /// The metric's name.
    pub metric: String,
    /// A counter's amount in its time, or a gauge's level. NaN: that time was not measured.
    pub value: f64,
    /// When its time begins; `None` for the end of this user's value before.
    pub start: Option<Nanos>,
    /// When it ends; `None` for now.
    pub end: Option<Nanos>,
}

/// A metric that a tool has defined.
#[derive(Debug)]
pub(crate) struct Announced {
    metric: Metric,
    feeds: BTreeMap<UserId, Feed>,
}

/// One user's values of one metric.
#[derive(Debug)]
struct Feed {
    /// The end of the latest.
    until: Nanos,
    lateness: Nanos,
    /// A counter's running total in the collection that is under way.
    total: f64,
}

impl DataManager {
    /// Makes `user` a source of `metric`, whose values may come `lateness` apart. A metric that is
    /// new is enabled as `-e` would. Returns it as the run knows it.
    pub fn announce(
        &mut self,
        user: UserId,
        metric: Metric,
        lateness: Nanos,
    ) -> Result<Metric, RequestError> {
        self.check_user(user)?;
        check(&metric)?;
        let Metric { name, description, unit, .. } = &metric;
        let metric = match &metric.style {
            Style::Derived(formula) => {
                self.catalog.derive(name, formula.clone(), unit.clone(), description)?
            }
            _ => metric,
        };
        let key = key(&metric.name);
        if !self.announced.contains_key(&key) {
            self.define(&key, &metric)?;
        }
        let Some(Announced { metric: known, feeds }) =
            self.announced.get_mut(&key).filter(|it| is_alike(&it.metric, &metric))
        else {
            return Err(ToolError::Taken(self.announced[&key].metric.clone().into()).into());
        };
        if !matches!(known.style, Style::Derived(_)) {
            let until = self.timeline.now;
            let feed = feeds.entry(user).or_insert(Feed { until, lateness, total: 0.0 });
            if let Some(instance) = self.instances.get_mut(&Pair::whole(&known.name)) {
                instance.admit(user, feed);
            }
        }
        Ok(known.clone())
    }

    fn define(&mut self, key: &str, metric: &Metric) -> Result<(), RequestError> {
        if let Ok(known) = self.catalog.find(&metric.name) {
            return Err(ToolError::Taken(known.into_owned().into()).into());
        }
        if self.announced.len() >= MOST_METRICS {
            return Err(ToolError::TooManyMetrics.into());
        }
        self.catalog.define(metric.clone());
        let announced = Announced { metric: metric.clone(), feeds: BTreeMap::new() };
        self.announced.insert(key.to_owned(), announced);
        let (pair, flags) = (Pair::whole(&metric.name), Flags::DATA.with(Flags::COLLECTION));
        self.enable(UserId::COMMAND_LINE, &pair, &Scope::current(), flags).map(drop)
    }

    /// Takes all of `values` or none. Returns how many were of metrics that have been disabled.
    pub fn push(&mut self, user: UserId, values: &[Pushed]) -> Result<usize, RequestError> {
        self.check_user(user)?;
        let (ends, mut ignored) = (self.ends(user, values)?, 0);
        for (pushed, end) in values.iter().zip(ends) {
            ignored += usize::from(self.take_value(user, pushed, end).is_none());
        }
        Ok(ignored)
    }

    /// Checks `values`, and returns when each ends.
    fn ends(&self, user: UserId, values: &[Pushed]) -> Result<Vec<Nanos>, ToolError> {
        if values.len() > MOST_VALUES {
            return Err(ToolError::TooManyValues);
        }
        let (now, mut latest) = (self.timeline.now, BTreeMap::new());
        let end = |(index, pushed): (usize, &Pushed)| {
            let found = self.announced.get(&key(&pushed.metric));
            let (metric, feed) = (found.and_then(|it| Some((&it.metric, it.feeds.get(&user)?))))
                .ok_or_else(|| ToolError::NotAnnounced(pushed.metric.clone()))?;
            let is_second_of_now = pushed.end.is_none() && latest.get(&metric.name) == Some(&now);
            let until = latest.entry(&metric.name).or_insert(feed.until);
            let start = pushed.start.unwrap_or(*until);
            let end = pushed.end.unwrap_or(now.max(start));
            let cause = if pushed.value.abs() > LARGEST_VALUE {
                "is beyond 1e100"
            } else if metric.is_counter() && pushed.value < 0.0 {
                "is negative, and a counter only rises"
            } else if is_second_of_now && !metric.is_counter() {
                "is left no time by the level before it: give each level of a push its `end`"
            } else if end > now + CLOCK_ERROR {
                "lies in the future: times are nanoseconds since the start of the run"
            } else if start < *until || (pushed.start.is_none() && end < start) {
                "goes back before the announcement, or into the time of an earlier value"
            } else if end < start {
                "ends before it starts"
            } else {
                *until = end.min(now);
                return Ok(*until);
            };
            Err(ToolError::BadValue { index, metric: metric.name.clone(), cause })
        };
        values.iter().enumerate().map(end).collect()
    }

    /// `None` if the metric is not being collected.
    fn take_value(&mut self, user: UserId, pushed: &Pushed, end: Nanos) -> Option<()> {
        let Announced { metric, feeds } = self.announced.get_mut(&key(&pushed.metric))?;
        let feed = feeds.get_mut(&user)?;
        let instance = self.instances.get_mut(&Pair::whole(&metric.name));
        let admitted = instance.and_then(|it| Some((it.admit(user, feed)?, it)));
        let before = std::mem::replace(&mut feed.until, end);
        let (id, instance) = admitted?;
        self.timeline.latest_reading = self.timeline.latest_reading.max(end);

        let (Instance { combiner, recordings, .. }, key) = (&mut *instance, component(user, id));
        if let Some(start) = pushed.start.map(|start| start.min(end)).filter(|&it| it > before) {
            combiner.step(key, start, f64::NAN);
        }
        let mut value = pushed.value;
        if metric.is_counter() && !value.is_nan() {
            feed.total += value;
            value = feed.total;
        }
        let Some(step) = combiner.report(key, end, value, 1, |entry| recordings.add(entry)) else {
            return Some(());
        };
        if combiner.holds_levels_back() {
            recordings.touch(step.interval);
        }
        for user in instance.holders.users_in(Role::Trace).filter(|it| self.watchers.contains(it)) {
            let (pair, interval) = (instance.pair.clone(), step.interval);
            let record = TraceRecord { pair, host: String::new(), interval, value: pushed.value };
            self.traced.entry(user).or_default().push(record);
        }
        Some(())
    }

    /// What `user` has pushed still counts, and nobody waits for more.
    pub(crate) fn end_feeds(&mut self, user: UserId) {
        for Announced { metric, feeds } in self.announced.values_mut() {
            if feeds.remove(&user).is_some()
                && let Some(instance) = self.instances.get_mut(&Pair::whole(&metric.name))
                && let Some(id) = instance.collection()
            {
                instance.combiner.end(component(user, id), self.timeline.now);
            }
        }
    }

    /// Whether tools give the metric called `name`, and daemons do not.
    pub(crate) fn is_pushed(&self, name: &str) -> bool {
        self.announced.contains_key(&key(name))
    }
}

impl Instance {
    /// Makes `user` a component of the collection that is under way, if there is one.
    fn admit(&mut self, user: UserId, feed: &mut Feed) -> Option<CollectionId> {
        let id = self.collection()?;
        if !self.combiner.has(component(user, id)) {
            self.combiner.expect(component(user, id), feed.until);
            self.combiner.start(component(user, id), feed.until, feed.lateness);
            feed.total = 0.0;
        }
        Some(id)
    }
}

fn component(user: UserId, id: CollectionId) -> (DaemonId, CollectionId) {
    (DaemonId::of_tool(user), id)
}

fn key(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

fn is_alike(a: &Metric, b: &Metric) -> bool {
    (&a.unit, &a.style, a.operator) == (&b.unit, &b.style, b.operator)
}

fn check(metric: &Metric) -> Result<(), ToolError> {
    let name = &metric.name;
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_line = |text: &str, longest| text.len() <= longest && !text.contains(char::is_control);
    let cause = if !is_plain || name.len() > LONGEST_NAME {
        "a name is a letter, then at most 127 letters, digits and _"
    } else if Family::of(name).is_some() {
        "such names are those of hardware counters"
    } else if !is_line(&metric.unit.to_string(), LONGEST_UNIT) {
        "a unit is one line of at most 32 bytes"
    } else if !is_line(&metric.description, LONGEST_DESCRIPTION) {
        "a description is one line of at most 512 bytes"
    } else if !metric.reach.is_empty() || metric.whole_node {
        "a tool's metric is of the whole program, so leave `reach` and `whole_node` unset"
    } else {
        return Ok(());
    };
    Err(ToolError::Malformed { name: name.clone(), cause })
}
