//! Making launchers pass the agent's variables on to other nodes. Hydra does so unasked.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::command::{is_launcher, lines, srun_options};
use crate::agent::Variables;

const SLURM_EXPORT: &str = "SLURM_EXPORT_ENV";
const LIST: &str = "mca_base_env_list";
const LIST_VARIABLE: &str = "OMPI_MCA_mca_base_env_list";
const DELIMITER_VARIABLE: &str = "OMPI_MCA_mca_base_env_list_delimiter";
const TUNE_VARIABLE: &str = "OMPI_MCA_mca_base_envar_file_prefix";

/// Adds to `command` and `variables` what has launchers pass `variables` on. `tune_file` is an Open
/// MPI tune file that exports them.
pub(crate) fn through_launchers(
    command: &mut [OsString],
    variables: &mut Variables,
    tune_file: &Path,
) {
    let names = Vec::from_iter(variables.iter().map(|&(name, _)| name));
    let inherited = |name| std::env::var(name).ok().filter(|value| !value.is_empty());

    let for_slurm = |list: &str| match list.split(',').next().map(str::to_uppercase).as_deref() {
        Some("ALL") => list.to_owned(),
        Some("NONE" | "NIL") => names.join(","),
        _ => format!("{list},{}", names.join(",")),
    };
    variables.extend(inherited(SLURM_EXPORT).map(|list| (SLURM_EXPORT, for_slurm(&list).into())));
    srun_options(command).and_then(|options| amend(options, "--export", for_slurm));

    // Open MPI refuses a list beside `-x` or a tune file, and takes those two together.
    let delimiter = inherited(DELIMITER_VARIABLE).unwrap_or(";".into());
    let for_open_mpi = |list: &str| [&[list][..], &names].concat().join(&delimiter);
    amend(command, LIST, for_open_mpi);
    if let Some(list) = inherited(LIST_VARIABLE).or_else(|| configured_list(command)) {
        variables.push((LIST_VARIABLE, for_open_mpi(&list).into()));
    } else if !lines(command).iter().flatten().any(|word| word.contains(LIST)) {
        let mut files =
            OsString::from(inherited(TUNE_VARIABLE).map(|it| it + ",").unwrap_or_default());
        files.push(tune_file);
        variables.push((TUNE_VARIABLE, files));
    }
}

/// Changes each `LD_PRELOAD` that an mpirun is told to give its ranks, since it would replace ours.
pub(crate) fn amend_preloads(command: &mut [OsString], change: impl Fn(&OsStr) -> OsString) {
    const SETTING: &str = "LD_PRELOAD=";
    let is_setter = |word: &OsString| ["-x", "-env", "-genv"].iter().any(|option| word == option);
    let launcher = command.iter().position(|word| word.to_str().is_some_and(is_launcher));
    for at in launcher.unwrap_or(command.len()) + 2..command.len() {
        let joined = command[at].to_str().and_then(|word| word.strip_prefix(SETTING));
        if let Some(theirs) = joined.filter(|_| is_setter(&command[at - 1])) {
            command[at] = OsString::from_iter([SETTING.into(), change(theirs.as_ref())]);
        } else if command[at - 1] == "LD_PRELOAD"
            && is_setter(&command[at - 2])
            // Open MPI's `-x NAME` takes no value.
            && command[at - 2] != "-x"
        {
            command[at] = change(&command[at]);
        }
    }
}

/// Changes the value of the first `option VALUE` or `option=VALUE`.
fn amend(command: &mut [OsString], option: &str, change: impl Fn(&str) -> String) -> Option<()> {
    let joined =
        |word: &OsString| Some(word.to_str()?.strip_prefix(option)?.strip_prefix('=')?.to_owned());
    let at = command.iter().position(|word| word == option || joined(word).is_some())?;
    match joined(&command[at]) {
        Some(value) => command[at] = format!("{option}={}", change(&value)).into(),
        None => command[at + 1] = change(command.get(at + 1)?.to_str()?).into(),
    }
    Some(())
}

