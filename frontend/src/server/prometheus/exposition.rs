//! Prometheus's text format, version 0.0.4.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use paradyn_model::{Metric, Tree};

/// A label's value is cut to this many bytes.
const LONGEST_VALUE: usize = 256;
/// The families that tell of the run itself, besides those that begin with `pair_`.
const OWN: [&str; 3] = ["daemons", "left_out", "phase"];

/// Samples by their family, since the format wants those of one together.
#[derive(Default)]
pub struct Exposition(BTreeMap<String, String>);

impl Exposition {
    /// Adds a sample to the family `paradyn_NAME`, which is a counter if that ends in `_total`.
    pub fn add(&mut self, name: &str, help: &str, labels: &[(&str, &str)], value: f64) {
        let name = format!("paradyn_{name}");
        let family = self.0.entry(name.clone()).or_insert_with(|| {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            format!("# HELP {name} {}\n# TYPE {name} {kind}\n", escaped(help))
        });
        let label = |(name, value): &(&str, &str)| {
            format!("{name}=\"{}\"", escaped(&shortened(value)).replace('"', "\\\""))
        };
        let labels = Vec::from_iter(labels.iter().map(label)).join(",");
        *family += &format!("{name}{{{labels}}} {value}\n");
    }

    pub fn text(self) -> String {
        self.0.into_values().collect()
    }
}

/// The family of a metric, or of its rows `by` a tree. Metrics that share one differ in a label.
pub fn family(metric: &Metric, by: Option<Tree>) -> String {
    let (stem, unit) = (plain(&metric.name), plain(&spelt(&metric.unit.to_string())));
    let by = by.map(|tree| format!(" by {tree}")).unwrap_or_default();
    let mut name = plain(&format!("{stem}{by}"));
    if !unit.is_empty() && !format!("_{name}_").contains(&format!("_{unit}_")) {
        name = format!("{name}_{unit}");
    }
    if OWN.contains(&name.as_str()) || name.starts_with("pair_") {
        name.insert_str(0, "metric_");
    }
    match (metric.is_counter(), name.ends_with("_total")) {
        (true, false) => name + "_total",
        (false, true) => name + "_level",
        _ => name,
    }
}

/// A unit in Prometheus's words.
fn spelt(unit: &str) -> String {
    match (unit, unit.split_once('/')) {
        (_, Some((above, below))) if above == below => "ratio".to_owned(),
        (_, Some((above, "s"))) => format!("{} per second", spelt(above)),
        (_, Some((above, below))) => format!("{} per {below}", spelt(above)),
        ("s", _) => "seconds".to_owned(),
        ("J", _) => "joules".to_owned(),
        ("W", _) => "watts".to_owned(),
        ("events", _) => String::new(),
        _ => unit.to_owned(),
    }
}

fn plain(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_ascii_lowercase()
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\n', "\\n")
}

/// Long names that begin alike stay apart by a hash.
fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_VALUE {
        return text.to_owned();
    }
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let end = format!("...{:016x}", hasher.finish());
    format!("{}{end}", &text[..text.floor_char_boundary(LONGEST_VALUE - end.len())])
}

#[cfg(test)]
mod tests {
    use paradyn_model::Catalog;

    use super::*;

    #[test]
    fn families_are_named_as_prometheus_would() {
        let catalog = Catalog::standard();
        let name = |metric, by| family(&catalog.find(metric).unwrap(), by);
        assert_eq!(name("cpu", None), "cpu_seconds_total");
        assert_eq!(name("cpu", Some(Tree::Code)), "cpu_by_code_seconds_total");
        assert_eq!(name("io_bytes", None), "io_bytes_total");
        assert_eq!(name("msg_bytes_sent", None), "msg_bytes_sent_total");
        assert_eq!(name("rss", None), "rss_bytes");
        assert_eq!(name("energy", None), "energy_joules_total");
        assert_eq!(name("cpu_utilization", None), "cpu_utilization_ratio");
        assert_eq!(name("flops", None), "flops_flop_per_second");
        assert_eq!(name("papi:perf::PAGE-FAULTS", None), "papi_perf_page_faults_total");
    }

    #[test]
    fn long_names_are_cut_and_stay_apart() {
        let [a, b] = ["a", "b"].map(|end| shortened(&("é".repeat(200) + end)));
        assert!(a != b && a.len() <= LONGEST_VALUE && a.starts_with("éé"));
    }
}
