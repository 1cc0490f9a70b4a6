//! The commands that change a live run: `enable`, `disable`, `phase start` and `stop`.

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use paradyn_api::{Client, ClientError};
use paradyn_model::user::{Enabled, Flags, Scope};
use paradyn_model::{Catalog, Pair, Phase};
use serde_json::json;

use crate::cli::{Changing, Disable, Enable};
use crate::view::{self, json, seconds};

pub async fn enable(options: Enable) -> Result<()> {
    let pair = options.pair.pair()?;
    let client = options.target.open().await?;
    let flags = Flags {
        persistent_data: !options.no_persistent_data && !options.phase_persistent_data,
        phase_persistent_data: options.phase_persistent_data,
        persistent_collection: !options.no_persistent_collection,
    };
    let Enabled { pair, waiting, .. } = enable_pair(&client, &pair, &options.phase, flags).await?;
    let fields = json!({"flags": flags, "waiting": waiting});
    options.target.format.print(json::pair_with(&pair, fields), || {
        view::lines([Some(format!("Enabled {pair}.")), waiting].into_iter().flatten())
    })
}

/// Enables `pair` and its free breakdowns, with exactly `flags`.
pub async fn enable_pair(
    client: &Client,
    pair: &Pair,
    phase: &str,
    flags: Flags,
) -> Result<Enabled> {
    let (catalog, pair) = checked(client, pair).await?;
    let enable = |pair: Pair| async move {
        let enabled = client.enable(pair.clone(), Scope::Phase(phase.to_owned()), flags).await?;
        // An earlier enable may have set what this one was told not to.
        client.set_flags(pair, Flags::NONE, Flags::ALL.without(flags)).await?;
        anyhow::Ok(enabled)
    };
    let all = catalog.with_free_breakdowns(&pair).into_iter().map(enable);
    let enabled = try_join_all(all).await?.swap_remove(0);
    let pair = &enabled.pair;
    if let Some(reason) = &enabled.unavailable {
        bail!("cannot measure {pair}: {reason}. It stays enabled, for daemons that can");
    }
    Ok(enabled)
}

pub async fn disable(options: Disable) -> Result<()> {
    let pair = options.pair.pair()?;
    let client = options.target.open().await?;
    let Disabled { pair, collecting, kept, sentence } =
        disable_pair(&client, &pair, options.phase, options.discard).await?;
    let fields = json!({"collecting": collecting, "kept": kept});
    options.target.format.print(json::pair_with(&pair, fields), || view::lines([sentence]))
}

/// What has become of a pair that was disabled.
pub struct Disabled {
    pub pair: Pair,
    pub collecting: bool,
    pub kept: bool,
    /// All of that, for people.
    pub sentence: String,
}

/// Undoes [`enable_pair`] for one subscription, or for both.
pub async fn disable_pair(
    client: &Client,
    pair: &Pair,
    phase: Option<String>,
    discard: bool,
) -> Result<Disabled> {
    let clear = if discard { Flags::ALL } else { Flags::COLLECTION };
    let (catalog, pair) = checked(client, pair).await?;
    for each in catalog.with_free_breakdowns(&pair) {
        match client.disable(each.clone(), phase.clone().map(Scope::Phase), clear).await {
            Err(ClientError::NotCollected(_)) if each != pair => {}
            outcome => outcome?,
        }
    }

    let (inputs, status) = (catalog.collected_for(&pair), client.status().await?);
    let held: Vec<_> = status.instances.iter().filter(|i| inputs.contains(&i.pair)).collect();
    let kept = held.len() == inputs.len();
    let collecting = kept && held.iter().all(|instance| instance.collecting);
    let outcome = match (collecting, kept) {
        (true, _) => {
            "Another user, metric or subscription still holds it, so its collection goes on"
        }
        (false, true) if discard => "Another user or metric still holds its data",
        (false, true) => "Its data is kept",
        (false, false) => "Its data is freed",
    };
    Ok(Disabled { sentence: format!("Disabled {pair}. {outcome}."), pair, collecting, kept })
}

/// The run's metrics, and `pair` as it spells it.
async fn checked(client: &Client, pair: &Pair) -> Result<(Catalog, Pair)> {
    let catalog: Catalog = client.metrics().await?.into_iter().collect();
    let (_, pair) = catalog.check(pair)?;
    Ok((catalog, pair))
}

pub async fn start_phase(name: &str, target: Changing) -> Result<()> {
    let phase = target.open().await?.start_phase(name).await?;
    target.format.print(json::phase(&phase), || view::lines([began(&phase)]))
}

pub fn began(phase: &Phase) -> String {
    format!("Phase `{}` began at {}.", phase.name, seconds(phase.start))
}

pub async fn stop(target: Changing) -> Result<()> {
    let run = target.open().await?.stop().await?;
    if let Some(error) = &run.archive_error {
        view::say(error);
    }
    target.format.print(json::run(&run), || {
        let (name, elapsed) = (&run.name, seconds(run.elapsed));
        view::lines([format!("Stopped `{name}` after {elapsed}. Its archive is {}.", run.archive)])
    })
}