/// The list in the user's or the site's settings for Open MPI.
fn configured_list(command: &[OsString]) -> Option<String> {
    let named = command.iter().map(Path::new).filter(|word| word.is_absolute()).map(Path::to_owned);
    let launchers = named.chain(crate::check::find_in_path("mpirun".as_ref()));
    let sites =
        launchers.filter_map(|it| Some(it.parent()?.parent()?.join("etc/openmpi-mca-params.conf")));
    let own = std::env::home_dir().map(|home| home.join(".openmpi/mca-params.conf"));
    let files = own.into_iter().chain(sites).chain(["/etc/openmpi/openmpi-mca-params.conf".into()]);
    files.filter_map(|file| std::fs::read_to_string(file).ok()).find_map(|text| {
        let mut settings = text.lines().filter_map(|line| line.split_once('='));
        let (_, list) = settings.rfind(|(name, _)| name.trim() == LIST)?;
        Some(list.trim().trim_matches('"').to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amended(line: &str) -> (String, Vec<&'static str>) {
        let mut command = Vec::from_iter(line.split(' ').map(OsString::from));
        let mut variables = vec![("A", "1".into()), ("B", "2".into())];
        through_launchers(&mut command, &mut variables, "tune".as_ref());
        let added = variables[2..].iter().map(|&(name, _)| name).collect();
        (command.join(" ".as_ref()).into_string().unwrap(), added)
    }

    #[test]
    fn a_list_of_the_users_own_is_made_longer() {
        assert_eq!(amended("srun --export=NONE app").0, "srun --export=A,B app");
        assert_eq!(amended("srun --export X=1 app").0, "srun --export X=1,A,B app");
        assert_eq!(amended("srun --export=ALL,X=1 app").0, "srun --export=ALL,X=1 app");
        assert_eq!(amended("app --export csv"), ("app --export csv".into(), vec![TUNE_VARIABLE]));
        let with_list = |list: &str| format!("mpirun --mca {LIST} {list} app");
        assert_eq!(amended(&with_list("X")), (with_list("X;A;B"), vec![]));
    }

    #[test]
    fn only_a_preload_that_a_launcher_sets_is_changed() {
        let cases = [
            ("mpirun -x LD_PRELOAD=a app", "mpirun -x LD_PRELOAD=ours app"),
            ("mpiexec -genv LD_PRELOAD a app", "mpiexec -genv LD_PRELOAD ours app"),
            ("mpiexec app : -env LD_PRELOAD=a app", "mpiexec app : -env LD_PRELOAD=ours app"),
            ("mpirun -x LD_PRELOAD app", "mpirun -x LD_PRELOAD app"),
            ("app -x LD_PRELOAD=a", "app -x LD_PRELOAD=a"),
            ("mpirun", "mpirun"),
        ];
        for (line, expected) in cases {
            let mut command = Vec::from_iter(line.split(' ').map(OsString::from));
            amend_preloads(&mut command, |_| "ours".into());
            assert_eq!(command.join(" ".as_ref()), expected);
        }
    }

    #[test]
    fn only_an_option_of_srun_is_changed_and_never_one_of_the_program() {
        let known = ["", "-n 2 ", "-n2 ", "-l ", "-lu ", "-ln 2 ", "-J test ", "--exclusive "];
        let others = ["--nodes=2 ", "--nodes 2 ", "--prolog /bin/sh ", "-D /tmp "];
        for options in known.into_iter().chain(others) {
            let line = |list: &str| format!("srun {options}{list}app --export vtk");
            assert_eq!(amended(&line("")).0, line(""));
            assert_eq!(amended(&line("--export=NONE ")).0, line("--export=A,B "));
        }
        for line in ["srun --new-flag /bin/sh --export=vtk", "srun -- app --export=vtk"] {
            assert_eq!(amended(line).0, line);
        }
    }
}
