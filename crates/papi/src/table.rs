//! The functions of libpapi and libpfm that are used, and the two ways of coming by them.

use std::ffi::{c_char, c_int, c_longlong, c_ulong, c_void};

use libloading::os::unix::Library;

use crate::PapiError;

/// The environment variable that names the libpapi to load.
pub const LIBRARY_VARIABLE: &str = "PARADYN_LIBPAPI";
/// The versions that are looked for, newest first. PAPI insists on being told its own.
pub(crate) fn versions() -> impl Iterator<Item = (c_int, c_int)> {
    [7, 6].into_iter().flat_map(|major| (0..10).rev().map(move |minor| (major, minor)))
}

/// A table of C functions, and `load`, which fills it from a library that is never unloaded.
macro_rules! table {
    ($table:ident { $($name:ident($($argument:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case)]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $table {
            #[cfg_attr(feature = "papi-sys", allow(dead_code))]
            fn load(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the types in the library's header.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

macro_rules! papi_table {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        table!(PapiTable { $($name($($argument),*) -> $result;)* });

        #[cfg(feature = "papi-sys")]
        impl PapiTable {
            #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
            fn linked() -> Self {
                // SAFETY: the types differ only in what their pointers point to.
                unsafe { Self { $($name: std::mem::transmute(papi_sys::$name as *const ()),)* } }
            }
        }
    };
}

papi_table! {
    PAPI_library_init(c_int) -> c_int;
    PAPI_thread_init(unsafe extern "C" fn() -> c_ulong) -> c_int;
    PAPI_register_thread() -> c_int;
    PAPI_strerror(c_int) -> *const c_char;
    PAPI_num_components() -> c_int;
    PAPI_get_component_info(c_int) -> *const c_void;
    PAPI_enum_event(*mut c_int, c_int) -> c_int;
    PAPI_enum_cmp_event(*mut c_int, c_int, c_int) -> c_int;
    PAPI_event_name_to_code(*const c_char, *mut c_int) -> c_int;
    PAPI_get_event_info(c_int, *mut c_void) -> c_int;
    PAPI_create_eventset(*mut c_int) -> c_int;
    PAPI_add_event(c_int, c_int) -> c_int;
    PAPI_start(c_int) -> c_int;
    PAPI_read(c_int, *mut c_longlong) -> c_int;
    PAPI_stop(c_int, *mut c_longlong) -> c_int;
    PAPI_cleanup_eventset(c_int) -> c_int;
    PAPI_destroy_eventset(*mut c_int) -> c_int;
}

table!(PfmTable {
    pfm_initialize() -> c_int;
    pfm_strerror(c_int) -> *const c_char;
    pfm_get_os_event_encoding(*const c_char, c_int, c_int, *mut c_void) -> c_int;
    pfm_get_pmu_info(c_int, *mut c_void) -> c_int;
    pfm_find_event(*const c_char) -> c_int;
    pfm_get_event_next(c_int) -> c_int;
    pfm_get_event_info(c_int, c_int, *mut c_void) -> c_int;
    pfm_get_event_attr_info(c_int, c_int, c_int, *mut c_void) -> c_int;
});

/// Both tables, and what to call the library that they came from.
pub(crate) fn fill() -> Result<(PapiTable, PfmTable, String), PapiError> {
    let (papi, library, origin) = open()?;
    // libpapi brings the libpfm whose names it uses.
    let pfm = PfmTable::load(&library).map_err(|error| not_loaded(&error))?;
    std::mem::forget(library);
    Ok((papi, pfm, origin))
}

#[cfg(feature = "papi-sys")]
fn open() -> Result<(PapiTable, Library, String), PapiError> {
    Ok((PapiTable::linked(), Library::this(), "the linked libpapi".to_owned()))
}

#[cfg(not(feature = "papi-sys"))]
fn open() -> Result<(PapiTable, Library, String), PapiError> {
    use std::path::PathBuf;

    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let candidates: Vec<PathBuf> = match variable(LIBRARY_VARIABLE) {
        Some(path) => vec![path.into()],
        None => {
            // Environment modules set one of these.
            let roots = ["PAPI_DIR", "PAPI_ROOT"].into_iter().filter_map(variable);
            let of_site = roots.map(|root| PathBuf::from(root).join("lib/libpapi.so"));
            let named = versions().map(|(major, minor)| format!("libpapi.so.{major}.{minor}"));
            of_site.chain(["libpapi.so".into()]).chain(named.map(PathBuf::from)).collect()
        }
    };
    let mut first_failure = None;
    for path in candidates {
        // SAFETY: loading libpapi runs nothing that has preconditions.
        let opened = unsafe { Library::new(path.as_os_str()) };
        match opened.and_then(|library| Ok((PapiTable::load(&library)?, library))) {
            Ok((table, library)) => return Ok((table, library, path.display().to_string())),
            Err(error) => drop(first_failure.get_or_insert(not_loaded(&error))),
        }
    }
    Err(first_failure.expect("there is always a candidate"))
}

fn not_loaded(error: &dyn std::error::Error) -> PapiError {
    PapiError::NotLoaded(error.source().unwrap_or(error).to_string())
}
