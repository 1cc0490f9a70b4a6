//! Why PAPI cannot give an event.

/// The cause, and the fix if there is one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum PapiError {
    #[error("libpapi cannot be loaded ({0})")]
    NotLoaded(String),
    #[error("{0} is neither PAPI 6 nor PAPI 7")]
    Version(String),
    #[error("PAPI cannot start: {0}")]
    Start(String),
    #[error("PAPI knows no such event here. `paradyn-fe metrics` lists those that count")]
    Unknown,
    #[error("PAPI does not define it for this processor. `paradyn-fe metrics` lists what counts")]
    NotDefined,
    #[error(
        "PAPI has no events of this processor ({0}). A newer PAPI may know it; the kernel's own \
         events, such as papi:perf::INSTRUCTIONS, need none"
    )]
    UnknownProcessor(String),
    #[error("PAPI's component {component} is disabled: {reason}")]
    Disabled { component: String, reason: String },
    #[error("this PAPI was built without the component {0}. `papi_component_avail` lists its own")]
    NoComponent(String),
    #[error("PAPI's component {0} counts the process that calls it, which would not be the job")]
    CallerOnly(String),
    #[error("libpfm cannot encode {event}: {reason}")]
    Encoding { event: String, reason: String },
    #[error("`cpu=` would count a processor, and not the job's threads. Leave it out")]
    OnProcessor,
    #[error(
        "PAPI works it out as `{0}`, which is no sum of counts. Enable the native events, and \
         derive it in paradyn.toml"
    )]
    NotASum(String),
    #[error("PAPI's component {component} cannot count it: {reason}")]
    Node { component: String, reason: String },
}

impl PapiError {
    /// What to do about an error from [`crate::Papi::get`].
    pub const HOW_TO_GET: &str = "install PAPI 6 or 7 (Debian: libpapi-dev; RHEL: papi-libs; a \
                                  cluster: `module load papi`), or name the library in \
                                  PARADYN_LIBPAPI";
}
