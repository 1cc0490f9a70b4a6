//! The call tree, `/Calls`.

use paradyn_model::{ResourceId, Tree};
use rustc_hash::FxHashMap;

use super::places::Place;
use super::{TRUNCATED, UNKNOWN};
use crate::registry::{OTHER, Registry};

/// A deeper stack keeps its innermost frames, and counts as truncated.
const MAX_DEPTH: usize = 128;
/// In a tree of this size a new callee becomes its caller's `[other]`.
const MAX_NODES: usize = 20_000;

/// The node for each caller's node and function under `/Code`.
#[derive(Default)]
pub(super) struct CallTree(FxHashMap<(ResourceId, ResourceId), ResourceId>);

impl CallTree {
    /// The node of the first of `frames`, which come innermost first.
    pub fn node(
        &mut self,
        frames: &[Place],
        complete: bool,
        registry: &mut Registry,
    ) -> ResourceId {
        let mut node = ResourceId::root(Tree::Calls);
        if frames.is_empty() {
            return registry.intern(node, UNKNOWN);
        }
        if !complete || frames.len() > MAX_DEPTH {
            node = registry.intern(node, TRUNCATED);
        }
        let mut caller = None;
        for place in frames.iter().take(MAX_DEPTH).rev() {
            // A function that calls a piece of itself makes no call in the source.
            if caller.replace(place.function) == Some(place.function) && place.outlined {
                continue;
            }
            match self.callee(node, place.function, registry) {
                Some(callee) => node = callee,
                None => return registry.intern(node, OTHER),
            }
        }
        node
    }

    /// `None` if it is new and the tree is full.
    fn callee(
        &mut self,
        caller: ResourceId,
        function: ResourceId,
        registry: &mut Registry,
    ) -> Option<ResourceId> {
        if let Some(&known) = self.0.get(&(caller, function)) {
            return Some(known);
        }
        let name = match registry.lineage(function).nth(1) {
            Some(binary) => format!("{} ({})", registry[function].name, registry[binary].name),
            None => registry[function].name.to_string(),
        };
        let callee = match registry.size(Tree::Calls) {
            ..MAX_NODES => registry.intern(caller, &name),
            _ => registry.child(caller, &name)?,
        };
        self.0.insert((caller, function), callee);
        Some(callee)
    }
}
