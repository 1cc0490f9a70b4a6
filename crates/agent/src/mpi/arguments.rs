//! A call's arguments, by what they mean.

use core::cell::Cell;
use core::ptr::with_exposed_provenance as pointer;

use super::entry::Frame;
use super::library::Library;
use super::signature::{Call, Parameter, Sort};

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
pub struct Arguments {
    pub call: &'static Call,
    pub mpi: &'static Library,
    frame: Frame,
    is_large: bool,
}

impl Arguments {
    /// # Safety
    /// `frame` is that of a call of `call` in `mpi`, with counts of 64 bits if `is_large`.
    #[inline(always)]
    pub unsafe fn new(
        call: &'static Call,
        mpi: &'static Library,
        frame: Frame,
        is_large: bool,
    ) -> Self {
        Self { call, mpi, frame, is_large }
    }

    /// Calls the real function at `address`.
    #[inline(always)]
    pub fn forward(&self, address: usize) -> usize {
        // SAFETY: see `new`.
        unsafe { self.frame.forward(address, self.call.arity()) }
    }

    #[inline(always)]
    pub fn cell(&self, parameter: Parameter) -> Option<&Cell<usize>> {
        // SAFETY: see `new`.
        self.call.position(parameter).map(|index| unsafe { self.frame.argument(index) })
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
        self.call.has(side.datatype)
    }

    #[inline(always)]
    pub fn is_in_place(&self, side: Side) -> bool {
        self.word(side.buffer) == Some(self.mpi.constants.in_place)
    }

    /// The bytes of one side, or where it has a count for each rank, of the `index`th.
    #[inline(always)]
    pub fn bytes(&self, side: Side, index: usize) -> u64 {
        let datatype = self.handle_at(side.datatypes, index, Sort::Comm);
        let datatype = datatype.or(self.word(side.datatype));
        datatype.map_or(0, |datatype| self.mpi.bytes(self.count(side, index), datatype))
    }

    /// The bytes of one side for so many ranks.
    pub fn bytes_for(&self, side: Side, ranks: usize) -> u64 {
        match self.word(side.datatype) {
            Some(datatype) if self.call.has(side.counts) => {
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
