//! `top`: a run in the terminal.
//!
//! `state` turns events into requests, and `view` draws it; neither does I/O. `feed` talks to the
//! front end on a thread of its own, so no key ever waits for an answer.

mod feed;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod view;

use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use anyhow::{Context, Result};

use self::feed::Feed;
use self::screen::Screen;
use self::state::{App, Effect, Event};
use crate::cli::Top;

/// Whoever has more events than this to tell waits for the screen.
const QUEUED_EVENTS: usize = 64;
/// How soon it notices a terminal that has gone, or come back, without a signal.
const LOOK_UP: Duration = Duration::from_secs(1);

pub fn top(options: Top) -> Result<()> {
    screen::check()?;
    let (events, inbox) = sync_channel(QUEUED_EVENTS);
    let app = App::new(&options.phase, screen::has_colour());
    let feed = Feed::start(options, app.wanted(), events.clone())?;
    let screen = Screen::open(events).context("cannot set up the terminal")?;
    if let Some(signal) = attend(app, screen, &feed, &inbox)? {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(())
}

/// Until the user or a signal, which it returns, ends it. The terminal is then as it was.
fn attend(
    mut app: App,
    mut screen: Screen,
    feed: &Feed,
    inbox: &Receiver<Event>,
) -> Result<Option<i32>> {
    loop {
        screen.draw(|frame| view::draw(frame, &mut app)).context("cannot use the terminal")?;
        feed.want(app.wanted());
        let first = match inbox.recv_timeout(LOOK_UP) {
            Err(RecvTimeoutError::Timeout) => continue,
            event => event?,
        };
        for event in [first].into_iter().chain(inbox.try_iter().take(QUEUED_EVENTS)) {
            match app.handle(event) {
                None => {}
                Some(Effect::Quit(signal)) => return Ok(signal),
                Some(Effect::Suspend) => screen.suspend()?,
                Some(Effect::Repaint) => screen.leave(),
                Some(Effect::Ask(request)) => feed.ask(request).unwrap_or_else(|why| app.warn(why)),
            }
        }
    }
}
