//! What an address stands for in the source.

/// One function that is active at an address: the compiled one, or one inlined into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// A readable name. Code without a symbol is named by where its function starts, like
    /// `[+0x1a2b0]`, or [`Frame::UNKNOWN`] if even that is not recorded.
    pub function: String,
    /// Whether this is a piece that the compiler split off `function`, such as a parallel region.
    pub outlined: bool,
    /// The line being executed; for a frame with others inlined into it, the line of that call.
    pub line: Option<SourceLine>,
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The path as the compiler recorded it.
    pub path: String,
    /// Counted from 1. `None` where the compiler merged code from several lines.
    pub number: Option<u32>,
}

/// Parts of the paths of system headers and of the languages' standard libraries.
const SYSTEM_PATHS: &[&str] = &[
    "/usr/include/",
    "/include/c++/",
    "/lib/gcc/",
    "/lib64/gcc/",
    "/lib/clang/",
    "/lib/rustlib/",
    "/rustc/",
    "/rust/deps/",
];

impl Frame {
    /// The function of an address about which its binary says nothing.
    pub const UNKNOWN: &str = "[unknown]";

    pub(crate) fn named(function: impl Into<String>) -> Self {
        Self { function: function.into(), outlined: false, line: None }
    }

    /// Whether the code was written in a system header or a language's standard library.
    pub fn is_system(&self) -> bool {
        let Some(line) = &self.line else { return false };
        SYSTEM_PATHS.iter().any(|part| line.path.contains(part))
    }
}

impl SourceLine {
    /// The last component of the path.
    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
