//! The names of PAPI's events: a preset, `papi:EVENT`, or for the whole node
//! `papi:COMPONENT:::EVENT[;COUNTER|;GAUGE]`.

use super::after;
pub use super::presets::PRESETS;
use crate::{Metric, MetricError, Operator, Reach, Style, Tree, Unit, suggest};

/// The node-wide components whose events accumulate. Of the others', those of energy do.
const COUNTING: [&str; 6] = ["infiniband", "lustre", "mx", "net", "perf_event_uncore", "stealtime"];

/// What PAPI calls the event of a metric of this family.
pub fn event_of(metric: &str) -> &str {
    let event = after("papi:", metric).unwrap_or(metric);
    event.split_once(';').map_or(event, |(event, _)| event)
}

pub(super) fn metric(name: &str) -> Result<Metric, MetricError> {
    let malformed =
        |cause: &str| MetricError::Malformed { name: name.to_owned(), cause: cause.to_owned() };
    let Some(rest) = after("papi:", name).map(str::trim) else { return preset(name) };
    let (event, option) = rest.split_once(';').map_or((rest, None), |(e, o)| (e, Some(o.trim())));
    let event = after("perf_event:::", event).unwrap_or(event).trim();
    match (event.split_once(":::"), option) {
        _ if event.is_empty() || event.starts_with(':') || event.ends_with(':') => {
            Err(malformed("an event must follow, as in papi:perf::PAGE-FAULTS"))
        }
        (None, None) => Ok(preset(event).unwrap_or_else(|_| native(event))),
        (None, Some(_)) => Err(malformed("only the events of node-wide components take an option")),
        (Some((component, event)), _) => {
            let is_counter = match option.map(str::to_ascii_uppercase).as_deref() {
                None => None,
                Some("COUNTER") => Some(true),
                Some("GAUGE") => Some(false),
                Some(_) => return Err(malformed("the options are ;COUNTER and ;GAUGE")),
            };
            Ok(node_wide(&component.to_ascii_lowercase(), event, is_counter))
        }
    }
}

fn preset(name: &str) -> Result<Metric, MetricError> {
    match PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name)) {
        Some(&(preset, description)) => Ok(of_threads(preset.to_owned(), description)),
        None => Err(MetricError::Unknown {
            name: name.to_owned(),
            nearest: suggest::nearest(name, PRESETS.iter().map(|(preset, _)| preset)),
        }),
    }
}

/// libpfm minds case only in the `r` that begins a raw code.
fn native(event: &str) -> Metric {
    let (unit, event) = event.split_at(event.find("::").map_or(0, |at| at + 2));
    let code = event.split(':').next().and_then(|code| code.strip_prefix('r'));
    let is_raw = code.is_some_and(|code| u64::from_str_radix(code, 16).is_ok());
    let event = if is_raw { event.to_owned() } else { event.to_ascii_uppercase() };
    let name = format!("papi:{}{event}", unit.to_ascii_lowercase());
    let is_clock =
        ["TASK-CLOCK", "CPU-CLOCK"].iter().any(|it| event.replace('_', "-").contains(it));
    let metric = of_threads(name, "A native PAPI event");
    if is_clock { Metric { unit: Unit::Other("ns".to_owned()), ..metric } } else { metric }
}

fn of_threads(name: String, description: &str) -> Metric {
    let region = Reach { tree: Tree::Region, depth: Tree::Region.max_depth(), overlapping: true };
    Metric {
        name,
        description: description.to_owned(),
        unit: Unit::Events,
        style: Style::Counter,
        operator: Operator::Sum,
        reach: vec![Reach { tree: Tree::Machine, depth: 3, overlapping: false }, region],
        whole_node: false,
        developer: false,
    }
}

/// Few components say whether an event accumulates, so its name must.
fn node_wide(component: &str, event: &str, is_counter: Option<bool>) -> Metric {
    let usually = COUNTING.contains(&component) || event.to_ascii_lowercase().contains("energy");
    let (is_counter, option) = match is_counter.filter(|&is_counter| is_counter != usually) {
        None => (usually, ""),
        Some(true) => (true, ";COUNTER"),
        Some(false) => (false, ";GAUGE"),
    };
    Metric {
        name: format!("papi:{component}:::{event}{option}"),
        description: format!("An event of PAPI's component {component}, for the whole node"),
        unit: Unit::Other("units".to_owned()),
        style: if is_counter { Style::Counter } else { Style::Gauge },
        operator: if is_counter { Operator::Sum } else { Operator::Mean },
        reach: vec![Reach { tree: Tree::Machine, depth: 1, overlapping: false }],
        whole_node: true,
        developer: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_spellings_of_an_event_give_one_metric() {
        for (typed, name, is_counter, is_of_node) in [
            ("papi_tot_ins", "PAPI_TOT_INS", true, false),
            ("papi:PAPI_TOT_INS", "PAPI_TOT_INS", true, false),
            ("PAPI: PERF::page-faults:u", "papi:perf::PAGE-FAULTS:U", true, false),
            ("papi:perf_event:::perf::cs", "papi:perf::CS", true, false),
            ("papi:perf_raw::r01c7", "papi:perf_raw::r01c7", true, false),
            ("papi:NET:::lo:rx:bytes;counter", "papi:net:::lo:rx:bytes", true, true),
            ("papi:rapl:::DRAM_ENERGY:PACKAGE0", "papi:rapl:::DRAM_ENERGY:PACKAGE0", true, true),
            ("papi:nvml:::gpu0:power", "papi:nvml:::gpu0:power", false, true),
            ("papi:pcp:::disk.all.read; counter", "papi:pcp:::disk.all.read;COUNTER", true, true),
        ] {
            let found = metric(typed).unwrap();
            assert_eq!(
                (&*found.name, found.is_counter(), found.whole_node),
                (name, is_counter, is_of_node)
            );
            assert_eq!(metric(name).unwrap(), found);
        }
        for wrong in ["PAPI_TOT_INZ", "papi:", "papi:net:::", "papi:CS;GAUGE", "papi:net:::a;SUM"] {
            assert!(metric(wrong).is_err(), "{wrong}");
        }
    }
}
