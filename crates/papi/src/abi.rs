//! The parts of `papi.h` that are the same from PAPI 6.0 on.

use std::ffi::{CStr, c_char, c_int, c_uint};

pub const OK: c_int = 0;
pub const EINVAL: c_int = -1;
/// No event set.
pub const NULL: c_int = -1;
/// Set in the code of a preset or a user-defined event.
pub const PRESET_MASK: c_int = c_int::MIN;
pub const NATIVE_MASK: c_int = 0x4000_0000;
pub const ENUM_EVENTS: c_int = 0;
pub const ENUM_FIRST: c_int = 1;
pub const DATATYPE_UINT64: c_int = 1;
pub const DATATYPE_FP64: c_int = 2;
pub const MAX_TERMS: usize = 12;

/// The start of `PAPI_component_info_t`. From `disabled_reason` on, the versions differ.
#[repr(C)]
pub struct ComponentInfo {
    pub name: [u8; 128],
    _short_name: [u8; 64],
    _description: [u8; 128],
    _versions: [[u8; 64]; 3],
    pub disabled_reason: [u8; 128],
}

/// `PAPI_event_info_t`.
#[repr(C)]
pub struct EventInfo {
    _event_code: c_uint,
    pub symbol: [u8; 1024],
    _short_description: [u8; 64],
    pub description: [u8; 1024],
    pub component_index: c_int,
    pub units: [u8; 64],
    _location: c_int,
    pub data_type: c_int,
    _updates: [c_int; 4],
    pub count: c_uint,
    _event_type: c_uint,
    pub derived: [u8; 64],
    pub postfix: [u8; 256],
    _codes: [c_uint; MAX_TERMS],
    pub names: [[u8; 256]; MAX_TERMS],
    /// A note, and room for what later versions add: 16 KiB by PAPI 7.2.
    _rest: [u8; 64 << 10],
}

impl EventInfo {
    pub fn zeroed() -> Box<Self> {
        // SAFETY: it holds only integers.
        unsafe { Box::new_zeroed().assume_init() }
    }
}

/// The text in a field, which need not end in a zero.
pub fn text(field: &[u8]) -> String {
    let bytes = CStr::from_bytes_until_nul(field).map_or(field, CStr::to_bytes);
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// # Safety
/// `pointer` is null or a C string.
pub unsafe fn text_at(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: passed on to the caller.
    text(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}
