//! The suffixes that compilers give to the pieces and copies of a function.

/// Code split off a function, which that function then calls or jumps to.
const PIECES: &[&str] = &[
    "_omp_fn",
    "_omp_cpyfn",
    "_loopfn",
    "cold",
    "part",
    "omp",
    "omp_outlined",
    "omp_outlined_debug__",
    "omp_par",
    "omp_task_entry",
    "omp_task_privates_map",
    "omp_task_destructor",
    "omp_task_dup",
    "omp_combiner",
    "omp_initializer",
    "DIR",
    "extracted",
];

/// Whole functions, specialised or renamed.
const COPIES: &[&str] =
    &["isra", "constprop", "lto_priv", "llvm", "localalias", "specialized", "argelim", "__uniq"];

/// The symbol of the function that `symbol` came from, empty if it does not say, and whether
/// `symbol` is only a piece of it. Other dots stay: Go and Fortran submodules have them.
pub(super) fn whole(symbol: &str) -> (&str, bool) {
    if let Some(parent) = intel_region(symbol) {
        return (parent, true);
    }
    let is_number = |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_digit());
    let suffix = symbol.match_indices('.').map(|(dot, _)| dot).find(|&dot| {
        let word = symbol[dot..].trim_start_matches('.').split('.').next().unwrap_or_default();
        PIECES.contains(&word) || COPIES.contains(&word) || is_number(word)
    });
    let (whole, suffix) = symbol.split_at(suffix.unwrap_or(symbol.len()));
    (whole, suffix.split('.').any(|word| PIECES.contains(&word)))
}

/// `L_<function>_<line>__par_<construct>`, from Intel's classic compilers.
fn intel_region(symbol: &str) -> Option<&str> {
    let (head, _) = symbol.strip_prefix("L_")?.rsplit_once("__par_")?;
    let (parent, line) = head.rsplit_once('_')?;
    line.parse::<u32>().is_ok().then_some(parent)
}
