//! Communicators, windows and files: what they are called, and who their ranks are.
//!
//! One without a name is called after its size and the call that made it. That is the same in all
//! its ranks without their saying a word, and stays one name if a loop makes and frees it.

use core::cell::{Cell, UnsafeCell};
use core::fmt::Write;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::handles::Handles;
use super::library::{Library, Question, out};
use super::signature::Sort;
use crate::process::{Construct, Lock};
use crate::sys;

/// The longest name of either library, with its zero, and a little more.
const NAME_BYTES: usize = 256;

/// A short text. What does not fit is cut off.
#[derive(Clone, Copy)]
pub struct Label {
    length: u8,
    bytes: [u8; 103],
}

impl Label {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut label = Self { length: 0, bytes: [0; _] };
        parts.iter().for_each(|part| label.push(part));
        label
    }

    fn push(&mut self, more: &[u8]) {
        for (to, &byte) in self.bytes.iter_mut().skip(self.length.into()).zip(more) {
            (*to, self.length) = (byte, self.length + 1);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.length.into()).unwrap_or_default()
    }
}

impl Write for Label {
    fn write_str(&mut self, more: &str) -> core::fmt::Result {
        self.push(more.as_bytes());
        Ok(())
    }
}

/// What the library has told of a party.
#[repr(C)]
pub struct Description {
    /// Stands for `origin` and `label`.
    pub key: usize,
    pub handle: usize,
    /// The process's rank in it, and how many are in its group.
    pub rank: i32,
    pub size: u32,
    /// How many ranks it can address.
    pub peers: u32,
    pub is_inter: bool,
    is_world: bool,
    sort: Sort,
    /// The return address of the call that made it, if it is called after that; otherwise zero.
    pub origin: usize,
    pub label: Label,
}

/// A communicator, a window or a file.
#[repr(C)]
pub struct Party {
    /// Odd while `description` holds. It rises whenever the handle comes to mean something else.
    generation: AtomicU32,
    description: UnsafeCell<Description>,
    made_at: Cell<usize>,
    /// For each peer, [`UNASKED`], [`STRANGER`], or two more than its rank in the world.
    world_ranks: Cell<Option<&'static [AtomicU32]>>,
}

const UNASKED: u32 = 0;
const STRANGER: u32 = 1;

/// A party as it was when a call met it.
#[derive(Clone, Copy)]
pub struct Met {
    party: &'static Party,
    generation: u32,
}

pub struct Parties {
    table: Handles<Party, { 1 << 15 }>,
    /// Held to write a party, which no thread reads until its generation is odd.
    writing: Lock<()>,
}

impl Parties {
    pub fn new() -> Option<Self> {
        // SAFETY: zeros are a party that has not been described.
        Some(Self { table: unsafe { Handles::new() }?, writing: Lock::new(()) })
    }

    /// The party of a handle that the program passes.
    #[inline(always)]
    pub fn meet(&self, mpi: &Library, handle: usize, sort: Sort) -> Option<Met> {
        let known = self.table.get(handle).and_then(Party::met);
        known.or_else(|| self.describe(mpi, handle, sort))
    }

    /// `handle` stands for something new, which a call at `site` has made, or zero if none has.
    pub fn renew(&self, handle: usize, site: usize) {
        if let Some(party) = self.table.get_or_add(handle) {
            party.made_at.set(site);
            party
                .generation
                .update(Release, Relaxed, |generation| (generation | 1).wrapping_add(1));
        }
    }

    /// The party of `handle` has been given a name.
    pub fn rename(&self, mpi: &Library, handle: usize) {
        let Some(Met { party, .. }) = self.table.get(handle).and_then(Party::met) else { return };
        if let Some(description) = Description::ask(mpi, handle, Sort::Comm, party.made_at.get()) {
            // SAFETY: a program does not use a communicator in one thread while another renames it.
            self.writing.with(|()| unsafe { party.description.get().write(description) });
        }
    }

    #[cold]
    #[inline(never)]
    fn describe(&self, mpi: &Library, handle: usize, sort: Sort) -> Option<Met> {
        // A question about a null handle, or at the wrong time, would raise an error of its own.
        let party = (!mpi.is_null(handle, sort)).then(|| self.table.get_or_add(handle))??;
        let origin = Some(party.made_at.get()).filter(|&site| site != 0 || mpi.is_running())?;
        let description = Description::ask(mpi, handle, sort, origin)?;
        self.writing.with(|()| {
            if party.met().is_none() {
                party.clear_world_ranks(description.peers as usize);
                // SAFETY: see `writing`.
                unsafe { party.description.get().write(description) };
                party.generation.fetch_add(1, Release);
            }
        });
        party.met()
    }
}

impl Party {
    #[inline(always)]
    fn met(&'static self) -> Option<Met> {
        let generation = self.generation.load(Acquire);
        (generation % 2 == 1).then_some(Met { party: self, generation })
    }

