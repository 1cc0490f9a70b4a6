//! The real libpapi against its own tools. `make test` runs this with the library loaded, and linked.

use std::process::Command;

use paradyn_papi::{Event, Papi, PapiError, Term};
use perf_event_open_sys::bindings::{self as sys, perf_event_attr};

const FORCE: &str = "LIBPFM_FORCE_PMU";

fn terms(name: &str) -> Vec<Term> {
    match Papi::get().unwrap().resolve(name) {
        Ok(Event::Thread(terms)) => terms,
        other => panic!("{name}: {other:?}"),
    }
}

fn attributes(term: &Term) -> perf_event_attr {
    let mut attributes = perf_event_attr::default();
    term.encoding.apply(&mut attributes);
    attributes
}

fn papi_avail(arguments: &[&str]) -> String {
    let output = Command::new("papi_avail").args(arguments).output().expect("install papi-tools");
    String::from_utf8(output.stdout).unwrap()
}

/// Whether libpfm takes this machine for a `pmu`. If not, runs `test` in a process where it does.
fn is_posing_as(pmu: &str, test: &str) -> bool {
    if std::env::var_os(FORCE).is_some() {
        return true;
    }
    let mut again = Command::new(std::env::current_exe().unwrap());
    let output = again.args(["--exact", test]).env(FORCE, pmu).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{pmu}: {said}");
    false
}

#[test]
fn the_kernels_own_events_resolve_in_any_case_and_on_any_processor() {
    for name in ["perf::PAGE-FAULTS", "perf::page-faults", "perf_event:::perf::PAGE-FAULTS"] {
        let faults = attributes(&terms(name)[0]);
        assert_eq!(faults.type_, sys::PERF_TYPE_SOFTWARE);
        assert_eq!(faults.config, u64::from(sys::PERF_COUNT_SW_PAGE_FAULTS));
        assert_eq!((faults.exclude_user(), faults.exclude_kernel()), (0, 1));
    }
    assert!(terms("perf::PAGE-FAULTS:u:k")[0].encoding.includes_kernel());
    assert!(terms("perf::CONTEXT-SWITCHES")[0].encoding.includes_kernel());
    let natives = Papi::get().unwrap().natives();
    let listed = natives.iter().find(|listed| listed.name == "perf::PAGE-FAULTS").unwrap();
    assert!(!listed.description.is_empty());
}

#[test]
fn any_thread_may_use_it() {
    for _ in 0..3 {
        std::thread::spawn(|| terms("perf::TASK-CLOCK")).join().unwrap();
    }
}

#[test]
fn what_cannot_be_resolved_says_why() {
    let papi = Papi::get().unwrap();
    assert_eq!(papi.resolve("perf::PAGE-FALTS"), Err(PapiError::Unknown));
    assert_eq!(papi.resolve("perf::PAGE-FAULTS:cpu=0"), Err(PapiError::OnProcessor));
    assert_eq!(papi.resolve("warp:::CORE"), Err(PapiError::NoComponent("warp".into())));
    for odd in ["", "a\0b", ":::", "perf::PAGE-FAULTS:nonsense", &"x".repeat(5000)] {
        assert!(papi.resolve(odd).is_err(), "{odd}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn presets_resolve_to_the_events_that_papi_avail_names() {
    let test = "presets_resolve_to_the_events_that_papi_avail_names";
    if !["skx", "amd64_fam17h_zen2"].iter().any(|pmu| is_posing_as(pmu, test)) {
        return;
    }
    let presets = Papi::get().unwrap().presets();
    let table = papi_avail(&["-a"]);
    let first_words = table.lines().filter_map(|line| line.split_whitespace().next());
    let available: Vec<_> = first_words.filter(|word| word.starts_with("PAPI_")).collect();
    assert!(available.len() > 5, "{table}");
    assert_eq!(Vec::from_iter(presets.iter().map(|preset| &preset.name)), available);
    for preset in available {
        let details = papi_avail(&["-e", preset]);
        let natives = details.lines().filter(|line| line.contains("Native Code["));
        let named: Vec<_> = natives.map(|line| line.split('|').nth(1).unwrap()).collect();
        assert_eq!(Vec::from_iter(terms(preset).into_iter().map(|term| term.name)), named);
    }
}

/// The codes are those in Intel's manual, for FP_ARITH_INST_RETIRED.
#[test]
#[cfg(target_arch = "x86_64")]
fn a_derived_preset_has_the_right_codes_and_weights() {
    if is_posing_as("skx", "a_derived_preset_has_the_right_codes_and_weights") {
        let code_and_weight = |term: &Term| (attributes(term).config & 0xffff, term.weight);
        let found: Vec<_> = terms("PAPI_DP_OPS").iter().map(code_and_weight).collect();
        assert_eq!(found, [(0x01c7, 1.0), (0x04c7, 2.0), (0x10c7, 4.0), (0x40c7, 8.0)]);
        assert_eq!(Papi::get().unwrap().resolve("PAPI_FMA_INS"), Err(PapiError::NotDefined));
    }
}
