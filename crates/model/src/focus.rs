//! Foci: the part of the program that a metric is measured for, and their syntax.

use std::fmt;
use std::str::FromStr;

use crate::suggest::Suggestions;
use crate::{Path, Segment, Tree};

/// The longest focus, in bytes. C++ names run to thousands.
const MAX_LENGTH: usize = 64 * 1024;

/// At most one path from each tree. A tree that is left out means all of it.
///
/// In text, paths are joined by commas. A comma separates only where a `/` follows it, so
/// `map<int, int>` needs no escape; `\` makes the next character literal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Focus(Vec<Path>);

/// Text that is not a focus.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum FocusError {
    #[error("`{0}` is not a focus: a path starts with its tree, as in `/Code/*/{0}`")]
    NotAPath(String),
    #[error(
        "there is no resource tree `{name}`.{nearest} The trees are Code, Machine, Region and \
         SyncObject"
    )]
    UnknownTree { name: String, nearest: Suggestions },
    #[error("a focus takes one path from /{0}, not two. Use `*` to match several resources")]
    TwoPaths(Tree),
    #[error("`{0}` has an empty segment. Use `*` for any name, or `\\/` for a slash in a name")]
    EmptySegment(String),
    #[error("`{0}` ends in a lone backslash. Write `\\\\` for a backslash in a name")]
    LoneBackslash(String),
    #[error(
        "`{path}` is deeper than /{tree} goes ({most} levels). Write `\\/` for a slash in a name",
        tree = path.tree, most = path.tree.max_depth()
    )]
    TooDeep { path: Path },
    #[error("expected one path, such as /Code, but got `{0}`")]
    NotOnePath(String),
    #[error("the focus is {0} bytes long; the limit is {MAX_LENGTH}")]
    TooLong(usize),
}

impl Focus {
    /// The whole program.
    pub const WHOLE: Self = Self(Vec::new());

    /// Whether it is the whole program.
    pub fn is_whole(&self) -> bool {
        self.0.is_empty()
    }

    /// Its paths, in the order of the trees. None is a bare root.
    pub fn paths(&self) -> &[Path] {
        &self.0
    }

    /// Its path in `tree`, if it constrains that tree.
    pub fn path(&self, tree: Tree) -> Option<&Path> {
        self.0.iter().find(|path| path.tree == tree)
    }

    /// This focus with `path` in place of what it had from that tree.
    pub fn with(&self, path: Path) -> Self {
        let mut paths: Vec<_> = self.0.iter().filter(|p| p.tree != path.tree).cloned().collect();
        if path.depth() > 0 {
            paths.push(path);
            paths.sort();
        }
        Self(paths)
    }

    /// This focus with all of `tree`.
    pub fn without(&self, tree: Tree) -> Self {
        self.with(Path::root(tree))
    }

    /// The focus for people to read, which unlike its `Display` is never empty.
    pub fn describe(&self) -> String {
        if self.is_whole() { "the whole program".to_owned() } else { self.to_string() }
    }
}

impl fmt::Display for Focus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Path::to_string).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Focus {
    type Err = FocusError;

    fn from_str(text: &str) -> Result<Self, FocusError> {
        let paths = parse_paths(text)?;
        for (index, path) in paths.iter().enumerate() {
            if paths[..index].iter().any(|earlier| earlier.tree == path.tree) {
                return Err(FocusError::TwoPaths(path.tree));
            }
        }
        Ok(paths.into_iter().fold(Self::WHOLE, |focus, path| focus.with(path)))
    }
}

impl FromStr for Path {
    type Err = FocusError;

    fn from_str(text: &str) -> Result<Self, FocusError> {
        let [path] = parse_paths(text)?.try_into().or(Err(FocusError::NotOnePath(text.into())))?;
        Ok(path)
    }
}

/// A character of a focus, once escapes are resolved.
#[derive(Clone, Copy, PartialEq)]
enum Token {
    Text(char),
    /// White space that is part of a name unless it stands at an end of it.
    Space(char),
    Slash,
    Star,
    NextPath,
}

fn parse_paths(text: &str) -> Result<Vec<Path>, FocusError> {
    if text.len() > MAX_LENGTH {
        return Err(FocusError::TooLong(text.len()));
    }
    let tokens = tokenize(text)?;
    let paths = tokens.split(|token| *token == Token::NextPath).map(trim);
    paths
        .filter(|tokens| !matches!(tokens, [] | [Token::Slash]))
        .map(|tokens| parse_path(tokens, text.trim()))
        .collect()
}

fn tokenize(text: &str) -> Result<Vec<Token>, FocusError> {
    let mut tokens = Vec::new();
    let mut chars = text.chars();
    let lone_backslash = || FocusError::LoneBackslash(text.into());
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '\\' => Token::Text(chars.next().ok_or_else(lone_backslash)?),
            '/' => Token::Slash,
            '*' => Token::Star,
            ',' if chars.as_str().trim_start().chars().next().is_none_or(|next| next == '/') => {
                Token::NextPath
            }
            _ if c.is_whitespace() => Token::Space(c),
            _ => Token::Text(c),
        });
    }
    Ok(tokens)
}

fn trim(mut tokens: &[Token]) -> &[Token] {
    while let [Token::Space(_), rest @ ..] | [rest @ .., Token::Space(_)] = tokens {
        tokens = rest;
    }
    tokens
}

fn parse_path(tokens: &[Token], text: &str) -> Result<Path, FocusError> {
    let rooted = tokens.starts_with(&[Token::Slash]);
    let tokens = tokens.strip_prefix(&[Token::Slash]).unwrap_or(tokens);
    let tokens = tokens.strip_suffix(&[Token::Slash]).unwrap_or(tokens);
    let mut steps = tokens.split(|token| *token == Token::Slash).map(trim);
    let tree = match segment(steps.next().unwrap_or_default()).text().parse::<Tree>() {
        Err(_) if !rooted && !tokens.contains(&Token::Slash) => {
            return Err(FocusError::NotAPath(text.to_owned()));
        }
        tree => tree?,
    };
    let segments = steps.map(|step| (!step.is_empty()).then(|| segment(step)));
    let segments = segments.collect::<Option<_>>().ok_or(FocusError::EmptySegment(text.into()))?;
    let path = Path { tree, segments };
    if path.depth() > tree.max_depth() { Err(FocusError::TooDeep { path }) } else { Ok(path) }
}

fn segment(tokens: &[Token]) -> Segment {
    let piece = |tokens: &[Token]| {
        let characters = tokens.iter().filter_map(|token| match token {
            Token::Text(c) | Token::Space(c) => Some(c),
            _ => None,
        });
        characters.collect()
    };
    Segment(tokens.split(|token| *token == Token::Star).map(piece).collect())
}
