//! Builds the programs in `programs/`, and looks at them while they are blocked in `stop`.

// Each test file uses its own part of this.
#![allow(dead_code)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use paradyn_symbols::{AddressSpace, Binaries, Frame, Memory, Registers, Stack, unwind};
use tempfile::TempDir;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// A folder with `stop.o`, and the program `app` once it is built.
pub struct Build(TempDir);

impl Build {
    /// Runs a shell script in which `$SRC` is the folder of the programs.
    pub fn new(script: &str) -> Self {
        let build = Self(TempDir::new().unwrap());
        build.shell("gcc -O2 -fPIC -fno-optimize-sibling-calls -c $SRC/stop.c");
        build.shell(script);
        build
    }

    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output = shell.args(["-ec", script]).env("SRC", PROGRAMS).current_dir(&self.0).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn start(&self, arguments: &[&str]) -> Stopped {
        // Through a shell, since a file written by a process with other threads can be busy.
        let mut child = Command::new("sh")
            .args(["-c", "exec ./app \"$@\"", "sh"])
            .args(arguments)
            .current_dir(&self.0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let (thread, address) = line.trim().split_once(' ').expect("the program did not stop");
        let registers = blocked_in_read(thread);
        Stopped { child, registers, address: address.parse().unwrap() }
    }
}

fn blocked_in_read(thread: &str) -> Registers {
    loop {
        let call = fs::read_to_string(format!("/proc/{thread}/syscall")).unwrap();
        if let [number, "0x0", .., sp, pc] = call.split_whitespace().collect::<Vec<_>>()[..]
            && number == libc::SYS_read.to_string()
        {
            let hex = |text: &str| u64::from_str_radix(&text[2..], 16).unwrap();
            return Registers::new(hex(pc), hex(sp));
        }
        std::thread::yield_now();
    }
}

pub struct Stopped {
    child: Child,
    registers: Registers,
    /// What the program passed to `stop_with`.
    pub address: u64,
}

struct ProcessMemory(File);

impl Memory for ProcessMemory {
    fn word(&mut self, address: u64) -> Option<u64> {
        let mut bytes = [0; 8];
        self.0.read_exact_at(&mut bytes, address).ok().map(|()| u64::from_ne_bytes(bytes))
    }
}

impl Stopped {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn space(&self) -> AddressSpace {
        AddressSpace::of_process(&Binaries::default(), self.pid()).unwrap()
    }

    pub fn stack_in(&self, space: &AddressSpace) -> Stack {
        let mut memory = ProcessMemory(File::open(format!("/proc/{}/mem", self.pid())).unwrap());
        let mut stack = Stack::default();
        unwind(space, self.registers, &mut memory, &mut stack);
        stack
    }

    pub fn stack(&self) -> Stack {
        self.stack_in(&self.space())
    }

    /// The frames of `app` above `stop`, innermost first.
    pub fn frames(&self) -> Vec<Frame> {
        frames_in(&self.stack(), "app")
    }
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // Closes standard input first, which lets the program end.
        self.child.wait().unwrap();
    }
}

/// The frames of one binary, innermost first, without those of `stop.c`.
pub fn frames_in(stack: &Stack, binary: &str) -> Vec<Frame> {
    let own = stack.addresses.iter().filter(|address| address.binary().name() == binary);
    let frames = own.flat_map(|address| address.frames().to_vec());
    frames.filter(|frame| !frame.function.starts_with("stop")).collect()
}

pub fn names(frames: &[Frame]) -> Vec<&str> {
    frames.iter().map(|frame| frame.function.as_str()).collect()
}

/// Asserts that a frame is at the line of `file` that ends with `@marker`.
#[track_caller]
pub fn assert_at(frame: &Frame, file: &str, marker: &str) {
    let source = fs::read_to_string(Path::new(PROGRAMS).join(file)).unwrap();
    let number = source.lines().position(|line| line.ends_with(&format!("@{marker}"))).unwrap() + 1;
    let line = frame.line.as_ref().expect("no line");
    assert_eq!((line.file_name(), line.number), (file, Some(number as u32)), "{frame:?}");
}
