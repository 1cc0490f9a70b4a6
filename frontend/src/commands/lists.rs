//! The commands that list names: `resources`, `phase list` and `tunable`.

use anyhow::Result;
use paradyn_api::locate::LocateError;
use paradyn_model::answer::Listed;
use paradyn_model::{Path, Tunables, tunable};
use serde_json::{Value, json};

use crate::cli::{Reading, Resources, Tunable};
use crate::view::table::Table;
use crate::view::{self, json, seconds};

/// How many resources people are shown unless they ask for more.
const USUAL_LIMIT: u32 = 500;

/// Whether a run was neither named nor found. Lists of names then show what any run starts with.
pub fn is_without_run(error: &anyhow::Error, source: &Reading) -> bool {
    source.live.connect.is_none() && matches!(error.downcast_ref(), Some(LocateError::NoneRunning))
}

pub async fn resources(Resources { path, depth, limit, source }: Resources) -> Result<()> {
    let path = path.filter(|path| !matches!(path.trim(), "" | "/"));
    let path = path.map(|path| path.parse::<Path>()).transpose()?;
    let limit = limit.unwrap_or(if source.json() { 0 } else { USUAL_LIMIT });
    let listing = source.open().await?.resources(path.as_ref(), depth, limit).await?;
    let as_json = |Listed { path, retired, children }: &Listed| json!({"path": path.to_string(), "retired": retired, "children": children});
    source.live.format.print(listing.resources.iter().map(as_json).collect(), || {
        let line = |r: &Listed| format!("{}{}", r.path, if r.retired { "  (retired)" } else { "" });
        view::lines(listing.resources.iter().map(line))
    })?;
    if listing.truncated {
        view::say("there are more: name a path, lower --depth, or use --limit 0 for all");
    }
    Ok(())
}

pub async fn phases(source: Reading) -> Result<()> {
    let phases = source.open().await?.phases().await?;
    source.live.format.print(phases.iter().map(json::phase).collect(), || {
        let mut table = Table::new(&[">id", ">start", ">end", "name"]);
        for phase in &phases {
            let end = phase.end.map_or("goes on".to_owned(), seconds);
            table.row(&[&phase.id.0, &seconds(phase.start), &end, &phase.name]);
        }
        table.render()
    })
}

pub async fn tunables(Tunable { name, value, developer, source }: Tunable) -> Result<()> {
    let named = name.as_deref().map(tunable::find).transpose()?;
    let values = match (source.open().await, named.zip(value)) {
        (client, Some((tunable, value))) => client?.set_tunable(tunable.name, value).await?,
        (Err(error), None) if is_without_run(&error, &source) => Tunables::default(),
        (client, None) => client?.tunables().await?,
    };
    let listed = tunable::ALL.iter().copied().filter(|tunable| developer || !tunable.developer);
    let shown: Vec<_> = named.map_or_else(|| listed.collect(), |named| vec![named]);
    let as_json = |t: &tunable::Tunable| {
        json!({
            "name": t.name, "value": values.get(t), "default": t.default, "min": t.min, "max": t.max,
            "description": t.description, "developer": t.developer,
        })
    };
    let all = || Value::from_iter(shown.iter().copied().map(as_json));
    source.live.format.print(named.map_or_else(all, as_json), || {
        let mut table = Table::new(&["tunable", ">value", "description"]);
        shown.iter().for_each(|t| table.row(&[&t.name, &values.get(t), &t.description]));
        table.render()
    })
}
