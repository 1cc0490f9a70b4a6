//! Builds the agent, always optimised, for the library to embed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The crates that the agent is made of.
const CRATES: [&str; 3] = ["agent", "shm", "taskgraph"];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let target = env::var("TARGET").expect("cargo sets TARGET");
    for name in CRATES {
        println!("cargo::rerun-if-changed=../{name}/src");
        println!("cargo::rerun-if-changed=../{name}/Cargo.toml");
    }
    println!("cargo::rerun-if-changed=../agent/versions.map");

    // A target folder of its own, since the cargo that runs us has locked the usual one.
    let mut cargo = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"));
    cargo.args(["rustc", "--locked", "--lib", "--package=paradyn-agent", "--features=preload"]);
    cargo.args(["--crate-type=staticlib", "--profile=agent", "--target", &target]);
    cargo.arg("--target-dir").arg(&out).env("CARGO_BUILD_BUILD_DIR", &out);
    // Lints, coverage and sanitizers are meant for our programs, not for the user's.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env("CARGO_ENCODED_RUSTFLAGS", "");
    run(cargo);
    link(&out.join(target).join("agent/libparadyn_agent.a"), &out.join("agent.so"));
}

/// rustc cannot give symbols versions, so the C compiler links. The C library is left out, so that
/// the agent asks for no version of it and loads under an older one too, as in a container.
fn link(archive: &Path, library: &Path) {
    let mut linker = Command::new(env::var_os("RUSTC_LINKER").unwrap_or("cc".into()));
    linker.args(["-shared", "-nostdlib", "-o"]).arg(library);
    linker.args(["-Wl,--undefined=paradyn_local", "-Wl,--version-script=../agent/versions.map"]);
    linker.args([
        "-Wl,--gc-sections,--eh-frame-hdr,--strip-debug",
        "-Wl,-z,now,-z,nodelete,-z,noexecstack",
    ]);
    linker.arg(archive).args(["-Wl,--no-as-needed", "-l:libdl.so.2"]);
    run(linker);
}

fn run(mut command: Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
