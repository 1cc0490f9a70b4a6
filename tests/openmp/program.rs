//! A test program: building it, running it, and what it says of itself.

use std::fs;
use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, repository, succeed};

pub const CLANG: &str = "clang-19";
/// One compiler for each runtime.
pub const RUNTIMES: [&str; 2] = ["gcc", CLANG];

/// Makes a module with a test of `$check(compiler, ending of the source)` for each language.
#[macro_export]
macro_rules! for_each_compiler {
    ($check:ident) => {
        mod $check {
            $crate::for_each_compiler!($check: gcc "gcc" "c", gxx "g++" "c");
            $crate::for_each_compiler!($check: gfortran "gfortran" "f90", clang "clang-19" "c");
        }
    };
    ($check:ident: $($test:ident $compiler:literal $ending:literal),*) => {
        $(#[test]
        fn $test() {
            $crate::support::clock::patiently(|| super::$check($compiler, $ending));
        })*
    };
}

/// A program of `programs/`, built as `./app` in a sandbox. Its runs save the archive `a`.
pub struct Program {
    sandbox: Sandbox,
    file: String,
    output: String,
}

impl Program {
    pub fn build(compiler: &str, file: &str) -> Self {
        Self::build_with(compiler, file, &["-g", "-fopenmp"])
    }

    pub fn build_with(compiler: &str, file: &str, flags: &[&str]) -> Self {
        let sandbox = Sandbox::new();
        let sources = [file.ends_with(".f90").then_some("report.f90"), Some(file)];
        let mut command = sandbox.command(compiler);
        command.args(["-O2", "-o", "app"]).args(flags);
        succeed(command.args(sources.into_iter().flatten().map(source)));
        Self { sandbox, file: file.to_owned(), output: String::new() }
    }

    /// `paradyn-fe run` with `line`. Threads sleep when they wait, which spares a loaded machine.
    pub fn launcher(&self, line: &str) -> Command {
        let mut command = self.fe(&format!("run -o a --force {line}"));
        command.env("OMP_WAIT_POLICY", "passive");
        command
    }

    /// Runs a launcher that must succeed, and returns its stderr.
    pub fn finish(&mut self, launcher: &mut Command) -> String {
        let output = succeed(launcher);
        self.output = String::from_utf8(output.stdout).unwrap();
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn run(&mut self, line: &str) -> String {
        self.finish(&mut self.launcher(line))
    }

    /// The sum of the figures that the last run reported under `name`.
    #[track_caller]
    pub fn own(&self, name: &str) -> f64 {
        let figures = self.each(name);
        assert!(!figures.is_empty(), "no {name} in:\n{}", self.output);
        figures.iter().sum()
    }

    pub fn each(&self, name: &str) -> Vec<f64> {
        let lines = self.output.lines().filter_map(|line| line.split_once(' '));
        lines.filter(|line| line.0 == name).map(|line| line.1.trim().parse().unwrap()).collect()
    }

    /// `file:line` of the line that is marked `<tag>`.
    pub fn line(&self, tag: &str) -> String {
        let (text, mark) = (fs::read_to_string(source(&self.file)).unwrap(), format!(" <{tag}>"));
        let index = text.lines().position(|line| line.contains(&mark)).expect(&mark);
        format!("{}:{}", self.file, index + 1)
    }

    /// The focus, quoted, on the parallel region that is marked `<tag>`.
    pub fn region(&self, tag: &str) -> String {
        format!("'/Region/OpenMP/*@{}'", self.line(tag))
    }

    /// The focus, quoted, on the sync object of `group` that is marked `<tag>`.
    pub fn sync_object(&self, group: &str, tag: &str) -> String {
        format!("'/SyncObject/{group}/*@{}'", self.line(tag))
    }

    /// What `show` gives from the archive.
    pub fn shown(&self, what: &str) -> Value {
        self.json(&format!("show {what} --from a"))
    }

    pub fn saved(&self, what: &str) -> f64 {
        self.total(&format!("{what} --from a"))
    }

    /// The names of the rows of a saved breakdown, sorted.
    pub fn row_names(&self, what: &str) -> Vec<String> {
        let shown = self.shown(what);
        let rows = shown["rows"].as_array().unwrap().iter();
        let mut names = Vec::from_iter(rows.map(|row| row["name"].as_str().unwrap().to_owned()));
        names.sort();
        names
    }
}

impl Deref for Program {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub fn source(file: &str) -> std::path::PathBuf {
    repository(&format!("tests/openmp/programs/{file}"))
}

#[track_caller]
pub fn assert_within(percent: f64, measured: f64, expected: f64) {
    crate::support::clock::assert_timed(measured, expected, expected * percent / 100.0);
}

/// A count, which has been spread over buckets and added up again.
#[track_caller]
pub fn assert_count(measured: f64, expected: f64) {
    crate::support::assert_near(measured, expected, 1e-6);
}

/// Asserts that an answer blames `thread` above all, and returns how much.
#[track_caller]
pub fn assert_blames(shown: &Value, thread: &str) -> f64 {
    let culprit = &shown["culprits"][0];
    assert!(culprit["resource"].as_str().is_some_and(|path| path.ends_with(thread)), "{shown}");
    culprit["amount"].as_f64().unwrap()
}
