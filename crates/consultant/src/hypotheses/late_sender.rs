//! A rank waits for a message that the other rank has yet to send, or to receive.

use paradyn_model::Path;

use crate::blame::Delay;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::{Site, segment};
use crate::signal::{SLEEP_CODE, WAIT, WORK_CODE};
use crate::waits::{BRIEF, Kind, describe};
use crate::window::Window;
use crate::words::percent;

pub struct LateSender;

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
        let is_polled = ["MPI_Test", "MPI_Iprobe"].iter().any(|p| segment(call, 1).starts_with(p));
        // Brief waits are the time that the messages themselves take.
        (is_polled || window.mean_wait(call)? > BRIEF).then_some(())?;
        let late = case.culprit(call).map(|culprit| culprit.path).or_else(|| {
            let (waits, ranks) = (case.cite(WAIT)?, window.team()?.groups(2));
            ranks.into_iter().min_by(|a, b| waits.row(a).total_cmp(&waits.row(b)))
        })?;
        let delay = match case.delay(&late, None, case.share) {
            Some(delay) if delay.is_explained(case) => return None,
            Some(delay) => delay,
            // Ranks that take turns, as in a pipeline, each make the next wait. Those that do
            // next to nothing wait for the network.
            None => {
                let (team, on_late) =
                    (window.team()?, paradyn_model::Focus::WHOLE.with(late.clone()));
                (team.all.work + team.all.sleep > 0.5 * team.all.wait / team.processes)
                    .then_some(())?;
                match team.all.sleep > team.all.work {
                    true => Delay::Sleeps(case.hottest(SLEEP_CODE.on(&on_late))),
                    false => Delay::Works(case.hottest(WORK_CODE.on(&on_late))),
                }
            }
        };
        let is_send = ["MPI_Send", "MPI_Ssend"].contains(&segment(call, 1));
        Some(Explanation {
            source: Site::of(call).source(),
            symptom: format!(
                "Ranks wait {} of their time in {}.",
                percent(case.share),
                describe(call)
            ),
            cause: delay.tell(&late, if is_send { "receives late" } else { "sends late" }),
            advice:
                "Send before that work and not after it, overlap the wait with work (MPI_Irecv, \
                     MPI_Isend), or move work off that rank."
                    .to_owned(),
            saving: Some(case.share),
            ..Explanation::of_waits(delay.code(), vec![(call, 0.0)])
        })
    }
}
