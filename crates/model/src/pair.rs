//! Metric/focus pairs: what users enable.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::{Focus, FocusError, Tree};

/// A metric on a part of the program, and for a breakdown the tree that splits it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    /// The metric's name.
    pub metric: String,
    /// The part of the program.
    pub focus: Focus,
    /// The tree whose resources each get a row, in a breakdown.
    pub by: Option<Tree>,
}

/// Text that is not a pair.
#[derive(Debug, thiserror::Error)]
pub enum PairError {
    /// Nothing stands before the `@`.
    #[error("`{0}` names no metric: write METRIC or METRIC@FOCUS, such as cpu@/Code/*/main")]
    NoMetric(String),
    /// The focus or the tree is malformed.
    #[error(transparent)]
    Focus(#[from] FocusError),
}

impl Pair {
    /// `metric` on the whole program.
    pub fn whole(metric: &str) -> Self {
        Self::new(metric, Focus::WHOLE)
    }

    /// `metric` on `focus`.
    pub fn new(metric: &str, focus: Focus) -> Self {
        Self { metric: metric.to_owned(), focus, by: None }
    }

    /// This pair, split by `tree` or not at all.
    pub fn by(self, tree: impl Into<Option<Tree>>) -> Self {
        Self { by: tree.into(), ..self }
    }

    /// Another metric on the same focus, split the same way.
    pub fn with_metric(&self, metric: &str) -> Self {
        Self::new(metric, self.focus.clone()).by(self.by)
    }

    /// The keys of `map` that are pairs of `metric`.
    pub fn of_metric<'a, V>(map: &'a BTreeMap<Self, V>, metric: &str) -> Vec<&'a Self> {
        let from_first = map.range(Self::whole(metric)..).map(|(pair, _)| pair);
        from_first.take_while(|pair| pair.metric == metric).collect()
    }

    /// Whether it constrains or splits by `tree`.
    pub fn involves(&self, tree: Tree) -> bool {
        self.by == Some(tree) || self.focus.path(tree).is_some()
    }
}

/// `METRIC[ by TREE][@FOCUS]`
impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.metric)?;
        if let Some(tree) = self.by {
            write!(f, " by {tree}")?;
        }
        if !self.focus.is_whole() {
            write!(f, "@{}", self.focus)?;
        }
        Ok(())
    }
}

impl FromStr for Pair {
    type Err = PairError;

    fn from_str(text: &str) -> Result<Self, PairError> {
        let (head, focus) = text.split_once('@').unwrap_or((text, ""));
        let (metric, by) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            [] => return Err(PairError::NoMetric(text.to_owned())),
            [metric, by, tree] if by.eq_ignore_ascii_case("by") => (metric, Some(tree.parse()?)),
            _ => (head.trim(), None),
        };
        Ok(Self::new(metric, focus.parse()?).by(by))
    }
}
