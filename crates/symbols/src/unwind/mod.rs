//! Walking a stack by the unwind tables that every binary carries for exceptions.
//!
//! Where the tables end, so does the walk. Following frame pointers from there would skip or invent
//! callers in code that keeps none.

mod frame_size;
mod registers;
mod step;
mod tables;

pub use self::registers::Registers;
pub(crate) use self::step::Step;
pub(crate) use self::tables::UnwindTables;
use crate::{Address, AddressSpace};

/// Ends a walk that a damaged stack sends in circles.
const MAX_DEPTH: usize = 1024;

/// The memory of the thread being unwound.
pub trait Memory {
    /// The eight bytes at a virtual address, if they can be read.
    fn word(&mut self, address: u64) -> Option<u64>;
}

/// The top of a stack, copied at some instant.
pub struct StackCopy<'a> {
    /// The virtual address of the first byte.
    pub start: u64,
    /// As much as was copied.
    pub bytes: &'a [u8],
}

impl Memory for StackCopy<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        let at = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(u64::from_ne_bytes(*self.bytes.get(at..)?.first_chunk()?))
    }
}

/// A chain of calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stack {
    /// Innermost first. A caller's address lies inside its call instruction.
    pub addresses: Vec<Address>,
    /// Whether the last address is the thread's entry point.
    pub complete: bool,
}

/// Replaces `stack`, whose allocation is reused, with the calls that led to `registers`.
pub fn unwind(
    space: &AddressSpace,
    mut registers: Registers,
    memory: &mut impl Memory,
    stack: &mut Stack,
) {
    stack.addresses.clear();
    stack.complete = false;
    let mut next = space.locate(registers.pc());
    while let Some(address) = next.take().filter(|_| stack.addresses.len() < MAX_DEPTH) {
        let step = address.step();
        stack.addresses.push(address);
        let Some(step) = step else { return };
        if step.is_outermost() {
            stack.complete = true;
            return;
        }
        let guessed = step.guess_frame_pointer(&mut registers);
        let Some(caller) = step.apply(&registers, memory) else { return };
        // A return address can be the first byte of the next line or function. The address that a
        // signal interrupted is exact.
        next = space.locate(caller.pc().wrapping_sub(u64::from(!step.is_signal_frame())));
        if guessed {
            next = next.filter(|call| call.code_up_to().is_some_and(frame_size::ends_with_call));
        }
        registers = caller;
    }
}
