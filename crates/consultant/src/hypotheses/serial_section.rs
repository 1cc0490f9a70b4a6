//! One thread of a team runs alone: between parallel regions, or in `single` or `master`.

use paradyn_model::{Path, Tree};

use crate::code::Code;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::{AFTER_SINGLE, Site, name};
use crate::signal::*;
use crate::waits::{Kind, describe, is_join, openmp};
use crate::window::Window;
use crate::words::{count, in_code, percent};

/// How far a function's time may be from that for which the others wait, if it is what they wait for.
const TOLERANCE: f64 = 0.25;
/// If no thread has this part of the blame, they take turns.
const TAKING_TURNS: f64 = 0.8;

pub struct SerialSection;

/// The share of the elapsed time in which one thread works alone and in which it sleeps alone, and
/// how many threads there could be.
fn alone(window: &Window) -> Option<(f64, f64, f64)> {
    let team = window.team()?;
    let (serial, threads) =
        match window.run().of(REGION_TIME).is_some_and(|t| t.row(&openmp()) > 0.0) {
            true => (
                1.0 - window.of(REGION_TIME)?.row(&openmp()) / team.processes,
                window.roster.team_size,
            ),
            // Threads that are started for each parallel part.
            false => {
                let threads = window.roster.most_at_once;
                let present = team.width.max(team.all.cpu + team.all.queued) / team.processes;
                ((threads - present) / (threads - 1.0).max(1.0), threads)
            }
        };
    let serial = if threads < 1.5 { 0.0 } else { serial.clamp(0.0, 1.0) };
    let work = window.rate(SERIAL_CODE).unwrap_or(team.all.work) / team.processes;
    let work = work.min(serial);
    Some((
        work,
        team.mean(is_first, |usage| usage.sleep).unwrap_or(0.0).min(serial - work),
        threads,
    ))
}

fn is_first(thread: &Path) -> bool {
    name(thread) == "thread-0"
}

/// The share that is lost that way.
pub fn lost_alone(window: &Window) -> Option<f64> {
    let (work, sleep, threads) = alone(window)?;
    Some(work * (1.0 - 1.0 / threads.max(1.0)) + sleep)
}

/// In a program that starts and joins its own threads, one other than the first that does the work.
pub fn straggler<'a>(window: &Window<'a>) -> Option<&'a Path> {
    let team = window.team().filter(|_| window.parallel_regions().is_empty())?;
    let &(busiest, usage) = team.members.iter().max_by(|a, b| a.1.work.total_cmp(&b.1.work))?;
    let first = team.members.iter().filter(|(thread, _)| is_first(thread)).map(|it| it.1.work);
    (first.sum::<f64>() < usage.work / 4.0).then_some(busiest)
}

fn between_regions(case: &mut Case) -> Option<Explanation> {
    straggler(&case.window).is_none().then_some(())?;
    let (work, sleep, threads) = alone(&case.window)?;
    case.cite(REGION_TIME);
    let (code, doing, advice) = if sleep > work {
        (
            case.hottest(SLEEP_CODE),
            "sleeps",
            "Remove the sleep, or let the other threads work meanwhile.",
        )
    } else {
        let code = match case.window.parallel_regions().is_empty() {
            true => case.hottest(WORK_CODE.on(&"/Machine/*/*/thread-0".parse().ok()?)),
            false => case.hottest(SERIAL_CODE),
        };
        (
            code.or_else(|| case.hottest(WORK_CODE)),
            "works",
            "Run that in parallel too, or less often.",
        )
    };
    Some(Explanation {
        symptom: format!(
            "One thread of {} runs alone for {} of the time.",
            count(threads),
            percent(work + sleep)
        ),
        cause: format!(
            "Thread 0 {doing} {}, while the others have nothing to do.",
            in_code(code.as_ref())
        ),
        advice: advice.to_owned(),
        saving: Some(case.share),
        ..Explanation::at(code)
    })
}

/// The function that one thread runs alone while the others wait at the case's barrier.
fn run_alone(case: &mut Case, region: &Path) -> Option<Code> {
    let (barrier, window) = (case.suspect, case.window.clone());
    let (threads, culprit) = (window.roster.team_size, case.culprit(barrier)?);
    let is_certain = name(barrier).starts_with(AFTER_SINGLE);
    // `master` leaves no trace, and neither does a `single` that ends its region. A loop whose
    // first iterations do something of their own looks much the same.
    let (passes, chunks) = (case.cite(WAIT_OPS)?.row(barrier), case.cite(CHUNKS)?.row(region));
    let take_turns = culprit.share < TAKING_TURNS;
    let is_likely = match is_join(barrier) {
        true => chunks == 0.0 && (take_turns || case.share > 0.9 * (1.0 - 1.0 / threads)),
        false => is_first(&culprit.path) && chunks < passes * 1.5,
    };
    (is_certain || is_likely).then_some(())?;

    let waited = case.cite(WAIT_OBJECT)?.row(barrier) / (threads - 1.0);
    let delay = match case.delay(&culprit.path, Some(region), waited).filter(|_| !take_turns) {
        Some(delay) => delay,
        None => case.doing(
            Some(region),
            waited * (1.0 - TOLERANCE)..=waited * (1.0 + TOLERANCE),
            waited,
        )?,
    };
    let code = delay.code().filter(|_| !delay.is_explained(case))?;
    (is_certain || code.particular > 1.0 - TOLERANCE).then(|| code.clone())
}

fn within_region(case: &mut Case) -> Option<Explanation> {
    let barrier = case.suspect;
    let code = run_alone(case, case.window.region_of(barrier)?)?;
    Some(Explanation {
        focus: Some(code.function.clone()),
        source: code.line.clone().or(Site::of(barrier).source()),
        symptom: format!(
            "Threads wait {} of their time at {}.",
            percent(case.share),
            describe(barrier)
        ),
        cause: format!("Meanwhile one thread runs alone in {code}."),
        advice: "Share that work among the threads, or let them go on without it (nowait)."
            .to_owned(),
        saving: Some(case.share),
        ..Explanation::of_waits(Some(&code), vec![(barrier, 0.0)])
    })
}

impl Hypothesis for SerialSection {
    fn name(&self) -> &str {
        "SerialSection"
    }

    fn parent(&self) -> Option<&'static str> {
        Some(super::WAITING)
    }

    fn threshold(&self) -> f64 {
        0.1
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let barriers = window.wait_suspects(&[Kind::Barrier])?;
        Some([Path::literal(Tree::Region, [OUTSIDE])].into_iter().chain(barriers).collect())
    }

    fn share(&self, window: &Window, suspect: &Path) -> Option<f64> {
        if suspect.tree == Tree::SyncObject {
            return window.wait_share(suspect);
        }
        lost_alone(window)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        if case.suspect.tree == Tree::Region { between_regions(case) } else { within_region(case) }
    }
}
