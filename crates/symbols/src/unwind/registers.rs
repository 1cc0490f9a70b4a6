//! The general registers, under their DWARF numbers.

use gimli::Register;

#[cfg(target_arch = "x86_64")]
mod arch {
    pub const COUNT: usize = 17;
    pub const FP: u16 = 6;
    pub const SP: u16 = 7;
    pub const PC: u16 = 16;
    /// Leaves out the flags and the segment registers.
    pub const PERF_MASK: u64 = 0xff_01ff;
    pub const PERF_ORDER: [u16; COUNT] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15];
    pub const CODE_BITS: u64 = !0;
}

#[cfg(target_arch = "aarch64")]
mod arch {
    pub const COUNT: usize = 33;
    pub const FP: u16 = 29;
    pub const SP: u16 = 31;
    pub const PC: u16 = 32;
    pub const PERF_MASK: u64 = (1 << COUNT) - 1;
    pub const PERF_ORDER: [u16; COUNT] = [
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31, 32,
    ];
    /// The rest of a return address can hold a pointer authentication code.
    pub const CODE_BITS: u64 = (1 << 48) - 1;
}

pub(super) const FP: Register = Register(arch::FP);
pub(super) const SP: Register = Register(arch::SP);

/// The registers of a thread, as far as they are known.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    values: [u64; arch::COUNT],
    known: u64,
}

impl Registers {
    /// The `sample_regs_user` of a perf event whose samples go to [`Registers::from_perf`].
    pub const PERF_MASK: u64 = arch::PERF_MASK;

    /// Only the program counter and the stack pointer, which is all that `/proc` tells.
    pub fn new(pc: u64, sp: u64) -> Self {
        let mut registers = Self { values: [0; arch::COUNT], known: 0 };
        registers.set_pc(pc);
        registers.set(SP, Some(sp));
        registers
    }

    /// From the values in a perf sample, in their order there.
    pub fn from_perf(values: impl IntoIterator<Item = u64>) -> Self {
        let mut registers = Self::new(0, 0);
        for (number, value) in arch::PERF_ORDER.into_iter().zip(values) {
            registers.set(Register(number), Some(value));
        }
        registers
    }

    /// The program counter.
    pub fn pc(&self) -> u64 {
        self.values[usize::from(arch::PC)]
    }

    /// The stack pointer.
    pub fn sp(&self) -> u64 {
        self.values[usize::from(arch::SP)]
    }

    pub(super) fn get(&self, Register(number): Register) -> Option<u64> {
        self.values.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 == 1)
    }

    /// Vector registers are ignored.
    pub(super) fn set(&mut self, Register(number): Register, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(number)) {
            *slot = value.unwrap_or_default();
            self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
        }
    }

    pub(super) fn set_pc(&mut self, pc: u64) {
        self.set(Register(arch::PC), Some(pc & arch::CODE_BITS));
    }
}
