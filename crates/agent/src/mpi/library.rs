//! The two binary interfaces that we know, and the local questions that we put to the library.
//!
//! A handle is a word here, whether the library's are pointers or `int`s.

use core::ffi::{CStr, c_int};
use core::ops::Range;
use core::ptr::with_exposed_provenance as pointer;
use core::sync::atomic::AtomicPtr;

use super::parties::Parties;
use super::requests::Requests;
use super::signature::Sort;
use crate::loader::{Object, Scope, function};
use crate::runtime::{head, push};

macro_rules! questions {
    ($($name:ident $symbol:literal)*) => {
        /// A function that only looks something up, and communicates with nobody.
        #[derive(Clone, Copy)]
        pub enum Question { $($name,)* }

        const QUESTIONS: &[&CStr] = &[$($symbol,)*];
    };
}

questions! {
    Initialized c"PMPI_Initialized"
    Finalized c"PMPI_Finalized"
    TypeSize c"PMPI_Type_size_x"
    CommRank c"PMPI_Comm_rank"
    CommSize c"PMPI_Comm_size"
    CommRemoteSize c"PMPI_Comm_remote_size"
    CommIsInter c"PMPI_Comm_test_inter"
    CommName c"PMPI_Comm_get_name"
    CommGroup c"PMPI_Comm_group"
    CommRemoteGroup c"PMPI_Comm_remote_group"
    WindowGroup c"PMPI_Win_get_group"
    GroupSize c"PMPI_Group_size"
    GroupTranslate c"PMPI_Group_translate_ranks"
    GroupFree c"PMPI_Group_free"
    Topology c"PMPI_Topo_test"
    CartDimensions c"PMPI_Cartdim_get"
    GraphNeighbours c"PMPI_Graph_neighbors_count"
    DistGraphNeighbours c"PMPI_Dist_graph_neighbors_count"
}

/// What `mpi.h` defines.
pub struct Constants {
    is_mpich: bool,
    pub world: usize,
    /// By [`Sort`].
    nulls: [usize; 3],
    /// Requests that stand for no operation of their own.
    idle_requests: [usize; 2],
    pub no_operation: usize,
    pub in_place: usize,
    pub status_ignore: usize,
    pub status_bytes: usize,
    pub no_rank: i32,
    pub root: i32,
}

const MPICH: Constants = Constants {
    is_mpich: true,
    world: 0x4400_0000,
    nulls: [0x0400_0000, 0x2000_0000, 0],
    idle_requests: [0x2c00_0000; 2],
    no_operation: 0x5800_000e,
    in_place: usize::MAX,
    status_ignore: 1,
    status_bytes: 20,
    no_rank: -1,
    root: -3,
};

impl Constants {
    fn of(object: &Object, scope: Scope) -> Option<Self> {
        let defines = |name| scope.find(name).is_some_and(|at| object.range.contains(&at));
        // Both can be built with the standard interface of MPI 5, which is a third.
        if object.name().to_bytes().windows(7).any(|part| part == b"mpi_abi") {
            return None;
        }
        if defines(c"MPIR_Dup_fn") {
            return Some(MPICH);
        }
        // The program may have copies of the predefined objects, and then those count.
        let global = |name| Scope::GLOBAL.find(name).or_else(|| scope.find(name));
        Some(Self {
            is_mpich: false,
            world: global(c"ompi_mpi_comm_world").filter(|_| defines(c"ompi_mpi_comm_world"))?,
            nulls: [
                global(c"ompi_mpi_comm_null")?,
                global(c"ompi_mpi_win_null")?,
                global(c"ompi_mpi_file_null").unwrap_or(0),
            ],
            idle_requests: [global(c"ompi_request_null")?, global(c"ompi_request_empty")?],
            no_operation: global(c"ompi_mpi_op_no_op")?,
            in_place: 1,
            status_ignore: 0,
            status_bytes: 24,
            no_rank: -2,
            root: -4,
        })
    }
}

/// What a status says of a message.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// In the communicator.
    pub source: i32,
    pub bytes: u64,
}

/// The process's MPI, which is Open MPI or has the interface of MPICH. It is kept loaded for good.
pub struct Library {
    pub constants: Constants,
    pub range: Range<usize>,
    pub parties: Parties,
    pub requests: Requests,
    questions: [usize; QUESTIONS.len()],
    /// One that another thread has made meanwhile, and that counts.
    first: Option<&'static Library>,
}

static LIBRARY: AtomicPtr<Library> = AtomicPtr::new(core::ptr::null_mut());

