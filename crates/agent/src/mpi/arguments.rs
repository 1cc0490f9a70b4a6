//! A call's arguments, by what they mean.

use core::cell::Cell;
use core::ptr::with_exposed_provenance as pointer;

use super::entry::{Frame, Symbol};
use super::library::Library;
use super::signature::{Call, Parameter, Sort};
use super::table::CALLS;

/// Stands for a function that is known only when it is called.
pub const ANY: usize = usize::MAX;

/// The parameters that describe the data of one direction.
#[derive(Clone, Copy)]
pub struct Side {
    buffer: Parameter,
    count: Parameter,
    counts: Parameter,
    datatype: Parameter,
    datatypes: Parameter,
}

pub const SENT: Side = Side {
    buffer: Parameter::SendBuffer,
    count: Parameter::SendCount,
    counts: Parameter::SendCounts,
    datatype: Parameter::SendType,
    datatypes: Parameter::SendTypes,
};

pub const RECEIVED: Side = Side {
    buffer: Parameter::ReceiveBuffer,
    count: Parameter::ReceiveCount,
    counts: Parameter::ReceiveCounts,
    datatype: Parameter::ReceiveType,
    datatypes: Parameter::ReceiveTypes,
};

/// The arguments of a call in C. They are trusted as far as the library trusts them: what they
/// point to is read only where the standard says that it must be there.
///
/// `F` is the function's place in the table, so that all which that says is known to the compiler,
/// or else [`ANY`].
pub struct Arguments<const F: usize> {
    function: usize,
    pub mpi: &'static Library,
    frame: Frame,
    is_large: bool,
}

impl<const F: usize> Arguments<F> {
    /// # Safety
    /// `frame` is that of a call of `symbol`, a function in C of `mpi`.
    #[inline(always)]
    pub unsafe fn new(symbol: Symbol, mpi: &'static Library, frame: Frame) -> Self {
        Self { function: symbol.function(), mpi, frame, is_large: symbol.is_large() }
    }

    /// The function's place in the table.
    #[inline(always)]
    pub fn function(&self) -> usize {
        if F == ANY { self.function } else { F }
    }

    #[inline(always)]
    pub fn call(&self) -> &'static Call {
        &CALLS[self.function()]
    }

    /// Calls the real function at `address`.
    #[inline(always)]
    pub fn forward(&self, address: usize) -> usize {
        // SAFETY: see `new`.
        unsafe { self.frame.forward(address, self.call().arity()) }
    }

    #[inline(always)]
    pub fn cell(&self, parameter: Parameter) -> Option<&Cell<usize>> {
        // SAFETY: see `new`.
        self.call().position(parameter).map(|index| unsafe { self.frame.argument(index) })
    }

    #[inline(always)]
    pub fn word(&self, parameter: Parameter) -> Option<usize> {
        self.cell(parameter).map(Cell::get)
    }

    #[inline(always)]
    pub fn int(&self, parameter: Parameter) -> Option<i32> {
        self.word(parameter).map(|word| word as i32)
    }

    /// The `index`th `int` that a parameter points to.
    #[inline(always)]
    pub fn int_at(&self, parameter: Parameter, index: usize) -> Option<i32> {
        let address = self.word(parameter).filter(|&address| address != 0)?;
        // SAFETY: see the type.
        Some(unsafe { *pointer::<i32>(address).add(index) })
    }

    /// The `index`th handle that a parameter points to.
    #[inline(always)]
    pub fn handle_at(&self, parameter: Parameter, index: usize, sort: Sort) -> Option<usize> {
        // SAFETY: see the type.
        self.word(parameter).map(|address| unsafe { self.mpi.handle_at(address, index, sort) })
    }

    /// The `index`th request or message that a parameter points to, if it is one of its own.
    #[inline(always)]
    pub fn request_at(&self, parameter: Parameter, index: usize) -> Option<usize> {
        self.handle_at(parameter, index, Sort::Comm).filter(|&handle| !self.mpi.is_idle(handle))
    }

    #[inline(always)]
    pub fn has(&self, side: Side) -> bool {
        self.call().has(side.datatype)
    }

    #[inline(always)]
    pub fn is_in_place(&self, side: Side) -> bool {
        self.word(side.buffer) == Some(self.mpi.constants.in_place)
    }

    /// The bytes of one side, or where it has a count for each rank, of the `index`th.
    #[inline(always)]
    pub fn bytes(&self, side: Side, index: usize) -> u64 {
        let datatype = self.handle_at(side.datatypes, index, Sort::Comm);
        let Some(datatype) = datatype.or(self.word(side.datatype)) else { return 0 };
        self.mpi.bytes(self.count(side, index), datatype)
    }

    /// The bytes of one side for so many ranks.
    pub fn bytes_for(&self, side: Side, ranks: usize) -> u64 {
        match self.word(side.datatype) {
            Some(datatype) if self.call().has(side.counts) => {
                let counts = (0..ranks).map(|index| self.count(side, index));
                self.mpi.bytes(counts.fold(0, i64::saturating_add), datatype)
            }
            Some(_) if ranks > 0 => self.bytes(side, 0).saturating_mul(ranks as u64),
            _ => (0..ranks).map(|index| self.bytes(side, index)).fold(0, u64::saturating_add),
        }
    }

    #[inline(always)]
    fn count(&self, side: Side, index: usize) -> i64 {
        match (self.word(side.count), self.int(Parameter::Partitions), self.word(side.counts)) {
            (Some(count), Some(partitions), _) => (count as i64).saturating_mul(partitions.into()),
            (Some(count), ..) if self.is_large => count as i64,
            (Some(count), ..) => (count as i32).into(),
            // SAFETY: see the type.
            (.., Some(counts @ 1..)) if self.is_large => unsafe {
                *pointer::<i64>(counts).add(index)
            },
            (.., Some(_)) => self.int_at(side.counts, index).unwrap_or(0).into(),
            // The atomic operations move one item.
            _ => 1,
        }
    }
}
