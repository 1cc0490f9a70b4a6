//! The instances of an archive. There can be 100,000, and every command reads them all, so they
//! are neither copied nor sorted until someone wants the list.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashSet};
use std::hash::{Hash, Hasher};

use paradyn_histogram::Frontier;
use paradyn_model::status::InstanceStatus;
use paradyn_model::user::Flags;
use paradyn_model::{Nanos, Pair, PhaseId};
use rusqlite::Connection;

use crate::changes::InstanceKey;
use crate::columns::Count;
use crate::read::{Result, select};

#[derive(Debug, Default)]
pub(crate) struct Instances {
    saved: HashSet<Box<Saved>>,
    breakdowns: BTreeMap<Pair, ()>,
}

/// Hashed and compared as its pair.
#[derive(Debug)]
pub(crate) struct Saved {
    pub key: InstanceKey,
    pub status: InstanceStatus,
    pub frontier: Frontier,
}

impl Instances {
    /// Columns go by position, which is several times quicker than by name.
    pub fn read(db: &Connection) -> Result<Self> {
        let sql = "SELECT instance, phase FROM histograms ORDER BY instance, phase";
        let held =
            select(db, sql, [], |row| Ok((row.get::<_, InstanceKey>(0)?, PhaseId(row.get(1)?))))?;
        let sql = "SELECT id, metric, focus, split_by, persistent_data, phase_persistent_data,
                   persistent_collection, enabled, unavailable, labels, note, reported, partial
               FROM instances";
        let saved = select(db, sql, [], |row| {
            let (key, text) = (row.get(0)?, |at| Result::<_>::Ok(row.get_ref(at)?.as_str()?));
            let by = row.get_ref(3)?.as_str_or_null()?.map(str::parse).transpose()?;
            let phases = held[held.partition_point(|it| it.0 < key)..].iter();
            let status = InstanceStatus {
                pair: Pair::new(text(1)?, text(2)?.parse()?).by(by),
                collecting: false,
                users: 0,
                flags: Flags {
                    persistent_data: row.get(4)?,
                    phase_persistent_data: row.get(5)?,
                    persistent_collection: row.get(6)?,
                },
                phases: phases.take_while(|it| it.0 == key).map(|it| it.1).collect(),
                enabled: serde_json::from_str(text(7)?)?,
                unavailable: row.get(8)?,
                labels: serde_json::from_str(text(9)?)?,
                note: row.get(10)?,
            };
            let (Count(reported), partial) = (row.get(11)?, serde_json::from_str(text(12)?)?);
            let frontier = Frontier { reported: Nanos(reported), partial };
            Ok(Box::new(Saved { key, status, frontier }))
        })?;
        let split = saved.iter().map(|it| &it.status.pair).filter(|pair| pair.by.is_some());
        let breakdowns = split.map(|pair| (pair.clone(), ())).collect();
        Ok(Self { saved: saved.into_iter().collect(), breakdowns })
    }

    pub fn get(&self, pair: &Pair) -> Option<&Saved> {
        self.saved.get(pair).map(|saved| &**saved)
    }

    /// Those that are wanted, in the order of their pairs.
    pub fn sorted(&self, is_wanted: impl Fn(&Pair) -> bool) -> Vec<&InstanceStatus> {
        let mut all = Vec::from_iter(self.saved.iter().map(|saved| &saved.status));
        all.retain(|status| is_wanted(&status.pair));
        all.sort_unstable_by_key(|status| &status.pair);
        all
    }

    pub fn breakdowns_of(&self, metric: &str) -> Vec<&Pair> {
        Pair::of_metric(&self.breakdowns, metric)
    }
}

impl Borrow<Pair> for Box<Saved> {
    fn borrow(&self) -> &Pair {
        &self.status.pair
    }
}

impl Hash for Saved {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.status.pair.hash(state);
    }
}

impl PartialEq for Saved {
    fn eq(&self, other: &Self) -> bool {
        self.status.pair == other.status.pair
    }
}

impl Eq for Saved {}
