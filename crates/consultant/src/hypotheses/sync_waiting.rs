//! Waiting that no more specific hypothesis explains: at many places, too often, or on a timer.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::*;
use crate::team::Usage;
use crate::waits::{BRIEF, Kind, describe};
use crate::window::Window;
use crate::words::{count, in_code, percent, time};

/// The findings that other threads' waiting follows from, though they name no place for it.
const CAUSES: [&str; 3] = ["ExcessiveIOBlockingTime", "TooManySmallIOOps", "ExcessivePageFaults"];

pub struct ExcessiveSyncWaitingTime;

fn sleeping(case: &mut Case) -> Option<Explanation> {
    let (code, _) = (case.hottest(SLEEP_CODE), case.cite(SLEEP));
    if code.as_ref().is_some_and(|code| case.is_covered(&code.function)) {
        return None;
    }
    Some(Explanation {
        symptom: format!("Threads sleep for {} of their time.", percent(case.share)),
        cause: format!("They sleep {}.", in_code(code.as_ref())),
        advice: "Wait for the event itself and not for a timer, or sleep for less.".to_owned(),
        // Beside another problem, the sleep may not be what holds the program up.
        saving: case.earlier.iter().all(|(_, found)| found.saving.is_none()).then_some(case.share),
        ..Explanation::at(code)
    })
}

fn blocked(case: &mut Case) -> Option<Explanation> {
    let is_explained = case.earlier.iter().any(|(_, found)| found.saving.is_some());
    let lasts = case.window.seconds() > case.window.run().seconds() / 2.0;
    (lasts && !is_explained).then(|| case.cite(CPU))?;
    let code = case.hottest(WORK_CODE);
    Some(Explanation {
        symptom: format!(
            "Threads that have work are blocked for {} of their time.",
            percent(case.share)
        ),
        cause: format!(
            "It is in a call that is not measured, such as that of a semaphore, a join or poll. In between they work {}.",
            in_code(code.as_ref())
        ),
        advice: "`paradyn-fe show cpu --by Machine` shows which threads, and when.".to_owned(),
        saving: Some(case.share),
        ..Explanation::at(code)
    })
}

fn waiting(case: &mut Case, threshold: f64) -> Option<Explanation> {
    use Kind::*;
    let window = case.window.clone();
    let mut waits = window.waits(&[Barrier, Lock, Tasks, Message, Collective])?;
    // Helpers wait on condition variables too. Only the members' part of that counts.
    let (team, conditions) = (window.team()?, window.of(CONDITION_WAIT));
    let of_members: f64 = team.members.iter().filter_map(|m| Some(conditions?.row(m.0))).sum();
    waits.extend(window.waits(&[Condition])?.first().map(|&(object, _)| (object, of_members)));
    waits.retain(|(object, _)| !case.is_covered(object) && !case.settings.excludes(object));

    let induced = case.earlier.iter().filter(|(name, _)| CAUSES.contains(name));
    let induced: f64 = induced.filter_map(|(_, found)| found.saving).sum();
    let shares =
        Vec::from_iter(waits.iter().filter_map(|&(object, rate)| match Kind::of(object) {
            Some(Condition) => Some((object, window.share(rate)?)),
            _ => Some((object, window.wait_share(object)?)),
        }));
    let share = shares.iter().map(|&(_, share)| share).sum::<f64>().min(case.share) - induced;
    let &(worst, most) =
        shares.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| share >= threshold)?;

    let (passes, _) = (case.cite(WAIT_OPS)?.row(worst), case.cite(WAIT_OBJECT));
    let mean = window.mean_wait(worst)?;
    let advice = match Kind::of(worst)? {
        Condition => {
            "They wait for another thread to hand over work: make that stage faster, or parallel."
        }
        Message | Collective if mean < BRIEF => {
            "Send fewer and larger messages, and combine reductions."
        }
        Message | Collective => {
            "Move less data, or overlap it with work through non-blocking calls."
        }
        _ if mean < BRIEF => "Synchronise less often: merge loops, or add nowait where it is safe.",
        _ => "No one place stands out. `paradyn-fe show sync_wait --by SyncObject` lists them.",
    };
    let mut cause = format!("The most, {}, is at {}", percent(most.min(share)), describe(worst));
    if passes > 0.0 {
        cause += &format!(": {} waits a second, of {} each", count(passes), time(mean));
    }
    if Kind::of(worst) == Some(Condition) {
        cause += &format!(". Meanwhile the work is {}", in_code(case.hottest(WORK_CODE).as_ref()));
    }
    Some(Explanation {
        focus: Some(worst.clone()),
        source: Site::of(worst).source(),
        symptom: format!("Threads wait for each other for {} of their time.", percent(share)),
        cause: cause + ".",
        advice: advice.to_owned(),
        share: Some(share),
        saving: Some(share),
        ..Explanation::default()
    })
}

impl Hypothesis for ExcessiveSyncWaitingTime {
    fn name(&self) -> &str {
        super::WAITING
    }

    fn threshold(&self) -> f64 {
        0.2
    }

    fn suspects(&self, _: &Window) -> Option<Vec<Path>> {
        Some([Tree::SyncObject, Tree::Code, Tree::Machine].map(Path::root).into())
    }

    fn share(&self, window: &Window, suspect: &Path) -> Option<f64> {
        let team = window.team()?;
        match suspect.tree {
            // OpenMP's workers sleep between regions.
            Tree::Machine if !window.parallel_regions().is_empty() => Some(0.0),
            Tree::Machine => {
                let Usage { cpu, queued, io, sleep, wait, .. } = team.all;
                let blocked = team.sum.exists - cpu - queued - io - sleep - wait;
                window.of(IO).and(window.share(blocked * window.past_set_up()?))
            }
            Tree::Code => window.of(SLEEP).and(window.share(team.all.sleep)),
            _ => window.of(WAIT).and(window.share(window.own_wait(team.all.wait)?)),
        }
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let threshold = case.settings.thresholds.get(self.name()).copied();
        match case.suspect.tree {
            Tree::Code => sleeping(case),
            Tree::Machine => blocked(case),
            _ => waiting(case, threshold.unwrap_or(self.threshold())),
        }
    }
}
