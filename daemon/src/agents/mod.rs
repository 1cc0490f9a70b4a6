//! The agents in the job's processes: their segments, what is wanted of them, and who has none.
//!
//! This is what the sources that rest on the agent share. It reads no figures itself.

mod counters;
mod folder;
mod gap;
mod gaps;
mod image;
mod mapped;
mod names;
mod place;
mod sight;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;
use std::rc::Rc;

use paradyn_model::batch::PhaseRequest;
use paradyn_model::{Nanos, ResourceId, Resources};
use paradyn_shm::{Control, Want};

pub use self::counters::Counters;
use self::folder::Folder;
pub use self::gap::Cause;
use self::gap::Gap;
use self::gaps::Gaps;
pub use self::image::Image;
pub use self::names::{Construct, OUTSIDE};
pub use self::sight::Sight;
use crate::context::{Context, LOOK_PERIOD};
use crate::source::{Refused, Trouble};
use crate::{clock, job};

/// The most segments that are mapped at once. Others wait for a place.
const MAX_IMAGES: usize = 16_384;

/// The job's agents.
pub struct Agents {
    folder: Option<Folder>,
    /// Why the job has no agents, and the fix. A daemon without a job has neither this nor a folder.
    absence: Option<String>,
    /// By the name of the source that asks.
    wants: BTreeMap<&'static str, Want>,
    /// Whether stacks are being sampled. A change applies from the next [`Self::want`].
    pub is_sampling: bool,
    images: BTreeMap<OsString, Rc<Image>>,
    serials: u64,
    /// The files that have no valid header yet, each with its process and when it was first seen.
    unborn: BTreeMap<OsString, (u32, Nanos)>,
    gaps: Gaps,
    phases: Vec<PhaseRequest>,
    /// The events that their threads count.
    pub counters: Counters,
}

impl Agents {
    /// For a job whose agents use `folder`, or that has none for the reason given.
    pub(crate) fn new(folder: Option<Result<PathBuf, String>>) -> Self {
        let folder = folder.map(|path| path.and_then(Folder::open)).transpose();
        Self {
            absence: folder.as_ref().err().cloned(),
            folder: folder.unwrap_or_default(),
            wants: BTreeMap::new(),
            is_sampling: false,
            images: BTreeMap::new(),
            serials: 0,
            unborn: BTreeMap::new(),
            gaps: Gaps::default(),
            phases: Vec::new(),
            counters: Counters::default(),
        }
    }

    /// Replaces what `source` wants. The agents measure what any source does, from this instant.
    pub fn want(&mut self, source: &'static str, want: Want) -> Result<(), Refused> {
        self.check_present()?;
        self.wants.insert(source, want);
        self.control().inspect(|control| control.want(self.wanted()));
        self.discover();
        Ok(())
    }

    /// Fails for a job that was started without the agent.
    pub fn check_present(&self) -> Result<(), Refused> {
        self.absence.clone().map(Refused).map_or(Ok(()), Err)
    }

    /// What any source wants.
    pub fn wanted(&self) -> Want {
        let all = self.wants.values().fold(Want::NOTHING, |all, &want| all | want);
        // While waits are measured, samples that spin in them are to show as waiting.
        if self.is_sampling && all.any(Want::WAITS) { all | Want::STATES } else { all }
    }

    /// The control file, if the job has agents.
    pub fn control(&self) -> Option<&Control> {
        self.folder.as_ref().map(|folder| folder.control.control())
    }

    /// The images, oldest first. One that has ended stays for one round of `catch_up`.
    pub fn images(&self) -> Vec<Rc<Image>> {
        let mut images: Vec<_> = self.images.values().cloned().collect();
        images.sort_unstable_by_key(|image| image.serial);
        images
    }

    /// Whether the regions of `process` are known.
    pub fn observes(&self, process: ResourceId) -> bool {
        let is_hidden = |gap: &Gap| gap.process == process && gap.cause.affects(Want::STATES);
        self.folder.is_some() && !self.gaps.all().any(is_hidden)
    }

    /// What keeps `want` from being measured, for a source's status.
    pub fn trouble(&self, want: Want, resources: &Resources) -> Option<Trouble> {
        if let Some(reason) = &self.absence {
            return Some(Trouble::Unavailable(reason.clone()));
        }
        let mut gaps = self.gaps.all();
        gaps.find(|gap| gap.cause.affects(want))
            .map(|gap| Trouble::Degraded(gap.describe(resources)))
    }

