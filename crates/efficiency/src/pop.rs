//! The formulas.

use serde::Serialize;

/// Each is a share. The first is the product of the others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Factors {
    /// The mean useful time over the elapsed time.
    pub parallel: f64,
    /// The mean useful time over the largest.
    pub load_balance: f64,
    /// The largest useful time over the elapsed time.
    pub communication: f64,
}

impl Factors {
    fn of(useful: impl Iterator<Item = f64> + Clone, elapsed: f64) -> Option<Self> {
        let useful = useful.map(|seconds| seconds.clamp(0.0, elapsed));
        let mean = useful.clone().sum::<f64>() / useful.clone().count() as f64;
        let most = useful.fold(0.0, f64::max);
        let (load_balance, communication) = ((mean / most).min(1.0), most / elapsed);
        (most > 0.0).then_some(Self { parallel: mean / elapsed, load_balance, communication })
    }

    fn over(self, other: Self) -> Self {
        Self {
            parallel: self.parallel / other.parallel,
            load_balance: self.load_balance / other.load_balance,
            communication: self.communication / other.communication,
        }
    }
}

/// One rank, or the one process of an OpenMP program, in seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    /// For a rank, from `MPI_Init` to `MPI_Finalize`.
    pub elapsed: f64,
    /// Its time in MPI; `None` if it is no rank.
    pub in_mpi: Option<f64>,
    /// For each of its threads, the time in which that was neither waiting, idle nor in MPI.
    pub useful: Vec<f64>,
}

/// The efficiencies of a run or of one phase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Efficiency {
    /// Over all threads. `None` if only MPI could be observed.
    pub overall: Option<Factors>,
    /// Over the ranks, with all time outside MPI as useful. `None` without MPI.
    pub mpi: Option<Factors>,
    /// What remains of `overall`. Its load balance can exceed 1. `None` without workers.
    pub openmp: Option<Factors>,
    /// The seconds that they are shares of.
    pub elapsed: f64,
    /// How many processes were counted.
    pub processes: usize,
    /// And how many threads.
    pub threads: usize,
}

impl Efficiency {
    /// `None` if no process has had any useful time.
    pub fn of(processes: &[Process]) -> Option<Self> {
        let elapsed = processes.iter().map(|process| process.elapsed).fold(0.0, f64::max);
        let useful = processes.iter().flat_map(|process| &process.useful).copied();
        let (threads, overall) = (useful.clone().count(), Factors::of(useful, elapsed)?);
        let outside = processes.iter().filter_map(|it| Some(it.elapsed - it.in_mpi?));
        let mpi = Factors::of(outside, elapsed);
        let openmp =
            (threads > processes.len()).then(|| mpi.map_or(overall, |it| overall.over(it)));
        Some(Self {
            overall: Some(overall),
            mpi,
            openmp,
            elapsed,
            processes: processes.len(),
            threads,
        })
    }
}
