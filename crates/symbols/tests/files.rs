//! Binaries that are stripped, split, loaded late, replaced or damaged.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use paradyn_symbols::{AddressSpace, Binaries, Frame, Mapping, Shelf};
use support::{Build, assert_at, frames_in, names};

const BUILD: &str = "gcc -O2 -g $SRC/calls.c stop.o -o app";
const BUILD_OTHER: &str = "gcc -O1 -g -Dhidden=other $SRC/calls.c stop.o -o other";
const CALLS: [&str; 5] = ["inlined", "hidden", "exported_", "main", "_start"];

fn has_no_names(frames: &[Frame]) -> bool {
    !frames.is_empty() && frames.iter().all(|frame| frame.function.starts_with('['))
}

#[test]
fn a_stripped_function_is_named_by_its_start_and_not_by_its_neighbour() {
    let build = Build::new(&format!("{BUILD} -rdynamic"));
    let start = build.shell("nm app | grep ' hidden' | cut -d' ' -f1; strip app");
    let hidden = format!("[+0x{}]", start.trim().trim_start_matches('0'));
    assert_eq!(names(&build.start(&[]).frames()), [&hidden, "exported_", "main", "_start"]);
}

#[test]
fn a_linked_debug_file_counts_only_if_it_is_from_the_same_build() {
    for id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let build = Build::new(&format!(
            "{BUILD} {id}; {BUILD_OTHER} {id}
             objcopy --only-keep-debug --compress-debug-sections app app.debug
             objcopy --strip-all --add-gnu-debuglink=app.debug app"
        ));
        let frames = build.start(&[]).frames();
        assert_eq!(names(&frames), CALLS);
        assert_at(&frames[0], "calls.c", "inlined");

        build.shell("objcopy --only-keep-debug other app.debug");
        assert!(has_no_names(&build.start(&[]).frames()));
    }
}

#[test]
fn the_sections_of_a_systems_debug_file_are_unpacked_once_and_again_if_they_are_cut_short() {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    static WRITTEN: AtomicUsize = AtomicUsize::new(0);
    let build = Build::new(&format!(
        "{BUILD} -Wl,--build-id=0xabcdef02; mkdir -p root/.build-id/ab shelf
         objcopy --only-keep-debug --compress-debug-sections app root/.build-id/ab/cdef02.debug
         objcopy --dump-section .debug_info=info app; strip app"
    ));
    FOLDER.set(build.path("shelf")).unwrap();
    let write = |path: &Path, bytes: &[u8]| {
        WRITTEN.fetch_add(1, Ordering::Relaxed);
        fs::write(path, bytes)
    };
    Shelf { root: build.path("root"), folder: || FOLDER.get().cloned(), write }.install();
    let program = build.start(&[]);
    let written_by_a_run = || {
        let binaries = Binaries::with_debug_roots([build.path("root")]);
        let stack = program.stack_in(&AddressSpace::of_process(&binaries, program.pid()).unwrap());
        assert_at(&frames_in(&stack, "app")[0], "calls.c", "inlined");
        build.shell("cmp info shelf/abcdef02.debug_info");
        WRITTEN.swap(0, Ordering::Relaxed)
    };
    assert!(written_by_a_run() > 1);
    assert_eq!(written_by_a_run(), 0);
    build.shell("truncate -s 10 shelf/abcdef02.debug_info");
    assert_eq!(written_by_a_run(), 1);
}

#[test]
fn a_debug_file_is_found_by_build_id_and_can_be_truncated() {
    let build = Build::new(&format!(
        "{BUILD} -Wl,--build-id=0xabcdef01; mkdir -p root/.build-id/ab
         objcopy --only-keep-debug app root/.build-id/ab/cdef01.debug; strip app"
    ));
    let program = build.start(&[]);
    let stack = || {
        let binaries = Binaries::with_debug_roots([build.path("root")]);
        program.stack_in(&AddressSpace::of_process(&binaries, program.pid()).unwrap())
    };
    assert_eq!(names(&frames_in(&stack(), "app")), CALLS);

    let stack = stack();
    assert_eq!(stack.addresses.last().unwrap().frames()[0].function, "_start");
    build.shell(": > root/.build-id/ab/cdef01.debug");
    assert!(has_no_names(frames_in(&stack, "app").split_last().unwrap().1));
}

