//! The names of PAPI's events.

use super::after;
use crate::{Metric, MetricError, Operator, Reach, Style, Tree, Unit, suggest};

/// Each preset's name and description.
pub const PRESETS: &[(&str, &str)] = &[
    ("PAPI_TOT_INS", "Instructions completed"),
    ("PAPI_TOT_CYC", "Total cycles"),
    ("PAPI_L1_DCM", "Level 1 data cache misses"),
    ("PAPI_LST_INS", "Load and store instructions"),
    ("PAPI_L2_TCM", "Level 2 cache misses"),
    ("PAPI_L2_TCA", "Level 2 cache accesses"),
    ("PAPI_L3_TCM", "Level 3 cache misses"),
    ("PAPI_L3_TCA", "Level 3 cache accesses"),
    ("PAPI_BR_MSP", "Conditional branches mispredicted"),
    ("PAPI_BR_CN", "Conditional branches"),
    ("PAPI_DP_OPS", "Double-precision operations"),
    ("PAPI_SP_OPS", "Single-precision operations"),
];

pub(super) fn metric(name: &str) -> Result<Metric, MetricError> {
    match after("papi:", name).map(str::trim) {
        Some("") => Err(MetricError::Malformed {
            name: name.to_owned(),
            cause: "an event must follow, as in papi:perf::PAGE-FAULTS".to_owned(),
        }),
        Some(event) => Ok(counter(format!("papi:{event}"), "A native PAPI event")),
        None => match PRESETS.iter().find(|(preset, _)| preset.eq_ignore_ascii_case(name)) {
            Some(&(preset, description)) => Ok(counter(preset.to_owned(), description)),
            None => Err(MetricError::Unknown {
                name: name.to_owned(),
                nearest: suggest::nearest(name, PRESETS.iter().map(|(preset, _)| preset)),
            }),
        },
    }
}

fn counter(name: String, description: &str) -> Metric {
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
