//! From time to the function that spent it, and from a wait to whoever caused it.

use std::collections::BTreeMap;

use paradyn_model::{Focus, Pair, Path, Tree, cost};

use crate::hypothesis::Case;
use crate::place::{Code, ancestor, name, segment};
use crate::signal::{CALLS, IO_CODE, SLEEP_CODE, Signal, WAIT_OBJECT, WORK_CODE};
use crate::team::Usage;
use crate::window::{Rates, Window, largest_first};
use crate::words::{in_code, who};

/// A caller is named if it has this part of a function's time.
const MAIN_CALLER: f64 = 0.6;
/// Something explains a delay if it is this part of it.
const EXPLAINS: f64 = 0.3;

/// A thread or a rank that others wait for.
#[derive(Clone)]
pub struct Culprit {
    /// It has wildcards if it stands for the same thread of every process.
    pub path: Path,
    /// Its part of the waiting that has a culprit.
    pub share: f64,
}

/// What a late thread does while the others wait.
pub enum Delay {
    Works(Option<Code>),
    Sleeps(Option<Code>),
    DoesIo(Option<Code>),
    InKernel,
    LacksCpu,
}

/// A breakdown, less what each of the others has of it.
struct Excess<'a> {
    own: Rates<'a>,
    /// The breakdown for all, and how many others there are.
    all: Option<(Rates<'a>, f64)>,
}

impl Excess<'_> {
    fn rows(&self, rows: Vec<(&Path, f64)>) -> Vec<(Path, f64)> {
        largest_first(rows.into_iter().map(|(path, own)| {
            let each =
                self.all.map_or(0.0, |(all, others)| (all.row(path) - own).max(0.0) / others);
            (path.clone(), own - each)
        }))
    }

    /// The function with the most, and its line with the most.
    fn code(&self, case: &Case, is_wanted: impl Fn(f64) -> bool) -> Option<Code> {
        let is_users = |path: &Path| name(path) != "[unknown]" && !case.settings.excludes(path);
        let mut functions = self.rows(self.own.rows(2)).into_iter();
        let (function, rate) = functions.find(|(path, rate)| is_users(path) && is_wanted(*rate))?;
        Some(Code { line: self.line(&function), function, caller: None, rate })
    }

    fn line(&self, function: &Path) -> Option<String> {
        let mut lines = self.own.rows(3);
        lines.retain(|(line, _)| function.contains(line) && !name(line).ends_with('?'));
        self.rows(lines).first().map(|(line, _)| name(line).to_owned())
    }

    /// In a call tree, the function from which most of `code` is called.
    fn caller(&self, code: &Code) -> Option<String> {
        let frame = format!("{} ({})", name(&code.function), segment(&code.function, 0));
        let mut nodes = self.own.all_rows();
        nodes.retain(|(node, _)| node.depth() > 1 && name(node) == frame);
        let mut callers = BTreeMap::<_, f64>::new();
        for (node, rate) in self.rows(nodes) {
            *callers.entry(segment(&node, node.depth() - 2).to_owned()).or_default() += rate;
        }
        callers.remove(&frame);
        let all: f64 = callers.values().sum();
        let (caller, rate) = largest_first(callers).into_iter().next()?;
        let (caller, binary) = caller.rsplit_once(" (")?;
        let is_users = !binary.starts_with("libc.") && !["main", "MAIN"].contains(&caller);
        (is_users && rate >= MAIN_CALLER * all).then(|| caller.to_owned())
    }
}

/// The call tree that goes with a breakdown by Code.
fn calls_of(pair: &Pair) -> Pair {
    let is_work = pair.metric == Pair::from(WORK_CODE).metric;
    if is_work { CALLS.on(&pair.focus) } else { pair.clone().by(Tree::Calls) }
}

