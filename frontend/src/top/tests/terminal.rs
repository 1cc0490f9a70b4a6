//! A panic, which no run of the real binary can be made to have.

use std::process::{Command, Stdio};
use std::sync::mpsc::sync_channel;

use crate::top::screen::Screen;

const NAME: &str = "top::tests::terminal::a_panic_on_any_thread_gives_the_terminal_back_first";
/// Set for the copy of this test that panics.
const INSIDE: &str = "PARADYN_TEST_PANIC";

#[test]
fn a_panic_on_any_thread_gives_the_terminal_back_first() {
    if std::env::var_os(INSIDE).is_some() {
        let (events, _inbox) = sync_channel(1);
        let mut screen = Screen::open(events).unwrap();
        screen.draw(|_| ()).unwrap();
        std::thread::spawn(|| panic!("planted")).join().ok();
        return;
    }
    let panics = format!(r#""${INSIDE}" --exact --nocapture {NAME}; echo "status $?""#);
    let line = format!("stty rows 24 cols 80; stty -g; {panics}; stty -g");
    let mut script = Command::new("timeout");
    script.args(["90", "script", "-qc", &line, "/dev/null"]).stdin(Stdio::null());
    script.env(INSIDE, std::env::current_exe().unwrap()).env("SHELL", "/bin/sh");
    let shown = String::from_utf8(script.output().unwrap().stdout).unwrap();

    let (_, taken) = shown.split_once("\x1b[?1049h").expect(&shown);
    let (_, given_back) = taken.split_once("\x1b[?1049l\x1b[?25h").expect(&shown);
    assert!(given_back.contains("planted") && given_back.contains("status 101"), "{shown}");
    assert_eq!(shown.lines().next(), shown.lines().last(), "the terminal's modes");
}
