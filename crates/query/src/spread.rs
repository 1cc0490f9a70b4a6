//! The summary of a breakdown by Machine.

use std::collections::BTreeMap;

use paradyn_model::spread::{self, Spread};
use paradyn_model::{Path, ResourceId, Resources, rank};

const MOST_OUTLIERS: usize = 8;

/// One row, or all the programs that were one rank.
#[derive(Clone, Copy)]
enum Peer {
    Row(ResourceId),
    Rank(u32),
}

/// `None` if fewer than two of `rows` are peers. `adds_up` says whether totals can be added.
pub(crate) fn of(
    resources: &Resources,
    rows: impl Iterator<Item = (ResourceId, f64)>,
    adds_up: bool,
) -> Option<Spread> {
    let is_real = |id| resources.lineage(id).all(|id| !resources[id].name.starts_with('['));
    let rank_of = |id| {
        let process = resources.lineage(id).find(|&id| resources[id].depth == 2)?;
        rank::of(&resources[process].name)
    };
    let mut rows = Vec::from_iter(rows.filter(|&(id, _)| is_real(id)));
    if rows.iter().any(|&(id, _)| rank_of(id).is_some()) {
        rows.retain(|&(id, _)| rank_of(id).is_some());
    }
    // A script with several launches makes each rank several programs.
    let (mut peers, mut ranks) = (Vec::new(), BTreeMap::new());
    for (id, total) in rows {
        match rank_of(id).filter(|_| adds_up && resources[id].depth == 2) {
            Some(rank) => {
                let add = |(peer, sum): &mut _| (*peer, *sum) = (Peer::Rank(rank), *sum + total);
                ranks.entry(rank).and_modify(add).or_insert((Peer::Row(id), total));
            }
            None => peers.push((Peer::Row(id), total)),
        }
    }
    peers.extend(ranks.into_values());

    let named = |(peer, total)| match peer {
        Peer::Row(id) => (resources.path(id), total),
        Peer::Rank(number) => (rank::anywhere(number), total),
    };
    let outliers = spread::outliers(&mut peers).into_iter().take(MOST_OUTLIERS);
    let outliers: Vec<(Path, f64)> = outliers.map(|(peer, _)| named(peer)).collect();
    let median = spread::median(&mut peers)?;
    let &[least, .., most] = &peers[..] else { return None };
    let mean = peers.iter().map(|(_, total)| total).sum::<f64>() / peers.len() as f64;
    let (least, most) = (named(least), named(most));
    Some(Spread { count: peers.len(), mean, median, least, most, outliers })
}
