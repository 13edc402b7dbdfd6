//! probe's own attribute.

use probe_peers::Result;
use probe_peers::probe_tool::Probe;
use probe_peers::subject::{Off, mode, run};

probe_peers::functions!(#[probe::region]);

fn main() -> Result<()> {
    if mode() == "off" { run::<Off>(functions::of) } else { run::<Probe>(functions::of) }
}
