//! Questions to the user: a line to type, or a list to choose from.

use paradyn_model::answer::Listing;
use paradyn_model::{Catalog, Pair, Path, PhaseId, Tree};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_input::{Input, InputRequest};

use super::completion::{self, Completer};
use super::{App, Basics, Effect, Page, Request};
use crate::view::seconds;

pub enum Dialog {
    Prompt(Box<Prompt>),
    Menu(Menu),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Enable,
    Phase,
    Filter,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    /// Whether the text is ours, which typing replaces.
    pub is_proposal: bool,
    pub completer: Completer,
    /// The completion that the arrows have moved to.
    pub cursor: Option<usize>,
}

impl Prompt {
    pub fn new(purpose: Purpose, text: String) -> Self {
        let (is_proposal, completer) = (!text.is_empty(), Completer::default());
        Self { purpose, input: Input::new(text), is_proposal, completer, cursor: None }
    }

    /// The pair that Enter would enable, or what is wrong with it.
    pub fn pair(&self, catalog: &Catalog) -> anyhow::Result<Pair> {
        let chosen = self.cursor.and_then(|at| self.completer.candidates.get(at));
        let text = chosen.map_or(self.input.value(), |it| &it.text);
        Ok(catalog.check(&completion::normal(text).parse()?)?.1)
    }

    fn edit(&mut self, key: KeyEvent) {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let request = match (key.code, has_control) {
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => InputRequest::DeletePrevChar,
            (KeyCode::Delete, _) => InputRequest::DeleteNextChar,
            (KeyCode::Left, _) => InputRequest::GoToPrevChar,
            (KeyCode::Right, _) => InputRequest::GoToNextChar,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => InputRequest::GoToStart,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => InputRequest::GoToEnd,
            (KeyCode::Char('u'), true) => InputRequest::DeleteLine,
            (KeyCode::Char('k'), true) => InputRequest::DeleteTillEnd,
            (KeyCode::Char('w'), true) => InputRequest::DeletePrevWord,
            (KeyCode::Char(typed), false) => InputRequest::InsertChar(typed),
            _ => return,
        };
        if std::mem::take(&mut self.is_proposal) && matches!(request, InputRequest::InsertChar(_)) {
            self.input.reset();
        }
        self.input.handle(request);
    }
}

pub struct Menu {
    pub title: String,
    pub choices: Vec<Choice>,
    pub cursor: usize,
}

pub struct Choice {
    pub label: String,
    pub remark: String,
    action: Action,
}

enum Action {
    Show(Page),
    Phase(String),
    Ask(Request),
}

impl Menu {
    pub fn phases(basics: &Basics, shown: &str) -> Self {
        let choice = |name: &str, remark| Choice {
            label: name.to_owned(),
            remark,
            action: Action::Phase(name.to_owned()),
        };
        let phases = basics.phases.all().iter().map(|phase| match (phase.id, phase.end) {
            (PhaseId::GLOBAL, _) => choice(&phase.name, "the whole run".to_owned()),
            (_, None) => choice(&phase.name, format!("since {}", seconds(phase.start))),
            (_, Some(end)) => {
                choice(&phase.name, format!("{} to {}", seconds(phase.start), seconds(end)))
            }
        });
        let latest =
            (!basics.has_ended()).then(|| choice("current", "whichever is the latest".to_owned()));
        let choices = Vec::from_iter(phases.chain(latest));
        let position = |name: &str| choices.iter().position(|it| it.label == name);
        let cursor = position(shown).or(position(&basics.phase.name)).unwrap_or(0);
        Self { title: "Show which phase?".to_owned(), choices, cursor }
    }

    /// Of `pair`, then of all that the page is about.
    pub fn breakdowns(app: &App, pair: &Pair) -> Result<Self, String> {
        let wider = app.visit().page.pair().filter(|it| it.focus != pair.focus);
        let splits = |pair: &Pair| {
            // Enter splits a row by its own tree.
            let others = Tree::ALL.iter().filter(|&&tree| pair.focus.path(tree).is_none());
            Vec::from_iter(others.map(|&tree| pair.clone().by(tree)))
        };
        let pairs = [pair].into_iter().chain(wider).flat_map(splits);
        Self::showing(app, "Break it down how?", pairs, Pair::to_string)
    }

    pub fn metrics(app: &App, pair: &Pair) -> Result<Self, String> {
        let metrics = app.basics.iter().flat_map(|it| it.catalog.iter()).filter(|it| !it.developer);
        let pairs = metrics.map(|metric| pair.with_metric(&metric.name));
        let mut menu =
            Self::showing(app, "Show which metric here?", pairs, |it| it.metric.clone())?;
        menu.choices.sort_by_key(|choice| choice.remark.is_empty());
        Ok(menu)
    }

    /// Those of `pairs` that make sense.
    fn showing(
        app: &App,
        title: &str,
        pairs: impl Iterator<Item = Pair>,
        label: fn(&Pair) -> String,
    ) -> Result<Self, String> {
        let basics = app.basics.as_ref().ok_or("The run has not been read yet.")?;
        let choice = |pair: Pair| {
            let all_of_it =
                pair.by.map(|by| Pair { focus: pair.focus.without(by), ..pair.clone() });
            let is_held = all_of_it.iter().chain([&pair]).any(|it| basics.instances(it).is_some());
            let remark = if is_held { "collected" } else { "" }.to_owned();
            Choice { label: label(&pair), remark, action: Action::Show(Page::of(pair)) }
        };
        let is_new = |pair: &Pair| app.visit().page != Page::of(pair.clone());
        let sensible = pairs.filter(|pair| basics.catalog.check(pair).is_ok() && is_new(pair));
        let choices = Vec::from_iter(sensible.map(choice));
        if choices.is_empty() {
            return Err("There is no other way to show this.".to_owned());
        }
        Ok(Self { title: title.to_owned(), choices, cursor: 0 })
    }

