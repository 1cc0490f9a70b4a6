//! CPU time in regions, in workers' callers, and in spinning.

use crate::program::{Program, RUNTIMES, assert_within};
use crate::support::clock::patiently;

const OPTIONS: &str = "--no-consult --tunable sample_rate=997";

#[test]
fn cpu_is_split_by_region_and_workers_count_for_the_callers_of_theirs() {
    patiently(|| {
        for compiler in RUNTIMES {
            let mut app = Program::build(compiler, "sampled.c");
            let in_region = format!("'cpu by Code@/Region/OpenMP/*@{}'", app.line("shared"));
            let pairs = "-e 'cpu by Region' -e 'cpu_inclusive by Code' -e 'cpu by Calls'";
            app.run(&format!("{OPTIONS} {pairs} -e {in_region} -- ./app"));
            let [serial, shared, delegated] = ["serial", "shared", "delegated"].map(|n| app.own(n));

            assert_within(10.0, app.saved(&format!("cpu {}", app.region("shared"))), shared);
            assert_within(10.0, app.saved(&format!("cpu {}", app.region("delegated"))), delegated);
            assert_within(15.0, app.saved("cpu /Region/[outside]"), serial);
            assert_within(
                10.0,
                app.saved(&format!("cpu /Code/app,{}", app.region("shared"))),
                shared,
            );

            let inclusive =
                |function: &str| app.saved(&format!("cpu_inclusive /Code/app/{function}"));
            assert_within(10.0, inclusive("first"), app.own("first"));
            assert_within(10.0, inclusive("second"), app.own("second"));
            assert_within(10.0, inclusive("main"), serial + shared + delegated);

            // Both threads of a team take one path through the call tree.
            let calls = app.shown("cpu --by Calls");
            let path = "/main (app)/second (app)/shared (app)/work (app)";
            let rows = calls["rows"].as_array().unwrap().iter();
            let row =
                rows.into_iter().find(|row| row["resource"].as_str().unwrap().ends_with(path));
            let seconds = row.and_then(|row| row["total"].as_f64());
            assert_within(10.0, seconds.unwrap_or_else(|| panic!("{calls}")), app.own("second"));
        }
    });
}

#[test]
fn spinning_is_waiting_and_shows_as_such_under_code() {
    patiently(|| {
        for compiler in RUNTIMES {
            let mut app = Program::build(compiler, "spinning.c");
            let mut launcher =
                app.launcher(&format!("{OPTIONS} -e sync_wait -e 'cpu by Code' -- ./app"));
            app.finish(launcher.env("OMP_WAIT_POLICY", "active").env("KMP_USE_YIELD", "0"));

            let barrier = app.sync_object("Barrier", "barrier");
            assert_within(5.0, app.saved(&format!("sync_wait {barrier}")), app.own("waited"));
            assert_within(15.0, app.saved("cpu /Code/[waiting]"), app.own("cpu"));
            assert!(app.saved("cpu") >= app.own("cpu"));
        }
    });
}
