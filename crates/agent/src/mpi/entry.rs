//! The exported names. All lead to one handler, which sees a call's arguments as words and may
//! leave it to the real function as if it had never been here.

use core::cell::Cell;
use core::ops::Range;

use super::signature::Call;
use super::table::{CALLS, COUNT};
use crate::loader::function;

/// What stands before and after a function's name in each of its symbols, in the order of the
/// entry points. Fortran's are in lower case.
const FORMS: [(&str, &str); 8] = [
    ("MPI_", ""),
    ("PMPI_", ""),
    ("MPI_", "_c"),
    ("PMPI_", "_c"),
    ("mpi_", "_"),
    ("mpi_", "_f08_"),
    ("mpi_", "_f08ts_"),
    ("mpi_", "_f08ts_large_"),
];
const ENTRY_BYTES: usize = 16;

/// Defines the entry points of functions, each given by its names in C and in Fortran.
macro_rules! entry_points {
    ($($c:ident $fortran:ident)*) => {
        core::arch::global_asm!(
            ".macro paradyn_mpi_function c, f",
            r".irp name, MPI_\c, PMPI_\c, MPI_\c\()_c, PMPI_\c\()_c, mpi_\f\()_, mpi_\f\()_f08_, mpi_\f\()_f08ts_, mpi_\f\()_f08ts_large_",
            ".balign 16",
            ".if {is_exported}",
            r".globl \name",
            r".type \name, %function",
            r".size \name, 16",
            r"\name:",
            ".endif",
            go_to_handler!(),
            ".endr",
            ".endm",
            ".pushsection .text.paradyn_mpi, \"ax\", %progbits",
            ".balign 16",
            ".globl paradyn_mpi_entries",
            ".hidden paradyn_mpi_entries",
            "paradyn_mpi_entries:",
            ".cfi_startproc",
            $(concat!("paradyn_mpi_function ", stringify!($c), ", ", stringify!($fortran)),)*
            ".cfi_endproc",
            ".balign 16",
            ".type paradyn_mpi_call, %function",
            "paradyn_mpi_call:",
            ".cfi_startproc",
            call_handler!(),
            ".cfi_endproc",
            ".size paradyn_mpi_call, . - paradyn_mpi_call",
            ".popsection",
            ".purgem paradyn_mpi_function",
            is_exported = const cfg!(all(feature = "preload", not(test))) as u8,
            handler = sym super::handle,
        );
    };
}

