//! Recovering the frame pointer of a blocked x86-64 thread.
//!
//! `/proc` gives no frame pointer, yet the tables of a function that keeps one depend on it. The
//! prologue tells how far above the stack pointer it is. That fails after `alloca`, so the result
//! counts only if it leads to an address just after a call.

/// How far into a function the prologue is looked for, in bytes.
pub(super) const PROLOGUE: u64 = 96;

/// The bytes that the start of a function reserves for its variables.
pub(super) fn reserved_by(prologue: &[u8]) -> u64 {
    let reservation = (0..prologue.len()).find_map(|at| match prologue[at..] {
        // sub $imm8,%rsp; add $-128,%rsp; sub $imm32,%rsp
        [0x48, 0x83, 0xec, size, ..] => Some(u64::from(size)),
        [0x48, 0x83, 0xc4, 0x80, ..] => Some(128),
        [0x48, 0x81, 0xec, a, b, c, d, ..] => Some(u32::from_le_bytes([a, b, c, d]).into()),
        _ => None,
    });
    reservation.unwrap_or(0)
}

/// Whether the last instruction in `code` is a call, direct or indirect.
pub(super) fn ends_with_call(code: [u8; 7]) -> bool {
    let is_indirect = |length: usize| {
        let [0xff, form, ..] = code[code.len() - length..] else { return false };
        let (mode, operation, base) = (form >> 6, form >> 3 & 7, form & 7);
        let index = usize::from(mode != 3 && base == 4);
        let displacement = match (mode, base) {
            (1, _) => 1,
            (2, _) | (0, 5) => 4,
            _ => 0,
        };
        operation == 2 && length == 2 + index + displacement
    };
    code[2] == 0xe8 || (2..=code.len()).any(is_indirect)
}
