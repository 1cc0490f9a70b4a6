//! What is in an export's way is never lost, and a bad archive is never touched.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::{
    Sandbox, assert_has, eventually, finish, python, repository, signal, succeed,
};

fn with_archive() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.text("run -o a -- true");
    sandbox
}

/// The names in the sandbox that begin with a dot.
fn drafts(sandbox: &Sandbox) -> usize {
    let entries = fs::read_dir(sandbox.path("")).unwrap().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(".paradyn")).count()
}

#[test]
fn a_file_is_replaced_only_by_force_and_only_by_a_whole_export() {
    let sandbox = with_archive();
    let content = || fs::read(sandbox.path("out")).unwrap();
    fs::write(sandbox.path("out"), "last week").unwrap();
    for format in ["csv", "parquet", "json", "perfetto"] {
        let line = format!("export --from a -o out --format {format}");
        assert_has(&sandbox.error(&line), &["--force"]);
        assert_has(&sandbox.error(&format!("{line} --force --focus /Code/none")), &["filters"]);
        // As a full disk would, this fails a write half way.
        let mut limited = sandbox.command("sh");
        limited.arg("-c").arg(format!("ulimit -f 1; exec \"$0\" {line} --force"));
        let failed = finish(limited.arg(sandbox.binary("paradyn-fe")));
        assert_has(&String::from_utf8_lossy(&failed.stderr), &["cannot write out", "too large"]);
        assert_eq!((content(), drafts(&sandbox)), (b"last week".to_vec(), 0));
    }
    assert_has(&sandbox.error("export --from a --format csv -o ./a --force"), &["own archive"]);
    assert_has(&sandbox.error("export --from a --format csv -o no/out"), &["does not exist"]);
    assert_has(
        &sandbox.error("export --from a --format paradyn -o out --force"),
        &["not a folder"],
    );
    sandbox.text("export --from a --format csv -o out --force");
    assert!(content().starts_with(b"started,run,"));
}

#[test]
fn a_folder_is_replaced_only_by_force_and_only_if_it_is_an_export() {
    let sandbox = with_archive();
    let line = "export --from a --format paradyn -o out";
    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox.text(line);
    assert_has(&sandbox.error(line), &["--force"]);
    sandbox.error(&format!("{line} --force --focus /Code/none"));
    assert!(sandbox.path("out/hist_5").exists());
    sandbox.text(&format!("{line} --force --metric rss"));
    assert!(sandbox.path("out/hist_0").exists() && !sandbox.path("out/hist_5").exists());

    sandbox.touch("out/thesis.tex");
    assert_has(&sandbox.error(&format!("{line} --force")), &["thesis.tex"]);
    assert!(sandbox.path("out/thesis.tex").exists() && drafts(&sandbox) == 0);
}

/// Has the archive `a`, with five histograms more than these.
fn with_large_archive(histograms: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut make = sandbox.command(python());
    make.arg("-B").arg(repository("benches/large_archive.py")).args(["a", "--front-end"]);
    make.arg(sandbox.binary("paradyn-fe")).arg(format!("--histograms={histograms}"));
    succeed(make.arg("--functions=9"));
    sandbox
}

#[test]
fn no_histogram_or_row_is_lost_among_hundreds() {
    let sandbox = with_large_archive(450);
    let all: serde_json::Value =
        serde_json::from_str(&sandbox.text("export --from a --format json -o -")).unwrap();
    let histograms = all["histograms"].as_array().unwrap();
    let rows: usize = histograms.iter().map(|it| it["rows"].as_array().map_or(0, Vec::len)).sum();
    let sql = "SELECT count(*) FROM row_totals WHERE phase = 'global'";
    let stored = succeed(sandbox.command("sqlite3").args(["a", sql])).stdout;
    assert_eq!((histograms.len(), format!("{rows}\n")), (455, String::from_utf8(stored).unwrap()));
}

#[test]
fn a_long_export_shows_its_progress_and_leaves_nothing_if_it_is_ended() {
    let sandbox = with_large_archive(3000);

    // It lasts as long as nobody reads its output.
    let mut piped = sandbox.fe("export --from a --format csv -o -");
    let log = fs::File::create(sandbox.path("log")).unwrap();
    let mut piped = piped.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let shown = || fs::read_to_string(sandbox.path("log")).ok();
    eventually("progress", || shown().filter(|log| log.contains(" of 3005 (0%)\n")));
    piped.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert!(eventually("the end", || piped.try_wait().unwrap()).success());

    fs::write(sandbox.path("out"), "last week").unwrap();
    let mut export =
        sandbox.start("export", sandbox.fe("export --from a --format csv -o out --force"));
    let has_begun = |entry: fs::DirEntry| entry.path().join("new").exists().then_some(());
    eventually("a draft", || fs::read_dir(sandbox.path("")).unwrap().flatten().find_map(has_begun));
    signal(export.pid(), Signal::TERM);
    assert!(!export.wait().success());
    assert_eq!(
        (fs::read(sandbox.path("out")).unwrap(), drafts(&sandbox)),
        (b"last week".to_vec(), 0)
    );
}

#[test]
fn a_truncated_or_newer_archive_is_refused_and_left_alone() {
    let sandbox = with_archive();
    let good = fs::read(sandbox.path("a")).unwrap();
    let mut newer = good.clone();
    // The last byte of `user_version`.
    newer[63] += 1;
    for (bytes, words) in [(&good[..good.len() - 100], "cut short"), (&newer, "newer release")] {
        fs::write(sandbox.path("b"), bytes).unwrap();
        for line in ["export --from b --format csv -o out", "diff a b", "save out --from b"] {
            assert_has(&sandbox.error(line), &[words]);
        }
        assert!(fs::read(sandbox.path("b")).unwrap() == bytes && !sandbox.path("out").exists());
    }
}
