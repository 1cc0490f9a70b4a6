//! The ranks of a parallel job.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Path;

/// The name under `/Machine/<host>` of the process that is `rank`.
pub fn name(rank: u32) -> String {
    format!("rank-{rank}")
}

/// The path of `rank` on whichever host.
pub fn anywhere(rank: u32) -> Path {
    format!("/Machine/*/{}", name(rank)).parse().expect("a rank's name needs no escape")
}

/// The rank of the process called `name`. A rank's later programs are `rank-3:PID`.
pub fn of(name: &str) -> Option<u32> {
    let number = name.strip_prefix("rank-")?.split(':').next()?;
    number.bytes().all(|byte| byte.is_ascii_digit()).then(|| number.parse().ok())?
}

/// What is known of the ranks of a job that has a launcher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranks {
    /// Those that have been measured.
    pub measured: BTreeSet<u32>,
    /// How many the largest launch had on all nodes together; 0 if no rank has told.
    pub launched: u32,
}

impl Ranks {
    /// Adds what another daemon knows.
    pub fn merged(mut self, other: &Self) -> Self {
        self.measured.extend(&other.measured);
        Self { launched: self.launched.max(other.launched), ..self }
    }

    /// Those that were launched and not measured, as first and last of each stretch.
    pub fn missing(&self) -> Vec<(u32, u32)> {
        let starts = [0].into_iter().chain(self.measured.iter().map(|rank| rank.saturating_add(1)));
        let ends =
            self.measured.iter().copied().chain([u32::MAX]).map(|end| end.min(self.launched));
        starts.zip(ends).filter(|(start, end)| start < end).map(|(a, end)| (a, end - 1)).collect()
    }

    /// Those that were measured, in the same form.
    pub fn stretches(&self) -> Vec<(u32, u32)> {
        let sorted = Vec::from_iter(self.measured.iter().copied());
        sorted.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run[run.len() - 1])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_ranks_name_gives_a_rank() {
        assert_eq!([&name(7), "rank-7:4242", "rank-7:42.2"].map(of), [Some(7); 3]);
        assert_eq!(["rank-", "rank-+7", "rank-sort:12", "ocean:7"].map(of), [None; 4]);
    }

    #[test]
    fn measured_and_missing_stretches_make_up_the_launch() {
        let ranks = Ranks { measured: [1, 2, 5].into(), launched: 9 };
        assert_eq!(ranks.stretches(), [(1, 2), (5, 5)]);
        assert_eq!(ranks.missing(), [(0, 0), (3, 4), (6, 8)]);
        assert_eq!(Ranks { launched: 0, ..ranks }.missing(), []);
    }
}
