//! Finds a thread's account for a construct, in a few instructions once it has met it.

use core::cell::Cell;

use paradyn_shm::{Allocate, Id, Kind, MAX_ACCOUNTS, Node, Slot};

use super::{Entry, Thread};
use crate::loader;
use crate::process::{Construct, Process};

const BITS: u32 = 13;
const LINES: usize = 1 << BITS;
const MAX_FILLED: usize = LINES / 4 * 3;

#[derive(Clone, Copy, PartialEq)]
struct Key {
    call: usize,
    body: usize,
    /// The parent above the kind; zero only in an empty line.
    tag: u32,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Line {
    call: usize,
    body: usize,
    tag: u32,
    node: Option<Id<Node>>,
    account: Option<&'static paradyn_shm::Account>,
}

type Describe<'a> = &'a dyn Fn(&dyn Fn(Construct) -> Option<Id<Node>>) -> Option<Id<Node>>;
type Others = [Entry; Kind::ALL.len()];

/// A hash table from what an adapter knows of a construct to the thread's account for it.
#[repr(C)]
pub(super) struct Ledger {
    /// [`loader::unloads`] when the lines were last emptied.
    unloads: Cell<u32>,
    filled: Cell<usize>,
    accounts: Cell<usize>,
    /// By kind, where constructs go once the tables are full.
    pub others: Others,
    lines: [Cell<Line>; LINES],
    /// Which lines are filled, so that emptying them touches no others.
    order: [Cell<u16>; MAX_FILLED],
}

impl Ledger {
    /// Opens a new slot's accounts for the rest, while there is still room.
    pub fn open_others(process: &'static Process, slot: &Slot) -> Option<Others> {
        let open = |kind| {
            let node = process.other(kind);
            Some(Entry { node, account: slot.open_account(&process.room, node, kind)? })
        };
        let mut others = [open(Kind::ALL[0])?; Kind::ALL.len()];
        for (other, kind) in others.iter_mut().zip(Kind::ALL).skip(1) {
            *other = open(kind)?;
        }
        Some(others)
    }

    /// The entry for `key`, or else the empty line where it belongs.
    #[inline(always)]
    fn search(&self, key: Key) -> Result<Entry, usize> {
        let sum = key.call ^ key.body.rotate_left(17) ^ (key.tag as usize) << 32;
        let mut index = sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BITS);
        loop {
            let Line { call, body, tag, node, account } = self.lines[index].get();
            let (Some(node), Some(account)) = (node, account) else { return Err(index) };
            if key == (Key { call, body, tag }) {
                return Ok(Entry { node, account });
            }
            index = (index + 1) % LINES;
        }
    }

    #[inline(always)]
    fn get(&self, key: Key) -> Option<Entry> {
        self.search(key).ok().filter(|_| self.unloads.get() == loader::unloads())
    }

    fn forget_unloaded(&self) {
        let unloads = loader::unloads();
        if self.unloads.replace(unloads) != unloads {
            for index in &self.order[..self.filled.take()] {
                let line = &self.lines[usize::from(index.get())];
                line.set(Line { node: None, ..line.get() });
            }
        }
    }
}

impl Thread {
    /// The entry for a construct in the present region.
    #[inline(always)]
    pub fn entry(&self, kind: Kind, call: usize, body: usize) -> Entry {
        self.ledger.get(self.key(kind, call, body)).unwrap_or_else(|| self.meet(kind, call, body))
    }

    /// The entry for a user region, whose name has the hash `key`, in the present region.
    pub(super) fn named_entry(&self, name: &[u8], key: usize) -> Entry {
        let (kind, key) = (Kind::User, self.key(Kind::User, key, 0));
        let construct = Construct { kind, parent: self.region.get(), call: 0, body: 0, name };
        let node = || self.process.node(&construct);
        self.ledger.get(key).unwrap_or_else(|| self.remember(key, kind, &node))
    }

    /// The entry for tasks that some thread has created at `node`.
    #[inline(always)]
    pub(super) fn task_entry(&self, node: Id<Node>) -> Entry {
        self.entry_at(node, Kind::Task)
    }

    /// The entry for a `node` of `kind` that any thread has met.
    #[inline(always)]
    pub(super) fn entry_at(&self, node: Id<Node>, kind: Kind) -> Entry {
        let key = Key { call: node.get() as usize, body: 0, tag: u32::MAX };
        self.ledger.get(key).unwrap_or_else(|| self.remember(key, kind, &|| Some(node)))
    }

    /// The entry for a construct at `call` in the present region, which `label` tells from others
    /// there. Only if it is new is `describe` asked to hand it over.
    #[inline(always)]
    pub fn labelled_entry(
        &self,
        kind: Kind,
        call: usize,
        label: usize,
        describe: Describe,
    ) -> Entry {
        let key = self.key(kind, call, label);
        self.ledger.get(key).unwrap_or_else(|| {
            let parent = self.region.get();
            let intern =
                |construct: Construct| self.process.node(&Construct { parent, ..construct });
            self.remember(key, kind, &|| describe(&intern))
        })
    }

    /// The account of a `kind` of which a thread has only one.
    #[inline(always)]
    pub(super) fn sole_account(&self, kind: Kind) -> &'static paradyn_shm::Account {
        self.ledger.others[kind as usize - 1].account
    }

    #[inline(always)]
    fn key(&self, kind: Kind, call: usize, body: usize) -> Key {
        Key { call, body, tag: Id::raw(self.region.get()) << 8 | kind as u32 }
    }

    #[cold]
    #[inline(never)]
    fn meet(&self, kind: Kind, call: usize, body: usize) -> Entry {
        let construct = Construct { kind, parent: self.region.get(), call, body, name: &[] };
        self.remember(self.key(kind, call, body), kind, &|| self.process.node(&construct))
    }

    #[cold]
    #[inline(never)]
    fn remember(&self, key: Key, kind: Kind, node: &dyn Fn() -> Option<Id<Node>>) -> Entry {
        let ledger = &self.ledger;
        let other = ledger.others[kind as usize - 1];
        ledger.forget_unloaded();
        if ledger.filled.get() == MAX_FILLED {
            return other;
        }
        let entry = node().and_then(|node| self.account_for(node, kind)).unwrap_or(other);
        if let (Err(index), Some(order)) =
            (ledger.search(key), ledger.order.get(ledger.filled.get()))
        {
            let (Key { call, body, tag }, Entry { node, account }) = (key, entry);
            ledger.lines[index].set(Line {
                call,
                body,
                tag,
                node: Some(node),
                account: Some(account),
            });
            order.set(index as u16);
            ledger.filled.update(|filled| filled + 1);
        }
        entry
    }

    fn account_for(&self, node: Id<Node>, kind: Kind) -> Option<Entry> {
        let (room, opened) = (&self.process.room, &self.ledger.accounts);
        let mut accounts = self.slot.accounts(room.segment()).map(|(_, account)| account);
        let account = accounts.find(|account| account.node.get() == Some(node)).or_else(|| {
            let has_room = opened.get() + Kind::ALL.len() < MAX_ACCOUNTS;
            opened.update(|opened| opened + usize::from(has_room));
            has_room.then(|| self.slot.open_account(room, node, kind))?
        })?;
        Some(Entry { node, account })
    }
}
