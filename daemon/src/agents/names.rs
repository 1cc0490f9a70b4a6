//! From the agent's nodes to `/Region` and `/SyncObject`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use paradyn_model::{ResourceId, Tree};
use paradyn_shm::{Binary, Id, Kind, Node, Segment, Site, Text, Want};
use paradyn_symbols::{Address, AddressSpace, Binaries, Mapping};
use rustc_hash::FxHashMap;

use super::{Image, place};
use crate::binaries::{self, Owner};
use crate::clock;
use crate::registry::{OTHER, Registry, UNKNOWN};

/// Under `/Region`: what lies in no region.
pub const OUTSIDE: &str = "[outside]";
/// Under an MPI call's site: calls that have no communicator, or several.
const NO_COMMUNICATOR: &str = "[none]";
/// The most regions around a construct that are kept: the innermost, and the outermost one.
const MAX_DEPTH: usize = 64;
/// The longest name that the program can give, in bytes.
const MAX_NAME: usize = 256;
/// A cache that has this many entries starts again.
const KEPT: usize = 1 << 16;

/// A node, named.
pub struct Construct {
    /// `None` if the node has been overwritten.
    pub kind: Option<Kind>,
    /// Under `/SyncObject` for a wait or an MPI call, and otherwise under `/Region`.
    pub place: ResourceId,
    /// Its own place unless it is a wait, and then the regions around it from the inside out. For
    /// a wait in no region, [`OUTSIDE`].
    pub regions: Vec<ResourceId>,
    /// The calls that open the parallel regions among those, where they are known.
    pub forks: Vec<Address>,
    /// Whether it is a wait that MPI makes for itself, as in a thread of its own.
    pub is_mpis_own: bool,
}

impl Construct {
    /// Whether a thread that is in it waits.
    pub fn is_wait(&self) -> bool {
        self.kind.is_some_and(Kind::is_wait)
    }
}

/// What has been named of one image.
#[derive(Default)]
pub(super) struct Names {
    binaries: Option<Arc<Binaries>>,
    /// Each has one mapping, since those of unloaded libraries can overlap others.
    spaces: FxHashMap<Id<Binary>, AddressSpace>,
    constructs: FxHashMap<Id<Node>, Rc<Construct>>,
}

impl Names {
    pub fn construct(
        &mut self,
        image: &Image,
        id: Id<Node>,
        registry: &mut Registry,
    ) -> Rc<Construct> {
        if self.constructs.len().max(self.spaces.len()) >= KEPT {
            *self = Self { binaries: self.binaries.take(), ..Self::default() };
        }
        let (mut unnamed, mut around) = (Vec::new(), None);
        for (id, node) in image.segment().into_iter().flat_map(|s| s.lineage(Some(id))) {
            around = self.constructs.get(&id).cloned();
            if around.is_some() || unnamed.len() == KEPT {
                break;
            }
            unnamed.push((id, node));
        }
        for (id, node) in unnamed.into_iter().rev() {
            let named = self.name(image, node, around.as_deref(), registry);
            let named = Rc::new(named.unwrap_or_else(|| unknown(registry)));
            self.constructs.insert(id, named.clone());
            around = Some(named);
        }
        around.unwrap_or_else(|| Rc::new(unknown(registry)))
    }

