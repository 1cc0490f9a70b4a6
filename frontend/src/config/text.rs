//! The file's text, and errors that name a line of it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::Spanned;

const USUAL_NAME: &str = "paradyn.toml";
const MOST_BYTES: u64 = 1 << 20;

/// A configuration file. One that is neither named nor there is empty.
pub struct Text {
    path: PathBuf,
    text: String,
    /// Whether it was only found in the working folder, and another user could have put it there.
    pub is_a_strangers: bool,
}

impl Text {
    pub fn read(named: Option<&Path>) -> Result<Self> {
        let path = named.unwrap_or(USUAL_NAME.as_ref()).to_owned();
        let found = path.metadata().ok().filter(|_| named.is_none());
        let text = if named.is_some() || found.is_some() { read(&path)? } else { String::new() };
        let user = Path::new("/proc/self").metadata().map_or(0, |own| own.uid());
        let is_a_strangers = found.is_some_and(|file| ![0, user].contains(&file.uid()));
        Ok(Self { path, text, is_a_strangers })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // The parser's own rendering quotes the line, which may hold a password.
        toml::from_str(&self.text).map_err(|error| {
            let message = without_value(error.message()).replace("unknown field", "unknown key");
            let message = message.replace("expected f64", "expected a number");
            let message = message.replace("struct ExamonOptions", "the table [examon]");
            let is_at_top = message.starts_with("unknown key") && message.contains("`metrics`");
            let hint = if is_at_top { ". Derived metrics go under [metrics]" } else { "" };
            self.error(error.span().unwrap_or_default().start, message + hint)
        })
    }

    /// `outcome`, with the line of `place` in its error.
    pub fn at<T, P>(&self, place: &Spanned<P>, outcome: Result<T, impl Display>) -> Result<T> {
        outcome.map_err(|cause| self.error(place.span().start, cause))
    }

    /// The file that the text means by `path`.
    pub fn beside(&self, path: PathBuf) -> PathBuf {
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.path.parent().unwrap_or(Path::new("")).join(path),
        }
    }

    fn error(&self, offset: usize, cause: impl Display) -> Error {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        anyhow!("{}, line {line}: {cause:#}", self.path.display())
    }
}

/// A text that stands in the wrong place may be a password.
fn without_value(message: &str) -> String {
    match message.strip_prefix("invalid type: string ").and_then(|it| it.rsplit_once(", expected"))
    {
        Some((_, wanted)) => format!("this is no place for a text, expected{wanted}"),
        None => message.to_owned(),
    }
}

/// The text of a small file, in UTF-8 or as its byte order mark says.
pub fn read(path: &Path) -> Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
            return Err(io::Error::other("it has more than 1 MiB"));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(text.into_owned()),
            _ => Err(io::Error::other("it is not text in UTF-8")),
        }
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
