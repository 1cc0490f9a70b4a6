//! Lists of resources.

use paradyn_model::answer::{Listed, Listing};
use paradyn_model::{Path, ResourceId, Resources, Tree};

use crate::QueryError;

/// The resources that match `path`, or the roots that a focus can use, each followed by what lies
/// up to `levels` below it.
pub fn list(
    resources: &Resources,
    path: Option<&Path>,
    levels: usize,
    limit: usize,
) -> Result<Listing, QueryError> {
    let trees = Tree::ALL.iter().copied().filter(|&tree| tree != Tree::Calls);
    let tops = match path {
        Some(path) => resources.matching(path),
        None => trees.map(ResourceId::root).collect(),
    };
    if let (Some(path), []) = (path, tops.as_slice()) {
        return Err(QueryError::NoResource {
            path: path.clone(),
            nearest: resources.nearest(path),
        });
    }
    let mut to_visit: Vec<_> = tops.into_iter().rev().map(|id| (id, levels)).collect();
    let mut listed = Vec::new();
    while listed.len() < limit
        && let Some((id, levels)) = to_visit.pop()
    {
        let children: Vec<_> = resources.children(id).collect();
        let (path, retired) = (resources.path(id), resources[id].retired);
        listed.push(Listed { path, retired, children: children.len() });
        if let Some(below) = levels.checked_sub(1) {
            to_visit.extend(children.into_iter().rev().map(|child| (child, below)));
        }
    }
    Ok(Listing { resources: listed, truncated: !to_visit.is_empty() })
}