    /// Maps the segments that are new, and hears of phases and of the ends of images.
    pub fn discover(&mut self) {
        let Some(folder) = &mut self.folder else { return };
        let events = folder.take_events();
        for (name, pid) in folder.list() {
            if self.images.len() + self.unborn.len() >= MAX_IMAGES {
                folder.list_again();
            } else if !self.images.contains_key(&name) {
                self.unborn.entry(name).or_insert((pid, clock::now()));
            }
        }
        let mut unborn: Vec<_> = self.unborn.iter().map(|(name, &at)| (at, name.clone())).collect();
        unborn.sort_unstable_by_key(|&((_, found), _)| found);
        for ((pid, _), name) in unborn {
            let path = folder.path.join(&name);
            if let Some(image) = Image::open(self.serials, pid, path, &folder.control) {
                self.serials += 1;
                self.phases.extend(image.new_phases());
                self.unborn.remove(&name);
                self.images.insert(name, Rc::new(image));
            }
        }
        events.released.iter().filter_map(|name| self.images.get(name)).for_each(|i| i.check(true));
        let touched = events.touched.iter().filter_map(|name| self.images.get(name));
        self.phases.extend(touched.flat_map(|image| image.new_phases()));
    }

    /// The processes that made a segment but could not fill it in.
    fn stillborn(&mut self) -> Vec<u32> {
        let (mut pids, now) = (Vec::new(), clock::now());
        let Some(folder) = &self.folder else { return pids };
        self.unborn.retain(|name, &mut (pid, found)| {
            let (is_alive, path) = (job::task_exists(pid, pid), folder.path.join(name));
            // It may have done so, and ended, since the last try.
            if Image::open(0, pid, path.clone(), &folder.control).is_some() {
                return true;
            }
            pids.extend((!is_alive || now > found + LOOK_PERIOD).then_some(pid));
            if !is_alive {
                std::fs::remove_file(path).ok();
            }
            is_alive
        });
        pids
    }

    /// Readable when [`Self::discover`] has something to find.
    pub(crate) fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.folder.as_ref()?.descriptor()
    }

    pub(crate) fn has_phases(&self) -> bool {
        !self.phases.is_empty()
    }

    /// The phases that have been asked for since the last time, oldest first, on [`clock::now`].
    pub(crate) fn take_phases(&mut self) -> Vec<PhaseRequest> {
        self.phases.sort_by_key(|request| request.time);
        std::mem::take(&mut self.phases)
    }

    /// Deletes the segments of the images that every source has seen to have ended.
    pub(crate) fn bury(&mut self, ended: &[Rc<Image>]) {
        for image in ended {
            std::fs::remove_file(&image.path).ok();
            image.path.file_name().and_then(|name| self.images.remove(name));
        }
    }
}

impl Context {
    /// Brings the agents up to date after a look at the job. Returns the images that have ended.
    pub(crate) fn look_at_agents(&mut self) -> Vec<Rc<Image>> {
        self.agents.discover();
        let mut images = self.agents.images();
        images.iter().for_each(|image| image.check(false));
        images.iter().for_each(|image| image.confirm_rank(self));
        self.agents.phases.extend(images.iter().flat_map(|image| image.new_phases()));
        self.find_gaps(&images);
        self.agents.finish_closing();
        images.retain(|image| image.has_ended());
        images
    }

    fn find_gaps(&mut self, images: &[Rc<Image>]) {
        let mut found = Vec::new();
        for image in images {
            let causes: Vec<_> = match image.segment() {
                Some(segment) => Cause::in_header(segment.header()).collect(),
                None => vec![Cause::Overwritten],
            };
            found.extend(
                causes.into_iter().map(|cause| Gap { process: image.process(self), cause }),
            );
        }
        for pid in self.agents.stillborn() {
            let thread = self.thread_resource(pid, pid, None);
            let process = self.registry[thread].parent.unwrap_or(thread);
            found.push(Gap { process, cause: Cause::NoRoom });
        }
        let job = Some(&self.job).filter(|_| self.agents.wanted() != Want::NOTHING);
        self.agents.gaps.renew(found, job, &self.registry);
    }

    /// Gives up on a segment that holds what no agent can have written.
    pub fn distrust(&mut self, image: &Image) {
        image.distrust();
        let gap = Gap { process: image.process(self), cause: Cause::Overwritten };
        self.agents.gaps.add(gap);
    }
}
