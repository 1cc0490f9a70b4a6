//! "Did you mean" for misspelt names.

use std::fmt;

const MOST: usize = 3;
const LEAST_LIKENESS: f64 = 0.5;
/// Names are compared by this many characters at most, which bounds the edit distance's cost.
const COMPARED: usize = 96;

/// Names near to one that does not exist, best first. Prints as a sentence after a space, or as
/// nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suggestions(pub Vec<String>);

impl fmt::Display for Suggestions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        write!(f, " Did you mean `{}`?", self.0.join("` or `"))
    }
}

/// The `names` that are nearest to `wanted`.
pub fn nearest<S: AsRef<str>>(wanted: &str, names: impl IntoIterator<Item = S>) -> Suggestions {
    let named = names.into_iter().map(|name| (name.as_ref().to_owned(), name.as_ref().to_owned()));
    Suggestions(rank(wanted, named))
}

/// The items whose names are nearest to `wanted`, best first.
pub fn rank<S: AsRef<str>, T>(wanted: &str, items: impl IntoIterator<Item = (S, T)>) -> Vec<T> {
    let wanted = wanted.to_lowercase();
    let mut scored: Vec<_> = (items.into_iter())
        .map(|(name, item)| (likeness(&wanted, &name.as_ref().to_lowercase()), item))
        .filter(|(score, _)| *score >= LEAST_LIKENESS)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    let close = scored.into_iter().take_while(|(score, _)| *score > best - 0.15);
    close.take(MOST).map(|(_, item)| item).collect()
}

/// From 0 to 1. People leave out scopes and process ids, so each end of a name counts as the name.
fn likeness(wanted: &str, name: &str) -> f64 {
    let head = |text: &str| text.chars().take(COMPARED).collect::<String>();
    let spelling = |name: &str| strsim::normalized_damerau_levenshtein(&head(wanted), &head(name));
    let contained = if wanted.len() >= 3 && name.contains(wanted) { 0.7 } else { 0.0 };
    let unqualified =
        name.rsplit_once(':').map_or(0.0, |(head, tail)| 0.95 * spelling(head).max(spelling(tail)));
    spelling(name).max(unqualified).max(contained)
}
