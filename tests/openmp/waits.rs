//! Planted waits, against the program's own clock.

use crate::for_each_compiler;
use crate::program::{Program, assert_blames, assert_count, assert_within};
use crate::support::clock::patiently;

const PASSES: f64 = 4.0;

for_each_compiler!(waits_are_within_five_percent_and_blame_the_late_thread);

fn waits_are_within_five_percent_and_blame_the_late_thread(compiler: &str, ending: &str) {
    let mut app = Program::build(compiler, &format!("waits.{ending}"));
    let crossed = format!("-e sync_wait@{},/Machine/*/*/thread-1", app.region("with task"));
    let enables = "-e sync_wait -e sync_ops -e region_time -e omp_task_time";
    let mut launcher = app.launcher(&format!("--no-consult {enables} {crossed} -- ./app"));
    app.finish(launcher.env_remove("OMP_WAIT_POLICY"));

    // Workers are idle after each of these regions for half as long again, which must not count.
    for (tag, late) in [("late worker", "thread-1"), ("late opener", "thread-0")] {
        let (name, end) = (tag.replace(' ', "_"), app.sync_object("Barrier", tag));
        assert_within(5.0, app.saved(&format!("sync_wait {end}")), app.own(&name));
        assert_within(5.0, app.saved(&format!("sync_wait {}", app.region(tag))), app.own(&name));
        assert_blames(&app.shown(&format!("sync_wait {end}")), late);

        let region = app.shown(&format!("region_time {}", app.region(tag)));
        let elapsed = app.each(&format!("{name}_elapsed"));
        assert_within(5.0, region["total"].as_f64().unwrap(), elapsed.iter().sum());
        assert_count(assert_blames(&region, late), PASSES);
        let percentiles = &region["percentiles"];
        assert_count(percentiles["count"].as_f64().unwrap(), PASSES);
        let longest = elapsed.into_iter().fold(0.0, f64::max);
        assert_within(10.0, percentiles["max"].as_f64().unwrap(), longest);
    }

    for (group, tag) in [("Barrier", "barrier"), ("Lock", "lock"), ("Lock", "critical")] {
        let shown = app.shown(&format!("sync_wait {}", app.sync_object(group, tag)));
        let waited = shown["total"].as_f64().unwrap_or_else(|| panic!("{tag}: {shown}"));
        assert_within(5.0, waited, app.own(tag));
        assert!(assert_blames(&shown, "thread-1") > waited / 2.0, "{shown}");
    }
    let barrier = app.sync_object("Barrier", "barrier");
    assert_count(app.saved(&format!("sync_ops {barrier}")), 2.0 * PASSES);

    assert_within(5.0, app.saved("sync_wait /SyncObject/Taskwait"), app.own("taskwait"));
    assert_within(5.0, app.saved("omp_task_time"), app.own("task"));
    let around_task = app.saved(&crossed.replace("-e sync_wait@", "sync_wait "));
    assert!(
        around_task < app.own("task") / 2.0,
        "running a task counted as {around_task} s of waiting"
    );
}

#[test]
fn pthread_waits_count_and_a_program_without_openmp_has_no_regions() {
    patiently(|| {
        let mut app = Program::build_with("gcc", "threads.c", &["-g", "-pthread"]);
        app.run("-- ./app");
        for (group, tag) in [("Lock", "mutex"), ("Condition", "condition"), ("Barrier", "barrier")]
        {
            let focus = format!("/SyncObject/{group}/main@{}", app.line(tag));
            assert_within(5.0, app.saved(&format!("sync_wait {focus}")), app.own(tag));
        }
        assert_blames(
            &app.shown(&format!("sync_wait {}", app.sync_object("Lock", "mutex"))),
            "thread-1",
        );
        assert_within(0.001, app.saved("sync_wait /Region/[outside]"), app.saved("sync_wait"));
        assert_eq!(app.saved("region_time"), 0.0);
        assert_eq!(app.json("report --from a")["unavailable"], serde_json::json!([]));
    });
}
