//! Tasks, or the chunks of a dynamic loop, are so short that handing them out costs more than they do.

use paradyn_model::Path;

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::{CHUNKS, REGION_CALLS, Signal, TASKS, WAIT_OPS, WORK};
use crate::waits::{Kind, openmp};
use crate::window::Window;
use crate::words::{count, percent, time};

/// Pieces with fewer seconds of work are small.
const SMALL: f64 = 10e-6;
/// Static loops have a chunk or two for each barrier. This many are handed out one by one.
const CHUNKS_A_WAIT: f64 = 20.0;

pub struct TooSmallTasks;

/// Whichever of tasks and dealt chunks there are more of, and how many a second.
fn pieces(window: &Window) -> Option<(Signal, &'static str, f64)> {
    let (tasks, chunks) = (window.rate(TASKS)?, window.rate(CHUNKS).unwrap_or(0.0));
    let are_dealt = chunks > tasks && chunks > CHUNKS_A_WAIT * window.rate(WAIT_OPS)?;
    Some(if are_dealt { (CHUNKS, "chunk", chunks) } else { (TASKS, "task", tasks) })
}

impl Hypothesis for TooSmallTasks {
    fn name(&self) -> &str {
        "TooSmallTasks"
    }

    fn threshold(&self) -> f64 {
        0.15
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        Some(Vec::from_iter((pieces(window)?.2 > 0.0).then(openmp)))
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let (team, (_, _, pieces)) = (window.team()?, pieces(window)?);
        // Threads that find no task wait for long, and that is a part of the price.
        let starved: f64 = window.waits(&[Kind::Barrier])?.iter().map(|&(_, rate)| rate).sum();
        let lost = (window.overhead()? + window.share(starved)?).min(team.unproductive());
        Some(lost.min(window.share(pieces * SMALL / 2.0)?).max(0.0))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (signal, piece, rate) = pieces(&case.window)?;
        let (mut rows, _) = (case.cite(signal)?.rows(2), case.cite(WORK));
        let window = &case.window;
        rows.retain(|(path, _)| openmp().contains(path) && !case.settings.excludes(path));
        // The region around a construct has its count too.
        let calls = window.run().of(REGION_CALLS)?;
        let &(worst, _) = rows.iter().find(|(path, _)| calls.row(path) == 0.0).or(rows.first())?;
        let regions = Vec::from_iter(rows.iter().map(|&(path, _)| path.clone()));
        let waits =
            regions.iter().flat_map(|region| window.waits_in(Some(region), &[Kind::Barrier]));
        let waits = waits.chain(window.waits(&[Kind::Tasks])?).map(|(object, _)| object.clone());
        let advice = match piece {
            "task" => {
                "Give each task 100 µs of work or more: stop making tasks below a cut-off, or \
                       use taskloop with a grainsize."
            }
            _ => "Use larger chunks, as in schedule(dynamic,1000), or schedule(guided) or static.",
        };
        Some(Explanation {
            focus: Some(worst.clone()),
            source: Site::of(worst).source(),
            symptom: format!(
                "Handing out {} {piece}s a second costs {} of the threads' time.",
                count(rate),
                percent(case.share)
            ),
            cause: format!(
                "A {piece} at {} takes {}, handing out included.",
                Site::of(worst),
                time(window.team()?.width / rate)
            ),
            advice: advice.to_owned(),
            saving: Some(case.share),
            covers: waits.chain(regions.iter().cloned()).collect(),
            ..Explanation::default()
        })
    }
}
