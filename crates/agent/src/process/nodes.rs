//! The process's tables of constructs, and of the binaries that they lie in.

use paradyn_shm::{Allocate, Binary, Id, Kind, Node, Text};

use super::Room;
use super::maps::{Buffers, Mapping};
use crate::{loader, sys};

const MAX_NODES: usize = 1 << 14;
const MAX_BINARIES: usize = 1024;

/// A construct as an adapter sees it.
#[derive(Clone, Copy)]
pub struct Construct<'a> {
    /// What it is.
    pub kind: Kind,
    /// The region that it is in.
    pub parent: Option<Id<Node>>,
    /// A return address, or zero.
    pub call: usize,
    /// An outlined function, or zero.
    pub body: usize,
    /// Empty, except for a user region or an MPI call.
    pub name: &'a [u8],
}

type Place = Option<(u64, Id<Binary>)>;

#[derive(Clone, Copy)]
struct Known {
    id: Id<Binary>,
    is_machinery: bool,
    /// [`loader::unloads`] when it was last seen to be mapped.
    unloads: u32,
}

struct Tables {
    /// A hash table that is at most half full.
    nodes: [Option<Id<Node>>; 2 * MAX_NODES],
    node_count: usize,
    binaries: [core::mem::MaybeUninit<Known>; MAX_BINARIES],
    binary_count: usize,
    buffers: Buffers,
}

/// The tables, in memory of their own.
pub struct Nodes(&'static mut Tables);

impl Nodes {
    pub fn new() -> Option<Self> {
        // SAFETY: the memory is new and large enough, and all zeros is a valid `Tables`.
        Some(Self(unsafe { sys::map(size_of::<Tables>())?.cast().as_mut() }))
    }

    /// Finds or makes the node of `construct`.
    pub fn intern(&mut self, room: &Room, construct: &Construct, now: u64) -> Option<Id<Node>> {
        let Construct { kind, parent, name, .. } = *construct;
        let name = &name[..name.len().min(Text::MAX)];
        let call = self.place(room, construct.call as u64, now);
        let body = self.place(room, construct.body as u64, now);
        let segment = room.segment();
        let is_same = |node: &Node| {
            (node.kind(), node.call.get(), node.body.get()) == (Some(kind), call, body)
                && node.name.bytes(segment).eq(name.iter().copied())
        };
        // Recursion must not make a node for every depth.
        if let Some((outer, _)) = segment.lineage(parent).find(|(_, node)| is_same(node)) {
            return Some(outer);
        }

        let tables = &mut *self.0;
        let address = |place: Place| place.map_or(0, |(address, _)| address);
        let key = [Id::raw(parent).into(), address(call), address(body), hash_of_name(name)];
        let mut index = key.into_iter().fold(kind as u64, mix) as usize % tables.nodes.len();
        while let Some(id) = tables.nodes[index] {
            if segment.get(id).is_some_and(|node| node.parent.get() == parent && is_same(node)) {
                return Some(id);
            }
            index = (index + 1) % tables.nodes.len();
        }
        if tables.node_count == MAX_NODES {
            return None;
        }
        let (id, node) = room.record::<Node>()?;
        node.name.set(room, name)?;
        node.parent.set(parent);
        node.call.set(call);
        node.body.set(body);
        node.init(kind, false);
        tables.nodes[index] = Some(id);
        tables.node_count += 1;
        Some(id)
    }

    fn place(&mut self, room: &Room, address: u64, now: u64) -> Place {
        let known = (address != 0).then(|| self.binary_at(room, address, now))??;
        (!known.is_machinery).then_some((address, known.id))
    }

    fn binary_at(&mut self, room: &Room, address: u64, now: u64) -> Option<Known> {
        let Tables { binaries, binary_count, buffers, .. } = &mut *self.0;
        let (segment, unloads) = (room.segment(), loader::unloads());
        // SAFETY: so many have been written.
        let all = unsafe { binaries[..*binary_count].assume_init_mut() };
        let holds = |id: Id<Binary>| segment.get(id).is_some_and(|b| b.range().contains(&address));
        if let Some(known) = all.iter().find(|known| known.unloads == unloads && holds(known.id)) {
            return Some(*known);
        }

        let mapping = Mapping::at(address, buffers)?;
        let is_same = |binary: &Binary| {
            (binary.range(), binary.inode()) == (mapping.range.clone(), mapping.inode)
                && binary.path.bytes(segment).eq(mapping.path.iter().copied())
        };
        if let Some(known) = all.iter_mut().find(|known| segment.get(known.id).is_some_and(is_same))
        {
            known.unloads = unloads;
            return Some(*known);
        }
        let free = binaries.get_mut(*binary_count)?;
        let (id, binary) = room.record::<Binary>()?;
        binary.path.set(room, mapping.path)?;
        binary.init(mapping.range.clone(), mapping.offset, mapping.inode, now);
        *binary_count += 1;
        Some(*free.write(Known { id, is_machinery: mapping.is_machinery(), unloads }))
    }
}

impl Construct<'_> {
    /// What stands for a user region's `name` where there is room for only a word.
    pub fn key_of(name: &[u8]) -> usize {
        hash_of_name(name) as usize
    }
}

fn hash_of_name(name: &[u8]) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
    name.chunks(8).map(word).fold(name.len() as u64, |hash, word| mix(mix(hash, 0), word))
}

fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}
