//! Telling from a command whether it may start processes on other nodes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::check::{find_in_path, is_runnable};

/// Launchers that stay on this node unless they are given hosts.
const MPIRUNS: &[&str] = &["mpirun", "mpiexec", "orterun", "prterun", "oshrun"];
/// Launchers for which a scheduler chooses the nodes.
const SCHEDULED: &[&str] = &["srun", "salloc", "aprun", "jsrun", "ibrun"];
/// What they start on each node, to start the ranks.
const PROXIES: &[&str] =
    &["orted", "prted", "prte", "hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"];

const HOST_LISTS: &[&str] = &["H", "host", "hosts", "hostlist"];
const HOST_FILES: &[&str] =
    &["f", "hostfile", "machinefile", "default-hostfile", "orte_default_hostfile"];
/// Options for files that can name hosts among much else.
const OTHER_FILES: &[&str] = &["app", "configfile", "rankfile", "rf"];
/// The endings of options and parameters whose value can be a program's name, as in `--map-by node`.
const TAKE_PROGRAMS: &[&str] =
    &["-by", "-to", "-exec", "-launcher", "-bootstrap", "-demux", "agent", "plm", "-x", "-rmk"];
/// srun's options that never take the next word as their value.
const SRUN_LETTERS: &str = "EHIKOQVXZhklsuv";
const SRUN_FLAGS: &str = "bcast compress contiguous disable-status exact exclusive hold immediate \
    kill-on-bad-exit label multi-prog nice no-allocate no-kill overcommit overlap oversubscribe \
    preserve-env propagate pty quiet quit-on-interrupt reboot resv-ports send-libs spread-job \
    test-only unbuffered use-min-nodes verbose x11";
