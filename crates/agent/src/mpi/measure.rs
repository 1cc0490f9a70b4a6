//! One call in C, from before the real function to after it.

use paradyn_shm::Rank;

use super::arguments::{Arguments, RECEIVED, SENT};
use super::library::Question;
use super::parties::{Label, Met};
use super::requests::{Batch, Pending, Transfer};
use super::signature::{Parameter, Role};
use super::table::CALLS;
use super::volume;
use crate::process::Construct;
use crate::recorder::{Direction, Entry, Thread};

/// A call that is to be measured.
pub struct Measured<'a, const F: usize> {
    pub arguments: &'a Arguments<F>,
    pub thread: &'static Thread,
    /// The return address in the program.
    pub site: usize,
    /// The address of the real function.
    pub real: usize,
}

/// A call that has returned.
struct Returned {
    entry: Entry,
    result: usize,
    /// In ticks, if that is wanted and known.
    length: Option<u64>,
}

impl Returned {
    #[inline(always)]
    fn has_succeeded(&self) -> bool {
        self.result as i32 == 0
    }
}

/// The account for the `function`th of the table, at `site` and on `party`.
#[inline(always)]
pub fn entry(thread: &Thread, function: usize, site: usize, party: Option<Met>) -> Entry {
    let (call, party) = (&CALLS[function], party.map(Met::description));
    let key = party.map_or(0, |party| party.key) << 8 | function;
    thread.labelled_entry(call.kind, site, key, &|intern| {
        let (label, origin) =
            party.map_or((&[][..], 0), |party| (party.label.bytes(), party.origin));
        let name = Label::of(&[b"MPI_", call.name(), b"/", label]);
        intern(Construct {
            kind: call.kind,
            parent: None,
            call: site,
            body: origin,
            name: name.bytes(),
        })
    })
}

const _: () = assert!(super::table::COUNT <= 1 << 8, "a key has a byte for the function");

