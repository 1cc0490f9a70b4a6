//! Calls, messages and bytes are exactly what the programs say that they made.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use crate::for_each_mpi;
use crate::job::{Job, OPEN_MPI, line, source};

const METRICS: [&str; 4] = ["mpi_calls", "msgs", "msg_bytes_sent", "msg_bytes_recv"];

/// Compares the archive with the files of three ranks, by function and by rank.
fn check(job: &Job) {
    let files =
        [0, 1, 2].map(|rank| fs::read_to_string(job.path(&format!("expected.{rank}"))).unwrap());
    for (column, metric) in METRICS.into_iter().enumerate() {
        let (mut by_call, mut by_rank) = (BTreeMap::new(), Vec::new());
        for file in &files {
            let lines = file.lines().map(|line| Vec::from_iter(line.split(' ')));
            let amounts = lines.map(|words| (words[0], words[column + 1].parse::<u64>().unwrap()));
            let amounts = Vec::from_iter(amounts.filter(|&(_, amount)| amount > 0));
            by_rank.push(amounts.iter().map(|(_, amount)| amount).sum::<u64>());
            amounts
                .into_iter()
                .for_each(|(call, n)| *by_call.entry(call.to_owned()).or_default() += n);
        }
        assert_eq!(job.rows(&format!("{metric} --by SyncObject --depth 2")), by_call, "{metric}");
        let names = ["rank-0", "rank-1", "rank-2"].map(String::from);
        let by_rank = BTreeMap::from_iter(names.into_iter().zip(by_rank));
        assert_eq!(job.rows(&format!("{metric} --by Machine --depth 2")), by_rank, "{metric}");
    }
}

for_each_mpi!(from_c);
fn from_c(mpi: &'static str) {
    let job = Job::of(mpi, "counts.c", "");
    job.run("3 ./app");
    check(&job);
}

for_each_mpi!(from_mpif_h => from_fortran("-DBINDING=77 -fallow-argument-mismatch"));
for_each_mpi!(from_use_mpi => from_fortran("-DBINDING=90"));
for_each_mpi!(from_mpi_f08 => from_fortran("-DBINDING=2008"));
fn from_fortran(mpi: &'static str, flags: &str) {
    let job = Job::of(mpi, "counts.F90", flags);
    job.run("3 ./app");
    check(&job);
    let site = format!("/SyncObject/Message/MPI_Allreduce/*@{}/solver", line("counts.F90", "sum"));
    assert_eq!(job.saved(&format!("mpi_calls '{site}'")).round(), 3.0);
}

#[test]
fn from_debians_mpi4py() {
    let job = Job::new(OPEN_MPI);
    job.run(&format!("3 /usr/bin/python3 {}", source("counts.py").display()));
    check(&job);
}

// The wheel has a module for each library, and asks the loader which functions there are.
for_each_mpi!(from_mpi4pys_wheel);
fn from_mpi4pys_wheel(mpi: &'static str) {
    let job = Job::new(mpi);
    let python = crate::support::python();
    let library = if mpi == OPEN_MPI { "libmpi.so.40" } else { "libmpich.so.12" };
    // Debian's MPICH has another name than the wheel's module asks for.
    let folder = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    std::os::unix::fs::symlink(format!("{folder}/libmpich.so.12"), job.path("libmpi.so.12"))
        .unwrap();
    let settings = format!("MPI4PY_LIBMPI={library} LD_LIBRARY_PATH={}", job.path("").display());
    job.run(&format!("3 env {settings} {} {}", python.display(), source("counts.py").display()));
    check(&job);
}

for_each_mpi!(bytes_are_known_by_pair_size_communicator_and_region);
fn bytes_are_known_by_pair_size_communicator_and_region(mpi: &'static str) {
    let include = format!("-I{}", crate::support::repository("include").display());
    let job = Job::of(mpi, "pairs.c", &include);
    job.run("4 ./app");
    let peers = |what: &str| {
        let shown = job.shown(what);
        let peer = |it: &serde_json::Value| (it["resource"].clone(), it["amount"].clone());
        json!(Vec::from_iter(shown["peers"].as_array().unwrap().iter().map(peer)))
    };
    let rank = |number| format!("/Machine/*/rank-{number}");
    // Within its half, rank 3 is 0 and rank 1 is 1.
    let sent = peers("msg_bytes_sent '/Machine/*/rank-3'");
    assert_eq!(sent, json!([[rank(1), 90.0 * 8.0 + 9.0 * 1024.0 + 65536.0], [rank(0), 40.0]]));
    let received = peers("msg_bytes_recv '/Machine/*/rank-1'");
    assert_eq!(received, json!([[rank(3), 90.0 * 8.0 + 9.0 * 1024.0 + 65536.0], [rank(0), 10.0]]));

    let sizes = &job.shown("msg_bytes_sent /SyncObject/Message/MPI_Send")["sizes"];
    assert_eq!(*sizes, json!({"count": 200, "p50": 8, "p90": 8, "p99": 1024, "max": 65536}));

    let half = format!("2 ranks from main@{}", line("pairs.c", "split"));
    let expected = [(half, 200), ("MPI_COMM_WORLD".to_owned(), 4)];
    assert_eq!(job.rows("msgs --by SyncObject --depth 4"), expected.into());
    assert_eq!(job.saved("msgs '/SyncObject/Message/*/*/MPI_COMM_WORLD'").round(), 4.0);
    assert_eq!(job.saved("msg_bytes_recv /Region/User/ring").round(), 100.0);
}

for_each_mpi!(threads_that_complete_each_others_requests_lose_nothing);
fn threads_that_complete_each_others_requests_lose_nothing(mpi: &'static str) {
    let job = Job::of(mpi, "threads.c", "-fopenmp");
    let said = job.run("1 ./app");
    for metric in ["msg_bytes_sent", "msg_bytes_recv"] {
        assert_eq!(job.saved(metric).round(), said.sum("bytes"));
    }
}

for_each_mpi!(four_ranks_that_each_call_system_are_four_ranks);
fn four_ranks_that_each_call_system_are_four_ranks(mpi: &'static str) {
    let job = Job::of(mpi, "shell.c", "");
    job.run("4 ./app");
    let calls = (0..4).map(|rank| (format!("rank-{rank}"), 4));
    assert_eq!(job.rows("mpi_calls --by Machine --depth 2"), calls.collect());
    let report = job.json("report --from a");
    assert_eq!([&report["ranks"], &report["efficiency"]["processes"]], [4, 4]);
}
