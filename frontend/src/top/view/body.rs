//! A page as lines: a head and a foot that stay, around a middle that scrolls.

use std::ops::Range;

use ratatui::text::Line;

use super::text::{FAINT, Lines, PLAIN, select, wrap};
use crate::top::state::Visit;

/// The head and the foot give way, so that the middle has this many lines.
const LEAST_MIDDLE: usize = 3;

pub struct Body {
    pub width: usize,
    pub head: Lines,
    pub lines: Lines,
    pub foot: Lines,
    /// The items that are yet to be added before the one under the cursor.
    until_cursor: Option<usize>,
    selected: Option<Range<usize>>,
}

impl Body {
    pub fn new(width: usize, cursor: usize) -> Self {
        let (head, lines, foot) = Default::default();
        Self { width, head, lines, foot, until_cursor: Some(cursor), selected: None }
    }

    pub fn say(&mut self, text: &str) {
        self.lines.extend(wrap(text, self.width, PLAIN));
    }

    pub fn gap(&mut self) {
        self.lines.push(Line::default());
    }

    /// Adds the next of the page's items, whose first line begins with a space.
    pub fn item(&mut self, mut lines: Lines) {
        if self.until_cursor == Some(0) {
            lines[0] = select(std::mem::take(&mut lines[0]), self.width);
            self.selected = Some(self.lines.len()..self.lines.len() + lines.len());
        }
        self.until_cursor = self.until_cursor.and_then(|count| count.checked_sub(1));
        self.lines.extend(lines);
    }

    /// The lines in sight, and a word on those that are not.
    pub fn fit(mut self, height: usize, visit: &mut Visit) -> (Lines, Option<Line<'static>>) {
        let spare = height.saturating_sub(self.lines.len().min(LEAST_MIDDLE));
        self.head.truncate(spare);
        self.foot.truncate(spare - self.head.len());
        let room = height - self.head.len() - self.foot.len();
        if let Some(selected) = self.selected.filter(|_| visit.follows_cursor) {
            // The heading above an item comes into sight with it.
            let above = selected.start.saturating_sub(usize::from(room > LEAST_MIDDLE));
            visit.scroll = visit.scroll.max(selected.end.saturating_sub(room)).min(above);
        }
        visit.scroll = visit.scroll.min(self.lines.len().saturating_sub(room));
        let more = match (visit.scroll > 0, visit.scroll + room < self.lines.len()) {
            (false, false) => None,
            (true, false) => Some("↑ more"),
            (false, true) => Some("↓ more"),
            (true, true) => Some("↕ more"),
        };
        let middle =
            self.lines.into_iter().skip(visit.scroll).chain(std::iter::repeat(Line::default()));
        let lines = self.head.into_iter().chain(middle.take(room)).chain(self.foot).collect();
        (lines, more.map(|more| Line::styled(more, FAINT)))
    }
}
