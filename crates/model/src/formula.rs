//! The formulas of derived metrics.

use std::fmt;
use std::sync::Arc;

use exmex::{BinOp, Express, FlatEx, MakeOperators, Operator};
use serde::{Deserialize, Serialize};

use crate::family::Family;

/// The most bytes in a formula, which also bounds how deep the parser goes.
const LONGEST: usize = 2048;

/// Arithmetic over metric names, such as `io_bytes / io_ops`.
///
/// A name with a colon ends at a space, a comma or a parenthesis. Any name can stand in braces.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Formula {
    text: String,
    parsed: Arc<FlatEx<f64, Arithmetic>>,
}

/// Text that is not a formula.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a formula: {cause}")]
pub struct FormulaError {
    text: String,
    cause: String,
}

/// Operators under which missing data, as NaN, stays missing.
#[derive(Clone, Debug)]
struct Arithmetic;

impl MakeOperators<f64> for Arithmetic {
    fn make<'a>() -> Vec<Operator<'a, f64>> {
        fn given(a: f64, b: f64, result: f64) -> f64 {
            if [a, b, result].iter().all(|value| value.is_finite()) { result } else { f64::NAN }
        }
        let op = |prio, apply| BinOp { apply, prio, is_commutative: false };
        vec![
            Operator::make_bin("^", op(4, |a, b| given(a, b, a.powf(b)))),
            Operator::make_bin("/", op(3, |a, b| given(a, b, a / b))),
            Operator::make_bin("*", op(2, |a, b| a * b)),
            Operator::make_bin_unary("-", op(1, |a, b| a - b), |a| -a),
            Operator::make_bin_unary("+", op(0, |a, b| a + b), |a| a),
            Operator::make_bin("min", op(0, |a, b| given(a, b, a.min(b)))),
            Operator::make_bin("max", op(0, |a, b| given(a, b, a.max(b)))),
            Operator::make_unary("abs", f64::abs),
            Operator::make_unary("sqrt", f64::sqrt),
            Operator::make_unary("ln", f64::ln),
            Operator::make_unary("log2", f64::log2),
            Operator::make_unary("log10", f64::log10),
        ]
    }
}

impl Formula {
    /// The metrics that it names, in the order that [`Self::evaluate`] takes their values.
    pub fn inputs(&self) -> &[String] {
        self.parsed.var_names()
    }

    /// The formula's value. A division by zero is missing data.
    pub fn evaluate(&self, inputs: &[f64]) -> Option<f64> {
        self.parsed.eval(inputs).ok().filter(|value| value.is_finite())
    }
}

/// `text` with each name in braces and each number written out. The parser would read `max_rss` as
/// the operator `max`, and `1e9` as a product.
fn made_plain(text: &str) -> Result<String, String> {
    if text.len() > LONGEST {
        return Err(format!("a formula has at most {LONGEST} bytes"));
    }
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let until = |ends: fn(char) -> bool| rest.find(ends).unwrap_or(rest.len());
        let word = &rest[..until(|c| !c.is_alphanumeric() && !"_.".contains(c))];
        let (token, length) = if first == '{' {
            let end = rest.find('}').ok_or("a `{` is not closed")?;
            (format!("{{{}}}", rest[1..end].trim()), end + 1)
        } else if word.is_empty() {
            (first.to_string(), first.len_utf8())
        } else if first.is_ascii_digit() || first == '.' {
            let candidates = (word.len()..=rest.len().min(word.len() + 4)).rev();
            let number = |end| Some((rest.get(..end)?.parse::<f64>().ok()?.to_string(), end));
            candidates.filter_map(number).next().ok_or(format!("`{word}` is not a number"))?
        } else if rest[word.len()..].trim_start().starts_with('(') {
            let is_known = Arithmetic::make().iter().any(|operator| operator.repr() == word);
            let functions = "min, max, abs, sqrt, ln, log2 and log10";
            let known = is_known.then(|| (word.to_owned(), word.len()));
            known.ok_or(format!("there is no function `{word}`, only {functions}"))?
        } else if Family::of(rest).is_some() && rest[word.len()..].starts_with(':') {
            let end = until(|c| c.is_whitespace() || "(),".contains(c));
            (format!("{{{}}}", &rest[..end]), end)
        } else {
            (format!("{{{word}}}"), word.len())
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    with_infix_calls(&tokens)
}

/// Joins `tokens`, with `min(a, b)` as `((a) min (b))`. The parser cannot nest such calls itself.
fn with_infix_calls(tokens: &[String]) -> Result<String, String> {
    let (mut text, mut open, mut call) = (String::new(), Vec::new(), None);
    for token in tokens {
        match token.as_str() {
            "min" | "max" => call = Some(token),
            "(" => {
                text += if call.is_some() { "((" } else { "(" };
                open.push(call.take());
            }
            ")" => text += if open.pop().flatten().is_some() { "))" } else { ")" },
            "," => {
                let call = open.last().copied().flatten().ok_or("only min and max take commas")?;
                text += &format!(") {call} (");
            }
            _ => text += &format!(" {token} "),
        }
    }
    Ok(text)
}

impl TryFrom<String> for Formula {
    type Error = FormulaError;
    fn try_from(text: String) -> Result<Self, FormulaError> {
        let parse = |plain: String| FlatEx::parse(&plain).map_err(|cause| cause.to_string());
        match made_plain(&text).and_then(parse) {
            Ok(parsed) => Ok(Self { text, parsed: Arc::new(parsed) }),
            Err(cause) => Err(FormulaError { text: text.chars().take(200).collect(), cause }),
        }
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.text
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