    fn name(
        &mut self,
        image: &Image,
        node: &Node,
        around: Option<&Construct>,
        registry: &mut Registry,
    ) -> Option<Construct> {
        let (kind, segment) = (node.kind()?, image.segment()?);
        let body = self.locate(image, &node.body, 0);
        // After a tail call, the return address can lead back into the runtime.
        let call = (self.locate(image, &node.call, 1))
            .filter(|call| !Owner::of(call.binary().name()).is_plumbing());
        let outer = around.map(|around| registry[around.place].name.clone());
        let is_combined = around.is_some_and(|around| around.forks.first() == call.as_ref());
        let is_in_mpi = |call: &Address| Owner::of(call.binary().name()) == Owner::Mpi;
        let is_mpis_own = kind.class() == Want::WAITS && call.as_ref().is_some_and(is_in_mpi);
        let name = match (kind, &body, &call, outer) {
            _ if node.is_other() => OTHER.to_owned(),
            (Kind::User, ..) => text(&node.name, segment),
            (Kind::Join, _, _, Some(outer)) => format!("end of {outer}"),
            (Kind::InlinedLoop, _, _, Some(outer)) => outer.to_string(),
            (Kind::Loop, _, _, Some(outer)) if is_combined || call.is_none() => outer.to_string(),
            (_, Some(body), ..) if !kind.is_mpi_call() => place::of_body(body, call.as_ref()),
            (_, _, Some(call), _) => place::of_call(call),
            (_, _, _, Some(outer)) => format!("{outer} (inside)"),
            _ => UNKNOWN.to_owned(),
        };
        let name = if kind == Kind::SingleBarrier { format!("after single {name}") } else { name };
        let (tree, group) = group_of(kind);
        let names = match kind {
            Kind::Member | Kind::Rank => vec![OUTSIDE.to_owned()],
            _ if is_mpis_own => Vec::new(),
            _ if kind.is_mpi_call() && !node.is_other() => {
                let label = text(&node.name, segment);
                let (function, party) = label.split_once('/')?;
                let party = match self.locate(image, &node.body, 1) {
                    _ if party.is_empty() => NO_COMMUNICATOR.to_owned(),
                    Some(origin) => format!("{party} from {}", place::of_call(&origin)),
                    None => party.to_owned(),
                };
                vec![group.to_owned(), function.to_owned(), name, party]
            }
            _ => vec![group.to_owned(), name],
        };
        let place = names.iter().fold(ResourceId::root(tree), |at, name| registry.intern(at, name));

        let own = (tree == Tree::Region).then_some(place);
        let outer = around.into_iter().flat_map(|around| &around.regions).copied();
        let mut regions: Vec<_> = own.into_iter().chain(outer).collect();
        if regions.is_empty() {
            regions.push(registry.intern(ResourceId::root(Tree::Region), OUTSIDE));
        } else if regions.len() > MAX_DEPTH {
            regions.remove(MAX_DEPTH - 1);
        }
        let outer = around.into_iter().flat_map(|around| &around.forks).cloned();
        let forks = call.filter(|_| kind == Kind::Parallel).into_iter().chain(outer);
        Some(Construct {
            kind: Some(kind),
            place,
            regions,
            forks: forks.take(MAX_DEPTH).collect(),
            is_mpis_own,
        })
    }

    /// The code `back` bytes before a site.
    fn locate(&mut self, image: &Image, site: &Site, back: u64) -> Option<Address> {
        let ((address, id), segment) = (site.get()?, image.segment()?);
        let binary = segment.get(id)?;
        let space = self.spaces.entry(id).or_insert_with(|| {
            let seen = image.control().calibration().time_of(binary.seen());
            let age = Duration::from_nanos(clock::now().0.saturating_sub(seen));
            let mapping = Mapping {
                range: binary.range(),
                offset: binary.offset(),
                inode: binary.inode(),
                name: OsString::from_vec(binary.path.bytes(segment).collect()).into(),
                made_by: SystemTime::now().checked_sub(age),
            };
            let mut space = AddressSpace::default();
            space.map(self.binaries.get_or_insert_with(binaries::shared), image.pid, &mapping);
            space
        });
        space.locate(address.checked_sub(back)?)
    }
}

fn group_of(kind: Kind) -> (Tree, &'static str) {
    use Kind::*;
    match kind {
        Parallel | Task | Loop | InlinedLoop | Sections | Single | Member => {
            (Tree::Region, "OpenMP")
        }
        User | Rank => (Tree::Region, "User"),
        Join | Barrier | SingleBarrier | ThreadBarrier => (Tree::SyncObject, "Barrier"),
        Critical | Lock | Mutex => (Tree::SyncObject, "Lock"),
        Ordered => (Tree::SyncObject, "Ordered"),
        Taskwait | Taskgroup => (Tree::SyncObject, "Taskwait"),
        Condition => (Tree::SyncObject, "Condition"),
        MpiWait | MpiLocal | MpiSetup => (Tree::SyncObject, "Message"),
    }
}

fn unknown(registry: &mut Registry) -> Construct {
    let place = registry.intern(ResourceId::root(Tree::Region), UNKNOWN);
    Construct { kind: None, place, regions: vec![place], forks: Vec::new(), is_mpis_own: false }
}

/// A name that the program chose, made safe to print.
pub(super) fn text(text: &Text, segment: Segment) -> String {
    let bytes: Vec<_> = text.bytes(segment).take(MAX_NAME).collect();
    String::from_utf8_lossy(&bytes).trim().replace(char::is_control, "\u{fffd}")
}
