//! What users can change about the search: the `[consultant]` table of `paradyn.toml`.

use std::collections::BTreeMap;

use paradyn_model::{Pair, Path};
use serde::{Deserialize, Serialize};

/// The settings of the search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The share of the program's time that measuring may cost.
    pub budget: f64,
    /// A problem that costs less than this share of the run is left out.
    pub least_share: f64,
    /// By the name of a hypothesis, in place of its own. One of 1 turns it off.
    pub thresholds: BTreeMap<String, f64>,
    /// Resources that are neither suspected nor blamed.
    pub exclude: Vec<Path>,
    /// Whether to enable `energy`. It is read in any case if someone else has.
    pub enables_energy: bool,
    /// The user's own hypotheses.
    pub rules: Vec<Rule>,
}

/// A hypothesis that is true while a metric is beyond a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// What findings call it.
    pub name: String,
    /// What to watch. In a breakdown, each row is tested.
    pub pair: Pair,
    /// For a counter's rate, a gauge's level, or the value of a formula.
    pub limit: Limit,
    /// What to tell the user.
    pub advice: String,
}

/// The values for which a rule is true. The limit is above zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    /// Higher ones.
    Above(f64),
    /// Lower ones.
    Below(f64),
}

impl Default for Settings {
    fn default() -> Self {
        let (thresholds, exclude, rules) = Default::default();
        Self { budget: 0.02, least_share: 0.06, thresholds, exclude, enables_energy: true, rules }
    }
}

impl Settings {
    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.exclude.iter().any(|excluded| excluded.contains(path))
    }
}

/// The names of the hypotheses that are built in.
pub fn hypotheses() -> Vec<String> {
    crate::hypotheses::built_in().iter().map(|hypothesis| hypothesis.name().to_owned()).collect()
}
