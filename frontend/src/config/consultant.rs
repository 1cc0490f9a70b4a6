//! The table `[consultant]`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use paradyn_consultant::Settings;
use paradyn_consultant::settings::{Limit, Rule, hypotheses};
use paradyn_model::{Catalog, Path, suggest};
use serde::Deserialize;
use toml::Spanned;

use super::checked;
use super::text::Text;

const MOST_RULES: usize = 64;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Written {
    budget: Option<Spanned<f64>>,
    least_share: Option<Spanned<f64>>,
    exclude: Vec<Spanned<String>>,
    thresholds: BTreeMap<Spanned<String>, f64>,
    hypotheses: BTreeMap<Spanned<String>, WrittenRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    pair: Spanned<String>,
    above: Option<f64>,
    below: Option<f64>,
    #[serde(default)]
    advice: String,
}

impl Written {
    /// What the run's breakdowns leave out is `excluded` from the search too.
    pub fn settings(&self, excluded: &[Path], catalog: &Catalog, text: &Text) -> Result<Settings> {
        let mut settings = Settings { exclude: excluded.to_vec(), ..Settings::default() };
        for (written, setting) in
            [(&self.budget, &mut settings.budget), (&self.least_share, &mut settings.least_share)]
        {
            if let Some(written) = written {
                *setting = text.at(written, share(*written.as_ref()))?;
            }
        }
        for path in &self.exclude {
            settings.exclude.push(text.at(path, super::excluded(path.as_ref()))?);
        }
        for (name, &threshold) in &self.thresholds {
            let known = text.at(name, built_in(name.as_ref()))?;
            settings.thresholds.insert(known, text.at(name, share(threshold))?);
        }
        for (name, rule) in &self.hypotheses {
            let pair = text.at(&rule.pair, checked(catalog, rule.pair.as_ref()))?;
            let limit = text.at(name, rule.limit(name.as_ref(), settings.rules.len()))?;
            let (name, advice) = (name.as_ref().clone(), rule.advice.clone());
            settings.rules.push(Rule { name, pair, limit, advice });
        }
        Ok(settings)
    }
}

impl WrittenRule {
    fn limit(&self, name: &str, earlier: usize) -> Result<Limit> {
        ensure!(earlier < MOST_RULES, "a file adds at most {MOST_RULES} hypotheses");
        ensure!(
            built_in(name).is_err(),
            "`{name}` is built in: change it under [consultant.thresholds]"
        );
        let (limit, value) = match (self.above, self.below) {
            (Some(value), None) => (Limit::Above(value), value),
            (None, Some(value)) => (Limit::Below(value), value),
            _ => bail!("`{name}` needs either `above` or `below`"),
        };
        ensure!(value > 0.0 && value.is_finite(), "the limit of `{name}` must be above zero");
        Ok(limit)
    }
}

fn share(value: f64) -> Result<f64> {
    ensure!(value > 0.0 && value <= 1.0, "a share is above 0 and at most 1: write 0.05 for 5%");
    Ok(value)
}

/// The hypothesis that a person means, in any case and with or without separators.
fn built_in(name: &str) -> Result<String> {
    let (all, plain) = (hypotheses(), name.replace([' ', '_', '-'], ""));
    match all.iter().find(|known| known.eq_ignore_ascii_case(&plain)) {
        Some(known) => Ok(known.clone()),
        None => bail!("there is no hypothesis `{name}`.{}", suggest::nearest(name, &all)),
    }
}
