//! What a user does with the keys, checked with the commands.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually, python, repository, succeed};
use crate::tmux::Tmux;
use crate::{idle, spinning};

const HOT: &str = "cpu@/Code/steps/spin_until";

fn is_collecting(status: &Value) -> bool {
    let mut instances = status["instances"].as_array().unwrap().iter();
    instances.any(|it| it["focus"] == "/Code/steps/spin_until" && it["collecting"] == true)
}

#[test]
fn a_pair_is_enabled_plotted_through_a_phase_and_a_fold_and_disabled() {
    let (sandbox, mut run) = spinning("--no-consult --tunable buckets=20");
    let tmux = Tmux::new(&sandbox);
    tmux.top("");
    tmux.wait_for(&["LIVE", "Nothing is being collected"]);

    tmux.press(&["2"]);
    tmux.wait_for(&["It is not being collected"]);
    tmux.press(&["e"]);
    tmux.wait_for(&["enable: cpu by Code", "Predicted cost: 0."]);
    tmux.press(&["Enter"]);
    tmux.wait_for(&["Enabled cpu by Code", "spin_until "]);

    tmux.press(&["e", "cpu@UNTIL"]);
    tmux.wait_for(&["\n /Code/steps/spin_until"]);
    tmux.press(&["Tab", "Enter"]);
    tmux.wait_for(&["[6 Plots]", &format!(">{HOT}"), "s/s ┤", "█", "Total"]);
    assert!(is_collecting(&sandbox.json("status")));

    tmux.press(&["p", "solve", "Enter"]);
    tmux.wait_for(&["Phase `solve` began at", "now in `solve`", "↑s"]);
    assert_eq!(sandbox.json("phase list")[2]["name"], "solve");
    tmux.until("a fold", |it| it.contains("buckets of") && !it.contains("buckets of 0.10 s"));
    tmux.press(&["P", "Down", "Down", "Enter"]);
    tmux.wait_for(&["spin_until, in phase `solve`", "Total"]);

    tmux.press(&["d", "Enter"]);
    tmux.wait_for(&["Its data is kept", "  kept"]);
    assert!(!is_collecting(&sandbox.json("status")));

    sandbox.touch("done");
    assert!(run.wait().success());
    let saved = sandbox.text(&format!("show {HOT} --phase solve --from a"));
    let total = saved.lines().find(|line| line.starts_with("Total")).unwrap();
    assert!(!tmux.wait_for(&["ENDED", total]).contains("Incomplete"));
    tmux.press(&["q"]);
    assert_eq!(tmux.status(), 0);
}

#[test]
fn a_finding_opens_on_its_evidence_and_a_function_on_its_lines_live_and_saved() {
    let (sandbox, mut run) = spinning("");
    let tmux = Tmux::new(&sandbox);
    tmux.top("");
    tmux.wait_for(&["LIVE", ">1. ", "Hottest functions", "spin_until "]);
    tmux.press(&["q"]);
    assert_eq!(tmux.status(), 0);
    // Which finding it is depends on the machine's load, and can change until the end.
    let evidence = eventually("a saved finding", || {
        sandbox.text("save --force b");
        let report = sandbox.json("report --from b");
        report["findings"][0]["evidence"][0]["metric"].as_str().map(str::to_owned)
    });
    sandbox.touch("done");
    assert!(run.wait().success());

    tmux.top("--from b");
    tmux.wait_for(&["SAVED", "Incomplete: this was saved at"]);
    tmux.press(&["Enter"]);
    tmux.wait_for(&["Seen ", "Evidence", &evidence]);
    tmux.press(&["2", "/", "SPIN_U", "Enter"]);
    tmux.wait_for(&["1 of 1 with `SPIN_U`"]);
    tmux.press(&["Enter"]);
    tmux.wait_for(&["cpu on /Code/steps/spin_until, by Code", ">steps.c:"]);
    tmux.press(&["e"]);
    tmux.wait_for(&["An archive cannot be changed."]);
}

