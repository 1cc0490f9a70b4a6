//! Exact counts by region, task and chunk.

use std::fs;

use crate::support::{Sandbox, assert_has, finish, succeed};
use crate::{FAULTS, assert_within_1_percent, reach, reason, rows, run_line, totals, with_pages};

const COMPILERS: [&str; 2] = ["gcc", "clang-19"];

#[test]
fn page_faults_land_in_the_regions_that_had_them() {
    for compiler in COMPILERS {
        let sandbox = with_pages(Sandbox::unprivileged(), compiler);
        let uneven = "/Region/OpenMP/uneven@*";
        let pairs = ["FAULTS* by Region", &format!("FAULTS* by Machine@{uneven}")];
        assert_eq!(sandbox.text(&run_line(&pairs, "", "regions")), "2\n", "one counter a thread");

        let by_thread = rows(&sandbox, &format!("{FAULTS} '{uneven}' --by Machine --from a"));
        let by_thread = ["thread-0", "thread-1"].map(|name| totals(&by_thread, name)[0]);
        assert_within_1_percent(&by_thread, &[10_000, 20_000]);
        let rows = rows(&sandbox, &format!("{FAULTS} --by Region --from a"));
        assert_within_1_percent(&totals(&rows, "/User/"), &[8000, 38_000]);
        assert_within_1_percent(&totals(&rows, "uneven@"), &[30_000]);
        assert_within_1_percent(&totals(&rows, "chunks@"), &[27_000, 31_000]);
        assert_within_1_percent(&totals(&rows, "tasks@"), &[24_000, 24_000]);
        // The loader's faults lie outside too.
        let outside = totals(&rows, "[outside]")[0];
        assert!((9000.0..10_000.0).contains(&outside), "{rows:?}");
        let in_regions = sandbox.total(&format!("{FAULTS} --from a")) - outside;
        assert_within_1_percent(&[in_regions], &[93_000]);
        let shown = sandbox.text(&format!("show {FAULTS} --by Region --from a"));
        assert_has(&shown, &["Counting by region cost the program's threads"]);
    }
}

#[test]
fn each_chunk_and_task_of_the_graph_has_its_own_count() {
    for compiler in COMPILERS {
        let sandbox = with_pages(Sandbox::new(), compiler);
        let pairs = ["task_graph", "FAULTS* by Region"];
        sandbox.text(&run_line(&pairs, "--tunable task_graph_nodes=1000", "regions"));
        let column = |format: &str| {
            let table = sandbox.text(&format!("export --from a --format {format} -o -"));
            let mut cells = table.lines().map(|row| row.rsplit(',').next().unwrap());
            assert_eq!(cells.next(), Some(FAULTS));
            let mut counts = Vec::from_iter(cells.map(|cell| cell.parse::<f64>().expect(&table)));
            counts.sort_by(f64::total_cmp);
            counts
        };
        assert_within_1_percent(&column("chunks"), &[2000, 3000, 4000, 5000, 6000, 7000]);
        assert_within_1_percent(&column("tasks"), &[3000, 5000, 7000, 9000]);
    }
}

#[test]
fn a_region_in_progress_counts_from_the_enable_and_descriptors_go_with_the_disable() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    let mut run = sandbox.live(&run_line(&[], "", "steps"));
    let pair = format!("{FAULTS} /Region/User/long");
    reach(&sandbox, 1);
    sandbox.text(&format!("enable {pair}"));
    sandbox.touch("go-1");
    reach(&sandbox, 2);
    sandbox.until(&format!("show {pair}"), |shown| shown["total"].as_f64() >= Some(10_000.0));
    sandbox.touch("go-2");
    reach(&sandbox, 3);
    sandbox.text(&format!("disable {pair}"));
    sandbox.until("status", |status| {
        let mut sources = status["daemons"][0]["sources"].as_array().unwrap().iter();
        sources.any(|source| source["name"] == "PAPI" && source["state"] == "idle")
    });
    sandbox.touch("go-3");
    assert!(run.wait().success());
    assert_eq!(run.stdout(), "1\n0\n");
    assert_within_1_percent(&[sandbox.total(&format!("{pair} --from a"))], &[15_000]);
}

#[test]
fn a_descriptor_that_the_program_reuses_is_left_alone_and_a_child_keeps_none() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    let said = sandbox.text(&run_line(&["FAULTS* by Region"], "", "closer"));
    assert_eq!(said, "held 1, child 0, offset 0, low 0\n");
    let rows = rows(&sandbox, &format!("{FAULTS} --by Region --from a"));
    assert_within_1_percent(&totals(&rows, "/User/"), &[5000, 6000]);
    assert_has(&reason(&sandbox, FAULTS), &["closed descriptors that were not its own"]);
}

#[test]
fn a_program_without_the_agent_has_no_count_in_any_region() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    fs::write(sandbox.path("still.c"), "int main(void) { return 0; }").unwrap();
    succeed(sandbox.command("cc").args(["-static", "-o", "pages", "still.c"]));
    sandbox.text(&run_line(&["FAULTS*@/Region/User/*"], "", ""));
    assert!(sandbox.json(&format!("show {FAULTS} '/Region/User/*' --from a"))["total"].is_null());
    assert_has(&reason(&sandbox, FAULTS), &["linked statically"]);
}

#[test]
fn what_a_killed_process_counted_last_is_in_its_region_or_unknown_and_never_outside() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    finish(&mut sandbox.fe(&run_line(&["FAULTS* by Region"], "", "killed")));
    let rows = rows(&sandbox, &format!("{FAULTS} --by Region --from a"));
    let sum = |part| totals(&rows, part).iter().sum::<f64>();
    assert_within_1_percent(&totals(&rows, "whole"), &[5000]);
    assert!(sum("cut short") + sum("[unknown]") >= 6000.0 && sum("[outside]") < 1000.0, "{rows:?}");
}

#[test]
fn counting_goes_on_after_an_exec_and_leaves_the_program_most_of_its_descriptors() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    assert_eq!(sandbox.text(&run_line(&["FAULTS* by Region"], "", "exec")), "16\n");
    let rows = rows(&sandbox, &format!("{FAULTS} --by Region --from a"));
    assert_within_1_percent(&totals(&rows, "first"), &[5000]);
    assert!(totals(&rows, "/OpenMP/")[0] >= 16.0 * 500.0, "{rows:?}");
    assert!(sandbox.total(&format!("{FAULTS} --from a")) >= 25_000.0);
    assert_has(&reason(&sandbox, FAULTS), &["ulimit -n"]);
}
