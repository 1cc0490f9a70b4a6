//! The sources. A new one is a module here and a line in [`all`].

mod agent;
mod load;
mod own;
mod papi;
mod perf;
mod process;
mod sampler;
mod sensors;
mod stacks;
mod task_graph;
mod waits;

use paradyn_model::batch::Offer;
use paradyn_model::{Catalog, Metric, Settings};

use crate::source::Source;

/// Every source, idle. A collection goes to the first that takes it.
pub fn all() -> Vec<Box<dyn Source>> {
    vec![
        Box::new(process::ProcessAccounting::default()),
        Box::new(sampler::Sampler::default()),
        Box::new(sampler::Faults::default()),
        Box::new(waits::Waits::default()),
        Box::new(agent::AgentAccounts::default()),
        Box::new(task_graph::TaskGraphs::default()),
        Box::new(sensors::Powercap::default()),
        Box::new(sensors::ExamonSensors::default()),
        Box::new(papi::Counters::default()),
        Box::new(load::NodeLoad::default()),
        Box::new(own::OwnCost::default()),
    ]
}

/// The metrics that `sources` serve.
pub fn metrics(sources: &[Box<dyn Source>]) -> Vec<Metric> {
    let served: Vec<_> = sources.iter().flat_map(|source| source.metrics()).collect();
    let catalog = Catalog::standard();
    catalog.iter().filter(|metric| served.contains(&metric.name.as_str())).cloned().collect()
}

/// What the sources can really give of their families. This can take a few seconds.
pub fn survey(settings: &Settings) -> Offer {
    let offers = all().into_iter().map(|source| source.survey(settings));
    let (metrics, notes): (Vec<_>, Vec<_>) =
        offers.map(|offer| (offer.metrics, offer.notes)).unzip();
    Offer { metrics: metrics.concat(), notes: notes.concat() }
}
