//! The efficiencies of the POP centre, in its multiplicative model for MPI with OpenMP.
//!
//! Put [`queries`] to a run or an archive, and give the answers to [`of`]. `docs/mpi.md` has the
//! definitions. No I/O happens here.

mod inputs;
mod pop;
mod threads;

pub use inputs::{INTERNAL, QUERIES, queries};
use paradyn_model::answer::Answer;
pub use pop::{Efficiency, Factors, Process};

/// Why a run or a phase has no efficiencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Missing {
    #[error("no MPI rank and no OpenMP worker has run")]
    Serial,
    #[error("what they rest on was not collected throughout, under --no-consult or for its cost")]
    NotCollected,
    #[error("the MPI calls or the OpenMP regions of some process could not be observed")]
    Unobserved,
    #[error("some rank's data is late or lost")]
    Incomplete,
    #[error("OpenMP's threads came and went, as in nested regions, so their number is not known")]
    Unsteady,
    #[error("several MPI jobs ran at once")]
    SeveralJobs,
}

/// The efficiencies, from the answers to [`queries`]: `None` for a pair that was not collected.
/// `launched` is the number of ranks that the launcher started, or zero if that is not known.
pub fn of(answers: &[Option<Answer>; QUERIES], launched: u32) -> Result<Efficiency, Missing> {
    threads::efficiency(&inputs::Inputs::new(answers)?, launched)
}
