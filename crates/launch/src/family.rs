//! Who is whose child, according to `/proc`.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use procfs_core::FromRead;
use procfs_core::process::Stat;

/// Whether the kernel lists each thread's children in `/proc/PID/task/TID/children`.
pub fn kernel_lists_children() -> bool {
    static LISTS: LazyLock<bool> =
        LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
    *LISTS
}

/// The ids in `folder`, which is `/proc` or a process's `task`. Threads come in order of creation.
pub fn ids_in(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The ids in the text of a `children` file.
pub fn parse_ids(text: &[u8]) -> Vec<u32> {
    let words = str::from_utf8(text).unwrap_or_default().split_ascii_whitespace();
    words.filter_map(|word| word.parse().ok()).collect()
}

pub(crate) fn stat_of(pid: u32) -> Option<Stat> {
    Stat::from_read(fs::read(format!("/proc/{pid}/stat")).ok()?.as_slice()).ok()
}

/// The parent of process `pid`, if both exist.
pub fn parent_of(pid: u32) -> Option<u32> {
    let parent = stat_of(pid)?.ppid as u32;
    (parent != 0).then_some(parent)
}

/// The parent of process `pid`, then its parent, and so on.
pub fn ancestors_of(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(parent_of(pid), |&pid| parent_of(pid))
}

/// The descendants of process `pid`, parents first, but for those in `spare` and theirs.
pub fn descendants_of(pid: u32, spare: &[u32]) -> Vec<u32> {
    let parents = (!kernel_lists_children()).then(all_parents);
    let (mut found, mut searched) = (vec![pid], 0);
    while let Some(&pid) = found.get(searched) {
        let children =
            parents.as_ref().map_or_else(|| children_of(pid), |all| children_among(all, pid));
        found.extend(children.into_iter().filter(|child| !spare.contains(child)));
        searched += 1;
    }
    found.split_off(1)
}

/// Every process with its parent. This reads a file for each process on the machine.
pub fn all_parents() -> Vec<(u32, u32)> {
    ids_in("/proc").into_iter().filter_map(|pid| Some((pid, parent_of(pid)?))).collect()
}

/// The children of process `pid` in a list from [`all_parents`].
pub fn children_among(parents: &[(u32, u32)], pid: u32) -> Vec<u32> {
    parents.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| *child).collect()
}

/// The children of process `pid`, those that have ended but are not yet reaped included.
pub fn children_of(pid: u32) -> Vec<u32> {
    if !kernel_lists_children() {
        return children_among(&all_parents(), pid);
    }
    let listed = |tid| fs::read(format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
    ids_in(&format!("/proc/{pid}/task"))
        .into_iter()
        .flat_map(|tid| parse_ids(&listed(tid)))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_pass_over_all_processes_finds_a_child_as_the_kernels_list_does() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let me = std::process::id();
        assert!(children_of(me).contains(&child.id()));
        assert!(children_among(&all_parents(), me).contains(&child.id()));
        child.wait().unwrap();
    }
}
