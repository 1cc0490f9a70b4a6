//! The file or folder that a command was asked for. It is written beside its place and moved there
//! once it is whole, so a failure leaves what was there.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use paradyn_archive::{ArchiveError, Existing, check_file, move_file};
use paradyn_export::Out;
use paradyn_model::status::Run;
use tempfile::TempDir;

/// An output that is not yet in its place. Dropping it removes it.
pub struct Draft {
    desk: TempDir,
    place: PathBuf,
    existing: Existing,
    /// For a folder, whether a file of this name can be part of an earlier one.
    owns: Option<fn(&str) -> bool>,
}

impl Draft {
    /// With `force` it may replace an old file, but never the archive of `run`.
    pub fn of_file(run: &Run, place: &Path, force: bool) -> Result<Self> {
        let own = Path::new(&run.archive).canonicalize();
        if place.canonicalize().is_ok_and(|place| own.is_ok_and(|own| own == place)) {
            bail!("{} is this run's own archive. Choose another name", place.display());
        }
        let is_folder = place.as_os_str().as_encoded_bytes().ends_with(b"/");
        if is_folder || place.metadata().is_ok_and(|found| !found.is_file()) {
            bail!("{} is not a regular file. Name the new file itself", place.display());
        }
        Self::new(place, force, None)
    }

    /// With `force` it may replace a folder that has only files which it `owns`.
    pub fn of_folder(place: &Path, force: bool, owns: fn(&str) -> bool) -> Result<Self> {
        if place.file_name().is_none() {
            bail!("name a new folder, such as {}", place.join("histograms").display());
        }
        Self::new(place.components().as_path(), force, Some(owns))
    }

    fn new(place: &Path, force: bool, owns: Option<fn(&str) -> bool>) -> Result<Self> {
        let folder = place.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        if !folder.is_dir() {
            bail!(ArchiveError::NoFolder(place.to_owned()));
        }
        let desk = tempfile::Builder::new().prefix(".paradyn-").tempdir_in(folder);
        let desk = desk.map_err(|error| io::Error::from(error.kind())).context(failed(place))?;
        let existing = if force { Existing::Replace } else { Existing::Keep };
        let draft = Self { desk, place: place.to_owned(), existing, owns };
        draft.check()?;
        Ok(draft)
    }

    /// Where to write it. Nothing is there yet.
    pub fn path(&self) -> PathBuf {
        self.desk.path().join("new")
    }

    fn check(&self) -> Result<()> {
        let (place, Some(owns)) = (&self.place, self.owns) else {
            return Ok(check_file(&self.place, self.existing)?);
        };
        let Ok(found) = place.symlink_metadata() else { return Ok(()) };
        if !found.is_dir() {
            bail!("{} exists, and is not a folder. Choose another name", place.display());
        }
        for entry in fs::read_dir(place).context(failed(place))? {
            let entry = entry?;
            if !entry.file_type()?.is_file() || !entry.file_name().to_str().is_some_and(owns) {
                let other = entry.path();
                bail!("{} is no part of an export. Choose another folder", other.display());
            } else if self.existing == Existing::Keep {
                bail!(ArchiveError::Exists(place.clone()));
            }
        }
        Ok(())
    }

    /// Moves it to its place.
    pub fn keep(mut self) -> Result<()> {
        if self.owns.is_none() {
            return Ok(move_file(&self.path(), &self.place, self.existing)?);
        }
        self.check()?;
        let old = self.desk.path().join("old");
        let has_old = self.existing == Existing::Replace && fs::rename(&self.place, &old).is_ok();
        let moved = fs::rename(self.path(), &self.place);
        if moved.is_err() && has_old && fs::rename(&old, &self.place).is_err() {
            self.desk.disable_cleanup(true);
            return moved.context(format!(
                "{}; the old one is {}",
                failed(&self.place),
                old.display()
            ));
        }
        moved.context(failed(&self.place))
    }
}

pub fn failed(place: &Path) -> String {
    format!("cannot write {}", place.display())
}

/// Makes the file `path`, and returns once what `fill` has written is on the disk.
pub fn fill_file(path: &Path, fill: impl FnOnce(&mut Out) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, File::create_new(path)?);
    fill(&mut out)?;
    Ok(out.into_inner().map_err(|error| error.into_error())?.sync_all()?)
}
