//! Regions, loops and operations are counted exactly.

use paradyn_shm::{Kind, Loss, MAX_TEAMS, Want};

use crate::rig::*;

const SOURCE: &str = "constructs.c";

#[test]
fn regions_are_counted_once_each_under_their_outlined_function() {
    for toolchain in [GCC, GXX, CLANG, GCC_ON_LIBOMP] {
        let reading = play(toolchain, SOURCE, "regions");
        assert_eq!(reading.count(Kind::Parallel), 30 + 7 + 21 + 5);
        assert_eq!(reading.durations(Kind::Parallel).len(), 63);
        let nested = reading.rows(Kind::Parallel).filter(|row| row.names.len() == 2);
        assert_eq!(nested.map(|row| row.count).sum::<u64>(), 21);
        let named = reading
            .rows(Kind::Parallel)
            .filter(|row| row.body.as_ref().is_some_and(|file| file.ends_with("/constructs")));
        // clang calls the body of a region whose `if` is false itself.
        assert_eq!(
            named.map(|row| row.count).sum::<u64>(),
            if toolchain == CLANG { 58 } else { 63 }
        );
        assert_eq!(reading.count(Kind::Join), 30 * 2 + 7 * 3 + 21 * 2);
    }
}

#[test]
fn a_region_within_itself_is_counted_each_time_and_timed_once() {
    for toolchain in [GCC, CLANG] {
        let reading = play(toolchain, SOURCE, "recursion");
        assert_eq!(reading.count(Kind::Parallel), 100);
        assert!(reading.counts(Kind::Parallel).len() <= 3);
        assert!(
            reading.rows(Kind::Parallel).all(|row| row.seconds <= reading.said["elapsed"] * 1.01)
        );
        assert_eq!(
            reading.images[0].segment().header().lost(Loss::Intervals),
            100 - MAX_TEAMS as u64
        );
    }
}

#[test]
fn chunks_are_exact_and_a_static_loop_is_one_piece_a_thread() {
    for toolchain in [GCC, GXX, CLANG] {
        for scene in ["dynamic_loops", "guided_loop", "static_loops", "doacross"] {
            let reading = play(toolchain, SOURCE, scene);
            let chunks = reading.count(Kind::Loop) + reading.count(Kind::InlinedLoop);
            assert_eq!(chunks as f64, reading.said["chunks"]);
        }
    }
}

#[test]
fn sections_and_single_run_once_and_are_no_chunks() {
    for toolchain in [GCC, CLANG, GCC_ON_LIBOMP] {
        let reading = play(toolchain, SOURCE, "blocks");
        assert_eq!((reading.count(Kind::Parallel), reading.count(Kind::InlinedLoop)), (2, 0));
        assert!(reading.count(Kind::Barrier) + reading.count(Kind::SingleBarrier) >= 6);
        assert!(reading.count(Kind::SingleBarrier) >= 2);
    }
}

#[test]
fn each_wait_is_one_operation_at_a_site_in_the_program() {
    use Kind::*;
    for toolchain in [GCC, CLANG, GCC_ON_LIBOMP] {
        let reading = play(toolchain, SOURCE, "operations");
        let kinds = [Barrier, Critical, Lock, Taskwait, Taskgroup, Ordered, Mutex, Condition];
        assert_eq!(kinds.map(|kind| reading.count(kind)), [20, 40, 60, 20, 20, 12, 0, 0]);
        for row in [Barrier, Taskwait].into_iter().flat_map(|kind| reading.rows(kind)) {
            assert!(row.call.as_ref().is_some_and(|file| file.ends_with("/constructs")), "{row:?}");
        }
    }
}

#[test]
fn a_cancelled_region_leaves_no_wait_running() {
    for toolchain in [GCC, CLANG] {
        let mut command = command(compile(toolchain, SOURCE, &[]), &["cancellation"]);
        let reading = measure(command.env("OMP_CANCELLATION", "true"));
        assert_eq!(reading.count(Kind::Parallel), 3);
        let waited = reading.seconds(Kind::Barrier) + reading.seconds(Kind::Join);
        assert!(waited <= 3.0 * reading.seconds(Kind::Parallel));
    }
}

#[test]
fn nothing_is_counted_or_timed_unless_it_is_wanted() {
    for toolchain in [GCC, CLANG] {
        let program = compile(toolchain, SOURCE, &[]);
        let run = |want| Job::start(&mut command(&program, &["operations"]), want).finish();
        assert!(run(Want::NOTHING).images[0].rows.is_empty());
        let kinds =
            |want| run(want).images[0].rows.iter().map(|row| row.kind.class()).collect::<Vec<_>>();
        for want in [Want::REGIONS, Want::WAITS, Want::CHUNKS] {
            let classes = kinds(want);
            assert!(!classes.is_empty() && classes.iter().all(|&class| class == want));
        }
    }
}

#[test]
fn regions_of_old_compilers_are_measured() {
    let reading = play(GCC, "ancient.c", "");
    assert_eq!((reading.counts(Kind::Parallel), reading.count(Kind::Join)), (vec![3], 6));
}
