//! What marking a function adds to a release build, to the stripped program, and to its start.
//!
//! It writes programs of many functions and runs rustc on them, against the libraries that Cargo built for this package.
//! Arguments choose the rows whose names contain them.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use probe_peers::{RUNS, Result, median, output, print_header, print_row};

/// A function's share is the difference between programs of these sizes, so that a library's fixed cost is left out.
const FEW: usize = 20;
const MANY: usize = 520;
const START_UP_SITES: usize = 10_000;
const STARTS_A_RUN: usize = 200;
const FUNCTIONS_A_MODULE: usize = 20;

struct Row {
    name: &'static str,
    library: Option<&'static str>,
    /// Items at the top of the program.
    prelude: &'static str,
    /// What stands before each function, with `NAME` for its name.
    mark: &'static str,
    /// Whether its start is timed. Tools that register nothing are spared the long build.
    started: bool,
}

const fn row(name: &'static str, library: &'static str, mark: &'static str) -> Row {
    Row { name, library: Some(library), prelude: "", mark, started: false }
}

const UNMARKED: Row = Row { name: "unmarked", library: None, prelude: "", mark: "", started: true };
const ROWS: &[Row] = &[
    Row { started: true, ..row("**probe**", "probe", "#[probe::region]") },
    row("tracing", "tracing", "#[tracing::instrument(skip_all)]"),
    row("fastrace", "fastrace", "#[fastrace::trace]"),
    Row {
        name: "`inventory` alone, a name an entry",
        library: Some("inventory"),
        prelude: "pub struct Entry(pub &'static str); inventory::collect!(Entry);",
        mark: r#"inventory::submit!(crate::Entry(concat!(module_path!(), "::NAME")));"#,
        started: true,
    },
];

fn main() -> ExitCode {
    probe_peers::exit_code(print_table())
}

fn print_table() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let wanted = |row: &&Row| words.is_empty() || words.iter().any(|word| row.name.contains(word));
    let rows = Vec::from_iter([&UNMARKED].into_iter().chain(ROWS.iter().filter(wanted)));
    if rows.len() == 1 {
        return Err(format!("no row's name contains any of {words:?}; try `probe` or `inventory`").into());
    }
    let compiler = Compiler::new()?;

    eprintln!("building programs of {START_UP_SITES} functions");
    let large = rows.iter().map(|row| row.started.then(|| compiler.build(row, START_UP_SITES)).transpose());
    let large = large.collect::<Result<Vec<_>>>()?;
    // For each row and run, the columns.
    let mut table = vec![Vec::new(); rows.len()];
    for round in 1..=RUNS {
        eprintln!("run {round} of {RUNS}");
        for ((row, runs), start_ms) in rows.iter().zip(&mut table).zip(start_ms(&large)?) {
            let (few, many) = (compiler.build(row, FEW)?, compiler.build(row, MANY)?);
            let functions = (MANY - FEW) as f64;
            let (ms, bytes) = ((many.cpu_ms - few.cpu_ms) / functions, (many.bytes - few.bytes) / functions);
            runs.push([ms, bytes, start_ms, (few.bytes - FEW as f64 * bytes) / 1e3]);
        }
    }

    print_header("", &["build ms a function", "stripped bytes a function", "start-up ms, 10,000 sites", "kB once"]);
    let cells = |[ms, bytes, start, once]: [f64; 4], sign| {
        [format!("{sign}{ms:.1}"), format!("{sign}{bytes:.0}"), format!("{sign}{start:.2}"), format!("{sign}{once:.0}")]
            .map(|cell| if cell.ends_with("NaN") { String::new() } else { cell.replace("+-", "-") })
    };
    let unmarked = &table[0];
    print_row(UNMARKED.name, cells(std::array::from_fn(|at| median(unmarked.iter().map(|run| run[at]))), ""));
    for (row, runs) in rows.iter().zip(&table).skip(1) {
        let added = std::array::from_fn(|at| median(runs.iter().zip(unmarked).map(|(run, base)| run[at] - base[at])));
        print_row(row.name, cells(added, "+"));
    }
    println!("\nTimes are CPU time, the median of {RUNS} runs. Each tool's row is what it adds to the first.");
    Ok(())
}

