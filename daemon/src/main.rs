//! The command line of `paradynd`.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Parser, Subcommand};
use paradyn_api::locate;
use paradyn_launch::{LaunchError, Survivors};
use paradynd::context::Context;
use paradynd::engine::Engine;
use paradynd::job::Job;
use paradynd::link::{Link, Persistence};
use paradynd::sources;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Measures processes on this node for a paradyn-fe front end.
///
/// Set PARADYN_LOG to warn, info or debug to see what it does.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
struct Arguments {
    /// The front end to report to. The daemon waits for it, and dials again if it goes
    #[arg(long, value_name = "NAME|SOCKET")]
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
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Run a command under a daemon of its own, which joins a running front end
    Exec {
        /// The front end to report to, if you have several
        #[arg(long, value_name = "NAME|SOCKET", env = "PARADYN_CONNECT")]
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
        None => measure(arguments),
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
    let socket = locate::find(front_end)?;
    let (exit, survivors) = paradyn_launch::supervise(command, &socket, None, &say)?;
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

fn measure(arguments: Arguments) -> anyhow::Result<()> {
    if let Ok(level) = std::env::var("PARADYN_LOG").unwrap_or_default().parse::<tracing::Level>() {
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).init();
    }
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).ok();
    paradyn_launch::check_pids(&arguments.pids)?;

    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let sources = sources::all();
    let persistence = if arguments.once { Persistence::Once } else { Persistence::Redial };
    let job = if arguments.supervised {
        Job::supervised(std::io::stdin().as_fd().try_clone_to_owned()?.into())
            .context("the supervisor went away before it started the program")?
    } else {
        Job::attached(&arguments.pids, &arguments.spare)
    };
    let pids = job.processes().map(|process| process.pid).collect();
    let leave_on: &[_] = match (arguments.supervised, paradyn_launch::was_ignored(libc::SIGHUP)) {
        // It stays as long as its job, and the supervisor has started it with these ignored.
        (true, _) => &[],
        (false, true) => &[libc::SIGTERM, libc::SIGINT],
        (false, false) => &[libc::SIGTERM, libc::SIGINT, libc::SIGHUP],
    };
    let link = Link::open(
        arguments.connect,
        persistence,
        &host,
        sources::metrics(&sources),
        pids,
        leave_on,
    )
    .context("cannot start the link to the front end")?;
    Engine::new(Context::new(&host, job), sources, link).run()
}
