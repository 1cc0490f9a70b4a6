//! The addresses on which one task's children have declared dependences.
//!
//! A program can name ever new addresses without ever waiting, so each new entry pays for a look at
//! two old ones. One whose tasks have ended goes if no later task could be held up by them. If one
//! could, it goes only when it is old, and is noted so that a later use of it is not missed.

use super::forgotten::Forgotten;
use super::join::Join;
use super::pool::{Link, Ref};
use super::task::Task;
use super::{Access, Tracker};
use crate::word::Word;

/// An address is remembered for at least this many later dependences of the same creator's tasks.
pub const REMEMBERED: u64 = 1 << 16;
/// A table with no more entries than this is left alone.
const SMALL: u64 = 64;
/// Each level of the tree uses two bits of a hash that no two addresses share.
const LEVELS: u32 = 32;

/// A digital search tree, which grows and shrinks an entry at a time, and a queue of its entries.
#[repr(C)]
pub(super) struct Table {
    root: Link<Entry>,
    head: Link<Entry>,
    tail: Link<Entry>,
    /// The end of the last task that wrote to all memory, and that task's identity.
    pub(super) everything: Link<Join>,
    pub(super) everything_by: Word,
    count: Word,
    /// How many dependences have been declared.
    clock: Word,
    pub(super) forgotten: Forgotten,
}

impl Table {
    pub(super) fn clear(&self) {
        [&self.root, &self.head, &self.tail].into_iter().for_each(Link::clear);
        [&self.everything_by, &self.count, &self.clock].into_iter().for_each(|word| word.set(0));
        self.everything.clear();
        self.forgotten.clear();
    }
}

#[repr(C)]
pub(super) struct Entry {
    address: Word,
    below: [Link<Entry>; 4],
    next: Link<Entry>,
    /// The ends of the latest set of tasks that use the address, and of the set before. It holds both.
    pub(super) latest: Link<Join>,
    pub(super) earlier: Link<Join>,
    /// How the latest set uses it.
    pub(super) access: Word,
    /// The identity of the last task to declare it, and the table's clock then.
    pub(super) last_user: Word,
    last_use: Word,
    /// The longest path that may have ended here before the entry was made.
    pub(super) doubt: Word,
}

impl<'m> Tracker<'_, 'm> {
    pub(super) fn table_of(&mut self, parent: &Task) -> Option<Ref<'m, Table>> {
        if parent.table.id() == 0 {
            parent.table.set(self.allocate::<Table>().inspect(|table| table.clear())?);
        }
        self.follow(&parent.table)
    }

    pub(super) fn free_table(&mut self, table: Ref<'m, Table>) {
        while let Some(entry) = self.dequeue(&table) {
            self.free_entry(entry);
        }
        self.release(&table.everything);
        self.free(table);
    }

    /// Finds or makes the entry for `address`.
    pub(super) fn entry(
        &mut self,
        parent: &Task,
        table: &Table,
        address: u64,
    ) -> Option<Ref<'m, Entry>> {
        table.clock.add(1);
        let place = self.place(table, address);
        if let Some(entry) = self.follow(place) {
            entry.last_use.set(table.clock.get());
            return Some(entry);
        }
        let entry = self.allocate::<Entry>()?;
        entry.address.set(address);
        entry.below.iter().for_each(Link::clear);
        entry.latest.set(self.follow(&table.everything).inspect(|join| join.hold()));
        entry.earlier.clear();
        entry.access.set(Access::Write as u64);
        entry.last_user.set(0);
        entry.last_use.set(table.clock.get());
        entry.doubt.set(table.forgotten.longest(Some(address)));
        place.set(entry);
        if table.count.get() > SMALL {
            // No later child starts on a shorter path: the next chunk goes back to the loop's start.
            let origin = self.seat_of(parent).and_then(|seat| self.follow(&seat.piece.origin));
            let floor = origin.map_or(parent.path.length(), |origin| origin.length());
            self.review_oldest(table, floor);
            self.review_oldest(table, floor);
        }
        self.enqueue(table, entry);
        Some(entry)
    }

    pub(super) fn dequeue(&self, table: &Table) -> Option<Ref<'m, Entry>> {
        let entry = self.follow(&table.head).filter(|_| table.count.get() != 0)?;
        table.head.copy(&entry.next);
        table.count.set(table.count.get() - 1);
        Some(entry)
    }

    pub(super) fn free_entry(&mut self, entry: Ref<'m, Entry>) {
        self.release(&entry.latest);
        self.release(&entry.earlier);
        self.free(entry);
    }

    fn enqueue(&self, table: &Table, entry: Ref<'m, Entry>) {
        match self.follow(&table.tail).filter(|_| table.count.get() != 0) {
            Some(tail) => tail.next.set(entry),
            None => table.head.set(entry),
        }
        table.tail.set(entry);
        table.count.add(1);
    }

    fn review_oldest(&mut self, table: &Table, floor: u64) {
        let Some(entry) = self.dequeue(table) else { return };
        let Some(latest) = self.follow(&entry.latest).filter(|latest| latest.is_quiet()) else {
            return self.enqueue(table, entry);
        };
        let length = self.longest(&latest).map_or(0, |path| path.length());
        let is_old = table.clock.get().saturating_sub(entry.last_use.get()) > REMEMBERED;
        // The kept graph shows an edge even if it holds nothing up.
        if !is_old && (length > floor || latest.node.get() != 0) {
            return self.enqueue(table, entry);
        }
        if length > floor {
            table.forgotten.add(entry.address.get(), length);
        }
        self.unlink(table, entry);
        self.free_entry(entry);
    }

    /// The link that points to the entry for `address`, or would.
    fn place<'t>(&self, table: &'t Table, address: u64) -> &'t Link<Entry>
    where
        'm: 't,
    {
        let mut hash = address.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut link = &table.root;
        for _ in 0..LEVELS {
            match self.follow(link) {
                Some(entry) if entry.address.get() != address => {
                    link = &entry.get().below[(hash >> 62) as usize];
                }
                _ => break,
            }
            hash <<= 2;
        }
        link
    }

    /// Takes `entry` out of the tree. Any leaf below it may stand in its place.
    fn unlink(&self, table: &Table, entry: Ref<'m, Entry>) {
        let place = self.place(table, entry.address.get());
        let mut to_leaf = place;
        for _ in 0..LEVELS {
            let below =
                |entry: Ref<'m, Entry>| entry.get().below.iter().find(|link| link.id() != 0);
            let Some(link) = self.follow(to_leaf).and_then(below) else { break };
            to_leaf = link;
        }
        if let Some(leaf) = self.detach(to_leaf).filter(|leaf| leaf.id != entry.id) {
            leaf.below.iter().zip(&entry.below).for_each(|(to, from)| to.copy(from));
            place.set(leaf);
        }
    }
}
