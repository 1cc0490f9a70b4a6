//! A breakdown, with as many columns as there is room for.

use paradyn_model::answer::{Answer, Row};
use paradyn_model::{Segment, Tree, Unit};
use ratatui::text::{Line, Span};

use super::body::Body;
use super::text::{
    DATA, FAINT, PLAIN, STRONG, at_most, clip, left, right, shorten, width_of, wrap,
};
use crate::top::state::Rows;
use crate::view::rows::{share, sparkline};
use crate::view::{details, ranks, summary, title};

const FIGURE: usize = 9;
const SHARE: usize = 6;
/// Other columns give way until names have this much.
const NAME: usize = 30;

pub fn draw(body: &mut Body, rows: &Rows, cursor: usize, filter: &str) {
    let (answer, width) = (&rows.answer, body.width);
    body.head.push(Line::styled(shorten(&title(answer), width), STRONG));
    body.head.push(Line::raw(clip(&summary(answer), width)));
    let spread = ranks::spread(answer);
    body.head.extend(at_most(
        wrap(&spread.replace('\n', " "), width, PLAIN),
        if spread.is_empty() { 0 } else { 3 },
        width,
    ));
    let notes = answer.notes.iter().flat_map(|note| wrap(note, width, FAINT));
    if answer.rows.is_empty() {
        body.gap();
        body.say(&match (filter, answer.live) {
            ("", true) => "No rows so far.".to_owned(),
            ("", false) => "No rows.".to_owned(),
            _ => format!("No row has `{filter}` in its name. Esc shows all again."),
        });
        return body.lines.extend(notes);
    }

    let (layout, ordered) = (Layout::new(rows, width), rows.in_order());
    let mut heading = format!("{} of {}", cursor + 1, answer.row_count);
    if !filter.is_empty() {
        heading += &format!(" with `{filter}`");
    }
    body.head.push(layout.heading(&heading));
    ordered.iter().for_each(|row| body.item(vec![layout.row(row)]));
    if answer.row_count > ordered.len() {
        body.say(&format!(" {} more; / searches them all.", answer.row_count - ordered.len()));
    }
    if let Some(row) = ordered.get(cursor) {
        let name = match row.path.tree {
            Tree::Calls => row.path.segments.last().map(Segment::text).unwrap_or_default(),
            _ => row.path.to_string(),
        };
        body.foot = at_most(wrap(&name, width, FAINT), 2, width);
        let details = details::sentences(&answer.metric, &row.details);
        body.foot.extend(at_most(
            details.iter().flat_map(|it| wrap(it, width, PLAIN)).collect(),
            4,
            width,
        ));
    }
    body.foot.extend(at_most(notes.collect(), 2, width));
}

/// The widths of the columns. Those that do not fit have none.
pub struct Layout<'a> {
    rows: &'a Rows,
    /// The leading segments that all rows share, and so go without saying.
    shared: usize,
    name: usize,
    total: usize,
    columns: usize,
    course: usize,
}

impl<'a> Layout<'a> {
    pub fn new(rows: &'a Rows, width: usize) -> Self {
        let all = &rows.answer.rows;
        let is_shared = |depth: &usize| {
            let mut names = all
                .iter()
                .filter(|it| it.path.depth() > depth + 1)
                .map(|it| &it.path.segments[*depth]);
            names.next().is_some_and(|first| names.all(|name| name == first))
        };
        let shared = (0..).take_while(is_shared).count();
        let total =
            all.iter().map(|row| width_of(&total(&rows.answer, row))).fold(FIGURE, usize::max);
        let room = width.saturating_sub(1 + (total + 1) + (SHARE + 1));
        let columns = rows.columns.len().min(room.saturating_sub(NAME) / (FIGURE + 1));
        let room = room - columns * (FIGURE + 1);
        let course =
            [40, 20, 10].into_iter().find(|course| room >= NAME + 2 * course - 8).unwrap_or(0);
        let name = (room - if course > 0 { course + 2 } else { 0 }).min(100);
        Self { rows, shared, name, total, columns, course }
    }

    fn line(
        &self,
        name: &str,
        total: &str,
        share: &str,
        others: impl Iterator<Item = String>,
    ) -> String {
        let others = String::from_iter(others.take(self.columns).map(|it| right(&it, FIGURE + 1)));
        format!(
            "{}{}{}{others}",
            left(name, self.name + 1),
            right(total, self.total + 1),
            right(share, SHARE + 1)
        )
    }

    pub fn heading(&self, title: &str) -> Line<'static> {
        let metric = &self.rows.answer.metric;
        let total = match metric.name.as_str() {
            "cpu" => "cpu",
            "region_time" => "elapsed",
            _ if metric.is_counter() => "total",
            _ => "mean",
        };
        let others = self.rows.columns.iter().map(|it| it.heading.to_owned());
        let course = if self.course > 0 { "  over time" } else { "" };
        Line::styled(self.line(title, total, "share", others) + course, STRONG)
    }

    pub fn row(&self, row: &Row) -> Line<'static> {
        let answer = &self.rows.answer;
        let share = share(answer, row).map(|it| format!("{:.1}%", it * 100.0)).unwrap_or_default();
        let others = self.rows.columns.iter().map(|column| {
            column.totals.get(&row.path).map(|&it| Unit::Seconds.amount(it)).unwrap_or_default()
        });
        let name = format!(" {}", shorten(&self.name(row), self.name));
        let text = self.line(&name, &total(answer, row), &share, others);
        Line::from(vec![
            (text + "  ").into(),
            Span::styled(sparkline(&row.series, self.course), DATA),
        ])
    }

    fn name(&self, row: &Row) -> String {
        let names = Vec::from_iter(row.path.segments.iter().map(Segment::text));
        match (row.path.tree, &names[..]) {
            (Tree::Calls, [callers @ .., name]) => {
                " ".repeat(callers.len().min(self.name / 2)) + name
            }
            (Tree::Code, [.., above, name]) if self.shared + 1 < names.len() => {
                format!("{name} ({above})")
            }
            (Tree::Code | Tree::Machine | Tree::Region, _) => {
                names[self.shared.min(names.len().saturating_sub(1))..].join("/")
            }
            (_, [kind, rest @ ..]) if kind == "Message" && !rest.is_empty() => {
                rest.join(" ").trim_end_matches(" MPI_COMM_WORLD").to_owned()
            }
            _ => names.join(" "),
        }
    }
}

fn total(answer: &Answer, row: &Row) -> String {
    row.series.total.map_or("no data".to_owned(), |total| answer.metric.unit.amount(total))
}
