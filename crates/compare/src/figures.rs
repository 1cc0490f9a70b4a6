//! The figures of one run, each with its noise.

use std::collections::HashMap;

use paradyn_model::answer::{Answer, Series};
use paradyn_model::{Path, Tree};

use crate::noise::{Disturbance, Figure, scatter};
use crate::{Kind, Run};

// These are standard deviations.
/// Of starting and ending a program, in seconds.
const LAUNCH: f64 = 0.015;
/// Of any row, as a share of the time: what moves between neighbours from run to run.
const FLOOR: f64 = 0.002;
/// Of a wait, as a share of it. It is the difference of larger times, or up to a disk.
const WAITING: f64 = 0.15;
/// Of the part of a figure that is not measured but scaled up, as a share of that part.
const GUESSING: f64 = 0.2;
/// Of an efficiency.
const EFFICIENCY: f64 = 0.01;

pub(crate) struct Figures<'a> {
    pub run: &'a Run,
    pub disturbance: Disturbance,
}

impl<'a> Figures<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self { run, disturbance: Disturbance::of(run) }
    }

    pub fn elapsed(&self) -> Figure {
        let (run, Disturbance { delay, drift }) = (self.run, self.disturbance);
        let in_io = run.total("io_wait").unwrap_or(0.0) / run.threads();
        let (launch, errors) = (
            run.elapsed - run.running(),
            [(run.running() - delay.0) * drift, in_io * WAITING, LAUNCH],
        );
        Figure::new(run.elapsed, &errors, (launch + delay.0, launch + delay.1))
    }

    pub fn total(&self, metric: &str) -> Option<Figure> {
        let answer = self.run.answer(metric, None)?;
        Some(self.figure(answer, &answer.series, self.run.total("cpu_work")))
    }

    /// Each row's figure, and that of a row which is absent.
    pub fn rows(
        &self,
        kind: Kind,
        metric: &str,
        tree: Tree,
    ) -> Option<(Vec<(Path, Figure)>, Figure)> {
        let answer = self.run.answer(metric, Some(tree))?;
        let work = self.run.answer("cpu_work", Some(Tree::Code)).filter(|_| kind == Kind::Function);
        let work = work.iter().flat_map(|work| {
            work.rows
                .iter()
                .filter_map(|row| Some((&row.path, row.series.total? * self.run.scale(work))))
        });
        let work = HashMap::<_, _>::from_iter(work);
        let figure = |path: &Path, series| self.figure(answer, series, work.get(path).copied());
        let rows = answer.rows.iter().map(|row| (row.path.clone(), figure(&row.path, &row.series)));
        let mut rows = Vec::from_iter(rows);
        // Beside other processes a runtime yields where it would have spun, so `[waiting]` can fall.
        for (_, figure) in rows.iter_mut().filter(|it| kind == Kind::Function && it.0.depth() == 1)
        {
            figure.excess.0 = -self.disturbance.delay.1 * (self.run.threads() - 1.0);
        }
        // Making serial code parallel shows here.
        let outside = Path::literal(Tree::Region, ["[outside]"]);
        if kind == Kind::Region && !rows.iter().any(|(path, _)| *path == outside) {
            let all = self.run.running() * self.run.processes() / self.run.scale(answer);
            let total = answer.series.total.map(|inside| (all - inside).max(0.0));
            let mut figure = self.figure(answer, &Series { total, ..Series::default() }, None);
            figure.deviation = figure.deviation.hypot(LAUNCH * self.run.processes());
            rows.push((outside, figure));
        }
        Some((rows, self.figure(answer, &Series::default(), None)))
    }

    /// The parallel, load balance and communication efficiencies.
    pub fn efficiencies(&self) -> Option<[Figure; 3]> {
        let all = self.run.efficiency.and_then(|it| it.overall.or(it.mpi))?;
        let delayed = self.delayed();
        let figure = |value| Figure::new(value, &[EFFICIENCY], (-delayed, delayed));
        Some([all.parallel, all.load_balance, all.communication].map(figure))
    }

    /// The most that other processes cost the run, as a share of it.
    pub fn delayed(&self) -> f64 {
        if self.run.elapsed > 0.0 { self.disturbance.delay.1 / self.run.elapsed } else { 0.0 }
    }

    /// `series` is that of `answer` or of one of its rows. Of CPU time, `work` is known not to be
    /// spinning.
    fn figure(&self, answer: &Answer, series: &Series, work: Option<f64>) -> Figure {
        let (run, Disturbance { delay, drift }) = (self.run, self.disturbance);
        let (scale, metric) = (run.scale(answer), answer.pair.metric.as_str());
        let value = series.total.unwrap_or(0.0) * scale;
        let side_by_side = if metric == "region_time" { run.processes() } else { run.threads() };
        let (floor, stalled) =
            ((FLOOR * run.elapsed + 0.002) * side_by_side, delay.1 * side_by_side);
        let (errors, excess) = match metric {
            "cpu" | "cpu_work" => {
                let is_sampled = answer.pair.by.is_some() || metric == "cpu_work";
                let samples = value / scale * run.sample_rate + 1.0;
                let sampling =
                    if is_sampled { samples.sqrt() / run.sample_rate * scale } else { 0.0 };
                // A thread spins while the one that it waits for has no CPU.
                let spun =
                    run.total("cpu").zip(run.total("cpu_work")).map(|(all, work)| all - work);
                let spun = (value - work.unwrap_or(0.0)).min(spun.unwrap_or(f64::MAX));
                let spun = if side_by_side > 1.0 { spun.clamp(0.0, stalled) } else { 0.0 };
                ([sampling, 2.0 * drift * value, floor], (0.0, spun))
            }
            "region_time" => {
                let share = value / (run.elapsed * side_by_side).max(value).max(f64::MIN_POSITIVE);
                // Other processes may have run more during this region than during the rest.
                let most = (stalled * (2.0 * share).min(1.0)).min(value);
                (
                    [scatter(series), drift * value, floor],
                    (delay.0 * side_by_side * share * share, most),
                )
            }
            "energy" => ([scatter(series), drift * value, 0.0], (0.0, value * self.delayed())),
            "rss" => ([0.0, 2.0 * drift * value, 0.0], (0.0, 0.0)),
            _ => ([scatter(series), WAITING * value, floor], (0.0, stalled.min(value))),
        };
        let guessed = GUESSING * (value - value / scale);
        let figure = Figure::new(value, &[errors[0], errors[1], errors[2], guessed], excess);
        Figure { is_estimate: scale != 1.0, ..figure }
    }
}