#[test]
fn ranks_have_the_figures_of_show_and_open_on_their_threads() {
    let sandbox = Sandbox::new();
    sandbox.compile("mpicc", "benches/faults/imbalance_ranks.c", &["-lm"]);
    let pairs = "-e 'cpu by Machine' -e 'cpu by Code' -e mpi_time";
    let job = "mpirun --allow-run-as-root --oversubscribe -n 2 ./imbalance_ranks";
    sandbox.text(&format!("run -o a --no-consult {pairs} -- {job}"));
    let figure = |metric: &str| {
        let table = sandbox.text(&format!("show {metric} --by Machine --depth 2 --from a"));
        let row = table.lines().find(|line| line.ends_with("/rank-0")).unwrap();
        Vec::from_iter(row.split_whitespace().take(2)).join(" ")
    };

    let tmux = Tmux::new(&sandbox);
    tmux.top("--from a");
    tmux.press(&["5", "/", "rank-0", "Enter"]);
    let screen =
        tmux.wait_for(&["[5 Ranks]", "2 ranks on 1 node", "1 of 1 with `rank-0`", "in MPI"]);
    let row = screen.lines().find(|line| line.starts_with(">rank-0")).expect(&screen);
    assert_has(row, &[&figure("cpu"), &figure("mpi_time")]);
    tmux.press(&["Enter"]);
    tmux.wait_for(&["/rank-0, by Machine", ">thread-0"]);
    tmux.press(&["b", "Enter"]);
    tmux.wait_for(&["It was not collected. Run again with -e"]);
}

#[test]
fn the_last_of_1000_ranks_and_of_10000_functions_can_be_reached() {
    let sandbox = Sandbox::new();
    let mut make = sandbox.command(python());
    make.arg("-B").arg(repository("benches/large_archive.py")).args(["a", "--histograms=0"]);
    succeed(make.arg("--front-end").arg(sandbox.binary("paradyn-fe")));
    let ranks = json!({"measured": Vec::from_iter(0..1000), "launched": 1000});
    let daemon =
        format!("INSERT INTO daemons VALUES ('n', 1, 'left', 0, 0, 1, 0, '[]', '{ranks}')");
    succeed(sandbox.command("sqlite3").args(["a", &daemon]));

    let tmux = Tmux::new(&sandbox);
    tmux.top("--from a");
    tmux.press(&["5"]);
    tmux.wait_for(&["\n1 of 1000 "]);
    tmux.press(&["End"]);
    tmux.wait_for(&["\n1000 of 1000 "]);
    tmux.press(&["2", "/", "_9999", "Enter"]);
    tmux.wait_for(&["1 of 1 with `_9999`", ">solver::step_9999"]);
}

#[test]
fn it_follows_a_resize_and_shows_odd_names_as_text() {
    let (sandbox, _run) = idle();
    sandbox.text("phase start '\x1b]2;x\x07移流'");
    let tmux = Tmux::new(&sandbox);
    tmux.top("--phase current");
    for (columns, lines) in [(132, 40), (20, 4), (80, 24)] {
        tmux.ask(&["resize-window", "-x", &columns.to_string(), "-y", &lines.to_string()]);
        tmux.until("the new size", |screen| {
            let (first, last) = (screen.lines().next().unwrap(), screen.lines().last().unwrap());
            // Two of the characters take two cells each.
            let fills = first.ends_with("LIVE") && first.chars().count() + 2 == columns;
            if lines < 8 {
                first.starts_with("Too small")
            } else {
                fills && last.ends_with("q quit")
            }
        });
    }
    tmux.wait_for(&[r"phase `\u{1b}]2;x\u{7}移流`"]);
    assert_ne!(tmux.ask(&["display", "-p", "#{pane_title}"]), "x\n");
}

#[test]
fn no_color_turns_colours_off_and_keeps_the_cursor_visible() {
    let (sandbox, _run) = idle();
    let tmux = Tmux::new(&sandbox);
    for has_colour in [true, false] {
        tmux.top("");
        tmux.press(&["6"]);
        tmux.wait_for(&["LIVE", ">rss", "█"]);
        let styled = tmux.ask(&["capture-pane", "-p", "-e"]);
        assert_eq!(styled.contains("\x1b[38;"), has_colour, "{styled:?}");
        assert_has(&styled, &["\x1b[7m"]);
        tmux.press(&["q"]);
        assert_eq!(tmux.status(), 0);
        tmux.press(&["export NO_COLOR=1", "Enter"]);
    }
}

#[test]
fn what_cannot_be_shown_is_an_error_in_plain_text() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.error("top"), &["needs a terminal", "ssh -t", "paradyn-fe report"]);
    assert_has(&sandbox.error("top --interval 0"), &["0.1 s"]);
    sandbox.text("run -o a --no-consult -- true");
    let tmux = Tmux::new(&sandbox);
    for (line, error) in [
        ("$FE top", "no front end of yours is running"),
        ("TERM=dumb $FE top", "can move its cursor"),
        ("$FE top --from a --phase nope", "there is no phase `nope`"),
    ] {
        tmux.press(&[line, "Enter"]);
        tmux.wait_for(&[error]);
        tmux.wait_for_shell();
    }
}
