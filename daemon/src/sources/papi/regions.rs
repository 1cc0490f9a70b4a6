//! Counts by region, which each thread makes itself as it enters and leaves one.
//!
//! A thread says nothing while it stays in one place. What our own counter on it shows meanwhile is
//! entered ahead, so that a long region shows as it goes, and one that began before the enable too.

use std::ops::AddAssign;
use std::sync::atomic::Ordering::Relaxed;

use paradyn_model::{Nanos, ResourceId, Tree, Unit};
use paradyn_papi::Encoding;
use paradyn_shm::{Id, MAX_COUNTERS, Node, Occupant, Segment, Slot};
use rustc_hash::FxHashMap;

use super::native::Reading;
use super::scale::{Growth, Scaler};
use crate::agents::{Image, OUTSIDE};
use crate::clock;
use crate::context::Context;
use crate::registry::{EXITED, UNKNOWN};
use crate::sources::stacks::Task;

/// The most totals that are remembered of one process. Only overwritten links can lead to more.
const MAX_ENTRIES: usize = 1 << 21;
/// No event comes more often than this in a nanosecond.
const MAX_RATE: f64 = 1024.0;

/// What one thread has counted in a chain of regions.
pub struct Charge {
    pub encoding: Encoding,
    pub thread: ResourceId,
    pub regions: Vec<ResourceId>,
    pub growth: Growth,
}

/// What reading their own counters has cost the program's threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub reads: u64,
    pub time: Nanos,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.reads = self.reads.saturating_add(more.reads);
        self.time += more.time;
    }
}

impl Cost {
    pub fn describe(self) -> Option<String> {
        let seconds = |time| Unit::Seconds.amount(time);
        (self.reads > 0).then(|| {
            let (all, each) = (self.time.secs(), self.time.secs() / self.reads as f64);
            format!(
                "Counting by region cost the program's threads {}, in {} readings of {} each.",
                seconds(all),
                self.reads,
                seconds(each)
            )
        })
    }
}

/// All that is new in one reading of the segments.
#[derive(Default)]
pub struct Pass {
    pub charges: Vec<Charge>,
    pub cost: Cost,
    /// Whether a thread is in a region, and whether one has been without counting, or has died in one.
    pub is_anyone_inside: bool,
    pub is_torn: bool,
    pub failure: Option<String>,
}

/// An event that the agents count.
#[derive(Clone, Copy)]
pub struct Placed {
    pub encoding: Encoding,
    pub position: usize,
    pub serial: u64,
}

/// What has been read of each image, by its serial number.
#[derive(Default)]
pub struct Regions {
    ledgers: FxHashMap<u64, Ledger>,
    /// When the agents were first asked to count.
    began: Option<Nanos>,
}

#[derive(Default)]
struct Ledger {
    slots: FxHashMap<Id<Slot>, Seen>,
    entries: usize,
}

/// A slot as it was last read.
#[derive(Default)]
struct Seen {
    occupant: Option<Occupant>,
    /// Its sequence number before the last reading of our own counters, and before the next.
    marks: [Option<u64>; 2],
    /// By position, what has been entered ahead since the thread's last word.
    ahead: [f64; MAX_COUNTERS],
    totals: FxHashMap<(Option<Id<Node>>, usize), Total>,
    cost: (u64, u64),
    failures: u64,
}

#[derive(Default)]
struct Total {
    scaler: Scaler,
    /// What is certain, and what has been passed on.
    settled: f64,
    shown: f64,
}

impl Total {
    fn raise(&mut self, ahead: f64) -> f64 {
        let rise = (self.settled + ahead - self.shown).max(0.0);
        self.shown += rise;
        rise
    }
}

struct Overwritten;

/// The growth of our own counters, by thread and position.
type Lately = FxHashMap<(Task, usize), (ResourceId, Growth)>;

impl Regions {
    fn ledger(&mut self, image: &Image) -> &mut Ledger {
        self.ledgers.entry(image.serial).or_default()
    }

