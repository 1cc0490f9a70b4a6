//! Reading the events of node-wide components, each of which can come and go on its own.
//!
//! PAPI runs one event set of a component at a time, and a running set cannot change. So each
//! change stops the component's set and starts another, and the totals are carried over here.

use std::collections::BTreeMap;
use std::ffi::c_int;

use crate::{NodeEvent, Papi, PapiError, abi};

/// The node-wide events that are being read, each under a key of the caller's. PAPI ties them to
/// one thread, which must make every call.
pub struct NodeReader<K> {
    by_component: BTreeMap<String, Set<K>>,
}

struct Set<K> {
    members: Vec<Member<K>>,
    /// PAPI's running set and the events in it, or why there is none.
    running: Result<(c_int, Vec<c_int>), String>,
}

struct Member<K> {
    key: K,
    event: NodeEvent,
    /// What PAPI last gave, in the running set.
    level: Option<f64>,
    /// Its rises since it was added. A fall is a restart of the device's counter.
    total: f64,
}

impl<K> Default for NodeReader<K> {
    fn default() -> Self {
        Self { by_component: BTreeMap::new() }
    }
}

impl<K: PartialEq> NodeReader<K> {
    /// Begins to read `event`, with a total of zero. A failure leaves the others as they were.
    pub fn add(&mut self, papi: &Papi, key: K, event: &NodeEvent) -> Result<(), PapiError> {
        let empty = || Set { members: Vec::new(), running: Err(String::new()) };
        let set = self.by_component.entry(event.component.clone()).or_insert_with(empty);
        let member = Member { key, event: event.clone(), level: None, total: 0.0 };
        set.change(papi, |members| members.push(member));
        let Err(reason) = set.running.clone() else { return Ok(()) };
        set.change(papi, |members| drop(members.pop()));
        Err(PapiError::Node { component: event.component.clone(), reason })
    }

    /// Stops reading the event of `key`.
    pub fn remove(&mut self, papi: &Papi, key: &K) {
        for set in self.by_component.values_mut().filter(|set| set.member(key).is_some()) {
            set.change(papi, |members| members.retain(|member| member.key != *key));
        }
    }

    /// Reads every event.
    pub fn refresh(&mut self, papi: &Papi) {
        self.by_component.values_mut().for_each(|set| drop(set.read(papi)));
    }

    /// The level and the total of the event of `key`, unless the last read of it failed.
    pub fn get(&self, key: &K) -> Option<(f64, f64)> {
        let member = self.by_component.values().find_map(|set| set.member(key))?;
        Some((member.level?, member.total))
    }
}

impl<K: PartialEq> Set<K> {
    fn member(&self, key: &K) -> Option<&Member<K>> {
        self.members.iter().find(|member| member.key == *key)
    }

    fn change(&mut self, papi: &Papi, change: impl FnOnce(&mut Vec<Member<K>>)) {
        self.read(papi).ok();
        self.stop(papi);
        change(&mut self.members);
        self.members.iter_mut().for_each(|member| member.level = None);
        if !self.members.is_empty()
            && let Err(reason) = self.start(papi).and_then(|()| self.read(papi))
        {
            self.stop(papi);
            self.running = Err(reason);
        }
    }

    fn start(&mut self, papi: &Papi) -> Result<(), String> {
        let mut codes: Vec<_> = self.members.iter().map(|member| member.event.code).collect();
        codes.sort_unstable();
        codes.dedup();
        let (table, mut set) = (&papi.table, abi::NULL);
        // SAFETY: it writes one integer.
        papi.check(unsafe { (table.PAPI_create_eventset)(&mut set) })?;
        self.running = Ok((set, codes.clone()));
        // SAFETY: these take no pointer.
        unsafe {
            codes.into_iter().try_for_each(|code| papi.check((table.PAPI_add_event)(set, code)))?;
            papi.check((table.PAPI_start)(set))
        }
    }

    fn stop(&mut self, papi: &Papi) {
        if let Ok((mut set, codes)) = std::mem::replace(&mut self.running, Err(String::new())) {
            let mut values = vec![0; codes.len()];
            // SAFETY: there is room for a value of each event. A set that does not run is refused.
            unsafe {
                (papi.table.PAPI_stop)(set, values.as_mut_ptr());
                (papi.table.PAPI_cleanup_eventset)(set);
                (papi.table.PAPI_destroy_eventset)(&mut set);
            }
        }
    }

    fn read(&mut self, papi: &Papi) -> Result<(), String> {
        let (set, codes) = self.running.as_ref()?;
        let mut values = vec![0; codes.len()];
        // SAFETY: there is room for a value of each event.
        let outcome = papi.check(unsafe { (papi.table.PAPI_read)(*set, values.as_mut_ptr()) });
        for member in &mut self.members {
            let at = codes.binary_search(&member.event.code).ok().filter(|_| outcome.is_ok());
            let level = at.map(|at| match member.event.data_type {
                abi::DATATYPE_FP64 => f64::from_bits(values[at] as u64),
                abi::DATATYPE_UINT64 => values[at] as u64 as f64,
                _ => values[at] as f64,
            });
            member.total += level.zip(member.level).map_or(0.0, |(now, was)| (now - was).max(0.0));
            member.level = level;
        }
        outcome
    }
}
