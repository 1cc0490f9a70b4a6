//! A folder, a user and the programs that a test runs.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, Uid, geteuid, kill_process_group};
use tempfile::TempDir;

use super::{FrontEnd, PATIENCE};

const NOBODY: u32 = 65534;

/// Whom the front end, the daemon and the program run as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    /// Whoever runs the tests.
    Invoking,
    /// `nobody` if that is root, and otherwise the same.
    Ordinary,
}

impl User {
    pub const BOTH: [Self; 2] = [Self::Invoking, Self::Ordinary];
}

pub struct Bench {
    folder: TempDir,
    /// The user to change to.
    uid: Option<u32>,
}

impl Bench {
    pub fn new(user: User) -> Self {
        let uid = (user == User::Ordinary && geteuid().is_root()).then_some(NOBODY);
        let bench = Self { folder: TempDir::new().unwrap(), uid };
        std::os::unix::fs::chown(bench.folder(), uid, uid).unwrap();
        // The build folder may be closed to that user. A copy made by this process could still be
        // open for writing in a child of another test, and could then not be run.
        let (built, here) = (env!("CARGO_BIN_EXE_paradynd"), bench.path("paradynd"));
        if std::fs::hard_link(built, &here).is_err() {
            assert!(Command::new("cp").arg(built).arg(here).status().unwrap().success());
        }
        bench
    }

    /// Where commands run.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Compiles `tests/programs/NAME.c`, and returns the program's path.
    pub fn compile(&self, name: &str, flags: &[&str]) -> String {
        let source = format!("{}/tests/programs/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let program = self.path(name);
        let mut cc = Command::new("cc");
        cc.args(["-pthread", "-o"]).arg(&program).arg(source).args(flags);
        assert!(cc.status().unwrap().success(), "{name}.c does not compile");
        program.to_str().unwrap().to_owned()
    }

    /// A front end that welcomes a daemon with `pairs`, such as `cpu by Code@/Machine/*/app:*`.
    pub fn front_end(&self, pairs: &[&str]) -> FrontEnd {
        let socket = self.path("test.sock");
        std::fs::remove_file(&socket).ok();
        // The daemon checks who began to listen. Only that one thread changes its user.
        let listen = || {
            if let Some(uid) = self.uid.map(Uid::from_raw) {
                rustix::thread::set_thread_uid(uid).unwrap();
            }
            UnixListener::bind(&socket).unwrap()
        };
        let listener = std::thread::scope(|scope| scope.spawn(listen).join().unwrap());
        FrontEnd::serve(listener, socket, pairs)
    }

    /// `words` as the bench's user, in its folder, where front ends are looked for too.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(self.folder()).env_remove("PARADYN_CONNECT");
        command.env(paradyn_api::locate::FOLDER_VARIABLE, self.path("sockets"));
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        command
    }

    pub fn paradynd(&self, arguments: &[&str]) -> Command {
        self.command(&[&[self.path("paradynd").to_str().unwrap()], arguments].concat())
    }

    /// `paradynd exec -- WORDS`.
    pub fn exec(&self, front_end: &FrontEnd, words: &[&str]) -> Command {
        self.paradynd(&[&["exec", "--connect", front_end.socket(), "--"], words].concat())
    }

    /// Runs `words` under a daemon, which must go well, and returns what they printed.
    pub fn run(&self, front_end: &FrontEnd, words: &[&str]) -> String {
        let output = self.exec(front_end, words).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// A daemon for process `pid`.
    pub fn attach(&self, front_end: &FrontEnd, pid: u32) -> Running {
        let (socket, pid) = (front_end.socket(), pid.to_string());
        Running::start(self.paradynd(&["--once", "--connect", socket, "--pid", &pid]))
    }
}

/// A process with pipes for stdin and stdout, in a group of its own that is killed on drop.
pub struct Running {
    pub child: Child,
    lines: BufReader<ChildStdout>,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
        let mut child = command.spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The next line that it prints; empty at the end.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.lines.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Gives it one byte to read, a newline.
    pub fn nudge(&mut self) {
        self.child.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
    }

    /// Closes its stdin and waits for its end.
    pub fn wait(&mut self) -> ExitStatus {
        drop(self.child.stdin.take());
        eventually("the process ends", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
            self.child.wait().ok();
        }
    }
}

/// Waits until `holds`.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The sum of the numbers on the lines `LABEL NUMBER` in `output`.
#[track_caller]
pub fn printed(output: &str, label: &str) -> f64 {
    let numbers = output.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(' '));
    let sum = numbers.map(|number| number.parse::<f64>().unwrap()).reduce(|a, b| a + b);
    sum.unwrap_or_else(|| panic!("no `{label}` in {output:?}"))
}

/// Sends `number` to a process, or for a negative `target` to a process group.
#[allow(unsafe_code, reason = "rustix names no real-time signals")]
pub fn signal(target: i32, number: i32) {
    // SAFETY: no memory is involved.
    assert_eq!(unsafe { libc::kill(target, number) }, 0);
}

/// Whether process `pid` is gone, or a zombie.
pub fn has_ended(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}
