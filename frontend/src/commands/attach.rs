//! `attach`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::report;
use crate::cli::Attach;
use crate::plan::Plan;
use crate::server::FrontEnd;
use crate::view::say;

pub async fn attach(Attach { pids, duration, measuring }: Attach) -> Result<()> {
    paradyn_launch::check_pids(&pids)?;
    paradyn_launch::find_daemon()?;
    let name = std::fs::read_to_string(format!("/proc/{}/comm", pids[0])).unwrap_or_default();
    let front_end = FrontEnd::start(&Plan::new(measuring, &PathBuf::from(name.trim()), &[])?)?;
    let archive = front_end.archive().to_owned();
    let mut daemon = paradyn_launch::attach(&pids, front_end.socket())
        .inspect_err(|_| drop(std::fs::remove_file(&archive)))?;
    say(&format!("measuring `{}` into {}; Ctrl-C stops", front_end.name(), archive.display()));

    let end = async {
        let daemon_ended = tokio::task::spawn_blocking(move || daemon.wait());
        tokio::time::timeout(duration.unwrap_or(Duration::MAX), daemon_ended).await.ok();
        None
    };
    report::last_words(&front_end.serve_until(end).await?).await
}
