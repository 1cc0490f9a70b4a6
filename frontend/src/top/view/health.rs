//! The daemons, their sources, and all that keeps the figures from being complete.

use std::collections::BTreeMap;

use paradyn_model::Nanos;
use paradyn_model::batch::SourceState;
use paradyn_model::status::{DaemonState, DaemonStatus};

use super::body::Body;
use super::text::{BAD, FAINT, PLAIN, STRONG, hang, wrap};
use crate::commands::status::heading;
use crate::top::state::Basics;
use crate::view::troubles::is_silent;
use crate::view::{ranks, seconds};

pub fn draw(body: &mut Body, basics: &Basics) {
    let (status, width) = (&basics.status, body.width);
    heading(status, basics.phases.current()).lines().for_each(|line| body.say(line));
    if let Some(cost) = basics.diagnosis.as_ref().map(|it| &it.cost) {
        let (budget, observed) = (cost.budget * 100.0, cost.observed.map(|it| it * 100.0));
        let observed = observed.map_or("not known yet".to_owned(), |it| format!("{it:.1}%"));
        let bursts = if cost.in_bursts {
            " To keep to it, regions and waits are measured in bursts."
        } else {
            ""
        };
        body.say(&format!("Measuring cost: {observed}, of a budget of {budget:.1}%.{bursts}"));
    }

    let mut refused = BTreeMap::<_, Vec<_>>::new();
    for instance in &status.instances {
        if let Some(reason) = &instance.unavailable {
            refused.entry(reason).or_default().push(instance.pair.to_string());
        }
    }
    for (reason, pairs) in refused {
        body.lines.extend(hang(
            "Not measured: ",
            &format!("{}: {reason}", pairs.join(", ")),
            width,
            PLAIN,
        ));
    }

    if status.daemons.is_empty() {
        body.say("No daemon has joined.");
    }
    let is_degraded =
        |daemon: &DaemonStatus| daemon.sources.iter().any(|it| it.state == SourceState::Degraded);
    let is_away = |daemon: &DaemonStatus| {
        daemon.state == DaemonState::Lost || is_silent(daemon, status.run.elapsed)
    };
    let mut daemons = Vec::from_iter(&status.daemons);
    daemons.sort_by_key(|it| (!is_away(it), !is_degraded(it)));
    for daemon in daemons {
        body.gap();
        body.lines.extend(wrap(
            &line(daemon, status.run.elapsed),
            width,
            if is_away(daemon) { BAD } else { STRONG },
        ));
        sources(body, daemon);
    }
}

fn line(daemon: &DaemonStatus, now: Nanos) -> String {
    let DaemonStatus { host, pid, state, last_heard, batches, batches_lost, .. } = daemon;
    let state = match state {
        _ if is_silent(daemon, now) => format!("silent since {}", seconds(*last_heard)),
        DaemonState::Connected => state.to_string(),
        gone => format!("{gone} at {}", seconds(*last_heard)),
    };
    let ranks = daemon.ranks.as_ref().map(|it| it.stretches()).filter(|it| !it.is_empty());
    let ranks = ranks.map(|it| format!(", {}", ranks::named(&it))).unwrap_or_default();
    format!("{host}: {state}, pid {pid}{ranks}, {batches} batches, {batches_lost} lost")
}

/// Those with nothing to tell share a line.
fn sources(body: &mut Body, daemon: &DaemonStatus) {
    let (quiet, others): (Vec<_>, Vec<_>) =
        daemon.sources.iter().partition(|it| it.detail.is_empty() && it.counts.is_empty());
    for state in
        [SourceState::Degraded, SourceState::Unavailable, SourceState::Active, SourceState::Idle]
    {
        let head = format!("  {:12}", state.to_string());
        let style = match state {
            SourceState::Degraded => BAD,
            SourceState::Active => PLAIN,
            _ => FAINT,
        };
        let names = Vec::from_iter(quiet.iter().filter(|it| it.state == state).map(|it| &*it.name));
        let told = others.iter().filter(|it| it.state == state).map(|source| {
            let when = if state == SourceState::Active { "earlier, " } else { "" };
            let detail = (!source.detail.is_empty()).then(|| format!("{when}{}", source.detail));
            let counts = source.counts.iter().map(|(name, count)| format!("{name} {count}"));
            format!("{}: {}", source.name, Vec::from_iter(counts.chain(detail)).join(", "))
        });
        for text in (!names.is_empty()).then(|| names.join(", ")).into_iter().chain(told) {
            body.lines.extend(hang(&head, &text, body.width, style));
        }
    }
}
