//! Names for tasks and regions that can outlive them.

use super::pool::ID_BITS;
use crate::word::Word;

const EPOCH_BITS: u32 = 6;
const LIVES_SHIFT: u32 = ID_BITS + EPOCH_BITS;

/// A task or a region, for the caller to keep and hand back. A stale one is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token(pub u64);

impl Token {
    /// Nothing that is tracked; where a task is expected, the thread's implicit task.
    pub const NONE: Self = Self(0);
    /// How many of its low bits are in use.
    pub const BITS: u32 = 38;

    /// Its object's number in the pool.
    pub(super) fn id(self) -> u32 {
        (self.0 % (1 << ID_BITS)) as u32
    }
}

/// From the low bits up: an object's number, the heap's epoch, and how many lives the object has
/// had. Between lives it keeps only the last. Its token is as much of this as fits.
#[repr(transparent)]
pub(super) struct Identity(Word);

impl Identity {
    pub(super) fn token(&self) -> Token {
        Token(self.unique() % (1 << Token::BITS))
    }

    /// A number that, unlike the token, no later object has.
    pub(super) fn unique(&self) -> u64 {
        self.0.get()
    }

    pub(super) fn renew(&self, id: u32, epoch: u64) {
        let lives = (self.0.get() >> LIVES_SHIFT) + 1;
        self.0.set(lives << LIVES_SHIFT | (epoch % (1 << EPOCH_BITS)) << ID_BITS | u64::from(id));
    }

    pub(super) fn retire(&self) {
        self.0.set(self.0.get() >> LIVES_SHIFT << LIVES_SHIFT);
    }

    pub(super) fn is_retired(&self) -> bool {
        self.token().id() == 0
    }

    pub(super) fn is(&self, token: Token, epoch: u64) -> bool {
        self.token() == token && (token.0 >> ID_BITS ^ epoch).is_multiple_of(1 << EPOCH_BITS)
    }
}