const HOST_FILE_VARIABLES: &[&str] = &[
    "HYDRA_HOST_FILE",
    "I_MPI_HYDRA_HOST_FILE",
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
];
const DEFAULT_HOST_FILE: &str = "/etc/openmpi/openmpi-default-hostfile";
const JOB_VARIABLES: &[&str] =
    &["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "OAR_JOB_ID", "FLUX_JOB_ID"];
/// How much of a script is searched for a launcher, in bytes.
const SCRIPT_BYTES: u64 = 256 << 10;

/// Whether a program of this file name is a launcher, or a part of one.
pub fn is_launcher(name: &str) -> bool {
    [MPIRUNS, SCHEDULED].iter().any(|names| names.contains(&stem(name))) || is_proxy(name)
}

/// Whether it is the part that starts ranks. An MPI program that runs alone may start one too.
pub fn is_proxy(name: &str) -> bool {
    PROXIES.contains(&stem(name))
}

/// `mpiexec` for `/usr/bin/mpiexec.hydra`.
fn stem(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or_default();
    match name.split_once('.') {
        Some((stem, flavour)) if MPIRUNS.contains(&stem) && flavour != "sh" => stem,
        _ => name,
    }
}

/// The program that `command` is about: its first word or, after a launcher or the like, the likeliest one.
pub fn main_program(command: &[OsString]) -> &Path {
    const GO_BETWEENS: &[&str] = &["env", "numactl", "paradynd", "taskset", "time"];
    let words = Vec::from_iter(command.iter().map(|word| word.to_str().unwrap_or_default()));
    let is_it = |pair: &[&str]| {
        let (before, word) = (pair[0], pair[1]);
        // `-J test` names a job.
        let is_short_option = before.len() == 2 && before.starts_with('-') && before != "--";
        let is_value = takes_program(before) || (is_short_option && !word.contains('/'));
        !is_value && !GO_BETWEENS.contains(&stem(word)) && !is_launcher(word) && is_program(word)
    };
    let runs_another = is_launcher(words[0]) || GO_BETWEENS.contains(&stem(words[0]));
    let at = runs_another.then(|| words.windows(2).position(is_it)).flatten();
    command[at.map_or(0, |at| at + 1)].as_ref()
}

fn takes_program(option: &str) -> bool {
    TAKE_PROGRAMS.iter().any(|ending| option.ends_with(ending))
}

/// The words of `command` that are options of an srun, and not the program's own.
pub(super) fn srun_options(command: &mut [OsString]) -> Option<&mut [OsString]> {
    let start = command.iter().position(|word| Path::new(word).ends_with("srun"))?;
    let takes_value = |option: &str| match option.strip_prefix("--") {
        Some(name) => !name.contains('=') && !SRUN_FLAGS.split(' ').any(|flag| flag == name),
        None => option.strip_prefix('-').is_some_and(|letters| {
            letters.trim_start_matches(|letter| SRUN_LETTERS.contains(letter)).len() == 1
        }),
    };
    let count = command[start..].windows(2).position(|pair| {
        let [before, word] = [0, 1].map(|at| pair[at].to_str().unwrap_or_default());
        // A newer srun has flags that we do not know. Only prologs and epilogs name programs.
        let is_path = || word.contains('/') && !before.ends_with("log") && is_program(word);
        word == "--" || (!word.starts_with('-') && (!takes_value(before) || is_path()))
    });
    let rest = &mut command[start + 1..];
    let count = count.unwrap_or(rest.len());
    Some(&mut rest[..count])
}

/// The id of the batch job that this process is in.
pub fn batch_job() -> Option<String> {
    let grid_engine = std::env::var_os("SGE_ROOT").map(|_| &"JOB_ID");
    let mut ids =
        JOB_VARIABLES.iter().chain(grid_engine).filter_map(|name| std::env::var(name).ok());
    ids.find(|id| !id.is_empty())
}

/// Whether `command`, or a script that it names, has a launcher that may use other nodes.
pub fn may_span_nodes(command: &[OsString]) -> bool {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let has_default_hosts = || {
        let files = HOST_FILE_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        files.into_iter().any(|file| lists_others(&file, &host).unwrap_or(true))
            || lists_others(DEFAULT_HOST_FILE, &host).unwrap_or(false)
    };
    lines(command).iter().any(|words| {
        let mut launchers =
            words.iter().enumerate().map(|(at, word)| (stem(word), &words[at + 1..]));
        launchers.any(|(name, rest)| {
            SCHEDULED.contains(&name)
                || (MPIRUNS.contains(&name) && (names_others(rest, &host) || has_default_hosts()))
        })
    })
}

/// The words of `command`, and of each line of the script that it runs. Nothing is expanded.
pub(super) fn lines(command: &[OsString]) -> Vec<Vec<String>> {
    let words = |line: &str| {
        let words = line.split(|c: char| c.is_whitespace() || "\"'`;()&|".contains(c));
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_owned))
    };
    let scripts = command.iter().take(2).filter_map(|word| script(word.as_ref()));
    let text = Vec::from_iter(scripts).join("\n").replace("\\\n", " ");
    let in_scripts = text.lines().filter(|line| !line.trim_start().starts_with('#')).map(words);
    let typed = words(&command.join(" ".as_ref()).to_string_lossy());
    [typed].into_iter().chain(in_scripts).collect()
}

