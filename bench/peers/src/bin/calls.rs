//! What a call costs with probe and with its peers. Arguments choose the rows whose names contain them.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, ExitCode};

use probe_peers::cases::{CASES, Case, Shape};
use probe_peers::{RUNS, Result, median, output, print_header, print_row, sibling};

struct Row {
    name: &'static str,
    /// The program is `with-` and this.
    tool: &'static str,
    mode: &'static str,
    /// Enough for about a fifth of a second.
    calls: u64,
}

const fn row(name: &'static str, tool: &'static str, mode: &'static str, calls: u64) -> Row {
    Row { name, tool, mode, calls }
}

const ROWS: &[Row] = &[
    row("off: **probe**", "probe", "off", 20_000_000),
    row("off: tracing", "tracing", "off", 20_000_000),
    row("off: fastrace", "fastrace", "off", 10_000_000),
    row("off: puffin", "puffin", "off", 20_000_000),
    row("statistics: **probe**", "probe", "statistics", 4_000_000),
    row("statistics: **probe**, 2% budget", "probe", "budget", 10_000_000),
    row("statistics: coarse-prof", "coarse-prof", "statistics", 1_500_000),
    row("statistics: hotpath", "hotpath", "statistics", 1_000_000),
    row("statistics: tracing-timing", "tracing", "statistics", 300_000),
    row("statistics: **probe-tracing**", "probe-tracing", "statistics", 1_000_000),
    row("trace: **probe**, with statistics", "probe", "trace", 4_000_000),
    row("trace: measureme", "measureme", "trace", 1_500_000),
    row("trace: tracy-client", "tracy-client", "trace", 1_500_000),
    row("trace: puffin", "puffin", "trace", 1_500_000),
    row("trace: fastrace", "fastrace", "trace", 600_000),
    row("trace: tracing-chrome", "tracing", "trace", 50_000),
];

/// The others have only a guard, which is wrong across an `.await`.
const TOOLS_WITH_ASYNC: [&str; 5] = ["probe", "probe-tracing", "tracing", "fastrace", "hotpath"];
/// Callgrind runs this many times fewer calls.
const CALLGRIND_DIVISOR: u64 = 10;

struct Run {
    added_ns: f64,
    readings_ns: f64,
    bytes_a_call: f64,
    calls: f64,
}

fn main() -> ExitCode {
    probe_peers::exit_code(print_tables())
}

fn print_tables() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1));
    let wanted = |row: &&Row| words.is_empty() || words.iter().any(|word| row.name.contains(word));
    let rows = Vec::from_iter(ROWS.iter().filter(wanted));
    if rows.is_empty() {
        return Err(format!("no row's name contains any of {words:?}; try `off`, `trace:` or a tool's name").into());
    }
    output(Command::new("valgrind").arg("--version"))?;
    probe_peers::build("--bins")?;

    print_times(&rows)?;
    print_instructions(&rows)
}

fn print_times(rows: &[&Row]) -> Result<()> {
    let mut table = Vec::from_iter(rows.iter().map(|_| CASES.map(|_| Vec::new())));
    for round in 1..=RUNS {
        eprintln!("run {round} of {RUNS}");
        for (column, case) in CASES.iter().enumerate() {
            for (row, cells) in rows.iter().zip(&mut table).filter(|(row, _)| row.can_mark(case)) {
                let directory = tempfile::tempdir()?;
                cells[column].push(run(Command::new(row.program()?), row, case, row.calls, directory.path())?);
            }
        }
    }

    print_header("CPU time", &[&CASES.map(|case| case.name)[..], &["trace bytes"]].concat());
    for (row, cells) in rows.iter().zip(&table) {
        let ratios = cells.iter().map(|runs| median(runs.iter().map(|run| run.added_ns / run.readings_ns)));
        let bytes = median(cells[0].iter().map(|run| run.bytes_a_call));
        let bytes = if bytes > 0.0 { format!("{bytes:.1}") } else { String::new() };
        print_row(row.name, ratios.map(figure).chain([bytes]));
    }
    let readings = median(table.iter().flatten().flatten().map(|run| run.readings_ns));
    println!("\nAdded to a call, in units of two raw readings of the counter, which took {readings:.1} ns.");
    println!("Each is the median of {RUNS} runs. Bytes are for a call of the one function.\n");
    Ok(())
}

