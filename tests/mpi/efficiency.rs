//! The efficiencies, against the times for which the programs' threads say that they worked.

use serde_json::Value;

use crate::for_each_mpi;
use crate::job::{Job, OPEN_MPI, Said};
use crate::support::{assert_near, eventually, repository};

#[track_caller]
fn check(factors: &Value, useful: &[f64], elapsed: f64) {
    let mean = useful.iter().sum::<f64>() / useful.len() as f64;
    let most = useful.iter().copied().fold(0.0, f64::max);
    let expected = [mean / elapsed, mean / most, most / elapsed];
    for (name, expected) in ["parallel", "load_balance", "communication"].into_iter().zip(expected)
    {
        assert_near(factors[name].as_f64().unwrap_or_else(|| panic!("{factors}")), expected, 0.07);
    }
}

fn longest(said: &Said, name: &str) -> f64 {
    said.each(name).into_iter().fold(0.0, f64::max)
}

fn flags(more: &str) -> String {
    format!("-I{} {more}", repository("include").display())
}

for_each_mpi!(each_phase_of_an_mpi_job_has_its_own);
fn each_phase_of_an_mpi_job_has_its_own(mpi: &'static str) {
    let job = Job::of(mpi, "uneven.c", &flags("-DWITH_MPI"));
    let said = job.run("2 ./app");
    assert!(said.stderr.contains("load balance"), "{}", said.stderr);
    for phase in ["uneven", "turns"] {
        let efficiency = &job.json(&format!("report --phase {phase} --from a"))["efficiency"];
        let elapsed = longest(&said, &format!("{phase}-elapsed"));
        check(efficiency, &said.each(&format!("{phase}-thread")), elapsed);
        assert_eq!(efficiency["mpi"]["parallel"], efficiency["parallel"]);
        assert!(efficiency["openmp"].is_null());
    }
}

#[test]
fn a_hybrid_job_has_factors_for_both() {
    let job = Job::of(OPEN_MPI, "uneven.c", &flags("-DWITH_MPI -fopenmp"));
    let said = job.run("2 ./app");
    let efficiency = &job.json("report --phase uneven --from a")["efficiency"];
    check(efficiency, &said.each("uneven-thread"), longest(&said, "uneven-elapsed"));
    check(&efficiency["mpi"], &said.each("uneven-process"), longest(&said, "uneven-elapsed"));
    assert_eq!([&efficiency["processes"], &efficiency["threads"]], [2, 4]);
    assert!(efficiency["openmp"]["load_balance"].as_f64().unwrap() < 0.9);
}

#[test]
fn an_openmp_program_has_them_on_both_runtimes_and_a_serial_one_has_none() {
    let job = Job::new(OPEN_MPI);
    for compiler in ["gcc", "clang-19"] {
        job.build(compiler, "uneven.c", &flags("-o app -fopenmp"));
        let said = Said::by(job.launcher("-- ./app"));
        // In the second phase only the first thread works.
        for phase in ["uneven", "turns"] {
            let efficiency = &job.json(&format!("report --phase {phase} --from a"))["efficiency"];
            let mut useful = said.each(&format!("{phase}-thread"));
            useful.resize(2, 0.0);
            check(efficiency, &useful, said.sum(&format!("{phase}-elapsed")));
            assert_eq!(efficiency["openmp"]["parallel"], efficiency["parallel"]);
            assert!(efficiency["mpi"].is_null());
        }
    }
    let said = Said::by(job.launcher("-- sleep 0.2"));
    assert!(!said.stderr.contains("mpi") && !said.stderr.contains("efficienc"), "{}", said.stderr);
    assert!(job.json("report --from a")["efficiency"]["parallel"].is_null());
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
