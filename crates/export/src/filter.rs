//! Which of a run's data an export takes.

use anyhow::{Result, bail};
use paradyn_model::status::InstanceStatus;
use paradyn_model::{Catalog, Focus, Pair, Path, PhaseId, Tree};

/// What the user has asked for. The default is everything.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The metrics, which may be derived; with none, all that were collected.
    pub metrics: Vec<String>,
    /// Takes the pairs and the rows of breakdowns that lie within it.
    pub focus: Focus,
    /// Takes only the breakdowns by this tree.
    pub by: Option<Tree>,
    /// The phases; with none, a format's usual ones.
    pub phases: Vec<String>,
}

/// The phases that a format takes unless the filter names some.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phases {
    /// The global one and each named one. `start` is left out if it is the whole run again.
    All,
    /// The global one.
    Global,
}

impl Filter {
    /// For a format that holds `what`, and would otherwise ignore the filters in silence.
    pub fn refuse_all_but_focus(&self, what: &str) -> Result<()> {
        if !self.metrics.is_empty() || self.by.is_some() || !self.phases.is_empty() {
            bail!("--metric, --by and --phase do not apply to {what}");
        }
        Ok(())
    }

    /// Whether `focus` lies within the filter's.
    pub(crate) fn takes(&self, focus: &Focus) -> bool {
        is_within(focus, &self.focus)
    }

    /// Whether the row `path` is taken, of a pair that [`Self::pairs`] gave.
    pub(crate) fn takes_row(&self, path: &Path) -> bool {
        self.focus.path(path.tree).is_none_or(|wanted| wanted.contains(path))
    }

    /// The pairs that may have something to take, each with the phases that it has data for.
    pub(crate) fn pairs<'a>(
        &self,
        instances: &'a [InstanceStatus],
        catalog: &Catalog,
    ) -> Result<Vec<(Pair, &'a [PhaseId])>> {
        let with =
            |metric: &str, it: &'a InstanceStatus| (it.pair.with_metric(metric), &*it.phases);
        let mut pairs = Vec::new();
        if self.metrics.is_empty() {
            pairs.extend(instances.iter().map(|it| with(&it.pair.metric, it)));
        }
        for name in &self.metrics {
            let metric = catalog.find(name)?;
            let inputs = catalog.collected_for(&Pair::whole(&metric.name));
            let of = |input: &Pair| {
                Vec::from_iter(instances.iter().filter(|it| it.pair.metric == input.metric))
            };
            if let Some(input) = inputs.iter().find(|input| of(input).is_empty()) {
                bail!("`{input}` was not collected. `paradyn-fe status` lists what was");
            }
            // A derived metric can exist only where its first input does.
            let all = inputs.iter().take(1).flat_map(of).map(|it| with(&metric.name, it));
            pairs.extend(all.filter(|(pair, _)| catalog.check(pair).is_ok()));
        }
        pairs.retain(|(pair, _)| {
            let wanted = pair.by.map_or(self.focus.clone(), |tree| self.focus.without(tree));
            self.by.is_none_or(|by| pair.by == Some(by)) && is_within(&pair.focus, &wanted)
        });
        pairs.sort();
        pairs.dedup();
        Ok(pairs)
    }
}

fn is_within(narrow: &Focus, wide: &Focus) -> bool {
    wide.paths().iter().all(|path| narrow.path(path.tree).is_some_and(|own| path.contains(own)))
}
