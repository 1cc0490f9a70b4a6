//! Completing `METRIC[ by TREE][@FOCUS]`, from any part of a name and in any case.

use paradyn_model::answer::Listing;
use paradyn_model::family::papi::PRESETS;
use paradyn_model::{Catalog, Metric, Path, Tree};

use super::Request;

const MOST_CANDIDATES: usize = 200;

pub struct Candidate {
    /// The whole line, once it is taken.
    pub text: String,
    pub label: String,
    pub remark: String,
}

#[derive(Default)]
pub struct Completer {
    pub candidates: Vec<Candidate>,
    /// The resources below a path, or below the roots.
    known: Option<(Option<Path>, Listing)>,
    /// One listing is asked for at a time, however fast the user types.
    pub is_waiting: bool,
}

/// Takes `cpu /Code/app`, as `paradyn-fe enable` does, for `cpu@/Code/app`.
pub fn normal(text: &str) -> String {
    let text = text.trim_start();
    match text.split_once(" /") {
        Some((head, focus)) if !head.contains('@') && !head.to_lowercase().ends_with(" by") => {
            format!("{}@/{focus}", head.trim_end())
        }
        _ => text.to_owned(),
    }
}

impl Completer {
    pub fn learn(&mut self, parent: &Option<Path>, listing: Listing) {
        (self.known, self.is_waiting) = (Some((parent.clone(), listing)), false);
    }

    /// Finds the candidates for `text`. Returns a request if that takes other resources.
    pub fn update(&mut self, text: &str, catalog: &Catalog) -> Option<Request> {
        let text = normal(text);
        self.candidates.clear();
        let Some((head, focus)) = text.split_once('@') else {
            self.candidates = heads(&text, catalog);
            return None;
        };
        let metric = catalog.find(head.split_whitespace().next()?).ok()?;
        let (earlier, last) = split_last_path(focus);
        let (parent, word) = split_last_name(last);
        let parent = if parent.is_empty() { None } else { Some(parent.parse::<Path>().ok()?) };
        let Some((_, listing)) = self.known.as_ref().filter(|(known, _)| *known == parent) else {
            return (!std::mem::replace(&mut self.is_waiting, true))
                .then_some(Request::List(parent));
        };
        let least = parent.map_or(0, |parent| parent.depth() + 1);
        let word = word.replace(['\\', '*'], "").to_lowercase();
        let mut found = Vec::from_iter(listing.resources.iter().filter_map(|it| {
            let (depth, deepest) = (it.path.depth(), metric.reach_in(it.path.tree)?.depth);
            let name = it.path.segments.last().map_or(it.path.tree.to_string(), |it| it.text());
            let fit = fit(&name, &word).filter(|_| (least..=deepest).contains(&depth))?;
            Some(((fit, depth), it))
        }));
        found.sort_by_key(|&(order, _)| order);
        self.candidates.extend(found.iter().take(MOST_CANDIDATES).map(|(_, it)| {
            let slash = if it.path.depth() == 0 { "/" } else { "" };
            Candidate {
                text: format!("{head}@{earlier}{}{slash}", it.path),
                label: it.path.to_string(),
                remark: if it.retired { "ended" } else { "" }.to_owned(),
            }
        }));
        None
    }
}

/// How well `name` fits the lower-case `word`, the best first.
fn fit(name: &str, word: &str) -> Option<u8> {
    let name = name.to_lowercase();
    [name == word, name.starts_with(word), name.contains(word)]
        .iter()
        .position(|&it| it)
        .map(|at| at as u8)
}

/// Metrics, or after a metric its breakdowns.
fn heads(text: &str, catalog: &Catalog) -> Vec<Candidate> {
    let candidate = |text: String, remark: &str| Candidate {
        label: text.clone(),
        text,
        remark: remark.to_owned(),
    };
    let lower = text.to_lowercase();
    if let Some((name, rest)) = lower.split_once(' ') {
        let Ok(metric) = catalog.find(name) else { return Vec::new() };
        let fits = |tree: &Tree| format!("by {tree}").to_lowercase().contains(rest.trim());
        let trees = metric.reach.iter().map(|reach| reach.tree).filter(fits);
        return trees.map(|tree| candidate(format!("{} by {tree}", metric.name), "")).collect();
    }
    let is_listed = |metric: &&Metric| !metric.developer;
    let known =
        catalog.iter().filter(is_listed).map(|it| (it.name.as_str(), it.description.as_str()));
    let presets = PRESETS.iter().copied().filter(|(name, _)| catalog.get(name).is_none());
    let mut found =
        Vec::from_iter(known.chain(presets).filter_map(|it| Some((fit(it.0, &lower)?, it))));
    found.sort_by_key(|&(fit, _)| fit);
    found.into_iter().map(|(_, (name, meaning))| candidate(name.to_owned(), meaning)).collect()
}

/// The positions of `wanted` in `text`, where no backslash takes its meaning.
fn unescaped(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut is_escaped = false;
    text.char_indices().filter_map(move |(at, c)| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        (c == wanted && !was_escaped).then_some(at)
    })
}

/// The paths that are complete, with their comma, and the one that is being typed.
fn split_last_path(focus: &str) -> (&str, &str) {
    let separates =
        |&at: &usize| focus[at + 1..].trim_start().chars().next().is_none_or(|c| c == '/');
    focus.split_at(unescaped(focus, ',').filter(separates).last().map_or(0, |at| at + 1))
}

/// A path's parent, which is empty at the roots, and the name that is being typed.
fn split_last_name(path: &str) -> (&str, &str) {
    unescaped(path, '/').last().map_or(("", path.trim()), |at| (path[..at].trim(), &path[at + 1..]))
}
