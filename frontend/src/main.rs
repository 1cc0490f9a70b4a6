//! `paradyn-fe`: the front end, and the commands that talk to one.

mod cli;
mod commands;
mod config;
mod consulting;
mod http;
mod listen;
mod plan;
mod server;
mod source;
mod top;
mod view;
mod web;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use paradyn_launch::LaunchError;
use tracing::level_filters::LevelFilter;

fn main() -> ExitCode {
    let command = cli::Command::parse();
    let level = std::env::var("PARADYN_LOG").ok().and_then(|level| level.parse().ok());
    let logger = tracing_subscriber::fmt().with_writer(std::io::stderr).log_internal_errors(false);
    logger.with_max_level(level.unwrap_or(LevelFilter::OFF)).init();

    let Err(error) = commands::execute(command) else { return ExitCode::SUCCESS };
    // The reader has seen enough, as in `paradyn-fe resources | head`.
    if error.downcast_ref::<std::io::Error>().is_some_and(|e| e.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    view::say(&format!("{error:#}"));
    let code = error.downcast_ref::<LaunchError>().map_or(1, LaunchError::exit_code);
    ExitCode::from(code as u8)
}
