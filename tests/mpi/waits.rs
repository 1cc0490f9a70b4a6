//! Time in MPI: where it is, who it is for, and that it is counted once.

use crate::for_each_mpi;
use crate::job::{Job, MPICH, line};
use crate::support::clock::assert_timed;
use crate::support::eventually;

/// A rank's own clock also sees the moments in which it is set aside just outside a call.
#[track_caller]
fn assert_time(measured: f64, own: f64) {
    assert_timed(measured, own, 0.03 + 0.05 * own);
}

for_each_mpi!(a_wait_has_its_site_its_length_and_the_rank_that_was_late);
fn a_wait_has_its_site_its_length_and_the_rank_that_was_late(mpi: &'static str) {
    let job = Job::of(mpi, "waits.c", "-pthread");
    let said = job.run("3 ./app");
    let at = |call, tag| format!("'/SyncObject/Message/{call}/main@{}'", line("waits.c", tag));
    for (call, tag, late) in [("MPI_Recv", "any", 2), ("MPI_Waitall", "requests", 1)] {
        let shown = job.shown(&format!("sync_wait {}", at(call, tag)));
        assert_time(shown["total"].as_f64().unwrap(), said.sum(tag));
        assert_eq!(shown["culprits"][0]["resource"], format!("/Machine/*/rank-{late}"));
        assert_time(shown["culprits"][0]["amount"].as_f64().unwrap(), said.sum(tag));
    }
    // Nothing says which of two ranks came last.
    let doubtful = job.shown(&format!("sync_wait {}", at("MPI_Waitall", "both")));
    assert_time(doubtful["total"].as_f64().unwrap(), said.sum("both"));
    assert_eq!(doubtful["culprits"], serde_json::json!([]));

    // The reduction's operator sleeps on a condition variable.
    assert!(said.sum("slept") >= 0.1);
    assert_time(job.saved(&format!("mpi_time {}", at("MPI_Reduce", "reduce"))), said.sum("reduce"));

    // Open MPI's helper threads wait for locks, the longer the busier the machine is.
    let for_locks = job.shown("sync_wait /SyncObject/Lock")["total"].as_f64().unwrap_or(0.0);
    assert_time(job.saved("sync_wait") - for_locks, job.saved("mpi_time"));

    // The ranks do nothing but sleep and spin. Open MPI yields, and may get no core at all.
    let [waiting, own] = ["[waiting]", "app"]
        .map(|code| job.shown(&format!("cpu '/Code/{code}'"))["total"].as_f64().unwrap_or(0.0));
    let rows = job.shown("cpu --by Code --depth 1 --limit 0");
    let is_mpis = |row: &&serde_json::Value| row["name"].as_str().unwrap().starts_with("libmpi");
    let rows = rows["rows"].as_array().unwrap().iter();
    let in_library: f64 = rows.filter(is_mpis).filter_map(|row| row["total"].as_f64()).sum();
    assert!(
        (waiting > 0.0 || mpi != MPICH) && own + in_library < 0.03 + 0.1 * waiting,
        "{waiting} {own} {in_library}"
    );
}

for_each_mpi!(a_call_in_progress_counts_from_a_late_enable);
fn a_call_in_progress_counts_from_a_late_enable(mpi: &'static str) {
    let job = Job::of(mpi, "held.c", "");
    let launcher = job.launcher(&format!("--no-consult -- {}", job.mpirun("2 ./app")));
    let mut run = job.start("run", launcher);
    eventually("the ranks", || job.path("ready").exists().then_some(()));
    for metric in ["mpi_time", "msg_bytes_recv"] {
        job.text(&format!("enable {metric}"));
    }
    job.until("show mpi_time /SyncObject/Message/MPI_Wait", |it| it["total"].as_f64() > Some(0.2));
    job.touch("go");
    assert!(run.wait().success());
    // Its request was made before anything was wanted.
    assert_eq!(job.saved("msg_bytes_recv /SyncObject/Message/MPI_Irecv").round(), 12.0);
    assert!(job.json("report --from a")["efficiency"]["parallel"].is_null());
}

for_each_mpi!(an_enable_within_a_skipped_call_gives_no_figure_until_that_ends_and_then_exact_ones);
fn an_enable_within_a_skipped_call_gives_no_figure_until_that_ends_and_then_exact_ones(
    mpi: &'static str,
) {
    let job = Job::of(mpi, "rapid.c", "");
    let launcher = job.launcher(&format!("--no-consult -- {}", job.mpirun("2 ./app")));
    let mut run = job.start("run", launcher);
    eventually("the ranks", || job.path("ready").exists().then_some(()));
    for metric in ["msg_bytes_recv", "mpi_time"] {
        job.text(&format!("enable {metric}"));
    }
    job.until("show mpi_time", |it| it["notes"].to_string().contains("before the enable"));
    job.assert_missing_until("mpi_time", "go");
    job.touch("again");
    assert!(run.wait().success());
    assert_eq!(job.saved("msg_bytes_recv").round(), 2.0 * 100.0 * 4.0);
}
