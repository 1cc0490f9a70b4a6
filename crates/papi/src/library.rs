//! The started library, and its calls made safe.

use std::ffi::{CString, c_int, c_ulong};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::PapiError;
use crate::abi::{self, ComponentInfo, EventInfo};
use crate::pfm::Pfm;
use crate::table::{self, PapiTable};

/// The process's PAPI. It is not thread-safe, so it is only reached through a lock.
pub struct Papi {
    pub(crate) table: PapiTable,
    pub(crate) pfm: Pfm,
    version: (c_int, c_int),
    origin: String,
}

/// One of PAPI's components.
pub(crate) struct Component {
    pub index: c_int,
    pub name: String,
    /// Empty if it works. One that starts at its first use has a reason until then.
    pub disabled_reason: String,
}

impl Papi {
    /// Loads and starts the library the first time, and locks it.
    pub fn get() -> Result<MutexGuard<'static, Self>, PapiError> {
        static PAPI: OnceLock<Result<Mutex<Papi>, PapiError>> = OnceLock::new();
        let papi = PAPI.get_or_init(|| Self::start().map(Mutex::new)).as_ref();
        let papi = papi.map_err(Clone::clone)?.lock().unwrap_or_else(PoisonError::into_inner);
        // Most calls crash on a thread that PAPI has not been told of.
        // SAFETY: it takes no arguments, and may be repeated.
        papi.check(unsafe { (papi.table.PAPI_register_thread)() }).map_err(PapiError::Start)?;
        Ok(papi)
    }

    fn start() -> Result<Self, PapiError> {
        let (table, pfm, origin) = table::fill()?;
        for version @ (major, minor) in table::versions() {
            // SAFETY: a version that is not its own is refused before anything is done.
            match unsafe { (table.PAPI_library_init)(major << 24 | minor << 16) } {
                abi::EINVAL => {}
                status @ ..0 => return Err(PapiError::Start(describe(&table, status))),
                _ => {
                    let papi = Self { table, pfm: Pfm::start(pfm)?, version, origin };
                    // SAFETY: the function can be called at any time.
                    let status = unsafe { (papi.table.PAPI_thread_init)(thread_id) };
                    return papi.check(status).map(|()| papi).map_err(PapiError::Start);
                }
            }
        }
        Err(PapiError::Version(origin))
    }

    /// Its version, and where it came from.
    pub fn identity(&self) -> String {
        format!("PAPI {}.{} from {}", self.version.0, self.version.1, self.origin)
    }

    /// PAPI's words for a status other than success.
    pub(crate) fn check(&self, status: c_int) -> Result<(), String> {
        if status == abi::OK { Ok(()) } else { Err(describe(&self.table, status)) }
    }

    pub(crate) fn components(&self) -> impl Iterator<Item = Component> {
        // SAFETY: PAPI has started.
        (0..unsafe { (self.table.PAPI_num_components)() }).filter_map(|index| self.component(index))
    }

    pub(crate) fn component(&self, index: c_int) -> Option<Component> {
        // SAFETY: it gives null, or a record that starts as ours does and is never freed.
        let info = unsafe {
            (self.table.PAPI_get_component_info)(index).cast::<ComponentInfo>().as_ref()
        }?;
        let disabled_reason = abi::text(&info.disabled_reason);
        Some(Component { index, name: abi::text(&info.name), disabled_reason })
    }

    pub(crate) fn code_of(&self, name: &str) -> Option<c_int> {
        // PAPI copies names into buffers of this size.
        let name = CString::new(name).ok().filter(|name| name.count_bytes() < 1024)?;
        let mut code = 0;
        // SAFETY: it reads a C string and writes one integer.
        let status = unsafe { (self.table.PAPI_event_name_to_code)(name.as_ptr(), &mut code) };
        (status == abi::OK).then_some(code)
    }

    pub(crate) fn info(&self, code: c_int) -> Option<Box<EventInfo>> {
        let mut info = EventInfo::zeroed();
        // SAFETY: our record is larger than that of any version.
        let status = unsafe { (self.table.PAPI_get_event_info)(code, (&raw mut *info).cast()) };
        (status == abi::OK).then_some(info)
    }

    /// The codes of a component's native events or, for `None`, of the presets.
    pub(crate) fn codes(&self, component: Option<c_int>) -> impl Iterator<Item = c_int> {
        let step = move |mut code: c_int, how| {
            // SAFETY: each reads and writes one integer.
            let status = unsafe {
                match component {
                    Some(index) => (self.table.PAPI_enum_cmp_event)(&mut code, how, index),
                    None => (self.table.PAPI_enum_event)(&mut code, how),
                }
            };
            (status == abi::OK).then_some(code)
        };
        let mask = if component.is_some() { abi::NATIVE_MASK } else { abi::PRESET_MASK };
        let first = step(mask, abi::ENUM_FIRST);
        std::iter::successors(first, move |&code| step(code, abi::ENUM_EVENTS))
    }
}

/// Unlike the address that `pthread_self` gives, it is not used again.
extern "C" fn thread_id() -> c_ulong {
    static LAST: AtomicU64 = AtomicU64::new(0);
    thread_local!(static ID: u64 = LAST.fetch_add(1, Ordering::Relaxed) + 1);
    ID.with(|&id| id as c_ulong)
}

fn describe(table: &PapiTable, status: c_int) -> String {
    // SAFETY: it gives null or a C string.
    let words = unsafe { abi::text_at((table.PAPI_strerror)(status)) };
    if words.is_empty() { format!("error {status}") } else { words }
}