fn script(path: &Path) -> Option<String> {
    // Opening a pipe could block, and reading one would take the program's input.
    let is_plain = path.is_file() && !path.starts_with("/dev") && !path.starts_with("/proc");
    let mut file = File::open(Some(path).filter(|_| is_plain)?).ok()?.take(SCRIPT_BYTES);
    let mut text = vec![0; 2];
    file.read_exact(&mut text).ok()?;
    let is_shell = path.extension().is_some_and(|ending| ending == "sh");
    (text == b"#!" || is_shell).then(|| file.read_to_end(&mut text).ok())??;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// Whether the `arguments` of an mpirun give it any host but this one.
fn names_others(arguments: &[String], host: &str) -> bool {
    let mut is_in_options = true;
    (0..arguments.len()).any(|at| {
        let (word, before) = (arguments[at].as_str(), at.checked_sub(1).map(|at| &arguments[at]));
        let (name, value) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (word, arguments.get(at + 1).map(String::as_str)),
        };
        let is_option = name.starts_with('-') || before.is_some_and(|it| it.ends_with("-mca"));
        let is_value = before.is_some_and(|option| takes_program(option));
        is_in_options =
            word == ":" || (is_in_options && (is_option || is_value || !is_program(word)));
        match (name.trim_start_matches('-'), value.filter(|_| is_option && is_in_options)) {
            (_, None) => false,
            (name, Some(list)) if HOST_LISTS.contains(&name) => {
                list.split(',').any(|entry| !is_here(entry, host))
            }
            (name, Some(file)) if HOST_FILES.contains(&name) => {
                lists_others(file, host).unwrap_or(true)
            }
            (name, Some(_)) => OTHER_FILES.contains(&name),
        }
    })
}

fn is_program(word: &str) -> bool {
    match word.contains('/') {
        true => is_runnable(word.as_ref()),
        false => find_in_path(word.as_ref()).is_some(),
    }
}

/// Whether a host file has any host but this one. `None` if it cannot be read.
fn lists_others(file: &str, host: &str) -> Option<bool> {
    let text = Path::new(file).is_file().then(|| fs::read_to_string(file).ok())??;
    let mut entries =
        text.lines().filter_map(|line| line.split('#').next()?.split_whitespace().next());
    Some(entries.any(|entry| !is_here(entry, host)))
}

/// For `NAME` or `NAME:SLOTS`.
fn is_here(entry: &str, host: &str) -> bool {
    let name = entry.split(':').next().unwrap_or_default();
    let own = ["localhost", "127.0.0.1", host, host.split('.').next().unwrap_or_default()];
    own.iter().any(|own| own.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(line: &str) -> bool {
        may_span_nodes(&Vec::from_iter(line.split(' ').map(OsString::from)))
    }

    #[test]
    fn an_mpirun_spans_nodes_only_if_it_is_given_other_hosts() {
        for line in
            ["true", "mpirun -n 4 true", "mpirun -H localhost:4 true", "mpiexec -n 2 true -f in"]
        {
            assert!(!spans(line), "{line}");
        }
        let others = [
            "--host a,b",
            "-hosts localhost,b",
            "--hostfile=$HOSTS",
            "true : -H b",
            "--map-by sh -H b",
            "--mca plm_rsh_agent sh -H b",
            "-launcher-exec /bin/sh -hosts b",
        ];
        for options in others {
            assert!(spans(&format!("time /usr/bin/mpirun.mpich {options} true")), "{options}");
        }
        assert!(spans("srun true"));
    }

    #[test]
    fn a_launch_is_named_for_its_program() {
        let cases = [
            ("sh -c true", "sh"),
            ("mpirun --mca plm_rsh_agent sh -n 2 /bin/cat sh", "/bin/cat"),
            ("srun -J test --exclusive env A=1 cat", "cat"),
            ("env A=1 srun cat", "cat"),
            ("srun --version", "srun"),
        ];
        for (line, program) in cases {
            let command = Vec::from_iter(line.split(' ').map(OsString::from));
            assert_eq!(main_program(&command), Path::new(program));
        }
    }

    #[test]
    fn host_files_and_scripts_are_read() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            fs::write(folder.path().join(name), text).unwrap();
            folder.path().join(name).display().to_string()
        };
        let (here, there) =
            (write("a", "# b\r\nlocalhost slots=4\r\n"), write("b", "localhost\nb:2\n"));
        assert!(
            !spans(&format!("mpirun -f {here} true")) && spans(&format!("mpirun -f {there} true"))
        );
        assert!(spans(&write("job", "#!/bin/sh\nmpirun -n 2 \\\n --host \"$HOSTS\" true\n")));
        assert!(!spans(&write("job", "#!/bin/sh\n# srun true\nmpirun -n 2 true\n")));
    }
}
