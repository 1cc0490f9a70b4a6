//! The daemon's side of the shared memory, in which any number may be wrong.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{
    Caveat, Construct, ConstructTotals, Edge, EdgeKind, Kind, Node, Records, Summary, TaskTimes,
};
use strum::VariantArray;

use crate::counts::Pending;
use crate::path::Path;
use crate::record::{EDGE_KIND_BITS, RawNode};
use crate::ring::Cursor;
use crate::shared::{CONSTRUCTS, ConstructId, Flag, Room, Shared, TIME_BUCKETS, Tally};
use crate::word::Word;

/// The name of what belongs to no construct of its own.
const OTHER: &str = "/Region/OpenMP/[other]";
/// How often to read a path that its thread is changing.
const TRIES: usize = 4;

/// What the numbers in a process's memory stand for.
pub trait Process {
    /// Its `/Machine` path.
    fn name(&self) -> String;
    /// The `/Region` path of a site.
    fn site_name(&mut self, site: u32) -> String;
    /// How long `ticks` of its clock last.
    fn duration(&self, ticks: u64) -> Nanos;
    /// When its clock showed `ticks`.
    fn instant(&self, ticks: u64) -> Nanos;
    /// The number, name and value of each metric that follows from these events and their counts.
    fn metrics(&self, _counts: &[(u64, u64)]) -> Vec<(u32, &str, f64)> {
        Vec::new()
    }
}

/// One construct's figures, in ticks.
#[derive(Clone, Copy, Default)]
struct Row {
    count: u64,
    work: u64,
    critical: u64,
}

/// How many of a process's records have been taken, in one generation.
#[derive(Clone, Debug, Default)]
pub struct Taken(Option<(Cursor, Cursor)>, Pending);

impl Taken {
    /// How many nodes and edges were overwritten before they could be taken.
    pub fn missed(&self) -> u64 {
        self.0.map_or(0, |(nodes, edges)| nodes.missed.saturating_add(edges.missed))
    }
}

/// One look at a process's graph.
pub struct Reader<'m> {
    shared: &'m Shared,
    room: &'m dyn Room,
    generation: u64,
    tallies: Vec<&'m Tally>,
}

impl<'m> Reader<'m> {
    /// A reader of the graph in piece `number`, if the process has begun that of `generation`.
    pub fn new(room: &'m dyn Room, number: u32, generation: u64) -> Option<Self> {
        let shared = Shared::view(room, number).filter(|shared| shared.holds(generation))?;
        Some(Self { shared, room, generation, tallies: shared.tallies_in_use(room).collect() })
    }

    /// The graph so far. With the time `now`, in ticks, work that is going on counts as far as it
    /// has come.
    pub fn summary(&self, process: &mut impl Process, now: Option<u64>) -> Summary {
        let is_open = self.shared.totals.open.get() != 0;
        let is_whole = !self.shared.has(Flag::OutOfMemory);
        let mut rows = self.settled_rows();
        if is_open && is_whole {
            self.add_unsettled(&mut rows, now);
        }
        let mut merged = BTreeMap::<Construct, Row>::new();
        for (id, row) in
            rows.into_iter().filter(|(_, row)| row.count | row.work | row.critical != 0)
        {
            let sum = merged.entry(self.describe(id, process)).or_default();
            sum.count = sum.count.saturating_add(row.count);
            sum.work = sum.work.saturating_add(row.work);
            sum.critical = sum.critical.saturating_add(row.critical);
        }
        let constructs: Vec<_> = (merged.into_iter())
            .map(|(construct, row)| ConstructTotals {
                construct,
                count: row.count,
                work: process.duration(row.work),
                critical: process.duration(if is_whole { row.critical } else { 0 }),
            })
            .collect();
        let total =
            |of: fn(&ConstructTotals) -> Nanos| Nanos(sum(constructs.iter().map(|c| of(c).0)));
        Summary {
            process: process.name(),
            generation: self.generation,
            regions: self.shared.totals.regions.get(),
            tasks: self.net_count(|tally| &tally.tasks),
            work: total(|construct| construct.work),
            span: is_whole.then(|| total(|construct| construct.critical)),
            serial: process.duration(self.shared.totals.serial.get()),
            task_times: self.task_times(process),
            caveats: self.caveats(is_open && is_whole),
            dropped_nodes: self.over_threads(|tally| &tally.dropped_nodes),
            constructs,
        }
    }

