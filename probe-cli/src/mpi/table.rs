//! The calls of `mpi/calls.txt`, and the kinds of their parameters.

const TABLE: &str = include_str!("../../mpi/calls.txt");

/// The name of a kind, its type in C, and its value in C and in Fortran, in which `@` is the parameter.
/// Fortran passes a pointer for each. A kind that the table's C never uses has no values.
const KINDS: &[(&str, &str, &str, &str)] = &[
    ("in", "const void *", "", ""),
    ("out", "void *", "", ""),
    ("count", "int", "@", "*@"),
    ("counts", "const int *", "COUNTS(@)", "COUNTS(@)"),
    ("displs", "const int *", "", ""),
    ("type", "MPI_Datatype", "@", "PMPI_Type_f2c(*@)"),
    ("types", "const MPI_Datatype *", "@", "@"),
    ("int", "int", "@", "*@"),
    ("peer", "int", "@", "*@"),
    ("tag", "int", "@", "*@"),
    ("root", "int", "@", "*@"),
    ("unit", "int", "", ""),
    ("ints", "const int *", "", ""),
    ("flag", "int *", "*@", "*@"),
    ("indices", "int *", "@", "@"),
    ("comm", "MPI_Comm", "@", "PMPI_Comm_f2c(*@)"),
    ("newcomm", "MPI_Comm *", "(@ ? *@ : MPI_COMM_NULL)", "PMPI_Comm_f2c(*@)"),
    ("handle", "MPI_Request", "", ""),
    ("request", "MPI_Request *", "*@", "PMPI_Request_f2c(*@)"),
    ("requests", "MPI_Request *", "@", "@"),
    ("message", "MPI_Message *", "(@ ? *@ : MPI_MESSAGE_NULL)", "PMPI_Message_f2c(*@)"),
    ("status", "MPI_Status *", "@", "@"),
    ("op", "MPI_Op", "", ""),
    ("group", "MPI_Group", "", ""),
    ("info", "MPI_Info", "", ""),
    ("aint", "MPI_Aint", "", ""),
    ("aints", "const MPI_Aint *", "", ""),
    ("win", "MPI_Win", "", ""),
    ("newwin", "MPI_Win *", "", ""),
    ("file", "MPI_File", "", ""),
    ("newfile", "MPI_File *", "", ""),
    ("offset", "MPI_Offset", "", ""),
    ("text", "const char *", "", ""),
    ("argc", "int *", "", ""),
    ("argv", "char ***", "", ""),
];

/// The types that differ in a call with large counts.
const LARGE: &[(&str, &str)] =
    &[("count", "MPI_Count"), ("counts", "const MPI_Count *"), ("displs", "const MPI_Aint *"), ("unit", "MPI_Aint")];

#[derive(Clone)]
pub struct Call {
    /// Without `MPI_`.
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub before: &'static str,
    pub after: String,
    pub has_large_form: bool,
}

#[derive(Clone, Copy)]
pub struct Parameter(pub &'static str);

impl Parameter {
    pub fn kind(self) -> &'static str {
        self.0.trim_end_matches(|letter: char| letter.is_ascii_digit())
    }

    fn row(self) -> &'static (&'static str, &'static str, &'static str, &'static str) {
        KINDS.iter().find(|row| row.0 == self.kind()).expect("the table has only known kinds")
    }

    /// With an ending, since `int` is no name in C.
    pub fn name(self) -> String {
        format!("{}_", self.0)
    }

    pub fn c_type(self, is_large: bool) -> &'static str {
        LARGE.iter().find(|(kind, _)| is_large && *kind == self.kind()).map_or(self.row().1, |&(_, large)| large)
    }

    pub fn value(self, is_fortran: bool) -> String {
        if is_fortran { self.row().3 } else { self.row().2 }.replace('@', &self.name())
    }
}

pub fn calls() -> impl Iterator<Item = Call> {
    TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| {
        let mut cells = line.split('|').map(str::trim);
        let [head, parameters, before, after] = std::array::from_fn(|_| cells.next().unwrap_or_default());
        let call = Call {
            name: head.split(' ').next().unwrap_or_default().to_owned(),
            parameters: parameters.split_whitespace().map(Parameter).collect(),
            before,
            after: after.to_owned(),
            has_large_form: head.contains("+c"),
        };
        let non_blocking = head.contains("+i").then(|| Call {
            name: format!("I{}", call.name.to_lowercase()),
            parameters: [&call.parameters[..], &[Parameter("request")]].concat(),
            after: format!("{after}; started(call, $request)"),
            ..call
        });
        std::iter::once(call).chain(non_blocking)
    })
}
