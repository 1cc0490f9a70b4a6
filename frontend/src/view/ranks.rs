//! Ranks in words, and the spread of a breakdown over them.

use paradyn_model::answer::Answer;
use paradyn_model::rank::{self, Ranks};
use paradyn_model::spread::Spread;
use paradyn_model::{Path, Tree};
use serde_json::{Value, json};

/// More stretches of ranks than this are left out of a sentence.
const MOST_STRETCHES: usize = 8;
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

/// The `summary` of a breakdown by Machine.
pub fn spread_json(Spread { count, mean, median, least, most, outliers }: &Spread) -> Value {
    let row = |(path, total): &(Path, f64)| json!({"resource": path.to_string(), "total": total});
    json!({
        "count": count, "mean": mean, "median": median, "min": row(least), "max": row(most),
        "outliers": Value::from_iter(outliers.iter().map(row)),
    })
}

/// The same in lines of text, or none if the table says it all.
pub fn spread(answer: &Answer) -> String {
    let Some(spread) = answer.spread.as_ref().filter(|it| it.count >= WORTH_A_SUMMARY) else {
        return String::new();
    };
    let noun = match &spread.most.0.segments[..] {
        [_, process] if rank::of(&process.text()).is_some() => "ranks".to_owned(),
        [_, _] => "processes".to_owned(),
        segments => format!("{}s", Tree::Machine.level(segments.len())),
    };
    let amount = |total| answer.metric.unit.amount(total);
    let row = |(path, total): &(Path, f64)| format!("{} ({path})", amount(*total));
    let (count, mean, median) = (spread.count, amount(spread.mean), amount(spread.median));
    let (least, most) = (row(&spread.least), row(&spread.most));
    let summary = format!("{count} {noun}: mean {mean}, median {median}, from {least} to {most}.");
    let outliers = spread.outliers.iter().map(|it| format!("Outlier: {}", row(it)));
    super::lines([summary].into_iter().chain(outliers))
}
