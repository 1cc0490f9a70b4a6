//! Bad input gets one clear message before anything starts.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use paradyn_launch::{LaunchError, check_pids, check_program, detached};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tempfile::TempDir;

/// Checks the file `asked` in a folder that holds the executable file `job` with this `text`.
fn check(text: &str, asked: &str) -> Option<(i32, String)> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("job"), text).unwrap();
    fs::set_permissions(folder.path().join("job"), Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("plain"), text).unwrap();
    let error = check_program(folder.path().join(asked).as_os_str()).err()?;
    Some((error.exit_code(), error.to_string()))
}

#[test]
fn programs_and_scripts_that_can_run_pass() {
    for text in [
        "#!/bin/sh\n",
        "#! /bin/sh -e\n",
        "#!/usr/bin/env sh\n",
        "#!/usr/bin/env -S sh -e\n",
        "echo\n",
        "#!\n",
        "",
    ] {
        assert_eq!(check(text, "job"), None, "{text:?}");
    }
    check_program("sh".as_ref()).unwrap();
}

#[test]
fn each_reason_has_its_message_and_a_shells_status() {
    for (text, asked, code, expected) in [
        ("", "jobb", 127, "/job`?"),
        ("", "plain", 126, "chmod +x"),
        ("", ".", 126, "is a folder"),
        ("", "job/below", 126, "Not a directory"),
        ("#!/nowhere/sh\n", "job", 127, "`/nowhere/sh`, which is missing. Did you mean `/"),
        ("#!/usr/bin/env sleeep\n", "job", 127, "`sleeep`, which is missing. Did you mean `sleep`"),
        ("#!/bin/sh\r\necho\r\n", "job", 127, "CRLF"),
        ("#!/usr/bin/env sh\r\n", "job", 127, "CRLF"),
    ] {
        let (status, message) = check(text, asked).expect(expected);
        assert!(status == code && message.contains(expected), "{status} {message}");
    }
    assert!(matches!(check_program("".as_ref()), Err(LaunchError::NoCommand)));
}

#[test]
fn only_a_running_process_can_be_attached_to() {
    let me = std::process::id();
    check_pids(&[me]).unwrap();
    assert!(matches!(check_pids(&[me, 0]), Err(LaunchError::NoSuchProcess(0))));
    let as_thread = || check_pids(&[rustix::thread::gettid().as_raw_pid() as u32]);
    let as_thread = std::thread::spawn(as_thread).join().unwrap();
    assert!(matches!(as_thread, Err(LaunchError::Thread { pid, .. }) if pid == me));

    let mut child = Command::new("true").spawn().unwrap();
    waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        .unwrap();
    assert!(matches!(check_pids(&[child.id()]), Err(LaunchError::Ended(_))));
    child.wait().unwrap();
}

#[test]
fn a_detached_helper_has_its_own_session_and_nothing_of_ours() {
    let inheritable = rustix::io::dup(fs::File::open("/dev/zero").unwrap()).unwrap();
    let mut helper = detached(Path::new("cat")).stdin(Stdio::piped()).spawn().unwrap();
    let (pid, folder) = (Pid::from_child(&helper), format!("/proc/{}", helper.id()));
    let open = fs::read_dir(format!("{folder}/fd")).unwrap().flatten();
    let open: Vec<_> = open.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
    assert!(!open.contains(&"/dev/zero".into()), "{open:?}");
    assert_eq!(rustix::process::getsid(Some(pid)), Ok(pid));
    let status = fs::read_to_string(format!("{folder}/status")).unwrap();
    let mask = |label| {
        let digits = status.lines().find_map(|line| line.strip_prefix(label)).unwrap();
        u64::from_str_radix(digits.trim(), 16).unwrap() & 0x7fff_ffff
    };
    assert_eq!((mask("SigBlk:"), mask("SigIgn:")), (0, 0));
    drop(inheritable);
    assert!(helper.wait().unwrap().success());
}
