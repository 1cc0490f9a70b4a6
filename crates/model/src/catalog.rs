//! The metrics that a run knows, and which pairs make sense.

use std::borrow::Cow;

use crate::suggest::{self, Suggestions};
use crate::{Family, Formula, Metric, Operator, Pair, Reach, Style, Tree, Unit};

/// The most metrics in a catalog, since each new name of a family stays for good.
const MOST_METRICS: usize = 10_000;
/// The most inputs of a derived metric, counting those of its inputs as often as they are named.
const MOST_INPUTS: usize = 256;

/// Metrics by name, in the order of their definition. It also finds those of each [`Family`].
#[derive(Clone, Debug, Default)]
pub struct Catalog(Vec<Metric>);

/// A metric that does not exist, or a pair that makes no sense.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum MetricError {
    #[error("there is no metric `{name}`.{nearest} `paradyn-fe metrics` lists them all")]
    Unknown { name: String, nearest: Suggestions },
    #[error("`{name}` is not a metric: {cause}")]
    Malformed { name: String, cause: String },
    #[error("a run knows at most {MOST_METRICS} metrics")]
    TooMany,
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
        let mut catalog: Self = standard_metrics().into_iter().collect();
        for &(name, formula, unit, description) in USUAL_DERIVED {
            let formula = formula.to_owned().try_into().expect("the usual formulas parse");
            let metric = catalog.derive(name, formula, unit.to_owned().into(), description);
            catalog.define(metric.expect("the usual formulas name standard metrics"));
        }
        catalog
    }

    /// Adds `metric` and returns true, unless its name is taken (the first definition stands)
    /// or it is derived from a metric that is not known.
    pub fn define(&mut self, metric: Metric) -> bool {
        let inputs_known = match &metric.style {
            Style::Derived(formula) => formula.inputs().iter().all(|name| self.find(name).is_ok()),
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
    pub fn find(&self, name: &str) -> Result<Cow<'_, Metric>, MetricError> {
        let name = name.trim();
        if let Some(metric) = self.get(name) {
            return Ok(Cow::Borrowed(metric));
        }
        if let Some(family) = Family::of(name) {
            let metric = family.metric(name)?;
            return Ok(self.get(&metric.name).map_or(Cow::Owned(metric), Cow::Borrowed));
        }
        let alike = self.0.iter().find(|metric| metric.name.eq_ignore_ascii_case(name));
        alike.map(Cow::Borrowed).ok_or_else(|| {
            let presets = crate::family::papi::PRESETS.iter().map(|preset| preset.0);
            let known = self.0.iter().map(|metric| metric.name.as_str());
            let names = known.filter(|name| Family::of(name).is_none()).chain(presets);
            MetricError::Unknown { name: name.to_owned(), nearest: suggest::nearest(name, names) }
        })
    }

    /// Defines the metric called `name`, if it is one of a family that has not been used before.
    pub fn learn(&mut self, name: &str) -> Result<(), MetricError> {
        match self.find(name)? {
            Cow::Borrowed(_) => {}
            Cow::Owned(_) if self.0.len() >= MOST_METRICS => return Err(MetricError::TooMany),
            Cow::Owned(metric) => self.0.push(metric),
        }
        Ok(())
    }

    /// A metric for [`Self::define`] that has a meaning wherever all the inputs of `formula` do.
    pub fn derive(
        &self,
        name: &str,
        formula: Formula,
        unit: Unit,
        description: &str,
    ) -> Result<Metric, MetricError> {
        let inputs = formula.inputs().iter().map(|input| self.find(input));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let collected = inputs.iter().map(|input| self.collected_for(&Pair::whole(&input.name)));
        if !(1..=MOST_INPUTS).contains(&collected.map(|pairs| pairs.len()).sum()) {
            let cause = format!("its formula must rest on 1 to {MOST_INPUTS} measured metrics");
            return Err(MetricError::Malformed { name: name.to_owned(), cause });
        }
        let shared = |first: &Reach| {
            inputs.iter().try_fold(*first, |all, input| {
                let Reach { tree, depth, overlapping } = input.reach_in(all.tree)?;
                let (depth, overlapping) = (depth.min(all.depth), overlapping || all.overlapping);
                Some(Reach { tree, depth, overlapping })
            })
        };
        Ok(Metric {
            name: name.to_owned(),
            description: description.to_owned(),
            unit,
            reach: inputs[0].reach.iter().filter_map(shared).collect(),
            whole_node: inputs.iter().any(|input| input.whole_node),
            style: Style::Derived(formula),
            operator: Operator::Sum,
            developer: false,
        })
    }

    /// Every metric.
    pub fn iter(&self) -> impl Iterator<Item = &Metric> {
        self.0.iter()
    }

    /// Checks that `pair` makes sense. Returns its metric, and the pair spelt as the metric is.
    pub fn check(&self, pair: &Pair) -> Result<(Cow<'_, Metric>, Pair), MetricError> {
        let metric = self.find(&pair.metric)?;
        let reach_in = |tree| {
            metric.reach_in(tree).ok_or_else(|| MetricError::OutOfReach {
                metric: metric.name.clone(),
                tree,
                allowed: allowed_trees(&metric),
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
        let pair = pair.with_metric(&metric.name);
        Ok((metric, pair))
    }

    /// What a person gets by asking for `pair`. The agent counts by region, sync object and thread
    /// in any case, so its metrics come with those breakdowns. Counting an event by region has a cost.
    pub fn with_free_breakdowns(&self, pair: &Pair) -> Vec<Pair> {
        let is_the_agents = |metric: &&Metric| {
            let inputs = self.collected_for(pair);
            metric.reach_in(Tree::Region).is_some()
                && metric.reach_in(Tree::Code).is_none()
                && inputs.iter().all(|input| Family::of(&input.metric).is_none())
        };
        let metric = self.get(&pair.metric).filter(is_the_agents).filter(|_| pair.by.is_none());
        let trees = metric.iter().flat_map(|metric| &metric.reach).map(|reach| Some(reach.tree));
        [pair.by].into_iter().chain(trees).map(|by| pair.clone().by(by)).collect()
    }

    /// The pairs that daemons must collect for `pair`: itself, or the inputs of a derived one.
    pub fn collected_for(&self, pair: &Pair) -> Vec<Pair> {
        let Ok(metric) = self.find(&pair.metric) else { return vec![pair.clone()] };
        match &metric.style {
            Style::Derived(formula) => (formula.inputs().iter())
                .flat_map(|input| self.collected_for(&pair.with_metric(input)))
                .collect(),
            Style::Counter | Style::Gauge => vec![pair.with_metric(&metric.name)],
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
    let metric = |name: &str, style, unit, reach: &[Reach], description: &str| Metric {
        name: name.to_owned(),
        description: description.to_owned(),
        unit,
        style,
        operator: Operator::Sum,
        reach: reach.to_vec(),
        whole_node: false,
        developer: false,
    };
    let developer = |metric| Metric { developer: true, ..metric };

    vec![
        metric("cpu", Counter, Seconds, &sampled, "User plus system CPU time, spinning included"),
        metric("cpu_inclusive", Counter, Seconds, &inclusive, "CPU time in the code and in all that it calls"),
        metric("cpu_work", Counter, Seconds, &sampled, "User CPU time outside OpenMP and MPI, charged to the program's own code"),
        metric("cpu_io", Counter, Seconds, &sampled, "User CPU time in the libraries' I/O calls, charged to their caller"),
        metric("cpu_system", Counter, Seconds, &thread, "The part of cpu that was spent in the kernel"),
        metric("exec_time", Counter, Seconds, &thread, "Time for which threads existed"),
        metric("runqueue_wait", Counter, Seconds, &thread, "Time that threads were ready but had no CPU"),
        metric("rss", Gauge, Bytes, &process, "Resident memory"),
        metric("page_faults", Counter, Events, &code, "Minor and major page faults"),
        metric("context_switches", Counter, Events, &thread, "Voluntary and forced context switches"),
        metric("active_processes", Gauge, unit("processes"), &process, "Processes that exist"),
        metric("active_threads", Gauge, unit("threads"), &thread, "Threads that exist"),
        metric("io_wait", Counter, Seconds, &code, "Time that threads were blocked in I/O"),
        metric("sleep_wait", Counter, Seconds, &code, "Time that threads slept on a timer"),
        metric("io_ops", Counter, Events, &thread, "Read and write calls"),
        metric("io_bytes", Counter, Bytes, &thread, "Bytes that read and write calls moved, cached or not"),
        metric("sync_wait", Counter, Seconds, &sync, "Time that threads waited for each other, spinning included"),
        metric("sync_ops", Counter, Events, &sync, "Barriers, locks and other waits that threads passed"),
        metric("mpi_time", Counter, Seconds, &sync, "Time in MPI calls, other than MPI_Init and MPI_Finalize"),
        metric("mpi_calls", Counter, Events, &sync, "MPI calls that communicate, synchronise or do I/O"),
        metric("msgs", Counter, Events, &sync, "MPI messages sent"),
        metric("msg_bytes_sent", Counter, Bytes, &sync, "Bytes sent through MPI"),
        metric("msg_bytes_recv", Counter, Bytes, &sync, "Bytes received through MPI"),
        metric("region_time", Counter, Seconds, &region, "Elapsed time of the thread that opened the region"),
        metric("region_calls", Counter, Events, &region, "Parallel and user regions opened"),
        metric("omp_tasks", Counter, Events, &region, "Explicit OpenMP tasks"),
        metric("omp_task_time", Counter, Seconds, &region, "Time that threads ran explicit OpenMP tasks"),
        metric("omp_chunks", Counter, Events, &region, "Chunks of OpenMP loops"),
        metric("task_graph", Counter, Seconds, &process, "Work in the task graph; `paradyn-fe tasks` adds its span"),
        Metric { whole_node: true, ..metric("energy", Counter, unit("J"), &[host[0], region[1]], "Package and DRAM energy of the whole node, over all sockets") },
        developer(metric("rank_time", Counter, Seconds, &thread, "Time from MPI_Init to MPI_Finalize, for the efficiencies")),
        developer(metric("worker_time", Counter, Seconds, &thread, "Time of OpenMP workers in parallel regions, for the efficiencies")),
        developer(metric("overhead_time", Counter, Seconds, &thread, "Time in a wait or in MPI, for the efficiencies")),
        Metric { whole_node: true, ..metric("node_busy", Counter, Seconds, &host, "CPU time of all that runs on the node") },
        Metric { whole_node: true, ..metric("node_idle", Counter, Seconds, &host, "Time for which the node's CPUs had nothing to run") },
        metric("predicted_cost", Counter, Seconds, &host, "What the samples and the agent's events should have cost, by their number"),
        metric("observed_cost", Counter, Seconds, &host, "CPU time of the daemons, and that sampled in the agent"),
        developer(metric("daemon_cpu", Counter, Seconds, &host, "CPU time of the daemons")),
        developer(Metric { operator: Operator::Max, ..metric("daemon_rss", Gauge, Bytes, &host, "Resident memory of the largest daemon") }),
        developer(metric("samples", Counter, Events, &host, "Stack samples taken")),
        developer(metric("samples_lost", Counter, Events, &host, "Stack samples that the kernel dropped")),
    ]
}

/// Each one's name, formula, unit and description.
#[rustfmt::skip]
const USUAL_DERIVED: &[(&str, &str, &str, &str)] = &[
    ("power", "energy", "W", "Package and DRAM power of the whole node, over all sockets"),
    ("io_bytes_per_op", "io_bytes / io_ops", "bytes", "Mean size of a read or write"),
    ("cpu_utilization", "cpu / exec_time", "s/s", "Share of their time that threads ran"),
    ("ipc", "PAPI_TOT_INS / PAPI_TOT_CYC", "ins/cycle", "Instructions for each cycle"),
    ("l1_miss_rate", "PAPI_L1_DCM / PAPI_LST_INS", "misses/access", "Share of loads and stores that miss the level 1 data cache"),
    ("l2_miss_rate", "PAPI_L2_TCM / PAPI_L2_TCA", "misses/access", "Share of level 2 cache accesses that miss"),
    ("l3_miss_rate", "PAPI_L3_TCM / PAPI_L3_TCA", "misses/access", "Share of level 3 cache accesses that miss"),
    ("branch_miss_rate", "PAPI_BR_MSP / PAPI_BR_CN", "misses/branch", "Share of conditional branches that are mispredicted"),
    ("flops", "PAPI_DP_OPS + PAPI_SP_OPS", "FLOP/s", "Floating-point operations a second, in both precisions"),
    ("dp_flops", "PAPI_DP_OPS", "FLOP/s", "Double-precision operations a second"),
];
