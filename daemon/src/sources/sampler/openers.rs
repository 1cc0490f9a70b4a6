//! Continuing a worker's stack into the code that opened its region.
//!
//! The agent unwinds nothing. The thread that opens a region works in it too, so its own samples
//! show the callers, and a worker's sample takes those that are nearest in time.

#![allow(clippy::mutable_key_type, reason = "an address is hashed by identity, not by its caches")]

use paradyn_model::Nanos;
use paradyn_symbols::{Address, Stack};
use rustc_hash::FxHashMap;

use crate::binaries::Owner;

/// Callers that were seen further away in time than this may belong to another call.
const NEAR: Nanos = Nanos::from_millis(30);
/// With more forks than this, all are forgotten.
const KEPT: usize = 1 << 14;

/// For each process and each call that opens a region, the stacks from that call outwards, each
/// with its time, oldest first.
#[derive(Default)]
pub struct Openers(FxHashMap<(u32, Address), Vec<(Nanos, Stack)>>);

impl Openers {
    /// Learns from a stack of process `pid` that lies in the regions that `forks` open.
    pub fn note(&mut self, pid: u32, time: Nanos, stack: &Stack, forks: &[Address]) {
        for fork in forks {
            let Some(at) = stack.addresses.iter().position(|call| call == fork) else { continue };
            let callers = Stack { addresses: stack.addresses[at..].to_vec(), ..*stack };
            let seen = self.0.entry((pid, fork.clone())).or_default();
            seen.insert(seen.partition_point(|&(earlier, _)| earlier <= time), (time, callers));
        }
    }

    /// Whether the innermost fork that `stack` lacks has been seen at about `time`.
    pub fn is_ready_for(&self, pid: u32, time: Nanos, stack: &Stack, forks: &[Address]) -> bool {
        let lacking = forks.iter().find(|fork| !stack.addresses.contains(fork));
        let is_near = |(seen, _): &(Nanos, Stack)| seen.0.abs_diff(time.0) <= NEAR.0;
        lacking.is_none_or(|fork| self.nearest(pid, time, fork).is_some_and(is_near))
    }

    /// Puts the openers' callers in place of the start of a worker's thread. `forks` come innermost
    /// first. Where no callers are known, the stack ends at the fork and counts as truncated.
    pub fn extend(&self, pid: u32, time: Nanos, stack: &mut Stack, forks: &[Address]) {
        for fork in forks {
            if !stack.complete || stack.addresses.contains(fork) {
                continue;
            }
            let is_start = |call: &mut Address| Owner::of(call.binary().name()) == Owner::Language;
            while stack.addresses.len() > 1 && stack.addresses.pop_if(is_start).is_some() {}
            match self.nearest(pid, time, fork) {
                Some((_, callers)) => {
                    stack.addresses.extend_from_slice(&callers.addresses);
                    stack.complete = callers.complete;
                }
                None => {
                    stack.addresses.push(fork.clone());
                    stack.complete = false;
                }
            }
        }
    }

    /// Keeps only the latest callers of each fork.
    pub fn thin(&mut self) {
        if self.0.len() > KEPT {
            self.0.clear();
        }
        self.0.values_mut().for_each(|seen| drop(seen.drain(..seen.len() - 1)));
    }

    fn nearest(&self, pid: u32, time: Nanos, fork: &Address) -> Option<&(Nanos, Stack)> {
        let seen = self.0.get(&(pid, fork.clone()))?;
        let after = seen.partition_point(|&(earlier, _)| earlier <= time);
        let around = seen[after.saturating_sub(1)..].iter().take(2);
        around.min_by_key(|(seen, _)| seen.0.abs_diff(time.0))
    }
}
