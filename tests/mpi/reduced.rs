//! Breakdowns that real daemons reduce, as they do for thousands of ranks.

use std::collections::BTreeMap;

use crate::job::{Job, OPEN_MPI};

const CALLS: &str = "mpi_calls /SyncObject/Message/MPI_Iprobe --by Machine --depth 2";

fn planted(calls: u64) -> BTreeMap<String, u64> {
    let of = |rank| rank + if rank == 5 { 10 * calls } else { calls };
    (0..8).map(|rank| (format!("rank-{rank}"), of(rank))).collect()
}

#[test]
fn each_rank_keeps_its_exact_total_in_each_phase_and_the_outlier_is_named() {
    let job = Job::of(OPEN_MPI, "bursts.c", "");
    let pair = "-e 'mpi_calls by Machine@/SyncObject/Message/MPI_Iprobe'";
    let line = format!("--tunable reduce_from_ranks=8 {pair} -- {}", job.mpirun("8 ./app"));
    let mut run = job.start("run", job.launcher(&line));
    let first = planted(100).values().sum::<u64>() as f64;
    job.until(&format!("show {CALLS}"), |shown| {
        shown["total"].as_f64().map(f64::round) == Some(first)
    });
    job.until("report", |report| report["efficiency"]["processes"] == 8);
    job.text("phase start second");
    job.until(&format!("show {CALLS} --phase second"), |shown| shown["total"] == 0.0);
    job.touch("go");
    assert!(run.wait().success());

    assert_eq!(job.rows(&format!("{CALLS} --phase start")), planted(100));
    assert_eq!(job.rows(&format!("{CALLS} --phase second")), planted(200));
    let shown = job.shown(&format!("{CALLS} --phase second --limit 2"));
    let (summary, rows) = (&shown["summary"], shown["rows"].as_array().unwrap());
    assert_eq!((rows.len(), &summary["count"]), (2, &8.into()));
    assert_eq!(summary["outliers"][0]["resource"], rows[0]["resource"]);
    assert_eq!(rows[0]["name"], "rank-5");

    // An ordinary rank's burst is spread over the spell that it fell in.
    let buckets = rows[1]["buckets"].as_array().unwrap().iter();
    let busy = buckets.filter(|rate| rate.as_f64() > Some(0.0)).count() as f64;
    assert!(busy * rows[1]["width"].as_f64().unwrap() >= 1.0, "{}", rows[1]);
}
