//! A user's own hypothesis: a metric is beyond a limit.

use paradyn_model::{Catalog, Pair, Path, Style, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::settings::{Limit, Rule};
use crate::window::{Window, largest_first};

pub struct UsersRule {
    rule: Rule,
    catalog: Catalog,
}

impl UsersRule {
    pub fn new(rule: &Rule, catalog: &Catalog) -> Self {
        Self { rule: rule.clone(), catalog: catalog.clone() }
    }

    fn inputs(&self) -> Vec<Pair> {
        self.catalog.collected_for(&self.rule.pair)
    }

    /// The value of `metric` for one row, or with a root for the rule's whole focus.
    fn value(&self, window: &Window, metric: &str, row: &Path) -> Option<f64> {
        if let Some(Style::Derived(formula)) = self.catalog.get(metric).map(|metric| &metric.style)
        {
            let inputs = formula.inputs().iter().map(|input| self.value(window, input, row));
            return formula.evaluate(&inputs.collect::<Option<Vec<_>>>()?);
        }
        let rates = window.of(self.rule.pair.with_metric(metric))?;
        Some(if row.depth() == 0 { rates.whole() } else { rates.row(row) })
    }
}

impl Hypothesis for UsersRule {
    fn name(&self) -> &str {
        &self.rule.name
    }

    fn threshold(&self) -> f64 {
        0.5
    }

    fn needs(&self, _: &Window) -> Vec<Pair> {
        self.inputs()
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let first = window.of(self.inputs().into_iter().next()?)?;
        let Some(tree) = self.rule.pair.by else { return Some(vec![Path::root(Tree::Calls)]) };
        let depth = if tree == Tree::Machine { [3, 2, 1] } else { [2, 1, 1] };
        let rows = depth.into_iter().map(|depth| first.rows(depth)).find(|rows| !rows.is_empty());
        let rows =
            rows.into_iter().flatten().filter_map(|(row, _)| Some((row, self.share(window, row)?)));
        Some(largest_first(rows).into_iter().map(|(row, _)| row.clone()).collect())
    }

    /// A half at the limit, and all at twice or half of it.
    fn share(&self, window: &Window, row: &Path) -> Option<f64> {
        let value = self.value(window, &self.rule.pair.metric, row)?;
        let ratio = match self.rule.limit {
            Limit::Above(limit) => value / limit,
            Limit::Below(limit) => limit / value.max(0.0),
        };
        Some((ratio / 2.0).clamp(0.0, 1.0))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let Rule { pair, limit, advice, .. } = &self.rule;
        self.inputs().into_iter().for_each(|input| _ = case.cite(input));
        let (window, row) = (&case.window, case.suspect);
        let holds = |epoch: &Window| self.share(epoch, row).is_some_and(|share| share > 0.5);
        let seconds: f64 = window.epochs().filter(holds).map(|epoch| epoch.seconds()).sum();
        let (metric, value) =
            (self.catalog.get(&pair.metric)?, self.value(window, &pair.metric, row)?);
        let (side, limit) = match *limit {
            Limit::Above(limit) => ("above", limit),
            Limit::Below(limit) => ("below", limit),
        };
        let focus = pair.focus.paths().first().filter(|_| row.depth() == 0).unwrap_or(row);
        let place =
            if focus.depth() == 0 { "the whole program".to_owned() } else { focus.to_string() };
        Some(Explanation {
            focus: Some(focus.clone()),
            symptom: format!("{} is {side} {}.", pair.metric, metric.level(limit)),
            cause: format!("It is {} for {place}.", metric.level(value)),
            advice: advice.clone(),
            share: Some(seconds / window.seconds()),
            ..Explanation::default()
        })
    }
}
