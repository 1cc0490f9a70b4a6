//! The executable memory of one process.

use std::io;
use std::sync::Arc;

use crate::{Address, Binaries, Binary, Mapping};

/// Which binary lies where in a process. Clone it for a fork, and start a new one for an exec.
#[derive(Clone, Default)]
pub struct AddressSpace {
    /// In order of address, and disjoint.
    regions: Vec<Region>,
}

#[derive(Clone)]
struct Region {
    start: u64,
    end: u64,
    offset: u64,
    binary: Arc<Binary>,
}

impl AddressSpace {
    /// What a process has mapped now.
    pub fn of_process(binaries: &Binaries, pid: u32) -> io::Result<Self> {
        let mut space = Self::default();
        for mapping in Mapping::of_process(pid)? {
            space.map(binaries, pid, &mapping);
        }
        Ok(space)
    }

    /// Adds a mapping of process `pid`, in place of whatever it overlaps.
    pub fn map(&mut self, binaries: &Binaries, pid: u32, mapping: &Mapping) {
        let (start, end) = (mapping.range.start, mapping.range.end);
        if start >= end {
            return;
        }
        let first = self.regions.partition_point(|region| region.end <= start);
        let last = self.regions.partition_point(|region| region.start < end);
        let overlapped = &self.regions[first..last];
        let before = (overlapped.first().filter(|old| old.start < start))
            .map(|old| Region { end: start, ..old.clone() });
        let after = overlapped.last().filter(|old| old.end > end).map(|old| Region {
            start: end,
            offset: old.offset.wrapping_add(end - old.start),
            ..old.clone()
        });
        let binary = binaries.behind(pid, mapping);
        let new = Region { start, end, offset: mapping.offset, binary };
        self.regions.splice(first..last, [before, Some(new), after].into_iter().flatten());
    }

    /// Whether nothing is mapped, as in a thread that has ended.
    pub fn is_empty(&self) -> bool {
        self.regions.is_empty()
    }

    /// The code at a virtual address, if any is mapped there.
    pub fn locate(&self, address: u64) -> Option<Address> {
        let index = self.regions.partition_point(|region| region.end <= address);
        let region = self.regions.get(index).filter(|region| region.start <= address)?;
        Some(Address::new(&region.binary, region.offset.wrapping_add(address - region.start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_mapping_replaces_only_what_it_overlaps() {
        let binaries = Binaries::default();
        let mut space = AddressSpace::default();
        for (name, inode, range) in [("/no/a", 1, 10..50), ("/no/b", 2, 60..70), ("", 0, 20..30)] {
            let mapping = Mapping { range, offset: 0, inode, name: name.into(), made_by: None };
            space.map(&binaries, 0, &mapping);
        }
        let names = [9, 19, 20, 29, 30, 50, 60].map(|at| {
            space.locate(at).map_or("-".into(), |found| found.binary().name().to_owned())
        });
        assert_eq!(names, ["-", "a", "[anonymous]", "[anonymous]", "a", "-", "b"]);
    }
}
