//! Why a process's figures are absent or short.

use paradyn_model::{ResourceId, Resources};
use paradyn_shm::{Header, Loss, Note, Want};

/// Something that is not measured in one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// The process.
    pub process: ResourceId,
    /// Why.
    pub cause: Cause,
}

impl Gap {
    /// The cause and the fix, for the user.
    pub fn describe(&self, resources: &Resources) -> String {
        format!("process {} {}", resources[self.process].name, self.cause)
    }
}

/// Each message follows the name of a process, and ends with the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Cause {
    #[error(
        "is linked statically, so the agent cannot be loaded into it and its regions and waits are \
         not measured. Link it dynamically"
    )]
    Static,
    #[error(
        "has libgomp linked in statically, so its OpenMP regions and waits are not measured. Link \
         it dynamically"
    )]
    StaticRuntime,
    #[error(
        "runs without the agent, so its regions, waits and MPI calls are not measured. It must \
         be a 64-bit program that is not set-user-id, and inherit LD_PRELOAD and PARADYN_AGENT"
    )]
    NotLoaded,
    #[error(
        "has another OMPT tool, and a process can have only one, so its OpenMP regions and waits \
         are not measured. Run it without that tool: see LD_PRELOAD and OMP_TOOL_LIBRARIES"
    )]
    OtherTool,
    #[error(
        "has OpenMP's tool interface turned off, so its OpenMP regions and waits are not measured. \
         Unset OMP_TOOL"
    )]
    ToolsDisabled,
    #[error(
        "has an OpenMP runtime that reports no events, so its OpenMP regions and waits are not \
         measured. Use libgomp, or a libomp that was built with OMPT"
    )]
    NoEvents,
    #[error("has an OpenMP runtime that does not report chunks. Use libomp 16 or later")]
    NoChunks,
    #[error(
        "shut its OpenMP runtime down and used it again, so its later OpenMP regions and waits are \
         not measured. Use omp_pause_soft in place of omp_pause_hard"
    )]
    Restarted,
    #[error(
        "found no room for its shared memory, so regions and waits are left out. Free some space \
         in /dev/shm"
    )]
    NoRoom,
    #[error(
        "has more threads at once, or nests constructs more deeply, than the agent can follow, or \
         gives a task over 256 KiB of data, so some regions, tasks and waits are left out. Use \
         fewer threads or levels, or share the data"
    )]
    Overflow,
    #[error(
        "overwrote the agent's memory, so its regions and waits are not measured from then on. \
         Look for a stray pointer in it, with a memory checker"
    )]
    Overwritten,
    #[error(
        "uses an MPI library that we do not know, so its MPI calls pass untouched and are not \
         measured. Use Open MPI, or one with the binary interface of MPICH"
    )]
    UnknownMpi,
    #[error("has MPI linked in statically, so its MPI calls are not measured. Link it dynamically")]
    StaticMpi,
    #[error(
        "has more MPI requests, communicators or peers than the agent can follow, so some messages \
         are left out. Complete its requests, and free its communicators"
    )]
    TooManyHandles,
}

impl Cause {
    /// Whether it takes away from `want`.
    pub fn affects(self, want: Want) -> bool {
        match self {
            Self::NoChunks => want.any(Want::CHUNKS),
            Self::Restarted => want != Want::MESSAGES,
            Self::UnknownMpi | Self::StaticMpi | Self::TooManyHandles => want.any(Want::MESSAGES),
            _ => !self.hides_only_openmp() || want != Want::MESSAGES,
        }
    }

    /// Whether it hides all that OpenMP does and nothing else, so that user regions are whole.
    pub fn hides_only_openmp(self) -> bool {
        matches!(self, Self::StaticRuntime | Self::OtherTool | Self::ToolsDisabled | Self::NoEvents)
    }

    /// Those that an agent has reported.
    pub fn in_header(header: &Header) -> impl Iterator<Item = Self> {
        let has_overflowed = header.lost(Loss::Threads) > 0 || header.lost(Loss::Intervals) > 0;
        let causes = [
            (header.has(Note::OtherTool), Self::OtherTool),
            (header.has(Note::ToolsDisabled), Self::ToolsDisabled),
            (header.has(Note::NoEvents), Self::NoEvents),
            (header.has(Note::NoChunks), Self::NoChunks),
            (header.has(Note::Restarted), Self::Restarted),
            (header.has(Note::Full), Self::NoRoom),
            (has_overflowed, Self::Overflow),
            (header.has(Note::UnknownMpi), Self::UnknownMpi),
            (header.lost(Loss::Handles) > 0, Self::TooManyHandles),
        ];
        causes.into_iter().filter_map(|(holds, cause)| holds.then_some(cause))
    }
}
