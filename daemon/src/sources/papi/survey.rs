//! What really counts on this machine, for `metrics` and `doctor`.

use paradyn_launch::Check;
use paradyn_model::batch::Offer;
use paradyn_model::{Family, Metric};
use paradyn_papi::{Event, Listed, Papi, PapiError};

use crate::sources::perf::{CountError, Counter};

const LIBRARY: &str = "PAPI";
const HARDWARE: &str = "hardware counters";
/// The kernel's own events that are listed by default. libpfm describes each only by another name.
const PLAIN_EVENTS: [(&str, &str); 13] = [
    (INSTRUCTIONS, "Instructions completed"),
    ("perf::CYCLES", "Cycles"),
    ("perf::REF-CYCLES", "Cycles of the reference clock"),
    ("perf::BRANCHES", "Branches completed"),
    ("perf::BRANCH-MISSES", "Branches mispredicted"),
    ("perf::CACHE-REFERENCES", "Accesses to a cache, usually the last level"),
    ("perf::CACHE-MISSES", "Misses of that cache"),
    ("perf::TASK-CLOCK", "Time on a CPU"),
    ("perf::PAGE-FAULTS", "Page faults in user mode"),
    ("perf::MINOR-FAULTS", "Page faults in user mode that needed no I/O"),
    ("perf::MAJOR-FAULTS", "Page faults in user mode that needed I/O"),
    ("perf::CONTEXT-SWITCHES", "Times that a thread left its CPU"),
    ("perf::CPU-MIGRATIONS", "Times that a thread moved to another CPU"),
];
const INSTRUCTIONS: &str = "perf::INSTRUCTIONS";

pub fn offer() -> Offer {
    // The lock is not held while events are tried, since the engine may want it.
    let listed = Papi::get().map(|papi| (papi.presets(), papi.natives(), papi.unknown_processor()));
    let (presets, natives, unknown_processor) = match listed {
        Ok(listed) => listed,
        Err(error) => return Offer { metrics: Vec::new(), notes: vec![without_library(&error)] },
    };
    let presets = presets.iter().filter_map(|it| counting(it, &it.name, &it.description));
    let metrics = Vec::from_iter(presets.chain(natives.iter().filter_map(native)));
    let hidden = metrics.iter().filter(|metric| metric.developer).count();
    let more = format!("`paradyn-fe metrics papi:` lists {hidden} more native events");
    let lack = hardware().err().map(|error| error.to_string());
    let lack = lack.or(unknown_processor.map(|error| error.to_string()));
    let notes = lack.map(|lack| format!("no PAPI preset counts here: {lack}"));
    Offer { metrics, notes: notes.into_iter().chain((hidden > 0).then_some(more)).collect() }
}

fn native(listed: &Listed) -> Option<Metric> {
    let Listed { name, description, event } = listed;
    let plain = PLAIN_EVENTS.iter().find(|plain| plain.0 == name).map(|plain| plain.1);
    let name = match event {
        Event::Node(node) if !name.contains(":::") => format!("papi:{}:::{name}", node.component),
        _ => format!("papi:{name}"),
    };
    let metric = counting(listed, &name, plain.unwrap_or(description))?;
    Some(Metric { developer: plain.is_none(), ..metric })
}

/// The metric for `listed`, if that counts.
fn counting(listed: &Listed, name: &str, description: &str) -> Option<Metric> {
    let metric = Family::Papi.metric(name).ok().filter(|_| try_out(&listed.event).is_ok())?;
    Some(Metric { description: description.to_owned(), ..metric })
}

pub fn checks() -> Vec<Check> {
    let (identity, unknown_processor, presets) = match Papi::get() {
        Ok(papi) => (papi.identity(), papi.unknown_processor(), papi.presets()),
        Err(error) => {
            return vec![
                Check::failed(LIBRARY, error.to_string(), PapiError::HOW_TO_GET).optional(),
            ];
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
    vec![Check::passed(LIBRARY, identity), hardware.optional()]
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
