//! Processes of the job that live on after its command.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::family;

/// How long after the command's end a process may take to follow it, as an MPI library's helper
/// does, without being called a survivor.
const GRACE: Duration = Duration::from_millis(250);
const LOOK_PERIOD: Duration = Duration::from_millis(2);
const MOST_NAMES: usize = 4;

/// Whatever is left of a job whose command has ended.
#[derive(Debug)]
pub struct Survivors {
    pub(crate) ended: Instant,
    /// Our children that were not part of the job.
    pub(crate) spare: Vec<u32>,
}

impl Survivors {
    /// A warning, if any process lives on. This can wait a little, so end the run first.
    pub fn warning(self) -> Option<String> {
        loop {
            let descendants = family::descendants_of(std::process::id(), &self.spare);
            let names: Vec<_> = descendants.into_iter().filter_map(name_if_alive).collect();
            if names.is_empty() {
                return None;
            }
            if self.ended.elapsed() >= GRACE {
                return Some(describe(&names));
            }
            std::thread::sleep(LOOK_PERIOD);
        }
    }
}

fn name_if_alive(pid: u32) -> Option<String> {
    let stat = family::stat_of(pid)?;
    let has_ended = matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1;
    (!has_ended).then(|| stat.comm.replace(char::is_control, "?"))
}

fn describe(names: &[String]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    names.iter().for_each(|name| *counts.entry(name).or_default() += 1);
    let listed = counts.iter().take(MOST_NAMES).map(|(name, count)| match count {
        1 => format!("`{name}`"),
        _ => format!("{count} of `{name}`"),
    });
    let listed: Vec<_> =
        listed.chain((counts.len() > MOST_NAMES).then(|| "others".into())).collect();
    let (subject, object) = if names.len() == 1 { ("is", "it") } else { ("are", "them") };
    format!(
        "{} {subject} still running, and counted only up to the command's end; have the command \
         `wait` for {object} to measure the rest",
        listed.join(", ")
    )
}
