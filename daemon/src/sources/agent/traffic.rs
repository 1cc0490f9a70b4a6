//! What has been read of one account's MPI messages, and so what is new in them.

use paradyn_model::batch::Mark;
use paradyn_shm::{Account, Flow, Segment};

use super::ledger::{Overwritten, Totals, rises};

/// Running totals of messages, or their growth.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traffic {
    pub sent: Messages,
    pub received: Messages,
    /// Ticks, by rank.
    pub awaited: Totals<u32>,
}

/// Those of one direction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Messages {
    pub count: u64,
    pub bytes: u64,
    /// Counts, by size.
    sizes: Totals<u64>,
    /// Bytes, by rank.
    peers: Totals<u32>,
}

impl Traffic {
    /// Whether `account` has had messages since these totals. A receive can end, and count for the
    /// call that began it, while that call's count and time stand still.
    pub fn is_behind(seen: Option<&Self>, account: &Account, segment: Segment) -> bool {
        let seen = seen.map(|it| [&it.sent, &it.received].map(|it| [it.count, it.bytes]));
        let now =
            segment.follow(&account.traffic).map(|it| [it.sent.totals(), it.received.totals()]);
        now.is_some() && now != seen
    }

    /// Brings these totals up to date, with sizes and ranks only if `with_details`. Returns their growth.
    pub fn read(
        &mut self,
        shared: &paradyn_shm::Traffic,
        segment: Segment,
        with_details: bool,
    ) -> Result<Self, Overwritten> {
        let awaited = with_details.then(|| shared.awaited.amounts(segment).collect());
        Ok(Self {
            sent: self.sent.read(&shared.sent, segment, with_details)?,
            received: self.received.read(&shared.received, segment, with_details)?,
            awaited: rises(&mut self.awaited, awaited.unwrap_or_default()),
        })
    }

    /// How many sizes and ranks it holds.
    pub fn entries(&self) -> usize {
        let of = |messages: &Messages| messages.sizes.len() + messages.peers.len();
        of(&self.sent) + of(&self.received) + self.awaited.len()
    }

    /// Every count of messages in it.
    pub fn counts(&self) -> impl Iterator<Item = u64> {
        let both = [&self.sent, &self.received].into_iter();
        both.flat_map(|it| it.sizes.iter().map(|&(_, count)| count).chain([it.count]))
    }
}

impl Messages {
    fn read(
        &mut self,
        flow: &Flow,
        segment: Segment,
        with_details: bool,
    ) -> Result<Self, Overwritten> {
        let [count, bytes] = flow.totals();
        let rise = |seen: &mut u64, now: u64| now.checked_sub(std::mem::replace(seen, now));
        let (count, bytes) =
            rise(&mut self.count, count).zip(rise(&mut self.bytes, bytes)).ok_or(Overwritten)?;
        let mut gain = Self { count, bytes, ..Self::default() };
        if with_details {
            gain.sizes = rises(&mut self.sizes, flow.sizes(segment).collect());
            gain.peers = rises(&mut self.peers, flow.peers.amounts(segment).collect());
        }
        Ok(gain)
    }

    pub fn sizes(&self) -> impl Iterator<Item = (Mark, f64)> {
        self.sizes.iter().map(|&(bytes, count)| (Mark::Size(bytes), count as f64))
    }

    pub fn sizes_and_peers(&self) -> Vec<(Mark, f64)> {
        let peers = self.peers.iter().map(|&(rank, bytes)| (Mark::Peer(rank), bytes as f64));
        self.sizes().chain(peers).collect()
    }
}
