//! Enabling and disabling in the middle of a long region and a long wait.

use std::time::{Duration, Instant};

use crate::program::{Program, RUNTIMES, assert_count};
use crate::support::eventually;

#[test]
fn a_region_and_a_wait_in_progress_count_only_while_they_are_enabled() {
    for compiler in RUNTIMES {
        let app = Program::build(compiler, "held.c");
        let mut run = app.start("run", app.launcher("--no-consult -- ./app"));
        eventually("the wait", || app.path("waiting").exists().then_some(()));
        let metrics = ["region_time", "sync_wait"];
        let mut enabled = Duration::ZERO;
        for spell in [1.0, 2.0] {
            std::thread::sleep(Duration::from_millis(400));
            let start = Instant::now();
            metrics.iter().for_each(|metric| drop(app.text(&format!("enable {metric}"))));
            for metric in metrics {
                app.until(&format!("show {metric}"), |s| s["total"].as_f64() > Some(0.4 * spell));
            }
            if spell == 2.0 {
                app.text("enable region_calls");
                app.touch("release");
                eventually("the short regions", || run.stdout().contains("done").then_some(()));
            }
            metrics.iter().for_each(|metric| drop(app.text(&format!("disable {metric}"))));
            enabled += start.elapsed();
        }
        app.touch("end");
        assert_eq!(run.wait().code(), Some(7));

        assert_count(app.saved("region_calls"), 200.0);
        for metric in metrics {
            let shown = app.shown(&format!("{metric} {}", app.region("long")));
            let [total, measured] = ["total", "measured"].map(|name| shown[name].as_f64().unwrap());
            assert!(total > 0.8 && total < measured.max(enabled.as_secs_f64()) * 1.05, "{shown}");
        }
        // The gap between the two spells is missing, not zero.
        let states = app.shown("sync_wait")["states"].as_array().unwrap().clone();
        let spells = states.split(|state| state == "missing").filter(|spell| !spell.is_empty());
        assert_eq!(spells.count(), 2, "{states:?}");
    }
}

#[test]
fn an_enable_within_a_skipped_region_gives_no_figure_until_that_ends_and_then_exact_ones() {
    for compiler in RUNTIMES {
        let app = Program::build(compiler, "rapid.c");
        let mut run = app.start("run", app.launcher("--no-consult -- ./app"));
        eventually("the wait", || app.path("waiting").exists().then_some(()));
        let counts = [("region_calls", 200.0), ("omp_tasks", 400.0), ("sync_ops", 800.0)];
        counts.iter().for_each(|(metric, _)| drop(app.text(&format!("enable {metric}"))));
        app.text("enable sync_wait");
        app.assert_missing_until("sync_wait", "release");
        app.touch("again");
        assert!(run.wait().success());
        counts.iter().for_each(|&(metric, count)| assert_count(app.saved(metric), count));
    }
}
