//! What the keys do on a page.

use paradyn_model::answer::Series;
use paradyn_model::{Interval, Pair};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::page::TABS;
use super::{App, Content, Dialog, Effect, Item, Link, Menu, Page, Prompt, Purpose, Request, Zoom};

impl App {
    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Effect> {
        self.message = None;
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if has_control => return Some(Effect::Quit(None)),
            KeyCode::Char('z') if has_control => return Some(Effect::Suspend),
            KeyCode::Char('l') if has_control => return Some(Effect::Repaint),
            // Esc and a key that arrive together, as over a slow link, read as Alt and that key.
            code if key.modifiers.contains(KeyModifiers::ALT) => {
                self.press(KeyCode::Esc.into());
                return self.press(code.into());
            }
            _ => {}
        }
        match self.dialog.take() {
            Some(Dialog::Prompt(prompt)) => self.press_in_prompt(*prompt, key),
            Some(Dialog::Menu(menu)) => self.press_in_menu(menu, key.code),
            None if has_control => None,
            None => self.press_on_page(key.code),
        }
    }

    /// How far a key moves a cursor.
    pub(super) fn stride(&self, key: KeyCode) -> Option<isize> {
        let page = (self.room as isize - 6).max(1);
        Some(match key {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -page,
            KeyCode::PageDown | KeyCode::Char(' ') => page,
            KeyCode::Home | KeyCode::Char('g') => isize::MIN,
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            _ => return None,
        })
    }

    fn press_on_page(&mut self, key: KeyCode) -> Option<Effect> {
        if let Some(stride) = self.stride(key) {
            let items = self.items();
            self.visit_mut().step(&items, stride);
            return None;
        }
        match key {
            KeyCode::Char('q' | '?') if self.visit().page == Page::Help => self.back(),
            KeyCode::Char('q' | 'Q') => return Some(Effect::Quit(None)),
            KeyCode::Char('?' | 'h') | KeyCode::F(1) => self.open(Page::Help),
            KeyCode::Left | KeyCode::Right if self.visit().zoom.is_on() => {
                self.zoom(|zoom, series| zoom.pan(series, key == KeyCode::Right));
            }
            KeyCode::Tab | KeyCode::Right => self.turn_to((self.tab + 1) % TABS),
            KeyCode::BackTab | KeyCode::Left => self.turn_to((self.tab + TABS - 1) % TABS),
            KeyCode::Char(digit @ '1'..='7') => self.turn_to(digit as usize - '1' as usize),
            KeyCode::Enter => self.drill_down(),
            KeyCode::Esc | KeyCode::Backspace => self.back(),
            KeyCode::Char('+' | '=') => self.zoom(Zoom::closer),
            KeyCode::Char('-') => self.zoom(Zoom::farther),
            KeyCode::Char('v') => self.plot(),
            KeyCode::Char('/') => self.ask_for_filter(),
            KeyCode::Char('b') => self.offer(self.subject(), Menu::breakdowns),
            KeyCode::Char('m') => self.offer(self.held_subject(), Menu::metrics),
            KeyCode::Char('P') => {
                self.dialog = Some(Dialog::Menu(Menu::phases(self.basics.as_ref()?, &self.phase)));
            }
            KeyCode::Char('e' | 'd' | 'p') if !self.is_live() => self.warn(match self.link {
                Link::Saved => "An archive cannot be changed.",
                _ => "The run can no longer be changed.",
            }),
            KeyCode::Char('e') => return self.ask_for_pair(),
            KeyCode::Char('d') => self.offer(self.held_subject(), Menu::disabling),
            KeyCode::Char('p') => self.prompt(Purpose::Phase, String::new()),
            _ => {}
        }
        None
    }

    /// The key of the open tab leads back to its first page.
    fn turn_to(&mut self, tab: usize) {
        if self.visit().page == Page::Help {
            self.back();
        } else if tab == self.tab {
            self.trails[tab].truncate(1);
        }
        self.tab = tab;
    }

    fn back(&mut self) {
        if !self.visit().filter.is_empty() {
            self.visit_mut().filter.clear();
        } else if self.can_go_back() {
            self.trails[self.tab].pop();
        }
    }

    fn drill_down(&mut self) {
        let (Some(item), Some(basics)) = (self.selected(), &self.basics) else { return };
        match item.below(&basics.catalog) {
            Some(Page::Plot { .. }) => self.plot(),
            Some(page) => self.open(page),
            None => self.warn("A call cannot be a focus. Its function is under Code."),
        }
    }

    fn plot(&mut self) {
        let Some(pair) = self.subject() else { return self.warn(NO_PAIR) };
        let marked = match (&self.visit().page, &self.basics) {
            (Page::Finding(key), Some(basics)) => {
                basics.finding(key).map(|it| Interval::new(it.from, it.to))
            }
            (Page::Plot { .. }, _) => return,
            _ => None,
        };
        self.open(Page::Plot { pair, marked });
    }

    fn zoom(&mut self, change: impl FnOnce(&mut Zoom, &Series)) {
        let mut zoom = self.visit().zoom;
        if let Some(answer) = self.plotted() {
            change(&mut zoom, &answer.series);
        }
        self.visit_mut().zoom = zoom;
    }

    /// Like the subject, but for a row its whole breakdown.
    fn held_subject(&self) -> Option<Pair> {
        match self.selected() {
            Some(Item::Row { of, .. }) => Some(of),
            _ => self.subject(),
        }
    }

    fn offer(&mut self, pair: Option<Pair>, menu: fn(&App, &Pair) -> Result<Menu, String>) {
        match pair.ok_or(NO_PAIR.to_owned()).and_then(|pair| menu(self, &pair)) {
            Ok(menu) => self.dialog = Some(Dialog::Menu(menu)),
            Err(reason) => self.warn(reason),
        }
    }

    fn prompt(&mut self, purpose: Purpose, text: String) {
        self.dialog = Some(Dialog::Prompt(Box::new(Prompt::new(purpose, text))));
    }

    fn ask_for_filter(&mut self) {
        match self.visit().page {
            Page::Table(_) | Page::Plots => {
                self.prompt(Purpose::Filter, self.visit().filter.clone())
            }
            _ => self.warn("Only a table or the list of plots can be filtered."),
        }
    }

    /// Proposes the pair in sight, unless that is being collected.
    fn ask_for_pair(&mut self) -> Option<Effect> {
        let is_lacking = matches!(self.visit().content, Some(Content::NotCollected));
        let is_new = |pair: &Pair| self.basics.as_ref().is_some_and(|it| !it.is_collecting(pair));
        let proposal = self.subject().filter(|pair| is_lacking || is_new(pair));
        let mut prompt =
            Prompt::new(Purpose::Enable, proposal.map(|it| it.to_string()).unwrap_or_default());
        if prompt.input.value().is_empty() {
            self.complete(&mut prompt);
        }
        self.dialog = Some(Dialog::Prompt(Box::new(prompt)));
        Some(Effect::Ask(Request::Forecast))
    }
}

const NO_PAIR: &str = "Move to a row or a pair first.";
