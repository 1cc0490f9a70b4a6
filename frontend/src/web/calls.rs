//! What the page can ask. `web/src/types.d.ts` has the shapes of the answers.

use anyhow::Result;
use paradyn_api::Client;
use paradyn_model::answer::{Listed, Query};
use paradyn_model::status::{DaemonStatus, InstanceStatus};
use paradyn_model::user::Flags;
use paradyn_model::{Catalog, Metric, Pair, Path, Phases, Tree};
use serde::Deserialize;
use serde_json::{Value, json};

use super::findings;
use super::source::Sources;
use crate::commands::control::{self, disable_pair, enable_pair};
use crate::commands::forecast::{Forecast, Prediction};
use crate::view::json::{self, merged};
use crate::view::troubles::troubles;
use crate::view::{details, quoted, ranks, report};

/// The most rows of a breakdown that the page gets, the largest.
const MOST_ROWS: usize = 20_000;
/// And the most resources of each tree.
const MOST_RESOURCES: u32 = 100_000;

#[derive(Debug, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    State {},
    Metrics {},
    Health {},
    Resources {},
    Report { phase: String },
    Read { pair: String, phase: String, depth: Option<usize> },
    Source { place: String },
    Cost { pair: String },
    Enable { pair: String },
    Disable { pair: String },
    Phase { name: String },
}

impl Call {
    pub async fn answer(&self, client: &Client, sources: &Sources) -> Result<Value> {
        Ok(match self {
            Self::State {} => state(client).await?,
            Self::Metrics {} => {
                let with_reach = |it: &Metric| merged(json::metric(it), json!({"reach": it.reach}));
                client.metrics().await?.iter().map(with_reach).collect()
            }
            Self::Health {} => {
                let (status, phases) = tokio::try_join!(client.status(), client.phases())?;
                json::status(&status, Phases::restore(phases).unwrap_or_default().current())
            }
            Self::Resources {} => resources(client).await?,
            Self::Report { phase } => findings::report(client, phase).await?,
            Self::Read { pair, phase, depth } => {
                let (whole, phase) = (Query::global(pair.parse()?), phase.clone());
                read(client, Query { phase, depth: *depth, limit: MOST_ROWS, ..whole }).await?
            }
            Self::Source { place } => json!(sources.around(client, place).await?),
            Self::Cost { pair } => cost(client, &pair.parse()?).await?,
            Self::Enable { pair } => {
                let flags = Flags::DATA.with(Flags::COLLECTION);
                let enabled = enable_pair(client, &pair.parse()?, "current", flags).await?;
                format!("Enabled {}. {}", enabled.pair, enabled.waiting.unwrap_or_default()).into()
            }
            Self::Disable { pair } => {
                disable_pair(client, &pair.parse()?, None, false).await?.sentence.into()
            }
            Self::Phase { name } => control::began(&client.start_phase(name).await?).into(),
        })
    }
}

/// What every view needs. It is asked each second, so it leaves the daemons out.
async fn state(client: &Client) -> Result<Value> {
    let (status, phases) = tokio::try_join!(client.status(), client.phases())?;
    let pair = |it: &InstanceStatus| {
        let phases = Vec::from_iter(it.phases.iter().map(|phase| phase.0));
        json::pair_with(&it.pair, json!({"collecting": it.collecting, "phases": phases}))
    };
    let is_live = phases.last().is_some_and(|phase| phase.end.is_none());
    let more = json!({
        "live": is_live,
        "troubles": troubles(&status, is_live),
        "reopen": format!("paradyn-fe web --from {}", quoted(&status.run.archive)),
        "place": report::place(&status.daemons),
        "ranks": DaemonStatus::ranks_of(&status.daemons).map(|ranks| ranks.measured.len()),
        "phases": Value::from_iter(phases.iter().map(json::phase)),
        "pairs": Value::from_iter(status.instances.iter().map(pair)),
    });
    Ok(merged(json::run(&status.run), more))
}

async fn read(client: &Client, query: Query) -> Result<Value> {
    let answer = client.read(query).await?;
    let spread = ranks::spread(&answer);
    let more = json!({"charge": details::charge(&answer.metric), "spread": Vec::from_iter(spread.lines())});
    Ok(merged(json::answer(&answer), more))
}

async fn resources(client: &Client) -> Result<Value> {
    let (mut all, mut truncated) = (Vec::new(), false);
    for &tree in Tree::ALL.iter().filter(|&&tree| tree != Tree::Calls) {
        let (root, levels) = (Path::root(tree), tree.max_depth() as u32);
        let listing = client.resources(Some(&root), levels, MOST_RESOURCES).await?;
        let each = |it: &Listed| json!({"path": it.path.to_string(), "retired": it.retired});
        all.extend(listing.resources.iter().map(each));
        truncated |= listing.truncated;
    }
    Ok(merged(
        json!({"truncated": truncated}),
        Value::from_iter([("resources", Value::Array(all))]),
    ))
}

/// It fails for a pair that makes no sense, with the reason.
async fn cost(client: &Client, pair: &Pair) -> Result<Value> {
    let catalog = Catalog::from_iter(client.metrics().await?);
    let (_, pair) = catalog.check(pair)?;
    let Prediction { share, is_floor } = Forecast::read(client).await?.of(&catalog, &pair);
    let inputs = Vec::from_iter(catalog.collected_for(&pair).iter().map(Pair::to_string));
    Ok(json!({"share": share, "is_floor": is_floor, "inputs": inputs}))
}
