//! The levels of the job's living tasks.

use std::collections::BTreeMap;

use paradyn_model::{Focus, ResourceId};

use crate::accounts::Split;
use crate::context::Context;
use crate::source::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Rss,
    Processes,
    Threads,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Rss, Self::Processes, Self::Threads];

    pub fn metric(self) -> &'static str {
        match self {
            Self::Rss => "rss",
            Self::Processes => "active_processes",
            Self::Threads => "active_threads",
        }
    }
}

/// One level, for one part of `/Machine`.
pub struct Gauge {
    level: Level,
    focus: Focus,
    split: Split,
    latest: Value,
}

impl Gauge {
    pub fn new(level: Level, focus: &Focus, split: Split, cx: &mut Context) -> Self {
        let mut gauge = Self { level, focus: focus.clone(), split, latest: f64::NAN.into() };
        gauge.read(cx);
        gauge
    }

    /// The job's end leaves nothing to read, so the level before it stands for the last stretch.
    pub fn read(&mut self, cx: &mut Context) -> Value {
        if !cx.job.is_ending() {
            self.latest = self.measure(cx);
        }
        self.latest.clone()
    }

    fn measure(&self, cx: &mut Context) -> Value {
        let is_before_exec = cx.job.is_before_exec();
        let in_focus = |resource| cx.registry.is_in_focus(resource, &self.focus);
        let mut parts: Vec<(ResourceId, f64)> = Vec::new();
        for process in cx.job.processes_mut() {
            match self.level {
                Level::Threads => {
                    let threads = process.threads().filter(|thread| in_focus(thread.resource));
                    parts.extend(threads.map(|thread| (thread.resource, 1.0)));
                }
                _ if !in_focus(process.resource) => {}
                Level::Processes => parts.push((process.resource, 1.0)),
                Level::Rss if is_before_exec => {}
                Level::Rss => {
                    parts.extend(process.resident().map(|bytes| (process.resource, bytes)))
                }
            }
        }
        // No task is a count of zero, but it is not a size, unless other nodes may have the tasks.
        if parts.is_empty() && self.level == Level::Rss && !cx.registry.is_parallel {
            return f64::NAN.into();
        }
        let mut rows = BTreeMap::new();
        if self.split == Split::ByMachine {
            for &(resource, level) in parts.iter().filter(|(_, level)| !level.is_nan()) {
                cx.registry
                    .lineage(resource)
                    .for_each(|row| *rows.entry(row).or_insert(0.0) += level);
            }
        }
        let whole = parts.iter().fold(0.0, |sum, (_, level)| sum + level);
        Value { whole, rows: rows.into_iter().collect(), ..Value::default() }
    }
}
