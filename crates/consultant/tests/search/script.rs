//! A front end in miniature. A script says what a program does in each step of 10 ms, and only the
//! pairs that are enabled collect it.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_consultant::{Change, Consultant, Round, Settings};
use paradyn_model::answer::{Answer, Culprit, Details, Query, Row, Series};
use paradyn_model::diagnosis::{Diagnosis, Finding};
use paradyn_model::{Catalog, Nanos, Pair, Path, Phase, PhaseId, Tree, cost};

const STEP: Nanos = Nanos::from_millis(10);

/// What happens in one step: rates of metrics, each at some resources.
#[derive(Default)]
pub struct Doings(Vec<(&'static str, f64, Vec<Path>, Option<Path>)>);

pub fn thread(number: u32) -> String {
    format!("/Machine/node/app:1/thread-{number}")
}

pub fn rank(host: &str, number: u32) -> String {
    format!("/Machine/{host}/rank-{number}/thread-0")
}

impl Doings {
    pub fn add(&mut self, metric: &'static str, rate: f64, at: &[&str]) -> &mut Self {
        self.0.push((metric, rate, at.iter().map(|path| path.parse().unwrap()).collect(), None));
        self
    }

    pub fn lives(&mut self, thread: &str) -> &mut Self {
        self.add("exec_time", 1.0, &[thread])
    }

    /// `region` is the name of a parallel region, or empty.
    pub fn works(&mut self, thread: &str, rate: f64, function: &str, region: &str) -> &mut Self {
        let code = format!("/Code/app/{function}/app.c:7");
        let calls = format!("/Calls/main (app)/step (app)/{function} (app)");
        let at = [thread, &code, &calls, &region_path(region)];
        self.add("cpu", rate, &at).add("cpu_work", rate, &at)
    }

    /// It spins at `object`, 100 times a second, for `culprit`.
    pub fn waits(
        &mut self,
        thread: &str,
        rate: f64,
        object: &str,
        region: &str,
        culprit: &str,
    ) -> &mut Self {
        let at = [thread, &format!("/SyncObject/{object}"), &region_path(region)];
        self.add("cpu", rate, &at).add("sync_ops", 100.0, &at).add("sync_wait", rate, &at);
        self.0.last_mut().unwrap().3 = culprit.parse().ok();
        self
    }

    pub fn opens(&mut self, region: &str, rate: f64, passes: f64) -> &mut Self {
        let at = [&thread(0), &region_path(region)].map(String::as_str).map(str::to_owned);
        let at = at.each_ref().map(String::as_str);
        self.add("region_time", rate, &at).add("region_calls", passes, &at).add(
            "omp_chunks",
            passes * 2.0,
            &at,
        )
    }

    /// For `rate` of the time, two threads share a loop of which the second has `extra` more.
    pub fn runs_loop(&mut self, rate: f64, extra: f64) -> &mut Self {
        let (region, end, [a, b]) =
            ("step@app.c:20", "Barrier/end of step@app.c:20", [0, 1].map(thread));
        self.opens(region, rate, 100.0);
        self.works(&a, rate * (1.0 - extra), "advect", region).waits(
            &a,
            rate * extra,
            end,
            region,
            &b,
        );
        self.works(&b, rate * (1.0 - extra), "advect", region).waits(&b, 0.0, end, region, &a);
        self.works(&b, rate * extra, "melt", region)
    }

    pub fn two_threads(&mut self) -> &mut Self {
        self.lives(&thread(0)).lives(&thread(1))
    }
}

fn region_path(region: &str) -> String {
    if region.is_empty() {
        "/Region/[outside]".to_owned()
    } else {
        format!("/Region/OpenMP/{region}")
    }
}

#[derive(Clone, Default)]
struct Instance {
    is_enabled: bool,
    measured: Nanos,
    whole: f64,
    rows: BTreeMap<Path, (f64, BTreeMap<Path, f64>)>,
}

impl Instance {
    fn collect(&mut self, pair: &Pair, doings: &Doings, step: Nanos) {
        self.measured += step;
        for (_, rate, at, culprit) in doings.0.iter().filter(|doing| doing.0 == pair.metric) {
            if !pair.focus.paths().iter().all(|part| at.iter().any(|path| part.contains(path))) {
                continue;
            }
            let amount = rate * step.secs();
            self.whole += amount;
            for path in at.iter().filter(|path| Some(path.tree) == pair.by) {
                for depth in 1..=path.depth() {
                    let row = Path { tree: path.tree, segments: path.segments[..depth].to_vec() };
                    let (total, culprits) = self.rows.entry(row).or_default();
                    *total += amount;
                    culprit
                        .iter()
                        .for_each(|it| *culprits.entry(it.clone()).or_default() += amount);
                }
            }
        }
    }

    fn answer(
        &self,
        Query { pair, limit, .. }: &Query,
        catalog: &Catalog,
        phase: &Phase,
    ) -> Answer {
        let mut largest = Vec::from_iter(&self.rows);
        largest.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let metric = catalog.check(pair).unwrap().0.into_owned();
        let scale = if metric.is_counter() { 1.0 } else { self.measured.secs() };
        let series = |total: f64| Series {
            total: Some(total / scale),
            measured: self.measured,
            ..Series::default()
        };
        let row = |(path, (total, culprits)): (&Path, &(f64, BTreeMap<Path, f64>))| {
            let culprit =
                |(path, &amount): (&Path, &f64)| Culprit { path: path.clone(), amount, share: 0.0 };
            let details =
                Details { culprits: culprits.iter().map(culprit).collect(), ..Details::default() };
            Row { path: path.clone(), series: series(*total), details }
        };
        Answer {
            pair: pair.clone(),
            metric,
            phase: phase.clone(),
            series: series(self.whole),
            rows: largest.into_iter().take(*limit).map(row).collect(),
            row_count: self.rows.len(),
            spread: None,
            live: true,
            notes: Vec::new(),
            labels: Default::default(),
            details: Details::default(),
        }
    }
}

/// How a scripted run goes.
#[derive(Default)]
pub struct Run {
    pub settings: Settings,
    /// The seconds at which phases start.
    pub phases: Vec<f64>,
    /// The metrics that the machine has beyond the usual, and the usual ones that it lacks.
    pub extra: &'static [&'static str],
    pub lacks: &'static [&'static str],
    /// How many steps the script is asked for at once, if not one.
    pub stride: Option<u64>,
    /// Whether breakdowns by Machine come only every 2 s after their first reading, as in a large job.
    pub reduces: bool,
}

