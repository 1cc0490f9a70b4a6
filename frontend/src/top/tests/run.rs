//! A made-up run of four ranks, 12 s old, which answers as the feed would.

use paradyn_efficiency::{Efficiency, Factors, Missing};
use paradyn_model::answer::{Answer, Listing, Point, PointState, Row, Series};
use paradyn_model::batch::{SourceState, SourceStatus};
use paradyn_model::diagnosis::{Cost, Diagnosis, Evidence, Finding};
use paradyn_model::rank::Ranks;
use paradyn_model::status::{self, DaemonState, DaemonStatus, InstanceStatus, Status};
use paradyn_model::{Catalog, Nanos, Pair, Path, PhaseId, Phases, ResourceId, Resources, Tree};

use crate::top::state::{Basics, Column, Content, Page, Rows, Snapshot, Wanted, overview_pairs};

const ELAPSED: Nanos = Nanos::from_millis(12_000);
const WIDTH: Nanos = Nanos::from_millis(100);

pub struct Run {
    pub status: Status,
    pub phases: Phases,
    pub diagnosis: Option<Diagnosis>,
    /// Every resource that has a row, and its seconds.
    pub totals: Vec<(Path, f64)>,
    /// The course of every pair.
    pub series: Series,
}

fn point(value: f64) -> Option<Point> {
    Some(Point { value, min: value, max: value, measured: WIDTH, state: PointState::Final })
}

fn pair(text: &str) -> Pair {
    text.parse().unwrap()
}

fn daemon(host: &str, ranks: [u32; 2]) -> DaemonStatus {
    let source = |name: &str, state, detail: &str| SourceStatus {
        name: name.into(),
        state,
        detail: detail.into(),
        counts: Default::default(),
    };
    DaemonStatus {
        host: host.into(),
        pid: 100 + ranks[0],
        state: DaemonState::Connected,
        joined: Nanos::ZERO,
        last_heard: ELAPSED,
        batches: 120,
        batches_lost: 0,
        sources: vec![
            source("process", SourceState::Active, ""),
            source("sampler", SourceState::Active, ""),
            source("PAPI", SourceState::Unavailable, "this machine exposes no hardware counters"),
        ],
        ranks: Some(Ranks { measured: ranks.into(), launched: 4 }),
    }
}

fn instance(text: &str) -> InstanceStatus {
    InstanceStatus {
        pair: pair(text),
        collecting: true,
        users: 1,
        flags: Default::default(),
        phases: vec![PhaseId::GLOBAL],
        enabled: Default::default(),
        unavailable: None,
        labels: Default::default(),
        note: None,
    }
}

fn finding() -> Finding {
    let evidence =
        |text, value| Evidence { pair: pair(text), value, measured: Nanos::from_secs(6.0) };
    Finding {
        hypothesis: "LoadImbalance".into(),
        phase: PhaseId::GLOBAL,
        focus: "/SyncObject/Message/MPI_Allreduce".parse().unwrap(),
        source: Some("ocean.f90:88".into()),
        symptom: "Ranks wait 31% of their time in MPI_Allreduce at ocean.f90:88.".into(),
        cause: "Rank 3 arrives last in 96% of passes; it spends the extra time in tracer::advect \
                (tracer.f90:212)."
            .into(),
        advice: "Divide the work by its cost.".into(),
        share: 0.31,
        saving: Some(0.27),
        from: Nanos::from_secs(3.0),
        to: Nanos::from_secs(9.0),
        found_at: Nanos::from_secs(4.0),
        evidence: vec![evidence("cpu", 3.0), evidence("sync_wait by SyncObject", 1.24)],
    }
}

impl Run {
    pub fn ocean() -> Self {
        let totals = [
            ("/Code/ocean/tracer::advect", 18.0),
            ("/Code/ocean/tracer::advect/tracer.f90:212", 15.0),
            ("/Code/ocean/tracer::advect/tracer.f90:209", 3.0),
            ("/Code/libm.so.6/exp", 9.0),
            ("/Code/ocean/eos::density", 4.5),
            ("/Code/ocean/halo::pack", 2.7),
            ("/Code/ocean/main", 1.8),
            ("/Region/User/step", 9.0),
            ("/SyncObject/Message/MPI_Allreduce/main@ocean.f90:88/MPI_COMM_WORLD", 9.0),
            ("/Machine/n2/rank-3", 11.7),
            ("/Machine/n1/rank-0", 9.0),
            ("/Machine/n1/rank-1", 8.1),
            ("/Machine/n2/rank-2", 7.2),
        ];
        let held = [
            "cpu",
            "exec_time",
            "cpu by Code",
            "cpu by Machine",
            "region_time by Region",
            "sync_wait by SyncObject",
        ];
        let mut phases = Phases::default();
        phases.start("solve", Nanos::from_secs(6.0)).unwrap();
        let run = status::Run {
            name: "ocean".into(),
            command: vec!["mpirun".into(), "./ocean".into()],
            pid: 99,
            archive: "/runs/ocean-1.paradyn".into(),
            elapsed: ELAPSED,
            ..Default::default()
        };
        let daemons = vec![daemon("n1", [0, 1]), daemon("n2", [2, 3])];
        let cost = Cost { budget: 0.02, observed: Some(0.007), ..Cost::default() };
        let points = (0..120).map(|at| point(if at < 60 { 2.0 } else { 4.0 })).collect();
        Self {
            status: Status { run, daemons, instances: held.map(instance).into() },
            phases,
            diagnosis: Some(Diagnosis { findings: vec![finding()], tests: Vec::new(), cost }),
            totals: totals.map(|(path, total)| (path.parse().unwrap(), total)).into(),
            series: Series {
                start: Nanos::ZERO,
                width: WIDTH,
                points,
                total: Some(36.0),
                measured: ELAPSED,
            },
        }
    }

