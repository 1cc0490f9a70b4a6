//! What surrounds every page: the run's state, the tabs, warnings, and the keys.

use paradyn_model::PhaseId;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{
    BAD, FAINT, GOOD, Lines, PLAIN, SELECTED, STRONG, clip, shorten, width_of, wrap,
};
use crate::top::state::{self, App, Basics, Content, Dialog, Link, Page, Purpose};
use crate::view::report::place;
use crate::view::seconds;
use crate::view::troubles::troubles;

fn state(app: &App) -> (String, Style) {
    let run = app.basics.as_ref().map(|basics| &basics.status.run);
    let (word, style) = match (&app.link, run) {
        (Link::Lost(_), _) => ("DISCONNECTED", BAD),
        (Link::Live, _) if app.overdue.is_some() => ("NO ANSWER", BAD),
        (_, None) => ("LOADING", STRONG),
        _ if app.is_live() => ("LIVE", GOOD),
        (Link::Saved, _) => ("SAVED", STRONG),
        _ => ("ENDED", STRONG),
    };
    match run.and_then(|run| run.exit_status) {
        Some(status) if status != 0 => (format!("{word}, exit status {status}"), BAD),
        _ => (word.to_owned(), style),
    }
}

pub fn header(app: &App, width: usize) -> Line<'static> {
    let (state, style) = state(app);
    let room = width.saturating_sub(state.len() + 1);
    let Some(basics) = &app.basics else {
        return Line::from(vec![" ".repeat(room + 1).into(), Span::styled(state, style)]);
    };
    let (run, phase, latest) = (&basics.status.run, &basics.phase, basics.phases.current());
    let (name, short) = (shorten(&run.name, room / 3), |name| shorten(name, 20));
    let phase = match phase.id {
        PhaseId::GLOBAL if latest.id.0 == 0 || !app.is_live() => None,
        PhaseId::GLOBAL => Some(format!("  whole run, now in `{}`", short(&latest.name))),
        _ => Some(format!("  phase `{}`", short(&phase.name))),
    };
    let cost = basics.diagnosis.as_ref().and_then(|it| it.cost.observed);
    // Starting up would be most of it.
    let cost =
        cost.filter(|_| run.elapsed.secs() >= 1.0).map(|it| format!("  cost {:.1}%", it * 100.0));
    let time = format!("  {}", seconds(run.elapsed));
    let (place, cost, phase) =
        (place(&basics.status.daemons), cost.unwrap_or_default(), phase.unwrap_or_default());
    // Which phase the figures are of matters most.
    let room = room - width_of(&name);
    let wordings = [
        format!("{time}{place}{cost}{phase}"),
        format!("{time}{cost}{phase}"),
        format!("{time}{phase}"),
    ];
    let facts = wordings.into_iter().find(|it| width_of(it) <= room);
    let facts = facts.unwrap_or_else(|| clip(&phase, room));
    let gap = " ".repeat(room + 1 - width_of(&facts));
    Line::from(vec![Span::styled(name, STRONG), (facts + &gap).into(), Span::styled(state, style)])
}

pub fn tabs(app: &App, width: usize) -> Line<'static> {
    let all = state::tabs(app.basics.as_ref().is_some_and(Basics::has_ranks));
    let line = |label: fn(usize, &str, bool) -> String| {
        Line::from_iter(all.iter().enumerate().map(|(at, (name, _))| {
            let is_open = at == app.tab;
            Span::styled(label(at + 1, name, is_open), if is_open { SELECTED } else { PLAIN })
        }))
    };
    let full = line(
        |key, name, is_open| {
            if is_open { format!("[{key} {name}]") } else { format!(" {key} {name} ") }
        },
    );
    if full.width() <= width {
        return full;
    }
    line(|key, name, is_open| if is_open { format!("[{key} {name}]") } else { format!(" {key} ") })
}

/// What makes the figures old or incomplete.
pub fn alerts(app: &App, width: usize) -> Lines {
    let run = app.basics.as_ref().map(|basics| &basics.status.run);
    let unfinished = run.filter(|run| !run.complete).map(|run| seconds(run.elapsed));
    let troubles = app
        .basics
        .as_ref()
        .map(|basics| troubles(&basics.status, !basics.has_ended()))
        .unwrap_or_default();
    let link = match (&app.link, app.overdue, unfinished) {
        (Link::Lost(cause), ..) => {
            Some(format!("The front end has gone away, and these are its last figures: {cause}"))
        }
        (Link::Live, Some(seconds), _) => Some(format!(
            "The front end has not answered for {seconds} s. Is it stopped? These figures are old."
        )),
        (Link::Outlived, _, Some(until)) if troubles.is_empty() => Some(format!(
            "Incomplete: the front end has gone away. This is its archive, up to {until}."
        )),
        (Link::Saved, _, Some(until)) if troubles.is_empty() => {
            Some(format!("Incomplete: this was saved at {until}, before the run had ended."))
        }
        _ => None,
    };
    link.into_iter().chain(troubles).flat_map(|text| wrap(&text, width, BAD)).collect()
}

/// The keys that do something now, as far as they fit. The last always does.
pub fn keys(app: &App, width: usize) -> Line<'static> {
    let page = &app.visit().page;
    let (is_table, is_plots) =
        (matches!(app.visit().content, Some(Content::Table(_))), *page == Page::Plots);
    let is_live = app.is_live() && *page != Page::Help;
    let offered: &[(bool, &str, &str)] = match &app.dialog {
        Some(Dialog::Menu(_)) => {
            &[(true, "↑↓", "move"), (true, "Enter", "choose"), (true, "Esc", "cancel")]
        }
        Some(Dialog::Prompt(prompt)) => match prompt.purpose {
            Purpose::Enable => &[
                (true, "Enter", "enable"),
                (true, "Tab", "complete"),
                (true, "↑↓", "choose"),
                (true, "Esc", "cancel"),
            ],
            Purpose::Phase => &[(true, "Enter", "start it now"), (true, "Esc", "cancel")],
            Purpose::Filter => &[(true, "Enter", "keep"), (true, "Esc", "clear")],
        },
        None => &[
            (app.selected().is_some(), "Enter", "open"),
            (app.can_go_back() || !app.visit().filter.is_empty(), "Esc", "back"),
            (is_live, "e", "enable"),
            (is_live && (is_plots || matches!(page, Page::Plot { .. })), "d", "disable"),
            (app.visit().zoom.is_on(), "←→", "pan"),
            (app.plotted().is_some(), "+-", "zoom"),
            (is_table, "v", "plot"),
            (is_table, "b", "split"),
            (is_table, "/", "filter"),
            (is_live, "p", "new phase"),
            (*page != Page::Help, "P", "phases"),
            (page.pair().is_some(), "m", "metric"),
            (true, "?", "help"),
            (true, "q", if *page == Page::Help { "close" } else { "quit" }),
        ],
    };
    let mut keys = Vec::from_iter(offered.iter().filter(|(applies, ..)| *applies));
    let needed = |keys: &[&(bool, &str, &str)]| {
        keys.iter().map(|(_, key, what)| width_of(key) + what.len() + 3).sum::<usize>()
    };
    while keys.len() > 2 && needed(&keys) > width + 2 {
        keys.remove(keys.len() - if app.dialog.is_some() { 2 } else { 3 });
    }
    let spans = |(_, key, what): &(bool, &str, &str)| {
        [Span::styled(key.to_string(), STRONG), Span::styled(format!(" {what}  "), FAINT)]
    };
    Line::from_iter(keys.into_iter().flat_map(spans))
}
