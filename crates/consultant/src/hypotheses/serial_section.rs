//! One thread of a team runs alone: between parallel regions, or in `single` or `master`.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::{AFTER_SINGLE, Code, Site, name};
use crate::signal::*;
use crate::waits::{Kind, describe, is_join, openmp};
use crate::window::Window;
use crate::words::{count, in_code, percent};

/// How far a function's time may be from that for which the others wait, if it is what they wait for.
const TOLERANCE: f64 = 0.25;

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

fn between_regions(case: &mut Case) -> Option<Explanation> {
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
    let is_likely = match is_join(barrier) {
        true => chunks == 0.0 && window.wait_share(barrier)? > 0.9 * (1.0 - 1.0 / threads),
        false => is_first(&culprit.path) && chunks < passes * 1.5,
    };
    (is_certain || is_likely).then_some(())?;

    let waited = case.cite(WAIT_OBJECT)?.row(barrier) / (threads - 1.0);
    let fits = |rate: f64| (rate / waited - 1.0).abs() <= TOLERANCE;
    match case.delay(&culprit.path, Some(region), waited) {
        Some(delay) if delay.is_explained(case) => None,
        Some(delay) => delay.code().cloned().filter(|code| {
            let total = |signal| window.of(signal).map_or(0.0, |all| all.row(&code.function));
            is_certain || fits(total(WORK_CODE) + total(SLEEP_CODE))
        }),
        // The threads take turns at it, so none has more than the rest.
        None => case
            .hottest_that(WORK_CODE.on(&case.within(Some(region))), fits)
            .or_else(|| case.hottest_that(SLEEP_CODE.into(), fits)),
    }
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
        let (work, sleep, threads) = alone(window)?;
        Some(work * (1.0 - 1.0 / threads.max(1.0)) + sleep)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        if case.suspect.tree == Tree::Region { between_regions(case) } else { within_region(case) }
    }
}
