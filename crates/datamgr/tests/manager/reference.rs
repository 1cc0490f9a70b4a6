//! What an instance should hold, worked out for each millisecond from the batches that arrived.

use std::collections::BTreeMap;
use std::ops::Range;

use paradyn_model::{Metric, Nanos, Operator, Pair};

use crate::rig::Rig;

/// The combined rate or level in each millisecond of the run.
pub struct Instants(Vec<Option<f64>>);

/// What a stretch of time holds.
#[derive(Debug)]
pub struct Summary {
    pub millis: u64,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
}

pub fn millis(time: Nanos) -> usize {
    (time.0 / 1_000_000) as usize
}

impl Instants {
    pub fn of(rig: &Rig, metric: &Metric) -> Self {
        let mut parts = vec![Vec::new(); rig.now as usize];
        for daemon in &rig.daemons {
            let mut previous = BTreeMap::new();
            for batch in &daemon.delivered {
                previous.extend(batch.started.iter().map(|s| (s.id, (millis(s.time), 0.0))));
                let readings = &batch.readings[0];
                for (id, &value) in readings.ids.iter().zip(&readings.values) {
                    if daemon.collections[id].pair != Pair::whole(&metric.name) {
                        continue;
                    }
                    let end = millis(readings.time);
                    let (start, total) = previous.insert(*id, (end, value)).unwrap();
                    let rate = (value - total) * 1000.0 / (end - start) as f64;
                    let level = if metric.is_counter() { rate } else { value };
                    let part = (level, f64::from(readings.processes));
                    parts[start..end].iter_mut().for_each(|instant| instant.push(part));
                }
            }
        }
        Self(parts.iter().map(|parts| combine(parts, metric.operator)).collect())
    }

    /// `None` if nothing was measured in `range`.
    pub fn summary(&self, range: Range<usize>) -> Option<Summary> {
        let levels = || self.0[range.clone()].iter().flatten().copied();
        let (min, max) = (levels().reduce(f64::min)?, levels().reduce(f64::max)?);
        let count = levels().count();
        Some(Summary { millis: count as u64, mean: levels().sum::<f64>() / count as f64, min, max })
    }
}

/// `parts` are levels with their weights.
fn combine(parts: &[(f64, f64)], operator: Operator) -> Option<f64> {
    let levels = parts.iter().map(|&(level, _)| level);
    match operator {
        Operator::Sum => levels.reduce(|a, b| a + b),
        Operator::Min => levels.reduce(f64::min),
        Operator::Max => levels.reduce(f64::max),
        Operator::Mean => {
            let weights = parts.iter().map(|&(_, weight)| weight).reduce(|a, b| a + b)?;
            Some(parts.iter().map(|(level, weight)| level * weight).sum::<f64>() / weights)
        }
    }
}
