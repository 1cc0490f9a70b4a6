//! What has been read of one segment, and so what is new in it.

use paradyn_shm::{Account, Control, Id, Kind, Node, Occupant, Segment, Slot, Want};
use rustc_hash::FxHashMap;

use super::traffic::Traffic;

/// The most accounts, buckets and culprits that are remembered. A real segment has no room for as
/// many, but overwritten links can lead to one record again and again.
const MAX_ENTRIES: usize = 1 << 22;
/// An account counts as this many entries.
const ACCOUNT_ENTRIES: usize = 8;
/// How far a figure may pass the time that there was for it, in nanoseconds.
const SLACK: f64 = 1e9;

pub type Totals<K> = Vec<(K, u64)>;

/// The growth of one account.
#[derive(Clone, Debug, PartialEq)]
pub struct Gain {
    /// `None` if several threads may have had a part in it.
    pub tid: Option<u32>,
    pub node: Id<Node>,
    pub kind: Kind,
    pub count: u64,
    pub ticks: u64,
    /// Lengths in ticks, and how many more there were of each.
    pub durations: Totals<u64>,
    /// Thread ids, and how much more each was waited for: passes of a region, or ticks of a wait.
    pub culprits: Totals<u32>,
    /// The messages of MPI calls, if there are more.
    pub traffic: Option<Box<Traffic>>,
}

/// The segment holds what no agent can have written.
#[derive(Debug, PartialEq)]
pub struct Overwritten;

/// One reading of every segment.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub control: &'a Control,
    /// What the agents measure.
    pub wanted: Want,
    /// The part of that which has just been turned on, whose totals so far mean nothing.
    pub fresh: Want,
    pub nanos_a_tick: f64,
    pub depth: Depth,
}

/// How much of an account is read. Each takes in those before, and costs several times as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    #[default]
    Totals,
    Culprits,
    Durations,
}

#[derive(Default)]
pub struct Ledger {
    slots: FxHashMap<Id<Slot>, SeenSlot>,
    entries: usize,
}

#[derive(Default)]
struct SeenSlot {
    occupant: Option<Occupant>,
    /// Oldest first.
    accounts: Vec<Seen>,
}

/// An account as it was last read.
struct Seen {
    id: Id<Account>,
    node: Id<Node>,
    kind: Kind,
    count: u64,
    ticks: u64,
    /// The count and the ticks when its class was turned on.
    base: (u64, u64),
    is_open: bool,
    /// How deep it is known to be unchanged. Culprits and durations are written after the totals,
    /// so they must have been read in a pass that found the totals at rest.
    settled: Depth,
    durations: Totals<u64>,
    culprits: Totals<u32>,
    traffic: Option<Box<Traffic>>,
}

impl Ledger {
    /// The growth since the last reading. What is in progress counts up to `now`.
    pub fn read(
        &mut self,
        segment: Segment,
        pass: Pass,
        now: impl Fn() -> u64,
    ) -> Result<Vec<Gain>, Overwritten> {
        let mut gains = Vec::new();
        for (id, slot) in segment.slots() {
            let known = self.slots.entry(id).or_default();
            self.entries += 1 + ACCOUNT_ENTRIES * known.find_accounts(slot, segment)?;
            self.entries -= usize::from(known.occupant.is_some());
            let (first, before, now) = (gains.len(), slot.occupant(), now());
            // A thread that has ended may soon hand its slot on.
            let pass =
                if before.has_ended { Pass { depth: Depth::Durations, ..pass } } else { pass };
            for seen in known.accounts.iter_mut().filter(|seen| pass.wanted.any(seen.kind.class()))
            {
                self.entries -= seen.entries();
                gains.extend(seen.read(slot, segment, pass, now)?);
                self.entries += seen.entries();
                if self.entries > MAX_ENTRIES {
                    return Err(Overwritten);
                }
            }
            if self.entries > MAX_ENTRIES {
                return Err(Overwritten);
            }
            let tid = slot.occupant().sole_owner_since(known.occupant.replace(before));
            gains[first..].iter_mut().for_each(|gain| gain.tid = tid);
        }
        Ok(gains)
    }
}

impl SeenSlot {
    /// Returns how many were new.
    fn find_accounts(&mut self, slot: &Slot, segment: Segment) -> Result<usize, Overwritten> {
        let known = self.accounts.len();
        let newest = self.accounts.last().map_or(0, |seen| seen.id.get());
        for (id, account) in slot.accounts(segment).take_while(|(id, _)| id.get() > newest) {
            let node = account.node.get().ok_or(Overwritten)?;
            let kind = segment.get(node).and_then(Node::kind).ok_or(Overwritten)?;
            let (count, ticks, base, is_open, durations, culprits) = Default::default();
            let seen = Seen {
                id,
                node,
                kind,
                count,
                ticks,
                base,
                is_open,
                settled: Depth::Durations,
                durations,
                culprits,
                traffic: None,
            };
            self.accounts.push(seen);
        }
        self.accounts[known..].reverse();
        Ok(self.accounts.len() - known)
    }
}

