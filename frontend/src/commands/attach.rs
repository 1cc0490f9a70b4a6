//! `attach`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::report;
use crate::cli::Attach;
use crate::plan::Plan;
use crate::server::Ending;
use crate::view::say;
use crate::web;

pub async fn attach(Attach { pids, duration, measuring }: Attach) -> Result<()> {
    paradyn_launch::check_pids(&pids)?;
    paradyn_launch::find_daemon()?;
    let name = std::fs::read_to_string(format!("/proc/{}/comm", pids[0])).unwrap_or_default();
    let plan = Plan::new(measuring, &PathBuf::from(name.trim()), &[])?;
    let (front_end, _page) = web::start_with_page(&plan).await?;
    let mut daemon = match paradyn_launch::attach(&pids, front_end.socket()) {
        Ok(daemon) => daemon,
        Err(error) => {
            front_end.serve_until(async { Ending::NeverBegan }, Duration::ZERO).await.ok();
            return Err(error.into());
        }
    };
    let (name, archive) = (front_end.name(), front_end.archive().display());
    say(&format!("measuring `{name}` into {archive}; Ctrl-C stops"));

    let end = async {
        let daemon_ended = tokio::task::spawn_blocking(move || daemon.wait());
        tokio::time::timeout(duration.unwrap_or(Duration::MAX), daemon_ended).await.ok();
        Ending::Stopped
    };
    report::last_words(&front_end.serve_until(end, Duration::ZERO).await?, &plan).await
}
