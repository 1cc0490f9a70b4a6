//! Pairs over time: one plot, and the list of all that can be plotted.

use paradyn_model::Pair;
use paradyn_model::answer::Answer;
use ratatui::text::{Line, Span};

use super::body::Body;
use super::text::{DATA, FAINT, Lines, PLAIN, STRONG, at_most, left, right, shorten, wrap};
use super::{not_collected, unread};
use crate::top::state::{App, Basics, Content, Page, Visit};
use crate::view::plot::{self, BLOCKS, Canvas};
use crate::view::rows::sparkline;
use crate::view::{details, printable, summary, title};

const MEAN: usize = 16;
const STATE: usize = 11;
const COURSE: usize = 12;
const TALLEST: usize = 24;

/// The plot, with what must be said about it, in `height` lines if that can be done.
pub fn plot(answer: &Answer, basics: &Basics, visit: &Visit, width: usize, height: usize) -> Lines {
    let zoomed = if visit.zoom.is_on() { ", zoomed in" } else { "" };
    let mut lines = vec![Line::styled(shorten(&(title(answer) + zoomed), width), STRONG)];
    let marked = if let Page::Plot { marked, .. } = visit.page { marked } else { None };
    let mut words = wrap(&summary(answer), width, PLAIN);
    let remarks = (marked.map(|_| "━ is the time of the finding.".to_owned()).into_iter())
        .chain(answer.notes.iter().cloned())
        .chain(details::sentences(&answer.metric, &answer.details));
    words.extend(remarks.flat_map(|remark| wrap(&remark, width, FAINT)));

    if answer.series.points.iter().any(Option::is_some) {
        let sight = Answer { series: visit.zoom.apply(&answer.series), ..answer.clone() };
        let draw =
            |height| plot::plot(&sight, basics.phases.all(), &Canvas { width, height, marked });
        let below_bars = draw(2).len() - 2;
        let bars =
            height.saturating_sub(1 + below_bars + words.len().min(height / 4)).clamp(2, TALLEST);
        // An even number has a line for the middle of the scale.
        lines.extend(draw(bars / 2 * 2).iter().map(|line| coloured(line)));
    }
    lines.extend(words);
    lines
}

fn coloured(line: &str) -> Line<'static> {
    let line = printable(line);
    let (scale, bars) = line.split_at(line.find(&BLOCKS[1..]).unwrap_or(line.len()));
    Line::from(vec![Span::raw(scale.to_owned()), Span::styled(bars.to_owned(), DATA)])
}

pub fn list(app: &App, basics: &Basics, width: usize) -> Body {
    let (visit, items, (first, pairs)) = (app.visit(), app.items(), app.plots_in_sight());
    let cursor = visit.cursor(&items);
    let mut body = Body::new(width, cursor - first);
    let Some(selected) = pairs.get(cursor - first) else {
        body.say(&match (visit.filter.as_str(), app.is_live()) {
            ("", true) => "Nothing is enabled. Press e to enable a pair.".to_owned(),
            ("", false) => "Nothing was collected.".to_owned(),
            (filter, _) => format!("No pair has `{filter}` in its name. Esc shows all again."),
        });
        return body;
    };
    let answer = |pair| match &visit.content {
        Some(Content::Plots(answers)) => answers.get(pair).map(Option::as_ref),
        _ => None,
    };
    let is_wide = width >= 72;
    let names = (width - MEAN - if is_wide { STATE + COURSE + 4 } else { 0 }).min(100);
    let line = |name: &str, mean: &str, state: &str, course: String| {
        let figures = left(name, names) + &right(mean, MEAN);
        let more = [format!("  {state:STATE$}  ").into(), Span::styled(course, DATA)];
        Line::from_iter([figures.into()].into_iter().chain(more.into_iter().filter(|_| is_wide)))
    };
    let filter =
        if visit.filter.is_empty() { String::new() } else { format!(" with `{}`", visit.filter) };
    let heading = line(
        &format!("Pair {} of {}{filter}", cursor + 1, items.len()),
        "mean",
        "state",
        "over time".to_owned(),
    );
    body.head.push(Line::styled(heading.to_string(), STRONG));
    for pair in &pairs {
        let answer = answer(pair);
        let mean =
            answer.map(|it| it.and_then(mean).unwrap_or("no data".to_owned())).unwrap_or_default();
        let course = answer.flatten().map(|it| sparkline(&it.series, COURSE)).unwrap_or_default();
        body.item(vec![line(&format!(" {pair}"), &mean, state(app, basics, pair), course)]);
    }

    let room = app.room.saturating_sub(pairs.len() + 1);
    let lines = match answer(selected) {
        // Half a plot would mislead.
        _ if room < 8 => wrap("Enter plots it.", width, FAINT),
        Some(Some(answer)) => plot(answer, basics, visit, width, room - 1),
        Some(None) => wrap(&not_collected(app, basics, selected), width, PLAIN),
        None => wrap(unread(app), width, PLAIN),
    };
    body.foot = at_most([vec![Line::default()], lines].concat(), room, width);
    body.foot.resize(room, Line::default());
    body
}

fn mean(Answer { metric, series, .. }: &Answer) -> Option<String> {
    let time = if metric.is_counter() { series.measured.secs() } else { 1.0 };
    Some(series.total? / time).filter(|mean| mean.is_finite()).map(|mean| metric.level(mean))
}

fn state(app: &App, basics: &Basics, pair: &Pair) -> &'static str {
    match basics.instances(pair) {
        None => "",
        Some(all) if all.iter().any(|it| it.unavailable.is_some()) => "unavailable",
        Some(all) if app.is_live() && all.iter().all(|it| it.collecting) => "collecting",
        Some(_) => "kept",
    }
}
