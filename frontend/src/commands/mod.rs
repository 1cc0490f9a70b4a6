//! One function a command. Apart from starting front ends, they are all clients of the public API.

mod attach;
pub mod control;
mod diff;
mod doctor;
pub mod export;
pub mod forecast;
mod lists;
mod metrics;
mod output;
pub mod report;
mod run;
mod save;
mod serve;
mod show;
pub mod status;
mod step;
mod tasks;

use anyhow::Result;

use crate::cli::{Command, Phase};

/// Carries out `command`.
pub fn execute(command: Command) -> Result<()> {
    match command {
        Command::Run(options) => run::run(options),
        Command::FrontEnd => block_on(run::front_end()),
        Command::Attach(options) => block_on(attach::attach(options)),
        Command::Serve(options) => block_on(serve::serve(options)),
        Command::Stop(target) => block_on(control::stop(target)),
        Command::Enable(options) => block_on(control::enable(options)),
        Command::Disable(options) => block_on(control::disable(options)),
        Command::Phase(Phase::Start { name, target }) => {
            block_on(control::start_phase(&name, target))
        }
        Command::Phase(Phase::List(source)) => block_on(lists::phases(source)),
        Command::Metrics(options) => block_on(metrics::metrics(options)),
        Command::Resources(options) => block_on(lists::resources(options)),
        Command::Tunable(options) => block_on(lists::tunables(options)),
        Command::Status(source) => block_on(status::status(source)),
        Command::Show(options) => block_on(show::show(options)),
        Command::Web(options) => block_on(crate::web::web(options)),
        Command::Report(options) => block_on(report::report(options)),
        Command::Top(options) => crate::top::top(options),
        Command::Tasks(options) => block_on(tasks::tasks(options)),
        Command::Export(options) => block_on(export::export(options)),
        Command::Diff(options) => block_on(diff::diff(options)),
        Command::Save(options) => block_on(save::save(options)),
        Command::Doctor(options) => doctor::doctor(options),
    }
}

/// Runs `work` on this thread. `run` has no runtime while it supervises, so each use makes its own.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A thread that waits for a process or a pipe must not hold up the exit.
    runtime.shutdown_background();
    result
}
