//! Finding metrics, phases and tunables by what people call them.

use paradyn_model::{
    Catalog, Metric, MetricError, Nanos, PhaseError, Phases, TunableError, Tunables, Unit,
};

#[test]
fn a_misspelt_metric_is_answered_with_the_nearest() {
    let catalog = Catalog::standard();
    assert_eq!(catalog.find("CPU").unwrap().name, "cpu");
    assert!(catalog.find("io_byte").unwrap_err().to_string().contains("Did you mean `io_bytes`"));
}

#[test]
fn a_pair_that_makes_no_sense_is_refused() {
    let error = |text: &str| Catalog::standard().check(&text.parse().unwrap()).unwrap_err();
    assert!(matches!(error("rss@/Code/*/main"), MetricError::OutOfReach { .. }));
    assert!(matches!(error("rss by Code"), MetricError::OutOfReach { .. }));
    assert!(matches!(error("rss@/Machine/*/*/*"), MetricError::TooDeep { asked: "thread", .. }));
    assert!(matches!(error("cpu@/Calls/main"), MetricError::CallsInFocus));
}

#[test]
fn the_first_definition_of_a_metric_stands() {
    let mut catalog = Catalog::standard();
    let other = Metric { unit: Unit::Bytes, ..catalog.get("cpu").unwrap().clone() };
    assert!(!catalog.define(other));
    assert_eq!(catalog.get("cpu").unwrap().unit, Unit::Seconds);
}

#[test]
fn phases_follow_one_another_and_a_repeated_name_gets_a_number() {
    let mut phases = Phases::default();
    phases.start("solve", Nanos(5)).unwrap();
    phases.start("solve", Nanos(9)).unwrap();
    let found = |name| phases.find(name).map(|p| (p.name.as_str(), p.start, p.end)).unwrap();
    assert_eq!(found("0"), ("start", Nanos(0), Some(Nanos(5))));
    assert_eq!(found("SOLVE"), ("solve", Nanos(5), Some(Nanos(9))));
    assert_eq!(found("current"), ("solve#2", Nanos(9), None));
    assert!(matches!(phases.start("Global", Nanos(10)), Err(PhaseError::Reserved(_))));
    assert!(matches!(phases.start(" ", Nanos(10)), Err(PhaseError::BadName)));
}

#[test]
fn a_tunable_takes_only_values_that_it_allows() {
    let set = |name, value| Tunables::default().set(name, value);
    assert!(set("Bucket-Width", 0.5).is_ok());
    assert!(matches!(set("buckets", 7.0), Err(TunableError::OffStep { .. })));
    assert!(matches!(set("bucket_width", f64::NAN), Err(TunableError::OutOfRange { .. })));
    assert!(matches!(set("bukets", 8.0), Err(TunableError::Unknown { .. })));
}

#[test]
fn after_a_wildcard_a_function_needs_no_scope_and_a_process_no_id() {
    use paradyn_model::{ResourceId, Resources, Tree};
    let mut resources = Resources::default();
    for (tree, top, names) in [
        (Tree::Code, "ocean", &["advect", "tracer::advect", "readvect"][..]),
        (Tree::Machine, "n1", &["ocean:17", "oceanic:18"]),
    ] {
        let top = resources.intern(ResourceId::root(tree), top);
        for name in names {
            resources.intern(top, name);
        }
    }
    let names = |path: &str| {
        let found = resources.matching(&path.parse().unwrap());
        assert!(found.iter().all(|&id| resources.is_within(id, &path.parse().unwrap())));
        Vec::from_iter(found.into_iter().map(|id| resources[id].name.to_string()))
    };
    assert_eq!(names("/Code/*/advect"), ["advect", "tracer::advect"]);
    assert_eq!(names("/Code/ocean/advect"), ["advect"]);
    assert_eq!(names("/Machine/*/ocean"), ["ocean:17"]);
    let nearest = |path: &str| resources.nearest(&path.parse().unwrap()).0;
    assert_eq!(nearest("/Code/*/advect(double)")[0], "/Code/ocean/advect");
    assert_eq!(nearest("/Machine/n1/ocean")[0], "/Machine/n1/ocean:17");
}
