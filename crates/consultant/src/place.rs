//! What the names of resources say about the source code.

use std::fmt;

use paradyn_model::Path;

/// How the barrier that ends a parallel region is named.
pub const END_OF: &str = "end of ";
/// And the one that follows a `single`.
pub const AFTER_SINGLE: &str = "after single ";

/// The last name in `path`.
pub fn name(path: &Path) -> &str {
    segment(path, path.depth().saturating_sub(1))
}

/// The name at `index` below the root.
pub fn segment(path: &Path, index: usize) -> &str {
    path.segments.get(index).and_then(|segment| segment.as_literal()).unwrap_or_default()
}

pub fn ancestor(path: &Path, depth: usize) -> Path {
    Path { tree: path.tree, segments: path.segments[..depth.min(path.depth())].to_vec() }
}

/// A region or a wait: `function@file:line`, `function@binary+offset` or `binary+offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site<'a> {
    pub function: Option<&'a str>,
    at: &'a str,
}

impl<'a> Site<'a> {
    pub fn of(path: &'a Path) -> Self {
        let name = name(path).trim_start_matches(END_OF).trim_start_matches(AFTER_SINGLE);
        let name = name.trim_end_matches(" (inside)");
        match name.rsplit_once('@') {
            Some((function, at)) => Self { function: Some(function), at },
            None => Self { function: None, at: name },
        }
    }

    pub fn line(self) -> Option<u32> {
        self.at.rsplit_once(':')?.1.parse().ok()
    }

    /// `file:line`
    pub fn source(self) -> Option<String> {
        self.line().map(|_| self.at.to_owned())
    }
}

impl fmt::Display for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.at)?;
        self.function.map_or(Ok(()), |function| write!(f, " in {function}"))
    }
}
