//! Compiles the test programs.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// A compiler and the runtime that its programs use.
pub type Toolchain = &'static [&'static str];

pub const GCC: Toolchain = &["gcc", "-fopenmp"];
pub const GXX: Toolchain = &["g++", "-fopenmp"];
pub const CLANG: Toolchain = &["clang-19", "-fopenmp"];
pub const CLANGXX: Toolchain = &["clang++-19", "-fopenmp"];
/// GCC's calls, answered by LLVM's runtime.
pub const GCC_ON_LIBOMP: Toolchain = &["gcc", "-fopenmp", "-Wl,--as-needed", "-l:libomp.so.5"];

/// The folder of the annotations.
pub const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../include");

/// Compiles `source` with `flags`, once for all tests.
pub fn compile(toolchain: Toolchain, source: &str, flags: &[&str]) -> PathBuf {
    static BUILT: LazyLock<Mutex<HashMap<PathBuf, Arc<OnceLock<()>>>>> =
        LazyLock::new(Mutex::default);
    let mut hash = DefaultHasher::new();
    (toolchain, source, flags).hash(&mut hash);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("agent-{:x}", hash.finish()));
    let output = folder.join(source.split('.').next().unwrap());
    let built = BUILT.lock().unwrap().entry(output.clone()).or_default().clone();
    built.get_or_init(|| {
        std::fs::create_dir_all(&folder).unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(source);
        let new = output.with_extension(std::process::id().to_string());
        let mut command = Command::new(toolchain[0]);
        command.args(["-O2", "-g", "-I", INCLUDE, "-o"]).arg(&new).args(flags).arg(source);
        let done = command.args(&toolchain[1..]).current_dir(&folder).output();
        let done = done.unwrap_or_else(|error| panic!("install {}: {error}", toolchain[0]));
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        std::fs::rename(new, &output).unwrap();
    });
    output
}