    /// Takes what lies at `position` so far for nothing, before a new event gets it.
    pub fn clear(&mut self, position: usize, cx: &Context) {
        self.began.get_or_insert(clock::now());
        for image in cx.agents.images() {
            let (Some(segment), is_new) =
                (image.segment(), !self.ledgers.contains_key(&image.serial))
            else {
                continue;
            };
            let ledger = self.ledger(&image);
            for (id, counts) in segment.slots().filter_map(|(id, s)| Some((id, s.counts(segment)?)))
            {
                let seen = ledger.slots.entry(id).or_default();
                if is_new {
                    (seen.cost, seen.failures) = (counts.cost(), counts.failures().0);
                }
                seen.ahead[position] = 0.0;
                seen.totals.retain(|&(_, at), _| at != position);
                for tally in
                    counts.tallies(segment).take(MAX_ENTRIES.saturating_sub(ledger.entries))
                {
                    let scaler = Scaler::from(tally.count(position));
                    let total = Total { scaler, ..Total::default() };
                    seen.totals.insert((tally.node.get(), position), total);
                    ledger.entries += 1;
                }
            }
        }
    }

    /// Notes where every thread stands. Our own counters are read next, and then [`Self::read`].
    pub fn mark(&mut self, cx: &Context) {
        for image in cx.agents.images() {
            let Some(segment) = image.segment() else { continue };
            let ledger = self.ledger(&image);
            for (id, slot) in segment.slots() {
                let marks = &mut ledger.slots.entry(id).or_default().marks;
                *marks = [marks[1], Some(sequence(slot, segment))];
            }
        }
    }

    pub fn read(&mut self, events: &[(Placed, &Reading)], cx: &mut Context) -> Pass {
        let (mut pass, mut lately) = (Pass::default(), Lately::default());
        for (placed, reading) in events {
            for gain in reading.threads.iter().filter(|gain| gain.before.is_none()) {
                let entry = lately.entry((gain.task, placed.position));
                let (_, sum) = entry.or_insert((gain.thread, Growth::default()));
                sum.amount += gain.growth.amount;
                sum.quality = sum.quality.max(gain.growth.quality);
            }
        }
        let events = Vec::from_iter(events.iter().map(|&(placed, _)| placed));
        let most = ((clock::now() - self.began.unwrap_or_default()).0 as f64 + 1e9) * MAX_RATE;
        let images = cx.agents.images();
        self.ledgers.retain(|serial, _| images.iter().any(|image| image.serial == *serial));
        // After an exec, what a thread has lately counted is the new program's.
        for image in images.into_iter().rev() {
            let mut reader = Reader {
                image: &image,
                events: &events,
                lately: &mut lately,
                most,
                pass: &mut pass,
            };
            let first = reader.pass.charges.len();
            if reader.read(self.ledger(&image), cx).is_err() {
                pass.charges.truncate(first);
                cx.distrust(&image);
            }
        }
        // These threads have had no event, and so have been in no region.
        for ((_, position), (thread, growth)) in lately {
            let regions = vec![outside(thread, cx)];
            let event = events.iter().find(|event| event.position == position);
            let charge = |&Placed { encoding, .. }| Charge { encoding, thread, regions, growth };
            pass.charges.extend(event.map(charge));
        }
        pass
    }
}

fn sequence(slot: &Slot, segment: Segment) -> u64 {
    slot.counts(segment).map_or(0, |counts| counts.sequence())
}

/// The row for what `thread` counts in no region that is known of.
fn outside(thread: ResourceId, cx: &mut Context) -> ResourceId {
    let is_observed = cx.registry[thread].parent.is_some_and(|it| cx.agents.observes(it));
    cx.registry.intern(ResourceId::root(Tree::Region), if is_observed { OUTSIDE } else { UNKNOWN })
}

/// One reading of one image.
struct Reader<'a> {
    image: &'a Image,
    events: &'a [Placed],
    lately: &'a mut Lately,
    /// The most that one thread can have counted.
    most: f64,
    pass: &'a mut Pass,
}

/// What one slot has gained, by node and event.
type Gains = Vec<(Option<Id<Node>>, Encoding, Growth)>;

