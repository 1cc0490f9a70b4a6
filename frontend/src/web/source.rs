//! Source lines. A run names only a file and a line; the path comes from the debug information
//! of one of its binaries, never from the page or from an archive.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use paradyn_api::Client;
use serde::Serialize;

use super::binaries::Clues;

/// Lines that are shown before and after the one asked for.
const AROUND: usize = 4;
const MOST_BYTES: u64 = 32 << 20;
const LONGEST_LINE: usize = 400;
/// Debug information can name any file at all, so it must also look like source code.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "c", "c++", "cc", "chpl", "cpp", "cu", "cuh", "cxx", "d", "f", "f03", "f08", "f18", "f77", "f90",
    "f95", "for", "fpp", "ftn", "fypp", "go", "h", "h++", "h90", "hh", "hip", "hpp", "hxx", "inc",
    "inl", "ipp", "ispc", "jl", "pyx", "rs", "s", "tcc", "tpp", "txx", "zig",
];

#[derive(Serialize)]
pub struct Excerpt {
    path: String,
    /// The number of the first line.
    first: usize,
    lines: Vec<String>,
    /// Whether the file is newer than the binary or the run's start.
    changed: bool,
}

/// The files that each binary names, read once.
#[derive(Clone, Default)]
pub struct Sources(Arc<Mutex<BTreeMap<PathBuf, BTreeSet<PathBuf>>>>);

/// The name and the line of `file:line`.
pub fn parse(place: &str) -> Result<(&str, usize)> {
    let parts = place.rsplit_once(':').and_then(|(name, line)| Some((name, line.parse().ok()?)));
    let is_one =
        |&(name, line): &(&str, usize)| line > 0 && !name.contains('/') && is_code(name.as_ref());
    parts.filter(is_one).with_context(|| format!("`{place}` is not a line of a source file."))
}

fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it)))
}

impl Sources {
    pub async fn around(&self, client: &Client, place: &str) -> Result<Excerpt> {
        let (name, line) = parse(place)?;
        let (sources, name, clues) = (self.clone(), name.to_owned(), Clues::gather(client).await?);
        tokio::task::spawn_blocking(move || {
            let (file, binary) = sources.find(&clues.binaries(), &name)?;
            // A binary that was rebuilt during the run is newer than the one that was measured.
            excerpt(&file, line, modified(&binary).min(clues.start()))
        })
        .await?
    }

    /// The one file called `name`, and the binary that names it.
    fn find(&self, binaries: &[PathBuf], name: &str) -> Result<(PathBuf, PathBuf)> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut named = Vec::new();
        for binary in binaries {
            let files = known
                .entry(binary.clone())
                .or_insert_with(|| paradyn_symbols::source_files(binary));
            named.extend(
                files.iter().filter(|it| it.ends_with(name)).map(|it| (it.clone(), binary)),
            );
        }
        let Some((recorded, _)) = named.first() else {
            bail!(
                "No binary of this run that names `{name}` was found here, unchanged since the run. \
                 Put its folder on PATH or LD_LIBRARY_PATH."
            );
        };
        let real = |path: &Path| path.canonicalize().ok().filter(|it| it.is_file() && is_code(it));
        let absolute = named.iter().filter(|(path, _)| path.is_absolute());
        let mut here = BTreeMap::from_iter(absolute.filter_map(|(it, by)| Some((real(it)?, *by))));
        match here.pop_first() {
            None => {
                bail!("The binary names `{}`, which is not a source file here.", recorded.display())
            }
            Some((file, binary)) if here.is_empty() => Ok((file, binary.clone())),
            Some(_) => bail!("{} files are called `{name}`, so none is shown.", here.len() + 1),
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

fn excerpt(path: &Path, line: usize, built: Option<SystemTime>) -> Result<Excerpt> {
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)))
        .with_context(|| format!("Cannot read `{}`", path.display()))?;
    let text = String::from_utf8_lossy(&bytes);
    let (all, first) =
        (text.trim_start_matches('\u{feff}').lines(), line.saturating_sub(AROUND).max(1));
    let wanted = all.skip(first - 1).take(line - first + AROUND + 1);
    let lines = Vec::from_iter(wanted.map(|it| it.chars().take(LONGEST_LINE).collect()));
    if lines.len() <= line - first {
        bail!(
            "`{}` has no line {line}: it has changed since the program was built.",
            path.display()
        );
    }
    Ok(Excerpt { path: path.display().to_string(), first, lines, changed: modified(path) > built })
}