/// Each function is called from a chain that the program takes only if it has an argument. Without one it calls the
/// first function, so that a tool also does what it puts off until then.
fn source(row: &Row, functions: usize) -> Result<String> {
    let mut code = format!("{}\n", row.prelude);
    let mut all = String::new();
    for module in 0..functions / FUNCTIONS_A_MODULE {
        writeln!(code, "mod module_{module} {{")?;
        let mut chain = String::new();
        for number in (0..FUNCTIONS_A_MODULE).map(|index| module * FUNCTIONS_A_MODULE + index) {
            let name = format!("function_{number}");
            writeln!(code, "{}\n#[inline(never)]", row.mark.replace("NAME", &name))?;
            writeln!(code, "pub fn {name}(value: u64) -> u64 {{ value.wrapping_mul(31) ^ value >> 3 ^ {number} }}")?;
            write!(chain, "let value = {name}(value); ")?;
        }
        writeln!(code, "#[inline(never)]\npub fn all(value: u64) -> u64 {{ {chain} value }}\n}}")?;
        write!(all, "value = module_{module}::all(value); ")?;
    }
    writeln!(code, "fn main() {{ let mut value = std::env::args().len() as u64;")?;
    writeln!(code, "if value > 1 {{ {all} }}\nstd::hint::black_box(module_0::function_0(value)); }}")?;
    Ok(code)
}

struct Compiler {
    directory: tempfile::TempDir,
    libraries: HashMap<String, PathBuf>,
}

struct Built {
    program: PathBuf,
    cpu_ms: f64,
    bytes: f64,
}

impl Compiler {
    fn new() -> Result<Self> {
        let library = |line: &str| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            Some((message["target"]["name"].as_str()?.to_owned(), message["filenames"][0].as_str()?.into()))
        };
        let libraries = probe_peers::build("--lib")?.lines().filter_map(library).collect();
        Ok(Self { directory: tempfile::tempdir()?, libraries })
    }

    /// With the options of Cargo's release profile, and stripped.
    fn build(&self, row: &Row, functions: usize) -> Result<Built> {
        let program = self.directory.path().join(format!("{}-{functions}", row.library.unwrap_or(row.name)));
        std::fs::create_dir_all(self.directory.path().join("src"))?;
        std::fs::write(self.directory.path().join("src/main.rs"), source(row, functions)?)?;
        let mut rustc = Command::new("rustc");
        rustc.args(["src/main.rs", "--crate-name=program", "--edition=2024", "-Copt-level=3", "-Cembed-bitcode=no"]);
        // Printing a warning takes time too, and fastrace's expansion would get this one at every function.
        rustc.args(["-Dwarnings", "-Aunused_braces"]);
        rustc.args(["-Cstrip=symbols", "-o"]).arg(&program).current_dir(&self.directory);
        if let Some(name) = row.library {
            let library = self.libraries.get(name).ok_or_else(|| format!("Cargo built no library `{name}`"))?;
            let others = library.parent().unwrap_or(Path::new("."));
            rustc.arg(format!("--extern={name}={}", library.display()));
            rustc.arg(format!("-Ldependency={}", others.display()));
        }
        let cpu_ms = cpu_ms(&mut rustc)?;
        Ok(Built { cpu_ms, bytes: std::fs::metadata(&program)?.len() as f64, program })
    }
}

/// The median start of each program, with no variable set. They take turns. NaN where there is no program.
fn start_ms(programs: &[Option<Built>]) -> Result<Vec<f64>> {
    let mut starts = vec![Vec::new(); programs.len()];
    for _ in 0..STARTS_A_RUN {
        for (built, starts) in programs.iter().zip(&mut starts) {
            if let Some(built) = built {
                starts.push(cpu_ms(Command::new(&built.program).env_clear())?);
            }
        }
    }
    Ok(starts.into_iter().map(median).collect())
}

/// The user and system time of a command, and of those that it starts.
fn cpu_ms(command: &mut Command) -> Result<f64> {
    let children_ms = || {
        // SAFETY: the struct holds only integers, and the call fills it in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
            usage
        };
        [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3)
            .sum::<f64>()
    };
    let before = children_ms();
    output(command)?;
    Ok(children_ms() - before)
}
