//! How a preset is worked out from its native events.
//!
//! Every preset that PAPI ships is a weighted sum, and only such a formula can be split by thread,
//! region and time.

/// The weight of each of `count` native events. `None` if the formula is anything else.
pub(crate) fn weights(derived: &str, postfix: &str, count: usize) -> Option<Vec<f64>> {
    let first_and_rest = |rest| (0..count).map(|n| if n == 0 { 1.0 } else { rest }).collect();
    match derived {
        "" | "NOT_DERIVED" | "DERIVED_CMPD" => Some(first_and_rest(0.0)),
        "DERIVED_ADD" => Some(first_and_rest(1.0)),
        "DERIVED_SUB" => Some(first_and_rest(-1.0)),
        // PAPI has already turned an infix formula into postfix.
        "DERIVED_POSTFIX" | "DERIVED_INFIX" => evaluate(postfix, count),
        _ => None,
    }
}

enum Operand {
    Number(f64),
    Sum(Vec<f64>),
}

fn evaluate(postfix: &str, count: usize) -> Option<Vec<f64>> {
    let mut stack = Vec::new();
    for token in postfix.split('|').map(str::trim).filter(|token| !token.is_empty()) {
        let operand = match (token, token.strip_prefix('N')) {
            ("+" | "-" | "*" | "/", _) => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                combine(left, token, right)?
            }
            (_, Some(number)) => {
                let mut weights = vec![0.0; count];
                *weights.get_mut(number.parse::<usize>().ok()?)? = 1.0;
                Operand::Sum(weights)
            }
            _ => Operand::Number(token.parse().ok()?),
        };
        stack.push(operand);
    }
    let Ok([Operand::Sum(weights)]) = <[_; 1]>::try_from(stack) else { return None };
    weights.iter().all(|weight| weight.is_finite()).then_some(weights)
}

fn combine(left: Operand, operator: &str, right: Operand) -> Option<Operand> {
    use Operand::{Number, Sum};
    let apply = |a: f64, b: f64| match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        _ => a / b,
    };
    Some(match (left, operator, right) {
        (Number(a), _, Number(b)) => Number(apply(a, b)),
        (Sum(a), "+" | "-", Sum(b)) => Sum(a.iter().zip(b).map(|(&a, b)| apply(a, b)).collect()),
        (Sum(sum), "*" | "/", Number(factor)) | (Number(factor), "*", Sum(sum)) => {
            Sum(sum.into_iter().map(|weight| apply(weight, factor)).collect())
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::weights;

    #[test]
    fn the_shapes_in_papis_table_are_weighted_sums() {
        for (derived, postfix, expected) in [
            ("NOT_DERIVED", "", &[1.0][..]),
            ("DERIVED_CMPD", "", &[1.0, 0.0]),
            ("DERIVED_ADD", "", &[1.0, 1.0, 1.0]),
            ("DERIVED_SUB", "", &[1.0, -1.0, -1.0]),
            ("DERIVED_POSTFIX", "N0|N1|2|*|+|N2|4|*|+|N3|8|*|+|", &[1.0, 2.0, 4.0, 8.0]),
            ("DERIVED_POSTFIX", "N0|512|128|/|*|N1|+|", &[4.0, 1.0]),
            ("DERIVED_POSTFIX", "|N0|N1|+|N2|-|N3|-|", &[1.0, 1.0, -1.0, -1.0]),
            ("DERIVED_POSTFIX", "N0|N1|2|*|+|N2|N3|+|4|*|+|", &[1.0, 2.0, 4.0, 4.0]),
            ("DERIVED_POSTFIX", "3|N0|N1|-|*", &[3.0, -3.0]),
        ] {
            assert_eq!(weights(derived, postfix, expected.len()).unwrap(), expected, "{postfix}");
        }
    }

    #[test]
    fn ratios_rates_and_nonsense_are_refused() {
        for postfix in ["N0|N1|/", "N0|N1|*", "N0|#|*", "N0|5|+", "N0|0|/", "N2", "N0|N1", "+", ""]
        {
            assert_eq!(weights("DERIVED_POSTFIX", postfix, 2), None, "{postfix}");
        }
        assert_eq!(weights("DERIVED_PS", "", 2), None);
    }
}