/// Leaves an address within the entry point in a scratch register.
#[cfg(target_arch = "x86_64")]
macro_rules! go_to_handler {
    () => {
        "lea r11, [rip]\njmp paradyn_mpi_call"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! go_to_handler {
    () => {
        "adr x17, .\nb paradyn_mpi_call"
    };
}

/// Makes a [`Frame`], calls the handler, and does as its [`Outcome`] says.
#[cfg(target_arch = "x86_64")]
macro_rules! call_handler {
    () => {
        ".irp register, r9, r8, rcx, rdx, rsi, rdi, rax
        push \\register
        .cfi_adjust_cfa_offset 8
        .endr
        lea rdi, [rsp + 8]
        mov rsi, r11
        call {handler}
        test rdx, rdx
        jnz 2f
        .cfi_remember_state
        add rsp, 56
        .cfi_adjust_cfa_offset -56
        ret
        .cfi_restore_state
        2: mov r11, rdx
        .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
        pop \\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp r11"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! call_handler {
    () => {
        "stp x0, x1, [sp, #-80]!
        .cfi_adjust_cfa_offset 80
        stp x2, x3, [sp, #16]
        stp x4, x5, [sp, #32]
        stp x6, x7, [sp, #48]
        stp x29, x30, [sp, #64]
        .cfi_rel_offset x30, 72
        mov x0, sp
        mov x1, x17
        bl {handler}
        mov x16, x1
        cbz x16, 2f
        ldp x0, x1, [sp]
        ldp x2, x3, [sp, #16]
        ldp x4, x5, [sp, #32]
        ldp x6, x7, [sp, #48]
        2: ldp x29, x30, [sp, #64]
        add sp, sp, #80
        .cfi_adjust_cfa_offset -80
        .cfi_restore x30
        cbz x16, 3f
        br x16
        3: ret"
    };
}

/// How many arguments come in registers, and how many words lie between those and the rest. The
/// last of these is the return address.
const REGISTERS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const LINKAGE: usize = if cfg!(target_arch = "x86_64") { 1 } else { 2 };

unsafe extern "C" {
    safe static paradyn_mpi_entries: [u8; 0];
}

/// One exported name.
#[derive(Clone, Copy)]
pub struct Symbol(usize);

impl Symbol {
    pub const COUNT: usize = COUNT * FORMS.len();

    /// Where all entry points lie.
    #[inline(always)]
    pub fn addresses() -> Range<usize> {
        let start = (&raw const paradyn_mpi_entries).addr();
        start..start + Self::COUNT * ENTRY_BYTES
    }

    /// The one whose entry point holds `address`.
    #[inline(always)]
    pub fn at(address: usize) -> Self {
        Self((address.wrapping_sub(Self::addresses().start) / ENTRY_BYTES).min(Self::COUNT - 1))
    }

    /// Below [`Self::COUNT`].
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0
    }

    /// The same for all symbols of one function.
    #[inline(always)]
    pub fn function(self) -> usize {
        self.0 / FORMS.len()
    }

    #[inline(always)]
    pub fn call(self) -> &'static Call {
        &CALLS[self.function()]
    }

    #[inline(always)]
    pub fn is_fortran(self) -> bool {
        self.0 % FORMS.len() >= 4
    }

    /// Whether it is C's, and its counts have 64 bits.
    #[inline(always)]
    pub fn is_large(self) -> bool {
        self.0 % FORMS.len() / 2 == 1
    }

    /// Its name, followed by zeros.
    pub fn name(self) -> [u8; 48] {
        let (mut name, (prefix, suffix)) = ([0; 48], FORMS[self.0 % FORMS.len()]);
        let bytes = prefix.bytes().chain(self.call().name().iter().copied()).chain(suffix.bytes());
        name.iter_mut().zip(bytes).for_each(|(to, byte)| *to = byte);
        if self.is_fortran() {
            name.make_ascii_lowercase();
        }
        name
    }
}

/// A call's arguments and return address, on the stack. No function of the table takes a float.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Frame(*const Cell<usize>);

impl Frame {
    /// Where it lies. That of a call within this one is lower.
    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.addr()
    }

    #[inline(always)]
    pub fn caller(self) -> usize {
        // SAFETY: the entry point has laid it out so.
        unsafe { (*self.0.add(REGISTERS + LINKAGE - 1)).get() }
    }

    /// An argument, which a function may change. Of an `int`, only the low half means anything.
    ///
    /// # Safety
    /// The call has so many, or at most three fewer: the caller's own frame follows.
    #[inline(always)]
    pub unsafe fn argument<'a>(self, index: usize) -> &'a Cell<usize> {
        // SAFETY: passed on to the caller.
        unsafe { &*self.0.add(if index < REGISTERS { index } else { index + LINKAGE }) }
    }

    /// Calls the function at `address` with the first `arity` arguments, of at most 16.
    ///
    /// # Safety
    /// As for [`Self::argument`], and the function takes no more.
    #[inline(always)]
    pub unsafe fn forward(self, address: usize, arity: usize) -> usize {
        macro_rules! with {
            ($($index:literal)*) => {
                function::<unsafe extern "C" fn($(with!(@word $index)),*) -> usize>(address)(
                    $(if $index < REGISTERS || $index < arity { self.argument($index).get() } else { 0 }),*
                )
            };
            (@word $index:literal) => { usize };
        }
        // SAFETY: passed on to the caller. A function ignores the arguments that it does not take.
        unsafe {
            match arity {
                ..=6 => with!(0 1 2 3 4 5),
                7..=8 => with!(0 1 2 3 4 5 6 7),
                _ => with!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
            }
        }
    }
}

/// How the entry point goes on.
#[repr(C)]
pub struct Outcome {
    result: usize,
    jump: usize,
}

impl Outcome {
    /// It returns `result`.
    #[inline(always)]
    pub fn done(result: usize) -> Self {
        Self { result, jump: 0 }
    }

    /// It jumps to `address`, with the arguments and the return address that it came with.
    #[inline(always)]
    pub fn pass_to(address: usize) -> Self {
        Self { result: 0, jump: address }
    }
}
