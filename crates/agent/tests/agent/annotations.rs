//! The header and the Fortran module.

use paradyn_shm::{Kind, Loss};

use crate::rig::*;

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-pedantic", "-Werror"];

#[test]
fn the_header_works_in_any_executable_and_does_nothing_without_the_agent() {
    let toolchains: [Toolchain; 4] = [
        &["gcc", "-std=c89"],
        &["gcc", "-fno-pie", "-no-pie"],
        &["g++", "-std=c++98"],
        &["clang-19", "-fno-pie", "-no-pie"],
    ];
    for toolchain in toolchains {
        let program = compile(toolchain, "annotated.c", &STRICT);
        assert!(command(&program, &[]).status().unwrap().success());
        let reading = measure(&mut command(&program, &[]));
        let mut rows: Vec<_> =
            reading.rows(Kind::User).map(|row| (row.names.join(" in "), row.count)).collect();
        rows.sort();
        let expected = [
            ("left open in outer", 1),
            ("outer", 1),
            ("recursive", 300),
            ("step 0 in outer", 3),
            ("step 1 in outer", 3),
        ];
        assert_eq!(rows, expected.map(|(name, count)| (name.to_owned(), count)));
        assert_eq!(reading.durations(Kind::User).len(), 9);
        assert_eq!(reading.images[0].phases(), ["second", "first"]);
        assert_eq!(reading.images[0].segment().header().lost(Loss::UnmatchedEnds), 1);
    }
}

#[test]
fn the_header_is_silent_in_a_static_program_and_when_disabled() {
    for flag in ["-static", "-DPARADYN_DISABLE"] {
        let program = compile(&["gcc"], "annotated.c", &[&STRICT[..], &[flag]].concat());
        assert!(measure(&mut command(program, &[])).images.is_empty());
    }
}

#[test]
fn fortran_has_regions_locks_tasks_and_annotations() {
    let program = compile(
        &["gfortran", "-fopenmp"],
        "mixed.f90",
        &["-std=f2008", &format!("{INCLUDE}/paradyn.f90")],
    );
    assert!(command(&program, &[]).status().unwrap().success());
    let reading = measure(&mut command(&program, &[]));
    let kinds = [Kind::User, Kind::Parallel, Kind::Loop, Kind::Lock, Kind::Task];
    assert_eq!(kinds.map(|kind| reading.count(kind)), [1, 1, 10, 200, 100]);
    assert!(reading.rows(Kind::Task).all(|row| row.names == ["", "", "solve"]));
    assert_eq!(reading.images[0].phases(), ["only"]);
}
