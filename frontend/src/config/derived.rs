//! The table `[metrics]`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use paradyn_model::{Catalog, Family, Formula, Metric, Style, suggest};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::text::Text;

const MOST_METRICS: usize = 256;

/// A metric's long form. The short one is the formula alone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a formula in quotes, or a table with `formula`")]
struct Definition {
    formula: Formula,
    unit: Option<String>,
    description: Option<String>,
}

/// The standard metrics and the user's own, which replace derived ones of the same name.
pub fn catalog_with(derived: &[Metric]) -> Catalog {
    let is_kept = |usual: &&Metric| derived.iter().all(|own| !is_named(&own.name, &usual.name));
    Catalog::standard().iter().filter(is_kept).chain(derived).cloned().collect()
}

fn is_named(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

/// The metrics of `table`, each after its inputs.
pub fn define(table: &BTreeMap<Spanned<String>, Value>, text: &Text) -> Result<Vec<Metric>> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(name, _)| name.span().start);
    let standard = Catalog::standard();
    let mut definer = Definer { text, standard, written: Vec::new(), defined: Vec::new() };
    for (name, value) in entries {
        let definition = text.at(name, definer.read(name.as_ref(), value))?;
        definer.written.push((name, definition));
    }
    (0..definer.written.len()).try_for_each(|index| definer.define(index, &mut Vec::new()))?;
    Ok(definer.defined)
}

struct Definer<'a> {
    text: &'a Text,
    standard: Catalog,
    written: Vec<(&'a Spanned<String>, Definition)>,
    defined: Vec<Metric>,
}

impl Definer<'_> {
    fn position(&self, name: &str) -> Option<usize> {
        self.written.iter().position(|(written, _)| is_named(written.as_ref(), name))
    }

    fn read(&self, name: &str, value: &Value) -> Result<Definition> {
        let is_plain = name.starts_with(|c: char| c.is_alphabetic())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        ensure!(
            is_plain,
            "`{name}` is no name for a metric: use a letter, then letters, digits and _"
        );
        let usual = self.standard.find(name).ok();
        let is_measured = usual.is_some_and(|metric| !matches!(metric.style, Style::Derived(_)));
        ensure!(
            !is_measured && Family::of(name).is_none(),
            "`{name}` is the name of a measured metric"
        );
        ensure!(self.position(name).is_none(), "`{name}` is defined twice: case does not matter");
        ensure!(self.written.len() < MOST_METRICS, "a file defines at most {MOST_METRICS} metrics");
        match value {
            Value::String(formula) => Ok(Definition {
                formula: formula.clone().try_into()?,
                unit: None,
                description: None,
            }),
            other => other.clone().try_into().or_else(|error: toml::de::Error| {
                bail!("{}", error.message().replace("unknown field", "unknown key"))
            }),
        }
    }

    /// Defines one metric after those that it needs. `waiting` are the ones that need it.
    fn define(&mut self, index: usize, waiting: &mut Vec<usize>) -> Result<()> {
        let place = self.written[index].0;
        let name = place.as_ref();
        if self.defined.iter().any(|metric| metric.name == *name) {
            return Ok(());
        }
        if let Some(first) = waiting.iter().position(|&other| other == index) {
            let names =
                waiting[first..].iter().map(|&other| self.written[other].0.as_ref().as_str());
            let cycle = Vec::from_iter(names.chain([name.as_str()])).join(" -> ");
            return self.text.at(place, Err(format!("these metrics form a cycle: {cycle}")));
        }
        let formula = self.written[index].1.formula.clone();
        waiting.push(index);
        for input in formula.inputs() {
            match self.position(input) {
                Some(needed) => self.define(needed, waiting)?,
                None => self.text.at(place, self.check_known(input))?,
            }
        }
        waiting.pop();
        let Definition { unit, description, .. } = &self.written[index].1;
        let usual = self.standard.find(name).ok();
        let usual = usual.filter(|metric| metric.style == Style::Derived(formula.clone()));
        let unit = unit.clone().map(Into::into).or(usual.map(|metric| metric.unit.clone()));
        let unit = unit.unwrap_or("units".to_owned().into());
        let description = description.clone().unwrap_or_else(|| formula.to_string());
        let metric = catalog_with(&self.defined).derive(name, formula, unit, &description);
        self.defined.push(self.text.at(place, metric)?);
        Ok(())
    }

    /// A name that is misspelt can be one of the file's own.
    fn check_known(&self, input: &str) -> Result<()> {
        let Err(error) = self.standard.find(input) else { return Ok(()) };
        let own = self.written.iter().map(|(name, _)| name.as_ref());
        let nearest =
            suggest::nearest(input, own.clone().chain(self.standard.iter().map(|m| &m.name)));
        let is_own = nearest.0.first().is_some_and(|name| self.position(name).is_some());
        ensure!(!is_own || Family::of(input).is_some(), "there is no metric `{input}`.{nearest}");
        Err(error.into())
    }
}
