//! The process's private memory for the live part of the graph.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Release};

use super::dependences::Tie;
use super::join::Join;
use super::pool::{Cache, Pool};
use super::regions::{Seat, Team};
use super::table::{Entry, Table};
use super::task::Task;
use crate::path::Path;
use crate::word::{Atomics, Word};

/// A type with a pool in the heap.
pub(super) trait Pooled: Atomics {
    fn pool<'h, 'm>(heap: &'h Heap<'m>) -> &'h Pool<'m, Self>;
    fn cache(caches: &mut Caches) -> &mut Cache;
}

/// Lists the pools, each with its parts in 64 of the memory.
macro_rules! pools {
    ($($name:ident: $type:ty = $parts:literal,)*) => {
        /// The live tasks, and what they still need of those that have ended.
        pub struct Heap<'m> {
            $($name: Pool<'m, $type>,)*
            /// One more than the generation that the pools belong to; zero at first.
            adopted: AtomicU64,
            /// How often the pools have been reset. Tokens and caches are good for one epoch.
            pub(super) epoch: Word,
            pub(super) last_region: LastRegion,
        }

        /// One thread's free objects.
        #[derive(Default)]
        pub(super) struct Caches {
            $($name: Cache,)*
        }

        impl<'m> Heap<'m> {
            /// A heap in `words`, which it touches from the front of each pool, as it needs them.
            pub fn new(words: &'m [AtomicU64]) -> Self {
                const { assert!(0 $(+ $parts)* == 64) };
                let (part, mut rest) = (words.len() / 64, words);
                let mut carve = |parts: usize| rest.split_off(..parts * part).unwrap_or_default();
                let zero = || Word(AtomicU64::new(0));
                Self {
                    $($name: Pool::new(carve($parts)),)*
                    adopted: AtomicU64::new(0),
                    epoch: zero(),
                    last_region: LastRegion { end: zero(), node: zero() },
                }
            }

            /// The most memory that has been in use since measuring last began.
            pub fn peak_bytes(&self) -> usize {
                0 $(+ self.$name.peak_bytes())*
            }

            fn reset_pools(&self) {
                $(self.$name.reset();)*
            }
        }

        $(
            // SAFETY: its fields are `Word`s, `Link`s and `Path`s, or arrays and structs of them.
            #[allow(unsafe_code)]
            unsafe impl Atomics for $type {}

            impl Pooled for $type {
                #[inline]
                fn pool<'h, 'm>(heap: &'h Heap<'m>) -> &'h Pool<'m, Self> {
                    &heap.$name
                }

                #[inline]
                fn cache(caches: &mut Caches) -> &mut Cache {
                    &mut caches.$name
                }
            }
        )*
    };
}

pools! {
    tasks: Task = 28,
    paths: Path = 12,
    joins: Join = 7,
    ties: Tie = 9,
    entries: Entry = 5,
    tables: Table = 1,
    teams: Team = 1,
    seats: Seat = 1,
}

/// The outermost region that ended last.
#[repr(align(64))]
pub(super) struct LastRegion {
    /// When, or zero if there is none.
    pub(super) end: Word,
    /// Its last node.
    pub(super) node: Word,
}

impl Heap<'_> {
    #[inline]
    pub(super) fn has_adopted(&self, generation: u64) -> bool {
        self.adopted.load(Acquire) == generation.wrapping_add(1).max(1)
    }

    /// Empties the heap for `generation`.
    pub(super) fn adopt(&self, generation: u64) {
        self.reset_pools();
        self.epoch.add(1);
        self.last_region.end.set(0);
        self.last_region.node.set(0);
        self.adopted.store(generation.wrapping_add(1).max(1), Release);
    }
}
