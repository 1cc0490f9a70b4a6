//! What needs assembly: thread-local words that cost one load, and entry points that know their
//! caller and have a symbol version.

use core::cell::Cell;

/// The agent's thread-local words. They use the initial-exec model, which never allocates.
#[repr(C)]
pub struct Local {
    /// The return address of the latest call to an exported function.
    pub caller: Cell<usize>,
    /// The outlined function of a region that libomp is about to report.
    pub outlined: Cell<usize>,
    /// The thread's recorder, as [`crate::recorder::Thread::current`] encodes it.
    pub thread: Cell<usize>,
    /// Whether the thread is asking the loader for a symbol.
    pub is_resolving: Cell<bool>,
    /// The skipped regions that it is in, as [`crate::recorder::is_skipping`] encodes them.
    pub skipping: Cell<u32>,
}

core::arch::global_asm!(
    ".pushsection .tbss, \"awT\", %nobits",
    ".globl paradyn_local",
    ".hidden paradyn_local",
    ".type paradyn_local, %object",
    ".balign 32",
    "paradyn_local: .zero {size}",
    ".popsection",
    size = const size_of::<Local>(),
);

/// The calling thread's words.
#[inline(always)]
pub fn local() -> &'static Local {
    let address: *const Local;
    // SAFETY: this is the ABI's sequence for the address of a thread-local. All zeros is a valid
    // `Local`, and a reference to one cannot leave its thread.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        core::arch::asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + paradyn_local@GOTTPOFF]",
            out(reg) address,
            options(pure, nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        core::arch::asm!(
            "adrp {0}, :gottprel:paradyn_local",
            "ldr {0}, [{0}, :gottprel_lo12:paradyn_local]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(pure, nomem, nostack),
        );
        &*address
    }
}

/// Starts to fetch the cache line of `value`, which another core has, to read or to write it.
#[inline(always)]
pub fn prefetch<const TO_WRITE: bool>(value: *const impl Sized) {
    macro_rules! hint {
        ($instruction:literal) => {
            // SAFETY: a prefetch changes nothing and cannot fault.
            unsafe { core::arch::asm!($instruction, in(reg) value, options(nostack, readonly)) }
        };
    }
    #[cfg(target_arch = "x86_64")]
    if TO_WRITE {
        hint!("prefetchw [{}]")
    } else {
        hint!("prefetcht0 [{}]")
    }
    #[cfg(target_arch = "aarch64")]
    if TO_WRITE { hint!("prfm pstl1keep, [{}]") } else { hint!("prfm pldl1keep, [{}]") }
}

/// Stores a register in the word of [`Local`] at a byte offset. It changes only scratch registers.
#[cfg(target_arch = "x86_64")]
macro_rules! store_local {
    (return_address, $offset:literal) => {
        concat!("mov r11, [rsp]\n", store_local!("r11", $offset))
    };
    (third_argument, $offset:literal) => {
        store_local!("rdx", $offset)
    };
    ($register:literal, $offset:literal) => {
        concat!(
            "mov r10, [rip + paradyn_local@GOTTPOFF]\n",
            concat!("mov fs:[r10 + ", $offset, "], ", $register, "\n"),
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! store_local {
    (return_address, $offset:literal) => {
        store_local!("x30", $offset)
    };
    (third_argument, $offset:literal) => {
        store_local!("x2", $offset)
    };
    ($register:literal, $offset:literal) => {
        concat!(
            "adrp x16, :gottprel:paradyn_local\n",
            "ldr x16, [x16, :gottprel_lo12:paradyn_local]\n",
            "mrs x17, tpidr_el0\n",
            "add x16, x16, x17\n",
            concat!("str ", $register, ", [x16, #", $offset, "]\n"),
        )
    };
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp {target}\n"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "b {target}\n"
    };
}

/// Jumps to the address in `{known}` or, while that is zero, to the one that `{find}` returns. All
/// integer arguments stay as they were, so the target can be variadic.
#[cfg(target_arch = "x86_64")]
macro_rules! jump_to_found {
    () => {
        "mov r11, [rip + {known}]
        test r11, r11
        jnz 2f
        .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
        push \\register
        .cfi_adjust_cfa_offset 8
        .endr
        call {find}
        mov r11, rax
        .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
        pop \\register
        .cfi_adjust_cfa_offset -8
        .endr
        2: jmp r11\n"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump_to_found {
    () => {
        "adrp x16, {known}
        ldr x16, [x16, :lo12:{known}]
        cbnz x16, 2f
        stp x29, x30, [sp, #-80]!
        .cfi_adjust_cfa_offset 80
        .cfi_rel_offset x30, 8
        stp x0, x1, [sp, #16]
        stp x2, x3, [sp, #32]
        stp x4, x5, [sp, #48]
        stp x6, x7, [sp, #64]
        bl {find}
        mov x16, x0
        ldp x0, x1, [sp, #16]
        ldp x2, x3, [sp, #32]
        ldp x4, x5, [sp, #48]
        ldp x6, x7, [sp, #64]
        ldp x29, x30, [sp], #80
        .cfi_adjust_cfa_offset -80
        .cfi_restore x30
        2: br x16\n"
    };
}

/// Defines the exported function `$name` with the assembly `$code`.
///
/// Without versions, it takes every reference to the name. With some, it takes only references to
/// exactly those, so a program built for another form of the function never reaches it.
macro_rules! entry_point {
    ($name:ident [$($version:literal)*], $code:expr, $($operands:tt)*) => {
        core::arch::global_asm!(
            ".pushsection .text.paradyn_entries, \"ax\", %progbits",
            ".balign 32",
            concat!(".globl paradyn_", stringify!($name)),
            concat!(".type paradyn_", stringify!($name), ", %function"),
            concat!("paradyn_", stringify!($name), ":"),
            ".cfi_startproc",
            $code,
            ".cfi_endproc",
            concat!(".size paradyn_", stringify!($name), ", . - paradyn_", stringify!($name)),
            ".popsection",
            $($operands)*
        );
        #[cfg(all(feature = "preload", not(test)))]
        core::arch::global_asm!(entry_point!(@names $name $($version)*));
    };
    (@names $name:ident) => {
        concat!(
            concat!(".globl ", stringify!($name), "\n"),
            concat!(".set ", stringify!($name), ", paradyn_", stringify!($name)),
        )
    };
    (@names $name:ident $($version:literal)+) => {
        concat!($(".symver paradyn_", stringify!($name), ", ", stringify!($name), "@", $version, "\n",)+)
    };
}

/// Exports `$target` as `$name`. It finds its return address in [`Local::caller`].
macro_rules! export {
    ($name:ident $versions:tt => $target:path) => {
        entry_point!(
            $name $versions,
            concat!(store_local!(return_address, 0), jump!()),
            target = sym $target
        );
    };
}
