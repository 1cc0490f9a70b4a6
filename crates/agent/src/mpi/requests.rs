//! Operations in progress, from the call that describes one to the call that completes it.
//!
//! A message counts for the call that describes it: `MPI_Irecv`, not `MPI_Wait`.

use core::cell::Cell;
use core::mem::MaybeUninit;

use paradyn_shm::{Id, Node};

use super::arguments::Arguments;
use super::handles::Handles;
use super::library::Library;
use super::parties::Met;
use super::signature::Parameter;
use crate::recorder::{Direction, Entry, Thread};
use crate::sys;

/// What one call moves. It is known in advance, unless a status is to tell.
#[derive(Clone, Copy, Default)]
pub struct Transfer {
    /// Bytes, if there is a message.
    pub sent: Option<u64>,
    pub received: Option<u64>,
    pub awaits_status: bool,
    /// Ranks in the world.
    pub destination: Option<u32>,
    pub source: Option<u32>,
}

impl Transfer {
    /// Counts the part that is known in advance.
    #[inline(always)]
    pub fn count(&self, thread: &Thread, entry: Entry) {
        if let Some(bytes) = self.sent {
            thread.count_message(entry, Direction::Sent, bytes, self.destination);
        }
        if let Some(bytes) = self.received {
            thread.count_message(entry, Direction::Received, bytes, self.source);
        }
    }

    /// The rank that it depends on, and whether it receives from that.
    fn peer(&self) -> (Option<u32>, bool) {
        let is_send = self.destination.is_some() && self.source.is_none() && !self.awaits_status;
        if is_send { (self.destination, false) } else { (self.source, true) }
    }
}

/// A request, or a message that a probe has matched.
#[derive(Clone, Copy)]
pub struct Pending {
    /// The call that made it.
    pub node: Id<Node>,
    pub party: Option<Met>,
    pub transfer: Transfer,
    pub is_persistent: bool,
    pub is_active: bool,
}

/// Only the thread that has a request touches its place. A call that may free one empties the place
/// first, as another thread can be given the same handle before that call has returned.
#[repr(C)]
struct Place {
    is_filled: Cell<bool>,
    pending: Cell<MaybeUninit<Pending>>,
}

impl Place {
    #[inline(always)]
    fn put(&self, pending: Pending) {
        self.pending.set(MaybeUninit::new(pending));
        self.is_filled.set(true);
    }

    #[inline(always)]
    fn take(&self) -> Option<Pending> {
        // SAFETY: `put` has written it.
        self.is_filled.take().then(|| unsafe { self.pending.get().assume_init() })
    }
}

pub struct Requests(Handles<Place, { 1 << 18 }>);

impl Requests {
    pub fn new() -> Option<Self> {
        // SAFETY: zeros are an empty place.
        unsafe { Handles::new() }.map(Self)
    }

    #[inline(always)]
    pub fn put(&self, handle: usize, pending: Pending) {
        self.0.get_or_add(handle).inspect(|place| place.put(pending));
    }

    #[inline(always)]
    pub fn take(&self, handle: usize) -> Option<Pending> {
        self.0.get(handle)?.take()
    }
}

/// Makes a `call` that is skipped, and forgets the requests that it has freed.
#[inline(always)]
pub fn around_skipped<const F: usize>(
    arguments: &Arguments<F>,
    scratch: &Scratch,
    call: impl FnOnce() -> usize,
) -> usize {
    if !arguments.call().has(Parameter::Requests) {
        return call();
    }
    let handles = room(&scratch.handles, length(arguments)).unwrap_or_default();
    let handle = |index| arguments.request_at(Parameter::Requests, index);
    handles.iter().enumerate().for_each(|(index, it)| it.set(MaybeUninit::new(handle(index))));
    let result = call();
    for (index, before) in handles.iter().enumerate() {
        // SAFETY: it has just been written.
        let before = unsafe { before.get().assume_init() };
        // Should another thread have the handle by now, its message only goes uncounted too.
        if let Some(freed) = before.filter(|_| handle(index) != before) {
            arguments.mpi.requests.0.get(freed).inspect(|place| place.is_filled.set(false));
        }
    }
    result
}

/// How many requests a call is given.
#[inline(always)]
fn length<const F: usize>(arguments: &Arguments<F>) -> usize {
    arguments.int(Parameter::Length).unwrap_or(1).max(0) as usize
}

/// One of the requests that a call was given.
#[derive(Clone, Copy)]
struct Given {
    handle: usize,
    pending: Option<Pending>,
}

type Array<T> = Cell<Option<&'static [Cell<MaybeUninit<T>>]>>;

/// A thread's room for the requests of one call, and for statuses that the program ignores.
#[repr(C)]
pub struct Scratch {
    given: Array<Given>,
    handles: Array<Option<usize>>,
    statuses: Array<[u64; 3]>,
}

/// The first `length` of an array, which is replaced if it is too short.
#[inline(always)]
fn room<T>(array: &Array<T>, length: usize) -> Option<&'static [Cell<MaybeUninit<T>>]> {
    array.get().and_then(|array| array.get(..length)).or_else(|| {
        array.set(sys::map_array(length.next_power_of_two().max(128)));
        array.get()?.get(..length)
    })
}

impl Scratch {
    /// Where a call puts `length` statuses. If the program ignores them, that is now our room.
    #[inline(always)]
    pub fn statuses<const F: usize>(
        &self,
        arguments: &Arguments<F>,
        length: usize,
    ) -> Option<usize> {
        let argument = arguments.cell(Parameter::Status).or(arguments.cell(Parameter::Statuses))?;
        if argument.get() == arguments.mpi.constants.status_ignore {
            argument.set(room(&self.statuses, length)?.as_ptr().expose_provenance());
        }
        Some(argument.get()).filter(|&address| address != 0)
    }
}

