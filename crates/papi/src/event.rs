//! From the name of an event to what it takes to count it.

use std::ffi::c_int;

use crate::abi::{self, EventInfo};
use crate::{Encoding, Papi, PapiError, formula};

/// The component for the events of a thread.
pub(crate) const CORE: &str = "perf_event";
/// The components that give the same figures to whichever process asks. Any other would count the
/// daemon.
pub(crate) const NODE_WIDE: [&str; 21] = [
    "amd_smi",
    "coretemp",
    "cray_pm",
    "cray_rapl",
    "host_micpower",
    "infiniband",
    "libmsr",
    "lmsensors",
    "lustre",
    "micpower",
    "mx",
    "net",
    "nvml",
    "pcp",
    "perf_event_uncore",
    "powercap",
    "powercap_ppc",
    "rapl",
    "rocm_smi",
    "sensors_ppc",
    "stealtime",
];

/// What an event's name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// A weighted sum of events that the kernel can count for each thread.
    Thread(Vec<Term>),
    /// One that PAPI reads for the whole node.
    Node(NodeEvent),
}

/// One native event of a sum.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// PAPI's name for it.
    pub name: String,
    /// The kernel's.
    pub encoding: Encoding,
    /// What its count is multiplied by.
    pub weight: f64,
}

/// An event of a node-wide component.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeEvent {
    /// The component's name.
    pub component: String,
    /// Its unit, if PAPI knows one.
    pub units: String,
    pub(crate) code: c_int,
    pub(crate) data_type: c_int,
}

impl Papi {
    /// The preset, user-defined or native event called `name`. Only opening a [`Term`] shows whether
    /// this machine can count it.
    pub fn resolve(&self, name: &str) -> Result<Event, PapiError> {
        match self.code_of(name).and_then(|code| Some((code, self.info(code)?))) {
            Some((code, info)) => self.resolve_known(name, code, &info),
            None => self.resolve_unknown(name),
        }
    }

    pub(crate) fn resolve_known(
        &self,
        name: &str,
        code: c_int,
        info: &EventInfo,
    ) -> Result<Event, PapiError> {
        let component = self.component(info.component_index).ok_or(PapiError::Unknown)?.name;
        if NODE_WIDE.contains(&component.as_str()) {
            let (units, data_type) = (abi::text(&info.units), info.data_type);
            Ok(Event::Node(NodeEvent { component, units, code, data_type }))
        } else if component != CORE {
            Err(PapiError::CallerOnly(component))
        } else if code & abi::PRESET_MASK == 0 {
            self.native(name)
        } else {
            self.preset(info)
        }
    }

    /// On a processor that is newer than PAPI, it gives up even the kernel's own events. libpfm
    /// still has those.
    fn resolve_unknown(&self, name: &str) -> Result<Event, PapiError> {
        let Some((wanted, _)) = name.split_once(":::").filter(|&(prefix, _)| prefix != CORE) else {
            return self.native(name).map_err(|error| match self.unknown_processor() {
                Some(cause) if error == PapiError::Unknown && !name.starts_with("perf::") => cause,
                _ => error,
            });
        };
        Err(match self.components().find(|component| component.name == wanted) {
            None => PapiError::NoComponent(wanted.to_owned()),
            Some(component) if component.disabled_reason.is_empty() => PapiError::Unknown,
            Some(it) => PapiError::Disabled { component: it.name, reason: it.disabled_reason },
        })
    }

    /// Why PAPI has no presets at all, if that is so.
    pub fn unknown_processor(&self) -> Option<PapiError> {
        let core = self.components().find(|component| component.name == CORE)?;
        Some(core.disabled_reason).filter(|why| !why.is_empty()).map(PapiError::UnknownProcessor)
    }

    fn native(&self, name: &str) -> Result<Event, PapiError> {
        Ok(Event::Thread(vec![self.term(name, 1.0)?]))
    }

    fn preset(&self, info: &EventInfo) -> Result<Event, PapiError> {
        let (derived, postfix) = (abi::text(&info.derived), abi::text(&info.postfix));
        let names = match info.names.get(..info.count as usize) {
            Some([]) | None => {
                return Err(self.unknown_processor().unwrap_or(PapiError::NotDefined));
            }
            Some(names) => names,
        };
        let weights = formula::weights(&derived, &postfix, names.len())
            .ok_or(PapiError::NotASum(if postfix.is_empty() { derived } else { postfix }))?;
        let used = names.iter().zip(weights).filter(|&(_, weight)| weight != 0.0);
        let terms = used.map(|(name, weight)| self.term(&abi::text(name), weight));
        terms.collect::<Result<_, _>>().map(Event::Thread)
    }

    pub(crate) fn term(&self, name: &str, weight: f64) -> Result<Term, PapiError> {
        let name = name.strip_prefix("perf_event:::").unwrap_or(name);
        Ok(Term { name: name.to_owned(), encoding: self.pfm.encode(name)?, weight })
    }
}
