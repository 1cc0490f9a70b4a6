//! The way from one instruction to its caller, in a form that needs the binary no more.

use gimli::{
    CfaRule, CommonInformationEntry, Encoding, EvaluationResult, Location, Register, RegisterRule,
    UnwindExpression, UnwindSection, UnwindTableRow, Value,
};

use super::Memory;
use super::registers::{FP, Registers, SP};
use crate::elf::{Reader, reader};

/// Bounds an expression that loops.
const MAX_OPERATIONS: u32 = 256;

/// One row of an unwind table. The *frame address* is the caller's stack pointer at the call.
pub(crate) struct Step {
    frame_address: FrameAddress,
    /// A register that is not listed keeps its value.
    restore: Vec<(Register, Restore)>,
    return_address: Register,
    signal_frame: bool,
    /// Bytes from the stack pointer to the frame pointer, by the function's prologue.
    pub(super) frame_size: Option<u64>,
}

enum FrameAddress {
    Relative(Register, i64),
    Computed(Expression),
}

enum Restore {
    Lost,
    SavedAt(i64),
    SavedAtComputed(Expression),
    Relative(i64),
    Computed(Expression),
    Moved(Register),
}

struct Expression(Box<[u8]>, Encoding);

impl Step {
    pub(super) fn new<'a>(
        section: &impl UnwindSection<Reader<'a>>,
        common: &CommonInformationEntry<Reader<'a>>,
        row: &UnwindTableRow<usize>,
    ) -> Option<Self> {
        let copy = |expression: &UnwindExpression<usize>| {
            Some(Expression(expression.get(section).ok()?.0.slice().into(), common.encoding()))
        };
        let mut restore = Vec::new();
        for (register, rule) in row.registers() {
            let how = match rule {
                RegisterRule::SameValue => continue,
                RegisterRule::Offset(offset) => Restore::SavedAt(*offset),
                RegisterRule::Expression(place) => Restore::SavedAtComputed(copy(place)?),
                RegisterRule::ValOffset(offset) => Restore::Relative(*offset),
                RegisterRule::ValExpression(value) => Restore::Computed(copy(value)?),
                RegisterRule::Register(other) => Restore::Moved(*other),
                _ => Restore::Lost,
            };
            restore.push((*register, how));
        }
        Some(Self {
            frame_address: match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => {
                    FrameAddress::Relative(*register, *offset)
                }
                CfaRule::Expression(value) => FrameAddress::Computed(copy(value)?),
            },
            restore,
            return_address: common.return_address_register(),
            signal_frame: common.is_signal_trampoline(),
            frame_size: None,
        })
    }

    pub(super) fn is_outermost(&self) -> bool {
        let mut rules = self.restore.iter();
        rules
            .any(|(register, how)| *register == self.return_address && matches!(how, Restore::Lost))
    }

    pub(super) fn is_signal_frame(&self) -> bool {
        self.signal_frame
    }

    /// In a frame that hangs on the frame pointer, the bytes of registers saved below that.
    pub(super) fn saved_below_frame_pointer(&self) -> Option<u64> {
        let FrameAddress::Relative(FP, above) = self.frame_address else { return None };
        let offsets = self.restore.iter().filter_map(|(_, how)| match how {
            Restore::SavedAt(offset) => Some(*offset),
            _ => None,
        });
        offsets.min()?.checked_add(above)?.checked_neg()?.try_into().ok()
    }

    /// Fills in a frame pointer that is needed and unknown, and says whether it did.
    pub(super) fn guess_frame_pointer(&self, registers: &mut Registers) -> bool {
        let size = self.frame_size.filter(|_| registers.get(FP).is_none());
        size.inspect(|&size| registers.set(FP, registers.sp().checked_add(size))).is_some()
    }

    /// The caller's registers.
    pub(super) fn apply(&self, callee: &Registers, memory: &mut impl Memory) -> Option<Registers> {
        let frame = match &self.frame_address {
            FrameAddress::Relative(base, offset) => callee.get(*base)?.checked_add_signed(*offset),
            FrameAddress::Computed(value) => value.evaluate(None, callee, memory),
        }?;
        let mut caller = *callee;
        caller.set(SP, Some(frame));
        for (register, how) in &self.restore {
            let value = match how {
                Restore::Lost => None,
                // Tables do not follow an epilogue: what lies below the stack is already popped.
                Restore::SavedAt(offset) => match frame.wrapping_add_signed(*offset) {
                    place if place < callee.sp() => continue,
                    place => memory.word(place),
                },
                Restore::SavedAtComputed(place) => {
                    place.evaluate(Some(frame), callee, memory).and_then(|place| memory.word(place))
                }
                Restore::Relative(offset) => frame.checked_add_signed(*offset),
                Restore::Computed(value) => value.evaluate(Some(frame), callee, memory),
                Restore::Moved(other) => callee.get(*other),
            };
            caller.set(*register, value);
        }
        caller.set_pc(caller.get(self.return_address)?);
        // A signal handler can have a stack of its own.
        let advanced =
            caller.sp() > callee.sp() || (caller.sp() == callee.sp() && caller.pc() != callee.pc());
        (advanced || self.signal_frame).then_some(caller)
    }
}

impl Expression {
    fn evaluate(
        &self,
        frame: Option<u64>,
        registers: &Registers,
        memory: &mut impl Memory,
    ) -> Option<u64> {
        let mut evaluation = gimli::Expression(reader(&self.0)).evaluation(self.1);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        if let Some(frame) = frame {
            evaluation.set_initial_value(frame);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(registers.get(register)?))
                }
                EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                    evaluation.resume_with_memory(Value::Generic(memory.word(address)?))
                }
                _ => return None,
            };
        }
        match evaluation.as_result().last()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}
