//! The daemon's resources, and which of them the front end has yet to hear of.

use std::ops::Deref;

use paradyn_model::batch::NewResource;
use paradyn_model::{Focus, ResourceId, Resources, Segment, Tree};
use rustc_hash::FxHashSet;

/// Stands for every resource that a full tree had no room for.
pub const OTHER: &str = "[other]";
/// Stands for tasks, or the ends of tasks, that no reading saw.
pub const EXITED: &str = "[exited]";
/// Stands for whatever could not be placed.
pub const UNKNOWN: &str = "[unknown]";
/// The most resources in one tree. Past that, each parent gets at most one more child.
const TREE_LIMIT: usize = 100_000;

/// All the resource trees. Ids are never reused, so sources may keep them.
#[derive(Debug)]
pub struct Registry {
    resources: Resources,
    /// By tree.
    sizes: [usize; Tree::ALL.len()],
    /// The first id that has not been announced.
    announced: u32,
    newly_retired: Vec<ResourceId>,
    /// Whether the job has a launcher or ranks.
    pub(crate) is_parallel: bool,
    /// The launchers, shells and helper commands, which such a job's figures leave out.
    pub(crate) aside: FxHashSet<ResourceId>,
}

impl Default for Registry {
    fn default() -> Self {
        let resources = Resources::default();
        let announced = resources.count();
        let (sizes, newly_retired, is_parallel, aside) = Default::default();
        Self { resources, sizes, announced, newly_retired, is_parallel, aside }
    }
}

impl Registry {
    /// The child of `parent` called `name`, which is added if it is new. If the tree is full, it
    /// is `parent`'s [`OTHER`] instead, below which nothing is added.
    pub fn intern(&mut self, parent: ResourceId, name: &str) -> ResourceId {
        let tree = self.resources[parent].tree as usize;
        let is_full = self.sizes[tree] >= TREE_LIMIT;
        if is_full && &*self.resources[parent].name == OTHER {
            return parent;
        }
        let name = if is_full && self.child(parent, name).is_none() { OTHER } else { name };
        let before = self.resources.count();
        let id = self.resources.intern(parent, name);
        self.sizes[tree] += (self.resources.count() - before) as usize;
        id
    }

    /// The child of `parent` called `name`, if there is one.
    pub fn child(&self, parent: ResourceId, name: &str) -> Option<ResourceId> {
        let mut path = self.resources.path(parent);
        path.segments.push(Segment::literal(name));
        self.resources.matching(&path).pop()
    }

    /// Marks `id` as ended.
    pub fn retire(&mut self, id: ResourceId) {
        if !self.resources[id].retired {
            self.resources.set_retired(id, true);
            self.newly_retired.push(id);
        }
    }

    /// Whether `id` lies within what `focus` takes of its tree. A task that is aside does only if
    /// the focus names processes.
    pub fn is_in_focus(&self, id: ResourceId, focus: &Focus) -> bool {
        let path = focus.path(self.resources[id].tree);
        path.is_none_or(|path| self.resources.is_within(id, path))
            && (path.is_some_and(|path| path.depth() > 1) || !self.is_aside(id))
    }

    /// Whether `id` is a process, or a thread of one, that is only around a parallel program. What
    /// no process explains is that too.
    pub fn is_aside(&self, id: ResourceId) -> bool {
        let is_process = |&id: &ResourceId| self.resources[id].depth == 2;
        self.is_parallel
            && self.resources[id].tree == Tree::Machine
            && (self.resources.lineage(id).find(is_process))
                .is_some_and(|id| self.aside.contains(&id) || &*self.resources[id].name == EXITED)
    }

    /// `ids` and their ancestors below the roots, each once.
    pub fn lineages(&self, ids: impl IntoIterator<Item = ResourceId>) -> Vec<ResourceId> {
        let mut all: Vec<_> = ids.into_iter().flat_map(|id| self.resources.lineage(id)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// How many resources `tree` has below its root.
    pub fn size(&self, tree: Tree) -> usize {
        self.sizes[tree as usize]
    }

    /// The oldest resource that has not been announced, which now counts as announced.
    pub(crate) fn next_new(&mut self) -> Option<NewResource> {
        let id = ResourceId(self.announced);
        let resource = self.resources.get(id)?;
        self.announced += 1;
        Some(NewResource { id, parent: resource.parent?, name: resource.name.to_string() })
    }

    pub(crate) fn take_retired(&mut self) -> Vec<ResourceId> {
        std::mem::take(&mut self.newly_retired)
    }

    /// For a new front end, which has heard of nothing.
    pub(crate) fn announce_afresh(&mut self) {
        self.announced = Tree::ALL.len() as u32;
        let all = (0..self.resources.count()).map(ResourceId);
        self.newly_retired = all.filter(|&id| self.resources[id].retired).collect();
    }
}

impl Deref for Registry {
    type Target = Resources;
    fn deref(&self) -> &Resources {
        &self.resources
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tree_keeps_its_names_and_gathers_new_ones_under_other() {
        let (mut registry, code) = (Registry::default(), ResourceId::root(Tree::Code));
        let ids: Vec<_> = (0..TREE_LIMIT).map(|n| registry.intern(code, &n.to_string())).collect();
        let other = registry.intern(code, "late");
        assert_eq!(&*registry[other].name, OTHER);
        assert_eq!(registry.intern(code, "later"), other);
        assert_eq!(registry.intern(other, "below"), other);
        assert_eq!(registry.intern(code, "7"), ids[7]);
        let host = registry.intern(ResourceId::root(Tree::Machine), "node");
        assert_eq!(&*registry[host].name, "node");
    }
}
