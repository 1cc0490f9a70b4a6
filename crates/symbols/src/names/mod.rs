//! From a linker symbol to the name that a programmer would use.

mod cpp;
mod fortran;
mod outlined;

use crate::Frame;

/// The name of an outlined piece whose symbol does not say what it is a piece of.
pub(crate) const ORPHAN: &str = "[omp_outlined]";

/// The name of a Fortran main program: its symbol has no other.
pub(crate) const FORTRAN_MAIN: &str = "MAIN";

/// Only Fortran has symbols that cannot be recognised by their spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Fortran,
    Other,
}

/// The frame, without a line, that a symbol stands for.
pub(crate) fn readable(symbol: &str, language: Language) -> Frame {
    let (whole, outlined) = outlined::whole(symbol);
    let function = match whole {
        "" => ORPHAN.to_owned(),
        _ => rust(whole)
            .or_else(|| cpp::demangle(whole))
            .or_else(|| fortran::demangle(whole, language))
            .unwrap_or_else(|| whole.to_owned()),
    };
    Frame { function, outlined, line: None }
}

fn rust(symbol: &str) -> Option<String> {
    let name = rustc_demangle::try_demangle(symbol).ok()?;
    let (hashed, plain) = (name.to_string(), format!("{name:#}"));
    // The older scheme is that of C++ with a hash added.
    (symbol.starts_with("_R") || hashed != plain).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(language: Language, cases: &[(&str, &str)]) {
        for (symbol, expected) in cases {
            assert_eq!(readable(symbol, language).function, *expected, "for {symbol}");
        }
    }

    #[test]
    fn cpp_names_keep_scopes_and_templates_only() {
        let cases = [
            ("_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"),
            ("_Z3maxIdET_S0_S0_", "max<double>"),
            ("_ZNK4Grid4nameB5cxx11Ev", "Grid::name"),
            ("_ZNKR4GridclEi", "Grid::operator()"),
            ("_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"),
            ("_ZZ5solveidENKUliE_clEi", "solve::{lambda#1}::operator()"),
            ("_ZZNK4Grid3sumEiENKUlvE0_clEv", "Grid::sum::{lambda#2}::operator()"),
            ("_Z5applyIPFviEEvT_", "apply<void (*)(int)>"),
            ("_ZN4GridlsEi", "Grid::operator<<"),
        ];
        check(Language::Other, &cases);
    }

    #[test]
    fn cpp_names_need_not_be_ascii() {
        let cases = [
            ("_Z7größei", "größe"),
            ("_Z7größei._omp_fn.0", "größe"),
            ("_ZN6格子4πρIdEEvT_", "格子::πρ<double>"),
            ("_ZN6格子3addIS_EEvT_", "格子::add<格子>"),
            ("_Z13$aäa𝛁ba$bv", "$aäa𝛁ba$b"),
            ("_Z9größei", "_Z9größei"),
        ];
        check(Language::Other, &cases);
    }

    #[test]
    fn rust_names_have_no_hashes() {
        let cases = [
            ("_ZN4heat4step17h0123456789abcdefE", "heat::step"),
            ("_ZN4heat4step17h0123456789abcdefE.llvm.1234", "heat::step"),
            ("_RNvCs1234_4heat4step", "heat::step"),
        ];
        check(Language::Other, &cases);
    }

    #[test]
    fn unmistakable_fortran_names_need_no_evidence() {
        let cases = [
            ("__tracer_MOD_advect", "tracer::advect"),
            ("__grid.impl_MOD_halo", "grid::impl::halo"),
            ("MAIN__", "MAIN"),
            ("_QQmain", "MAIN"),
            ("_QMtracerPadvect", "tracer::advect"),
            ("_QMtracerFadvectPflux", "tracer::advect::flux"),
            ("_QFPinner", "inner"),
            ("tracer_mp_advect_._omp_fn.0", "tracer_mp_advect_"),
            ("dgemm_", "dgemm_"),
        ];
        check(Language::Other, &cases);
    }

    #[test]
    fn other_fortran_names_need_the_language() {
        let cases = [
            ("dgemm_", "dgemm"),
            ("tracer_mp_advect_", "tracer::advect"),
            ("tracer_mp_advect_IP_flux_", "tracer::advect::flux"),
            ("bound_to_c", "bound_to_c"),
        ];
        check(Language::Fortran, &cases);
    }

    #[test]
    fn pieces_and_clones_take_the_name_of_their_function() {
        let suffixes = [
            "._omp_fn.12",
            "._omp_cpyfn.1",
            ".cold",
            ".cold.3",
            ".part.0.isra.1",
            ".constprop.0",
            ".lto_priv.0",
            ".llvm.9876543210",
            ".omp_outlined",
            ".omp_outlined.4",
            ".omp_outlined_debug__.2",
            ".omp_outlined.omp.reduction.reduction_func",
            "..omp_par.1",
            ".DIR.OMP.PARALLEL.LOOP.2.split",
            ".7",
        ];
        for suffix in suffixes {
            let (c, cpp) = (format!("solve{suffix}"), format!("_Z5solvei{suffix}"));
            check(Language::Other, &[(&c, "solve"), (&cpp, "solve")]);
        }
        let cases = [
            ("L_solve_31__par_region0_2_1", "solve"),
            ("L__Z5solvei_31__par_loop0_2.4", "solve"),
            (".omp_outlined..3", ORPHAN),
            (".omp_outlined._debug__", ORPHAN),
            (".omp_task_entry.", ORPHAN),
            ("runtime.mallocgc", "runtime.mallocgc"),
            ("main.partition", "main.partition"),
        ];
        check(Language::Other, &cases);
    }
}
