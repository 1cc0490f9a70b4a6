//! The private folder that holds a job's control file and segments.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use paradyn_shm::clock::Clock;
use paradyn_shm::{CONTROL_FILE, Control};

use super::{AgentError, first_that_works, places};

const PLACE_VARIABLE: &str = "PARADYN_SHM_DIR";
/// The agent has room for a segment's path if its folder's is no longer.
const MAX_PATH: usize = 180;

/// A claim on the folder. The supervisor and the daemon each hold one, and whichever lets go removes
/// the folder. If both are killed, the user's next run does.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// Holds a shared lock.
    _claim: File,
}

impl Folder {
    pub(super) fn create() -> Result<Self, AgentError> {
        first_that_works(usual_places(), Self::create_in).map_err(no_place)
    }

    fn create_in(place: &Path) -> io::Result<Self> {
        if place.as_os_str().len() + prefix().len() > MAX_PATH {
            return Err(io::Error::other("its path is too long"));
        }
        sweep(place, &prefix());
        let made = (tempfile::Builder::new().prefix(&prefix()))
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(place)?;
        Self::furnish(&made.keep())
    }

    /// A path for the run `run`, from which the paths of its node daemons' folders follow.
    pub(super) fn path_for(run: u64) -> PathBuf {
        usual_places().swap_remove(0).join(format!("{}{:012x}", prefix(), run >> 16))
    }

    /// Makes the folder of a daemon that a rank has started, in place of a killed one's.
    pub fn create_at(path: &Path) -> Result<Self, AgentError> {
        path.parent().inspect(|place| sweep(place, &prefix()));
        let made = DirBuilder::new().mode(0o700).create(path).and_then(|()| Self::furnish(path));
        made.map_err(|error| no_place(format!("{}: {error}", path.display())))
    }

    fn furnish(path: &Path) -> io::Result<Self> {
        let folder = Self::claim(path)?;
        // Written, not only sized, so that mapping it cannot fault.
        File::create_new(folder.path.join(CONTROL_FILE))?.write_all(&[0; size_of::<Control>()])?;
        folder.with_control(|control| control.init(best_clock(), segment_bytes()))?;
        Ok(folder)
    }

    /// Claims the folder at `path`, which a supervisor has made.
    pub fn claim(path: &Path) -> io::Result<Self> {
        let claim = open_folder(path)?;
        claim.lock_shared()?;
        Ok(Self { path: path.to_owned(), _claim: claim })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` on its control file.
    pub fn with_control<T>(&self, work: impl FnOnce(&Control) -> T) -> io::Result<T> {
        let file = File::options().read(true).write(true).open(self.path.join(CONTROL_FILE))?;
        let mapping = memmap2::MmapRaw::map_raw(&file)?;
        if mapping.len() < size_of::<Control>() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // SAFETY: it is aligned to a page and long enough, and any bytes are a valid `Control`.
        Ok(work(unsafe { &*mapping.as_ptr().cast() }))
    }

    /// Has each process of the job let `daemon` read its memory, where Yama would forbid that.
    pub fn name_reader(&self, daemon: u32) {
        if fs::read("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.starts_with(b"1"))
        {
            self.with_control(|control| control.reader.store(daemon.into(), Relaxed)).ok();
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // A process that outlives the job may add a segment meanwhile.
        let is_gone = |_| fs::remove_dir_all(&self.path).is_ok() || !self.path.exists();
        (0..8).any(is_gone);
    }
}

fn usual_places() -> Vec<PathBuf> {
    places(PLACE_VARIABLE, ["/dev/shm".into(), "/tmp".into()])
}

fn prefix() -> String {
    format!("paradyn-{}-", rustix::process::geteuid().as_raw())
}

fn no_place(failures: String) -> AgentError {
    AgentError {
        cause: format!("the agent has no place for its shared memory ({failures})"),
        fix: format!("Make room, or set {PLACE_VARIABLE} to a folder on this node"),
    }
}

fn open_folder(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW).open(path)
}

/// Removes this user's folders on which nobody has a claim.
fn sweep(place: &Path, prefix: &str) {
    let entries = fs::read_dir(place).into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    // One that has no control file yet is about to be claimed.
    for path in named.map(|entry| entry.path()).filter(|path| path.join(CONTROL_FILE).exists()) {
        let Ok(folder) = open_folder(&path) else { continue };
        let is_ours =
            folder.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw());
        if is_ours && folder.try_lock().is_ok() {
            fs::remove_dir_all(&path).ok();
        }
    }
}

/// The kernel offers the TSC as a clock only while it runs evenly, and alike on all cores.
fn best_clock() -> Clock {
    let sources =
        fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    let has_tsc = sources.is_ok_and(|sources| sources.split_whitespace().any(|name| name == "tsc"));
    if has_tsc || cfg!(target_arch = "aarch64") { Clock::Counter } else { Clock::Monotonic }
}

/// Address space, of which only what is used takes memory: a task graph's share, and each thread's.
fn segment_bytes() -> u64 {
    // SAFETY: it takes no pointer.
    let processors = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u64;
    (128 + 2 * processors) << 20
}
