//! Exact counts of regions, tasks and chunks.

use crate::for_each_compiler;
use crate::program::{CLANG, Program, assert_count, assert_within};
use crate::support::{assert_has, succeed};

for_each_compiler!(regions_tasks_and_chunks_are_counted_exactly);

fn regions_tasks_and_chunks_are_counted_exactly(compiler: &str, ending: &str) {
    let mut app = Program::build(compiler, &format!("counts.{ending}"));
    app.run("--no-consult -e region_calls -e region_time -e omp_tasks -e omp_chunks -- ./app");
    assert_eq!(app.own("done"), 2000.0 + 564.0 + 2002.0);
    let count = |metric: &str, tag| app.saved(&format!("{metric} {}", app.region(tag)));

    let calls = [("plain", 1000.0), ("outer", 10.0), ("inner", 20.0), ("tasks", 1.0)];
    calls.iter().for_each(|&(tag, calls)| assert_count(count("region_calls", tag), calls));
    assert_count(app.saved("region_calls"), 1033.0);
    assert_count(app.saved("region_calls /Machine/*/*/thread-0"), 1023.0);

    assert_count(app.saved("omp_tasks"), 508.0);
    assert_count(count("omp_tasks", "tasks"), 508.0);

    let (dynamic, guided) = (1000_f64 / 7.0, guided_chunks(compiler));
    assert_count(count("omp_chunks", "dynamic"), dynamic.ceil());
    assert_count(count("omp_chunks", "guided"), guided);
    assert_count(app.saved("omp_chunks"), dynamic.ceil() + guided);

    // The inner regions add nothing to the whole.
    assert_within(5.0, count("region_time", "outer"), app.own("outer"));
    assert!(count("region_time", "inner") >= 20.0 * 0.02);
    let outermost = ["plain", "outer", "tasks", "dynamic", "guided"];
    let sum: f64 = outermost.iter().map(|tag| count("region_time", tag)).sum();
    assert_within(0.001, app.saved("region_time"), sum);
    assert_within(0.001, app.saved("region_time /Region/OpenMP"), sum);
}

#[test]
fn static_loops_are_exact_or_said_to_be_inferred() {
    let [gcc, clang] = ["gcc", CLANG].map(|compiler| {
        let mut app = Program::build(compiler, "static.c");
        app.run("--no-consult -e omp_chunks -- ./app");
        app.shown("omp_chunks")
    });
    assert_has(&gcc["notes"].to_string(), &["inferred"]);
    assert!(!clang["notes"].to_string().contains("inferred"));
    assert_count(clang["total"].as_f64().unwrap(), 3.0 * 2.0);
}

fn guided_chunks(compiler: &str) -> f64 {
    let reference = Program::build(if compiler == CLANG { CLANG } else { "gcc" }, "guided.c");
    let output = succeed(&mut reference.command(reference.path("app"))).stdout;
    String::from_utf8(output).unwrap().trim_start_matches("chunks").trim().parse().unwrap()
}