impl<const F: usize> Measured<'_, F> {
    /// Makes the call, and returns its result.
    #[inline(always)]
    pub fn run(&self) -> usize {
        match self.arguments.call().role {
            Role::Point => self.point(),
            Role::Complete | Role::Start | Role::FreeRequest => self.with_requests(),
            Role::Collective(shape) => {
                let party = self.party();
                let returned = self.time(party);
                if let Some(comm) = party.filter(|_| returned.has_succeeded()) {
                    let volume = volume::of(shape, self.arguments, comm.description());
                    let [sent, received] = volume.map(|bytes| (bytes > 0).then_some(bytes));
                    self.begun(
                        returned.entry,
                        party,
                        Transfer { sent, received, ..Transfer::default() },
                    );
                }
                returned.result
            }
            _ => self.other(),
        }
    }

    #[inline(always)]
    fn party(&self) -> Option<Met> {
        let (call, mpi) = (self.arguments.call(), self.arguments.mpi);
        let handle = mpi.handle(self.arguments.word(Parameter::Party)?, call.party);
        mpi.parties.meet(mpi, handle, call.party)
    }

    #[inline(always)]
    fn time(&self, party: Option<Met>) -> Returned {
        let Self { arguments, thread, site, real } = *self;
        let entry = entry(thread, arguments.function(), site, party);
        thread.begin_mpi(entry, thread.mpi_start());
        let result = arguments.forward(real);
        Returned { entry, result, length: thread.end_mpi() }
    }

    /// The world's rank for the peer in a parameter.
    #[inline(always)]
    fn peer(&self, party: Option<Met>, parameter: Parameter) -> Option<u32> {
        self.world_rank(party, self.arguments.int(parameter)?)
    }

    #[inline(always)]
    fn world_rank(&self, party: Option<Met>, peer: i32) -> Option<u32> {
        party?.world_rank(self.arguments.mpi, peer)
    }

    /// Whether a parameter is anything but `MPI_PROC_NULL`.
    #[inline(always)]
    fn is_somebody(&self, parameter: Parameter) -> bool {
        self.arguments.int(parameter) != Some(self.arguments.mpi.constants.no_rank)
    }

    /// Counts a transfer that has begun, or that a persistent request will, and keeps any request.
    #[inline(always)]
    fn begun(&self, entry: Entry, party: Option<Met>, transfer: Transfer) {
        let is_persistent = self.arguments.call().is_persistent;
        if !is_persistent {
            transfer.count(self.thread, entry);
        }
        if let Some(request) = self.arguments.request_at(Parameter::Request, 0) {
            let pending = Pending {
                node: entry.node,
                party,
                transfer,
                is_persistent,
                is_active: !is_persistent,
            };
            self.arguments.mpi.requests.put(request, pending);
        }
    }

    #[inline(always)]
    fn point(&self) -> usize {
        let Self { arguments, thread, .. } = *self;
        let matched = arguments.request_at(Parameter::Message, 0);
        let matched = matched.and_then(|message| arguments.mpi.requests.take(message));
        let party = self.party().or_else(|| matched?.party?.still());
        let is_receiving = arguments.has(RECEIVED) && self.is_somebody(Parameter::Source);
        let status = if is_receiving { thread.mpi.scratch.statuses(arguments, 1) } else { None };
        let returned = self.time(party);
        if !returned.has_succeeded() {
            return returned.result;
        }

        let mut transfer = Transfer::default();
        if arguments.has(SENT) && self.is_somebody(Parameter::Destination) {
            transfer.sent = Some(arguments.bytes(SENT, 0));
            transfer.destination = self.peer(party, Parameter::Destination);
        }
        // SAFETY: the call has filled it in.
        if let Some(arrival) = status.and_then(|status| unsafe { arguments.mpi.arrival(status) }) {
            transfer.source = self.world_rank(party, arrival.source);
            thread.count_message(
                returned.entry,
                Direction::Received,
                arrival.bytes,
                transfer.source,
            );
        } else if is_receiving && arguments.call().has(Parameter::Request) {
            transfer.source =
                self.peer(party, Parameter::Source).or_else(|| matched?.transfer.source);
            // MPICH leaves the status of `MPI_Isendrecv` empty.
            match arguments.has(SENT) {
                true => transfer.received = Some(arguments.bytes(RECEIVED, 0)),
                false => transfer.awaits_status = true,
            }
        }
        self.begun(returned.entry, party, transfer);
        let peer = if is_receiving { transfer.source } else { transfer.destination };
        self.blame(&returned, peer.filter(|_| thread.is_long(returned.length)));
        returned.result
    }

    #[inline(always)]
    fn blame(&self, returned: &Returned, peer: Option<u32>) {
        if let (Some(peer), Some(ticks)) = (peer, returned.length)
            && self.arguments.call().kind.is_wait()
        {
            self.thread.blame_rank(returned.entry, peer, ticks);
        }
    }

    /// Our own work lies within the call's time, lest a loop that only polls seem to be useful.
    #[inline(always)]
    fn with_requests(&self) -> usize {
        let Self { arguments, thread, site, real } = *self;
        let start = thread.mpi_start();
        let batch = Batch::take(arguments, &thread.mpi.scratch);
        let entry = entry(thread, arguments.function(), site, batch.party);
        thread.begin_mpi(entry, start);
        let mut returned = Returned { entry, result: arguments.forward(real), length: None };
        let mut peer = None;
        match arguments.call().role {
            _ if !returned.has_succeeded() => {}
            Role::Start => batch.start(thread),
            Role::Complete => peer = batch.complete(arguments, thread),
            _ => {}
        }
        batch.put_back(arguments);
        returned.length = thread.end_mpi();
        self.blame(&returned, peer);
        returned.result
    }

    #[inline(never)]
    fn other(&self) -> usize {
        let Self { arguments, thread, .. } = *self;
        let (call, mpi) = (arguments.call(), arguments.mpi);
        let (mut party, mut status) = (None, None);
        match call.role {
            Role::Finalize => thread.end_rank(),
            Role::Free => {
                party = forget_party(arguments, |it| mpi.parties.meet(mpi, it, call.party))
            }
            Role::Probe => {
                (party, status) = (self.party(), thread.mpi.scratch.statuses(arguments, 1))
            }
            _ => party = self.party(),
        }
        let returned = self.time(party);
        if !returned.has_succeeded() {
            return returned.result;
        }
        match call.role {
            Role::Init => self.initialised(),
            Role::Probe => self.probed(&returned, party, status),
            Role::Remote => self.begun(returned.entry, party, self.remote_transfer(party)),
            Role::Rename => {
                party.into_iter().for_each(|it| mpi.parties.rename(mpi, it.description().handle))
            }
            _ => self.begun(returned.entry, party, Transfer::default()),
        }
        let made = arguments.handle_at(Parameter::New, 0, call.new);
        if let Some(handle) = made.filter(|&handle| !mpi.is_null(handle, call.new)) {
            mpi.parties.renew(handle, self.site);
        }
        returned.result
    }

    fn initialised(&self) {
        let mpi = self.arguments.mpi;
        // SAFETY: each takes a communicator, and writes one `int`.
        let ask = |question| unsafe { mpi.about(question, mpi.constants.world) };
        if let (Some(rank), Some(size)) = (ask(Question::CommRank), ask(Question::CommSize)) {
            self.thread.begin_rank(Rank { rank, size });
        }
    }

    fn probed(&self, returned: &Returned, party: Option<Met>, status: Option<usize>) {
        let (arguments, mpi) = (self.arguments, self.arguments.mpi);
        let status = status.filter(|_| arguments.int_at(Parameter::Flag, 0) != Some(0));
        // SAFETY: the probe has found something, and so filled it in.
        let arrival = status.and_then(|status| unsafe { mpi.arrival(status) });
        let found = arrival.and_then(|arrival| party?.world_rank(mpi, arrival.source));
        let source = found.or_else(|| self.peer(party, Parameter::Source));
        self.blame(returned, source);
        if let Some(message) = arrival.and_then(|_| arguments.request_at(Parameter::Message, 0)) {
            let (node, transfer) =
                (returned.entry.node, Transfer { source, ..Transfer::default() });
            let matched = Pending { node, party, transfer, is_persistent: false, is_active: false };
            mpi.requests.put(message, matched);
        }
    }

    fn remote_transfer(&self, window: Option<Met>) -> Transfer {
        let (arguments, mpi) = (self.arguments, self.arguments.mpi);
        let operation =
            arguments.word(Parameter::Operation).map(|it| mpi.handle(it, Default::default()));
        let moves = |side| arguments.has(side) && self.is_somebody(Parameter::Destination);
        let is_sending = moves(SENT) && operation != Some(mpi.constants.no_operation);
        let target = self.peer(window, Parameter::Destination);
        Transfer {
            sent: is_sending.then(|| arguments.bytes(SENT, 0)),
            received: moves(RECEIVED).then(|| arguments.bytes(RECEIVED, 0)),
            awaits_status: false,
            destination: target,
            source: target,
        }
    }
}

/// Forgets the party that a call is about to free, after a `last_look` at its handle.
pub fn forget_party<const F: usize, T>(
    arguments: &Arguments<F>,
    last_look: impl FnOnce(usize) -> Option<T>,
) -> Option<T> {
    let (call, mpi) = (arguments.call(), arguments.mpi);
    let handle = arguments.handle_at(Parameter::Party, 0, call.party)?;
    let seen = last_look(handle);
    mpi.parties.renew(handle, 0);
    seen
}