impl<'a> Case<'a, '_> {
    /// The user's function that has the most of `pair`, a breakdown by Code.
    pub fn hottest(&mut self, pair: impl Into<Pair>) -> Option<Code> {
        self.hottest_that(pair.into(), |_| true)
    }

    /// The same among the functions whose rate `is_wanted`.
    pub fn hottest_that(&mut self, pair: Pair, is_wanted: impl Fn(f64) -> bool) -> Option<Code> {
        let calls = self.calls(&pair).or_else(|| self.calls(&Pair::whole(&pair.metric)));
        let code = Excess { own: self.refine(pair)?, all: None }.code(self, is_wanted)?;
        Some(Code { caller: calls.and_then(|own| Excess { own, all: None }.caller(&code)), ..code })
    }

    /// `function`, with its line and caller by `signal`.
    pub fn function(&mut self, signal: Signal, function: &Path) -> Option<Code> {
        let own = self.cite(signal)?;
        let line = Excess { own, all: None }.line(function);
        let code = Code { function: function.clone(), line, caller: None, rate: own.row(function) };
        let calls = self.calls(&signal.into());
        Some(Code { caller: calls.and_then(|own| Excess { own, all: None }.caller(&code)), ..code })
    }

    /// The focus for the code of `region`, as far as the budget allows one.
    pub fn within(&self, region: Option<&Path>) -> Focus {
        let region = region.filter(|_| self.can_follow_agent);
        region.map_or(Focus::WHOLE, |region| Focus::WHOLE.with(region.clone()))
    }

    /// Who is waited for most at `object`.
    pub fn culprit(&mut self, object: &Path) -> Option<Culprit> {
        let blamed = self.cite(WAIT_OBJECT)?.culprits(object);
        let all: f64 = blamed.iter().map(|(_, seconds)| seconds).sum();
        let &(worst, seconds) = blamed.first()?;
        let is_alike = |path: &Path| worst.depth() == 3 && segment(path, 2) == name(worst);
        let alike: f64 = blamed.iter().filter(|(path, _)| is_alike(path)).map(|(_, s)| s).sum();
        Some(match format!("/Machine/*/*/{}", name(worst)).parse() {
            Ok(path) if alike > seconds * 1.5 => Culprit { path, share: alike / all },
            _ => Culprit { path: worst.clone(), share: seconds / all },
        })
    }

    /// What `culprit` does in `region` that the others do not, for about `late` seconds a second.
    /// `None` if it does nothing more than they do, as when they take turns at being late.
    pub fn delay(&mut self, culprit: &Path, region: Option<&Path>, late: f64) -> Option<Delay> {
        let (team, focus) = (self.window.team()?.clone(), self.within(region));
        // A thread is compared with those of its process, and a process with all others.
        let peers =
            if culprit.depth() == 3 { ancestor(culprit, 2) } else { Path::root(culprit.tree) };
        let is_peer = |thread: &Path| peers.contains(thread) && !culprit.contains(thread);
        let more = |of: fn(&Usage) -> f64| {
            let own = team.mean(|thread| culprit.contains(thread), of);
            own.zip(team.mean(is_peer, of)).map_or(0.0, |(own, others)| own - others)
        };
        let count = |is_in: &dyn Fn(&Path) -> bool| {
            team.members.iter().filter(|(thread, _)| is_in(thread)).count().max(1) as f64
        };
        let others = count(&is_peer) / count(&|thread| culprit.contains(thread));
        let is_one_of_many = culprit.depth() == 3 && team.processes > 1.0;
        let around = if is_one_of_many { focus.with(peers.clone()) } else { focus };

        let mut extra = |signal: Signal, around: &Focus| {
            self.extra(signal.on(&around.with(culprit.clone())), signal.on(around), others)
        };
        let (code, is_enough) = (extra(WORK_CODE, &around), |more| more >= EXPLAINS * late);
        if code.as_ref().is_some_and(|code| is_enough(code.rate)) {
            return Some(Delay::Works(code));
        }
        let ways: [fn(&Usage) -> f64; 5] =
            [|u| u.work, |u| u.sleep, |u| u.io, |u| u.system, |u| u.queued];
        let (way, most) = *largest_first(ways.map(more).into_iter().enumerate()).first()?;
        let around = around.without(Tree::Region);
        is_enough(most).then_some(())?;
        Some(match way {
            0 => Delay::Works(code),
            1 => Delay::Sleeps(extra(SLEEP_CODE, &around)),
            2 => Delay::DoesIo(extra(IO_CODE, &around)),
            3 => Delay::InKernel,
            _ => Delay::LacksCpu,
        })
    }

    /// The function in which `own` most exceeds each of the `others` in `all`.
    fn extra(&mut self, own: Pair, all: Pair, others: f64) -> Option<Code> {
        let excess = |window: &Window<'a>, own: &Pair, all: &Pair| {
            let window = window.while_measuring(own)?;
            let all = Some((window.of(all.clone())?, others));
            Some(Excess { own: window.of(own.clone())?, all })
        };
        let has_calls = [self.calls(&own), self.calls(&all)].iter().all(Option::is_some);
        let [Some(_), Some(_)] = [self.refine(own.clone()), self.refine(all.clone())] else {
            return None;
        };
        let code = excess(&self.window, &own, &all)?.code(self, |_| true)?;
        let calls = excess(&self.window.run(), &calls_of(&own), &calls_of(&all));
        Some(Code { caller: calls.filter(|_| has_calls).and_then(|c| c.caller(&code)), ..code })
    }

    /// Callers change little, so those of any time will do if the episode's are not known.
    fn calls(&mut self, pair: &Pair) -> Option<Rates<'a>> {
        let calls = calls_of(pair);
        let is_affordable = self.can_follow_agent || !cost::needs_agent(&calls);
        let own = if is_affordable { self.refine(calls.clone()) } else { None };
        own.or_else(|| self.window.run().of(calls))
    }
}

impl Delay {
    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Works(code) | Self::Sleeps(code) | Self::DoesIo(code) => code.as_ref(),
            Self::InKernel | Self::LacksCpu => None,
        }
    }

    /// Whether an earlier finding is the reason for it.
    pub fn is_explained(&self, case: &Case) -> bool {
        let reasons: &[&str] = match self {
            Self::Works(_) | Self::Sleeps(_) => &[],
            Self::DoesIo(_) => &["ExcessiveIOBlockingTime", "TooManySmallIOOps"],
            Self::InKernel => &["ExcessivePageFaults", "TooManySmallIOOps"],
            Self::LacksCpu => &["Oversubscription"],
        };
        reasons.iter().any(|reason| case.has_found(reason))
    }

    /// A sentence in which `culprit` is `late` in some way.
    pub fn tell(&self, culprit: &Path, late: &str) -> String {
        let place = in_code(self.code());
        let doing = match self {
            Self::Works(_) => format!("it spends the extra time {place}"),
            Self::Sleeps(_) => format!("it sleeps {place}"),
            Self::DoesIo(_) => format!("it waits for I/O {place}"),
            Self::InKernel => "it spends the extra time in the kernel".to_owned(),
            Self::LacksCpu => "it has to share its CPU".to_owned(),
        };
        format!("{} {late}; {doing}.", who(culprit))
    }
}
