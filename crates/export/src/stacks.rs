//! What pprof and flame graphs share: one breakdown as stacks, each with its own amount.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use paradyn_model::answer::{Answer, Query};
use paradyn_model::{Metric, Nanos, Pair, Path, Segment, Tree};

use crate::{Job, Phases};

/// The trees that are tried unless one is asked for.
const TREES: [Tree; 4] = [Tree::Calls, Tree::Code, Tree::SyncObject, Tree::Machine];
/// The stack of what the pair has and none of its rows: excluded code, say.
const REST: &str = "[other]";
/// A breakdown that misses more of its phase than this gets a note.
const NEGLIGIBLE: Nanos = Nanos::from_millis(1500);

/// One counter in one phase.
pub struct Profile {
    /// The pair as a whole, without its rows.
    pub answer: Answer,
    pub tree: Tree,
    /// The names from the root down, and the amount that nothing below them has.
    pub stacks: Vec<(Vec<String>, f64)>,
}

impl Profile {
    pub fn read(job: &Job) -> Result<Self> {
        let name = match job.filter.metrics.as_slice() {
            [] => "cpu",
            [name] => name,
            _ => bail!("a profile holds one metric: give --metric once"),
        };
        let [phase] = job.chosen_phases(Phases::Global)[..] else {
            bail!("a profile holds one phase: give --phase once");
        };
        let metric = job.catalog.find(name)?;
        let whole = Pair::new(&metric.name, job.filter.focus.clone());
        let trees = trees(job, &metric, &whole)?;
        for &tree in &trees {
            let query = Query::global(whole.clone().by(tree));
            let query = Query { phase: phase.name.clone(), totals_only: true, ..query };
            let Some(mut answer) = job.read(query)? else { continue };
            let Some(total) = answer.series.total else { continue };
            let (measured, length) = (answer.series.measured, job.span(phase).length());
            if measured + NEGLIGIBLE < length {
                let (pair, measured, length) = (&answer.pair, measured.secs(), length.secs());
                job.note(format!("`{pair}` was measured for {measured:.1} s of {length:.1} s"));
            }
            let rows = answer.rows.drain(..).filter_map(|row| Some((row.path, row.series.total?)));
            let stacks = own_amounts(rows.collect(), total);
            job.count("stacks", stacks.len() as u64);
            return Ok(Self { answer, tree, stacks });
        }
        let wanted = whole.by(trees[0]);
        bail!("there is no data for `{wanted}`. Collect it with `-e '{wanted}'`")
    }
}

/// The trees whose rows add up for `metric`, best first.
fn trees(job: &Job, metric: &Metric, whole: &Pair) -> Result<Vec<Tree>> {
    if !metric.is_counter() {
        bail!("a profile adds amounts up, and `{}` is not a counter", metric.name);
    }
    if metric.reach.is_empty() {
        bail!("`{}` has no breakdowns, so it makes no profile. Try --format csv", metric.name);
    }
    job.catalog.check(&whole.clone().by(job.filter.by))?;
    let adds_up = |&tree: &Tree| metric.reach_in(tree).is_some_and(|reach| !reach.overlapping);
    let trees = job.filter.by.map_or(TREES.to_vec(), |tree| vec![tree]);
    Some(Vec::from_iter(trees.into_iter().filter(adds_up)))
        .filter(|it| !it.is_empty())
        .with_context(|| {
            format!(
                "the rows of `{}` overlap, so they make no profile. Try --format csv",
                metric.name
            )
        })
}

/// Takes each row's amount out of its parent's.
fn own_amounts(rows: Vec<(Path, f64)>, total: f64) -> Vec<(Vec<String>, f64)> {
    let names = |path: Path| Vec::from_iter(path.segments.iter().map(Segment::text));
    let all = BTreeMap::from_iter(rows.into_iter().map(|(path, amount)| (names(path), amount)));
    let (mut stacks, mut rest) = (Vec::<(Vec<String>, f64)>::new(), total);
    // In this order a row follows its ancestors, whose places are on `above`.
    let mut above = Vec::<usize>::new();
    for (names, amount) in all {
        while above.pop_if(|&mut at| !names.starts_with(&stacks[at].0)).is_some() {}
        *above.last().map_or(&mut rest, |&at| &mut stacks[at].1) -= amount;
        above.push(stacks.len());
        stacks.push((names, amount));
    }
    stacks.push((vec![REST.to_owned()], rest));
    // What is left of a parent with nothing of its own is rounding.
    stacks.retain(|&(_, amount)| amount > total * 1e-12);
    stacks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_has_what_none_below_it_has() {
        let rows = [("a/b/c", 1.0), ("a", 7.0), ("a b", 2.0), ("a/b", 4.0), ("a/d", 3.0)];
        let rows =
            rows.map(|(names, amount)| (Path::literal(Tree::Calls, names.split('/')), amount));
        let stacks = own_amounts(rows.to_vec(), 9.5);
        let stacks =
            Vec::from_iter(stacks.iter().map(|(it, own)| format!("{} {own}", it.join(";"))));
        assert_eq!(stacks, ["a;b 3", "a;b;c 1", "a;d 3", "a b 2", "[other] 0.5"]);
    }
}
