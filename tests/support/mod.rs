//! What the end-to-end tests share: a private place to run the real binaries in.

#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod clock;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

/// Far longer than anything takes, so that a loaded machine fails no test.
pub const PATIENCE: Duration = Duration::from_secs(90);
const NOBODY: u32 = 65534;
/// The variable with the full path of a folder whose two binaries are to be tested instead.
pub const BINARIES: &str = "PARADYN_TEST_BINARIES";

/// A file of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The interpreter that has the libraries of `scripts/python-tools.txt`.
pub fn python() -> PathBuf {
    let python = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../python-tools/bin/python");
    assert!(python.exists(), "`make lint` installs {}", python.display());
    python
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A working folder, with a socket folder of its own so that tests do not see each other's runs.
pub struct Sandbox {
    folder: TempDir,
    binaries: PathBuf,
    user: Option<u32>,
}

impl Sandbox {
    pub fn new() -> Self {
        let built = Path::new(env!("CARGO_BIN_EXE_paradyn-fe")).parent().unwrap();
        let binaries = std::env::var_os(BINARIES).map_or(built.to_owned(), PathBuf::from);
        assert!(
            binaries.join("paradynd").exists(),
            "build paradynd first: cargo build -p paradynd"
        );
        Self { folder: tempfile::tempdir().unwrap(), binaries, user: None }
    }

    /// A sandbox whose commands do not run as root.
    pub fn unprivileged() -> Self {
        let mut sandbox = Self::new();
        if is_root() {
            fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o777)).unwrap();
            // The checkout may be out of that user's reach.
            let both = ["paradyn-fe", "paradynd"].map(|name| sandbox.binaries.join(name));
            succeed(Command::new("cp").args(both).arg(sandbox.path("")));
            (sandbox.binaries, sandbox.user) = (sandbox.path(""), Some(NOBODY));
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn binary(&self, name: &str) -> PathBuf {
        self.binaries.join(name)
    }

    /// Builds a source file of the repository into the sandbox, under its name without the ending.
    pub fn compile(&self, compiler: &str, source: &str, flags: &[&str]) {
        let source = repository(source);
        let mut command = Command::new(compiler);
        command.current_dir(self.path("")).args(["-O2", "-g", "-o"]);
        succeed(command.arg(source.file_stem().unwrap()).arg(&source).args(flags));
    }

    /// Any program, set up to run in the sandbox.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PARADYN_")) {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).env("PARADYN_RUNTIME_DIR", self.path("sockets"));
        command.stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user).env("HOME", self.path(""));
        }
        command
    }

    /// `paradyn-fe` with `line`, which is split as a shell would.
    pub fn fe(&self, line: &str) -> Command {
        let mut command = self.command(self.binary("paradyn-fe"));
        command.args(shlex::split(line).unwrap());
        command
    }

    /// The stdout of a `paradyn-fe` command that must succeed.
    pub fn text(&self, line: &str) -> String {
        String::from_utf8(succeed(&mut self.fe(line)).stdout).unwrap()
    }

    /// The same with `--json`, parsed.
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    /// The total that `show` gives for `what`.
    pub fn total(&self, what: &str) -> f64 {
        let shown = self.json(&format!("show {what}"));
        shown["total"].as_f64().unwrap_or_else(|| panic!("no total for {what}: {shown}"))
    }

    /// The stderr of a `paradyn-fe` command that must fail and print nothing else.
    pub fn error(&self, line: &str) -> String {
        let output = finish(&mut self.fe(line));
        assert!(!output.status.success() && output.stdout.is_empty(), "{line}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Starts `command` in the background, with its output in `NAME.out` and `NAME.err`.
    pub fn start(&self, name: &str, mut command: Command) -> Background {
        let [out, err] = ["out", "err"].map(|ending| self.path(&format!("{name}.{ending}")));
        command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap());
        let child = command.process_group(0).spawn().unwrap();
        Background { guard: guard(&child), child, out, err }
    }

    /// Starts the only front end with `line`, and waits until a daemon has joined it.
    pub fn live(&self, line: &str) -> Background {
        let run = self.start("run", self.fe(line));
        self.until("status", |status| status["daemons"][0]["state"] == "connected");
        run
    }

    /// Repeats a `paradyn-fe` command with `--json` until it succeeds and `done` likes the answer.
    pub fn until(&self, line: &str, done: impl Fn(&Value) -> bool) -> Value {
        eventually(line, || {
            let output = finish(self.fe(line).arg("--json"));
            serde_json::from_slice(&output.stdout).ok().filter(&done)
        })
    }

    /// Asserts that a live `metric` is not measured while `cpu` is, until the program is given `file`.
    pub fn assert_missing_until(&self, metric: &str, file: &str) {
        let is_over = |shown: &Value, seconds| shown["measured"].as_f64() > Some(seconds);
        self.text("enable cpu");
        self.until("show cpu", |shown| is_over(shown, 0.5));
        let shown = self.json(&format!("show {metric}"));
        assert!(!is_over(&shown, 0.2), "{shown}");
        self.touch(file);
        self.until(&format!("show {metric}"), |shown| is_over(shown, 0.2));
    }

    /// Makes an empty file, which test programs wait for.
    pub fn touch(&self, name: &str) {
        File::create(self.path(name)).unwrap();
    }
}