impl Reader<'_> {
    fn read(&mut self, ledger: &mut Ledger, cx: &mut Context) -> Result<(), Overwritten> {
        let Some(segment) = self.image.segment() else { return Ok(()) };
        let mut slots = Vec::from_iter(segment.slots());
        // Threads are numbered as they are met.
        slots.sort_by_key(|(_, slot)| slot.occupant().tid);
        for (id, slot) in slots {
            let seen = ledger.slots.entry(id).or_default();
            let (known, before) = (seen.totals.len(), slot.occupant());
            let mut gains = self.settled(seen, slot, segment)?;
            self.in_progress(seen, slot, segment, &mut gains);
            ledger.entries += seen.totals.len() - known;
            if ledger.entries > MAX_ENTRIES {
                return Err(Overwritten);
            }
            let tid = slot.occupant().sole_owner_since(seen.occupant.replace(before));
            for (node, encoding, growth) in gains.into_iter().filter(|gain| gain.2.is_news()) {
                let thread = match tid {
                    Some(tid) => self.image.thread(tid, cx),
                    None => {
                        let process = self.image.process(cx);
                        cx.registry.intern(process, EXITED)
                    }
                };
                let regions = match node {
                    Some(node) => self.image.construct(node, cx).regions.clone(),
                    None => vec![outside(thread, cx)],
                };
                self.pass.charges.push(Charge { encoding, thread, regions, growth });
            }
        }
        Ok(())
    }

    /// What the thread has added to its tallies.
    fn settled(
        &mut self,
        seen: &mut Seen,
        slot: &Slot,
        segment: Segment,
    ) -> Result<Gains, Overwritten> {
        let mut gains = Gains::new();
        let Some(counts) = slot.counts(segment) else { return Ok(gains) };
        let (reads, ticks) = counts.cost();
        let (reads_before, ticks_before) = std::mem::replace(&mut seen.cost, (reads, ticks));
        let nanos = self.image.control().calibration().nanos(ticks.saturating_sub(ticks_before));
        self.pass.cost +=
            Cost { reads: reads.saturating_sub(reads_before), time: Nanos(nanos as u64) };
        let (failures, errno) = counts.failures();
        if std::mem::replace(&mut seen.failures, failures) != failures {
            self.pass.is_torn = true;
            self.pass.failure = Some(self.explain(errno));
        }
        if seen.marks[0] == Some(counts.sequence()) {
            return Ok(gains);
        }
        for (tally, event) in
            counts.tallies(segment).flat_map(|t| self.events.iter().map(move |e| (t, e)))
        {
            let (node, count) = (tally.node.get(), tally.count(event.position));
            let total = seen.totals.entry((node, event.position)).or_default();
            let growth = total.scaler.advance(count);
            if growth.amount > self.most {
                return Err(Overwritten);
            }
            total.settled += growth.amount;
            gains.push((node, event.encoding, Growth { amount: total.raise(0.0), ..growth }));
        }
        Ok(gains)
    }

    /// What our own counters show, if the thread has stayed where it is all the while.
    fn in_progress(&mut self, seen: &mut Seen, slot: &Slot, segment: Segment, gains: &mut Gains) {
        let (counts, task) =
            (slot.counts(segment), Task { pid: self.image.pid, tid: slot.occupant().tid });
        let state = slot.state();
        for &Placed { encoding, position, serial } in self.events {
            let counting = counts.filter(|counts| counts.serials[position].load(Relaxed) == serial);
            let node = match counting {
                Some(counts) => counts.current.get(),
                None => segment.charged(state, state.opener().is_some()),
            };
            self.pass.is_anyone_inside |= node.is_some();
            self.pass.is_torn |= node.is_some() && (counting.is_none() || self.image.has_ended());
            let growth = self.lately.remove(&(task, position)).map(|(_, growth)| growth);
            let ahead = &mut seen.ahead[position];
            if seen.marks[0] != Some(sequence(slot, segment)) {
                *ahead = 0.0;
            } else if let Some(growth) = growth {
                let total = seen.totals.entry((node, position)).or_default();
                *(if counting.is_some() { &mut *ahead } else { &mut total.settled }) +=
                    growth.amount;
                gains.push((node, encoding, Growth { amount: total.raise(*ahead), ..growth }));
            }
        }
    }

    fn explain(&self, errno: i32) -> String {
        let cause = match errno {
            libc::EBADF => "closed descriptors that were not its own".to_owned(),
            libc::EMFILE => "has too few descriptors to spare (raise `ulimit -n`)".to_owned(),
            libc::ENOMEM => "has more regions than the agent has room for".to_owned(),
            _ => format!("cannot open counters ({})", std::io::Error::from_raw_os_error(errno)),
        };
        format!("process {} {cause}, so some of its counts are in no region", self.image.pid)
    }
}
