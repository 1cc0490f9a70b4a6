//! The commands that change a live run: `enable`, `disable`, `phase start` and `stop`.

use anyhow::{Result, bail};
use paradyn_model::Catalog;
use paradyn_model::user::{Flags, Scope};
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
    let enabled = client.enable(pair, Scope::Phase(options.phase), flags).await?;
    let pair = &enabled.pair;
    // An earlier enable may have set what this one was told not to.
    client.set_flags(pair.clone(), Flags::NONE, Flags::ALL.without(flags)).await?;
    if let Some(reason) = &enabled.unavailable {
        bail!("cannot measure {pair}: {reason}");
    }
    let fields = json!({"flags": flags, "waiting": enabled.waiting});
    options.target.format.print(json::pair_with(pair, fields), || {
        view::lines([Some(format!("Collecting {pair}.")), enabled.waiting].into_iter().flatten())
    })
}

pub async fn disable(options: Disable) -> Result<()> {
    let pair = options.pair.pair()?;
    let client = options.target.open().await?;
    let clear = if options.discard { Flags::ALL } else { Flags::COLLECTION };
    client.disable(pair.clone(), options.phase.map(Scope::Phase), clear).await?;

    let catalog: Catalog = client.metrics().await?.into_iter().collect();
    let (_, pair) = catalog.check(&pair)?;
    let (inputs, status) = (catalog.collected_for(&pair), client.status().await?);
    let held: Vec<_> = status.instances.iter().filter(|i| inputs.contains(&i.pair)).collect();
    let kept = held.len() == inputs.len();
    let collecting = kept && held.iter().all(|instance| instance.collecting);
    let outcome = match (collecting, kept) {
        (true, _) => "Another subscription still holds it, so its collection goes on",
        (false, true) => "Its data is kept",
        (false, false) => "Its data is freed",
    };
    let fields = json!({"collecting": collecting, "kept": kept});
    let text = || view::lines([format!("Disabled {pair}. {outcome}.")]);
    options.target.format.print(json::pair_with(&pair, fields), text)
}

pub async fn start_phase(name: &str, target: Changing) -> Result<()> {
    let phase = target.open().await?.start_phase(name).await?;
    let text =
        || view::lines([format!("Phase `{}` began at {}.", phase.name, seconds(phase.start))]);
    target.format.print(json::phase(&phase), text)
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