    /// Nothing from 2 s to 3 s, nor for one bucket at 7.5 s; a daemon late from 9 s to 10 s.
    pub fn with_gaps(mut self) -> Self {
        let points = &mut self.series.points;
        points[20..30].fill(None);
        points[75] = None;
        points[90..100].iter_mut().flatten().for_each(|it| it.state = PointState::Partial);
        points[119].iter_mut().for_each(|it| it.state = PointState::Provisional);
        (self.series.total, self.series.measured) = (Some(33.6), Nanos::from_secs(10.9));
        self
    }

    pub fn fold(&mut self) {
        let merged = |two: &[Option<Point>]| two.iter().flatten().copied().reduce(Point::merge);
        self.series.points = self.series.points.chunks(2).map(merged).collect();
        self.series.width = self.series.width * 2;
    }

    pub fn listing(&self, parent: Option<&Path>) -> Listing {
        let mut resources = Resources::default();
        for (path, _) in &self.totals {
            let root = ResourceId::root(path.tree);
            path.segments.iter().fold(root, |above, name| resources.intern(above, &name.text()));
        }
        paradyn_query::list(&resources, parent, 2, usize::MAX).unwrap_or_default()
    }

    fn answer(&self, basics: &Basics, pair: &Pair) -> Option<Answer> {
        let everywhere = Pair::whole(&pair.metric).by(pair.by);
        let is_narrowed =
            pair.focus.paths().iter().all(|path| pair.by.is_none_or(|by| by == path.tree));
        basics.instances(&everywhere).filter(|_| is_narrowed)?;
        let is_row = |path: &Path| match pair.focus.path(path.tree) {
            Some(top) => top.contains(path) && top != path,
            None => path.tree != Tree::Code || path.depth() == 2,
        };
        let row = |(path, total): &(Path, f64)| Row {
            path: path.clone(),
            series: Series { total: Some(*total), ..self.series.clone() },
            details: Default::default(),
        };
        let rows =
            self.totals.iter().filter(|(path, _)| pair.by == Some(path.tree) && is_row(path));
        let rows = Vec::from_iter(rows.map(row));
        let mut series = self.series.clone();
        if !rows.is_empty() {
            series.total = Some(rows.iter().filter_map(|row| row.series.total).sum());
        }
        Some(Answer {
            pair: pair.clone(),
            metric: basics.catalog.get(&pair.metric)?.clone(),
            phase: basics.phase.clone(),
            series,
            row_count: rows.len(),
            rows,
            spread: None,
            live: !basics.has_ended(),
            notes: Vec::new(),
            labels: Default::default(),
            details: Default::default(),
        })
    }

    pub fn snapshot(&self, wanted: Wanted) -> Snapshot {
        let basics = Basics {
            status: self.status.clone(),
            phases: self.phases.clone(),
            phase: self.phases.find(&wanted.phase).unwrap().clone(),
            catalog: Catalog::standard(),
            diagnosis: self.diagnosis.clone(),
        };
        let rows = |pair: &Pair| {
            let answer = self.answer(&basics, pair)?;
            let waits = answer
                .rows
                .iter()
                .filter_map(|it| Some((it.path.clone(), 12.0 - it.series.total?)));
            let column = Column { heading: "waiting", totals: waits.collect() };
            Some(Rows {
                columns: Vec::from_iter((pair.by == Some(Tree::Machine)).then_some(column)),
                answer,
            })
        };
        let content = match &wanted.page {
            Page::Overview => {
                let mpi = Some(Factors { parallel: 0.72, load_balance: 0.8, communication: 0.9 });
                let known = Efficiency {
                    overall: mpi,
                    mpi,
                    openmp: None,
                    elapsed: 12.0,
                    processes: 4,
                    threads: 4,
                };
                let tables = Vec::from_iter(overview_pairs().iter().filter_map(rows));
                let efficiency =
                    if tables.is_empty() { Err(Missing::NotCollected) } else { Ok(known) };
                Some(Content::Overview { tables, efficiency })
            }
            Page::Table(pair) => rows(pair).map(|it| Content::Table(it.into())),
            Page::Plot { pair, .. } => {
                self.answer(&basics, pair).map(|it| Content::Plot(it.into()))
            }
            Page::Plots => {
                let answers = wanted.pairs.iter().map(|it| (it.clone(), self.answer(&basics, it)));
                Some(Content::Plots(answers.collect()))
            }
            _ => Some(Content::Basics),
        };
        Snapshot { wanted, basics, content: content.unwrap_or(Content::NotCollected) }
    }
}
