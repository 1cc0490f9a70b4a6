//! From time to the function that is responsible for it.
//!
//! That need not be the one that ran. A helper that the whole program uses says nothing, so the
//! blame goes to the innermost of its callers that is particular to the problem.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use paradyn_model::{Focus, Pair, Path, Tree, cost};

use crate::hypothesis::Case;
use crate::place::{name, segment};
use crate::signal::{CALLS, INCLUSIVE, WORK_CODE};
use crate::window::{Rates, Window, largest_first};

/// A caller is followed if it has this part of a function's time.
const MOSTLY: f64 = 0.6;
/// The blame goes to the innermost function that is at least nearly as particular as any.
const NEARLY: f64 = 0.8;
const CALLERS_NAMED: usize = 3;
/// How many of the hottest functions are tried for a fit, and how much better an outer one must fit.
const TRIED: usize = 4;
const BETTER: f64 = 0.05;

/// A function of the user's, in or below which time was spent.
#[derive(Clone, Debug)]
pub struct Code {
    /// `/Code/<binary>/<function>`
    pub function: Path,
    /// The `file:line` with the most.
    pub line: Option<String>,
    /// The function that ran, if it is another.
    through: Option<Path>,
    /// The functions from which most of it was called, innermost first.
    callers: Vec<Path>,
    /// Seconds or events a second.
    pub rate: f64,
    /// Its part of all the time that the program spends that way.
    pub particular: f64,
}

/// A breakdown, less what each of the others has of it.
#[derive(Clone, Copy)]
struct Excess<'a> {
    own: Rates<'a>,
    /// The breakdown for all, and how many others there are.
    all: Option<(Rates<'a>, f64)>,
}

/// A way to a function that ran: that function and then its callers, and the time spent that way.
type Stack = (Vec<Path>, f64);

impl<'a> Excess<'a> {
    fn plain(own: Rates<'a>) -> Self {
        Self { own, all: None }
    }

