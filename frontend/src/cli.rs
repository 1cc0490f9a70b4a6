//! The command line. Doc comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use clap::{Args, Parser, Subcommand};
use paradyn_model::{Focus, Pair, Tree};

use crate::config::Configured;

/// Measures an unmodified program while it runs, and shows where its time goes.
#[derive(Debug, Parser)]
#[command(name = "paradyn-fe", version, after_help = EXAMPLES)]
pub enum Command {
    /// Run a command and measure it
    Run(Run),
    /// Measure processes that are already running
    Attach(Attach),
    /// Start a front end that daemons join and leave, or that serves an archive
    Serve(Serve),
    /// Stop measuring and close the archive; the program goes on
    Stop(Changing),
    /// Start collecting a metric on a part of the program
    Enable(Enable),
    /// Stop collecting a pair, and keep its data
    Disable(Disable),
    /// Start or list phases
    #[command(subcommand)]
    Phase(Phase),
    /// List the metrics
    Metrics(Metrics),
    /// List the parts of the program that a focus can name
    Resources(Resources),
    /// Show the run, its daemons and what is being collected
    Status(Reading),
    /// List, show or set tunables
    Tunable(Tunable),
    /// Plot a metric over time, or split it into a table
    Show(Show),
    /// Say why the run is slow: findings, totals and hottest functions
    Report(Report),
    /// Watch and steer a run in the terminal: findings, tables and plots
    Top(Top),
    /// Watch and steer a run in a browser: findings, plots, heat maps and flame graphs
    Web(Web),
    /// Show the work, span and critical path of the task graph (`-e task_graph`)
    Tasks(Tasks),
    /// Write the data for another tool: CSV, Parquet, pprof, Perfetto and more
    Export(Export),
    /// Say what changed between two saved runs, and what of that is noise
    Diff(Diff),
    /// Copy what has been measured so far into a new archive
    Save(Save),
    /// Check what this machine can measure, and how to fix what it cannot
    Doctor(Doctor),
    /// The front end of a `run`, which talks to it over stdin and stdout
    #[command(hide = true)]
    FrontEnd,
}

const EXAMPLES: &str = "\
Examples:
  paradyn-fe run -- ./app input.dat
  paradyn-fe top                                (in a second terminal)
  paradyn-fe show cpu --by Code
  paradyn-fe enable cpu '/Code/*/solve'
  paradyn-fe show cpu '/Code/*/solve' --follow
  paradyn-fe report --from app-1.paradyn";

/// What to measure, and where to save it.
#[derive(Debug, Args)]
pub struct Measuring {
    /// Collect this pair from the start; `METRIC by TREE[@FOCUS]` is a breakdown
    #[arg(short, long, value_name = "METRIC[@FOCUS]", env = "PARADYN_ENABLE")]
    pub enable: Vec<String>,
    /// The archive [default: NAME-1.paradyn, or the next free number]
    #[arg(short, long, value_name = "FILE", env = "PARADYN_OUTPUT")]
    pub output: Option<PathBuf>,
    /// Replace FILE if it exists
    #[arg(long)]
    pub force: bool,
    /// The name that --connect takes [default: the program's]
    #[arg(long, env = "PARADYN_NAME")]
    pub name: Option<String>,
    /// Take daemons and clients from other nodes, with TLS and a token: HOST:PORT, HOST, PORT, `any`
    /// or `off` [default: `any` in a batch job or for a launcher that may use other nodes]
    #[arg(long, value_name = "ADDRESS", env = "PARADYN_LISTEN", num_args = 0..=1, default_missing_value = "any")]
    pub listen: Option<String>,
    /// Let Prometheus scrape the enabled pairs, with TLS and a token: a PORT of 127.0.0.1,
    /// HOST:PORT or any:PORT
    #[arg(long, value_name = "ADDRESS", env = "PARADYN_PROMETHEUS", num_args = 0..=1, default_missing_value = "0")]
    pub prometheus: Option<String>,
    /// Serve the page of `paradyn-fe web` for as long as the measuring goes on
    #[arg(long, env = "PARADYN_WEB", value_parser = FalseyValueParser::new())]
    pub web: bool,
    /// The same, at this port of 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "PORT")]
    pub web_port: Option<u16>,
    /// Do without the consultant: collect only what -e names or a client enables
    #[arg(long, env = "PARADYN_NO_CONSULT", value_parser = FalseyValueParser::new())]
    pub no_consult: bool,
    /// Set a tunable from the start
    #[arg(long, value_name = "NAME=VALUE", env = "PARADYN_TUNABLE", value_delimiter = ',')]
    pub tunable: Vec<String>,
    #[command(flatten, next_display_order = 100)]
    pub configured: Configured,
}

