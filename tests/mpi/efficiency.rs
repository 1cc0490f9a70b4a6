//! The efficiencies, against the times for which the programs' threads say that they worked.

use serde_json::Value;

use crate::for_each_mpi;
use crate::job::{Job, OPEN_MPI, Said};
use crate::support::clock::{assert_timed, patiently};
use crate::support::{eventually, repository};

#[track_caller]
fn check(factors: &Value, useful: &[f64], elapsed: f64) {
    let mean = useful.iter().sum::<f64>() / useful.len() as f64;
    let most = useful.iter().copied().fold(0.0, f64::max);
    let expected = [mean / elapsed, mean / most, most / elapsed];
    for (name, expected) in ["parallel", "load_balance", "communication"].into_iter().zip(expected)
    {
        assert_timed(factors[name].as_f64().unwrap_or_else(|| panic!("{factors}")), expected, 0.07);
    }
}

fn longest(said: &Said, name: &str) -> f64 {
    said.each(name).into_iter().fold(0.0, f64::max)
}

fn flags(more: &str) -> String {
    format!("-I{} {more}", repository("include").display())
}

/// A busy daemon notices a phase late, so only the whole run is compared exactly.
fn by_phase(job: &Job, factor: &str) -> [f64; 2] {
    let report = |phase| job.json(&format!("report --phase {phase} --from a"));
    ["uneven", "turns"].map(|phase| report(phase)["efficiency"][factor].as_f64().unwrap())
}

for_each_mpi!(an_mpi_job_has_them_as_a_whole_and_for_each_phase);
fn an_mpi_job_has_them_as_a_whole_and_for_each_phase(mpi: &'static str) {
    let job = Job::of(mpi, "uneven.c", &flags("-DWITH_MPI"));
    let said = job.run("2 ./app");
    assert!(said.stderr.contains("load balance"), "{}", said.stderr);
    let efficiency = &job.json("report --from a")["efficiency"];
    check(efficiency, &said.each("thread"), longest(&said, "elapsed"));
    assert_eq!(efficiency["mpi"]["parallel"], efficiency["parallel"]);
    assert!(efficiency["openmp"].is_null());
    // They would be 0.56 and 1, and then 1 and 0.5.
    let (balance, communication) =
        (by_phase(&job, "load_balance"), by_phase(&job, "communication"));
    assert!(
        balance[0] < balance[1] && communication[0] > communication[1] + 0.1,
        "{balance:?} {communication:?}"
    );
}

#[test]
fn a_hybrid_job_has_factors_for_both() {
    patiently(|| {
        let job = Job::of(OPEN_MPI, "uneven.c", &flags("-DWITH_MPI -fopenmp"));
        let said = job.run("2 ./app");
        let efficiency = &job.json("report --from a")["efficiency"];
        check(efficiency, &said.each("thread"), longest(&said, "elapsed"));
        check(&efficiency["mpi"], &said.each("process"), longest(&said, "elapsed"));
        assert_eq!([&efficiency["processes"], &efficiency["threads"]], [2, 4]);
        assert!(efficiency["openmp"]["load_balance"].as_f64().unwrap() < 0.9);
    });
}

#[test]
fn an_openmp_program_has_them_on_both_runtimes_and_a_serial_one_has_none() {
    patiently(|| {
        let job = Job::new(OPEN_MPI);
        for compiler in ["gcc", "clang-19"] {
            job.build(compiler, "uneven.c", &flags("-o app -fopenmp"));
            let said = Said::by(job.launcher("-- ./app"));
            let efficiency = &job.json("report --from a")["efficiency"];
            check(efficiency, &said.each("thread"), said.sum("elapsed"));
            assert_eq!(efficiency["openmp"]["parallel"], efficiency["parallel"]);
            assert!(efficiency["mpi"].is_null());
            // The worker is idle throughout the second phase, and still counts.
            assert_timed(by_phase(&job, "load_balance")[1], 0.5, 0.07);
        }
        let said = Said::by(job.launcher("-- sleep 0.2"));
        assert!(
            !said.stderr.contains("mpi") && !said.stderr.contains("efficienc"),
            "{}",
            said.stderr
        );
        assert!(job.json("report --from a")["efficiency"]["parallel"].is_null());
    });
}

#[test]
fn a_job_has_them_while_it_runs() {
    let job = Job::of(OPEN_MPI, "held.c", "");
    let mut run = job.start("run", job.launcher(&format!("-- {}", job.mpirun("2 ./app"))));
    eventually("the ranks", || job.path("ready").exists().then_some(()));
    // One rank has been waiting for the other from the start.
    let is_half = |it: &Value| it.as_f64().is_some_and(|share| (share - 0.5).abs() < 0.05);
    job.until("report", |report| is_half(&report["efficiency"]["load_balance"]));
    job.touch("go");
    assert!(run.wait().success());
}
