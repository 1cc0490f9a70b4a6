//! Values come back from the wire as they went in. No field here has its default value.

use std::fmt::Debug;

use paradyn_api::{WireError, pb};
use paradyn_model::answer::*;
use paradyn_model::batch::*;
use paradyn_model::status::*;
use paradyn_model::user::*;
use paradyn_model::*;
use prost::Message;

fn round_trip<W, M>(value: M)
where
    W: Message + Default + From<M>,
    M: Clone + Debug + PartialEq + TryFrom<W, Error: Debug>,
{
    let bytes = W::from(value.clone()).encode_to_vec();
    assert_eq!(M::try_from(W::decode(&bytes[..]).unwrap()).unwrap(), value);
}

fn awkward_path() -> Path {
    Path::literal(Tree::Code, ["a b", r"operator,/*\"])
}

fn pair() -> Pair {
    Pair::new("cpu", Focus::WHOLE.with(awkward_path())).by(Tree::Machine)
}

fn phase() -> Phase {
    Phase { id: PhaseId::GLOBAL, name: "global".into(), start: Nanos(1), end: Some(Nanos(2)) }
}

fn series() -> Series {
    let point = |value, min, max, state| Some(Point { value, min, max, measured: Nanos(7), state });
    let points = vec![
        point(0.0, 0.0, 0.0, PointState::Final),
        None,
        point(2.0, 1.0, 9.0, PointState::Partial),
        point(3.0, 3.0, 3.0, PointState::Provisional),
    ];
    Series { start: Nanos(1), width: Nanos(8), points, total: Some(0.0), measured: Nanos(21) }
}

fn sources() -> Vec<SourceStatus> {
    let (state, counts) = (SourceState::Degraded, [("junk".to_owned(), 3)].into());
    vec![SourceStatus { name: "perf".into(), state, detail: "why".into(), counts }]
}

fn labels() -> paradyn_model::Labels {
    [(paradyn_model::Label::Scaled, Interval::new(Nanos(1), Nanos(2)))].into_iter().collect()
}

fn task_graph_news(id: CollectionId) -> TaskGraphNews {
    use paradyn_model::task_graph::*;
    let construct = Construct { kind: Kind::Loop, name: "/Region/OpenMP/f@a.c:1".into() };
    let [a, b, c, d, e] = [1, 2, 3, 4, 5].map(Nanos);
    let summary = Summary {
        process: "/Machine/n1/p".into(),
        regions: 6,
        tasks: 7,
        work: a,
        span: Some(b),
        serial: c,
        task_times: TaskTimes { total: d, min: e, max: a, counts: vec![(b, 8)] },
        constructs: vec![ConstructTotals {
            construct: construct.clone(),
            count: 9,
            work: c,
            critical: d,
        }],
        caveats: [Caveat::RegionOpen].into(),
        dropped_nodes: 10,
        generation: 11,
    };
    let (kind, bounds) = (Kind::LoopEnd, Some((-1, 0)));
    let records = Records {
        metrics: [(1, "PAPI_TOT_INS".into())].into(),
        process: summary.process.clone(),
        constructs: [(3, construct)].into(),
        nodes: vec![Node {
            id: 1,
            part_of: 2,
            kind,
            construct: 3,
            thread: 4,
            start: a,
            time: b,
            bounds,
            counts: vec![(1, 7.0), (4, 0.0)],
        }],
        edges: vec![Edge { from: 1, to: 2, kind: EdgeKind::Spawn }],
    };
    TaskGraphNews { id, summaries: vec![summary], records: vec![records] }
}

#[test]
fn what_daemons_say_round_trips() {
    let metrics = Catalog::standard().iter().cloned().collect();
    round_trip::<pb::Hello, _>(Hello { host: "n1".into(), pid: 2, incarnation: u64::MAX, metrics });
    let id = CollectionId(3);
    let tallies = vec![
        Tally { row: None, mark: Mark::Duration(Nanos(0)), total: 2.0 },
        Tally { row: Some(ResourceId(0)), mark: Mark::Culprit(ResourceId(7)), total: 0.25 },
        Tally { row: None, mark: Mark::Awaited(1), total: 1.0 },
        Tally { row: None, mark: Mark::Size(2), total: 1.0 },
        Tally { row: None, mark: Mark::Peer(3), total: 1.0 },
    ];
    let rows = vec![Rows { id, resources: vec![ResourceId(9)], values: vec![0.5], tallies }];
    let interval = Interval::new(Nanos(1), Nanos(6));
    let reduced = vec![Reduced { interval, rows: rows[0].clone() }];
    let readings =
        Readings { time: Nanos(6), processes: 7, ids: vec![id], values: vec![1.5], rows, reduced };
    round_trip::<pb::Batch, _>(Batch {
        sequence: 1,
        resources: vec![NewResource { id: ResourceId(9), parent: ResourceId(1), name: "n".into() }],
        retired: vec![ResourceId(8)],
        started: vec![Started { id, time: Nanos(4), lateness: Nanos(5) }],
        refused: vec![Refusal { id, reason: "denied".into() }],
        phases: vec![PhaseRequest { name: "solve".into(), time: Nanos(5), occurrence: 2 }],
        readings: vec![readings],
        labels: vec![(id, labels())],
        notes: vec![(id, "costly".into())],
        task_graphs: vec![task_graph_news(id)],
        ended: vec![id],
        sources: sources(),
        last: true,
        ranks: Some(paradyn_model::rank::Ranks { measured: [2, 3].into(), launched: 4 }),
    });
}

#[test]
fn orders_round_trip() {
    let mut tunables = Tunables::default();
    tunables.set("buckets", 8.0).unwrap();
    let collect = Collect {
        id: CollectionId(1),
        pair: pair(),
        period: Nanos(2),
        tick: Nanos(4),
        spell: Nanos(3),
        trace: true,
    };
    let release = Order::Release(CollectionId(0));
    for order in
        [Order::Collect(collect), release, Order::ReadNow, Order::Tune(tunables), Order::Leave]
    {
        round_trip::<pb::Order, _>(order);
    }
}

#[test]
fn queries_and_answers_round_trip_with_missing_apart_from_zero() {
    round_trip::<pb::Query, _>(Query::global(pair()));
    round_trip::<pb::Query, _>(Query {
        pair: pair(),
        phase: "a".into(),
        depth: Some(0),
        limit: 5,
        totals_only: true,
    });
    round_trip::<pb::Answer, _>(Answer {
        pair: pair(),
        metric: Catalog::standard().get("cpu").unwrap().clone(),
        phase: phase(),
        series: series(),
        rows: vec![Row {
            path: awkward_path(),
            series: Series::default(),
            details: Details::default(),
        }],
        row_count: 4,
        spread: Some(spread::Spread {
            count: 3,
            mean: 4.0,
            median: 2.0,
            least: (awkward_path(), 1.0),
            most: (awkward_path(), 9.0),
            outliers: vec![(awkward_path(), 9.0)],
        }),
        live: true,
        notes: vec!["note".into()],
        labels: labels(),
        details: Details {
            sizes: Some(Percentiles { count: 9, p50: 8, p90: 64, p99: 512, max: 4096 }),
            peers: vec![Culprit {
                path: "/Machine/*/rank-3".parse().unwrap(),
                amount: 8.0,
                share: 1.0,
            }],
            percentiles: Some(Percentiles {
                count: 1,
                p50: Nanos(2),
                p90: Nanos(3),
                p99: Nanos(4),
                max: Nanos(5),
            }),
            culprits: vec![Culprit { path: awkward_path(), amount: 3.0, share: 0.75 }],
        },
    });
    let resources = vec![Listed { path: awkward_path(), retired: true, children: 2 }];
    round_trip::<pb::Listing, _>(Listing { resources, truncated: true });
}

#[test]
fn subscriptions_and_notices_round_trip() {
    [Scope::global(), Scope::Trace].into_iter().for_each(round_trip::<pb::Scope, _>);
    [Flags::DATA, Flags::PHASE_DATA, Flags::COLLECTION]
        .into_iter()
        .for_each(round_trip::<pb::Flags, _>);
    let (unavailable, waiting) = (Some("a".into()), Some("b".into()));
    round_trip::<pb::EnableResponse, _>(Enabled { pair: pair(), unavailable, waiting });
    let interval = Interval::new(Nanos(1), Nanos(2));
    for notice in [
        Notice::Buckets { pair: pair(), phase: PhaseId::GLOBAL, first: 3, series: series() },
        Notice::Fold { phase: PhaseId(2), width: Nanos(4) },
        Notice::Phase(phase()),
        Notice::Trace(vec![TraceRecord { pair: pair(), host: "n1".into(), interval, value: 0.5 }]),
        Notice::Dropped { notices: 1, records: 2 },
    ] {
        round_trip::<pb::Notice, _>(notice);
    }
}

#[test]
fn the_status_round_trips() {
    let run = Run {
        name: "ocean".into(),
        command: vec!["./ocean".into()],
        pid: 1,
        version: "2".into(),
        started_at: 3.5,
        archive: "ocean-1.paradyn".into(),
        archive_error: Some("full".into()),
        elapsed: Nanos(4),
        complete: true,
        exit_status: Some(0),
        exclusions: vec!["/Code/libc*".into()],
    };
    let daemon = DaemonStatus {
        host: "n1".into(),
        pid: 5,
        state: DaemonState::Lost,
        joined: Nanos(6),
        last_heard: Nanos(7),
        batches: 8,
        batches_lost: 9,
        ranks: Some(paradyn_model::rank::Ranks { measured: [2, 3].into(), launched: 4 }),
        sources: sources(),
    };
    let instance = InstanceStatus {
        pair: pair(),
        collecting: true,
        users: 2,
        flags: Flags::DATA,
        phases: vec![PhaseId::GLOBAL, PhaseId(1)],
        labels: labels(),
        enabled: [Interval::new(Nanos(1), Nanos(2))].into_iter().collect(),
        unavailable: Some("denied".into()),
        note: Some("costly".into()),
    };
    round_trip::<pb::Status, _>(Status { run, daemons: vec![daemon], instances: vec![instance] });
}

#[test]
fn a_message_without_a_meaning_is_refused() {
    let ragged = pb::Readings { ids: vec![1], ..Default::default() };
    assert!(matches!(Readings::try_from(ragged), Err(WireError::Ragged(_))));
    let ragged = pb::Series { values: vec![1.0], ..Default::default() };
    assert!(matches!(Series::try_from(ragged), Err(WireError::Ragged(_))));
    assert!(matches!(Query::try_from(pb::Query::default()), Err(WireError::Missing("pair"))));
    assert!(matches!(Metric::try_from(pb::Metric::default()), Err(WireError::Missing(_))));
    let malformed = pb::Pair { focus: "/Code//".into(), ..Default::default() };
    assert!(matches!(Pair::try_from(malformed), Err(WireError::Focus(_))));
}
