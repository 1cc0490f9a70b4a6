//! Work and span of graphs of known shape, against the program's own clock.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, assert_near, repository};
use crate::{COMPILERS, measure, number, with_program};

/// A thread that loses its processor between two nodes adds time that the program's own readings
/// miss. That can only lengthen a figure, so a run that comes out too long gets another try.
const TRIES: usize = 5;

/// Returns what `tasks` says of `shape`, having checked that it is within 5%.
fn check(sandbox: &Sandbox, threads: u32, shape: &str) -> Value {
    let mut misses = Vec::new();
    for _ in 0..TRIES {
        let (known, measured) = measure(sandbox, threads, "", &format!("./shapes {shape}"));
        let report = format!("{shape} on {threads} threads: {known} came out as {measured}");
        assert_eq!(
            (&measured["tasks"], &measured["caveats"]),
            (&known["tasks"], &json!([])),
            "{report}"
        );
        let ratios =
            ["work", "span"].map(|figure| number(&measured[figure]) / number(&known[figure]));
        assert!(ratios.iter().all(|&ratio| ratio > 0.99), "{report}");
        if ratios.iter().all(|&ratio| ratio < 1.05) {
            return measured;
        }
        misses.push(report);
    }
    panic!("{}", misses.join("\n"));
}

fn check_all(threads: &[u32], shapes: &[&str]) {
    std::thread::scope(|scope| {
        for compiler in COMPILERS {
            let run = move || {
                let sandbox = with_program(compiler, "shapes");
                for &threads in threads {
                    shapes.iter().for_each(|shape| drop(check(&sandbox, threads, shape)));
                }
            };
            std::thread::Builder::new().name(compiler.to_owned()).spawn_scoped(scope, run).unwrap();
        }
    });
}

#[test]
fn a_chain_and_a_fan_have_their_work_and_span_on_any_number_of_threads() {
    check_all(&[1, 4], &["chain", "fan"]);
}

#[test]
fn a_taskwait_tree_and_a_depend_graph_have_theirs() {
    check_all(&[1, 4], &["tree", "wavefront"]);
}

#[test]
fn every_kind_of_dependence_is_an_edge_even_from_a_task_that_has_ended() {
    check_all(&[3], &["finished", "mutexes", "taskwait_depend"]);
}

#[test]
fn tasks_that_the_program_makes_undeferred_are_in_series() {
    check_all(&[1, 3], &["undeferred", "final"]);
}

#[test]
fn taskgroups_taskloops_and_untied_tasks_have_their_spans() {
    check_all(&[1, 2], &["taskgroup", "taskloop", "nogroup", "untied"]);
}

#[test]
fn waits_for_locks_and_serial_time_are_not_work() {
    check_all(&[2], &["locked", "steps"]);
}

#[test]
fn chunks_sections_and_nested_regions_have_their_spans() {
    check_all(&[2], &["dynamic", "sections", "nested"]);
}

#[test]
fn the_critical_path_is_split_between_the_constructs_on_it() {
    let source = std::fs::read_to_string(repository("tests/task_graph/programs/shapes.c")).unwrap();
    let line_before = |text| source.lines().position(|line| line.contains(text)).unwrap();
    let place = |text| format!("shapes.c:{}", line_before(text));
    for compiler in COMPILERS {
        let measured = check(&with_program(compiler, "shapes"), 3, "taskgroup");
        let path = measured["critical_path"].as_array().unwrap();
        let at = |text| {
            let is_there =
                |row: &&Value| row["construct"].as_str().unwrap().ends_with(&place(text));
            path.iter().find(is_there).unwrap_or_else(|| panic!("no {}: {measured}", place(text)))
        };
        let (beside, on) = (at("outside = task(5)"), at("grandchild = task(3)"));
        assert_eq!((number(&beside["share"]), &on["time"]), (0.0, &on["work"]));
        assert_has(on["construct"].as_str().unwrap(), &["/Region/OpenMP/taskgroup@"]);
        assert_near(path.iter().map(|row| number(&row["share"])).sum(), 1.0, 1e-6);
    }
}

#[test]
fn the_processes_of_a_job_run_side_by_side() {
    let sandbox = with_program("gcc", "shapes");
    let both = "sh -c './shapes fan >/dev/null & ./shapes chain; wait'";
    let (chain, job) = measure(&sandbox, 8, "", both);
    assert_eq!((&job["tasks"], &job["regions"]), (&json!(18), &json!(2)));
    assert!(number(&job["span"]) > 0.99 * number(&chain["span"]), "{job}");
    assert!(number(&job["work"]) > number(&chain["work"]) + 0.95, "{job}");
    assert_near(sandbox.total("task_graph --from out"), number(&job["work"]), 1e-3);
}

#[test]
fn memory_does_not_grow_with_the_number_of_tasks() {
    // libomp itself keeps every address, so only GCC's runtime can show what we keep of them.
    for (compiler, shape) in [("gcc", "chain"), ("gcc", "tree"), ("clang-19", "fan")] {
        let sandbox = with_program(compiler, "many");
        let peak = |tasks: u32| {
            let (own, measured) = measure(&sandbox, 2, "", &format!("./many {shape} {tasks}"));
            assert_eq!((&measured["tasks"], &measured["caveats"]), (&json!(tasks), &json!([])));
            number(&own["peak_bytes"])
        };
        let (few, many) = (peak(100_000), peak(300_000));
        assert!(many < few + 2e6 && many < 50e6, "{compiler}, {shape}: {few}, then {many} bytes");
    }
}