    fn less_others(&self, rows: Vec<(&'a Path, f64)>) -> Vec<(&'a Path, f64)> {
        largest_first(rows.into_iter().map(|(path, own)| {
            let each = |(all, others): (Rates, f64)| (all.row(path) - own).max(0.0) / others;
            (path, own - self.all.map_or(0.0, each))
        }))
    }

    /// In a breakdown by Code, the functions that may be blamed.
    fn functions(&self, case: &Case) -> Vec<(&'a Path, f64)> {
        let mut functions = self.less_others(self.own.rows(2));
        functions.retain(|(path, _)| name(path) != "[unknown]" && !case.settings.excludes(path));
        functions
    }

    fn line(&self, function: &Path) -> Option<String> {
        let mut lines = self.own.rows(3);
        lines.retain(|(line, _)| function.contains(line) && !name(line).ends_with('?'));
        self.less_others(lines).first().map(|(line, _)| name(line).to_owned())
    }

    /// In a call tree, the ways to `function`, up to the program's start or a library's frame.
    fn stacks(&self, function: &Path) -> Vec<Stack> {
        let frame = format!("{} ({})", name(function), segment(function, 0));
        let is_outermost = |node: &Path| {
            (0..node.depth()).position(|i| segment(node, i) == frame) == node.depth().checked_sub(1)
        };
        let mut nodes = self.own.all_rows();
        nodes.retain(|(node, _)| name(node) == frame && is_outermost(node));
        let stack = |node: &Path| {
            let callers = (0..node.depth() - 1).rev().map_while(|index| {
                let (caller, binary) = segment(node, index).strip_suffix(')')?.rsplit_once(" (")?;
                let is_start = ["main", "MAIN"].contains(&caller) || caller.starts_with("std::");
                let is_library = ["libc.", "libstdc++."].iter().any(|it| binary.starts_with(it));
                (!is_start && !is_library).then(|| Path::literal(Tree::Code, [binary, caller]))
            });
            let mut stack = Vec::from_iter([function.clone()].into_iter().chain(callers));
            stack.dedup();
            stack
        };
        self.less_others(nodes).into_iter().map(|(node, rate)| (stack(node), rate)).collect()
    }
}

/// The time of the `stacks` that pass through `function`.
fn through(stacks: &[Stack], function: &Path) -> f64 {
    stacks.iter().filter(|(stack, _)| stack.contains(function)).map(|(_, rate)| rate).sum()
}

/// The innermost frames that most of the time of `stacks` has in common.
fn trunk(mut stacks: Vec<Stack>) -> Vec<Path> {
    let (mut trunk, all) = (Vec::new(), stacks.iter().map(|(_, rate)| rate).sum::<f64>());
    loop {
        let mut next = BTreeMap::<_, f64>::new();
        for (frame, rate) in
            stacks.iter().filter_map(|(it, rate)| Some((it.get(trunk.len())?, rate)))
        {
            *next.entry(frame.clone()).or_default() += rate;
        }
        let Some((frame, _)) = next.into_iter().find(|&(_, rate)| rate >= MOSTLY * all) else {
            return trunk;
        };
        stacks.retain(|(stack, _)| stack.get(trunk.len()) == Some(&frame));
        trunk.push(frame);
    }
}

/// The call tree that goes with a breakdown by Code.
fn calls_of(pair: &Pair) -> Pair {
    if is_work(pair) { CALLS.on(&pair.focus) } else { pair.clone().by(Tree::Calls) }
}

fn is_work(pair: &Pair) -> bool {
    pair.metric == Pair::from(WORK_CODE).metric
}

impl<'a> Case<'a, '_> {
    /// The user's function that has the most of `pair`, a breakdown by Code.
    pub fn hottest(&mut self, pair: impl Into<Pair>) -> Option<Code> {
        let pair = pair.into();
        let calls = self.calls(&pair).map(Excess::plain);
        let code = Excess::plain(self.refine(pair.clone())?);
        let &(function, rate) = code.functions(self).first()?;
        Some(self.blame(&pair, code, calls, function, rate))
    }

    /// `function`, with its line and its callers in the whole program's work.
    pub fn function(&mut self, function: &Path) -> Option<Code> {
        let (pair, code) = (WORK_CODE.into(), Excess::plain(self.cite(WORK_CODE)?));
        let callers = self.calls(&pair).map(|own| trunk(Excess::plain(own).stacks(function)));
        let callers = callers.into_iter().flatten().skip(1).collect();
        let (line, rate) = (code.line(function), code.own.row(function));
        Some(Code {
            function: function.clone(),
            line,
            through: None,
            callers,
            rate,
            particular: 1.0,
        })
    }

