//! A graph while its program runs, and programs whose graph cannot be had.

use paradyn_api::Client;
use paradyn_model::Pair;
use paradyn_model::task_graph::Kind;
use paradyn_model::user::{Flags, Notice, Scope};
use serde_json::{Value, json};

use crate::support::{Background, Sandbox, assert_has, eventually, succeed};
use crate::{COMPILERS, number, with_program};

/// Starts `long`, and waits until it is in its first region.
fn start(sandbox: &Sandbox, options: &str) -> Background {
    let run = sandbox
        .live(&format!("run --no-consult -o out {options} -- env OMP_WAIT_POLICY=passive ./long"));
    eventually("the first region", || run.stdout().contains("until first").then_some(()));
    run
}

/// Lets `long` end. Returns how many tasks each of its regions made.
fn finish(sandbox: &Sandbox, mut run: Background) -> Vec<u64> {
    ["first", "second"].iter().for_each(|file| sandbox.touch(file));
    assert!(run.wait().success());
    run.stdout().lines().filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn one_long_region_shows_progress() {
    for compiler in COMPILERS {
        let sandbox = with_program(compiler, "long");
        let run = start(&sandbox, "-e task_graph");
        let early = sandbox.until("tasks", |graph| graph["tasks"].as_u64() > Some(10));
        assert_has(&early["caveats"].to_string(), &["had not ended"]);
        let has_grown = |graph: &Value| number(&graph["span"]) > number(&early["span"]) + 0.1;
        assert!(number(&sandbox.until("tasks", has_grown)["work"]) > number(&early["work"]));

        let tasks: u64 = finish(&sandbox, run).iter().sum();
        let graph = sandbox.json("tasks --from out");
        assert_eq!((&graph["tasks"], &graph["caveats"]), (&json!(tasks), &json!([])));
    }
}

#[test]
fn an_enable_inside_a_region_counts_from_the_next() {
    for compiler in COMPILERS {
        let sandbox = with_program(compiler, "long");
        let run = start(&sandbox, "");
        sandbox.text("enable task_graph");
        let waiting = sandbox.until("tasks", |graph| graph["caveats"] != json!([]));
        assert_eq!((&waiting["work"], &waiting["span"]), (&Value::Null, &Value::Null));

        let tasks = finish(&sandbox, run);
        let graph = sandbox.json("tasks --from out");
        assert_eq!((&graph["tasks"], &graph["regions"]), (&json!(tasks[1]), &json!(1)));
        assert_has(&graph["caveats"].to_string(), &["running at the enable is left out"]);
    }
}

#[test]
fn a_second_enable_adds_to_what_the_first_kept() {
    for compiler in COMPILERS {
        let sandbox = with_program(compiler, "long");
        let run = start(&sandbox, "-e task_graph");
        sandbox.until("tasks", |graph| graph["tasks"].as_u64() > Some(10));
        sandbox.text("disable task_graph");
        sandbox.until("status", |status| {
            let sources = status["daemons"][0]["sources"].as_array().unwrap();
            sources.iter().any(|source| source["name"] == "task graph" && source["state"] == "idle")
        });
        let kept = sandbox.json("tasks")["tasks"].as_u64().unwrap();
        sandbox.text("enable task_graph");

        let tasks = finish(&sandbox, run);
        assert_eq!(sandbox.json("tasks --from out")["tasks"], kept + tasks[1]);
    }
}

#[tokio::test]
async fn a_trace_user_gets_nodes_and_edges_though_none_are_kept() {
    let sandbox = with_program("gcc", "long");
    let _run = start(&sandbox, "--name long");
    let client = Client::new(paradyn_api::dial(&sandbox.path("sockets/long.sock")).await.unwrap());
    let (user, mut notices) = client.watch().await.unwrap();
    user.enable(Pair::whole("task_graph"), Scope::Trace, Flags::NONE).await.unwrap();
    sandbox.touch("first");

    let mut all = paradyn_model::task_graph::Records::default();
    while all.nodes.iter().filter(|node| node.kind == Kind::Task).count() < 20 {
        if let Notice::TaskGraph(records) = notices.next().await.unwrap().unwrap() {
            all.append(records);
        }
    }
    let task = all.nodes.iter().find(|node| node.kind == Kind::Task).unwrap();
    assert!(task.time.secs() > 0.0019 && all.edges.iter().any(|edge| edge.to == task.id));
    assert_has(&all.constructs[&task.construct].name, &["run_until@long.c:"]);
}

#[test]
fn a_runtime_that_cannot_be_observed_gives_the_reason_and_no_figures() {
    let sandbox = with_program("clang-19", "many");
    succeed(
        sandbox
            .fe("run --no-consult -e task_graph -o out -- ./many fan 10")
            .env("OMP_TOOL", "disabled"),
    );
    assert_has(&sandbox.error("tasks --from out"), &["OMP_TOOL"]);
}
