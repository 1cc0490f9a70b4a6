//! Reading the stack of a blocked thread.

use std::sync::Arc;
use std::time::Duration;

use paradyn_symbols::{Address, AddressSpace, Binaries, Registers, Stack, StackCopy, unwind};
use rustc_hash::FxHashMap;

use super::probe::{Call, Layout};
use crate::sources::stacks::Task;

/// Allocating memory changes a layout too, so mappings are read again at most this often unless a
/// stack leads outside them.
const MAPPINGS_LAST: Duration = Duration::from_millis(500);

pub struct Locator {
    binaries: Arc<Binaries>,
    processes: FxHashMap<u32, Mappings>,
    copy: Vec<u8>,
    copied: usize,
}

struct Mappings {
    space: AddressSpace,
    layout: Layout,
    read_at: Duration,
}

impl Locator {
    pub fn new(binaries: Arc<Binaries>) -> Self {
        Self { binaries, processes: FxHashMap::default(), copy: Vec::new(), copied: 0 }
    }

    pub fn retain(&mut self, is_alive: impl Fn(u32) -> bool) {
        self.processes.retain(|&pid, _| is_alive(pid));
    }

    /// Copies the top of a stack. This is apart from unwinding because the thread can wake at any
    /// moment.
    #[allow(unsafe_code)]
    pub fn copy(&mut self, task: Task, call: Call, bytes: usize) {
        self.copy.resize(bytes, 0);
        let local = libc::iovec { iov_base: self.copy.as_mut_ptr().cast(), iov_len: bytes };
        let remote = libc::iovec { iov_base: call.sp as *mut _, iov_len: bytes };
        // SAFETY: `local` describes a buffer that we own, and `remote` is never dereferenced here.
        // The call stops early at the end of the stack.
        let copied = unsafe { libc::process_vm_readv(task.tid as i32, &local, 1, &remote, 1, 0) };
        self.copied = copied.try_into().unwrap_or(0);
    }

    /// The calls from `call` outwards, for a copy that could not be unwound as far as that. Its
    /// return address is searched for, and trusted if it leads to the start of the thread.
    pub fn resume(&self, task: Task, sp: u64, call: &Address) -> Option<Stack> {
        let space = &self.processes.get(&task.pid)?.space;
        let bytes = &self.copy[..self.copied];
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).enumerate();
        // Callees can hold copies of it, so the outermost comes first.
        let is_it =
            |&(_, word): &(_, u64)| space.locate(word.wrapping_sub(1)).as_ref() == Some(call);
        words.rev().filter(is_it).find_map(|(index, word)| {
            let (mut stack, above) = (Stack::default(), sp + 8 * (index as u64 + 1));
            let mut copy = StackCopy { start: sp, bytes };
            unwind(space, Registers::new(word - 1, above), &mut copy, &mut stack);
            stack.complete.then_some(stack)
        })
    }

    /// Unwinds the last copy. The result is empty if nothing could be copied.
    pub fn unwind(&mut self, task: Task, call: Call, layout: Layout, now: Duration) -> Stack {
        let mut stack = Stack::default();
        if self.copied == 0 {
            return stack;
        }
        let mut copy = StackCopy { start: call.sp, bytes: &self.copy[..self.copied] };
        let mut walk = |space: &AddressSpace, stack: &mut Stack| {
            unwind(space, Registers::new(call.pc, call.sp), &mut copy, stack);
        };
        if let Some(known) = self.processes.get(&task.pid)
            && known.layout.program == layout.program
        {
            walk(&known.space, &mut stack);
            if known.layout == layout || (stack.complete && now < known.read_at + MAPPINGS_LAST) {
                return stack;
            }
        }
        let space = AddressSpace::of_process(&self.binaries, task.tid).unwrap_or_default();
        walk(&space, &mut stack);
        self.processes.insert(task.pid, Mappings { space, layout, read_at: now });
        stack
    }
}
