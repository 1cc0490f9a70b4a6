//! `status`.

use anyhow::Result;
use paradyn_api::Place;
use paradyn_model::batch::SourceState;
use paradyn_model::status::{DaemonState, DaemonStatus, InstanceStatus, Status};
use paradyn_model::{Nanos, Phase};

use crate::cli::Reading;
use crate::view::table::Table;
use crate::view::{self, json, seconds};

pub async fn status(source: Reading) -> Result<()> {
    let client = source.open().await?;
    let (status, phases, access) =
        tokio::try_join!(client.status(), client.phases(), client.access())?;
    let current = &phases[phases.len() - 1];
    let mut fields = json::status(&status, current);
    if source.json() && source.from.is_none() {
        fields["connection"] = view::access::json(&access);
        // The front end's own paths may mean nothing on this host.
        let place = Place::find(source.live.connect.as_deref()).ok();
        fields["connection"]["via"] = place.map(|it| it.path().display().to_string()).into();
    }
    source.live.format.print(fields, || {
        let heading = heading(&status, current) + &view::lines(view::access::lines(&access));
        let sections = [heading, daemons(&status.daemons), instances(&status.instances)];
        sections.join("\n")
    })
}

pub fn heading(Status { run, .. }: &Status, current: &Phase) -> String {
    let state = match current.end {
        None => format!("running, in phase `{}`, front end pid {}", current.name, run.pid),
        Some(_) if run.complete => "complete".to_owned(),
        Some(_) => "incomplete".to_owned(),
    };
    let command = Vec::from_iter(run.command.iter().map(|word| view::quoted(word))).join(" ");
    let lines = [
        Some(format!("{}: {}, {state}", run.name, seconds(run.elapsed))),
        (!command.is_empty()).then(|| format!("Command: {command}")),
        Some(format!("Archive: {}", run.archive)),
        run.archive_error.as_ref().map(|error| format!("The archive is behind: {error}")),
    ];
    view::lines(lines.into_iter().flatten())
}

fn daemons(daemons: &[DaemonStatus]) -> String {
    if daemons.is_empty() {
        return "No daemon has joined.\n".to_owned();
    }
    let mut table = Table::new(&["daemon", ">pid", "state", "ranks", ">batches", "sources"]);
    let mut details = Vec::new();
    for daemon in daemons {
        let state = match daemon.state {
            DaemonState::Connected => daemon.state.to_string(),
            gone => format!("{gone} at {}", seconds(daemon.last_heard)),
        };
        let sources =
            Vec::from_iter(daemon.sources.iter().map(|s| format!("{} {}", s.name, s.state)));
        let ranks =
            daemon.ranks.as_ref().map(|it| view::ranks::list(&it.stretches())).unwrap_or_default();
        table.row(&[
            &daemon.host,
            &daemon.pid,
            &state,
            &ranks,
            &daemon.batches,
            &sources.join(", "),
        ]);
        for source in daemon.sources.iter().filter(|source| !source.counts.is_empty()) {
            let counts =
                Vec::from_iter(source.counts.iter().map(|(name, n)| format!("{name} {n}")));
            details.push(format!("{} on {}: {}", source.name, daemon.host, counts.join(", ")));
        }
        for source in daemon.sources.iter().filter(|source| !source.detail.is_empty()) {
            let when = if source.state == SourceState::Active { " (earlier)" } else { "" };
            details.push(format!("{} on {}{when}: {}", source.name, daemon.host, source.detail));
        }
    }
    table.render() + &view::lines(details)
}

fn instances(instances: &[InstanceStatus]) -> String {
    if instances.is_empty() {
        return "Nothing is enabled.\n".to_owned();
    }
    let mut table = Table::new(&["state", ">users", ">enabled for", "persistent", "pair"]);
    for instance in instances {
        let state = match (&instance.unavailable, instance.collecting) {
            (Some(_), _) => "unavailable",
            (None, true) => "collecting",
            (None, false) => "kept",
        };
        let flags = [
            instance.flags.persistent_data.then_some("data"),
            instance.flags.phase_persistent_data.then_some("phase data"),
            instance.flags.persistent_collection.then_some("collection"),
        ];
        let flags = Vec::from_iter(flags.into_iter().flatten()).join(", ");
        let enabled = instance.enabled.iter().fold(Nanos::ZERO, |sum, span| sum + span.length());
        table.row(&[&state, &instance.users, &seconds(enabled), &flags, &instance.pair]);
    }
    table.render()
}