fn print_instructions(rows: &[&Row]) -> Result<()> {
    print_header("instructions", &CASES.map(|case| case.name));
    for row in rows {
        let cell =
            |case| Ok(if row.can_mark(case) { format!("{:.0}", instructions(row, case)?) } else { "n/a".into() });
        print_row(row.name, CASES.iter().map(cell).collect::<Result<Vec<_>>>()?);
    }
    println!("\nAdded to a call in all threads, as callgrind counts them: without the kernel's.");
    Ok(())
}

fn figure(ratio: f64) -> String {
    match ratio {
        _ if ratio.is_nan() => "n/a".into(),
        ..3.0 => format!("{ratio:.2}").replace("-0.00", "0.00"),
        ..30.0 => format!("{ratio:.1}"),
        _ => format!("{ratio:.0}"),
    }
}

impl Row {
    fn can_mark(&self, case: &Case) -> bool {
        // tracing-timing 0.7 takes a read lock twice to close a span, and deadlocks if another thread opens one between.
        let deadlocks = (self.tool, self.mode) == ("tracing", "statistics") && case.threads > 1;
        !deadlocks && (case.shape != Shape::Async || TOOLS_WITH_ASYNC.contains(&self.tool))
    }

    fn program(&self) -> Result<std::path::PathBuf> {
        sibling(&format!("with-{}", self.tool))
    }

    fn variables(&self) -> Result<Vec<(&str, String)>> {
        let probe = |name, value: &str| {
            vec![(name, value.into()), ("PROBE_OUT", "runs".into()), ("PROBE_REPORT", "off".into())]
        };
        Ok(match (self.tool, self.mode) {
            ("probe" | "probe-tracing", "statistics") => probe("PROBE_MODE", "stats"),
            ("probe", "trace") => probe("PROBE_MODE", "trace"),
            ("probe", "budget") => probe("PROBE_BUDGET", "2%"),
            ("tracy-client", _) => {
                let free_port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
                // Valgrind's CPU does not say that its counter is steady.
                vec![("TRACY_PORT", free_port.to_string()), ("TRACY_NO_INVARIANT_CHECK", "1".into())]
            }
            _ => Vec::new(),
        })
    }
}

fn run(mut command: Command, row: &Row, case: &Case, calls: u64, directory: &Path) -> Result<Run> {
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).envs(row.variables()?);
    let printed = output(command.args([row.mode, case.name, &calls.to_string()]).current_dir(directory))?;
    let numbers = Vec::from_iter(printed.lines().last().unwrap_or_default().split(' ').flat_map(str::parse));
    let [added_ns, readings_ns, bytes_a_call, calls] = numbers[..] else {
        return Err(format!("{command:?} printed {printed:?}").into());
    };
    Ok(Run { added_ns, readings_ns, bytes_a_call, calls })
}

/// The instructions that a call adds, in all threads but not in the kernel.
fn instructions(row: &Row, case: &Case) -> Result<f64> {
    let directory = tempfile::tempdir()?;
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--tool=callgrind", "--vgdb=no", "--dump-before=edge_of_stretch", "--callgrind-out-file=dump"]);
    valgrind.arg(row.program()?);
    let calls = run(valgrind, row, case, row.calls / CALLGRIND_DIVISOR, directory.path())?.calls;
    // A subject's three stretches end with the dumps 2, 4 and 6.
    let total = |dump: u32| -> Result<f64> {
        let text = std::fs::read_to_string(directory.path().join(format!("dump.{dump}")))?;
        Ok(text.lines().find_map(|line| line.strip_prefix("totals: ")).ok_or("a dump has no total")?.parse()?)
    };
    Ok((total(6)? - total(2)?) / calls)
}
