//! A terminal with a shell in it, on a tmux server of its own.

use std::fs;
use std::time::{Duration, Instant};

use crate::support::{Background, PATIENCE, Sandbox, eventually, finish, succeed};

pub struct Tmux<'a> {
    sandbox: &'a Sandbox,
    _server: Background,
}

impl<'a> Tmux<'a> {
    /// 80 by 24.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        fs::write(sandbox.path("tmux.conf"), "set -g status off\nset -g default-shell /bin/sh\n")
            .unwrap();
        let mut server = sandbox.command("tmux");
        // In the foreground, it ends with the test whatever happens.
        server.args(["-u", "-f", "tmux.conf", "-S", "tmux.sock", "-D"]).env("LC_ALL", "C.UTF-8");
        server.env("FE", sandbox.binary("paradyn-fe")).env_remove("NO_COLOR").env_remove("TMUX");
        let tmux = Self { sandbox, _server: sandbox.start("tmux", server) };
        eventually("tmux", || {
            finish(&mut tmux.client(&["show", "-g", "status"])).status.success().then_some(())
        });
        tmux.ask(&[
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "exec env PS1='ready> ' HISTFILE= bash --norc --noediting",
        ]);
        tmux.wait_for(&["ready>"]);
        tmux
    }

    fn client(&self, words: &[&str]) -> std::process::Command {
        let mut command = self.sandbox.command("tmux");
        command.args(["-u", "-N", "-S", "tmux.sock"]).args(words).env_remove("TMUX");
        command
    }

    pub fn ask(&self, words: &[&str]) -> String {
        String::from_utf8(succeed(&mut self.client(words)).stdout).unwrap()
    }

    /// Each is the name of a key, or else text.
    pub fn press(&self, keys: &[&str]) {
        self.ask(&[&["send-keys"], keys].concat());
    }

    /// Starts `top`, and returns its process id once it has read the run.
    pub fn top(&self, options: &str) -> u32 {
        // A shell that is not interactive leaves the terminal's modes as `top` has left them.
        let script = format!(
            "ulimit -c 0; rm -f ended; stty -g >modes\n\
             sh -c 'echo $$ >pid; exec \"$FE\" top --interval 0.2 {options}'\n\
             status=$?; stty -g | cmp modes - && echo $status >ended\n"
        );
        fs::write(self.sandbox.path("top.sh"), script).unwrap();
        self.press(&["sh top.sh", "Enter"]);
        self.until("top", |screen| screen.contains("[1 Overview]") && !screen.contains("LOADING"));
        fs::read_to_string(self.sandbox.path("pid")).unwrap().trim().parse().unwrap()
    }

    /// The exit status of `top`, once the terminal's modes, screen and cursor are as they were.
    pub fn status(&self) -> i32 {
        let read = || fs::read_to_string(self.sandbox.path("ended")).ok()?.trim().parse().ok();
        let status = eventually("the end of top, with the terminal's modes restored", read);
        self.wait_for_shell();
        status
    }

    pub fn wait_for_shell(&self) {
        let is_restored =
            || self.ask(&["display", "-p", "#{alternate_on}#{cursor_flag}"]) == "01\n";
        self.until("the shell", |screen| screen.trim_end().ends_with("ready>") && is_restored());
    }

    #[track_caller]
    pub fn wait_for(&self, parts: &[&str]) -> String {
        self.until(&format!("{parts:?}"), |screen| parts.iter().all(|part| screen.contains(part)))
    }

    #[track_caller]
    pub fn until(&self, what: &str, is_done: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let screen = self.ask(&["capture-pane", "-p"]);
            if is_done(&screen) {
                return screen;
            }
            assert!(start.elapsed() < PATIENCE / 2, "gave up waiting for {what} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}
