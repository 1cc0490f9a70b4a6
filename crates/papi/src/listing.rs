//! Every event that PAPI has a way to count.

use crate::event::NODE_WIDE;
use crate::{Event, Papi, abi};

/// The most events of one component that are listed. One for a metric server can have millions.
const MAX_EVENTS: usize = 10_000;

/// An event with its name and description.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Listed {
    pub name: String,
    pub description: String,
    pub event: Event,
}

impl Papi {
    /// The presets that are defined for this processor.
    pub fn presets(&self) -> Vec<Listed> {
        self.list(None).collect()
    }

    /// The native events of threads, and then those of node-wide components. Tracepoints are left
    /// out: the kernel has thousands, and each takes tens of milliseconds to try.
    pub fn natives(&self) -> Vec<Listed> {
        let of_threads = self.pfm.events().into_iter().filter_map(|(name, description)| {
            let term = self.term(&name, 1.0).ok().filter(|term| !term.encoding.is_tracepoint())?;
            Some(Listed { name, description, event: Event::Thread(vec![term]) })
        });
        let node_wide = self.components().filter(|it| NODE_WIDE.contains(&it.name.as_str()));
        of_threads.chain(node_wide.flat_map(|it| self.list(Some(it.index)))).collect()
    }

    fn list(&self, component: Option<i32>) -> impl Iterator<Item = Listed> {
        self.codes(component).take(MAX_EVENTS).filter_map(|code| {
            let info = self.info(code)?;
            let (mut name, description) = (abi::text(&info.symbol), abi::text(&info.description));
            let mut event = self.resolve_known(&name, code, &info).ok()?;
            // These count only on a processor, which stands for its socket.
            if matches!(&event, Event::Node(node) if node.component == "perf_event_uncore") {
                name += ":cpu=0";
                event = self.resolve(&name).ok()?;
            }
            Some(Listed { name, description, event })
        })
    }
}
