//! The wrappers' C: the files of `mpi/`, and one that is generated from the table.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::table::{Call, Parameter, calls};

static WRITTEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/mpi");

/// The endings of a call's name in `mpif.h` and the module `mpi`, and in the two forms of `mpi_f08`.
const FORTRAN_ENDINGS: [&str; 3] = ["_", "_f08_", "_f08ts_"];

/// Each file's name and contents. `probe_c` is the library that an unmarked program is to load.
pub fn files(probe_c: &Path) -> Vec<(&'static Path, Vec<u8>)> {
    let bytes = Vec::from_iter(probe_c.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")));
    let mut generated = format!(
        "#include \"wrappers.h\"\n\n__attribute__((visibility(\"hidden\"))) const char probe_c_library[] = \"{}\";\n",
        bytes.concat()
    );
    for call in calls() {
        generated += &in_c(&call, false);
        if call.has_large_form {
            generated += &format!("#if MPI_VERSION >= 4{}#endif\n", in_c(&call, true));
        }
        generated += &in_fortran(&call);
    }
    let written = WRITTEN.files().map(|file| (file.path(), file.contents().to_vec()));
    written.chain([(Path::new("generated.c"), generated.into_bytes())]).collect()
}

fn list(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

/// All of a wrapper up to its result. `forward` is the call of MPI, and `give_up` the statement for one that is not recorded.
fn body(call: &Call, name: &str, is_fortran: bool, give_up: &str, forward: &str) -> String {
    let mut longest_first = call.parameters.clone();
    longest_first.sort_by_key(|parameter| std::cmp::Reverse(parameter.0.len()));
    let [before, after] = [call.before, &call.after].map(|code| {
        let fill = |code: String, it: &Parameter| code.replace(&format!("${}", it.0), &it.value(is_fortran));
        longest_first.iter().fold(code.to_owned(), fill)
    });
    let is_wanted = if call.name.starts_with("Init") { "finds_recorder" } else { "is_recorded" };
    format!(
        "    if (!{is_wanted}()) {{ {give_up}; }}
    CALL({is_fortran});
    {before};
    enter(call, &region, \"{name}\");
    int result = MPI_SUCCESS;
    {forward};
    call->has_succeeded = result == MPI_SUCCESS;
    if (call->has_succeeded) {{ {after}; }}"
    )
}

fn in_c(call: &Call, is_large: bool) -> String {
    let name = format!("MPI_{}{}", call.name, if is_large { "_c" } else { "" });
    let declared = list(call.parameters.iter().map(|it| format!("{} {}", it.c_type(is_large), it.name())));
    let forward = format!("P{name}({})", list(call.parameters.iter().map(|it| it.name())));
    let body = body(call, &name, false, &format!("return {forward}"), &format!("result = {forward}"));
    format!(
        "\nint {name}({}) {{\n{body}\n    return result;\n}}\n",
        if declared.is_empty() { "void" } else { &declared }
    )
}

/// These go on to the same name in the MPI library, since MPIs differ in what they call its profiling twin.
fn in_fortran(call: &Call) -> String {
    let parameters = || call.parameters.iter().filter(|it| !matches!(it.kind(), "argc" | "argv"));
    // The length of each text follows the error code, which `mpi_f08` lets a caller leave out.
    let with = |pointer: &str, error: &str, length: &str| {
        let lengths = parameters().filter(|it| it.kind() == "text").map(|it| format!("{length}{}length", it.name()));
        list(
            parameters()
                .map(|it| format!("{pointer}{}", it.name()))
                .chain([format!("{pointer}{error}")])
                .chain(lengths),
        )
    };
    let (declared, passed) = (with("MPI_Fint *", "error", "size_t "), with("", "error", ""));
    let (give_up, forward) = (format!("next({passed}); return"), format!("next({})", with("", "&result", "")));
    let (body, stem) = (body(call, &format!("MPI_{}", call.name), true, &give_up, &forward), call.name.to_lowercase());
    let mut text = format!(
        "\n__attribute__((noinline)) static void fortran_{stem}(void (*next)({declared}), {declared}) {{
{body}
    if (error) {{ *error = result; }}
}}
"
    );
    for name in FORTRAN_ENDINGS.map(|ending| format!("mpi_{stem}{ending}")) {
        text += &format!(
            "void {name}({declared}) {{
    static void *known;
    fortran_{stem}(next_function(&known, \"{name}\", __builtin_return_address(0)), {passed});
}}
"
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_in_the_table_is_of_a_parameter_that_has_one() {
        for call in calls() {
            for text in [in_c(&call, false), in_c(&call, true), in_fortran(&call)] {
                assert!(!text.contains('$') && !text.contains(", )") && !text.contains(", ,"), "{text}");
            }
        }
    }
}
