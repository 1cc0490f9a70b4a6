//! Finding a run's binaries on this host. The run knows only their names.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use paradyn_api::Client;
use paradyn_api::contact::host_name;
use paradyn_model::Tree;
use paradyn_model::status::Run;
use paradyn_symbols::Mapping;

/// The most binaries, processes and words of the command that are followed up.
const MOST: usize = 256;
/// How far the clocks of two nodes may differ, in seconds.
const SKEW: f64 = 60.0;

/// What a run says about its binaries. If it is a stranger's archive, any of it may be made up.
pub struct Clues {
    run: Run,
    is_live: bool,
    names: Vec<String>,
    /// Its processes on this host, if it is live.
    pids: Vec<u32>,
}

impl Clues {
    pub async fn gather(client: &Client) -> Result<Self> {
        let children = async |path: paradyn_model::Path| {
            let listed = client.resources(Some(&path), 1, MOST as u32).await.unwrap_or_default();
            let below = listed.resources.into_iter().filter(|it| it.path.depth() > path.depth());
            Vec::from_iter(below.filter_map(|it| Some(it.path.segments.last()?.text())))
        };
        let (status, phases) = tokio::try_join!(client.status(), client.phases())?;
        let is_live = phases.last().is_some_and(|phase| phase.end.is_none());
        let here = paradyn_model::Path::literal(Tree::Machine, [host_name().as_str()]);
        let processes = if is_live { children(here).await } else { Vec::new() };
        let pids = processes.iter().filter_map(|it| it.rsplit_once(':')?.1.parse().ok()).collect();
        let names = children(paradyn_model::Path::root(Tree::Code)).await;
        Ok(Self { run: status.run, is_live, names, pids })
    }

    /// When the run began.
    pub fn start(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(self.run.started_at).ok()?)
    }

    /// The first file of each name that can have been measured.
    pub fn binaries(&self) -> Vec<PathBuf> {
        let words = || self.run.command.iter().take(MOST).map(Path::new);
        // Where it may have been started.
        let own = self.is_live.then(|| PathBuf::from(format!("/proc/{}/cwd", self.run.pid)));
        let beside = Path::new(&self.run.archive).parent().map(Path::to_owned);
        let starts = Vec::from_iter([own, beside, Some(".".into())].into_iter().flatten());
        let typed = Vec::from_iter(starts.iter().flat_map(|it| words().map(|word| it.join(word))));

        let listed = ["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(env::var_os);
        let listed = listed.flat_map(|list| Vec::from_iter(env::split_paths(&list)));
        let folders = typed.iter().filter_map(|it| Some(it.parent()?.to_owned()));
        let folders = Vec::from_iter(folders.chain(starts.iter().cloned()).chain(listed));
        let names = Vec::from_iter(self.names.iter().filter(|name| !name.contains('/')));
        let by_name = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));

        let mappings = self.pids.iter().flat_map(|&pid| Mapping::of_process(pid)).flatten();
        let is_named = |it: &PathBuf| names.iter().any(|name| it.ends_with(name));
        let mapped = mappings.map(|it| it.name).filter(is_named);

        let mut seen = BTreeSet::new();
        (mapped.chain(typed.iter().cloned()).chain(by_name))
            .filter(|path| self.was_there(path))
            .filter(|path| seen.insert(path.file_name().map(ToOwned::to_owned)))
            .filter_map(|path| path.canonicalize().ok())
            .collect()
    }

    /// A file that has been rebuilt since the run, or unpacked with its archive, is not the one
    /// that was measured. No program can set back a file's time of change.
    fn was_there(&self, path: &Path) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let end = self.run.started_at + self.run.elapsed.secs();
        let changed =
            |file: &std::fs::Metadata| file.ctime() as f64 + file.ctime_nsec() as f64 / 1e9;
        end <= now + SKEW && path.metadata().is_ok_and(|it| it.is_file() && changed(&it) <= end)
    }
}