pub struct Outcome {
    /// Each round's, with its time.
    pub diagnoses: Vec<(f64, Diagnosis)>,
    /// For each pair that has data at the end, the seconds for which it was collected.
    pub kept: BTreeMap<String, f64>,
    /// What was still being collected.
    pub enabled: BTreeSet<Pair>,
}

impl Run {
    fn can_collect(&self, pair: &Pair) -> bool {
        let (metric, is_sampled) =
            (pair.metric.as_str(), cost::needs_samples(pair) || pair.by == Some(Tree::Code));
        let is_rare = metric == "energy" || metric.starts_with("PAPI");
        let lacks = self.lacks.contains(&metric) || (is_sampled && self.lacks.contains(&"samples"));
        !lacks && (!is_rare || self.extra.contains(&metric))
    }

    pub fn play(&self, seconds: f64, mut script: impl FnMut(f64, &mut Doings)) -> Outcome {
        let (catalog, step) = (Catalog::standard(), STEP * self.stride.unwrap_or(1));
        let (mut consultant, mut changes) = Consultant::new(self.settings.clone(), &catalog);
        let mut instances = BTreeMap::<Pair, Instance>::new();
        let mut phase =
            Phase { id: PhaseId(0), name: "start".into(), start: Nanos::ZERO, end: None };
        let (mut now, mut due, mut diagnoses) = (Nanos::ZERO, Nanos::from_millis(100), Vec::new());
        let (end, mut ended) = (Nanos::from_secs(seconds), Vec::new());
        let is_reduced = |pair: &Pair| self.reduces && pair.by == Some(Tree::Machine);
        let mut sent = BTreeMap::new();
        loop {
            while let Some(change) = changes.pop() {
                match change {
                    Change::Enable(pair) if !self.can_collect(&pair) => {
                        changes.extend(consultant.refused(&pair))
                    }
                    Change::Enable(pair) => instances.entry(pair).or_default().is_enabled = true,
                    Change::Pause(pair) => instances.entry(pair).or_default().is_enabled = false,
                    Change::Discard(pair) => drop(instances.remove(&pair)),
                }
            }
            if now >= end {
                break;
            }
            let mut doings = Doings::default();
            script(now.secs(), &mut doings);
            instances
                .iter_mut()
                .filter(|it| it.1.is_enabled)
                .for_each(|(pair, it)| it.collect(pair, &doings, step));
            now += step;
            for (pair, it) in instances.iter().filter(|(pair, _)| is_reduced(pair)) {
                if it.measured == step || now.0 % Nanos::from_millis(2000).0 == 0 || now >= end {
                    sent.insert(pair.clone(), it.clone());
                }
            }
            for _ in self.phases.iter().filter(|&&start| Nanos::from_secs(start) == now) {
                ended.push(Phase { end: Some(now), ..phase.clone() });
                (phase.id.0, phase.start, due) = (phase.id.0 + 1, now, now);
            }
            if now >= due.min(end) {
                let answer = |query: &Query| {
                    let known = if is_reduced(&query.pair) { &sent } else { &instances };
                    Some(
                        known
                            .get(&query.pair)
                            .filter(|it| it.measured > Nanos::ZERO)?
                            .answer(query, &catalog, &phase),
                    )
                };
                let answers = consultant.questions().iter().filter_map(answer).collect();
                let round = Round {
                    now,
                    answers,
                    ended: std::mem::take(&mut ended),
                    phase: phase.clone(),
                    front_end_cpu: 0.0,
                    is_last: now >= end,
                };
                let step = consultant.learn(round);
                (changes, due) = (step.changes, now + step.pause);
                diagnoses.push((now.secs(), step.diagnosis));
            }
        }
        Outcome {
            diagnoses,
            kept: instances
                .iter()
                .map(|(pair, it)| (pair.to_string(), it.measured.secs()))
                .collect(),
            enabled: instances.into_iter().filter(|it| it.1.is_enabled).map(|it| it.0).collect(),
        }
    }
}

pub fn play(seconds: f64, script: impl FnMut(f64, &mut Doings)) -> Outcome {
    Run::default().play(seconds, script)
}

impl Outcome {
    pub fn last(&self) -> &Diagnosis {
        &self.diagnoses.last().unwrap().1
    }

    /// The findings of the whole run at its end, other than hot functions.
    pub fn problems(&self) -> Vec<&Finding> {
        self.last().of_phase(PhaseId::GLOBAL).filter(|it| it.hypothesis != "CPUBound").collect()
    }

    /// The only problem, which must be `hypothesis` and have `words` in its cause.
    #[track_caller]
    pub fn only(&self, hypothesis: &str, words: &[&str]) -> &Finding {
        let problems = self.problems();
        assert!(matches!(problems[..], [it] if it.hypothesis == hypothesis), "{problems:#?}");
        assert!(words.iter().all(|word| problems[0].cause.contains(word)), "{}", problems[0].cause);
        problems[0]
    }
}

#[track_caller]
pub fn assert_near(found: impl Into<Option<f64>>, expected: f64, tolerance: f64) {
    let found = found.into();
    assert!(
        found.is_some_and(|it| (it - expected).abs() <= tolerance),
        "{found:?} is not {expected}"
    );
}
