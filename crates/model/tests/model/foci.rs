//! The text of foci and pairs.

use paradyn_model::{Focus, FocusError, Pair, PairError, Path, Tree};
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;

/// Text that is dense in everything that has a meaning in a focus.
fn awkward() -> impl Strategy<Value = String> {
    let pieces =
        &[",", "/", "*", "\\", " ", "\t", "\u{a0}", "@", "é", " by ", "/Code", "operator,"];
    let piece = prop_oneof![5 => select(&pieces[..]).prop_map(String::from), 1 => "(?s)."];
    prop::collection::vec(piece, 1..8).prop_map(|pieces| pieces.concat())
}

fn path(tree: Tree) -> impl Strategy<Value = Path> {
    let names = prop::collection::vec(awkward(), 0..=3);
    names.prop_map(move |names| Path::literal(tree, names.iter().map(String::as_str)))
}

fn glob(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => (0..=name.len()).any(|skipped| glob(rest, &name[skipped..])),
        [first, rest @ ..] => name.first() == Some(first) && glob(rest, &name[1..]),
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_names_round_trip(code in path(Tree::Code), machine in path(Tree::Machine)) {
        prop_assert_eq!(&code.to_string().parse::<Path>().unwrap(), &code);
        let pair = Pair::new("cpu", Focus::WHOLE.with(machine).with(code)).by(Tree::Code);
        prop_assert_eq!(pair.to_string().parse::<Pair>().unwrap(), pair);
    }

    #[test]
    fn any_text_is_refused_or_means_the_same_once_printed(
        start in select(&["", "cpu@", "cpu@/Code/"][..]),
        rest in awkward(),
    ) {
        match format!("{start}{rest}").parse::<Pair>() {
            Ok(Pair { focus, .. }) => {
                prop_assert_eq!(focus.to_string().parse::<Focus>().unwrap(), focus);
            }
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }

    #[test]
    fn wildcards_match_as_in_a_shell(pattern in "[ab*]{1,6}", name in "[ab]{1,6}") {
        let path: Path = format!("/Code/{pattern}").parse().unwrap();
        prop_assert_eq!(path.segments[0].matches(&name), glob(pattern.as_bytes(), name.as_bytes()));
    }
}

#[test]
fn foci_are_understood_as_people_type_them() {
    for (typed, meant) in [
        ("", ""),
        ("/", ""),
        ("/Code,/Machine", ""),
        ("code/ocean/", "/Code/ocean"),
        (" /Machine/n1 , /Code/*/advect ", "/Code/*/advect,/Machine/n1"),
        ("/Code/a,", "/Code/a"),
        ("/Code/a/map<int, int>::at", "/Code/a/map<int, int>::at"),
        (r"/Code/a/operator\/", r"/Code/a/operator\/"),
    ] {
        assert_eq!(typed.parse::<Focus>().unwrap().to_string(), meant);
    }
}

#[test]
fn an_escaped_star_is_no_wildcard() {
    let path: Path = r"/Code/operator\*".parse().unwrap();
    assert!(path.segments[0].matches("operator*"));
    assert!(!path.segments[0].matches("operator+"));
}

#[test]
fn a_malformed_focus_gets_the_error_that_fits() {
    let error = |text: &str| text.parse::<Focus>().unwrap_err();
    assert!(error("advect").to_string().contains("/Code/*/advect"));
    assert!(error("/Cdoe/a").to_string().contains("Did you mean `Code`?"));
    assert!(matches!(error("/Code/a,/Code/b"), FocusError::TwoPaths(Tree::Code)));
    assert!(matches!(error("/Code//main"), FocusError::EmptySegment(_)));
    assert!(matches!(error(r"/Code/a\"), FocusError::LoneBackslash(_)));
    assert!(matches!(error("/Code/usr/lib/libm.so/sin"), FocusError::TooDeep { .. }));
    assert!(matches!(error(&"/Code/a".repeat(10_000)), FocusError::TooLong(70_000)));
    assert!(matches!("/Code/a,/Machine/b".parse::<Path>(), Err(FocusError::NotOnePath(_))));
}

#[test]
fn a_pair_is_a_metric_with_a_tree_and_a_focus_if_wanted() {
    let parse = |text: &str| text.parse::<Pair>();
    assert_eq!(parse(" cpu ").unwrap(), Pair::whole("cpu"));
    assert_eq!(parse("cpu BY code").unwrap(), Pair::whole("cpu").by(Tree::Code));
    let region = Focus::WHOLE.with(Path::literal(Tree::Region, ["OpenMP", "f@a.c:3"]));
    assert_eq!(parse("cpu@/Region/OpenMP/f@a.c:3").unwrap(), Pair::new("cpu", region));
    assert!(matches!(parse("@/Code"), Err(PairError::NoMetric(_))));
    assert!(matches!(parse("cpu by Cod"), Err(PairError::Focus(FocusError::UnknownTree { .. }))));
}
