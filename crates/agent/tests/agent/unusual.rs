//! Both runtimes give the program's figures, whatever they do of their own.

use paradyn_shm::Kind;

use crate::rig::*;

const SOURCE: &str = "unusual.c";

#[test]
fn teams_are_no_regions_and_the_serial_time_before_them_is_no_wait() {
    for toolchain in [GCC, CLANG] {
        let reading = play(toolchain, SOURCE, "teams");
        assert_eq!(reading.count(Kind::Parallel) as f64, reading.said["regions"]);
        let at_most = 2.0 * (reading.said["first"] + reading.said["second"]);
        assert!(reading.seconds(Kind::Join) <= at_most, "{}", reading.seconds(Kind::Join));
    }
}

#[test]
fn the_runtimes_helper_threads_open_no_region_and_do_not_wait() {
    for toolchain in [GCC, CLANG] {
        let reading = play(toolchain, SOURCE, "target");
        let kinds = [Kind::Parallel, Kind::Join, Kind::Barrier];
        assert_eq!(kinds.map(|kind| reading.count(kind)), [0; 3]);
    }
}

#[test]
fn a_wait_for_an_earlier_iteration_is_timed() {
    for toolchain in [GCC, CLANG, GCC_ON_LIBOMP] {
        let reading = play(toolchain, SOURCE, "doacross");
        assert_near(reading.seconds(Kind::Ordered), reading.said["waited"]);
    }
}

#[test]
fn a_program_that_asks_which_runtime_it_has_is_told_the_truth() {
    for (toolchain, has_libomp) in [(GCC, 0.0), (CLANG, 1.0)] {
        assert_eq!(play(toolchain, SOURCE, "probe").said["libomp"], has_libomp);
    }
}

#[test]
fn a_program_without_a_runtime_can_call_the_wrapper_that_it_finds() {
    let mut job = Job::start(&mut command(compile(&["gcc"], "hopeful.c", &[]), &[]), totals());
    assert!(job.wait().success());
    assert_eq!(job.said["passes"], 1.0);
}
