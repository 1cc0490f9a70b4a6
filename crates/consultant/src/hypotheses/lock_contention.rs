//! Threads queue for a lock.

use paradyn_model::Path;

use crate::blame::Delay;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::WAIT_OPS;
use crate::waits::{BRIEF, Kind, describe};
use crate::window::Window;
use crate::words::{count, in_code, percent, time, who};

/// A lock is seldom fair, so those who get it first wait for the rest at the next barrier: up to
/// this multiple of the waiting for the lock itself.
const AFTERWARDS: f64 = 1.5;
/// A thread with this part of the blame is the holder. Otherwise they take turns.
const MAIN_HOLDER: f64 = 0.75;

pub struct LockContention;

impl Hypothesis for LockContention {
    fn name(&self) -> &str {
        "LockContention"
    }

    fn parent(&self) -> Option<&'static str> {
        Some(super::WAITING)
    }

    fn threshold(&self) -> f64 {
        0.08
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.wait_suspects(&[Kind::Lock])
    }

    fn share(&self, window: &Window, lock: &Path) -> Option<f64> {
        window.wait_share(lock)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (lock, window) = (case.suspect, case.window.clone());
        let (team, region) = (window.team()?, window.region_of(lock));
        // One lock can be taken in several places.
        let mut waits = window.waits_in(region, &[Kind::Lock]);
        let queueing: f64 = waits.iter().map(|&(_, rate)| rate).sum();
        let barriers = window.waits_in(region, &[Kind::Barrier]).into_iter();
        waits.extend(barriers.filter(|&(_, rate)| rate <= AFTERWARDS * queueing));
        let lost = window.share(waits.iter().map(|&(_, rate)| rate).sum())?;

        let (takes, mean) = (case.cite(WAIT_OPS)?.row(lock), window.mean_wait(lock)?);
        let (holder, is_brief) = (case.culprit(lock), mean < BRIEF);
        let main = holder.as_ref().filter(|holder| holder.share >= MAIN_HOLDER && !is_brief);
        let delay = main.and_then(|holder| case.delay(&holder.path, region, case.share));
        // It is held for at least as long as anyone waits, and at most all the time.
        let least = queueing / (team.width - team.processes).max(1.0) * team.processes;
        let held = 0.7 * least.min(team.processes)..=1.15 * team.processes;
        let likely = (least * 2.0).min(team.processes);
        let delay =
            delay.filter(|it| it.code().is_some()).or_else(|| case.doing(region, held, likely));
        let (holder_is, delay) = match delay {
            Some(delay) => ("the holder", delay),
            None => ("on the whole each", case.mostly(region)?),
        };
        let doing = match delay {
            Delay::Sleeps(_) => "sleeps",
            Delay::DoesIo(_) => "waits for I/O",
            _ => "works",
        };
        let holding = match (main, &holder) {
            (Some(holder), _) => format!("{} holds it, and {doing}", who(&holder.path)),
            (None, Some(holder)) => format!(
                "Threads take turns at holding it, {} for {} of the waiting; {holder_is} {doing}",
                who(&holder.path).to_lowercase(),
                percent(holder.share)
            ),
            (None, None) => format!("Threads take turns at holding it; {holder_is} {doing}"),
        };
        let (cause, advice) = match is_brief {
            true => (
                format!(
                    "All threads take it, {} times a second, at {}.",
                    count(takes),
                    Site::of(lock)
                ),
                "Take it less often: use a reduction, or let each thread keep a result of its own \
                 and merge them at the end.",
            ),
            false => (
                format!("{holding} {}.", in_code(delay.code())),
                "Do that outside the lock, and hold it only to update what is shared.",
            ),
        };
        let length =
            if takes > 0.0 { format!(", {} at a time", time(mean)) } else { String::new() };
        Some(Explanation {
            source: Site::of(lock).source(),
            symptom: format!(
                "Threads wait {} of their time for {}{length}.",
                percent(case.share),
                describe(lock)
            ),
            cause,
            advice: advice.to_owned(),
            saving: Some(if is_brief {
                (lost + window.overhead()?).min(team.unproductive()).max(lost)
            } else {
                lost
            }),
            ..Explanation::of_waits(delay.code(), waits)
        })
    }
}
