//! Headless Chromium on real runs.

use std::fs;
use std::net::TcpStream;

use crate::support::{PATIENCE, Sandbox, assert_has, finish_within, repository, succeed};
use crate::{MARKED, Page};

/// Runs a script of `web/test` in the sandbox, on the page at `link`.
fn script(sandbox: &Sandbox, name: &str, link: &str) {
    assert!(repository("web/node_modules").exists(), "`make lint` installs web/node_modules");
    let mut node = sandbox.command("node");
    node.arg(repository(&format!("web/test/{name}.js")));
    node.env("PAGE", link).env("FRONT_END", sandbox.binary("paradyn-fe"));
    let output = finish_within(PATIENCE * 2, &mut node).expect("the script has hung");
    let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{name}.js:\n{out}{err}");
}

#[test]
fn a_live_run_is_steered_from_its_page_and_then_read_from_its_archive_and_its_export() {
    let sandbox = Sandbox::new();
    sandbox.compile("gcc", MARKED, &["-fopenmp"]);
    // On a loaded machine the lack of CPUs would rightly explain it all.
    fs::write(sandbox.path("paradyn.toml"), "consultant.thresholds.Oversubscription = 1").unwrap();
    let mut run =
        sandbox.live("run --web -o a --tunable buckets=32 -- env OMP_WAIT_POLICY=passive ./marked");
    let page = Page::told_by(|| run.stderr());
    script(&sandbox, "live", &page.link);

    assert!(run.wait().success());
    assert!(TcpStream::connect(&page.address).is_err() && !page.file.exists());
    let archive = String::from_utf8_lossy(&fs::read(sandbox.path("a")).unwrap()).into_owned();
    assert!([run.stderr(), run.stdout(), archive].iter().all(|it| !it.contains(&page.token)));

    let (page, web) = Page::serve(&sandbox, "--from a");
    script(&sandbox, "ended", &page.link);
    drop(web);

    let said = succeed(&mut sandbox.fe("export --from a --format html -o a.html")).stderr;
    assert_has(&String::from_utf8(said).unwrap(), &["quotes a few lines of", MARKED]);
    script(&sandbox, "ended", &format!("file://{}", sandbox.path("a.html").display()));
}

#[test]
fn the_traffic_matrix_has_what_each_rank_sent_to_each() {
    let sandbox = Sandbox::new();
    sandbox.compile("mpicc.openmpi", "tests/web/programs/ring.c", &[]);
    let launch =
        "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader";
    sandbox.text(&format!("run -o a --no-consult -e msg_bytes_sent -- {launch} -n 3 ./ring"));
    succeed(sandbox.command("sqlite3").args(["a", "UPDATE daemons SET state = 'lost'"]));
    let (page, _web) = Page::serve(&sandbox, "--from a");
    script(&sandbox, "traffic", &page.link);
}

#[test]
fn names_figures_and_steps_are_worked_out_right() {
    script(&Sandbox::new(), "units", "");
}
