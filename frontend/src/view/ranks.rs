//! Ranks in words, and the spread of a breakdown over them.

use std::collections::BTreeMap;

use paradyn_model::answer::{Answer, Row};
use paradyn_model::rank::{self, Ranks};
use paradyn_model::{Focus, Path, Tree};
use serde_json::{Value, json};

/// More stretches of ranks than this are left out of a sentence.
const MOST_STRETCHES: usize = 8;
const MOST_OUTLIERS: usize = 8;
/// With fewer rows than this, the table says it all.
const WORTH_A_SUMMARY: usize = 8;

/// `0-3, 7`.
pub fn list(stretches: &[(u32, u32)]) -> String {
    let text = |&(a, b): &(u32, u32)| if a == b { a.to_string() } else { format!("{a}-{b}") };
    let more = (stretches.len() > MOST_STRETCHES).then(|| "...".to_owned());
    Vec::from_iter(stretches.iter().take(MOST_STRETCHES).map(text).chain(more)).join(", ")
}

/// `rank 3` or `ranks 0-3, 7`.
pub fn named(stretches: &[(u32, u32)]) -> String {
    let is_one = matches!(stretches, [(first, last)] if first == last);
    format!("rank{} {}", if is_one { "" } else { "s" }, list(stretches))
}

/// What a report of a run that has ended must say about ranks that it lacks.
pub fn shortfall(ranks: &Ranks) -> Option<String> {
    const ADVICE: &str = "Ranks on other nodes need `--listen`, a shared home folder and a way to \
                          the front end's port; a static program needs `paradynd exec --` before it.";
    let (missing, count) = (ranks.missing(), ranks.launched);
    if ranks.measured.is_empty() {
        return Some(format!("A launcher ran, and no rank was measured. {ADVICE}"));
    }
    let verb = if matches!(missing[..], [(a, b)] if a == b) { "was" } else { "were" };
    (!missing.is_empty()).then(|| {
        let missing = named(&missing);
        format!(
            "Incomplete: {missing} of {count} {verb} not measured, so totals are too low. {ADVICE}"
        )
    })
}

/// How the rows of a breakdown by Machine differ. Where there are ranks, only theirs count.
pub struct Spread {
    /// What the rows are, in the plural.
    noun: String,
    count: usize,
    mean: f64,
    median: f64,
    least: (Path, f64),
    most: (Path, f64),
    /// Under half or over twice the median, furthest from it first.
    outliers: Vec<(Path, f64)>,
}

impl Spread {
    /// For an answer that has all its rows.
    pub fn of(answer: &Answer) -> Option<Self> {
        let is_of_rank =
            |row: &Row| row.path.segments.get(1).and_then(|it| rank::of(&it.text())).is_some();
        let has_ranks = answer.rows.iter().any(is_of_rank);
        let is_real = |row: &&Row| row.path.segments.iter().all(|it| !it.text().starts_with('['));
        let peers = answer.rows.iter().filter(is_real).filter(|row| !has_ranks || is_of_rank(row));
        let mut peers =
            Vec::from_iter(peers.filter_map(|row| Some((&row.path, row.series.total?))));
        let anywhere;
        if has_ranks
            && answer.metric.is_counter()
            && peers.iter().all(|(path, _)| path.depth() == 2)
        {
            anywhere = by_rank(&peers);
            peers = anywhere.iter().map(|(path, total)| (path, *total)).collect();
        }
        peers.sort_by(|a, b| a.1.total_cmp(&b.1));
        let count = peers.len();
        if answer.pair.by != Some(Tree::Machine) || count < 2 {
            return None;
        }
        let median = peers[(count - 1) / 2].1.midpoint(peers[count / 2].1);
        let likeness = |total: f64| total.min(median) / total.max(median);
        let mut odd = Vec::from_iter(peers.iter().filter(|(_, total)| likeness(*total) < 0.5));
        odd.sort_by(|a, b| likeness(a.1).total_cmp(&likeness(b.1)));
        let owned = |&(path, total): &(&Path, f64)| (path.clone(), total);
        let noun = match peers[0].0.depth() {
            2 => if has_ranks { "ranks" } else { "processes" }.to_owned(),
            depth => format!("{}s", Tree::Machine.level(depth)),
        };
        Some(Self {
            noun,
            count,
            mean: peers.iter().map(|(_, total)| total).sum::<f64>() / count as f64,
            median,
            least: owned(&peers[0]),
            most: owned(&peers[count - 1]),
            outliers: odd.into_iter().take(MOST_OUTLIERS).map(owned).collect(),
        })
    }

    pub fn json(&self) -> Value {
        let row =
            |(path, total): &(Path, f64)| json!({"resource": path.to_string(), "total": total});
        json!({
            "count": self.count, "mean": self.mean, "median": self.median, "min": row(&self.least),
            "max": row(&self.most), "outliers": Value::from_iter(self.outliers.iter().map(row)),
        })
    }

    pub fn render(&self, answer: &Answer) -> String {
        let amount = |total| answer.metric.unit.amount(total);
        let row = |(path, total): &(Path, f64)| format!("{} ({path})", amount(*total));
        let Self { noun, count, .. } = self;
        let (mean, median) = (amount(self.mean), amount(self.median));
        let (least, most) = (row(&self.least), row(&self.most));
        let summary =
            format!("{count} {noun}: mean {mean}, median {median}, from {least} to {most}.");
        let outliers = self.outliers.iter().map(|it| format!("Outlier: {}", row(it)));
        super::lines([summary].into_iter().chain(outliers).filter(|_| *count >= WORTH_A_SUMMARY))
    }
}

/// Adds up the programs that were one rank, as in a script with several launches.
fn by_rank(processes: &[(&Path, f64)]) -> Vec<(Path, f64)> {
    let mut ranks = BTreeMap::<_, (Path, f64)>::new();
    for &(path, total) in processes {
        let Some(rank) = rank::of(&path.segments[1].text()) else { continue };
        let add = |(known, sum): &mut (Path, f64)| {
            let anywhere = format!("/Machine/*/{}", rank::name(rank)).parse::<Focus>();
            anywhere.iter().flat_map(Focus::paths).for_each(|path| known.clone_from(path));
            *sum += total;
        };
        ranks.entry(rank).and_modify(add).or_insert((path.clone(), total));
    }
    ranks.into_values().collect()
}
