//! A kept graph made fit to look at: the same order of events, in fewer shapes and lines.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{EdgeKind, Kind, Node, Records};

use crate::kept::Kept;

/// A node that takes less than the span over this is not worth a box of its own.
const SLIGHT: u64 = 200;

/// A node, with the slight ones of the same task that follow it.
pub(super) struct Shape<'a> {
    pub(super) node: &'a Node,
    pub(super) time: Nanos,
    pub(super) is_critical: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) kind: EdgeKind,
    pub(super) is_critical: bool,
}

pub(super) struct Picture<'a> {
    pub(super) work: Nanos,
    pub(super) span: Nanos,
    pub(super) shapes: BTreeMap<usize, Shape<'a>>,
    pub(super) lines: BTreeMap<(usize, usize), Line>,
    /// The keys of `lines`, each turned round.
    backwards: BTreeSet<(usize, usize)>,
}

impl<'a> Picture<'a> {
    pub(super) fn new(records: &'a Records) -> Self {
        let kept = Kept::new(records);
        let (span, path) = kept.critical_path();
        let steps: HashSet<_> = path.windows(2).map(|step| (step[0], step[1])).collect();
        let path: HashSet<_> = path.into_iter().collect();
        let shape = |(at, &node): (usize, &&'a Node)| {
            (at, Shape { node, time: node.time, is_critical: path.contains(&at) })
        };
        let mut picture = Self {
            work: kept.nodes.iter().fold(Nanos::ZERO, |work, node| work + node.time),
            span,
            shapes: kept.nodes.iter().enumerate().map(shape).collect(),
            lines: BTreeMap::new(),
            backwards: BTreeSet::new(),
        };
        for (&(from, to), &kind) in kept.edges.iter().filter(|((from, to), _)| from != to) {
            picture.draw(from, to, Line { kind, is_critical: steps.contains(&(from, to)) });
        }
        for step in [Self::bypass_dependence, Self::drop_implied_waits, Self::fold_into_earlier] {
            (0..kept.nodes.len()).for_each(|at| step(&mut picture, at));
        }
        picture.drop_implied_spawns();
        picture
    }

    pub(super) fn is_slight(&self, time: Nanos) -> bool {
        time * SLIGHT < self.span
    }

    /// Draws dependences from task to task, unless that takes more lines.
    fn bypass_dependence(&mut self, at: usize) {
        if self.kind(at) != Some(Kind::Dependence) {
            return;
        }
        let (before, after) = (self.before(at), self.after(at));
        if before.len() > 1 && after.len() > 1 {
            return;
        }
        for &from in &before {
            for &to in &after {
                let is_critical =
                    self.lines[&(from, at)].is_critical && self.lines[&(at, to)].is_critical;
                self.draw(from, to, Line { kind: EdgeKind::Dependence, is_critical });
            }
        }
        self.remove(at);
    }

    /// A barrier waits for every task and a taskwait for every child, but there is no need to say
    /// so of a task that something nearer waits for.
    fn drop_implied_waits(&mut self, at: usize) {
        let after = self.after(at);
        let has_dependent =
            after.iter().any(|&to| self.lines[&(at, to)].kind == EdgeKind::Dependence);
        for &to in &after {
            let line = self.lines[&(at, to)];
            let is_implied = match self.kind(to) {
                Some(Kind::Barrier | Kind::Join) => after.len() > 1,
                Some(Kind::Taskwait) => has_dependent,
                _ => false,
            };
            if is_implied && line.kind == EdgeKind::Wait && !line.is_critical {
                self.erase(at, to);
            }
        }
    }

    /// Makes one shape of a task that does little between creating one child and the next.
    fn fold_into_earlier(&mut self, at: usize) {
        let (&[earlier], Some(shape)) = (self.before(at).as_slice(), self.shapes.get(&at)) else {
            return;
        };
        let (time, part_of) = (shape.time, shape.node.part_of);
        if !self.is_slight(time) || self.shapes[&earlier].node.part_of != part_of {
            return;
        }
        for to in self.after(at).into_iter().filter(|&to| to != earlier) {
            self.draw(earlier, to, self.lines[&(at, to)]);
        }
        self.remove(at);
        self.shapes.entry(earlier).and_modify(|shape| shape.time += time);
    }

    /// Nor need a task be tied to its creator if it depends on one that came from the same shape.
    fn drop_implied_spawns(&mut self) {
        let is = |from, to, kind| self.lines.get(&(from, to)).is_some_and(|line| line.kind == kind);
        let follows_sibling = |creator, task| {
            let is_sibling = |other| {
                is(other, task, EdgeKind::Dependence) && is(creator, other, EdgeKind::Spawn)
            };
            self.before(task).into_iter().any(is_sibling)
        };
        let implied: Vec<_> = (self.lines.iter())
            .filter(|(_, line)| line.kind == EdgeKind::Spawn && !line.is_critical)
            .filter_map(|(&(from, to), _)| follows_sibling(from, to).then_some((from, to)))
            .collect();
        implied.into_iter().for_each(|(from, to)| self.erase(from, to));
    }

    fn kind(&self, at: usize) -> Option<Kind> {
        self.shapes.get(&at).map(|shape| shape.node.kind)
    }

    fn before(&self, at: usize) -> Vec<usize> {
        self.backwards.range((at, 0)..(at + 1, 0)).map(|&(_, from)| from).collect()
    }

    fn after(&self, at: usize) -> Vec<usize> {
        self.lines.range((at, 0)..(at + 1, 0)).map(|(&(_, to), _)| to).collect()
    }

    fn draw(&mut self, from: usize, to: usize, line: Line) {
        self.lines.entry((from, to)).or_insert(line).is_critical |= line.is_critical;
        self.backwards.insert((to, from));
    }

    fn erase(&mut self, from: usize, to: usize) {
        self.lines.remove(&(from, to));
        self.backwards.remove(&(to, from));
    }

    fn remove(&mut self, at: usize) {
        self.before(at).into_iter().for_each(|from| self.erase(from, at));
        self.after(at).into_iter().for_each(|to| self.erase(at, to));
        self.shapes.remove(&at);
    }
}
