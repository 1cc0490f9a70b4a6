//! Threads or ranks arrive at a barrier or a collective call at different times.

use paradyn_model::{Focus, Path, Tree};

use super::serial_section::{lost_alone, straggler};
use crate::blame::Delay;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::{CHUNKS, OUTSIDE, REGION_TIME, WAIT, WORK_CODE};
use crate::waits::{BRIEF, Kind, describe, is_join};
use crate::window::Window;
use crate::words::{in_code, percent, who};

/// Waits of ranks that last this many seconds are more than the time that messages take.
const BEYOND_THE_NETWORK: f64 = 1e-3;

pub struct LoadImbalance;

/// The thread that is waited for, in words, and the share of the time that it costs.
fn late_thread(case: &mut Case, region: Option<&Path>) -> Option<(Path, String, f64)> {
    let culprit = case.culprit(case.suspect)?;
    let passes = region.filter(|_| is_join(case.suspect)).and_then(|region| {
        let last = case.cite(REGION_TIME)?.culprits(region);
        let own = last.iter().filter(|(thread, _)| culprit.path.contains(thread));
        let [own, all] = [own.map(|l| l.1).sum::<f64>(), last.iter().map(|l| l.1).sum()];
        (all > 0.0).then(|| format!("arrives last in {} of passes", percent(own / all)))
    });
    let waiting = || format!("arrives last for {} of the waiting", percent(culprit.share));
    Some((culprit.path.clone(), passes.unwrap_or_else(waiting), case.share))
}

/// The same for ranks. The last to arrive waits least, and only for the call itself.
fn late_rank(case: &mut Case) -> Option<(Path, String, f64)> {
    let here = case.refine(WAIT.on(&Focus::WHOLE.with(case.suspect.clone())));
    let waits = here.or_else(|| case.cite(WAIT))?;
    let ranks = case.window.team()?.groups(2);
    let mean = ranks.iter().map(|rank| waits.row(rank)).sum::<f64>() / ranks.len() as f64;
    let last = ranks.iter().min_by(|a, b| waits.row(a).total_cmp(&waits.row(b)))?;
    let (here, uneven) = (case.share, 1.0 - waits.row(last) / mean);
    let takes_turns = case.window.mean_wait(case.suspect)? > BEYOND_THE_NETWORK && uneven < 0.5;
    (uneven >= 0.5 || takes_turns).then(|| {
        (last.clone(), "arrives last".to_owned(), if takes_turns { here } else { here * uneven })
    })
}

const BY_COST: &str =
    "Divide the work by its cost, or let the threads take it from a shared queue.";

/// Threads that are joined have no barrier: the others just end sooner.
fn outlives_the_rest(case: &mut Case) -> Option<Explanation> {
    let (late, code) = (straggler(&case.window)?, case.hottest(WORK_CODE));
    Some(Explanation {
        symptom: format!("Threads end at different times, which costs {}.", percent(case.share)),
        cause: format!(
            "{} ends last; it spends the extra time {}.",
            who(late),
            in_code(code.as_ref())
        ),
        advice: BY_COST.to_owned(),
        saving: Some(case.share),
        ..Explanation::at(code)
    })
}

impl Hypothesis for LoadImbalance {
    fn name(&self) -> &str {
        "LoadImbalance"
    }

    fn parent(&self) -> Option<&'static str> {
        Some(super::WAITING)
    }

    fn threshold(&self) -> f64 {
        0.08
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let joined = straggler(window).map(|_| Path::literal(Tree::Region, [OUTSIDE]));
        Some(
            joined
                .into_iter()
                .chain(window.wait_suspects(&[Kind::Barrier, Kind::Collective])?)
                .collect(),
        )
    }

    fn share(&self, window: &Window, object: &Path) -> Option<f64> {
        if object.tree == Tree::Region { lost_alone(window) } else { window.wait_share(object) }
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        if case.suspect.tree == Tree::Region {
            return outlives_the_rest(case);
        }
        let (object, window) = (case.suspect, case.window.clone());
        let are_ranks = Kind::of(object) == Some(Kind::Collective);
        let region = window.region_of(object).filter(|_| !are_ranks);
        let (late, how, saving) =
            if are_ranks { late_rank(case) } else { late_thread(case, region) }?;
        let delay = case.delay(&late, region, saving);
        let is_brief = window.mean_wait(object)? < BRIEF / 4.0;
        if delay.as_ref().map_or(is_brief, |delay| delay.is_explained(case)) {
            return None;
        }
        let everyone = if are_ranks { "Ranks" } else { "Threads" };
        let (cause, code) = match delay {
            Some(delay) => (delay.tell(&late, &how), delay),
            None => {
                let delay = case.mostly(region)?;
                let place = in_code(delay.code());
                (format!("{everyone} take turns at being late; most time is spent {place}."), delay)
            }
        };
        let chunks = region.and_then(|region| Some(window.run().of(CHUNKS)?.row(region)));
        let advice = match code {
            Delay::LacksCpu => "Give it a core of its own.",
            _ if are_ranks => "Divide the work among the ranks by its cost, and not by its count.",
            _ if chunks > Some(0.0) => {
                "Try schedule(dynamic) or schedule(guided) on this loop, or divide the work by its cost."
            }
            _ => BY_COST,
        };
        Some(Explanation {
            source: Site::of(object).source(),
            symptom: format!(
                "{everyone} wait {} of their time at {}.",
                percent(case.share),
                describe(object)
            ),
            cause,
            advice: advice.to_owned(),
            saving: Some(saving),
            culprit: Some(late),
            ..Explanation::of_waits(code.code(), vec![(object, 0.0)])
        })
    }
}