    /// Takes the nodes and edges that have been recorded since the last call.
    pub fn take_records(&self, taken: &mut Taken, process: &mut impl Process) -> Records {
        let totals = &self.shared.totals;
        let (nodes, edges) = taken.0.get_or_insert((
            Cursor::at(totals.nodes_before.get()),
            Cursor::at(totals.edges_before.get()),
        ));
        let mut records = Records { process: process.name(), ..Records::default() };
        let new = self.shared.nodes.read(self.room, nodes);
        taken.1.read(self.shared, self.room);
        for raw in new.into_iter().map(RawNode::unpack) {
            let mut counts = Vec::new();
            for (metric, name, value) in process.metrics(&taken.1.take(raw.id, raw.ticks)) {
                records.metrics.entry(metric).or_insert_with(|| name.to_owned());
                counts.push((metric, value));
            }
            let number = raw.construct.bits() as u32;
            let construct = (records.constructs.entry(number))
                .or_insert_with(|| self.describe(raw.construct, process));
            let kind =
                Kind::VARIANTS.get(usize::from(raw.kind)).filter(|&&kind| kind != Kind::Other);
            records.nodes.push(Node {
                id: raw.id,
                part_of: if raw.part_of == 0 { raw.id } else { raw.part_of },
                kind: kind.copied().unwrap_or(construct.kind),
                construct: number,
                thread: raw.thread,
                start: process.instant(raw.start),
                time: process.duration(raw.ticks),
                bounds: raw.bounds,
                counts,
            });
        }
        records.edges.extend(self.shared.edges.read(self.room, edges).into_iter().map(
            |[from, to]| Edge {
                from,
                to: to >> EDGE_KIND_BITS,
                kind: EdgeKind::VARIANTS[to as usize % (1 << EDGE_KIND_BITS)],
            },
        ));
        records
    }

    fn constructs_in_use(&self) -> impl Iterator<Item = ConstructId> {
        let ids = (0..CONSTRUCTS as u64).map(ConstructId::from_bits);
        ids.filter(|&id| id == ConstructId::OTHER || self.shared.site_and_kind(id).is_some())
    }

    fn over_threads(&self, word: impl Fn(&Tally) -> &Word) -> u64 {
        sum(self.tallies.iter().map(|tally| word(tally).get()))
    }

    /// One thread can take back what another has counted.
    fn net_count(&self, word: impl Fn(&Tally) -> &Word) -> u64 {
        let counts = self.tallies.iter().map(|tally| word(tally).get() as i64);
        counts.fold(0, i64::saturating_add).max(0) as u64
    }

    fn describe(&self, id: ConstructId, process: &mut impl Process) -> Construct {
        let known = self.shared.site_and_kind(id).and_then(|(site, kind)| {
            let kind = *Kind::VARIANTS.get(kind as usize)?;
            Some(Construct { kind, name: process.site_name(site) })
        });
        known.unwrap_or_else(|| Construct { kind: Kind::Other, name: OTHER.to_owned() })
    }

    fn settled_rows(&self) -> BTreeMap<ConstructId, Row> {
        let row = |id: ConstructId| Row {
            critical: self.shared.critical[id.index()].get(),
            count: self.net_count(|tally| &tally.constructs[id.index()].count),
            work: self.over_threads(|tally| &tally.constructs[id.index()].work),
        };
        self.constructs_in_use().map(|id| (id, row(id))).collect()
    }

