//! The command line of `paradynd`.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Parser, Subcommand};
use paradyn_api::{Place, contact};
use paradyn_launch::{LaunchError, Measuring, Survivors, cluster};
use paradyn_model::batch::Hello;
use paradyn_shm::door::CONTACT_VARIABLE;
use paradynd::context::Context;
use paradynd::engine::Engine;
use paradynd::job::Job;
use paradynd::link::{Directions, Link, Persistence};
use paradynd::sources;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Measures processes on this node for a paradyn-fe front end.
///
/// Set PARADYN_LOG to warn, info or debug to see what it does.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Arguments {
    /// The front end to report to. The daemon waits for it, and dials again if it goes
    #[arg(long, value_name = "NAME|ADDRESS")]
    connect: Option<String>,
    /// Measure this process and its descendants, and leave when they have ended
    #[arg(long = "pid", value_name = "PID")]
    pids: Vec<u32>,
    /// Leave when the front end goes, or is not there
    #[arg(long)]
    once: bool,
    /// Print as JSON what this machine can measure, and the fix for what it cannot
    #[arg(long, group = "question", conflicts_with_all = ["connect", "pids", "once"])]
    probe: bool,
    /// Print as JSON the PAPI events that count here, and the Examon sensors that are heard
    #[arg(long, group = "question", conflicts_with_all = ["connect", "pids", "once"])]
    survey: bool,
    /// Take the settings for that from stdin, as JSON
    #[arg(long, hide = true, requires = "question")]
    settings: bool,
    /// Leave out this process and its descendants
    #[arg(long, hide = true)]
    spare: Vec<u32>,
    /// Take the job from the supervisor on stdin
    #[arg(long, hide = true, conflicts_with = "pids")]
    supervised: bool,
    /// Measure the ranks that knock at the socket on stdin, with this folder for their agents
    #[arg(long, hide = true, exclusive = true)]
    node: Option<PathBuf>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Run a command under a daemon of its own, which joins a running front end
    Exec {
        /// The front end to report to, if you have several
        #[arg(long, value_name = "NAME|ADDRESS", env = "PARADYN_CONNECT")]
        connect: Option<String>,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.action {
        Some(Action::Exec { connect, command }) => exec(connect.as_deref(), command),
        None if arguments.probe || arguments.survey => answer(&arguments),
        None if arguments.node.is_some() => serve_node(arguments),
        None => measure(arguments, |why| say(&format!("waiting: {why}"))),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    say(&format!("{error:#}"));
    ExitCode::from(error.downcast_ref().map_or(1, LaunchError::exit_code) as u8)
}

/// Unlike `eprintln!`, survives a stderr that has been closed.
fn say(message: &str) {
    rustix::io::write(std::io::stderr(), format!("paradynd: {message}\n").as_bytes()).ok();
}

fn exec(front_end: Option<&str>, command: &[OsString]) -> anyhow::Result<()> {
    paradyn_launch::check_program(&command[0])?;
    // Within a run, the agent has had this process taken in, and the command is its descendant.
    let is_taken_in = front_end.is_none() && cluster::is_member();
    let place = (!is_taken_in).then(|| Place::find(front_end)).transpose()?;
    let measuring = place.as_ref().map_or(Measuring::ByNode(Vec::new()), |place| Measuring::Own {
        front_end: place.path(),
        contact: matches!(place, Place::Network(_)).then(|| place.path()),
    });
    let (exit, survivors) = paradyn_launch::supervise(command, measuring, None, &say)?;
    if let Some(warning) = survivors.and_then(Survivors::warning) {
        say(&warning);
    }
    exit.imitate()
}

fn answer(question: &Arguments) -> anyhow::Result<()> {
    let given = question.settings.then(|| serde_json::from_reader(std::io::stdin().lock()));
    let settings = given.transpose()?.unwrap_or_default();
    let text = if question.survey {
        serde_json::to_string_pretty(&sources::survey(&settings))?
    } else {
        let checks = sources::all().into_iter().flat_map(|source| source.probe(&settings));
        serde_json::to_string_pretty(&Vec::from_iter(checks))?
    } + "\n";
    std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes()).context("cannot print")
}

/// A daemon that a rank has started has no stderr, so its troubles go to the front end's.
fn serve_node(arguments: Arguments) -> anyhow::Result<()> {
    paradyn_launch::stay_with_the_job();
    std::env::set_current_dir("/").ok();
    let file = std::env::var(CONTACT_VARIABLE.to_str()?).context("a rank starts this daemon")?;
    let connect = Some(file.clone());
    let complain = move |why: &str| contact::complain(Path::new(&file), why);
    measure(Arguments { connect, ..arguments }, complain.clone())
        .inspect_err(|error| complain(&format!("{error:#}")))
}

fn measure(arguments: Arguments, explain: impl Fn(&str) + Send + 'static) -> anyhow::Result<()> {
    if let Ok(level) = std::env::var("PARADYN_LOG").unwrap_or_default().parse::<tracing::Level>() {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).ok();
    paradyn_launch::check_pids(&arguments.pids)?;

    let (host, sources) = (contact::host_name(), sources::all());
    let persistence = match (&arguments.node, arguments.once) {
        (Some(_), _) => Persistence::UntilItEnds,
        (None, true) => Persistence::Once,
        (None, false) => Persistence::Redial,
    };
    let stdin = || std::io::stdin().as_fd().try_clone_to_owned();
    let job = if let Some(folder) = &arguments.node {
        Job::of_node(stdin()?.into(), folder)?
    } else if arguments.supervised {
        Job::supervised(stdin()?.into(), &host)
            .context("the supervisor went away before it started the program")?
    } else {
        Job::attached(&arguments.pids, &arguments.spare)
    };
    let pids = job.processes().map(|process| process.pid).collect();
    let leave_on: &[_] = match (
        arguments.supervised || arguments.node.is_some(),
        paradyn_launch::was_ignored(libc::SIGHUP),
    ) {
        // It stays as long as its job, and ignores these.
        (true, _) => &[],
        (false, true) => &[libc::SIGTERM, libc::SIGINT],
        (false, false) => &[libc::SIGTERM, libc::SIGINT, libc::SIGHUP],
    };
    let metrics = sources::metrics(&sources);
    let hello = Hello { host: host.clone(), pid: std::process::id(), metrics, ..Hello::default() };
    let (front_end, explain) = (arguments.connect, Box::new(explain));
    let link = Link::open(Directions { front_end, persistence, hello, pids, explain }, leave_on)
        .context("cannot start the link to the front end")?;
    Engine::new(Context::new(&host, job), sources, link).run()
}
