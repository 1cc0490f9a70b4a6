//! Finds out, before anything starts, whether a program can run or a process can be measured.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use paradyn_model::suggest::{self, Suggestions};
use procfs_core::FromRead;
use procfs_core::process::Status;
use rustix::fs::{Access, StatVfsMountFlags};

use crate::LaunchError;

/// Where `execvp` looks when PATH is not set.
const DEFAULT_PATH: &str = "/bin:/usr/bin";
/// The kernel reads this many bytes of a script's first line.
const FIRST_LINE: u64 = 256;

/// Checks that `program`, a path or a name in PATH, can be run.
pub fn check_program(program: &OsStr) -> Result<(), LaunchError> {
    if program.is_empty() {
        return Err(LaunchError::NoCommand);
    }
    let path = if program.as_bytes().contains(&b'/') { program.into() } else { search(program)? };
    check_file(&path)?;
    check_interpreter(&path)
}

/// Checks that each of `pids` is a running process that this user may measure.
pub fn check_pids(pids: &[u32]) -> Result<(), LaunchError> {
    let user = rustix::process::geteuid().as_raw();
    for &pid in pids {
        let text = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
        // A process's name need not be UTF-8, which the parser insists on.
        let status = Status::from_read(String::from_utf8_lossy(&text).as_bytes())
            .map_err(|_| LaunchError::NoSuchProcess(pid))?;
        if status.tgid as u32 != pid {
            return Err(LaunchError::Thread { tid: pid, pid: status.tgid as u32 });
        }
        if user != 0 && status.ruid != user {
            return Err(LaunchError::NotYours { pid, owner: status.ruid });
        }
        if status.state.starts_with('Z') && status.threads <= 1 {
            return Err(LaunchError::Ended(pid));
        }
    }
    Ok(())
}

/// Why `program` could not be run. The kernel's "no such file" may be about another file.
pub(crate) fn explain_failed_exec(program: &Path, cause: io::Error) -> LaunchError {
    match check_program(program.as_os_str()) {
        Err(reason) => reason,
        Ok(()) if cause.kind() == io::ErrorKind::NotFound => LaunchError::NoLoader(program.into()),
        Ok(()) => LaunchError::Exec { program: program.into(), cause },
    }
}

/// The first file called `name` in PATH that can be run.
pub(crate) fn find_in_path(name: &OsStr) -> Option<PathBuf> {
    path_folders().iter().map(|folder| folder.join(name)).find(|path| is_runnable(path))
}

pub(crate) fn is_runnable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

fn path_folders() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or(DEFAULT_PATH.into())).collect()
}

/// As a shell does, falls back on a file that cannot be run, so that the error is about that file.
fn search(name: &OsStr) -> Result<PathBuf, LaunchError> {
    let any_file = || path_folders().iter().map(|folder| folder.join(name)).find(|p| p.is_file());
    find_in_path(name).or_else(any_file).ok_or_else(|| {
        let is_here = Path::new(name).is_file();
        let name = name.to_string_lossy().into_owned();
        let nearest =
            if is_here { Suggestions(vec![format!("./{name}")]) } else { nearest_command(&name) };
        LaunchError::NotInPath { name, nearest }
    })
}

fn nearest_command(name: &str) -> Suggestions {
    let mut commands: Vec<_> = path_folders().iter().flat_map(|folder| names_in(folder)).collect();
    commands.sort();
    commands.dedup();
    suggest::nearest(name, commands)
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
}

/// The programs that a person may have meant by `path`: beside it, or of the same name in PATH.
fn nearest_file(path: &Path) -> Suggestions {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Suggestions::default();
    };
    let beside = names_in(folder).map(|name| (name.clone(), folder.join(name)));
    let beside = suggest::rank(&name.to_string_lossy(), beside.filter(|(_, p)| is_runnable(p)));
    let found = find_in_path(name).map_or(beside, |same_name| vec![same_name]);
    Suggestions(found.iter().map(|path| path.display().to_string()).collect())
}

fn check_file(path: &Path) -> Result<(), LaunchError> {
    let is_noexec =
        || rustix::fs::statvfs(path).is_ok_and(|fs| fs.f_flag.contains(StatVfsMountFlags::NOEXEC));
    match fs::metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            Err(LaunchError::NoSuchFile { path: path.into(), nearest: nearest_file(path) })
        }
        Err(cause) => Err(LaunchError::Exec { program: path.into(), cause }),
        Ok(found) if found.is_dir() => Err(LaunchError::Folder(path.into())),
        Ok(_) if is_runnable(path) => Ok(()),
        Ok(_) if is_noexec() => Err(LaunchError::NoExecMount(path.into())),
        Ok(_) => Err(LaunchError::NotExecutable(path.into())),
    }
}

fn check_interpreter(script: &Path) -> Result<(), LaunchError> {
    let mut head = Vec::new();
    // A program may be executable without being readable.
    File::open(script).and_then(|file| file.take(FIRST_LINE).read_to_end(&mut head)).ok();
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let Some(line) = first_line.strip_prefix(b"#!") else { return Ok(()) };
    let mut words = line.split(|byte| b" \t".contains(byte)).filter(|word| !word.is_empty());
    let Some(interpreter) = words.next().map(|word| Path::new(OsStr::from_bytes(word))) else {
        return Ok(());
    };
    let missing = |name: &OsStr, nearest| match name.as_bytes().last() {
        Some(b'\r') => LaunchError::WindowsLineEndings(script.into()),
        _ => LaunchError::NoInterpreter {
            script: script.into(),
            interpreter: name.to_string_lossy().into_owned(),
            nearest,
        },
    };
    if !interpreter.exists() {
        return Err(missing(interpreter.as_os_str(), nearest_file(interpreter)));
    }
    check_file(interpreter)?;
    let is_name = |word: &[u8]| word[0] != b'-' && !word.iter().any(|byte| b"=/".contains(byte));
    match (words.next(), words.next()) {
        (Some(word), None) if interpreter.ends_with("env") && is_name(word) => {
            let name = OsStr::from_bytes(word);
            let found = find_in_path(name).map(drop);
            found.ok_or_else(|| missing(name, nearest_command(&name.to_string_lossy())))
        }
        _ => Ok(()),
    }
}
