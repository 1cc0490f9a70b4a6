//! How hosts, ranks or threads differ from their peers.

use crate::Path;

/// A summary of all the rows of a breakdown by Machine. Where there are ranks, only theirs count.
#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    /// How many peers there are.
    pub count: usize,
    /// The mean of their totals.
    pub mean: f64,
    /// The median of their totals.
    pub median: f64,
    /// The one with the lowest total.
    pub least: (Path, f64),
    /// The one with the highest.
    pub most: (Path, f64),
    /// The first few of [`outliers`].
    pub outliers: Vec<(Path, f64)>,
}

/// Sorts `peers` from the lowest value up, and returns the median. `None` if there are none.
pub fn median<K>(peers: &mut [(K, f64)]) -> Option<f64> {
    peers.sort_by(|a, b| a.1.total_cmp(&b.1));
    let upper = peers.get(peers.len() / 2)?.1;
    Some(upper.midpoint(peers[(peers.len() - 1) / 2].1))
}

/// Those with under half or over twice the median, each with the ratio of the smaller of the two to
/// the larger. The furthest come first, and of those equally far the larger.
pub fn outliers<K: Copy>(peers: &mut [(K, f64)]) -> Vec<((K, f64), f64)> {
    let median = median(peers).unwrap_or(0.0).abs();
    let likeness = |peer: &(K, f64)| (*peer, peer.1.abs().min(median) / peer.1.abs().max(median));
    let mut odd = Vec::from_iter(peers.iter().rev().map(likeness).filter(|(_, like)| *like < 0.5));
    odd.sort_by(|a, b| a.1.total_cmp(&b.1));
    odd
}