#[test]
fn a_program_that_is_replaced_keeps_its_own_names() {
    let build = Build::new(&format!("{BUILD}; {BUILD_OTHER}"));
    let program = build.start(&[]);
    build.shell("mv other app");
    assert_eq!(names(&program.frames()), CALLS);
}

#[test]
fn names_outlive_the_process_and_its_file() {
    let build = Build::new(BUILD);
    let stack = build.start(&[]).stack();
    drop(build);
    assert_eq!(names(&frames_in(&stack, "app")), CALLS);
}

#[test]
fn a_file_overwritten_in_place_gives_no_names() {
    let build = Build::new(&format!("{BUILD}; {BUILD_OTHER}"));
    let stack = build.start(&[]).stack();
    build.shell("cat other > app");
    assert!(has_no_names(&frames_in(&stack, "app")));
}

#[test]
fn a_file_written_after_it_was_mapped_gives_no_names() {
    let build = Build::new(&format!("{BUILD}; touch -d '1 minute ago' app"));
    let program = build.start(&[]);
    let frames_if_mapped = |seconds_ago| {
        let (binaries, mut space) = (Binaries::default(), AddressSpace::default());
        for mut mapping in Mapping::of_process(program.pid()).unwrap() {
            if mapping.name.ends_with("app") {
                mapping.made_by = Some(SystemTime::now() - Duration::from_secs(seconds_ago));
            }
            space.map(&binaries, program.pid(), &mapping);
        }
        frames_in(&program.stack_in(&space), "app")
    };
    assert_eq!(names(&frames_if_mapped(0)), CALLS);
    assert!(has_no_names(&frames_if_mapped(86_400)));
}

#[test]
fn a_library_loaded_later_has_names() {
    let build =
        Build::new(&format!("{BUILD}; gcc -O2 -g -shared -fPIC $SRC/calls.c stop.o -o late.so"));
    let stack = build.start(&["load", "./late.so"]).stack();
    assert_eq!(names(&frames_in(&stack, "late.so")), CALLS[..3]);
    assert_eq!(names(&frames_in(&stack, "app")), CALLS[3..]);
}

#[test]
fn processes_share_addresses_wherever_a_binary_is_loaded() {
    let (build, binaries) = (Build::new(BUILD), Binaries::default());
    let [first, second] = [(); 2].map(|()| {
        let program = build.start(&[]);
        program.stack_in(&AddressSpace::of_process(&binaries, program.pid()).unwrap())
    });
    assert!(first.complete);
    assert_eq!(first, second);
}

#[test]
fn stubs_the_vdso_and_generated_code_are_told_apart() {
    let build = Build::new(&format!("{BUILD} -fno-pie -no-pie"));
    let name = |mode| {
        let program = build.start(&[mode]);
        let address = program.space().locate(program.address).unwrap();
        format!("{} {}", address.binary().name(), address.frames().last().unwrap().function)
    };
    assert_eq!(name("plt"), "app dlopen@plt");
    assert_eq!(name("generated"), "[anonymous] [unknown]");
    let vdso = name("vdso");
    assert!(vdso.starts_with("[vdso] ") && vdso.ends_with("clock_getres"), "{vdso}");
}

#[test]
fn damaged_debug_information_leaves_the_symbols() {
    let build = Build::new(BUILD);
    let noise: Vec<u8> =
        (0..4096_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    fs::write(build.path("noise"), noise).unwrap();
    for section in ["info", "abbrev", "line", "aranges", "rnglists"] {
        build.shell(&format!("{BUILD}; objcopy --update-section .debug_{section}=noise app"));
        assert!(names(&build.start(&[]).frames()).ends_with(&CALLS[1..]), "{section}");
    }
}
