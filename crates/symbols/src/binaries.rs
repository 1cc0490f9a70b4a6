//! Finding the file behind a mapping, once for all processes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::image::{Image, Version};
use crate::{Binary, Mapping};

/// Where the system keeps debug files.
pub const DEBUG_ROOT: &str = "/usr/lib/debug";
/// With more files than this, those that no process maps any more are forgotten.
const KEPT_FILES: usize = 1024;

/// Every binary seen so far. Share one between all address spaces.
pub struct Binaries {
    debug_roots: Arc<[PathBuf]>,
    files: Mutex<FxHashMap<(PathBuf, Version), Arc<Binary>>>,
    vdso: OnceLock<Arc<Binary>>,
}

impl Default for Binaries {
    fn default() -> Self {
        Self::with_debug_roots([DEBUG_ROOT.into()])
    }
}

impl Binaries {
    /// Looks for separate debug files under `roots`, as well as beside each binary.
    pub fn with_debug_roots(roots: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            debug_roots: roots.into_iter().collect(),
            files: Mutex::default(),
            vdso: OnceLock::new(),
        }
    }

    /// The file is mapped at once, while it can still be found, but nothing is read from it.
    pub(crate) fn behind(&self, pid: u32, mapping: &Mapping) -> Arc<Binary> {
        let path = mapping.path();
        let binary = |path: &Path, image| Arc::new(Binary::new(path, image, &self.debug_roots));
        if mapping.is_vdso() {
            // A 32-bit process has a different one.
            return match u32::try_from(mapping.range.start) {
                Ok(_) => binary(&path, None),
                Err(_) => self.vdso.get_or_init(|| binary(&path, Image::vdso())).clone(),
            };
        }
        if mapping.inode == 0 {
            return binary(Path::new("[anonymous]"), None);
        }
        let Some((route, version)) = find(pid, mapping) else { return binary(&path, None) };

        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (path.clone(), version);
        if let Some(known) = files.get(&key) {
            return known.clone();
        }
        let Some(image) = Image::open_through(&route, version, &path) else {
            return binary(&path, None);
        };
        if files.len() >= KEPT_FILES {
            files.retain(|_, binary| Arc::strong_count(binary) > 1);
        }
        files.entry(key).or_insert(binary(&path, Some(image))).clone()
    }
}

/// A path that leads to the very file that was mapped. Devices are not compared, because overlay
/// file systems and Btrfs report one to `stat` and another in a mapping.
fn find(pid: u32, mapping: &Mapping) -> Option<(PathBuf, Version)> {
    let (path, range) = (mapping.path(), &mapping.range);
    let process = PathBuf::from(format!("/proc/{pid}"));
    let routes = [
        // In the process's own view of the file system, which a container changes.
        process.join("root").join(path.strip_prefix("/").ok()?),
        path,
        // These two reach deleted files; the second needs privilege.
        process.join("exe"),
        process.join(format!("map_files/{:x}-{:x}", range.start, range.end)),
    ];
    routes.into_iter().find_map(|route| {
        let version = Version::at(&route)?;
        // A time in the future comes from a file server's clock, and says nothing.
        let rewritten = mapping
            .made_by
            .is_some_and(|made| made < version.modified && version.modified <= SystemTime::now());
        (version.inode == mapping.inode && !rewritten).then_some((route, version))
    })
}