    fn clear_world_ranks(&self, peers: usize) {
        match self.world_ranks.get().and_then(|ranks| ranks.get(..peers)) {
            Some(ranks) => ranks.iter().for_each(|rank| rank.store(UNASKED, Relaxed)),
            None => self.world_ranks.set(sys::map_array(peers.next_power_of_two().max(1024))),
        }
    }
}

impl Description {
    fn ask(mpi: &Library, handle: usize, sort: Sort, origin: usize) -> Option<Self> {
        let (is_world, label) = (handle == mpi.constants.world, Label::of(&[]));
        let (key, rank, size, peers, is_inter) = Default::default();
        let mut it =
            Self { key, handle, rank, size, peers, is_inter, is_world, sort, origin, label };
        let mut name = [0u8; NAME_BYTES];
        // SAFETY: these are their parameters, and the program has a right to use the handle.
        unsafe {
            if sort == Sort::Comm {
                it.size = mpi.about(Question::CommSize, handle)?;
                it.rank = mpi.about(Question::CommRank, handle)?;
                it.is_inter = mpi.about::<i32>(Question::CommIsInter, handle)? != 0;
                mpi.ask(Question::CommName, [handle, out(&mut name), out(&mut 0i32)]);
            } else if sort == Sort::Window {
                let size = |group| mpi.about(Question::GroupSize, group);
                it.size = with_group(mpi, Question::WindowGroup, handle, size)?;
            }
            it.peers = match it.is_inter {
                true => mpi.about(Question::CommRemoteSize, handle)?,
                false => it.size,
            };
        }
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii();
        let ranks = if it.size == 1 { "rank" } else { "ranks" };
        match sort {
            // Open MPI makes up names from numbers that mean nothing in the next run.
            _ if !name.is_empty() && !name.starts_with(b"MPI COMM") => {
                (it.label, it.origin) = (Label::of(&[name]), 0);
            }
            Sort::Comm if it.is_inter => it.label.push(b"intercommunicator"),
            Sort::Comm => write!(it.label, "{} {ranks}", it.size).ok()?,
            Sort::Window => write!(it.label, "window of {} {ranks}", it.size).ok()?,
            Sort::File => it.label.push(b"file"),
        }
        it.key =
            Construct::key_of(it.label.bytes()) ^ it.origin.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Some(it)
    }
}

impl Met {
    /// `None` if the party has been freed since.
    #[inline(always)]
    pub fn still(self) -> Option<Self> {
        (self.party.generation.load(Acquire) == self.generation).then_some(self)
    }

    #[inline(always)]
    pub fn description(self) -> &'static Description {
        // SAFETY: it was written before the generation became odd.
        unsafe { &*self.party.description.get() }
    }

    /// The rank in `MPI_COMM_WORLD` of one of its peers, if that has one.
    #[inline(always)]
    pub fn world_rank(self, mpi: &Library, peer: i32) -> Option<u32> {
        let description = self.description();
        let peer = u32::try_from(peer).ok().filter(|&peer| peer < description.peers)?;
        if description.is_world {
            return Some(peer);
        }
        let known = self.party.world_ranks.get()?.get(peer as usize)?;
        if known.load(Relaxed) == UNASKED {
            known.store(self.translate(mpi, peer).map_or(STRANGER, |rank| rank + 2), Relaxed);
        }
        known.load(Relaxed).checked_sub(2)
    }

    #[cold]
    #[inline(never)]
    fn translate(self, mpi: &Library, mut peer: u32) -> Option<u32> {
        let description = Some(self.description()).filter(|_| mpi.is_running())?;
        let question = match description.sort {
            Sort::Comm if description.is_inter => Question::CommRemoteGroup,
            Sort::Comm => Question::CommGroup,
            _ => Question::WindowGroup,
        };
        let mut rank = -1i32;
        // SAFETY: these are their parameters, and both handles are in use.
        unsafe {
            with_group(mpi, question, description.handle, |own| {
                with_group(mpi, Question::CommGroup, mpi.constants.world, |world| {
                    let arguments = [own, 1, out(&mut peer), world, out(&mut rank)];
                    mpi.ask(Question::GroupTranslate, arguments)
                })
            })?;
        }
        rank.try_into().ok()
    }
}

/// Runs `work` on the group that `question` gives for `handle`.
unsafe fn with_group<T>(
    mpi: &Library,
    question: Question,
    handle: usize,
    work: impl FnOnce(usize) -> Option<T>,
) -> Option<T> {
    // SAFETY: the caller answers for the handle, and the group is ours to free.
    unsafe {
        let mut group: usize = mpi.about(question, handle)?;
        let result = work(group);
        mpi.ask(Question::GroupFree, [out(&mut group)]);
        result
    }
}
