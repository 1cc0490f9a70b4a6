//! The resource trees, which grow as the program runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::suggest::{self, Suggestions};
use crate::{Focus, Path, Tree};

/// A resource's place in one [`Resources`]. Only the roots have the same id in every table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(pub u32);

impl ResourceId {
    /// The root of `tree`.
    pub const fn root(tree: Tree) -> Self {
        Self(tree as u32)
    }
}

/// A node of a resource tree.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its name among its siblings.
    pub name: Arc<str>,
    /// Its parent; a root has none.
    pub parent: Option<ResourceId>,
    /// Its tree.
    pub tree: Tree,
    /// How many steps below the root it is.
    pub depth: usize,
    /// Whether it has ended. It keeps its data.
    pub retired: bool,
    children: BTreeMap<Arc<str>, ResourceId>,
}

/// All the trees. Ids count up from the roots, and a parent's is lower than its children's.
#[derive(Clone, Debug)]
pub struct Resources(Vec<Resource>);

impl Default for Resources {
    fn default() -> Self {
        let root = |&tree: &Tree| Resource {
            name: tree.to_string().into(),
            parent: None,
            tree,
            depth: 0,
            retired: false,
            children: BTreeMap::new(),
        };
        Self(Tree::ALL.iter().map(root).collect())
    }
}

impl Resources {
    /// How many resources there are, roots included; also the id that the next one gets.
    pub fn count(&self) -> u32 {
        self.0.len() as u32
    }

    /// The resource `id`, if this table has it.
    pub fn get(&self, id: ResourceId) -> Option<&Resource> {
        self.0.get(id.0 as usize)
    }

    /// The child of `parent` called `name`, which is added if it is new.
    pub fn intern(&mut self, parent: ResourceId, name: &str) -> ResourceId {
        let name = if name.is_empty() { "[unnamed]" } else { name };
        if let Some(&known) = self[parent].children.get(name) {
            return known;
        }
        let (id, name) = (ResourceId(self.count()), Arc::<str>::from(name));
        let above = &mut self.0[parent.0 as usize];
        above.children.insert(name.clone(), id);
        let (tree, depth, children) = (above.tree, above.depth + 1, BTreeMap::new());
        self.0.push(Resource { name, parent: Some(parent), tree, depth, retired: false, children });
        id
    }

    /// Marks `id` as ended, or as back again.
    pub fn set_retired(&mut self, id: ResourceId, retired: bool) {
        self.0[id.0 as usize].retired = retired;
    }

    /// The children of `id`, by name.
    pub fn children(&self, id: ResourceId) -> impl ExactSizeIterator<Item = ResourceId> {
        self[id].children.values().copied()
    }

    /// `id` and then its ancestors, up to but without the root.
    pub fn lineage(&self, id: ResourceId) -> impl Iterator<Item = ResourceId> {
        std::iter::successors(Some(id), |&id| self[id].parent).take(self[id].depth)
    }

    /// The path that names exactly `id`.
    pub fn path(&self, id: ResourceId) -> Path {
        let mut path = Path::literal(self[id].tree, self.lineage(id).map(|id| &*self[id].name));
        path.segments.reverse();
        path
    }

    /// Whether `id` matches `path` or lies below a resource that does.
    pub fn is_within(&self, id: ResourceId, path: &Path) -> bool {
        let Some(extra) = self[id].depth.checked_sub(path.depth()) else { return false };
        let mut steps = self.lineage(id).skip(extra).zip((0..path.depth()).rev());
        self[id].tree == path.tree
            && steps.all(|(id, index)| path.step_matches(index, &self[id].name))
    }

    /// The resources that match `path`.
    pub fn matching(&self, path: &Path) -> Vec<ResourceId> {
        let mut found = vec![ResourceId::root(path.tree)];
        for (index, segment) in path.segments.iter().enumerate() {
            found = match segment.as_literal().filter(|_| !path.takes_short_name(index)) {
                Some(name) => {
                    found.iter().filter_map(|&id| self[id].children.get(name)).copied().collect()
                }
                None => (found.iter().flat_map(|&id| self.children(id)))
                    .filter(|&id| path.step_matches(index, &self[id].name))
                    .collect(),
            };
        }
        found
    }

    /// The first path of `focus` that matches no resource.
    pub fn absent<'a>(&self, focus: &'a Focus) -> Option<&'a Path> {
        focus.paths().iter().find(|path| self.matching(path).is_empty())
    }

    /// The resources that a person may have meant by `path`, which matches none.
    pub fn nearest(&self, path: &Path) -> Suggestions {
        let wanted = path.segments.last().map(|segment| segment.text()).unwrap_or_default();
        // Functions are named without their parameters.
        let wanted = wanted.split_once('(').map_or(&*wanted, |(name, _)| name);
        let in_tree = (0..self.count()).map(ResourceId).filter(|&id| self[id].tree == path.tree);
        let named = in_tree.filter(|&id| self[id].depth > 0).map(|id| (&*self[id].name, id));
        let best = suggest::rank(wanted, named);
        Suggestions(best.into_iter().map(|id| self.path(id).to_string()).collect())
    }
}

impl std::ops::Index<ResourceId> for Resources {
    type Output = Resource;
    fn index(&self, id: ResourceId) -> &Resource {
        &self.0[id.0 as usize]
    }
}
