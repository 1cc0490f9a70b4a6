//! The collections whose events PAPI reads for the whole node.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Catalog, Pair, Tree};
use paradyn_papi::{NodeEvent, NodeReader, Papi};

use super::collection::is_host_in;
use crate::context::Context;
use crate::source::{Refused, Value};

#[derive(Default)]
pub struct NodeWide {
    reader: NodeReader<CollectionId>,
    collections: BTreeMap<CollectionId, Collection>,
    /// The look that the last reading belongs to.
    refreshed: paradyn_model::Nanos,
}

struct Collection {
    pair: Pair,
    is_counter: bool,
    /// What the first reading says of the unit.
    note: Option<String>,
}

impl NodeWide {
    pub fn start(
        &mut self,
        id: CollectionId,
        pair: &Pair,
        event: &NodeEvent,
        papi: &Papi,
    ) -> Result<(), Refused> {
        let catalog = Catalog::default();
        let metric = catalog.find(&pair.metric).map_err(|error| Refused(error.to_string()))?;
        if !metric.whole_node || pair.involves(Tree::Region) {
            let name = format!("papi:{}:::{}", event.component, &pair.metric["papi:".len()..]);
            return Err(Refused(format!("it counts for the whole node. Enable it as `{name}`")));
        }
        self.reader.add(papi, id, event).map_err(|error| Refused(error.to_string()))?;
        let note = (!event.units.is_empty()).then(|| format!("PAPI's unit is {}.", event.units));
        let collection = Collection { pair: pair.clone(), is_counter: metric.is_counter(), note };
        self.collections.insert(id, collection);
        Ok(())
    }

    pub fn read(&mut self, id: CollectionId, cx: &Context) -> Value {
        if std::mem::replace(&mut self.refreshed, cx.looked()) != cx.looked() {
            Papi::get().inspect(|papi| self.reader.refresh(papi)).ok();
        }
        let collection = self.collections.get_mut(&id).expect("only started collections are read");
        if !is_host_in(&collection.pair.focus, cx) {
            return 0.0.into();
        }
        let pick = |(level, total)| if collection.is_counter { total } else { level };
        let whole = self.reader.get(&id).map_or(f64::NAN, pick);
        let row = collection.pair.by.filter(|_| !whole.is_nan()).map(|_| (cx.host(), whole));
        Value { whole, rows: Vec::from_iter(row), note: collection.note.take(), ..Value::default() }
    }

    pub fn stop(&mut self, id: CollectionId) {
        if self.collections.remove(&id).is_some() {
            Papi::get().inspect(|papi| self.reader.remove(papi, &id)).ok();
        }
    }
}
