//! A rank waits for a message that the other rank has yet to send, or to receive.

use paradyn_model::{Focus, Path};

use crate::blame::Delay;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::{Site, segment};
use crate::signal::{SLEEP_CODE, WAIT, WORK_CODE};
use crate::waits::{BRIEF, Kind, describe};
use crate::window::Window;
use crate::words::percent;

pub struct LateSender;

/// The rank that `call` waits for, and what it does meanwhile.
fn blame(case: &mut Case, call: &Path) -> Option<(Path, Delay)> {
    let window = case.window.clone();
    let is_polled = ["MPI_Test", "MPI_Iprobe"].iter().any(|it| segment(call, 1).starts_with(it));
    // Brief waits are the time that the messages themselves take.
    (is_polled || window.mean_wait(call)? > BRIEF).then_some(())?;
    let late = case.culprit(call).map(|culprit| culprit.path).or_else(|| {
        let (waits, ranks) = (case.cite(WAIT)?, window.team()?.groups(2));
        ranks.into_iter().min_by(|a, b| waits.row(a).total_cmp(&waits.row(b)))
    })?;
    let delay = match case.delay(&late, None, window.wait_share(call)?) {
        Some(delay) if delay.is_explained(case) => return None,
        Some(delay) => delay,
        // Ranks that take turns, as in a pipeline, each make the next wait. Those that do next to
        // nothing wait for the network.
        None => {
            let (team, on_late) = (window.team()?, Focus::WHOLE.with(late.clone()));
            (team.all.work + team.all.sleep > 0.5 * team.all.wait / team.processes).then_some(())?;
            match team.all.sleep > team.all.work {
                true => Delay::Sleeps(case.hottest(SLEEP_CODE.on(&on_late))),
                false => Delay::Works(case.hottest(WORK_CODE.on(&on_late))),
            }
        }
    };
    Some((late, delay))
}

fn tell(call: &Path, late: &Path, delay: &Delay) -> String {
    let is_send = ["MPI_Send", "MPI_Ssend"].contains(&segment(call, 1));
    delay.tell(late, if is_send { "receives late" } else { "sends late" })
}

impl Hypothesis for LateSender {
    fn name(&self) -> &str {
        "LateSender"
    }

    fn parent(&self) -> Option<&'static str> {
        Some(super::WAITING)
    }

    fn threshold(&self) -> f64 {
        0.08
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.wait_suspects(&[Kind::Message])
    }

    fn share(&self, window: &Window, call: &Path) -> Option<f64> {
        window.wait_share(call)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (call, window) = (case.suspect, case.window.clone());
        let (late, delay) = blame(case, call)?;
        let (mut cause, mut saving, mut waits) =
            (tell(call, &late, &delay), case.share, vec![(call, 0.0)]);
        // Two ranks that each wait for the other are one problem: they take turns.
        let team = window.team()?;
        let its_wait = team.mean(|thread| late.contains(thread), |usage| usage.wait).unwrap_or(0.0);
        let mut others = window.waits(&[Kind::Message])?.into_iter();
        let is_its_own = |&(other, rate): &(&Path, f64)| other != call && its_wait > 0.9 * rate;
        if let Some((other, _)) = others.find(is_its_own)
            && let Some(share) = window.wait_share(other).filter(|&share| share > case.share / 3.0)
            && let Some((second, delay)) = blame(case, other).filter(|(second, _)| *second != late)
        {
            let turn = tell(other, &second, &delay);
            cause += &format!(" In turn it waits in {}: {turn}", describe(other));
            saving += share;
            waits.push((other, 0.0));
        }
        Some(Explanation {
            source: Site::of(call).source(),
            symptom: format!(
                "Ranks wait {} of their time in {}.",
                percent(case.share),
                describe(call)
            ),
            cause,
            advice:
                "Send before that work and not after it, overlap the wait with work (MPI_Irecv, \
                     MPI_Isend), or move work off that rank."
                    .to_owned(),
            saving: Some(saving),
            culprit: Some(late),
            ..Explanation::of_waits(delay.code(), waits)
        })
    }
}
