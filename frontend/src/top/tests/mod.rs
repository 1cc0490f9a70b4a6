//! Keys in, screens out, on a made-up run. `INSTA_UPDATE=always cargo test` rewrites the snapshots.

mod keys;
mod run;
mod screens;
mod terminal;

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::KeyCode;
use ratatui::text::Span;

use self::run::Run;
use super::state::{App, Effect, Event, Request};
use super::view;
use crate::commands::forecast::Forecast;

/// The state and the view, with `run` in place of the feed.
struct Rig {
    app: App,
    run: Run,
    size: (u16, u16),
    /// Whether the front end answers.
    answers: bool,
    /// The changes that were asked for.
    sent: Vec<Request>,
}

impl Rig {
    fn new(run: Run) -> Self {
        Self { app: App::new("global", true), run, size: (80, 24), answers: true, sent: Vec::new() }
    }

    fn draw(&mut self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| view::draw(frame, &mut self.app)).unwrap().buffer.clone()
    }

    fn settle(&mut self) -> Buffer {
        self.draw();
        if self.answers {
            self.app.handle(Event::Snapshot(Box::new(self.run.snapshot(self.app.wanted()))));
        }
        self.draw()
    }

    fn press(&mut self, key: KeyCode) {
        self.settle();
        let mut effect = self.app.handle(Event::Key(key.into()));
        while let Some(Effect::Ask(request)) = effect.take() {
            effect = match request {
                Request::Forecast => self.app.handle(Event::Forecast(Forecast::default())),
                Request::List(parent) => {
                    let listing = self.run.listing(parent.as_ref());
                    self.app.handle(Event::Listed(parent, listing))
                }
                change => return self.sent.push(change),
            };
        }
    }

    /// Types `keys`, in which arrows, `⏎`, `⇥` and `⎋` stand for those keys.
    fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.press(match key {
                '⏎' => KeyCode::Enter,
                '⇥' => KeyCode::Tab,
                '⎋' => KeyCode::Esc,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                other => KeyCode::Char(other),
            });
        }
        self
    }

    fn screen(&mut self) -> String {
        let buffer = self.settle();
        let line = |y| {
            let (mut text, mut x) = (String::new(), 0);
            while x < buffer.area.width {
                text += buffer[(x, y)].symbol();
                x += Span::raw(buffer[(x, y)].symbol()).width().max(1) as u16;
            }
            text.trim_end().to_owned()
        };
        Vec::from_iter((0..buffer.area.height).map(line)).join("\n")
    }
}
