//! tracing: with no subscriber, with tracing-timing for statistics, and with tracing-chrome for a trace.

use std::io::{BufRead, BufReader};

use probe_peers::Result;
use probe_peers::subject::{Off, Recorded, Tool, mode, run};
use tracing_subscriber::layer::SubscriberExt;
use tracing_timing::group::ByName;
use tracing_timing::{Histogram, TimingSubscriber};

probe_peers::functions!(#[tracing::instrument(skip_all)]);

struct Timing(tracing::Dispatch);

impl Timing {
    fn subscriber(&self) -> Result<&TimingSubscriber<ByName, ByName>> {
        Ok(self.0.downcast_ref().ok_or("the subscriber has another type")?)
    }
}

impl Tool for Timing {
    fn start(_: u64) -> Result<Self> {
        // One sample for each span, at its end and in its own histogram only.
        let builder = tracing_timing::Builder::default().events(ByName).span_close_events().no_span_recursion();
        let histogram = || Histogram::new_with_max(1_000_000_000, 1).expect("the bounds are valid");
        let dispatch = tracing::Dispatch::new(builder.build(histogram));
        tracing::dispatcher::set_global_default(dispatch.clone())?;
        Ok(Self(dispatch))
    }

    fn drain(&mut self) -> Result<()> {
        self.subscriber().map(TimingSubscriber::force_synchronize)
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let calls = self.subscriber()?.with_histograms(|spans| {
            spans.values().flat_map(|events| events.values()).map(|histogram| histogram.len()).sum()
        });
        Ok(Some(Recorded { calls, bytes: 0 }))
    }
}

const TRACE: &str = "trace.json";

struct Chrome(Option<tracing_chrome::FlushGuard>);

impl Tool for Chrome {
    fn start(_: u64) -> Result<Self> {
        let (layer, guard) = tracing_chrome::ChromeLayerBuilder::new().file(TRACE).include_locations(false).build();
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
        Ok(Self(Some(guard)))
    }

    fn drain(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let (mut of_functions, mut of_futures) = (0, 0);
        for line in BufReader::new(std::fs::File::open(TRACE)?).lines() {
            let line = line?;
            let ends = if line.contains(r#""name":"later""#) { &mut of_futures } else { &mut of_functions };
            *ends += u64::from(line.contains(r#""ph":"E""#));
        }
        // A future's span is entered for its poll, and again for its drop.
        Ok(Some(Recorded { calls: of_functions + of_futures / 2, bytes: std::fs::metadata(TRACE)?.len() }))
    }
}

fn main() -> Result<()> {
    match &*mode() {
        "off" => run::<Off>(functions::of),
        "statistics" => run::<Timing>(functions::of),
        _ => run::<Chrome>(functions::of),
    }
}