#[derive(Debug, Args)]
pub struct Run {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Debug, Args)]
pub struct Serve {
    /// Serve this archive to commands and other tools, and measure nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["enable", "output", "force", "tunable", "prometheus", "web", "web_port"])]
    pub from: Option<PathBuf>,
    /// Also end when stdin does, and so with the program that started this
    #[arg(long)]
    pub until_eof: bool,
    /// Once it is ready, print a line of JSON that says how to connect
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub measuring: Measuring,
}

#[derive(Debug, Args)]
pub struct Attach {
    /// The processes; their descendants are measured too
    #[arg(required = true, value_name = "PID")]
    pub pids: Vec<u32>,
    /// Stop after this long, such as 30, 90s or 5m [default: at their end, or at Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
    pub duration: Option<Duration>,
    #[command(flatten)]
    pub measuring: Measuring,
}

pub fn duration(text: &str) -> Result<Duration> {
    match text.trim().parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(humantime::parse_duration(text)?),
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// The options of a command that changes a live run.
#[derive(Debug, Args)]
pub struct Changing {
    /// The front end: its name, NAME@HOST, HOST:PORT, batch job, socket or contact file [default: your only one]
    #[arg(long, value_name = "NAME|ADDRESS", env = "PARADYN_CONNECT")]
    pub connect: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

/// The options of a command that reads a run, live or saved.
#[derive(Debug, Args)]
pub struct Reading {
    /// Read this archive instead of a live run
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    #[command(flatten)]
    pub live: Changing,
}

#[derive(Debug, Args)]
pub struct PairArgs {
    /// The metric; `paradyn-fe metrics` lists them
    metric: String,
    /// Paths joined by commas, such as '/Code/*/solve' [default: the whole program]
    focus: Option<String>,
    /// Split by the resources of this tree: Code, Machine, Region, SyncObject or Calls
    #[arg(long, value_name = "TREE")]
    by: Option<String>,
}

impl PairArgs {
    /// The pair. METRIC may also be written as for `-e`.
    pub fn pair(&self) -> Result<Pair> {
        let mut pair: Pair = self.metric.parse()?;
        if let Some(focus) = &self.focus {
            if !pair.focus.is_whole() {
                bail!("`{}` already has a focus: join paths with a comma", self.metric);
            }
            pair.focus = focus.parse()?;
        }
        let by = self.by.as_deref().map(str::parse::<Tree>).transpose()?.or(pair.by);
        Ok(pair.by(by))
    }
}

#[derive(Debug, Args)]
pub struct Enable {
    #[command(flatten)]
    pub pair: PairArgs,
    /// `current` keeps a histogram of this phase as well as the global one
    #[arg(long, value_name = "global|current", default_value = "current")]
    pub phase: String,
    /// Free the data when the pair is disabled, and each phase's when it ends
    #[arg(long)]
    pub no_persistent_data: bool,
    /// Keep the data of a disabled pair only until the phase ends
    #[arg(long)]
    pub phase_persistent_data: bool,
    /// Do not go on into later phases
    #[arg(long)]
    pub no_persistent_collection: bool,
    #[command(flatten)]
    pub target: Changing,
}

#[derive(Debug, Args)]
pub struct Disable {
    #[command(flatten)]
    pub pair: PairArgs,
    /// End only this subscription [default: both]
    #[arg(long, value_name = "global|current")]
    pub phase: Option<String>,
    /// Free the data too, and take it out of the archive
    #[arg(long)]
    pub discard: bool,
    #[command(flatten)]
    pub target: Changing,
}

#[derive(Debug, Subcommand)]
pub enum Phase {
    /// End the current phase and start the next, now
    Start {
        /// What to call it
        name: String,
        #[command(flatten)]
        target: Changing,
    },
    /// List the phases
    List(Reading),
}

#[derive(Debug, Args)]
pub struct Metrics {
    /// List only those with this in their name or description
    pub word: Option<String>,
    /// The node to ask for its PAPI events and Examon sensors [default: any]
    #[arg(long, conflicts_with = "from")]
    pub host: Option<String>,
    /// Also list the metrics of the tool itself, and every native event and sensor
    #[arg(long, visible_alias = "all")]
    pub developer: bool,
    #[command(flatten)]
    pub source: Reading,
    #[command(flatten)]
    pub configured: Configured,
}

#[derive(Debug, Args)]
pub struct Doctor {
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub configured: Configured,
}

#[derive(Debug, Args)]
pub struct Resources {
    /// List only what matches this path, and what lies below it
    pub path: Option<String>,
    /// How many levels to go down
    #[arg(long, default_value_t = 3)]
    pub depth: u32,
    /// The most resources to list; 0 for all [default: 500, or all with --json]
    #[arg(long)]
    pub limit: Option<u32>,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Tunable {
    /// The tunable [default: all]
    pub name: Option<String>,
    /// Its new value
    #[arg(conflicts_with = "from", allow_negative_numbers = true)]
    pub value: Option<f64>,
    /// Also list the tunables for work on the tool itself
    #[arg(long, visible_alias = "all")]
    pub developer: bool,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Show {
    #[command(flatten)]
    pub pair: PairArgs,
    /// `global`, `current`, or a phase's name or number
    #[arg(long, value_name = "NAME", default_value = "global")]
    pub phase: String,
    /// With --by, the level of the rows: 1 is binaries or hosts, 3 lines or threads
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::new().range(1..=256))]
    pub depth: Option<usize>,
    /// With --by, the most rows to show; 0 for all [default: 20, or all with --json]
    #[arg(long)]
    pub limit: Option<usize>,
    /// Keep showing it as data comes, until its collection, phase or run ends
    #[arg(short, long)]
    pub follow: bool,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Report {
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    /// `global`, `current`, or a phase's name or number
    #[arg(long, value_name = "NAME", default_value = "global")]
    pub phase: String,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Web {
    /// The page's port of 127.0.0.1 [default: any that is free]
    #[arg(long, alias = "web-port")]
    pub port: Option<u16>,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Top {
    /// The phase to show at first: `global`, `current`, or a name or number
    #[arg(long, value_name = "NAME", default_value = "global")]
    pub phase: String,
    /// The least time between refreshes, from 0.1 s up
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = interval)]
    pub interval: Duration,
    /// Read this archive instead of a live run
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// The front end, as for `status` [default: your only one]
    #[arg(long, value_name = "NAME|ADDRESS", env = "PARADYN_CONNECT")]
    pub connect: Option<String>,
}

impl Top {
    pub fn source(&self) -> Reading {
        let live = Changing { connect: self.connect.clone(), format: Format { json: false } };
        Reading { from: self.from.clone(), live }
    }
}

fn interval(text: &str) -> Result<Duration> {
    match duration(text)? {
        short if short < Duration::from_millis(100) => {
            bail!("no data comes faster than every 0.1 s")
        }
        interval => Ok(interval),
    }
}

#[derive(Debug, Args)]
pub struct Tasks {
    /// The focus that `task_graph` was enabled on [default: the whole program]
    #[arg(default_value = "", hide_default_value = true)]
    pub focus: String,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Export {
    /// What to write
    #[arg(long, ignore_case = true, value_parser = crate::commands::export::format_parser())]
    pub format: paradyn_export::Format,
    /// The new file or folder; `-` for stdout
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Replace PATH if it exists
    #[arg(long)]
    pub force: bool,
    /// Only these metrics, which may be derived [default: all that were collected; cpu for a profile]
    #[arg(long, value_delimiter = ',')]
    pub metric: Vec<String>,
    /// Only the pairs and rows within this focus
    #[arg(long)]
    pub focus: Option<Focus>,
    /// Only the breakdowns by this tree
    #[arg(long, value_name = "TREE")]
    pub by: Option<Tree>,
    /// Only this phase; may be given again [default: all; global for a profile or a trace]
    #[arg(long, value_name = "NAME")]
    pub phase: Vec<String>,
    #[command(flatten)]
    pub source: Reading,
}

#[derive(Debug, Args)]
pub struct Diff {
    /// The archive of the earlier run
    #[arg(value_name = "A")]
    pub before: PathBuf,
    /// The archive of the later one
    #[arg(value_name = "B")]
    pub after: PathBuf,
    /// End with status 1 if B is slower than A by more than this, and by more than noise
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    pub fail_over: Option<f64>,
    /// Compare this phase of both
    #[arg(long, value_name = "NAME", default_value = "global")]
    pub phase: String,
    /// The most regions, functions and waits to show; 0 for all [default: 20, or all with --json]
    #[arg(long)]
    pub limit: Option<usize>,
    #[command(flatten)]
    pub format: Format,
}

fn percent(text: &str) -> Result<f64> {
    match text.trim().trim_end_matches('%').trim_end().parse() {
        Ok(percent @ 0.0..f64::INFINITY) => Ok(percent),
        _ => bail!("expected a percentage of 0 or more, such as 10"),
    }
}

#[derive(Debug, Args)]
pub struct Save {
    /// The new archive
    pub file: PathBuf,
    /// Replace FILE if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub source: Reading,
}
