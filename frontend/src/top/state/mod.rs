//! All that `top` knows, and how events change it.

mod completion;
mod data;
mod dialog;
mod keys;
mod page;
mod zoom;

use paradyn_model::Pair;
use paradyn_model::answer::Answer;
use paradyn_model::user::Enabled;

pub use self::data::{
    Basics, Column, Content, Effect, Event, Link, Request, Rows, Snapshot, Wanted,
};
pub use self::dialog::{Dialog, Menu, Prompt, Purpose};
pub use self::page::{FindingKey, Item, Page, Visit, overview_pairs, tabs};
pub use self::zoom::Zoom;
use crate::commands::forecast::Forecast;

/// The pages that one tab remembers on the way down.
const MOST_VISITS: usize = 32;

pub struct App {
    pub link: Link,
    /// For how many seconds the front end has not answered.
    pub overdue: Option<u64>,
    /// `None` until the first answer.
    pub basics: Option<Basics>,
    /// The phase to show: `global`, `current` or a name.
    pub phase: String,
    pub tab: usize,
    /// For each tab, the way down from its first page. None is empty.
    trails: [Vec<Visit>; page::TABS],
    pub dialog: Option<Dialog>,
    /// It stands until the next key.
    pub message: Option<Message>,
    pub forecast: Option<Forecast>,
    /// What was enabled from here, the latest first.
    enabled: Vec<Pair>,
    /// The lines that a page has. The view sets it.
    pub room: usize,
    pub has_colour: bool,
}

pub struct Message {
    pub text: String,
    pub is_warning: bool,
}

impl App {
    pub fn new(phase: &str, has_colour: bool) -> Self {
        Self {
            link: Link::Live,
            overdue: None,
            basics: None,
            phase: phase.to_owned(),
            tab: 0,
            trails: tabs(false).map(|(_, page)| vec![page.into()]),
            dialog: None,
            message: None,
            forecast: None,
            enabled: Vec::new(),
            room: 0,
            has_colour,
        }
    }

    pub fn handle(&mut self, event: Event) -> Option<Effect> {
        match event {
            Event::Key(key) => return self.press(key),
            Event::Killed(signal) => return Some(Effect::Quit(Some(signal))),
            Event::Suspended => return Some(Effect::Suspend),
            Event::Continued => return Some(Effect::Repaint),
            Event::Resized => {}
            Event::Link(link) => (self.link, self.overdue) = (link, None),
            Event::Overdue(seconds) => self.overdue = Some(seconds),
            Event::Snapshot(snapshot) => self.take(*snapshot),
            Event::Listed(parent, listing) => return self.take_listing(&parent, listing),
            Event::Forecast(forecast) => self.forecast = Some(forecast),
            Event::Enabled(enabled) => self.show_enabled(enabled),
            Event::Done(text) => self.say(text),
            Event::Failed(text) => self.warn(text),
        }
        None
    }

    fn say(&mut self, text: impl Into<String>) {
        self.message = Some(Message { text: text.into(), is_warning: false });
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.message = Some(Message { text: text.into(), is_warning: true });
    }

    fn take(&mut self, Snapshot { wanted, basics, content }: Snapshot) {
        self.overdue = None;
        if wanted.phase != self.phase {
            return;
        }
        if self.basics.as_ref().is_some_and(|old| old.phase.id != basics.phase.id) {
            self.forget_contents();
        }
        self.basics = Some(basics);
        if self.visit().page == wanted.page {
            self.visit_mut().content = Some(content);
        }
    }

    /// They are of another phase.
    fn forget_contents(&mut self) {
        for visit in self.trails.iter_mut().flatten() {
            (visit.content, visit.zoom) = (None, Zoom::default());
        }
    }

    fn show_enabled(&mut self, Enabled { pair, waiting, .. }: Enabled) {
        let is_past = self.basics.as_ref().is_some_and(|it| it.phase.end.is_some());
        let past = if is_past { "The phase shown has ended: P chooses another. " } else { "" };
        self.say(format!("Enabled {pair}. {past}{}", waiting.unwrap_or_default()));
        self.enabled.retain(|earlier| *earlier != pair);
        self.enabled.insert(0, pair.clone());
        if self.dialog.is_some() || self.visit().page.pair() == Some(&pair) {
            return;
        }
        if pair.by.is_some() {
            return self.open(Page::Table(pair));
        }
        self.tab = page::PLOTS_TAB;
        self.trails[self.tab] = vec![Page::Plots.into()];
        self.visit_mut().chosen = Some((Item::Pair(pair), 0));
    }

