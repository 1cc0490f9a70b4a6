//! The agent never harms its host. The programs check their own results, and every test checks that
//! nothing came on stderr.

use std::os::unix::process::ExitStatusExt;

use paradyn_shm::{Kind, Note, Want};

use crate::rig::*;

const SOURCE: &str = "host.c";

fn names(image: &Image) -> Vec<String> {
    let regions = image.rows.iter().filter(|row| row.kind.class() == Want::REGIONS);
    regions.map(|row| row.names.join(" in ")).collect()
}

#[test]
fn a_process_that_uses_nothing_of_ours_makes_no_segment() {
    assert!(measure(&mut command("sh", &["-c", "ls / | sort >/dev/null"])).images.is_empty());
}

#[test]
fn it_leaves_no_descriptor_thread_child_handler_errno_or_heap_and_needs_no_descriptor() {
    let reading = play(GCC, SOURCE, "traces");
    assert_eq!((reading.count(Kind::User), reading.count(Kind::Parallel)), (1, 1));
}

#[test]
fn a_fork_and_an_exec_each_start_a_segment() {
    for toolchain in [GCC, CLANG] {
        let reading = play(toolchain, SOURCE, "forks");
        let names: Vec<_> = reading.images.iter().map(names).collect();
        assert_eq!(names, [&["after in parent", "parent"][..], &["child"], &[""]]);
        assert!(reading.images.iter().all(|image| !image.is_alive));
    }
}

#[test]
fn a_fork_while_another_thread_is_in_the_agent_does_not_hang() {
    assert_eq!(play(GCC, SOURCE, "forks_among_threads").images.len(), 51);
}

#[test]
fn ten_thousand_threads_with_small_stacks_share_a_few_slots() {
    let reading = play(GCC, SOURCE, "short_threads");
    assert_eq!(reading.count(Kind::User), 10_000);
    assert!(reading.images[0].segment().slots().count() < 200);
}

#[test]
fn what_finds_the_tables_full_is_counted_as_other() {
    let reading = play(GCC, SOURCE, "many_names");
    assert_eq!((reading.count(Kind::User), reading.count(Kind::Parallel)), (20_000, 1));
    assert!(reading.rows(Kind::User).any(|row| row.is_other));
}

#[test]
fn a_cancelled_thread_unwinds_and_its_wait_ends_with_it() {
    for flags in [&[][..], &["-fexceptions"]] {
        let reading = measure(&mut command(compile(GCC, SOURCE, flags), &["cancels"]));
        assert!(reading.seconds(Kind::User) > 0.0);
        assert!(
            reading.seconds(Kind::User).max(reading.seconds(Kind::Condition))
                <= reading.said["lived"] * 1.01
        );
    }
}

#[test]
fn pthread_calls_keep_their_errors_and_their_versions() {
    let reading = play(GCC, SOURCE, "mutex_errors");
    assert_eq!((reading.count(Kind::Mutex), reading.count(Kind::Condition)), (6, 2));
    assert_eq!(play(GCC, SOURCE, "old_condition").count(Kind::Condition), 0);
}

#[test]
fn overwritten_memory_harms_neither_the_program_nor_its_reader() {
    for toolchain in [GCC, CLANG] {
        let mut command = command(compile(toolchain, SOURCE, &[]), &["scribbles"]);
        assert_eq!(Job::start(&mut command, totals() | Want::STATES).finish().images.len(), 1);
    }
}

#[test]
fn the_program_goes_on_when_the_folder_is_gone() {
    let mut job = Job::start(&mut command(compile(GCC, SOURCE, &[]), &["outlives"]), totals());
    job.listen();
    assert!(job.read().images[0].is_alive);
    std::fs::remove_dir_all(job.agent.folder().path()).unwrap();
    assert!(job.wait().success());
}

#[test]
fn a_killed_program_leaves_its_figures() {
    let mut job = Job::start(&mut command(compile(GCC, SOURCE, &[]), &["is_killed"]), totals());
    assert_eq!(job.wait().signal(), Some(9));
    let reading = job.read();
    assert_eq!(names(&reading.images[0]), [" in last", "last"]);
    assert!(reading.seconds(Kind::User) >= reading.seconds(Kind::Parallel));
}

#[test]
fn a_limit_on_file_size_makes_a_small_segment_and_no_signal() {
    let limited = |blocks| {
        let script = format!("ulimit -f {blocks}; exec \"$0\" many_names");
        measure(command("sh", &["-c", &script]).arg(compile(GCC, SOURCE, &[])))
    };
    assert!(limited(0).images.is_empty());
    let reading = limited(128);
    assert_eq!(reading.count(Kind::User), 20_000);
    assert!(reading.images[0].segment().header().has(Note::Full));
}

#[test]
fn a_full_file_system_raises_no_sigbus() {
    // In a namespace, the folder is moved to a tiny file system, and its files are copied back.
    const SCRIPT: &str = r#"set -e; tiny=$1; usual=$PARADYN_AGENT
        mount -t tmpfs -o size=$2 tiny "$tiny"; cp "$usual/control" "$tiny"
        PARADYN_AGENT=$tiny "$0" many_names; cp "$tiny"/*.* "$usual""#;
    let run = |size| {
        let tiny = tempfile::tempdir().unwrap();
        let mut command = command("unshare", &["--map-root-user", "--mount", "sh", "-c", SCRIPT]);
        measure(command.arg(compile(GCC, SOURCE, &[])).arg(tiny.path()).arg(size))
    };
    assert!(run("4k").images.is_empty());
    let reading = run("100k");
    assert_eq!(reading.count(Kind::User), 20_000);
    assert!(reading.images[0].segment().header().has(Note::Full));
}

#[test]
fn it_works_after_a_preloaded_allocator() {
    for toolchain in [GCC, CLANG] {
        let mut command = command(compile(toolchain, SOURCE, &[]), &["work"]);
        command.env("LD_PRELOAD", system_library("libjemalloc.so.2"));
        assert_eq!(
            measure(command.env("MALLOC_CONF", "background_thread:true")).count(Kind::Task),
            50
        );
    }
}

#[test]
fn a_preloaded_library_that_wraps_the_same_calls_still_sees_them_all() {
    let mut command = command(compile(GCC, "constructs.c", &[]), &["operations"]);
    command.env("LD_PRELOAD", compile(&["gcc"], "wrapper.c", &["-shared", "-fPIC"]));
    let reading = measure(&mut command);
    assert_eq!((reading.said["regions"], reading.count(Kind::Parallel)), (1.0, 1));
    // It does not wrap the named half of them.
    assert_eq!((reading.said["criticals"], reading.count(Kind::Critical)), (20.0, 40));
}

#[test]
fn address_sanitizer_accepts_it() {
    let mut command = command(compile(GCC, SOURCE, &["-fsanitize=address"]), &["work"]);
    assert_eq!(measure(&mut command).count(Kind::Task), 50);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_32_bit_program_hears_nothing_from_its_loader() {
    // The C library of Debian's libc6-i386 is also a program.
    assert!(measure(&mut command("/lib32/libc.so.6", &[])).images.is_empty());
}
