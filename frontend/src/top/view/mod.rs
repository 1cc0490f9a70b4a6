//! Drawing the state.

mod body;
mod chrome;
mod dialog;
mod findings;
mod health;
mod help;
mod overview;
mod plots;
mod table;
mod text;

use paradyn_model::{Pair, PhaseId};
use ratatui::Frame;
use ratatui::style::Color;
use ratatui::text::Line;

use self::body::Body;
use self::text::{PLAIN, STRONG, at_most, wrap};
use super::state::{App, Basics, Content, Link, Page};
use crate::view::quoted;

/// Columns and lines.
const SMALLEST: (usize, usize) = (30, 8);

pub fn draw(frame: &mut Frame, app: &mut App) {
    let (width, height) = (usize::from(frame.area().width), usize::from(frame.area().height));
    let (lines, caret) = if width < SMALLEST.0 || height < SMALLEST.1 {
        let (columns, rows) = SMALLEST;
        (wrap(&format!("Too small: top needs {columns}x{rows}. q quits."), width, PLAIN), None)
    } else {
        screen(app, width, height)
    };
    let buffer = frame.buffer_mut();
    for (y, line) in (0..height as u16).zip(&lines) {
        // This also drops any control character that has come so far.
        buffer.set_line(0, y, line, width as u16);
    }
    if !app.has_colour {
        buffer.content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
    if let Some((x, y)) = caret {
        frame.set_cursor_position((x as u16, y as u16));
    }
}

/// Every line, and where the user is typing.
fn screen(
    app: &mut App,
    width: usize,
    height: usize,
) -> (Vec<Line<'static>>, Option<(usize, usize)>) {
    let mut lines = vec![chrome::header(app, width), chrome::tabs(app, width)];
    lines.extend(at_most(chrome::alerts(app, width), height / 6, width));
    // The last two are for a message and the keys.
    app.room = height - lines.len() - 2;
    let (page, more) = page(app, width).fit(app.room, app.visit_mut());
    lines.extend(page);
    lines.push(more.unwrap_or_default());

    // What passes lies over the page, which so keeps its shape.
    let (over, caret) = dialog::overlay(app, width, app.room + 1);
    let top = (height - 1).saturating_sub(over.len());
    lines.truncate(top);
    lines.extend(over);
    lines.push(chrome::keys(app, width));
    (lines, caret.map(|(x, y)| (x, top + y)))
}

fn page(app: &App, width: usize) -> Body {
    let visit = app.visit();
    let cursor = visit.cursor(&app.items());
    let mut body = Body::new(width, cursor);
    match (&visit.page, &app.basics, &visit.content) {
        (Page::Help, ..) => help::draw(&mut body),
        (Page::Health, Some(basics), _) => health::draw(&mut body, basics),
        (Page::Finding(key), Some(basics), _) => findings::one(&mut body, basics, key),
        (_, _, Some(Content::Refused(reason))) => body.say(reason),
        (Page::Plots, Some(basics), _) => return plots::list(app, basics, width),
        (_, Some(basics), Some(Content::Overview { tables, efficiency })) => {
            overview::draw(&mut body, app, basics, tables, efficiency);
        }
        (_, _, Some(Content::Table(rows))) => table::draw(&mut body, rows, cursor, &visit.filter),
        (_, Some(basics), Some(Content::Plot(answer))) => {
            body.lines = plots::plot(answer, basics, visit, width, app.room);
        }
        (
            Page::Table(pair) | Page::Plot { pair, .. },
            Some(basics),
            Some(Content::NotCollected),
        ) => {
            body.head = wrap(&pair.to_string(), width, STRONG);
            body.say(&not_collected(app, basics, pair));
        }
        _ => body.say(unread(app)),
    }
    body
}

/// Why a page has nothing to show yet.
fn unread(app: &App) -> &'static str {
    match app.link {
        Link::Lost(_) => "This was not read before the front end went away.",
        _ => "Loading…",
    }
}

fn not_collected(app: &App, basics: &Basics, pair: &Pair) -> String {
    let phase = &basics.phase;
    if phase.id != PhaseId::GLOBAL
        && phase.end.is_some()
        && (app.is_live() || basics.instances(pair).is_some())
    {
        format!("It was not collected in the phase `{}`. P chooses another.", phase.name)
    } else if app.is_live() {
        "It is not being collected. Press e to see its cost and enable it.".to_owned()
    } else {
        format!("It was not collected. Run again with -e {}.", quoted(&pair.to_string()))
    }
}
