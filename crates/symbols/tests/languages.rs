//! Names, lines and callers in real programs from each compiler.

mod support;

use support::{Build, assert_at, names};

const C_CALLS: [&str; 5] = ["inlined", "hidden", "exported_", "main", "_start"];

#[test]
fn c_has_inlined_frames_and_lines_however_it_is_built() {
    for compiler in [
        "gcc -O2 -g",
        "gcc -O0 -g",
        "gcc -O2 -g -fno-omit-frame-pointer",
        "gcc -O3 -g -flto -no-pie",
        "gcc -O2 -gdwarf-4 -gz",
        "gcc -O2 -g -fno-asynchronous-unwind-tables",
        "gcc -O2 -g -Wl,--no-eh-frame-hdr",
        "clang-19 -O2 -g",
        "clang-19 -O0 -g",
    ] {
        let program = Build::new(&format!("{compiler} $SRC/calls.c stop.o -o app")).start(&[]);
        let frames = program.frames();
        assert_eq!(names(&frames), C_CALLS, "{compiler}");
        for (frame, marker) in frames.iter().zip(["inlined", "hidden", "exported", "main"]) {
            assert_at(frame, "calls.c", marker);
        }
    }
}

#[test]
fn c_without_debug_information_has_functions_and_no_lines() {
    let build = Build::new("gcc -O2 $SRC/calls.c stop.o -o app");
    let frames = build.start(&[]).frames();
    assert_eq!(names(&frames), C_CALLS[1..]);
    assert!(frames.iter().all(|frame| frame.line.is_none()));
}

#[test]
fn a_static_program_unwinds_to_its_entry_point() {
    let build = Build::new("gcc -O2 -static $SRC/calls.c stop.o -o app");
    let program = build.start(&[]);
    assert!(program.stack().complete);
    assert!(names(&program.frames()).windows(3).any(|calls| calls == &C_CALLS[1..4]));
}

#[test]
fn unwinding_passes_signal_handlers_and_realigned_stacks() {
    let build = Build::new("gcc -O2 $SRC/calls.c stop.o -o app");
    assert_eq!(names(&build.start(&["signal"]).frames()), ["handler", "main", "_start"]);

    // Saving the frame pointer below the realigned frame makes it known.
    build.shell("gcc -O2 -fno-omit-frame-pointer $SRC/calls.c stop.o -o app");
    let expected = ["hidden", "exported_", "realigned", "main", "_start"];
    assert_eq!(names(&build.start(&["realigned"]).frames()), expected);
}

#[test]
fn cpp_has_scopes_even_for_inlined_internal_functions() {
    for compiler in ["g++ -O2", "g++ -O2 -flto", "clang++-19 -O2"] {
        let build =
            Build::new(&format!("{compiler} -g -x c $SRC/stop.c -x c++ $SRC/scopes.cpp -o app"));
        let frames = build.start(&[]).frames();
        let [touch, lambda, for_each, label, ..] = &frames[..] else { panic!("{frames:?}") };
        assert_eq!(touch.function, "ocean::(anonymous namespace)::Cell::touch", "{compiler}");
        assert_at(touch, "scopes.cpp", "touch");
        assert!(lambda.function.starts_with("ocean::Grid<double>::label::{lambda"), "{lambda:?}");
        assert!(for_each.function.starts_with("std::for_each<"), "{for_each:?}");
        assert_eq!(label.function, "ocean::Grid<double>::label");
        assert_at(label, "scopes.cpp", "label");
        let system = [touch, lambda, for_each, label].map(|frame| frame.is_system());
        assert_eq!(system, [false, false, true, false], "{compiler}");
    }
}

#[test]
fn fortran_names_are_the_same_inlined_or_not() {
    for flags in ["-O0", "-O0 -g", "-O2 -g"] {
        let build = Build::new(&format!("gfortran -fopenmp {flags} $SRC/tracer.f90 stop.o -o app"));
        let frames = build.start(&[]).frames();
        let expected = ["tracer::flux", "tracer::advect", "step", "step", "MAIN", "main", "_start"];
        assert_eq!(names(&frames), expected, "{flags}");
        assert!(frames[2].outlined && !frames[3].outlined);
        if flags.contains("-g") {
            assert_at(&frames[0], "tracer.f90", "flux");
            assert_at(&frames[1], "tracer.f90", "advect");
        }
    }
}

#[test]
fn c_beside_fortran_keeps_its_underscore() {
    let build = Build::new(
        "gcc -O2 -g -c $SRC/calls.c; gfortran -c $SRC/tracer.f90
         objcopy --localize-symbol main tracer.o; gfortran calls.o tracer.o stop.o -o app",
    );
    assert_eq!(names(&build.start(&[]).frames()), C_CALLS);
}

#[test]
fn parallel_regions_and_tasks_belong_to_their_function() {
    // LLVM's runtime calls a region from a frame of varying size, so its frame pointer must be saved.
    for compiler in ["gcc -O2", "clang-19 -O2 -fno-omit-frame-pointer", "clang-19 -O0"] {
        let build = Build::new(&format!("{compiler} -g -fopenmp $SRC/regions.c stop.o -o app"));
        for (arguments, marker) in [(&[][..], "region"), (&["task"], "task")] {
            let frames = build.start(arguments).frames();
            assert!(frames[0].outlined, "{compiler}: {frames:?}");
            assert_at(&frames[0], "regions.c", marker);
            let mut names = names(&frames);
            names.dedup();
            assert_eq!(names, ["relax", "main", "_start"], "{compiler}, {marker}");
        }
    }
}

#[test]
fn rust_has_paths_and_knows_its_standard_library() {
    for flags in ["", "-C symbol-mangling-version=v0"] {
        let script =
            format!("rustc --edition 2024 -O -g {flags} $SRC/heat.rs -C link-arg=stop.o -o app");
        let frames = Build::new(&script).start(&[]).frames();
        assert_eq!(
            names(&frames)[..3],
            ["heat::solver::relax", "heat::solver::step", "heat::main"]
        );
        assert_at(&frames[0], "heat.rs", "relax");
        assert!(!frames[2].is_system() && frames[3].is_system(), "{frames:?}");
    }
}
