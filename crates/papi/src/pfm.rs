//! libpfm, which turns the name of a processor's event into what the kernel wants to hear.

use std::ffi::{CString, c_char, c_int};
use std::mem::zeroed;

use perf_event_open_sys::bindings::{self as sys, perf_event_attr};

use crate::PapiError;
use crate::abi::text_at;
use crate::table::PfmTable;

const SUCCESS: c_int = 0;
const ERR_INVAL: c_int = -2;
const ERR_NOTFOUND: c_int = -4;
const OS_PERF_EVENT_EXT: c_int = 2;
/// PAPI's default domain. `:k` in a name asks for the kernel's part.
const USER_MODE: c_int = 0x08;
const PMU_TYPE_UNCORE: c_int = 2;
const ATTR_UMASK: c_int = 1;
/// Far more than libpfm has, in case it does not say where they end.
const MAX_PMUS: c_int = 1 << 13;

/// One event, as the kernel knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Encoding {
    kind: u32,
    config: [u64; 3],
    /// Whether to leave out user mode, the kernel, the hypervisor, the host and guests.
    excluded: [bool; 5],
}

impl Encoding {
    fn of(attributes: &perf_event_attr) -> Self {
        // SAFETY: all members of these unions are integers of one size.
        let (config1, config2) =
            unsafe { (attributes.__bindgen_anon_3.config1, attributes.__bindgen_anon_4.config2) };
        let excluded = [
            attributes.exclude_user(),
            attributes.exclude_kernel(),
            attributes.exclude_hv(),
            attributes.exclude_host(),
            attributes.exclude_guest(),
        ];
        let mut encoding = Self {
            kind: attributes.type_,
            config: [attributes.config, config1, config2],
            excluded: excluded.map(|bit| bit != 0),
        };
        // In user mode alone, these would read zero whatever happened.
        encoding.excluded[1] &= !encoding.happens_only_in_kernel();
        encoding
    }

    /// Makes `attributes` those of this event.
    pub fn apply(&self, attributes: &mut perf_event_attr) {
        attributes.type_ = self.kind;
        attributes.config = self.config[0];
        attributes.__bindgen_anon_3.config1 = self.config[1];
        attributes.__bindgen_anon_4.config2 = self.config[2];
        let [user, kernel, hypervisor, host, guest] = self.excluded.map(u64::from);
        attributes.set_exclude_user(user);
        attributes.set_exclude_kernel(kernel);
        attributes.set_exclude_hv(hypervisor);
        attributes.set_exclude_host(host);
        attributes.set_exclude_guest(guest);
    }

    /// Whether it takes the permission to count in the kernel.
    pub fn includes_kernel(&self) -> bool {
        !self.excluded[1]
    }

    pub(crate) fn is_tracepoint(&self) -> bool {
        self.kind == sys::PERF_TYPE_TRACEPOINT
    }

    fn happens_only_in_kernel(&self) -> bool {
        let switches = [
            sys::PERF_COUNT_SW_CONTEXT_SWITCHES,
            sys::PERF_COUNT_SW_CPU_MIGRATIONS,
            sys::PERF_COUNT_SW_CGROUP_SWITCHES,
        ];
        let is_switch = switches.map(u64::from).contains(&self.config[0]);
        self.is_tracepoint() || (self.kind == sys::PERF_TYPE_SOFTWARE && is_switch)
    }
}

/// `pfm_perf_encode_arg_t`.
#[repr(C)]
struct Request {
    attributes: *mut perf_event_attr,
    full_name: *mut *mut c_char,
    size: usize,
    index: c_int,
    cpu: c_int,
    _flags: [c_int; 2],
}

/// `pfm_pmu_info_t`. In this and the next two, a size of zero means the first layout.
#[repr(C)]
struct PmuInfo {
    name: *const c_char,
    _description: *const c_char,
    _size: usize,
    _pmu: c_int,
    kind: c_int,
    _events: c_int,
    first_event: c_int,
    _counters: [c_int; 3],
    /// The lowest bit says that this machine has it.
    flags: u32,
}

/// `pfm_event_info_t`, and `pfm_event_attr_info_t`.
#[repr(C)]
struct Info {
    name: *const c_char,
    description: *const c_char,
    same_as: *const c_char,
    _size: usize,
    _code: u64,
    /// An event's PMU, or an attribute's type.
    class: c_int,
    _more: [c_int; 2],
    /// Of an event.
    attributes: c_int,
    _rest: u64,
}

pub(crate) struct Pfm(PfmTable);

impl Pfm {
    pub fn start(table: PfmTable) -> Result<Self, PapiError> {
        let pfm = Self(table);
        // SAFETY: it may be called again, after PAPI has.
        match unsafe { (pfm.0.pfm_initialize)() } {
            SUCCESS => Ok(pfm),
            status => Err(PapiError::Start(format!("libpfm: {}", pfm.describe(status)))),
        }
    }