    /// Adds the longest path since the last barrier, and what the threads are doing `now`.
    fn add_unsettled(&self, rows: &mut BTreeMap<ConstructId, Row>, now: Option<u64>) {
        let settled = sum(rows.values().map(|row| row.critical));
        let leads = self.tallies.iter().filter_map(|t| shares_after(&t.lead, settled));
        let (span, mut shares) = leads.max().unwrap_or((settled, Vec::new()));
        let mut overtaker = None;
        for tally in &self.tallies {
            let since = tally.running_since.get();
            let Some(ticks) = now.filter(|_| since != 0).and_then(|now| now.checked_sub(since))
            else {
                continue;
            };
            let id = ConstructId::from_bits(tally.running_construct.get());
            let row = rows.entry(id).or_default();
            row.work = row.work.saturating_add(ticks);
            overtaker = overtaker.max(Some((tally.running_length.get().saturating_add(ticks), id)));
        }
        if let Some((length, id)) = overtaker.filter(|&(length, _)| length > span) {
            shares.push((id, length - span));
        }
        for (id, ticks) in shares {
            let row = rows.entry(id).or_default();
            row.critical = row.critical.saturating_add(ticks);
        }
    }

    fn task_times(&self, process: &impl Process) -> TaskTimes {
        let greatest = |word: fn(&Tally) -> &Word| {
            self.tallies.iter().map(|tally| word(tally).get()).max().unwrap_or(0)
        };
        let max = greatest(|tally| &tally.longest);
        let min = (!greatest(|tally| &tally.shortest_inverted)).min(max);
        let counts = (0..TIME_BUCKETS)
            .map(|bucket| (bucket, self.over_threads(|tally| &tally.task_times[bucket])))
            .filter(|&(_, count)| count != 0)
            .map(|(at, count)| (process.duration(Tally::middle_of(at).clamp(min, max)), count));
        TaskTimes {
            total: process.duration(self.over_threads(|tally| &tally.task_ticks)),
            min: process.duration(min),
            max: process.duration(max),
            counts: counts.collect(),
        }
    }

    fn caveats(&self, is_open: bool) -> BTreeSet<Caveat> {
        let all = [
            (is_open, Caveat::RegionOpen),
            (self.shared.has(Flag::JoinedLate), Caveat::JoinedLate),
            (self.shared.has(Flag::OutOfMemory), Caveat::OutOfMemory),
            (self.shared.has(Flag::DependencesForgotten), Caveat::DependencesForgotten),
            (self.shared.has(Flag::RegionsOverlapped), Caveat::RegionsOverlapped),
        ];
        all.into_iter().filter_map(|(holds, caveat)| holds.then_some(caveat)).collect()
    }
}

/// The length and shares of `path`, if they account for exactly what comes after `settled`. Those
/// of a stale path do not, nor do those of one that was caught changing.
fn shares_after(path: &Path, settled: u64) -> Option<(u64, Vec<(ConstructId, u64)>)> {
    (0..TRIES).find_map(|_| {
        let (length, shares) = (path.length(), path.shares().collect::<Vec<_>>());
        let explained = settled.saturating_add(sum(shares.iter().map(|share| share.1)));
        (length == explained).then_some((length, shares))
    })
}

pub(crate) fn sum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shared::{EdgeKind as RawEdge, Kind as Raw};

    #[test]
    fn both_sides_number_the_kinds_alike() {
        use Raw::*;
        let work = [Parallel, Loop, Section, Single, Task, Other];
        let points = [Fork, Join, Barrier, Taskwait, Taskgroup, LoopEnd, Dependence];
        for raw in work.into_iter().chain(points) {
            assert_eq!(format!("{:?}", Kind::VARIANTS[raw as usize]), format!("{raw:?}"));
        }
        for raw in [RawEdge::Next, RawEdge::Spawn, RawEdge::Wait, RawEdge::Dependence] {
            assert_eq!(format!("{:?}", EdgeKind::VARIANTS[raw as usize]), format!("{raw:?}"));
        }
    }
}
