//! `srun paradyn-fe run -- ./app`: each task runs `run`, and together they make one run.
//!
//! Rank 0 has the front end. The others find its contact file, and turn into the program.

use std::ffi::OsString;
use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use paradyn_api::contact::{self, Contact};
use paradyn_api::locate::Folder;
use paradyn_launch::cluster::Step;

use crate::listen::Listen;
use crate::plan::Plan;
use crate::view::say;

/// How long the others wait for rank 0.
const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Makes `plan` that of the run which all of `step` will join.
pub fn lead(step: Step, plan: &mut Plan) {
    let (file, chosen) = (Some(Listen::file_of(step)), plan.listen.take().unwrap_or_default());
    plan.listen = Some(Listen { file, is_optional: false, ..chosen });
    plan.tasks = Some(step.size);
}

/// Becomes `command`, in the run of rank 0. Returns only if that has none.
pub fn follow(step: Step, command: &[OsString]) -> Result<()> {
    let file = contact::path_for(&Listen::file_of(step))?;
    // A script in each task may start several runs, and rank 0 can still be ending the one before.
    let visited = Folder::of_user()?.file(&format!("rank-{}.last", step.rank));
    let before = fs::read_to_string(&visited).unwrap_or_default();
    let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
    while start.elapsed() < PATIENCE {
        // Listing the folder makes NFS forget that the file was not there.
        file.parent().map(fs::read_dir);
        if let Some(run) = Contact::read(&file).ok().filter(|run| run.certificate != before) {
            fs::write(visited, &run.certificate).ok();
            let (command, variables) = Step::joining(command, &file, &run.certificate)?;
            return Err(Step::exec(&command, variables).into());
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    say(&format!(
        "rank 0 has left no {}, so rank {} makes a run of its own. Do the nodes share that folder?",
        file.display(),
        step.rank
    ));
    Ok(())
}