    /// The encoding of an event that a thread can have.
    pub fn encode(&self, name: &str) -> Result<Encoding, PapiError> {
        let text = CString::new(name).map_err(|_| PapiError::Unknown)?;
        // Room for a libpfm that knows a longer record than we do.
        let mut attributes = [perf_event_attr::default(); 2];
        let mut request = Request {
            attributes: attributes.as_mut_ptr(),
            full_name: std::ptr::null_mut(),
            size: size_of::<Request>(),
            index: 0,
            cpu: -1,
            _flags: [0; 2],
        };
        let (encode, request_at) = (self.0.pfm_get_os_event_encoding, (&raw mut request).cast());
        // SAFETY: it reads a C string, and writes the request and its attributes.
        match unsafe { encode(text.as_ptr(), USER_MODE, OS_PERF_EVENT_EXT, request_at) } {
            SUCCESS if self.is_uncore(request.index) => Err(PapiError::Unknown),
            SUCCESS if request.cpu >= 0 => Err(PapiError::OnProcessor),
            SUCCESS => Ok(Encoding::of(&attributes[0])),
            ERR_NOTFOUND => Err(PapiError::Unknown),
            status => {
                Err(PapiError::Encoding { event: name.to_owned(), reason: self.describe(status) })
            }
        }
    }

    /// The name and description of each event that a thread can have, and of each of its masks.
    pub fn events(&self) -> Vec<(String, String)> {
        let pmus = (0..MAX_PMUS).map(|number| self.pmu(number));
        let pmus = pmus.take_while(|pmu| pmu.as_ref().err() != Some(&ERR_INVAL)).flatten();
        let mut events = Vec::new();
        for pmu in pmus.filter(|pmu| pmu.flags & 1 == 1 && pmu.kind != PMU_TYPE_UNCORE) {
            // SAFETY: it takes and gives an index.
            let next = |&index: &c_int| Some(unsafe { (self.0.pfm_get_event_next)(index) });
            let indices = std::iter::successors(Some(pmu.first_event), next);
            // SAFETY: libpfm's names are C strings.
            let pmu = unsafe { text_at(pmu.name) };
            indices.take_while(|&index| index >= 0).for_each(|at| self.list(&pmu, at, &mut events));
        }
        events
    }

    fn list(&self, pmu: &str, index: c_int, events: &mut Vec<(String, String)>) {
        let Some(event) = self.event(index) else { return };
        // SAFETY: libpfm's texts are null or C strings.
        let texts = |info: &Info| unsafe { (text_at(info.name), text_at(info.description)) };
        // An alias has no description of its own.
        // SAFETY: as above.
        let original = (!event.same_as.is_null())
            .then(|| self.event(unsafe { (self.0.pfm_find_event)(event.same_as) }));
        let name = format!("{pmu}::{}", texts(&event).0);
        let description = texts(original.flatten().as_ref().unwrap_or(&event)).1;
        events.push((name.clone(), description.clone()));
        for number in 0..event.attributes {
            let get = self.0.pfm_get_event_attr_info;
            // SAFETY: zeros are a valid record, which it fills in.
            let mask = unsafe {
                let mut mask: Info = zeroed();
                let status = get(index, number, OS_PERF_EVENT_EXT, (&raw mut mask).cast());
                (status == SUCCESS && mask.class == ATTR_UMASK).then_some(mask)
            };
            let texts = mask.as_ref().map(texts);
            events.extend(
                texts.map(|(mask, more)| {
                    (format!("{name}:{mask}"), format!("{description}: {more}"))
                }),
            );
        }
    }

    fn is_uncore(&self, index: c_int) -> bool {
        let pmu = self.event(index).and_then(|event| self.pmu(event.class).ok());
        pmu.is_some_and(|pmu| pmu.kind == PMU_TYPE_UNCORE)
    }

    fn event(&self, index: c_int) -> Option<Info> {
        // SAFETY: zeros are a valid record, which it fills in.
        unsafe {
            let mut info: Info = zeroed();
            let status =
                (self.0.pfm_get_event_info)(index, OS_PERF_EVENT_EXT, (&raw mut info).cast());
            (status == SUCCESS).then_some(info)
        }
    }

    fn pmu(&self, number: c_int) -> Result<PmuInfo, c_int> {
        // SAFETY: zeros are a valid record, which it fills in.
        unsafe {
            let mut info: PmuInfo = zeroed();
            let status = (self.0.pfm_get_pmu_info)(number, (&raw mut info).cast());
            if status == SUCCESS { Ok(info) } else { Err(status) }
        }
    }

    fn describe(&self, status: c_int) -> String {
        // SAFETY: it gives a C string.
        unsafe { text_at((self.0.pfm_strerror)(status)) }
    }
}
