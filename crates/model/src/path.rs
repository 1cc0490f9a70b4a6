//! Paths in the resource trees, and the patterns that match them.

use std::fmt::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::FocusError;
use crate::suggest;

/// One of the hierarchies that resources belong to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
pub enum Tree {
    /// `/Code/<binary>/<function>/<file:line>`
    Code,
    /// `/Machine/<host>/<process>/<thread>`
    Machine,
    /// `/Region/<kind>/<name>`
    Region,
    /// `/SyncObject/<kind>/...`
    SyncObject,
    /// The call tree, one `function (binary)` a frame. It splits a pair but never constrains one.
    Calls,
}

impl Tree {
    /// Every tree.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The most segments that a path in this tree has below its root.
    pub fn max_depth(self) -> usize {
        match self {
            Self::Code | Self::Machine => 3,
            Self::Region | Self::SyncObject => 8,
            Self::Calls => 256,
        }
    }

    /// What a resource at `depth` below the root is called.
    pub fn level(self, depth: usize) -> &'static str {
        match (self, depth) {
            (Self::Code, 1) => "binary",
            (Self::Code, 2) => "function",
            (Self::Code, 3) => "line",
            (Self::Machine, 1) => "host",
            (Self::Machine, 2) => "process",
            (Self::Machine, 3) => "thread",
            (Self::Calls, _) => "call",
            _ => "resource",
        }
    }
}

impl FromStr for Tree {
    type Err = FocusError;

    /// Takes `Code`, `code` and `/Code` alike.
    fn from_str(text: &str) -> Result<Self, FocusError> {
        let name = text.trim().trim_matches('/');
        let found = Self::ALL.iter().find(|tree| tree.to_string().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| FocusError::UnknownTree {
            name: name.to_owned(),
            nearest: suggest::nearest(name, Self::ALL.iter().map(Self::to_string)),
        })
    }
}

/// One step of a path: literal text, with a wildcard between each two of its pieces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment(pub(crate) Vec<String>);

impl Segment {
    /// The segment that matches `name` and nothing else.
    pub fn literal(name: &str) -> Self {
        Self(vec![name.to_owned()])
    }

    /// The one name that it matches, if it has no wildcard.
    pub fn as_literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [name] => Some(name),
            _ => None,
        }
    }

    /// Its text without the wildcards.
    pub fn text(&self) -> String {
        self.0.concat()
    }

    /// Whether it matches a resource called `name`.
    pub fn matches(&self, name: &str) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else {
            return self.as_literal() == Some(name);
        };
        (name.strip_prefix(first.as_str()))
            .and_then(|rest| rest.strip_suffix(last.as_str()))
            .and_then(|rest| {
                middle.iter().try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))
            })
            .is_some()
    }
}

impl fmt::Display for Segment {
    /// Escapes only what [`crate::Focus`] would otherwise read as syntax or trim.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, piece) in self.0.iter().enumerate() {
            let (is_first, is_last) = (index == 0, index + 1 == self.0.len());
            if !is_first {
                f.write_char('*')?;
            }
            for (at, c) in piece.char_indices() {
                let at_start = is_first && at == 0;
                let at_end = is_last && at + c.len_utf8() == piece.len();
                if matches!(c, '/' | '\\' | '*')
                    || (c == ',' && at_end)
                    || (c.is_whitespace() && (at_start || at_end))
                {
                    f.write_char('\\')?;
                }
                f.write_char(c)?;
            }
        }
        Ok(())
    }
}

/// A resource, or with wildcards a set of resources, named from the root of its tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    /// The tree.
    pub tree: Tree,
    /// The steps below its root.
    pub segments: Vec<Segment>,
}

impl Path {
    /// The whole of `tree`.
    pub fn root(tree: Tree) -> Self {
        Self { tree, segments: Vec::new() }
    }

    /// The path of exactly the resource with these names.
    pub fn literal<'a>(tree: Tree, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { tree, segments: names.into_iter().map(Segment::literal).collect() }
    }

    /// How many segments lie below the root.
    pub fn depth(&self) -> usize {
        self.segments.len()
    }

    /// Whether `other` is, or lies below, a resource that it matches.
    pub fn contains(&self, other: &Self) -> bool {
        let matches = |(index, theirs): (usize, &Segment)| {
            self.segments[index] == *theirs
                || theirs.as_literal().is_some_and(|name| self.step_matches(index, name))
        };
        self.tree == other.tree
            && self.depth() <= other.depth()
            && other.segments.iter().take(self.depth()).enumerate().all(matches)
    }

    /// Whether its segment number `index` matches a resource called `name`.
    pub(crate) fn step_matches(&self, index: usize, name: &str) -> bool {
        let segment = &self.segments[index];
        let is_short_for = |short: &str| match self.tree {
            Tree::Code => name.strip_suffix(short).is_some_and(|scope| scope.ends_with("::")),
            _ => name.rsplit_once(':').is_some_and(|(program, _pid)| program == short),
        };
        segment.matches(name)
            || (self.takes_short_name(index) && segment.as_literal().is_some_and(is_short_for))
    }

    /// After a wildcard, as in `/Code/*/advect` or `/Machine/*/ocean`, a function may go without
    /// its scope and a process without its id. A resource's own path has no wildcard, and so
    /// still names only that resource.
    pub(crate) fn takes_short_name(&self, index: usize) -> bool {
        index == 1
            && matches!(self.tree, Tree::Code | Tree::Machine)
            && self.segments[0].as_literal().is_none()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.tree)?;
        self.segments.iter().try_for_each(|segment| write!(f, "/{segment}"))
    }
}
