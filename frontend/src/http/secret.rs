//! Making a token, and handing it over where no log sees it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use paradyn_api::contact::Token;
use paradyn_api::locate::Folder;

/// 256 random bits.
pub fn new_token() -> Result<Token> {
    let mut secret = [0; 32];
    rustix::rand::getrandom(&mut secret, rustix::rand::GetRandomFlags::empty())?;
    Ok(Token(hex::encode(secret)))
}

/// A file that only this user can read, which is removed when this is dropped.
pub struct SecretFile(PathBuf);

impl SecretFile {
    /// Writes the line `secret` to the file `name`, beside the user's sockets.
    pub fn write(name: &str, secret: &str) -> Result<Self> {
        let folder = Folder::of_user()?;
        let path = folder.file(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(folder.file(""))?;
            writeln!(file, "{secret}")?;
            file.persist(&path).map_err(|failure| failure.error)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for SecretFile {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).ok();
    }
}
