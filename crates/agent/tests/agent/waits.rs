//! Waits take as long as the program's own clock says, and are blamed on the right thread.

use std::thread::sleep;
use std::time::{Duration, Instant};

use paradyn_shm::{Kind, State, Want};

use crate::rig::*;

const SOURCE: &str = "waits.c";

fn check(scene: &str, kind: Kind, has_culprit: bool) -> [Reading; 2] {
    [GCC, CLANG].map(|toolchain| {
        let reading = play(toolchain, SOURCE, scene);
        assert_near(reading.seconds(kind), reading.said["waited"]);
        assert_near(*reading.durations(kind).last().unwrap(), reading.said["waited"]);
        assert_eq!(reading.culprit(kind), has_culprit.then_some(reading.said["culprit"]));
        reading
    })
}

#[test]
fn the_end_of_a_region_is_a_wait_for_the_last_to_arrive_and_serial_time_is_none() {
    for scene in ["late_worker", "late_opener"] {
        for reading in check(scene, Kind::Join, true) {
            assert_eq!(reading.culprit(Kind::Parallel), Some(reading.said["culprit"]));
            // The runtime starts within the program's figure, and perhaps before the region.
            assert!(reading.seconds(Kind::Parallel) <= reading.said["elapsed"] * 1.01);
            assert!(reading.seconds(Kind::Parallel) >= 0.2);
            assert_eq!(reading.count(Kind::Condition) + reading.count(Kind::Mutex), 0);
        }
    }
}

#[test]
fn a_worker_that_sits_out_regions_does_not_wait_meanwhile() {
    for toolchain in [GCC, CLANG] {
        let reading = play(toolchain, SOURCE, "shrinking_team");
        assert_near(reading.seconds(Kind::Join), reading.said["waited"]);
    }
}

#[test]
fn the_waits_of_brief_regions_end_with_them() {
    for toolchain in [GCC, CLANG] {
        let mut command = command(compile(toolchain, SOURCE, &[]), &["brief_regions"]);
        // Workers that spin through the serial time start at once.
        let reading = measure(command.envs([("GOMP_SPINCOUNT", "20000"), ("KMP_BLOCKTIME", "1")]));
        assert_eq!((reading.count(Kind::Join), reading.durations(Kind::Join).len()), (2000, 2000));
        let regions = reading.seconds(Kind::Parallel);
        assert!(reading.rows(Kind::Join).all(|row| 0.0 < row.seconds && row.seconds <= regions));
    }
}

#[test]
fn barriers_blame_the_last_to_arrive() {
    check("barrier", Kind::Barrier, true);
    check("thread_barrier", Kind::ThreadBarrier, true);
}

#[test]
fn locks_blame_their_holder() {
    check("critical", Kind::Critical, true);
    check("ordered", Kind::Ordered, true);
    check("lock", Kind::Lock, true);
    check("mutex", Kind::Mutex, true);
}

#[test]
fn waits_for_tasks_and_conditions_are_timed() {
    check("taskwait", Kind::Taskwait, false);
    check("taskgroup", Kind::Taskgroup, false);
    check("condition", Kind::Condition, false);
}

fn start_paused(toolchain: Toolchain, want: Want) -> Job {
    let mut job = Job::start(&mut command(compile(toolchain, SOURCE, &[]), &["paused"]), want);
    job.listen();
    while state_of(&job, "worker", None).1 != Some(Kind::Join) {
        sleep(Duration::from_millis(1));
    }
    job
}

/// A thread's state, as last set or as logged for `tick`, and the kind of its node.
fn state_of(job: &Job, who: &str, tick: Option<u64>) -> (State, Option<Kind>) {
    let reading = job.read();
    let segment = reading.images[0].segment();
    let is_it = |slot: &&paradyn_shm::Slot| f64::from(slot.occupant().tid) == job.said[who];
    let slot = segment.slots().map(|(_, slot)| slot).find(is_it).unwrap();
    let logged = |tick| job.agent.folder().with_control(|c| slot.history(segment, c).at(tick));
    let state = tick.map_or(slot.state(), |tick| logged(tick).unwrap().unwrap());
    (state, state.node().and_then(|node| segment.get(node)?.kind()))
}

#[test]
fn enabling_within_a_region_and_a_wait_counts_from_then_on() {
    for toolchain in [GCC, CLANG] {
        let mut job = start_paused(toolchain, Want::NOTHING);
        sleep(Duration::from_millis(150));
        let before = Instant::now();
        job.want(totals());
        sleep(Duration::from_millis(100));
        let within = job.read();
        job.go_on();
        let most = before.elapsed().as_secs_f64();
        sleep(Duration::from_millis(100));
        let after = job.read();
        for kind in [Kind::Parallel, Kind::Join] {
            assert!(0.099 <= within.seconds(kind) && within.seconds(kind) <= after.seconds(kind));
            assert!(after.rows(kind).all(|row| row.seconds <= most * 1.01));
        }
        assert!(after.durations(Kind::Parallel).is_empty());
    }
}

#[test]
fn a_wait_that_ended_while_nothing_was_wanted_adds_nothing_later() {
    for toolchain in [GCC, CLANG] {
        for at_first in [Want::NOTHING, totals()] {
            let mut job = start_paused(toolchain, at_first);
            sleep(Duration::from_millis(100));
            job.want(Want::NOTHING);
            job.go_on();
            job.want(totals());
            let baseline = job.read().seconds(Kind::Join);
            sleep(Duration::from_millis(100));
            job.go_on();
            let reading = job.read();
            let grown = reading.seconds(Kind::Join) - baseline;
            assert!((0.0..=2.0 * reading.seconds(Kind::Parallel)).contains(&grown), "{grown}");
        }
    }
}

#[test]
fn the_ring_tells_what_each_thread_was_doing() {
    for toolchain in [GCC, CLANG] {
        let mut job = start_paused(toolchain, Want::NOTHING);
        job.want(Want::STATES);
        let now = |job: &Job| job.agent.folder().with_control(|control| control.clock().now()).ok();
        let within = now(&job);
        job.go_on();
        let between = now(&job);
        // The worker logs its wait only at its next region, so ask both before and after that.
        for _ in 0..2 {
            assert_eq!(state_of(&job, "opener", within).1, Some(Kind::Parallel));
            let (state, kind) = state_of(&job, "worker", within);
            assert_eq!(
                (state.opener().map(f64::from), kind),
                (Some(job.said["opener"]), Some(Kind::Join))
            );
            assert_eq!(state_of(&job, "opener", between).0, State::default());
            assert_eq!(state_of(&job, "worker", between).0, State::IDLE);
            job.go_on();
        }
    }
}
