//! A test job: building it for one MPI, running it, and what its ranks say of themselves.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, repository, succeed};

/// What Debian puts after the names of each library's commands.
pub const OPEN_MPI: &str = "openmpi";
pub const MPICH: &str = "mpich";

/// More ranks than cores, as root too, and through shared memory only.
const SETTINGS: [(&str, &str); 9] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("UCX_TLS", "self,sm"),
    ("OMP_WAIT_POLICY", "passive"),
];

/// Makes a module with a test of `$check(library, ...)` for each library.
#[macro_export]
macro_rules! for_each_mpi {
    ($name:ident $(=> $check:ident($($argument:expr),*))?) => {
        mod $name {
            #[test]
            fn open_mpi() {
                $crate::support::clock::patiently(|| {
                    $crate::for_each_mpi!(@call $crate::job::OPEN_MPI, $name $($check $($argument),*)?);
                });
            }

            #[test]
            fn mpich() {
                $crate::support::clock::patiently(|| {
                    $crate::for_each_mpi!(@call $crate::job::MPICH, $name $($check $($argument),*)?);
                });
            }
        }
    };
    (@call $mpi:expr, $name:ident) => { super::$name($mpi) };
    (@call $mpi:expr, $name:ident $check:ident $($argument:expr),*) => { super::$check($mpi, $($argument),*) };
}

/// A sandbox for one library. Its runs save the archive `a`.
pub struct Job {
    sandbox: Sandbox,
    mpi: &'static str,
}

impl Job {
    pub fn new(mpi: &'static str) -> Self {
        Self { sandbox: Sandbox::new(), mpi }
    }

    /// With a file of `programs/` built as `./app`.
    pub fn of(mpi: &'static str, file: &str, flags: &str) -> Self {
        let job = Self::new(mpi);
        let compiler = if file.ends_with(".c") { "mpicc" } else { "mpif90" };
        job.build(&format!("{compiler}.{mpi}"), file, &format!("-o app {flags}"));
        job
    }

    pub fn build(&self, compiler: &str, file: &str, flags: &str) {
        let mut command = self.command(compiler);
        succeed(command.args(["-O1", "-g", "-w"]).arg(source(file)).args(flags.split_whitespace()));
    }

    /// `mpirun -n` and then `line`, with a limit on the time that a deadlock can take.
    pub fn mpirun(&self, line: &str) -> String {
        let limit = if self.mpi == OPEN_MPI { "--timeout 80" } else { "" };
        format!("mpirun.{} {limit} -n {line}", self.mpi)
    }

    pub fn with_settings(&self, mut command: Command) -> Command {
        command.envs(SETTINGS).env("MPIEXEC_TIMEOUT", "80");
        // Two of Open MPI's launchers can trip over each other's temporary folder.
        command.env("OMPI_MCA_orte_tmpdir_base", self.path(""));
        command
    }

    /// `paradyn-fe run` with `line`.
    pub fn launcher(&self, line: &str) -> Command {
        self.with_settings(self.fe(&format!("run -o a --force {line}")))
    }

    /// Runs `mpirun -n` and then `line`.
    pub fn run(&self, line: &str) -> Said {
        Said::by(self.launcher(&format!("-- {}", self.mpirun(line))))
    }

    /// What `show` gives from the archive.
    pub fn shown(&self, what: &str) -> Value {
        self.json(&format!("show {what} --from a"))
    }

    pub fn saved(&self, what: &str) -> f64 {
        self.total(&format!("{what} --from a"))
    }

    /// The totals of the rows of a saved breakdown that have any, by name and rounded.
    pub fn rows(&self, what: &str) -> BTreeMap<String, u64> {
        let mut totals = BTreeMap::new();
        for row in self.shown(&format!("{what} --limit 0"))["rows"].as_array().unwrap() {
            let total = row["total"].as_f64().unwrap().round() as u64;
            *totals.entry(row["name"].as_str().unwrap().to_owned()).or_default() += total;
        }
        totals.retain(|_, total| *total > 0);
        totals
    }
}

impl Deref for Job {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// The output of a command that has succeeded.
pub struct Said {
    pub stdout: String,
    pub stderr: String,
}

impl Said {
    pub fn by(mut command: Command) -> Self {
        let output = succeed(&mut command);
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { stdout, stderr }
    }

    /// The figures on the lines that begin with `name`.
    #[track_caller]
    pub fn each(&self, name: &str) -> Vec<f64> {
        let lines = self.stdout.lines().filter_map(|line| line.split_once(' '));
        let figures =
            Vec::from_iter(lines.filter(|it| it.0 == name).map(|it| it.1.parse().unwrap()));
        assert!(!figures.is_empty(), "no {name} in:\n{}", self.stdout);
        figures
    }

    #[track_caller]
    pub fn sum(&self, name: &str) -> f64 {
        self.each(name).iter().sum()
    }
}

pub fn source(file: &str) -> PathBuf {
    repository(&format!("tests/mpi/programs/{file}"))
}

/// `file:line` of the line that is marked `<tag>`.
pub fn line(file: &str, tag: &str) -> String {
    let (text, mark) = (fs::read_to_string(source(file)).unwrap(), format!(" <{tag}>"));
    format!("{file}:{}", text.lines().position(|line| line.contains(&mark)).expect(&mark) + 1)
}
