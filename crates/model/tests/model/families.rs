//! Metrics whose names are open, and formulas over them.

use paradyn_model::{Catalog, Formula, Operator, Pair, Style, Tree};

fn spelt(name: &str) -> Result<String, String> {
    Catalog::standard().find(name).map(|metric| metric.name.clone()).map_err(|e| e.to_string())
}

fn formula(text: &str) -> Formula {
    text.to_owned().try_into().unwrap()
}

#[test]
fn all_spellings_of_a_metric_have_one_name() {
    for (typed, name) in [
        ("papi_tot_ins", "PAPI_TOT_INS"),
        ("PAPI:perf::PAGE-FAULTS", "papi:perf::PAGE-FAULTS"),
        ("Examon:/cpu/+/erg_pkg; sum ;counter;Double;", "examon:cpu/+/erg_pkg;SUM"),
        ("examon:fan/Speed;S=1e-3;uint64;avg", "examon:fan/Speed;UINT64;s=0.001"),
        ("examon:net/bytes;counter;max;MAX", "examon:net/bytes;MAX;COUNTER"),
    ] {
        assert_eq!(spelt(typed).as_deref(), Ok(name));
        assert_eq!(spelt(name).as_deref(), Ok(name));
    }
}

#[test]
fn a_mistake_in_an_open_name_is_named() {
    for (typed, said) in [
        ("PAPI_TOT_INSS", "`PAPI_TOT_INS`"),
        ("TOT_CYC", "`PAPI_TOT_CYC`"),
        ("papi:", "an event must follow"),
        ("examon:", "below `data/`"),
        ("examon:cpu/0/temp;MEDIAN", "no option `MEDIAN`"),
        ("examon:cpu/0/temp;SUM;MAX", "both SUM and MAX"),
        ("examon:cpu/0/temp;s=fast", "`fast` is no factor"),
        ("examon:cpu/0/temp;s=nan", "no factor"),
        ("examon:cpu/0/+", "cannot be `+`"),
        ("examon:cpu/#", "only wildcard"),
        ("examon:cpu/0/erg_pkg;s=-1", "must be positive"),
    ] {
        let error = spelt(typed).unwrap_err();
        assert!(error.contains(said), "{typed}: {error}");
    }
}

#[test]
fn a_sensors_name_gives_its_style_and_unit() {
    for (path, style, unit, operator) in [
        ("cpu/0/erg_dram", Style::Counter, "J", Operator::Sum),
        ("cpu/0/erg_units", Style::Gauge, "units", Operator::Mean),
        ("core/+/instr;MAX", Style::Counter, "events", Operator::Max),
        ("core/+/temp", Style::Gauge, "°C", Operator::Mean),
        ("units/RPM/Fan_1;SUM", Style::Gauge, "RPM", Operator::Sum),
        ("net/bytes;COUNTER", Style::Counter, "events", Operator::Sum),
    ] {
        let metric = Catalog::standard().find(&format!("examon:{path}")).unwrap().into_owned();
        assert_eq!(
            (metric.style, &*metric.unit.to_string(), metric.operator),
            (style, unit, operator)
        );
    }
}

#[test]
fn a_formula_reads_any_name_and_number() {
    let read = formula("max(max_rss, e) * 1e-3 + (papi:perf::TASK-CLOCK) - {examon:a/b c;SUM}");
    assert_eq!(read.inputs(), ["e", "examon:a/b c;SUM", "max_rss", "papi:perf::TASK-CLOCK"]);
    assert_eq!(read.evaluate(&[1000.0, 5.0, 3000.0, 40.0]), Some(38.0));
    assert_eq!(formula("a - b - 2*a/b/4 + 1").evaluate(&[8.0, 2.0]), Some(5.0));
    assert_eq!(formula("min(a, max(b, 3)) + 1").evaluate(&[8.0, 2.0]), Some(4.0));
    for junk in ["", "a +", "a b", "(a", "{a", "sin(a)", "2x", "a $ b", "min(a,)", "a, b"] {
        assert!(Formula::try_from(junk.to_owned()).is_err(), "{junk}");
    }
}

#[test]
fn a_division_by_zero_is_missing_wherever_it_stands() {
    for text in ["a / b", "1 / (a / b)", "min(a / b, 1)", "(a / b) ^ 0", "a / ln(b)"] {
        assert_eq!(formula(text).evaluate(&[1.0, 0.0]), None, "{text}");
    }
}

#[test]
fn a_derived_metric_reaches_as_far_as_all_its_inputs_and_enables_them() {
    let mut catalog = Catalog::standard();
    let metric =
        catalog.derive("x", formula("IPC * papi_tot_ins / rss"), "x".to_owned().into(), "");
    let metric = metric.unwrap();
    assert_eq!(
        Vec::from_iter(metric.reach.iter().map(|r| (r.tree, r.depth))),
        [(Tree::Machine, 2)]
    );
    assert!(catalog.define(metric));
    let inputs = catalog.collected_for(&Pair::whole("x")).into_iter().map(|pair| pair.metric);
    let inputs = Vec::from_iter(std::collections::BTreeSet::from_iter(inputs));
    assert_eq!(inputs, ["PAPI_TOT_CYC", "PAPI_TOT_INS", "rss"]);
    assert_eq!(catalog.with_free_breakdowns(&Pair::whole("ipc")), [Pair::whole("ipc")]);
}
