//! What one of our programs does when a launcher has started it, once for each rank.

use std::ffi::{CStr, OsStr, OsString};
use std::io::{Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use paradyn_shm::door::{Keeper, Knock, MEMBER_VARIABLE, Membership};
use paradyn_shm::launcher::{self, Task};

use crate::agent::{self, Program, Variables};
use crate::check::explain_failed_exec;
use crate::inherited::Inherited;
use crate::{LaunchError, find_daemon};

/// How long a program's remains are kept for a node's daemon. It could leave no last words.
const LOOK_PATIENCE: Duration = Duration::from_secs(3);

/// This process's place among the tasks of one launch, which together make one run.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Its rank.
    pub rank: u32,
    /// How many tasks there are.
    pub size: u32,
    /// The same for them all, and for no other launch.
    pub id: u64,
}

impl Step {
    /// `None` unless a launcher has started several tasks, and tells this launch from others.
    pub fn of_this_process() -> Option<Self> {
        let settings = std::fs::read("/proc/self/environ").ok()?;
        let get = |name: &CStr| launcher::find(&settings, name);
        let task = Task::of(get).filter(|task| !task.is_session(get))?;
        let hydra = get(c"PMI_RANK").and_then(|_| address_of_hydra());
        hydra.as_deref().or(get(c"SLURM_STEP_ID")).or(get(c"PMIX_NAMESPACE"))?;
        // Open MPI's namespaces are numbers of 32 bits, which its launcher's address sets apart.
        let address = get(c"OMPI_MCA_orte_hnp_uri").or(hydra.as_deref());
        let id = launcher::hash(task.launch, address.unwrap_or_default());
        Some(Self { rank: task.rank, size: task.size, id })
    }

    /// The command and variables with which `command` joins its node's daemon, and that daemon the
    /// front end of the file `contact`. `run` is any text that only this run has.
    pub fn joining(
        command: &[OsString],
        contact: &Path,
        run: &str,
    ) -> Result<(Vec<OsString>, Variables), LaunchError> {
        let program = Program::inspect(command[0].as_ref());
        let variables =
            agent::variables_for_nodes(&program, contact, launcher::hash(0, run.as_bytes()))?;
        // A static program has no agent to knock for it.
        let stand_in = [find_daemon()?.into(), "exec".into(), "--".into()];
        Ok(([if program.is_static { &stand_in[..] } else { &[] }, command].concat(), variables))
    }

    /// Turns this process into `command`, as if the launcher had started that.
    pub fn exec(command: &[OsString], variables: Variables) -> LaunchError {
        let (mut program, inherited) = (Command::new(&command[0]), Inherited::at_start());
        // SAFETY: nothing but the exec follows.
        unsafe {
            program.pre_exec(move || {
                inherited.restore();
                Ok(())
            })
        };
        explain_failed_exec(command[0].as_ref(), program.args(&command[1..]).envs(variables).exec())
    }
}

/// Where MPICH's launcher listens. No variable names its launch, but each of its proxies is told this.
fn address_of_hydra() -> Option<Vec<u8>> {
    crate::family::ancestors_of(std::process::id()).find_map(|pid| {
        let line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let mut words = line.split(|&byte| byte == 0);
        str::from_utf8(words.next()?).ok().filter(|name| super::is_proxy(name))?;
        words.skip_while(|&word| word != b"--control-port").nth(1).map(<[u8]>::to_vec)
    })
}

fn membership() -> Option<Membership> {
    let text = std::env::var_os(OsStr::from_bytes(MEMBER_VARIABLE.to_bytes()))?;
    Membership::parse(text.as_bytes()).filter(|member| member.keeper != Keeper::Nobody)
}

/// Whether a daemon measures this process already, because the agent in it or an ancestor knocked.
pub fn is_member() -> bool {
    membership().is_some()
}

/// Has that daemon read a child of ours that has ended, before we reap it.
pub(crate) fn ask_for_a_look() -> Option<()> {
    let address = SocketAddr::from_abstract_name(membership()?.door.name()).ok()?;
    let mut door = UnixStream::connect_addr(&address).ok()?;
    door.set_read_timeout(Some(LOOK_PATIENCE)).ok()?;
    door.write_all(&[Knock::Look as u8]).and_then(|()| door.read_exact(&mut [0])).ok()
}
