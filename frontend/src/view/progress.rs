//! How far a long command has got, on stderr.

use std::convert::Infallible;
use std::io::{IsTerminal, stderr};
use std::time::Duration;

use super::say_plainly;

/// A command that is quicker than this shows nothing.
const QUIET: Duration = Duration::from_secs(1);
/// One line of a terminal is redrawn this often. A log gets a new line at the longer interval.
const REDRAW: Duration = Duration::from_millis(200);
const APPEND: Duration = Duration::from_secs(5);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Shows the steps that are done, and all of them, until it is dropped.
pub async fn show(verb: &str, steps: impl Fn() -> (usize, usize)) -> Infallible {
    tokio::time::sleep(QUIET).await;
    let redrawn = stderr().is_terminal().then(|| Redrawn);
    loop {
        let (done, all) = steps();
        if let Some(percent) = (done * 100).checked_div(all) {
            let line = format!("paradyn-fe: {verb} {done} of {all} ({percent}%)");
            say_plainly(&if redrawn.is_some() {
                CLEAR_LINE.to_owned() + &line
            } else {
                line + "\n"
            });
        }
        tokio::time::sleep(if redrawn.is_some() { REDRAW } else { APPEND }).await;
    }
}

/// A line that is cleared at the end.
struct Redrawn;

impl Drop for Redrawn {
    fn drop(&mut self) {
        say_plainly(CLEAR_LINE);
    }
}
