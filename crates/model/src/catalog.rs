//! The metrics that a run knows, and which pairs make sense.

use crate::suggest::{self, Suggestions};
use crate::{Formula, Metric, Operator, Pair, Reach, Style, Tree, Unit};

/// Metrics by name, in the order of their definition.
#[derive(Clone, Debug, Default)]
pub struct Catalog(Vec<Metric>);

/// A metric that does not exist, or a pair that makes no sense.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum MetricError {
    #[error("there is no metric `{name}`.{nearest} `paradyn-fe metrics` lists them all")]
    Unknown { name: String, nearest: Suggestions },
    #[error("`{metric}` has no meaning in /{tree}: it is measured {allowed}")]
    OutOfReach { metric: String, tree: Tree, allowed: String },
    #[error("`{metric}` has no meaning for one {asked}: it is measured down to a {deepest}")]
    TooDeep { metric: String, asked: &'static str, deepest: &'static str },
    #[error("/Calls cannot be part of a focus: ask for a breakdown by Calls, or use /Code")]
    CallsInFocus,
}

impl Catalog {
    /// The metrics that the front end knows before any daemon has announced its own.
    pub fn standard() -> Self {
        standard_metrics().into_iter().collect()
    }

    /// Adds `metric` and returns true, unless its name is taken (the first definition stands)
    /// or it is derived from a metric that is not known.
    pub fn define(&mut self, metric: Metric) -> bool {
        let inputs_known = match &metric.style {
            Style::Derived(formula) => formula.inputs().iter().all(|name| self.get(name).is_some()),
            _ => true,
        };
        let accepted = inputs_known && self.get(&metric.name).is_none();
        if accepted {
            self.0.push(metric);
        }
        accepted
    }

    /// The metric with exactly this name.
    pub fn get(&self, name: &str) -> Option<&Metric> {
        self.0.iter().find(|metric| metric.name == name)
    }

    /// The metric that a person means by `name`, whatever its case.
    pub fn find(&self, name: &str) -> Result<&Metric, MetricError> {
        let name = name.trim();
        self.get(name)
            .or_else(|| self.0.iter().find(|metric| metric.name.eq_ignore_ascii_case(name)))
            .ok_or_else(|| MetricError::Unknown {
                name: name.to_owned(),
                nearest: suggest::nearest(name, self.0.iter().map(|metric| &metric.name)),
            })
    }

    /// Every metric.
    pub fn iter(&self) -> impl Iterator<Item = &Metric> {
        self.0.iter()
    }

    /// Checks that `pair` makes sense. Returns its metric, and the pair spelt as the metric is.
    pub fn check(&self, pair: &Pair) -> Result<(&Metric, Pair), MetricError> {
        let metric = self.find(&pair.metric)?;
        let reach_in = |tree| {
            metric.reach_in(tree).ok_or_else(|| MetricError::OutOfReach {
                metric: metric.name.clone(),
                tree,
                allowed: allowed_trees(metric),
            })
        };
        for path in pair.focus.paths() {
            if path.tree == Tree::Calls {
                return Err(MetricError::CallsInFocus);
            }
            let reach = reach_in(path.tree)?;
            if path.depth() > reach.depth {
                return Err(MetricError::TooDeep {
                    metric: metric.name.clone(),
                    asked: path.tree.level(path.depth()),
                    deepest: path.tree.level(reach.depth),
                });
            }
        }
        pair.by.map(reach_in).transpose()?;
        Ok((metric, pair.with_metric(&metric.name)))
    }

    /// What a person gets by asking for `pair`. The agent counts by region, sync object and thread
    /// in any case, so its metrics come with those breakdowns.
    pub fn with_free_breakdowns(&self, pair: &Pair) -> Vec<Pair> {
        let is_the_agents = |metric: &&Metric| {
            metric.reach_in(Tree::Region).is_some() && metric.reach_in(Tree::Code).is_none()
        };
        let metric = self.get(&pair.metric).filter(is_the_agents).filter(|_| pair.by.is_none());
        let trees = metric.iter().flat_map(|metric| &metric.reach).map(|reach| Some(reach.tree));
        [pair.by].into_iter().chain(trees).map(|by| pair.clone().by(by)).collect()
    }

    /// The pairs that daemons must collect for `pair`: itself, or the inputs of a derived one.
    pub fn collected_for(&self, pair: &Pair) -> Vec<Pair> {
        match self.get(&pair.metric).map(|metric| &metric.style) {
            Some(Style::Derived(formula)) => (formula.inputs().iter())
                .flat_map(|input| self.collected_for(&pair.with_metric(input)))
                .collect(),
            _ => vec![pair.clone()],
        }
    }
}

