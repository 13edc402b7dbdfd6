//! The spans of tracing, through probe's layer.

use probe_peers::Result;
use probe_peers::probe_tool::Probe;
use probe_peers::subject::run;
use tracing_subscriber::layer::SubscriberExt;

probe_peers::functions!(#[tracing::instrument(skip_all)]);

fn main() -> Result<()> {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(probe_tracing::layer()))?;
    run::<Probe>(functions::of)
}