impl Seen {
    fn entries(&self) -> usize {
        self.durations.len()
            + self.culprits.len()
            + self.traffic.as_ref().map_or(0, |it| it.entries())
    }

    fn read(
        &mut self,
        slot: &Slot,
        segment: Segment,
        pass: Pass,
        now: u64,
    ) -> Result<Option<Gain>, Overwritten> {
        let account = segment.get(self.id).ok_or(Overwritten)?;
        let ticks = slot.ticks(segment, account, pass.control, now).ok_or(Overwritten)?;
        let (count, is_open) = (account.count(), account.timer.is_open());
        let is_fresh = pass.fresh.any(self.kind.class());
        if is_fresh {
            (self.count, self.ticks, self.base) = (count, ticks, (count, ticks));
        }
        let has_moved = count != self.count
            || ticks > self.ticks
            || is_open != self.is_open
            || Traffic::is_behind(self.traffic.as_deref(), account, segment);
        if !has_moved && !is_fresh && pass.depth <= self.settled {
            return Ok(None);
        }
        let depth = if is_fresh { Depth::Durations } else { pass.depth };
        self.settled = if has_moved { Depth::Totals } else { depth };
        let reads_details = depth > Depth::Totals;
        let (durations, culprits) = details(account, slot, segment, depth);
        let read =
            |shared| self.traffic.get_or_insert_default().read(shared, segment, reads_details);
        let traffic = segment.follow(&account.traffic).map(read).transpose()?;
        let gain = Gain {
            tid: None,
            node: self.node,
            kind: self.kind,
            count: count.checked_sub(self.count).ok_or(Overwritten)?,
            ticks: ticks.saturating_sub(self.ticks),
            durations: rises(&mut self.durations, durations),
            culprits: rises(&mut self.culprits, culprits),
            traffic: traffic.filter(|gain| *gain != Traffic::default()).map(Box::new),
        };
        (self.count, self.ticks, self.is_open) = (count, self.ticks.max(ticks), is_open);
        if is_fresh {
            return Ok(None);
        }
        let span = now.saturating_sub(pass.control.since(self.kind.class()));
        self.check(&gain, span, pass).map(|()| Some(gain))
    }

    /// In `span` ticks, a thread has no more time than that, nor more events than nanoseconds.
    fn check(&self, gain: &Gain, span: u64, pass: Pass) -> Result<(), Overwritten> {
        let nanos = span as f64 * pass.nanos_a_tick + SLACK;
        let is_count = |count: u64| count as f64 <= nanos;
        let is_time = |ticks: u64| ticks as f64 * pass.nanos_a_tick <= nanos;
        let is_blame = |amount| is_count(amount) || is_time(amount);
        let is_possible = is_count(self.count - self.base.0)
            && is_time(self.ticks - self.base.1)
            && gain.durations.iter().all(|&(_, count)| is_count(count))
            && gain.culprits.iter().all(|&(_, amount)| is_blame(amount))
            && gain.traffic.as_ref().is_none_or(|it| {
                it.counts().all(is_count) && it.awaited.iter().all(|&(_, ticks)| is_time(ticks))
            });
        is_possible.then_some(()).ok_or(Overwritten)
    }
}

/// The running totals of an account's durations and culprits, as far as `depth` goes.
fn details(
    account: &Account,
    slot: &Slot,
    segment: Segment,
    depth: Depth,
) -> (Totals<u64>, Totals<u32>) {
    if depth == Depth::Totals {
        return Default::default();
    }
    let mut durations: Option<Totals<u64>> =
        (depth == Depth::Durations).then(|| account.durations.counts(segment).collect());
    let mut culprits = account.culprits.amounts(segment).collect();
    if let Some(join) = slot.last_join(segment, account) {
        durations.iter_mut().for_each(|durations| add(durations, join.bucket, 1));
        join.culprit.inspect(|&tid| add(&mut culprits, tid, join.ticks));
    }
    (durations.unwrap_or_default(), culprits)
}

fn add<K: PartialEq>(totals: &mut Totals<K>, key: K, amount: u64) {
    match totals.iter_mut().find(|(known, _)| *known == key) {
        Some((_, total)) => *total = total.saturating_add(amount),
        None => totals.push((key, amount)),
    }
}

/// Raises the running totals in `seen`, which is sorted, and returns by how much each rose.
pub fn rises<K: Copy + Ord>(seen: &mut Totals<K>, totals: Totals<K>) -> Totals<K> {
    let rise = |(key, total): (K, u64)| {
        let at = seen.binary_search_by_key(&key, |&(known, _)| known).unwrap_or_else(|at| {
            seen.insert(at, (key, 0));
            at
        });
        let rise = total.saturating_sub(seen[at].1);
        seen[at].1 += rise;
        (rise > 0).then_some((key, rise))
    };
    totals.into_iter().filter_map(rise).collect()
}

#[cfg(test)]
mod tests;