    /// The function in which `own` most exceeds each of the `others` in `all`.
    pub fn extra(&mut self, own: Pair, all: Pair, others: f64) -> Option<Code> {
        let excess = |window: &Window<'a>, own: &Pair, all: &Pair| {
            let window = window.while_measuring(own)?;
            Some(Excess {
                own: window.of(own.clone())?,
                all: Some((window.of(all.clone())?, others)),
            })
        };
        let _wanted = (self.calls(&own), self.calls(&all));
        self.refine(own.clone()).and(self.refine(all.clone()))?;
        let code = excess(&self.window, &own, &all)?;
        let calls = excess(&self.window, &calls_of(&own), &calls_of(&all));
        let &(function, rate) = code.functions(self).first()?;
        Some(self.blame(&own, code, calls, function, rate))
    }

    /// The function whose time in `pair`, with what it calls, is `allowed` and nearest to `likely`.
    pub fn fitting(
        &mut self,
        pair: Pair,
        allowed: &RangeInclusive<f64>,
        likely: f64,
    ) -> Option<Code> {
        let calls = self.calls(&pair).map(Excess::plain);
        let code = Excess::plain(self.refine(pair.clone())?);
        let mut best: Option<(Vec<Stack>, Path, f64)> = None;
        for (function, rate) in code.functions(self).into_iter().take(TRIED) {
            let mut stacks = calls.map(|calls| calls.stacks(function)).unwrap_or_default();
            stacks.extend(stacks.is_empty().then(|| (vec![function.clone()], rate)));
            let scale = rate / through(&stacks, function);
            for frame in stacks.iter().flat_map(|(stack, _)| stack) {
                let rate = through(&stacks, frame) * scale;
                let is_better = |it: &(_, _, f64)| {
                    (rate - likely).abs() + BETTER * likely < (it.2 - likely).abs()
                };
                if allowed.contains(&rate) && best.as_ref().is_none_or(is_better) {
                    best = Some((stacks.clone(), frame.clone(), rate));
                }
            }
        }
        let (mut stacks, frame, rate) = best?;
        stacks.retain(|(stack, _)| stack.contains(&frame));
        let (ran, trunk) = (stacks[0].0[0].clone(), trunk(stacks));
        let callers = trunk.into_iter().skip_while(|it| *it != frame).skip(1).collect();
        let (line, through) = (self.line(&pair, code, &frame, &ran), (ran != frame).then_some(ran));
        Some(Code { function: frame, line, through, callers, rate, particular: 1.0 })
    }

    /// From the function that `ran` to the one that is particular to `pair`.
    fn blame(
        &mut self,
        pair: &Pair,
        code: Excess,
        calls: Option<Excess>,
        ran: &Path,
        rate: f64,
    ) -> Code {
        let whole = Pair::new(&pair.metric, Focus::WHOLE).by(pair.by);
        let all = self.calls(&whole).map(|all| Excess::plain(all).stacks(ran)).unwrap_or_default();
        let own = calls.map(|calls| calls.stacks(ran)).filter(|stacks| !stacks.is_empty());
        let part = |frame: &Path| {
            own.as_ref().map_or(0.0, |own| through(own, frame) / through(&all, frame).max(1e-9))
        };
        let mut chain = trunk(own.clone().unwrap_or(all.clone()));
        chain.extend(chain.is_empty().then(|| ran.clone()));
        let most = chain.iter().map(part).fold(0.0, f64::max);
        let blamed = chain.iter().position(|frame| part(frame) >= NEARLY * most).unwrap_or(0);
        let (callers, function) = (chain.split_off(blamed + 1), chain.remove(blamed));
        let (line, particular) = (self.line(pair, code, &function, ran), part(&function));
        Code {
            function,
            line,
            through: (blamed > 0).then(|| ran.clone()),
            callers,
            rate,
            particular,
        }
    }

    /// The line of `function` at which it runs, or calls what `ran`.
    fn line(&mut self, pair: &Pair, code: Excess, function: &Path, ran: &Path) -> Option<String> {
        if function == ran {
            return code.line(function);
        }
        Excess::plain(self.dear(INCLUSIVE.into()).filter(|_| is_work(pair))?).line(function)
    }

    fn calls(&mut self, pair: &Pair) -> Option<Rates<'a>> {
        self.dear(calls_of(pair))
    }

    /// A refinement, if the budget allows. Callers change little, so those of any time will do.
    fn dear(&mut self, pair: Pair) -> Option<Rates<'a>> {
        let is_affordable = self.can_follow_agent || !cost::needs_agent(&pair);
        let own = if is_affordable { self.refine(pair.clone()) } else { None };
        own.or_else(|| self.window.run().of(pair))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.line.as_deref().unwrap_or(segment(&self.function, 0));
        write!(f, "{} ({place})", name(&self.function))?;
        self.through.iter().try_for_each(|ran| write!(f, ", down in {}", name(ran)))?;
        let callers = self.callers.iter().map(name).filter(|name| !name.starts_with('['));
        let callers = Vec::from_iter(callers.take(CALLERS_NAMED));
        if callers.is_empty() {
            Ok(())
        } else {
            write!(f, ", called from {}", callers.join(" from "))
        }
    }
}
