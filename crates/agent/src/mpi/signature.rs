//! What a row of the table says of a function, worked out while compiling.

use paradyn_shm::Kind;

use super::volume::Shape;

/// What a call does, beyond taking time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Nothing, unless it makes a request, a communicator, a window or a file.
    Plain,
    Init,
    Finalize,
    /// It is wrapped only to hear of its caller: see [`super::weak`].
    Unmeasured,
    /// Sends to one rank, receives from one, or both.
    Point,
    Probe,
    /// Waits for requests, or tests them.
    Complete,
    Start,
    FreeRequest,
    Collective(Shape),
    /// Reads or writes another rank's window.
    Remote,
    Rename,
    /// Frees its party, to which it has a pointer.
    Free,
}

/// What a handle stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(u8)]
pub enum Sort {
    #[default]
    Comm,
    Window,
    File,
}

/// The parameters that matter to us.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parameter {
    /// The communicator, window or file that the call works on.
    Party,
    /// Where it puts one that it makes.
    New,
    SendBuffer,
    SendCount,
    SendCounts,
    SendType,
    SendTypes,
    ReceiveBuffer,
    ReceiveCount,
    ReceiveCounts,
    ReceiveType,
    ReceiveTypes,
    Partitions,
    Destination,
    Source,
    Root,
    Operation,
    Status,
    Statuses,
    /// Where it puts a request that it makes.
    Request,
    /// Those that it is given: [`Self::Length`] of them, or one.
    Requests,
    Length,
    Flag,
    Index,
    Indices,
    Completed,
    Message,
}

/// What the table calls them. Some words stand for two.
#[rustfmt::skip]
const WORDS: &[(&str, Parameter)] = {
    use Parameter::*;
    &[
        ("comm", Party), ("win", Party), ("file", Party),
        ("newcomm", New), ("newwin", New), ("newfile", New),
        ("sendbuf", SendBuffer), ("sendcount", SendCount), ("sendcounts", SendCounts),
        ("sendtype", SendType), ("sendtypes", SendTypes),
        ("recvbuf", ReceiveBuffer), ("recvcount", ReceiveCount), ("recvcounts", ReceiveCounts),
        ("recvtype", ReceiveType), ("recvtypes", ReceiveTypes),
        ("count", SendCount), ("count", ReceiveCount), ("datatype", SendType), ("datatype", ReceiveType),
        ("partitions", Partitions), ("dest", Destination), ("source", Source), ("root", Root),
        ("op", Operation), ("status", Status), ("statuses", Statuses), ("request", Request),
        ("requests", Requests), ("length", Length), ("flag", Flag), ("index", Index),
        ("indices", Indices), ("outcount", Completed), ("message", Message),
    ]
};

const ABSENT: u8 = u8::MAX;

/// One function. It holds no pointer, so the loader has nothing to do for the table.
pub struct Call {
    pub kind: Kind,
    pub role: Role,
    /// The sorts of [`Parameter::Party`] and [`Parameter::New`].
    pub party: Sort,
    pub new: Sort,
    /// Whether the request that it makes is started later, any number of times.
    pub is_persistent: bool,
    /// Whether it is a collective among the neighbours in a topology.
    pub is_among_neighbours: bool,
    /// Whether it leaves nothing behind that a later call must know of, to be counted.
    pub is_skippable: bool,
    arity: u8,
    positions: [u8; Parameter::Message as usize + 1],
    name_length: u8,
    name: [u8; 28],
}

impl Call {
    pub const fn new(name: &str, kind: Kind, role: Role, parameters: &str) -> Self {
        let mut call = Self {
            kind,
            role,
            party: Sort::Comm,
            new: Sort::Comm,
            is_persistent: contains(name.as_bytes(), "_init"),
            is_among_neighbours: contains(name.as_bytes(), "eighbor"),
            is_skippable: false,
            arity: 0,
            positions: [ABSENT; _],
            name_length: name.len() as u8,
            name: [0; _],
        };
        call.name.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        let mut rest = parameters.as_bytes().trim_ascii();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && rest[length] != b' ' {
                length += 1;
            }
            let (word, after) = rest.split_at(length);
            call.add(word);
            rest = after.trim_ascii();
        }
        if call.has(Parameter::Request) {
            call.kind = Kind::MpiLocal;
        }
        let is_lasting =
            call.is_persistent || call.has(Parameter::Message) || call.has(Parameter::New);
        call.is_skippable = !is_lasting
            && matches!(
                role,
                Role::Plain
                    | Role::Point
                    | Role::Probe
                    | Role::Complete
                    | Role::Collective(_)
                    | Role::Remote
            );
        call
    }

    const fn add(&mut self, word: &[u8]) {
        let sort = match word {
            b"win" | b"newwin" => Sort::Window,
            b"file" | b"newfile" => Sort::File,
            _ => Sort::Comm,
        };
        let mut index = 0;
        while index < WORDS.len() {
            let (known, parameter) = WORDS[index];
            if word.len() == known.len() && contains(word, known) {
                self.positions[parameter as usize] = self.arity;
                match parameter {
                    Parameter::Party => self.party = sort,
                    Parameter::New => self.new = sort,
                    _ => {}
                }
            }
            index += 1;
        }
        self.arity += 1;
    }

    /// Its name in C, after `MPI_`.
    pub fn name(&self) -> &[u8] {
        &self.name[..usize::from(self.name_length).min(self.name.len())]
    }

    pub const fn is_called(&self, name: &str) -> bool {
        self.name_length as usize == name.len() && contains(&self.name, name)
    }

    /// How many parameters it has in C.
    #[inline(always)]
    pub fn arity(&self) -> usize {
        self.arity.into()
    }

    #[inline(always)]
    pub const fn has(&self, parameter: Parameter) -> bool {
        self.positions[parameter as usize] != ABSENT
    }

    #[inline(always)]
    pub fn position(&self, parameter: Parameter) -> Option<usize> {
        self.has(parameter).then(|| self.positions[parameter as usize].into())
    }
}

const fn contains(text: &[u8], part: &str) -> bool {
    let (part, mut start, mut matched) = (part.as_bytes(), 0, 0);
    while matched < part.len() && start + part.len() <= text.len() {
        (start, matched) = match text[start + matched] == part[matched] {
            true => (start, matched + 1),
            false => (start + 1, 0),
        };
    }
    matched == part.len()
}
