//! Explicit tasks still work, and are counted and timed.

use paradyn_shm::{Kind, Loss};

use crate::rig::*;

const SOURCE: &str = "tasks.cpp";

#[test]
fn every_form_of_task_gets_its_data_and_is_counted_once() {
    for toolchain in [GXX, CLANGXX] {
        for scene in ["tree", "untied", "data", "loops", "reductions", "dependences", "detached"] {
            let reading = play(toolchain, SOURCE, scene);
            assert_eq!(reading.count(Kind::Task) as f64, reading.said["tasks"]);
            assert_eq!(reading.durations(Kind::Task).len() as f64, reading.said["tasks"]);
        }
    }
}

#[test]
fn a_task_that_runs_within_a_barrier_is_not_waiting() {
    for toolchain in [GXX, CLANGXX] {
        let reading = play(toolchain, SOURCE, "within_barrier");
        let (shorter, longer) = (reading.said["shorter"], reading.said["longer"]);
        assert_near(reading.seconds(Kind::Task), shorter + longer);
        assert_near(reading.seconds(Kind::Join), longer - shorter);
        let durations = reading.durations(Kind::Task);
        assert_near(durations[0], shorter);
        assert_near(durations[1], longer);
        let slowest = reading.rows(Kind::Task).max_by(|a, b| a.seconds.total_cmp(&b.seconds));
        assert_eq!(reading.culprit(Kind::Parallel), slowest.map(|row| row.tid.into()));
    }
}

#[test]
fn tasks_nested_too_deeply_still_run_and_are_counted_as_lost() {
    for toolchain in [GXX, CLANGXX] {
        let reading = play(toolchain, SOURCE, "deep");
        let lost = reading.images[0].segment().header().lost(Loss::Intervals);
        assert_eq!(reading.count(Kind::Task) + lost, 6000);
        assert_eq!(reading.durations(Kind::Parallel).len(), 2);
    }
}