/// A process in a group of its own, which is killed if the test ends first.
pub struct Background {
    child: Child,
    guard: Option<Child>,
    out: PathBuf,
    err: PathBuf,
}

/// Joins the group of `leader`, and kills it if the test dies: then its stdin ends.
fn guard(leader: &Child) -> Option<Child> {
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' HUP INT QUIT TERM; read never; kill -KILL 0"]);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.process_group(leader.id() as i32).spawn().ok()
}

impl Background {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the end of a process", || self.child.try_wait().unwrap())
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.out).unwrap()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(&self.err).unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            rustix::process::kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
            self.child.wait().ok();
        }
        if let Some(guard) = &mut self.guard {
            guard.kill().and_then(|()| guard.wait()).ok();
        }
    }
}

/// Runs a command to its end and captures its output. Unlike [`Command::output`], it cannot hang.
#[track_caller]
pub fn finish(command: &mut Command) -> Output {
    finish_within(PATIENCE, command).unwrap_or_else(|| panic!("gave up waiting for {command:?}"))
}

/// `None` if the command, or a child that holds its output, outlasts `limit`. It stays in the
/// test's process group, so that Ctrl-C ends it too.
pub fn finish_within(limit: Duration, command: &mut Command) -> Option<Output> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (pid, (sender, end)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    let output = end.recv_timeout(limit).ok();
    if output.is_none() {
        kill_with_descendants(pid);
    }
    output
}

fn kill_with_descendants(pid: Pid) {
    let threads = fs::read_dir(format!("/proc/{}/task", pid.as_raw_nonzero()));
    let lists = threads.into_iter().flatten().flatten().map(|it| it.path().join("children"));
    let children: String = lists.flat_map(fs::read_to_string).collect();
    rustix::process::kill_process(pid, Signal::KILL).ok();
    let children = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
    children.for_each(kill_with_descendants);
}

/// Runs a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = finish(command);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

/// Repeats `attempt` until it gives something.
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

/// Sends a signal to a process that the test started, directly or not.
pub fn signal(pid: impl Into<Value>, signal: Signal) {
    let pid = Pid::from_raw(pid.into().as_i64().unwrap() as i32).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// Whether a process has yet to end.
pub fn is_running(pid: &Value) -> bool {
    fs::read_to_string(format!("/proc/{pid}/status"))
        .is_ok_and(|status| !status.contains("(zombie)"))
}

#[track_caller]
pub fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "{measured} is not {expected} ± {tolerance}");
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