    fn open(&mut self, page: Page) {
        if self.visit().page == page {
            return;
        }
        let trail = &mut self.trails[self.tab];
        if trail.len() == MOST_VISITS {
            trail.remove(1);
        }
        trail.push(page.into());
    }

    pub fn can_go_back(&self) -> bool {
        self.trails[self.tab].len() > 1
    }

    /// Whether pairs can be enabled and phases started.
    pub fn is_live(&self) -> bool {
        self.link == Link::Live && self.basics.as_ref().is_none_or(|it| !it.has_ended())
    }

    pub fn visit(&self) -> &Visit {
        self.trails[self.tab].last().expect("a trail keeps its first page")
    }

    pub fn visit_mut(&mut self) -> &mut Visit {
        self.trails[self.tab].last_mut().expect("a trail keeps its first page")
    }

    pub fn wanted(&self) -> Wanted {
        let Visit { page, filter, .. } = self.visit();
        let pairs = if *page == Page::Plots { self.plots_in_sight().1 } else { Vec::new() };
        Wanted { page: page.clone(), phase: self.phase.clone(), filter: filter.clone(), pairs }
    }

    /// The list of plots turns by whole pages: the position of this one's first pair, and its pairs.
    pub fn plots_in_sight(&self) -> (usize, Vec<Pair>) {
        let (items, count) = (self.items(), (self.room / 4).clamp(1, 16));
        let first = self.visit().cursor(&items) / count * count;
        (first, items.iter().skip(first).take(count).filter_map(Item::pair).collect())
    }

    /// How many rows each table of the overview shows, so that they fit below the findings. What a
    /// short table leaves goes to the others.
    pub fn overview_rows(&self, tables: &[Rows]) -> usize {
        let findings =
            self.basics.as_ref().and_then(Basics::findings).map_or(0, |it| it.all().count());
        let room = self.room.saturating_sub((3 * findings).max(1) + 2 + 2 * tables.len());
        let needed =
            |most: usize| tables.iter().map(|it| it.answer.rows.len().min(most)).sum::<usize>();
        (2..=room).take_while(|&most| needed(most) <= room).last().unwrap_or(2)
    }

    /// What can be selected on the open page, from the top down.
    pub fn items(&self) -> Vec<Item> {
        let (Some(basics), visit) = (&self.basics, self.visit()) else { return Vec::new() };
        let items = |rows: &Rows, most| {
            let item = |path| Item::Row { of: rows.answer.pair.clone(), path };
            Vec::from_iter(rows.in_order().iter().take(most).map(|row| item(row.path.clone())))
        };
        match (&visit.page, &visit.content) {
            (_, Some(Content::Overview { tables, .. })) => {
                let findings = basics.diagnosis.iter().flat_map(|it| it.of_phase(basics.phase.id));
                let rows = tables.iter().flat_map(|rows| items(rows, self.overview_rows(tables)));
                findings.map(|it| Item::Finding(it.into())).chain(rows).collect()
            }
            (_, Some(Content::Table(rows))) => items(rows, usize::MAX),
            (Page::Finding(key), _) => {
                let evidence = basics.finding(key).into_iter().flat_map(|it| &it.evidence);
                evidence.map(|it| Item::Pair(it.pair.clone())).collect()
            }
            (Page::Plots, _) => {
                let mut others = basics.pairs();
                others.retain(|pair| !self.enabled.contains(pair));
                let has_pair =
                    |pair: &&Pair| basics.instances(pair).is_some() || visit.content.is_none();
                let ours = self.enabled.iter().filter(has_pair).cloned();
                let has_text = |pair: &Pair| {
                    pair.to_string().to_lowercase().contains(&visit.filter.to_lowercase())
                };
                ours.chain(others).filter(has_text).map(Item::Pair).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn selected(&self) -> Option<Item> {
        let items = self.items();
        items.get(self.visit().cursor(&items)).cloned()
    }

    /// The pair that the cursor is on, or else the page's.
    fn subject(&self) -> Option<Pair> {
        self.selected().and_then(|item| item.pair()).or(self.visit().page.pair().cloned())
    }

    /// The answer whose plot is on the screen.
    pub fn plotted(&self) -> Option<&Answer> {
        match self.visit().content.as_ref()? {
            Content::Plot(answer) => Some(answer),
            Content::Plots(answers) => answers.get(&self.subject()?)?.as_ref(),
            _ => None,
        }
    }
}