/// The requests of a call that starts, completes or frees them, while it runs.
pub struct Batch {
    given: &'static [Cell<Given>],
    /// The party of them all, if they have the same.
    pub party: Option<Met>,
    statuses: Option<usize>,
}

impl Batch {
    /// Takes the requests out of the table. [`Self::put_back`] must follow.
    #[inline(always)]
    pub fn take<const F: usize>(arguments: &Arguments<F>, scratch: &Scratch) -> Self {
        let length = length(arguments);
        let room = room(&scratch.given, length).unwrap_or_default();
        let (mut party, mut awaits_status) = (Sole::default(), false);
        for (index, place) in room.iter().enumerate() {
            let handle = arguments.request_at(Parameter::Requests, index);
            let pending = handle.and_then(|handle| arguments.mpi.requests.take(handle));
            if let Some(pending) = &pending {
                let met = pending.party.and_then(Met::still);
                party.add(met, |met| met.description().key);
                awaits_status |= pending.is_active && pending.transfer.awaits_status;
            }
            place.set(MaybeUninit::new(Given { handle: handle.unwrap_or(0), pending }));
        }
        // SAFETY: all have just been written.
        let given = unsafe { &*(core::ptr::from_ref(room) as *const [Cell<Given>]) };
        let statuses = awaits_status.then(|| scratch.statuses(arguments, length)).flatten();
        Self { given, party: party.get(), statuses }
    }

    /// The call has started them.
    pub fn start(&self, thread: &Thread) {
        for place in self.given {
            let Given { handle, pending: Some(pending) } = place.get() else { continue };
            pending.transfer.count(thread, thread.entry_of_request(pending.node));
            place.set(Given { handle, pending: Some(Pending { is_active: true, ..pending }) });
        }
    }

    /// The call has waited for them or tested them. Returns the rank that it was waiting for, if
    /// there can be no doubt: the one that all its receives came from, or else all its sends went to.
    #[inline(always)]
    pub fn complete<const F: usize>(
        &self,
        arguments: &Arguments<F>,
        thread: &Thread,
    ) -> Option<u32> {
        let mut peers = [Sole::default(); 2];
        let mut note = |transfer: Transfer| {
            let (peer, is_receive) = transfer.peer();
            peers[usize::from(is_receive)].add(peer, |peer| peer as usize);
        };
        let is_done = arguments.int_at(Parameter::Flag, 0) != Some(0);
        let completed = match arguments.int_at(Parameter::Completed, 0) {
            Some(count) => count.max(0) as usize,
            None if arguments.call().has(Parameter::Index) => is_done.into(),
            None => self.given.len() * usize::from(is_done),
        };
        for nth in 0..completed.min(self.given.len()) {
            let listed = || arguments.int_at(Parameter::Indices, nth);
            let index = arguments.int_at(Parameter::Index, 0).or_else(listed);
            let Some(place) = self.given.get(index.map_or(nth, |index| index as usize)) else {
                continue;
            };
            let status = self.statuses.map(|at| at + nth * arguments.mpi.constants.status_bytes);
            let Given { handle, pending } = place.get();
            if let Some(pending) = pending.filter(|pending| pending.is_active) {
                note(pending.finish(arguments.mpi, thread, status));
                let pending = Some(Pending { is_active: false, ..pending });
                place.set(Given { handle, pending });
            }
        }
        if completed == 0 {
            let all = self.given.iter().filter_map(|place| place.get().pending);
            all.filter(|pending| pending.is_active).for_each(|pending| note(pending.transfer));
        }
        peers[usize::from(!peers[1].is_empty())].get()
    }

    /// Returns those that still exist to the table.
    #[inline(always)]
    pub fn put_back<const F: usize>(&self, arguments: &Arguments<F>) {
        for (index, place) in self.given.iter().enumerate() {
            if let Given { handle, pending: Some(pending) } = place.get()
                && (pending.is_active || pending.is_persistent)
                && arguments.request_at(Parameter::Requests, index) == Some(handle)
            {
                arguments.mpi.requests.put(handle, pending);
            }
        }
    }
}

impl Pending {
    /// Counts what has arrived, and returns the transfer with its source.
    #[inline(always)]
    fn finish(&self, mpi: &Library, thread: &Thread, status: Option<usize>) -> Transfer {
        let status = status.filter(|_| self.transfer.awaits_status);
        // SAFETY: the call has completed the request, and so filled in its status.
        let Some(arrival) = status.and_then(|status| unsafe { mpi.arrival(status) }) else {
            return self.transfer;
        };
        let anyone = || self.party?.still()?.world_rank(mpi, arrival.source);
        let (source, entry) =
            (self.transfer.source.or_else(anyone), thread.entry_of_request(self.node));
        thread.count_message(entry, Direction::Received, arrival.bytes, source);
        Transfer { source, ..self.transfer }
    }
}

/// The value that all of some things have, if they do.
#[derive(Clone, Copy, Default)]
enum Sole<T> {
    #[default]
    Empty,
    One(T),
    Several,
}

impl<T: Copy> Sole<T> {
    #[inline(always)]
    fn add(&mut self, value: Option<T>, key: impl Fn(T) -> usize) {
        *self = match (*self, value) {
            (Self::Empty, Some(value)) => Self::One(value),
            (Self::One(known), Some(value)) if key(known) == key(value) => Self::One(known),
            _ => Self::Several,
        };
    }

    fn is_empty(self) -> bool {
        matches!(self, Self::Empty)
    }

    fn get(self) -> Option<T> {
        if let Self::One(value) = self { Some(value) } else { None }
    }
}
