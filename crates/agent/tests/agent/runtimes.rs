//! Runtimes that come late, come twice, or have another tool.

use std::fs;
use std::path::{Path, PathBuf};

use paradyn_shm::{Kind, Note};

use crate::rig::*;

const SHARED: [&str; 2] = ["-shared", "-fPIC"];

/// Loads `plugins`, each of which runs one region twice.
fn load(how: &str, plugins: &[&Path]) {
    let reading = measure(command(compile(&["gcc"], "loader.c", &[]), &[how]).args(plugins));
    for plugin in plugins {
        let is_its = |file: &String| Path::new(file) == plugin.canonicalize().unwrap();
        let regions =
            reading.rows(Kind::Parallel).filter(|row| row.body.as_ref().is_some_and(is_its));
        assert_eq!(regions.map(|row| row.count).sum::<u64>(), 2, "{plugin:?}");
    }
    assert_eq!(reading.count(Kind::Loop), 20 * plugins.len() as u64);
}

/// A plugin in `folder` with a copy of libgomp under another name, as Python's packages have.
fn plugin_with_own_runtime(folder: &Path) -> PathBuf {
    let rename = |from: &Path, to: &str| {
        let (mut bytes, (old, new)) = (fs::read(from).unwrap(), (b"libgomp.so.1", b"libgomp-a.so"));
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..at + new.len()].copy_from_slice(new);
        fs::write(folder.join(to), bytes).unwrap();
    };
    rename(&system_library("libgomp.so.1"), "libgomp-a.so");
    rename(&compile(GCC, "plugin.c", &["-shared", "-fPIC", "-Wl,-rpath,$ORIGIN"]), "own");
    folder.join("own")
}

#[test]
fn a_runtime_that_is_loaded_late_and_privately_is_found() {
    let [gcc, clang] = [GCC, CLANG].map(|toolchain| compile(toolchain, "plugin.c", &SHARED));
    load("keep", &[&gcc]);
    load("keep", &[&clang]);
    load("keep", &[&clang, &gcc]);
    load("global", &[&gcc, &clang]);
}

#[test]
fn each_library_keeps_the_copy_of_libgomp_that_it_would_have_had() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (usual, own) = (compile(GCC, "plugin.c", &SHARED), plugin_with_own_runtime(folder.path()));
    for how in ["keep", "global"] {
        load(how, &[&usual, &own]);
        load(how, &[&own, &usual]);
    }
}

#[test]
fn a_library_in_the_place_of_an_unloaded_one_has_its_own_sites() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    for toolchain in [GCC, CLANG] {
        let copies = ["a", "b", "c"].map(|name| folder.path().join(name));
        for copy in &copies {
            fs::copy(compile(toolchain, "plugin.c", &SHARED), copy).unwrap();
        }
        load("unload", &copies.each_ref().map(PathBuf::as_path));
    }
}

#[test]
fn another_tool_gets_the_runtime_and_that_is_noted() {
    let (program, tool) =
        (compile(CLANG, "host.c", &[]), compile(&["clang-19"], "tool.c", &SHARED));
    let linked = compile(CLANG, "host.c", &["-Wl,--no-as-needed", tool.to_str().unwrap()]);
    let mut commands = [&program, &program, &linked].map(|program| command(program, &["work"]));
    commands[0].env("LD_PRELOAD", &tool);
    commands[1].env("OMP_TOOL_LIBRARIES", &tool);
    for reading in commands.iter_mut().map(measure) {
        assert_eq!((reading.said["tool"], reading.count(Kind::Parallel)), (1.0, 0));
        assert!(reading.images[0].segment().header().has(Note::OtherTool));
        assert_eq!(reading.count(Kind::Condition) + reading.count(Kind::Mutex), 0);
    }
}

#[test]
fn a_tool_interface_that_is_turned_off_is_noted() {
    for toolchain in [CLANG, GCC_ON_LIBOMP] {
        let mut command = command(compile(toolchain, "host.c", &[]), &["work"]);
        let reading = measure(command.env("OMP_TOOL", "disabled"));
        assert!(reading.images[0].segment().header().has(Note::ToolsDisabled));
        assert_eq!(reading.count(Kind::Condition) + reading.count(Kind::Mutex), 0);
    }
}
