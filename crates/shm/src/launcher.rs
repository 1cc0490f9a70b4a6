//! What a launcher's variables say about the process that has them.

use core::ffi::CStr;

/// The variables that hold a rank and the number of ranks. MPI launchers come first, since their
/// ranks can inherit Slurm's from the step that started the launcher's own daemon.
const RANKS: [(&CStr, &CStr); 6] = [
    (c"OMPI_COMM_WORLD_RANK", c"OMPI_COMM_WORLD_SIZE"),
    (c"PMI_RANK", c"PMI_SIZE"),
    (c"PALS_RANKID", c"PALS_SIZE"),
    (c"FLUX_TASK_RANK", c"FLUX_JOB_SIZE"),
    (c"PMIX_RANK", SLURM_SIZE),
    (SLURM_RANK, SLURM_SIZE),
];
const SLURM_RANK: &CStr = c"SLURM_PROCID";
const SLURM_SIZE: &CStr = c"SLURM_STEP_NUM_TASKS";
/// A batch script has a `SLURM_PROCID` too, but no step.
const SLURM_STEP: &CStr = c"SLURM_STEP_ID";

/// Gives the value of a variable, unless it is unset or empty.
pub trait Environment<'a>: Fn(&CStr) -> Option<&'a [u8]> {}
impl<'a, F: Fn(&CStr) -> Option<&'a [u8]>> Environment<'a> for F {}

/// Looks `name` up in settings that each end in a zero, as `/proc/PID/environ` has them.
pub fn find<'a>(settings: &'a [u8], name: &CStr) -> Option<&'a [u8]> {
    let value = |it: &'a [u8]| it.strip_prefix(name.to_bytes())?.strip_prefix(b"=");
    settings.split(|&byte| byte == 0).find_map(value).filter(|value| !value.is_empty())
}

/// One of the processes that a launcher starts. Its descendants inherit its variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    /// Its rank.
    pub rank: u32,
    /// How many there are; 0 if the launcher does not say.
    pub size: u32,
    /// Tells it from the tasks of other launches.
    pub launch: u64,
}

impl Task {
    /// The task that has these variables.
    pub fn of<'a>(get: impl Environment<'a>) -> Option<Self> {
        let number = |name| str::from_utf8(get(name)?).ok()?.parse().ok();
        let (rank, size) = RANKS.into_iter().find_map(|(rank, size)| {
            let is_stale = rank == SLURM_RANK && get(SLURM_STEP).is_none();
            Some((number(rank).filter(|_| !is_stale)?, number(size).unwrap_or(0)))
        })?;
        let namespace = get(c"PMIX_NAMESPACE").unwrap_or_default();
        Some(Self { rank, size, launch: hash(step(&get), namespace) })
    }

    /// Tells it from every other task.
    pub fn seat(self) -> u64 {
        hash(self.launch, &self.rank.to_le_bytes())
    }

    /// Whether a person or a script in this task starts jobs, and is no rank of one.
    pub fn is_session<'a>(&self, get: impl Environment<'a>) -> bool {
        self.size <= 1
            || (get(c"SLURM_PTY_PORT").is_some()
                && get(c"PMI_FD").is_none()
                && get(RANKS[0].0).is_none())
    }
}

/// Stands for the Slurm step. Slurm ends all the processes of one together.
pub fn step<'a>(get: impl Environment<'a>) -> u64 {
    let parts = [c"SLURM_JOB_ID", SLURM_STEP, c"SLURM_RESTART_COUNT"];
    parts.into_iter().fold(0, |so_far, name| hash(so_far, get(name).unwrap_or_default()))
}

/// FNV-1a of `bytes`, continued from `seed`. The agent and the daemon must agree on it.
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let all = seed.to_le_bytes().into_iter().chain(bytes.iter().copied());
    all.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(settings: &str) -> Option<(u32, u32)> {
        let settings = settings.replace(' ', "\0");
        Task::of(|name| find(settings.as_bytes(), name)).map(|task| (task.rank, task.size))
    }

    #[test]
    fn the_innermost_launcher_names_the_rank() {
        let step = "SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2";
        assert_eq!(task(step), Some((1, 2)));
        assert_eq!(task(&format!("{step} PMI_RANK=5 PMI_SIZE=8")), Some((5, 8)));
        assert_eq!(task(&format!("{step} OMPI_COMM_WORLD_RANK=6")), Some((6, 0)));
    }

    #[test]
    fn a_batch_script_and_a_malformed_number_are_no_rank() {
        assert_eq!(task("SLURM_PROCID=0 SLURM_JOB_ID=7"), None);
        assert_eq!(task("PMI_RANK=-1 PMI_RANKS=3"), None);
    }
}
