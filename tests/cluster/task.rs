//! The test program, and what its output and an archive must agree on.

use serde_json::Value;

use crate::support::{Sandbox, repository, succeed};

pub const MIB: f64 = (1 << 20) as f64;

/// Builds it as `name`.
pub fn build(sandbox: &Sandbox, name: &str, compiler: &str, flags: &[&str]) {
    let source = repository("tests/cluster/programs/task.c");
    succeed(sandbox.command(compiler).args(["-O1", "-g", "-o", name]).arg(source).args(flags));
}

/// What tasks have said of themselves.
#[derive(Debug, Default)]
pub struct Said {
    /// Sorted.
    pub ranks: Vec<u32>,
    pub cpu: f64,
    pub mebibytes: f64,
}

impl Said {
    /// From their stdout. None may have found a child that it did not start.
    pub fn of(output: &str) -> Self {
        let mut said = Self::default();
        for line in output.lines().filter_map(|line| line.strip_prefix("task ")) {
            let figures: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
            assert_eq!(figures[3], 0.0, "a task saw a child");
            said.ranks.push(figures[0] as u32);
            (said.cpu, said.mebibytes) = (said.cpu + figures[1], said.mebibytes + figures[2]);
        }
        said.ranks.sort_unstable();
        said
    }

    /// Checks that `archive` is complete, and has these tasks' ranks and CPU time and no other.
    #[track_caller]
    pub fn check(&self, sandbox: &Sandbox, archive: &str, ranks: u32) {
        assert_eq!(self.ranks, Vec::from_iter(0..ranks));
        let report = sandbox.json(&format!("report --from {archive}"));
        assert_eq!(
            (&report["ranks"], &report["complete"]),
            (&ranks.into(), &true.into()),
            "{report}"
        );
        // Each goes on for a little after it has printed.
        let cpu = sandbox.total(&format!("cpu --from {archive}"));
        let rows = || sandbox.text(&format!("show cpu --by Machine --depth 2 --from {archive}"));
        let excess = (cpu - self.cpu) / f64::from(ranks);
        assert!((-0.01..0.05).contains(&excess), "they said {}:\n{}", self.cpu, rows());
    }
}

/// The processes under `/Machine` in `archive`, as `HOST/NAME`.
pub fn processes(sandbox: &Sandbox, archive: &str) -> Vec<String> {
    let listed =
        sandbox.text(&format!("resources '/Machine/*/*' --depth 0 --json --from {archive}"));
    let paths = listed.split('"').filter_map(|text| text.strip_prefix("/Machine/"));
    paths.filter(|path| path.matches('/').count() == 1).map(str::to_owned).collect()
}

/// Those that are ranks.
pub fn ranks(sandbox: &Sandbox, archive: &str) -> Vec<String> {
    processes(sandbox, archive).into_iter().filter(|path| path.contains("/rank-")).collect()
}

/// The daemons of `host` in a status.
pub fn daemons_of<'a>(status: &'a Value, host: &str) -> Vec<&'a Value> {
    status["daemons"].as_array().unwrap().iter().filter(|daemon| daemon["host"] == host).collect()
}
