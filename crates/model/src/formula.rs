//! The formulas of derived metrics.

use std::fmt;
use std::sync::Arc;

use exmex::{Express, FlatEx};
use serde::{Deserialize, Serialize};

/// Arithmetic over metric names, such as `io_bytes / io_ops`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Formula(Arc<FlatEx<f64>>);

/// Text that is not a formula.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a formula: {cause}")]
pub struct FormulaError {
    text: String,
    cause: exmex::ExError,
}

impl Formula {
    /// The metrics that it names, in the order that [`Self::evaluate`] takes their values.
    pub fn inputs(&self) -> &[String] {
        self.0.var_names()
    }

    /// The formula's value. A division by zero is missing data.
    pub fn evaluate(&self, inputs: &[f64]) -> Option<f64> {
        self.0.eval(inputs).ok().filter(|value| value.is_finite())
    }
}

impl TryFrom<String> for Formula {
    type Error = FormulaError;
    fn try_from(text: String) -> Result<Self, FormulaError> {
        match FlatEx::parse(&text) {
            Ok(parsed) => Ok(Self(Arc::new(parsed))),
            Err(cause) => Err(FormulaError { text, cause }),
        }
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.to_string()
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.unparse())
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.0.unparse() == other.0.unparse()
    }
}
