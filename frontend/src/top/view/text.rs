//! Styles, and text cut to size. Every name passes through here, and loses its control characters.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;
use unicode_truncate::UnicodeTruncateStr;

use crate::view::printable;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const SELECTED: Style = PLAIN.add_modifier(Modifier::REVERSED);
pub const DATA: Style = PLAIN.fg(Color::Cyan);
pub const GOOD: Style = STRONG.fg(Color::Green);
pub const BAD: Style = STRONG.fg(Color::Red);

pub type Lines = Vec<Line<'static>>;

/// In cells of the terminal.
pub fn width_of(text: &str) -> usize {
    Line::raw(printable(text)).width()
}

/// At most `width` cells. The middle goes, since names differ at both ends.
pub fn shorten(text: &str, width: usize) -> String {
    cut(text, width, width / 2)
}

/// At most `width` cells of a sentence.
pub fn clip(text: &str, width: usize) -> String {
    cut(text, width, 0)
}

fn cut(text: &str, width: usize, tail: usize) -> String {
    let text = printable(text);
    if width_of(&text) <= width {
        return text;
    }
    let Some(room) = width.checked_sub(1) else { return String::new() };
    let (end, used) = text.unicode_truncate_start(tail.min(room));
    format!("{}…{end}", text.unicode_truncate(room - used).0)
}

/// Exactly `width` cells.
pub fn left(text: &str, width: usize) -> String {
    let text = shorten(text, width);
    let rest = width.saturating_sub(width_of(&text));
    text + &" ".repeat(rest)
}

/// A figure is never cut, so this may be wider.
pub fn right(figure: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(width_of(figure))) + figure
}

pub fn wrap(text: &str, width: usize, style: Style) -> Lines {
    hang("", text, width, style)
}

/// `text` after `head`, with its later lines indented as far.
pub fn hang(head: &str, text: &str, width: usize, style: Style) -> Lines {
    let (text, indent) = (printable(text), " ".repeat(width_of(head)));
    let options = textwrap::Options::new(width.max(indent.len() + 2))
        .initial_indent(head)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&text, options)
        .into_iter()
        .map(|it| Line::styled(it.into_owned(), style))
        .collect()
}

/// The first `most` of `lines`, with a sign if there were more.
pub fn at_most(mut lines: Lines, most: usize, width: usize) -> Lines {
    if lines.len() > most {
        lines.truncate(most);
        if let Some(last) = lines.last_mut() {
            *last = Line::styled(clip(&format!("{last} …"), width), last.style);
        }
    }
    lines
}

/// The line under the cursor, which shows without colours too.
pub fn select(line: Line<'static>, width: usize) -> Line<'static> {
    let text = line.to_string();
    let text = format!(">{}", text.strip_prefix(' ').unwrap_or(&text));
    let rest = " ".repeat(width.saturating_sub(width_of(&text)));
    Line::styled(text + &rest, SELECTED)
}
