//! `metrics`.

use anyhow::Result;
use paradyn_model::batch::Offer;
use paradyn_model::{Catalog, Family, Metric, Pair};
use serde_json::json;

use super::lists::is_without_run;
use crate::cli::Metrics;
use crate::config::catalog_with;
use crate::view::table::Table;
use crate::view::{self, json};

pub async fn metrics(options: Metrics) -> Result<()> {
    let (catalog, offer) = gather(&options).await?;
    let Metrics { word, developer, source, .. } = options;
    let word = word.map(|word| word.trim().to_lowercase());
    let is_wanted = |metric: &&Metric| match &word {
        Some(word) => {
            format!("{} {}", metric.name, metric.description).to_lowercase().contains(word)
        }
        None => developer || !metric.developer,
    };
    let offered = offer.as_ref().map(|offer| &offer.metrics);
    let is_offered = |name: &str| offered.is_some_and(|all| all.iter().any(|m| m.name == name));
    // A daemon describes an event better than its name does.
    let known = catalog.iter().filter(|metric| !is_offered(&metric.name));
    let metrics = Vec::from_iter(known.chain(offered.into_iter().flatten()).filter(is_wanted));

    let lacking = |metric: &Metric| {
        let inputs = catalog.collected_for(&Pair::whole(&metric.name)).into_iter();
        let lacks = |name: &String| Family::of(name) == Some(Family::Papi) && !is_offered(name);
        Vec::from_iter(inputs.map(|pair| pair.metric).filter(|n| offered.is_some() && lacks(n)))
    };
    let trees = |metric: &Metric| Vec::from_iter(metric.reach.iter().map(|r| r.tree.to_string()));
    let as_json = |metric: &&Metric| {
        let more = json!({"trees": trees(metric), "lacking": lacking(metric)});
        json::merged(json::metric(metric), more)
    };
    source.live.format.print(metrics.iter().map(as_json).collect(), || {
        let mut table = Table::new(&["metric", "style", "unit", "trees", "description"]);
        for metric in &metrics {
            let Metric { name, style, unit, description, .. } = metric;
            let remark = if lacking(metric).is_empty() { "" } else { " (not counted here)" };
            let description = format!("{description}{remark}");
            table.row(&[name, style, unit, &trees(metric).join(" "), &description]);
        }
        table.render()
    })?;
    offer.iter().flat_map(|offer| &offer.notes).for_each(|note| view::say(note));
    Ok(())
}

/// The run's metrics, and unless it is an archive, what a daemon offers beyond them.
async fn gather(
    Metrics { host, source, configured, .. }: &Metrics,
) -> Result<(Catalog, Option<Offer>)> {
    let names_no_run = host.is_none() && source.from.is_none() && source.live.connect.is_none();
    let here = || {
        let config = configured.load()?;
        let offer = paradyn_launch::survey(&config.settings).map_err(anyhow::Error::from);
        anyhow::Ok((catalog_with(&config.derived), offer))
    };
    let (catalog, offer) = match source.open().await {
        Err(error) if is_without_run(&error, source) && host.is_none() => here()?,
        // A run's daemons know only its own broker.
        _ if configured.names_broker() && names_no_run => here()?,
        client => {
            let client = client?;
            let catalog = client.metrics().await?.into_iter().collect();
            if source.from.is_some() {
                return Ok((catalog, None));
            }
            let offer = client.survey(host.as_deref().unwrap_or_default()).await;
            (catalog, offer.map_err(anyhow::Error::from))
        }
    };
    match offer {
        Err(error) if host.is_none() => {
            view::say(&format!("PAPI events and Examon sensors are not listed: {error}"));
            Ok((catalog, None))
        }
        offer => Ok((catalog, Some(offer?))),
    }
}
