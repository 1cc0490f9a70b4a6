//! The archive's file, which a run that never begins must not leave behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use paradyn_archive::{Existing, create_file, create_numbered};

use crate::plan::{Name, Plan};

/// A new file. Unless it is to be kept, dropping it means that it is removed and what it replaced is put back.
pub struct NewArchive {
    path: PathBuf,
    /// Unlinked, but still readable through this.
    replaced: Option<File>,
    is_kept: bool,
}

impl NewArchive {
    pub fn create(plan: &Plan) -> Result<Self> {
        let (Name::Chosen(name) | Name::After(name)) = &plan.name;
        let Some(path) = plan.output.as_ref().map(PathBuf::from) else {
            let made = create_numbered(Path::new(""), name);
            let (_, path) =
                made.map_err(|error| anyhow!("{error}. Choose a place with -o FILE"))?;
            return Ok(Self { path, replaced: None, is_kept: false });
        };
        let replaced = path.is_file().then(|| File::open(&path).ok()).flatten();
        create_file(&path, if plan.force { Existing::Replace } else { Existing::Keep })?;
        Ok(Self { path, replaced, is_kept: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn keep(&mut self, is_kept: bool) {
        self.is_kept = is_kept;
    }
}

impl Drop for NewArchive {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        let fresh = create_file(&self.path, Existing::Replace);
        match (&mut self.replaced, fresh) {
            (Some(old), Ok(mut file)) => drop(std::io::copy(old, &mut file)),
            _ => drop(fs::remove_file(&self.path)),
        }
    }
}
