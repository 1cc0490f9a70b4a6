//! One node takes longer than the others for the same work.

use std::ops::Add;

use paradyn_model::{Focus, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::name;
use crate::signal::{QUEUED, WAIT, WORK_CODE};
use crate::team::{Team, Usage};
use crate::window::{Window, largest_first};
use crate::words::percent;

/// A function counts if it has this part of the work, and is slower if it takes this much longer.
const MAJOR: f64 = 0.1;
const SLOWER: f64 = 1.15;

pub struct SlowNode;

/// How much more of something the threads of `part` have than those on other hosts than `host`.
fn more(team: &Team, part: &Path, host: &Path, of: fn(&Usage) -> f64) -> Option<f64> {
    let sum = |group| team.within(group).iter().map(|&(_, usage)| usage).reduce(Add::add);
    let (own, here, all) = (sum(part)?, sum(host)?, team.sum);
    let elsewhere = || (of(&all) - of(&here)) / (all.exists - here.exists);
    (team.within(host).len() < team.members.len()).then(|| of(&own) / own.exists - elsewhere())
}

fn busy(usage: &Usage) -> f64 {
    usage.exists - usage.wait
}

/// Whether all the main functions take longer on `host`. More work would lie in some of them.
fn is_slow_throughout(case: &mut Case, team: &Team) -> Option<bool> {
    let own = WORK_CODE.on(&Focus::WHOLE.with(case.suspect.clone()));
    let (here, all) =
        (case.refine(own.clone())?, case.window.while_measuring(&own)?.of(WORK_CODE)?);
    let threads = team.within(case.suspect).len();
    let others = (team.members.len() - threads) as f64 / threads as f64;
    let mut major = all.rows(2);
    major.retain(|&(_, rate)| rate >= MAJOR * all.whole());
    let is_slower = |&(function, all): &(&Path, f64)| {
        here.row(function) > SLOWER * (all - here.row(function)) / others
    };
    Some(major.len() > 1 && major.iter().all(is_slower))
}

impl Hypothesis for SlowNode {
    fn name(&self) -> &str {
        "SlowNode"
    }

    fn threshold(&self) -> f64 {
        0.15
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let team = window.of(WAIT).and(window.team())?;
        let lag = |host: Path| Some((more(team, &host, &host, busy)?, host)).map(|(a, b)| (b, a));
        let hosts = largest_first(team.groups(1).into_iter().filter_map(lag));
        Some(hosts.into_iter().map(|(host, _)| host).collect())
    }

    fn share(&self, window: &Window, host: &Path) -> Option<f64> {
        Some(more(window.of(WAIT).and(window.team())?, host, host, busy)?.max(0.0))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (team, host) = (case.cite(WAIT).and(case.window.team())?.clone(), case.suspect);
        let ranks = Vec::from_iter(team.groups(2).into_iter().filter(|rank| host.contains(rank)));
        let is_late =
            |rank| more(&team, rank, host, busy).is_some_and(|lag| lag > case.share / 2.0);
        let cause = if more(&team, host, host, |usage| usage.queued)? > case.share / 2.0 {
            case.cite(QUEUED);
            "Its threads have to share their CPUs, and those of other nodes do not."
        } else if ranks.len() > 1 && ranks.iter().all(is_late) {
            "All its ranks are late, and not just some."
        } else if is_slow_throughout(case, &team)? {
            "Every main function takes longer there."
        } else {
            return None;
        };
        Some(Explanation {
            symptom: format!(
                "The other nodes wait for one for {} of the time.",
                percent(case.share)
            ),
            cause: format!("The node {} is slow. {cause}", name(host)),
            advice: format!(
                "Look for other processes, a low clock or a bad binding on it, or leave it out \
                 (srun --exclude={}).",
                name(host)
            ),
            saving: Some(case.share),
            covers: vec![Path::literal(Tree::SyncObject, ["Message"]), Path::root(Tree::Machine)],
            ..Explanation::default()
        })
    }
}
