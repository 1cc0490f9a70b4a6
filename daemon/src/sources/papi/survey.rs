//! What really counts on this machine, for `metrics` and `doctor`.

use paradyn_launch::Check;
use paradyn_model::batch::Offer;
use paradyn_model::{Family, Metric};
use paradyn_papi::{Event, Listed, Papi, PapiError};

use crate::sources::perf::{CountError, Counter};

const LIBRARY: &str = "PAPI";
const HARDWARE: &str = "hardware counters";
/// The kernel has these on every machine, and under every version of PAPI.
const PLAIN_EVENTS: &str = "perf::";
const INSTRUCTIONS: &str = "perf::INSTRUCTIONS";

pub fn offer() -> Offer {
    // The lock is not held while events are tried, since the engine may want it.
    let listed = Papi::get().map(|papi| (papi.presets(), papi.natives(), papi.unknown_processor()));
    let (presets, natives, unknown_processor) = match listed {
        Ok(listed) => listed,
        Err(error) => return Offer { metrics: Vec::new(), notes: vec![without_library(&error)] },
    };
    let metric = |listed: &Listed, name: String, developer| {
        let metric = Family::Papi.metric(&name).ok().filter(|_| try_out(&listed.event).is_ok())?;
        Some(Metric { description: listed.description.clone(), developer, ..metric })
    };
    let mut metrics =
        Vec::from_iter(presets.iter().filter_map(|it| metric(it, it.name.clone(), false)));
    metrics.extend(natives.iter().filter_map(|listed| {
        let (name, is_plain) = (&listed.name, listed.name.starts_with(PLAIN_EVENTS));
        let name = match &listed.event {
            Event::Node(node) if !name.contains(":::") => {
                format!("papi:{}:::{name}", node.component)
            }
            _ => format!("papi:{name}"),
        };
        // Each of the kernel's events has a long name too, and a cache's has masks.
        metric(listed, name, !is_plain || listed.name.contains("PERF_COUNT") || has_mask(listed))
    }));
    let hidden = metrics.iter().filter(|metric| metric.developer).count();
    let more = format!("`paradyn-fe metrics papi:` lists {hidden} more native events");
    let lack = hardware().err().map(|error| error.to_string());
    let lack = lack.or(unknown_processor.map(|error| error.to_string()));
    let notes = lack.map(|lack| format!("no PAPI preset counts here: {lack}"));
    Offer { metrics, notes: notes.into_iter().chain((hidden > 0).then_some(more)).collect() }
}

fn has_mask(listed: &Listed) -> bool {
    listed.name.matches(':').count() > PLAIN_EVENTS.matches(':').count()
}

pub fn checks() -> Vec<Check> {
    let (identity, unknown_processor, presets) = match Papi::get() {
        Ok(papi) => (papi.identity(), papi.unknown_processor(), papi.presets()),
        Err(error) => {
            return vec![Check::failed(LIBRARY, error.to_string(), PapiError::HOW_TO_GET)];
        }
    };
    let counting = presets.iter().filter(|preset| try_out(&preset.event).is_ok()).count();
    let hardware = match (hardware(), unknown_processor) {
        (Err(CountError::NoHardware), _) => Check::failed(
            HARDWARE,
            "this machine exposes none, so only software events such as papi:perf::PAGE-FAULTS count",
            "use a physical machine, or have the hypervisor pass on the PMU",
        ),
        (Err(CountError::Perf(error)), _) => Check::failed(HARDWARE, error.cause(), error.fix()),
        (Err(error), _) => Check::failed(HARDWARE, error.to_string(), "try `perf stat true`"),
        (Ok(()), Some(_)) => Check::failed(
            HARDWARE,
            "they work, as papi:perf::INSTRUCTIONS shows, but PAPI has no presets for this processor",
            "install a newer PAPI",
        ),
        (Ok(()), None) => Check::passed(HARDWARE, format!("{counting} presets count")),
    };
    vec![Check::passed(LIBRARY, identity), hardware]
}

/// Whether the processor's counters can be used at all.
pub fn hardware() -> Result<(), CountError> {
    let event = Papi::get().and_then(|papi| papi.resolve(INSTRUCTIONS));
    event.map_or(Ok(()), |event| try_out(&event))
}

pub fn without_library(error: &PapiError) -> String {
    format!("{error}. To count PAPI's events, {}", PapiError::HOW_TO_GET)
}

/// PAPI lists the events of a node-wide component only if it could open the device.
fn try_out(event: &Event) -> Result<(), CountError> {
    match event {
        Event::Thread(terms) => terms.iter().try_for_each(|term| Counter::try_out(term.encoding)),
        Event::Node(_) => Ok(()),
    }
}
