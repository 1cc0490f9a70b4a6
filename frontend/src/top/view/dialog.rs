//! What lies over the foot of a page: a prompt, a menu or a message.

use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use unicode_truncate::UnicodeTruncateStr;

use super::text::{
    BAD, FAINT, Lines, PLAIN, STRONG, at_most, clip, left, select, shorten, width_of, wrap,
};
use crate::commands::forecast::Prediction;
use crate::top::state::{App, Dialog, Menu, Prompt, Purpose};
use crate::view::printable;

const COMPLETIONS: usize = 8;
const MESSAGE_LINES: usize = 3;

/// At most `height` lines, and the place of the caret in them.
pub fn overlay(app: &App, width: usize, height: usize) -> (Lines, Option<(usize, usize)>) {
    let message = app.message.as_ref().map(|message| {
        let lines = wrap(&message.text, width, if message.is_warning { BAD } else { STRONG });
        at_most(lines, MESSAGE_LINES.min(height - 2), width)
    });
    match &app.dialog {
        None => (message.unwrap_or_default(), None),
        Some(Dialog::Menu(Menu { title, choices, cursor })) => {
            let entries = Vec::from_iter(choices.iter().map(|it| (&*it.label, &*it.remark)));
            let list = list(&entries, Some(*cursor), width, height.min(16) - 1);
            ([vec![rule(title, width)], list].concat(), None)
        }
        Some(Dialog::Prompt(prompt)) => {
            let mut lines = match prompt.purpose {
                Purpose::Enable => enabling(app, prompt, message, width, height - 1),
                Purpose::Phase => vec![rule("End the current phase, and start one called", width)],
                Purpose::Filter => Vec::new(),
            };
            let (line, x) = input(prompt, width);
            lines.push(line);
            let y = lines.len() - 1;
            (lines, Some((x, y)))
        }
    }
}

fn rule(title: &str, width: usize) -> Line<'static> {
    let title = format!("─ {} ", shorten(title, width - 4));
    let rest = "─".repeat(width - width_of(&title));
    Line::styled(title + &rest, STRONG)
}

/// Labels with their remarks, turned by whole pages to show the cursor.
fn list(entries: &[(&str, &str)], cursor: Option<usize>, width: usize, height: usize) -> Lines {
    let first = cursor.unwrap_or(0).checked_div(height).unwrap_or(0) * height;
    let widest = |text: fn(&(&str, &str)) -> usize| entries.iter().map(text).max().unwrap_or(0);
    let room = width - 3 - widest(|it| width_of(it.1)).min(width / 3);
    let labels = widest(|it| width_of(it.0)).min(room);
    let line = |(at, (label, remark)): (usize, &(&str, &str))| {
        let remark = Span::styled(clip(remark, width - 3 - labels), FAINT);
        let line = Line::from(vec![format!(" {}  ", left(label, labels)).into(), remark]);
        if cursor == Some(at) { select(line, width) } else { line }
    };
    let mut lines = Vec::from_iter(entries.iter().enumerate().skip(first).take(height).map(line));
    lines.resize(height.min(entries.len()), Line::default());
    lines
}

fn enabling(
    app: &App,
    prompt: &Prompt,
    message: Option<Lines>,
    width: usize,
    height: usize,
) -> Lines {
    let verdict = message.unwrap_or_else(|| {
        at_most(verdict(app, prompt, width), MESSAGE_LINES.min(height - 1), width)
    });
    let entries =
        Vec::from_iter(prompt.completer.candidates.iter().map(|it| (&*it.label, &*it.remark)));
    let room = (height - 1 - verdict.len()).min(COMPLETIONS);
    let count =
        if entries.len() > room { format!(" ({} matches)", entries.len()) } else { String::new() };
    let title = rule(&format!("Enable METRIC[ by TREE][@FOCUS]{count}"), width);
    [vec![title], list(&entries, prompt.cursor, width, room), verdict].concat()
}

/// What the pair would cost, or what is wrong with it.
fn verdict(app: &App, prompt: &Prompt, width: usize) -> Lines {
    let Some(basics) = &app.basics else { return Vec::new() };
    let is_unfinished = !prompt.completer.candidates.is_empty() || prompt.completer.is_waiting;
    let text = match (prompt.pair(&basics.catalog), app.forecast) {
        (Err(_), _) if is_unfinished => return wrap("Tab takes the first match.", width, FAINT),
        (Err(error), _) => return wrap(&format!("{error:#}"), width, BAD),
        (Ok(pair), _) if basics.is_collecting(&pair) => {
            "It is being collected already, so it costs no more.".to_owned()
        }
        (Ok(_), None) => "Predicting its cost…".to_owned(),
        (Ok(pair), Some(forecast)) => {
            let Prediction { share, is_floor } = forecast.of(&basics.catalog, &pair);
            let percent = share * 100.0;
            match (is_floor, percent < 0.01) {
                (true, _) => {
                    "Its cost grows with the rate of regions and waits, which is not being counted."
                        .to_owned()
                }
                (_, true) => "Predicted cost: under 0.01% of the program's time.".to_owned(),
                _ => format!("Predicted cost: {percent:.2}% of the program's time."),
            }
        }
    };
    wrap(&text, width, STRONG)
}

/// The line, scrolled to show the caret, and the caret's column.
fn input(prompt: &Prompt, width: usize) -> (Line<'static>, usize) {
    let label = match prompt.purpose {
        Purpose::Enable => "enable: ",
        Purpose::Phase => "phase: ",
        Purpose::Filter => "filter: ",
    };
    let (chars, caret) = (prompt.input.value().chars(), prompt.input.cursor());
    let before = printable(&String::from_iter(chars.clone().take(caret)));
    let (before, used) = before.unicode_truncate_start(width - label.len() - 2);
    let text = before.to_owned() + &printable(&String::from_iter(chars.skip(caret)));
    let style = if prompt.is_proposal { PLAIN.add_modifier(Modifier::UNDERLINED) } else { PLAIN };
    (Line::from(vec![Span::styled(label, STRONG), Span::styled(text, style)]), label.len() + used)
}