    pub fn disabling(app: &App, pair: &Pair) -> Result<Self, String> {
        if app.basics.as_ref().and_then(|basics| basics.instances(pair)).is_none() {
            return Err(format!("{pair} is not enabled by itself. Plots lists what is."));
        }
        let choice = |label: &str, remark: &str, discard| Choice {
            label: label.to_owned(),
            remark: remark.to_owned(),
            action: Action::Ask(Request::Disable { pair: pair.clone(), discard }),
        };
        let choices = vec![
            choice("Stop collecting", "its data is kept", false),
            choice("Stop and discard", "its data is freed, in the archive too", true),
        ];
        Ok(Self { title: format!("Disable {pair}?"), choices, cursor: 0 })
    }
}

impl App {
    pub(super) fn press_in_menu(&mut self, mut menu: Menu, key: KeyCode) -> Option<Effect> {
        match key {
            KeyCode::Esc | KeyCode::Backspace | KeyCode::Char('q') => {}
            KeyCode::Enter => match menu.choices.swap_remove(menu.cursor).action {
                Action::Show(page) => self.open(page),
                Action::Phase(name) if name == self.phase => {}
                Action::Phase(name) => {
                    self.phase = name;
                    self.forget_contents();
                }
                Action::Ask(request) => return self.send("Disabling it".to_owned(), request),
            },
            _ => {
                let cursor = menu.cursor.saturating_add_signed(self.stride(key).unwrap_or(0));
                menu.cursor = cursor.min(menu.choices.len() - 1);
                self.dialog = Some(Dialog::Menu(menu));
            }
        }
        None
    }

    pub(super) fn press_in_prompt(&mut self, mut prompt: Prompt, key: KeyEvent) -> Option<Effect> {
        let (text, mut effect) = (prompt.input.value().trim().to_owned(), None);
        let count = prompt.completer.candidates.len();
        match (key.code, prompt.purpose) {
            (KeyCode::Esc, Purpose::Filter) => return self.filter(""),
            (KeyCode::Esc, _) | (KeyCode::Enter, Purpose::Filter) => return None,
            (KeyCode::Enter, Purpose::Phase) if text.is_empty() => {}
            (KeyCode::Enter, Purpose::Phase) => {
                return self.send(format!("Starting `{text}`"), Request::StartPhase(text));
            }
            (KeyCode::Enter, Purpose::Enable) => match self.checked(&prompt) {
                Ok(pair) => return self.send(format!("Enabling {pair}"), Request::Enable(pair)),
                Err(_) if count > 0 && !text.is_empty() => {
                    return self.press_in_prompt(prompt, KeyCode::Tab.into());
                }
                Err(error) => self.warn(format!("{error:#}")),
            },
            (KeyCode::Down, _) if count > 0 => {
                prompt.cursor = Some(prompt.cursor.map_or(0, |at| (at + 1).min(count - 1)));
            }
            (KeyCode::Up, _) => prompt.cursor = prompt.cursor.and_then(|at| at.checked_sub(1)),
            (code, purpose) => {
                match prompt.completer.candidates.get(prompt.cursor.take().unwrap_or(0)) {
                    Some(candidate) if code == KeyCode::Tab => {
                        prompt.input = Input::new(candidate.text.clone())
                    }
                    _ => prompt.edit(key),
                }
                effect = match purpose {
                    Purpose::Enable => self.complete(&mut prompt),
                    Purpose::Filter => self.filter(prompt.input.value()),
                    Purpose::Phase => None,
                };
            }
        }
        self.dialog = Some(Dialog::Prompt(Box::new(prompt)));
        effect
    }

    fn checked(&self, prompt: &Prompt) -> anyhow::Result<Pair> {
        match &self.basics {
            Some(basics) => prompt.pair(&basics.catalog),
            None => Ok(completion::normal(prompt.input.value()).parse()?),
        }
    }

    fn filter(&mut self, text: &str) -> Option<Effect> {
        let visit = self.visit_mut();
        (visit.filter, visit.chosen, visit.scroll) = (text.trim().to_owned(), None, 0);
        None
    }

    fn send(&mut self, doing: String, request: Request) -> Option<Effect> {
        self.say(doing + "…");
        Some(Effect::Ask(request))
    }

    pub(super) fn complete(&self, prompt: &mut Prompt) -> Option<Effect> {
        let catalog = &self.basics.as_ref()?.catalog;
        prompt.completer.update(prompt.input.value(), catalog).map(Effect::Ask)
    }

    pub(super) fn take_listing(
        &mut self,
        parent: &Option<Path>,
        listing: Listing,
    ) -> Option<Effect> {
        let (Some(Dialog::Prompt(prompt)), Some(basics)) = (&mut self.dialog, &self.basics) else {
            return None;
        };
        prompt.completer.learn(parent, listing);
        prompt.completer.update(prompt.input.value(), &basics.catalog).map(Effect::Ask)
    }
}
