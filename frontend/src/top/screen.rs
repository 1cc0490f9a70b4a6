//! The terminal: taking it over, hearing its keys and signals, and always giving it back.

use std::io::{self, BufWriter, IsTerminal, Stdout, stdin, stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::{cursor, event, execute, style, terminal};
use ratatui::{Frame, Terminal};
use signal_hook::consts::signal::*;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::state::Event;

const FATAL: [i32; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];
/// After this long, a fatal signal no longer waits for a terminal that takes no output.
const GRACE: Duration = Duration::from_secs(3);

/// Whether the terminal is ours now. The panic hook needs to know.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub fn check() -> Result<()> {
    const INSTEAD: &str = "`paradyn-fe report` and `paradyn-fe show --follow` print plain text";
    ensure!(
        stdin().is_terminal() && stdout().is_terminal(),
        "`top` needs a terminal as its input and output; over ssh, use `ssh -t`. {INSTEAD}"
    );
    ensure!(
        std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
        "`top` needs a terminal that can move its cursor, and TERM is `dumb`. {INSTEAD}"
    );
    Ok(())
}

pub fn has_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// It takes the terminal when it draws, and gives it back when it is dropped.
pub struct Screen(
    // Its own drop panics if the terminal has gone.
    ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
);

impl Screen {
    /// From now on, keys and signals go to `events`.
    pub fn open(events: SyncSender<Event>) -> io::Result<Self> {
        let report = std::panic::take_hook();
        // Whichever thread it is, the others are no use without it.
        std::panic::set_hook(Box::new(move |panic| {
            let _only_writer = stdout().lock();
            give_back();
            report(panic);
            std::process::exit(101);
        }));
        let signals = Signals::new(FATAL.into_iter().chain([SIGTSTP, SIGCONT]))?;
        let also_events = events.clone();
        thread::Builder::new().spawn(move || pass_signals(signals, &also_events))?;
        thread::Builder::new().spawn(move || pass_keys(&events))?;
        let backend = CrosstermBackend::new(BufWriter::new(stdout()));
        Ok(Self(ManuallyDrop::new(Terminal::new(backend)?)))
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        // The thread that reads keys spins on a terminal that has hung up, at the job's expense.
        if !stdin().is_terminal() {
            return Err(io::Error::other("it has gone"));
        }
        if !IS_TAKEN.load(Ordering::SeqCst) {
            if rustix::termios::tcgetpgrp(stdin()).is_ok_and(|it| it != rustix::process::getpgrp())
            {
                return Ok(());
            }
            terminal::enable_raw_mode()?;
            IS_TAKEN.store(true, Ordering::SeqCst);
            execute!(stdout(), terminal::EnterAlternateScreen)?;
            // Unlike `clear`, this does not wait for the terminal to say where its cursor is.
            let size = self.0.size()?;
            self.0.resize(size.into())?;
        }
        self.0.draw(paint).map(drop)
    }

    /// The next draw starts afresh.
    pub fn leave(&mut self) {
        give_back();
    }

    /// Returns when the shell lets it go on.
    pub fn suspend(&mut self) -> io::Result<()> {
        give_back();
        emulate_default_handler(SIGTSTP)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        terminal::disable_raw_mode().ok();
        // After a resize, tmux would spill what is left on this screen into the other.
        let (clear, leave) =
            (terminal::Clear(terminal::ClearType::All), terminal::LeaveAlternateScreen);
        execute!(stdout(), style::ResetColor, cursor::MoveTo(0, 0), clear, leave, cursor::Show)
            .ok();
    }
}

fn pass_signals(mut signals: Signals, events: &SyncSender<Event>) {
    for signal in signals.forever() {
        let event = match signal {
            SIGTSTP => Event::Suspended,
            SIGCONT => Event::Continued,
            _ => Event::Killed(signal),
        };
        events.try_send(event).ok();
        if FATAL.contains(&signal) {
            thread::sleep(GRACE);
            terminal::disable_raw_mode().ok();
            emulate_default_handler(signal).ok();
        }
    }
}

fn pass_keys(events: &SyncSender<Event>) {
    loop {
        let event = match event::read() {
            Ok(event::Event::Key(key)) => Event::Key(key),
            Ok(_) => Event::Resized,
            Err(_) => return drop(events.send(Event::Killed(SIGHUP))),
        };
        if events.send(event).is_err() {
            return;
        }
    }
}
