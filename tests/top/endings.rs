//! The end of `top`, of its terminal and of its front end.

use std::fs;

use rustix::process::Signal;

use crate::idle;
use crate::support::{eventually, is_running, signal};
use crate::tmux::Tmux;

#[test]
fn every_way_out_gives_the_terminal_back() {
    let (sandbox, _run) = idle();
    let tmux = Tmux::new(&sandbox);
    tmux.top("");
    tmux.press(&["e", "C-c"]);
    assert_eq!(tmux.status(), 0);
    for fatal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        signal(tmux.top(""), fatal);
        assert_eq!(tmux.status(), 128 + fatal.as_raw());
    }

    tmux.press(&["$FE top", "Enter"]);
    tmux.wait_for(&["LIVE"]);
    tmux.press(&["7", "C-z"]);
    tmux.wait_for(&["Stopped"]);
    tmux.wait_for_shell();
    tmux.press(&["fg", "Enter"]);
    tmux.wait_for(&["[7 Health]", "connected"]);
    tmux.press(&["q"]);
    tmux.wait_for_shell();
}

#[test]
fn it_ends_with_its_terminal_even_if_no_signal_says_so() {
    let (sandbox, _run) = idle();
    let tmux = Tmux::new(&sandbox);
    tmux.press(&["setsid -f sh -c 'echo $$ >pid; exec $FE top'; sleep 600", "Enter"]);
    tmux.wait_for(&["LIVE"]);
    let pid: u32 = fs::read_to_string(sandbox.path("pid")).unwrap().trim().parse().unwrap();
    drop(tmux);
    eventually("the end of top", || (!is_running(&pid.into())).then_some(()));
}

#[test]
fn keys_work_while_the_front_end_is_stopped_and_their_requests_wait() {
    let (sandbox, _run) = idle();
    let front_end = sandbox.json("status")["pid"].clone();
    let tmux = Tmux::new(&sandbox);
    tmux.top("");
    signal(front_end.clone(), Signal::STOP);
    tmux.wait_for(&["NO ANSWER", "has not answered for"]);
    tmux.press(&["?"]);
    tmux.wait_for(&["drill down"]);
    tmux.press(&["7", "p", "later", "Enter"]);
    tmux.wait_for(&["[7 Health]", "Starting `later`…"]);
    signal(front_end.clone(), Signal::CONT);
    tmux.wait_for(&["LIVE", "Phase `later` began"]);

    signal(front_end.clone(), Signal::STOP);
    tmux.wait_for(&["NO ANSWER"]);
    tmux.press(&["q"]);
    assert_eq!(tmux.status(), 0);
    signal(front_end, Signal::CONT);
}

#[test]
fn after_a_killed_front_end_it_shows_the_archive_or_says_why_not() {
    for has_archive in [true, false] {
        let (sandbox, _run) = idle();
        let front_end = sandbox.json("status")["pid"].clone();
        sandbox.until("show rss --from a", |shown| shown["total"].is_number());
        let tmux = Tmux::new(&sandbox);
        tmux.top("");
        tmux.press(&["6"]);
        tmux.wait_for(&["Mean"]);
        signal(front_end.clone(), Signal::STOP);
        if !has_archive {
            fs::remove_file(sandbox.path("a")).unwrap();
        }
        signal(front_end, Signal::KILL);
        let words =
            if has_archive { ["ENDED", "Incomplete"] } else { ["DISCONNECTED", "last figures"] };
        tmux.wait_for(&[words[0], words[1], "rss on the whole program", "Mean"]);
        tmux.press(&["q"]);
        assert_eq!(tmux.status(), 0);
    }
}

#[test]
fn a_daemon_that_falls_silent_is_told_of_until_it_is_back() {
    let (sandbox, _run) = idle();
    let daemon = sandbox.json("status")["daemons"][0]["pid"].clone();
    // Having nothing to send is not silence.
    sandbox.text("disable rss");
    let tmux = Tmux::new(&sandbox);
    tmux.top("");
    signal(daemon.clone(), Signal::STOP);
    tmux.wait_for(&["LIVE", "has been silent since"]);
    signal(daemon, Signal::CONT);
    tmux.until("the daemon", |screen| screen.contains("LIVE") && !screen.contains("silent"));
}
