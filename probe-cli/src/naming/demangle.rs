//! From a symbol to the name in the source.

use probe_format::Language;

/// GCC adds these to the copies and pieces that it makes of a function.
const OF_COPIES: [&str; 6] = [".constprop", ".isra", ".part", ".cold", ".lto_priv", ".localalias"];

/// `file` is the function's source, if that is known.
pub fn demangle(symbol: &str, file: &str) -> String {
    // A symbol of a shared library may end in its version.
    let symbol = OF_COPIES.iter().chain(&["@"]).fold(symbol, |rest, ending| rest.split(ending).next().unwrap_or(rest));
    let of_module = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    match (of_module, symbol.strip_suffix('_')) {
        (Some((module, procedure)), _) => format!("{module}::{procedure}"),
        (_, Some(procedure)) if Language::of_file(file) == Some(Language::Fortran) && !procedure.ends_with('_') => {
            procedure.to_owned()
        }
        _ if symbol.starts_with("_Z") || symbol.starts_with("_R") => {
            addr2line::demangle_auto(symbol.into(), None).into_owned()
        }
        // The demangler of C++ would take `f` for the type `float`.
        _ => symbol.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_language_reads_as_its_source() {
        let cases = [
            ("_ZN4heat4step17h0123456789abcdefE", "", "heat::step"),
            ("_ZN4mesh6refineEi.isra.0", "", "mesh::refine(int)"),
            ("__physics_MOD_advect", "", "physics::advect"),
            ("relax_", "relax.f90", "relax"),
            ("dgemm_", "", "dgemm_"),
            ("f", "a.c", "f"),
            ("deflate.part.0.cold", "", "deflate"),
            ("exp@@GLIBC_2.29", "", "exp"),
        ];
        cases.into_iter().for_each(|(symbol, file, name)| assert_eq!(super::demangle(symbol, file), name));
    }
}