impl FromIterator<Metric> for Catalog {
    fn from_iter<I: IntoIterator<Item = Metric>>(metrics: I) -> Self {
        let mut catalog = Self::default();
        for metric in metrics {
            catalog.define(metric);
        }
        catalog
    }
}

fn allowed_trees(metric: &Metric) -> String {
    let trees: Vec<_> = metric.reach.iter().map(|reach| format!("/{}", reach.tree)).collect();
    if trees.is_empty() {
        "for the whole program only".to_owned()
    } else {
        format!("by {}", trees.join(" and "))
    }
}

#[rustfmt::skip]
fn standard_metrics() -> Vec<Metric> {
    use Style::{Counter, Gauge};
    use Unit::{Bytes, Events, Seconds};

    let down_to = |tree, depth| Reach { tree, depth, overlapping: false };
    let host = [down_to(Tree::Machine, 1)];
    let process = [down_to(Tree::Machine, 2)];
    let thread = [down_to(Tree::Machine, 3)];
    let all_of = |tree: Tree| down_to(tree, tree.max_depth());
    let overlapping = |tree| Reach { overlapping: true, ..all_of(tree) };
    let code = [thread[0], all_of(Tree::Code), all_of(Tree::Calls)];
    // Time in a region is also time in the regions around it.
    let region = [thread[0], overlapping(Tree::Region)];
    let sync = [thread[0], region[1], all_of(Tree::SyncObject)];
    let sampled = [code[0], code[1], code[2], region[1]];
    let inclusive = [thread[0], overlapping(Tree::Code), region[1]];
    let unit = |name: &str| Unit::Other(name.to_owned());
    let derived = |text: &str| {
        Style::Derived(Formula::try_from(text.to_owned()).expect("the standard formulas parse"))
    };
    let metric = |name: &str, style, unit, reach: &[Reach], description: &str| Metric {
        name: name.to_owned(),
        description: description.to_owned(),
        unit,
        style,
        operator: Operator::Sum,
        reach: reach.to_vec(),
        developer: false,
    };
    let developer = |metric| Metric { developer: true, ..metric };

    vec![
        metric("cpu", Counter, Seconds, &sampled, "User plus system CPU time, spinning included"),
        metric("cpu_inclusive", Counter, Seconds, &inclusive, "CPU time in the code and in all that it calls"),
        metric("cpu_system", Counter, Seconds, &thread, "The part of cpu that was spent in the kernel"),
        metric("exec_time", Counter, Seconds, &thread, "Time for which threads existed"),
        metric("runqueue_wait", Counter, Seconds, &thread, "Time that threads were ready but had no CPU"),
        metric("rss", Gauge, Bytes, &process, "Resident memory"),
        metric("page_faults", Counter, Events, &thread, "Minor and major page faults"),
        metric("context_switches", Counter, Events, &thread, "Voluntary and forced context switches"),
        metric("active_processes", Gauge, unit("processes"), &process, "Processes that exist"),
        metric("active_threads", Gauge, unit("threads"), &thread, "Threads that exist"),
        metric("io_wait", Counter, Seconds, &code, "Time that threads were blocked in I/O"),
        metric("io_ops", Counter, Events, &thread, "Read and write calls"),
        metric("io_bytes", Counter, Bytes, &thread, "Bytes that read and write calls moved, cached or not"),
        metric("sync_wait", Counter, Seconds, &sync, "Time that threads waited for each other, spinning included"),
        metric("sync_ops", Counter, Events, &sync, "Barriers, locks and other waits that threads passed"),
        metric("region_time", Counter, Seconds, &region, "Elapsed time of the thread that opened the region"),
        metric("region_calls", Counter, Events, &region, "Parallel and user regions opened"),
        metric("omp_tasks", Counter, Events, &region, "Explicit OpenMP tasks"),
        metric("omp_task_time", Counter, Seconds, &region, "Time that threads ran explicit OpenMP tasks"),
        metric("omp_chunks", Counter, Events, &region, "Chunks of OpenMP loops"),
        metric("task_graph", Counter, Seconds, &process, "Work in the task graph; `paradyn-fe tasks` adds its span"),
        metric("io_bytes_per_op", derived("io_bytes / io_ops"), Bytes, &thread, "Mean size of a read or write"),
        metric("cpu_utilization", derived("cpu / exec_time"), unit("s/s"), &thread, "Share of their time that threads ran"),
        developer(metric("daemon_cpu", Counter, Seconds, &host, "CPU time of the daemons")),
        developer(Metric { operator: Operator::Max, ..metric("daemon_rss", Gauge, Bytes, &host, "Resident memory of the largest daemon") }),
        developer(metric("samples", Counter, Events, &host, "Stack samples taken")),
        developer(metric("samples_lost", Counter, Events, &host, "Stack samples that the kernel dropped")),
    ]
}
