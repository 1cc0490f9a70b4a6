//! From an address in a running program to its binary, function, file and line, and from a copy of
//! a stack to the chain of calls, without frame pointers.
//!
//! An [`AddressSpace`] follows the executable mappings of one process and turns a virtual address
//! into an [`Address`], which means the same in every process. [`Address::frames`] names it, and
//! [`unwind`] finds its callers.
//!
//! Nothing is parsed until an address needs it, a file is parsed once for all the processes that
//! share a [`Binaries`], and an address is resolved once. No other program is run. Whatever cannot
//! be known is left out, so the lookups have no errors: a name is right or absent.

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("only x86-64 and aarch64 are supported");

mod binaries;
mod binary;
mod debug_file;
mod dwarf;
mod elf;
mod frame;
mod image;
mod mapping;
mod names;
mod plt;
mod resolver;
mod shelf;
mod space;
mod strings;
mod symbol_table;
mod truncation;
mod unwind;

pub use binaries::{Binaries, DEBUG_ROOT};
pub use binary::{Address, Binary};
pub use dwarf::source_files;
pub use frame::{Frame, SourceLine};
pub use mapping::Mapping;
pub use shelf::Shelf;
pub use space::AddressSpace;
pub use strings::has_string;
pub use truncation::guarded;
pub use unwind::{Memory, Registers, Stack, StackCopy, unwind};
