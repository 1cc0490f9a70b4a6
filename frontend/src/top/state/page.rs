//! The pages, what can be selected on them, and where that leads.

use paradyn_model::diagnosis::Finding;
use paradyn_model::{Catalog, Focus, Interval, Pair, Path, Tree};

use super::{Content, Zoom};

#[derive(Clone, Debug, PartialEq)]
pub enum Page {
    Overview,
    Finding(FindingKey),
    /// Of a breakdown.
    Table(Pair),
    Plots,
    /// `marked` is the time of the finding that it is evidence for.
    Plot {
        pair: Pair,
        marked: Option<Interval>,
    },
    Health,
    Help,
}

/// Tells a finding from the others, while its figures and its place in the list change.
#[derive(Clone, Debug, PartialEq)]
pub struct FindingKey {
    pub hypothesis: String,
    pub focus: Focus,
}

impl From<&Finding> for FindingKey {
    fn from(finding: &Finding) -> Self {
        Self { hypothesis: finding.hypothesis.clone(), focus: finding.focus.clone() }
    }
}

/// The breakdowns on the overview, in their order.
pub fn overview_pairs() -> [Pair; 3] {
    [("cpu", Tree::Code), ("region_time", Tree::Region), ("cpu", Tree::Machine)]
        .map(|(metric, tree)| Pair::whole(metric).by(tree))
}

pub const TABS: usize = 7;
pub const PLOTS_TAB: usize = 5;

/// The name and the first page of each tab.
pub fn tabs(has_ranks: bool) -> [(&'static str, Page); TABS] {
    let [code, regions, machine] = overview_pairs().map(Page::Table);
    [
        ("Overview", Page::Overview),
        ("Code", code),
        ("Regions", regions),
        ("Waits", Page::Table(Pair::whole("sync_wait").by(Tree::SyncObject))),
        (if has_ranks { "Ranks" } else { "Threads" }, machine),
        ("Plots", Page::Plots),
        ("Health", Page::Health),
    ]
}

impl Page {
    /// A table for a breakdown, otherwise a plot.
    pub fn of(pair: Pair) -> Self {
        if pair.by.is_some() { Self::Table(pair) } else { Self::Plot { pair, marked: None } }
    }

    pub fn pair(&self) -> Option<&Pair> {
        match self {
            Self::Table(pair) | Self::Plot { pair, .. } => Some(pair),
            _ => None,
        }
    }
}

/// Something that the cursor can be on.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Finding(FindingKey),
    /// A row of the breakdown `of`.
    Row {
        of: Pair,
        path: Path,
    },
    Pair(Pair),
}

impl Item {
    /// The pair that it stands for. A call cannot be a focus.
    pub fn pair(&self) -> Option<Pair> {
        match self {
            Self::Row { of, path } if path.tree != Tree::Calls => {
                Some(Pair::new(&of.metric, of.focus.with(path.clone())))
            }
            Self::Pair(pair) => Some(pair.clone()),
            _ => None,
        }
    }

    /// What lies below it: a function's lines, a rank's threads, and at the bottom a plot.
    pub fn below(&self, catalog: &Catalog) -> Option<Page> {
        match self {
            Self::Finding(key) => Some(Page::Finding(key.clone())),
            Self::Pair(pair) => Some(Page::of(pair.clone())),
            Self::Row { of, path } => {
                let reach = catalog.get(&of.metric).and_then(|it| it.reach_in(path.tree));
                let has_parts = matches!(path.tree, Tree::Code | Tree::Machine)
                    && reach.is_some_and(|reach| path.depth() < reach.depth)
                    && of.focus.path(path.tree) != Some(path)
                    && path.segments.last().is_some_and(|it| !it.text().starts_with('['));
                Some(Page::of(self.pair()?.by(has_parts.then_some(path.tree))))
            }
        }
    }
}

/// A page as the user has left it.
pub struct Visit {
    pub page: Page,
    /// `None` until it has been read.
    pub content: Option<Content>,
    /// The item that the user has moved to, and its position then. Rows change places as they grow.
    pub chosen: Option<(Item, usize)>,
    /// The first line in sight. The view keeps it within the page.
    pub scroll: usize,
    /// Whether the view is to keep the cursor in sight.
    pub follows_cursor: bool,
    pub filter: String,
    pub zoom: Zoom,
}

impl From<Page> for Visit {
    fn from(page: Page) -> Self {
        let (content, chosen, scroll, follows_cursor, filter, zoom) = Default::default();
        Self { page, content, chosen, scroll, follows_cursor, filter, zoom }
    }
}

impl Visit {
    /// The cursor's position among `items`.
    pub fn cursor(&self, items: &[Item]) -> usize {
        let Some((item, position)) = &self.chosen else { return 0 };
        let found = items.iter().position(|it| it == item);
        found.unwrap_or((*position).min(items.len().saturating_sub(1)))
    }

    /// Moves the cursor. Past its last item, or without any, the page scrolls.
    pub fn step(&mut self, items: &[Item], by: isize) {
        let from = self.cursor(items);
        let to = from.saturating_add_signed(by).min(items.len().saturating_sub(1));
        self.chosen = items.get(to).map(|item| (item.clone(), to));
        self.follows_cursor = to != from;
        if to == from {
            self.scroll = self.scroll.saturating_add_signed(by);
        }
    }
}
