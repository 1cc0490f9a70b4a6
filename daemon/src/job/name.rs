//! What a process is called. The kernel's own name for it, `comm`, is cut at 15 bytes.

use std::fs;
use std::io::Read;

/// The longest `comm`, in bytes.
const COMM_LENGTH: usize = 15;
/// How much of a command line is searched. A script's name comes within its first three words.
const COMMAND_LINE_BYTES: u64 = 4096;

/// Whether the kernel would call a program of this file name `comm`.
pub(crate) fn fits(comm: &str, name: &str) -> bool {
    // The cut may fall inside a character.
    let whole_characters = comm.trim_end_matches(char::REPLACEMENT_CHARACTER);
    comm == name || (comm.len() >= COMM_LENGTH && name.starts_with(whole_characters))
}

/// The file name of the program that `pid` runs. It was called `so_far` until now.
pub(super) fn of_process(pid: u32, comm: &str, so_far: &str) -> String {
    let mut command_line = Vec::new();
    let file = fs::File::open(format!("/proc/{pid}/cmdline"));
    file.and_then(|file| file.take(COMMAND_LINE_BYTES).read_to_end(&mut command_line)).ok();
    let executable = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
    choose(comm, &String::from_utf8_lossy(&command_line), &executable.to_string_lossy(), so_far)
}

/// The name of a process that may have ended, or gone on to another program, since it was `comm`.
pub(crate) fn of_glimpsed(pid: u32, comm: Option<&str>) -> String {
    let now = fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
    let now = String::from_utf8_lossy(&now);
    match (comm, now.strip_suffix('\n')) {
        (Some(comm), now) if now != Some(comm) => comm.to_owned(),
        (_, Some(now)) => of_process(pid, now, ""),
        (_, None) => "process".to_owned(),
    }
}

fn choose(comm: &str, command_line: &str, executable: &str, so_far: &str) -> String {
    let file_name = |path| str::rsplit(path, '/').next().unwrap_or_default();
    let executable = file_name(executable.trim_end_matches(" (deleted)"));
    let words = || command_line.split('\0').take(3).map(file_name);
    let name = (words().chain([executable, so_far]).find(|name| fits(comm, name)))
        // If none fits, the program has changed its `comm`.
        .or_else(|| words().next().filter(|&word| word == so_far))
        .filter(|name| !name.is_empty());
    name.unwrap_or(if executable.is_empty() { comm } else { executable }).to_owned()
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn a_process_is_named_for_the_file_that_was_run() {
        let long = "a_rather_long_name";
        assert_eq!(choose(&long[..15], &format!("./{long}\0-v\0"), "/x/real", ""), long);
        assert_eq!(choose("job.sh", "/bin/sh\0./job.sh\0", "/usr/bin/dash", ""), "job.sh");
        assert_eq!(choose("python3", "python3\0a.py\0", "/usr/bin/python3.11", ""), "python3");
        assert_eq!(choose("bash", "-bash\0", "/usr/bin/bash (deleted)", ""), "bash");
    }

    #[test]
    fn a_name_that_a_program_gives_itself_is_passed_over() {
        assert_eq!(choose("worker", "python3\0", "/usr/bin/python3.11", "python3"), "python3");
        assert_eq!(choose("worker", "worker: idle\0", "/opt/server", "sh"), "server");
    }

    #[test]
    fn a_zombie_has_only_its_comm_and_the_name_so_far() {
        assert_eq!(choose("a_rather_long_n", "", "", "a_rather_long_name"), "a_rather_long_name");
        assert_eq!(choose("ls", "", "", "sh"), "ls");
    }
}
