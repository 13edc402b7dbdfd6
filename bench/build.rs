//! Writes the cases that have too many functions to write by hand. `cases.rs` includes them with and without probes.

use std::fmt::Write;

const CHAINS: usize = 50;
const DEPTH: usize = 20;
const CHILDREN: usize = 200;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut code = String::new();
    // Each function has a constant of its own, or the linker would fold the unmarked ones into one.
    for site in 0..CHAINS * DEPTH {
        let inner = if (site + 1) % DEPTH == 0 { "value".to_owned() } else { format!("link_{}(value)", site + 1) };
        writeln!(code, "site!(fn link_{site}(value) {{ mix({inner} ^ {}) }});", site + 1)?;
    }
    let chains: Vec<_> = (0..CHAINS).map(|chain| format!("link_{}(value)", chain * DEPTH)).collect();
    writeln!(code, "pub fn tree(value: u64) -> u64 {{ {} }}", chains.join(" ^ "))?;
    for child in 0..CHILDREN {
        writeln!(code, "site!(fn child_{child}(value) {{ mix(value + {}) }});", child + 1)?;
    }
    let children: Vec<_> = (0..CHILDREN).map(|child| format!("child_{child}(value)")).collect();
    writeln!(code, "site!(fn parent(value) {{ {} }});", children.join(" ^ "))?;
    std::fs::write(std::path::Path::new(&std::env::var("OUT_DIR")?).join("wide.rs"), code)?;
    if std::env::var("CARGO_PKG_NAME")? == "probe-bench" {
        // Its stand-in for the MPI wrappers has to be found by name.
        println!(
            "cargo::rustc-link-arg-bin=merge=-Wl,-u,probe_mpi_attach_1,--export-dynamic-symbol=probe_mpi_attach_1"
        );
    }
    // Two packages share this script, so its path differs.
    println!("cargo::rerun-if-changed={}", file!());
    Ok(())
}