impl Library {
    #[inline(always)]
    pub fn get() -> Option<&'static Self> {
        head(&LIBRARY).map(|newest| newest.first.unwrap_or(newest))
    }

    /// Whether `scope` leads to the library. The first that we understand becomes it.
    pub fn is_behind(scope: Scope) -> bool {
        let Some(object) = scope.find(c"PMPI_Comm_rank").and_then(Object::at) else { return false };
        if let Some(library) = Self::get().is_none().then(|| Self::load(&object)).flatten() {
            push(&LIBRARY, library, |new, old| new.first = old.map(|old| old.first.unwrap_or(old)));
        }
        Self::get().is_some_and(|library| library.range == object.range)
    }

    fn load(object: &Object) -> Option<Self> {
        let scope = object.scope()?;
        let constants = Constants::of(object, scope)?;
        let mut questions = [0; QUESTIONS.len()];
        for (address, name) in questions.iter_mut().zip(QUESTIONS) {
            *address = scope.find(name)?;
        }
        let (range, parties, requests) = (object.range.clone(), Parties::new()?, Requests::new()?);
        Some(Self { constants, range, parties, requests, questions, first: None })
    }

    /// Calls a function with `arguments`. `None` if it fails.
    ///
    /// # Safety
    /// They suit it.
    #[inline(always)]
    pub unsafe fn ask<const N: usize>(&self, what: Question, arguments: [usize; N]) -> Option<()> {
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize) -> c_int;
        let [a, b, c, d, e] = core::array::from_fn(|i| arguments.get(i).copied().unwrap_or(0));
        // SAFETY: passed on to the caller. A function ignores the arguments that it does not take.
        let result = unsafe { function::<Function>(self.questions[what as usize])(a, b, c, d, e) };
        (result == 0).then_some(())
    }

    /// Asks for a number or a handle that belongs to `handle`.
    ///
    /// # Safety
    /// The function takes that handle, and then where to put an answer no wider than `T`.
    #[inline(always)]
    pub unsafe fn about<T: Default>(&self, what: Question, handle: usize) -> Option<T> {
        let mut answer = T::default();
        // SAFETY: passed on to the caller.
        unsafe { self.ask(what, [handle, out(&mut answer)]) }.map(|()| answer)
    }

    /// Whether `MPI_COMM_WORLD` exists.
    pub fn is_running(&self) -> bool {
        let holds = |what| {
            let mut flag = 0i32;
            // SAFETY: both write one `int`, and may be called at any time.
            unsafe { self.ask(what, [out(&mut flag)]) }.is_some() && flag != 0
        };
        holds(Question::Initialized) && !holds(Question::Finalized)
    }

    /// The bytes in `count` items of a datatype, which a call has just accepted.
    #[inline(always)]
    pub fn bytes(&self, count: i64, datatype: usize) -> u64 {
        let size = match datatype as u32 {
            _ if count <= 0 => return 0,
            predefined if self.constants.is_mpich && predefined >> 24 == 0x4c => {
                i64::from(predefined >> 8 & 0xff)
            }
            // SAFETY: it writes one `MPI_Count`.
            _ => unsafe { self.about(Question::TypeSize, datatype) }.unwrap_or(0),
        };
        (size.max(0) as u64).saturating_mul(count as u64)
    }

    /// The handle in an argument. Those of files are pointers in any library.
    #[inline(always)]
    pub fn handle(&self, word: usize, sort: Sort) -> usize {
        if self.is_narrow(sort) { word as u32 as usize } else { word }
    }

    /// The `index`th handle at `address`; zero if that is null.
    ///
    /// # Safety
    /// Otherwise, there are so many.
    #[inline(always)]
    pub unsafe fn handle_at(&self, address: usize, index: usize, sort: Sort) -> usize {
        // SAFETY: passed on to the caller.
        unsafe {
            match address {
                0 => 0,
                _ if self.is_narrow(sort) => *pointer::<u32>(address).add(index) as usize,
                _ => pointer::<usize>(address).add(index).read_unaligned(),
            }
        }
    }

    #[inline(always)]
    fn is_narrow(&self, sort: Sort) -> bool {
        self.constants.is_mpich && sort != Sort::File
    }

    #[inline(always)]
    pub fn is_null(&self, handle: usize, sort: Sort) -> bool {
        handle == 0 || handle == self.constants.nulls[sort as usize]
    }

    /// Whether a request is null, or one that the library hands out for all that is done at once.
    #[inline(always)]
    pub fn is_idle(&self, request: usize) -> bool {
        let is_predefined = self.constants.is_mpich && request >> 30 == 1;
        request == 0 || is_predefined || self.constants.idle_requests.contains(&request)
    }

    /// What the status at `address` says. `None` if the receive was cancelled, or from nobody.
    ///
    /// # Safety
    /// The library has filled it in.
    #[inline(always)]
    pub unsafe fn arrival(&self, address: usize) -> Option<Arrival> {
        // SAFETY: passed on to the caller.
        let int = |index| unsafe { *pointer::<u32>(address).add(index) };
        let (source, is_cancelled, low, high) = match self.constants.is_mpich {
            true => (int(2), int(1) & 1 != 0, int(0), int(1) >> 1),
            false => (int(0), int(3) != 0, int(4), int(5)),
        };
        let arrival =
            Arrival { source: source as i32, bytes: u64::from(high) << 32 | u64::from(low) };
        (!is_cancelled && arrival.source >= 0).then_some(arrival)
    }

    /// How many ranks a communicator's topology lets `rank` hear from, and send to.
    pub fn neighbours(&self, comm: usize, rank: i32) -> Option<[usize; 2]> {
        let [cartesian, graph] = if self.constants.is_mpich { [2, 1] } else { [1, 2] };
        let [mut sources, mut destinations, mut is_weighted] = [0i32; 3];
        // SAFETY: these are their parameters, and a collective has just accepted the communicator.
        unsafe {
            let topology: i32 = self.about(Question::Topology, comm)?;
            if topology == cartesian {
                return Some([2 * self.about::<u32>(Question::CartDimensions, comm)? as usize; 2]);
            } else if topology == graph {
                self.ask(Question::GraphNeighbours, [comm, rank as usize, out(&mut sources)])?;
                return Some([sources as usize; 2]);
            }
            let arguments =
                [comm, out(&mut sources), out(&mut destinations), out(&mut is_weighted)];
            self.ask(Question::DistGraphNeighbours, arguments)?;
        }
        Some([sources as usize, destinations as usize])
    }
}

/// The argument by which a function is to write `place`.
#[inline(always)]
pub fn out<T>(place: &mut T) -> usize {
    core::ptr::from_mut(place).expose_provenance()
}
