//! The folder in which the job's agents keep their segments.

use std::ffi::OsString;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;

use paradyn_shm::CONTROL_FILE;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::mapped::Mapped;

#[derive(Debug)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub control: Rc<Mapped>,
    /// A user has few of these. Without one, every look lists the folder.
    watch: Option<OwnedFd>,
    may_have_new_files: bool,
}

/// What has happened to the folder's files.
#[derive(Default)]
pub(super) struct Events {
    /// An agent touches its segment when the program asks for a phase.
    pub touched: Vec<OsString>,
    /// The files that a writer has let go of, as a process does when it ends.
    pub released: Vec<OsString>,
}

impl Folder {
    pub fn open(path: PathBuf) -> Result<Self, String> {
        let unusable = |why: &dyn std::fmt::Display| {
            format!(
                "the agent's folder {} cannot be used: {why}. Check that paradyn-fe and paradynd \
                 are of one version",
                path.display()
            )
        };
        let control = Mapped::open(&path.join(CONTROL_FILE)).map_err(|error| unusable(&error))?;
        if !control.control().is_valid() {
            return Err(unusable(&"its layout is not known"));
        }
        let events = WatchFlags::CREATE | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE;
        let watch = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        let watch = watch.filter(|watch| inotify::add_watch(watch, &path, events).is_ok());
        Ok(Self { path, control: Rc::new(control), watch, may_have_new_files: true })
    }

    /// Readable when there are events.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.watch.as_ref().map(AsFd::as_fd)
    }

    pub fn take_events(&mut self) -> Events {
        /// A program that floods the folder must not hold up the engine.
        const MOST: usize = 4096;
        let mut events = Events::default();
        let Some(watch) = &self.watch else { return events };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(watch, &mut buffer);
        let mut count = 0;
        while (count < MOST || !reader.is_buffer_empty())
            && let Ok(event) = reader.next()
        {
            count += 1;
            let is = |flags| event.events().intersects(flags);
            self.may_have_new_files |= is(ReadFlags::CREATE | ReadFlags::QUEUE_OVERFLOW);
            let name = || Some(OsString::from_vec(event.file_name()?.to_bytes().to_vec()));
            events.touched.extend(is(ReadFlags::ATTRIB).then(name).flatten());
            events.released.extend(is(ReadFlags::CLOSE_WRITE).then(name).flatten());
        }
        events
    }

    /// The segments' files, oldest first, each with its process id. Empty if none can be new.
    pub fn list(&mut self) -> Vec<(OsString, u32)> {
        if !std::mem::take(&mut self.may_have_new_files) && self.watch.is_some() {
            return Vec::new();
        }
        let parse = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let (pid, tick) = name.to_str()?.split_once('.')?;
            Some(((tick.len(), tick.to_owned()), pid.parse().ok()?, name))
        };
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries.filter_map(parse).collect();
        found.sort_unstable();
        found.into_iter().map(|(_, pid, name)| (name, pid)).collect()
    }

    /// Makes the next listing a full one.
    pub fn list_again(&mut self) {
        self.may_have_new_files = true;
    }
}
