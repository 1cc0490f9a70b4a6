//! The naming schemes of gfortran, flang and Intel's compilers.

use super::{FORTRAN_MAIN, Language};

pub(super) fn demangle(symbol: &str, language: Language) -> Option<String> {
    if matches!(symbol, "MAIN__" | "MAIN_" | "_QQmain") {
        return Some(FORTRAN_MAIN.to_owned());
    }
    gnu(symbol).or_else(|| flang(symbol)).or_else(|| match language {
        Language::Fortran => underscored(symbol),
        Language::Other => None,
    })
}

/// `__module_MOD_procedure`, with a dot between a module and its submodule.
fn gnu(symbol: &str) -> Option<String> {
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    let is_lower_case = !module.contains(|c: char| c.is_ascii_uppercase());
    is_lower_case.then(|| format!("{}::{procedure}", module.replace('.', "::")))
}

/// `_Q`, then lower-case names, each after a capital for module, submodule, host or procedure.
fn flang(symbol: &str) -> Option<String> {
    let tags = ['M', 'S', 'F', 'P'];
    let path = symbol.strip_prefix("_Q").filter(|path| path.contains('P'))?.strip_prefix(tags)?;
    let names: Vec<_> = path.split(tags).filter(|name| !name.is_empty()).collect();
    let name = names.join("::");
    (!name.is_empty() && !name.contains(|c: char| c.is_ascii_uppercase())).then_some(name)
}

/// `procedure_`, and Intel's `module_mp_procedure_` and `host_IP_procedure_`.
fn underscored(symbol: &str) -> Option<String> {
    let name = symbol.strip_suffix('_').filter(|name| name.starts_with(char::is_alphabetic))?;
    Some(name.replacen("_mp_", "::", 1).replace("_IP_", "::"))
}
