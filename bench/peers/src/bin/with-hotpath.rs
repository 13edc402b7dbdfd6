//! hotpath, timing functions only. Its server is off.

use hotpath::{Format, HotpathGuard, HotpathGuardBuilder, Section};
use probe_peers::Result;
use probe_peers::subject::{Recorded, Tool, run};

probe_peers::functions!(#[hotpath::measure]);

const REPORT: &str = "report.json";

struct Hotpath(Option<HotpathGuard>);

impl Tool for Hotpath {
    fn start(_: u64) -> Result<Self> {
        let builder = HotpathGuardBuilder::new("main").sections(vec![Section::FunctionsTiming]).limit(0);
        Ok(Self(Some(builder.format(Format::Json).output_path(REPORT).build())))
    }

    /// Only the guard's end waits for the worker. It also writes the report.
    fn drain(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let report: serde_json::Value = serde_json::from_slice(&std::fs::read(REPORT)?)?;
        let rows = report["functions_timing"]["data"].as_array().ok_or("the report has no functions")?;
        let timed = rows.iter().filter(|row| row["name"] != "main").filter_map(|row| row["sampled_calls"].as_u64());
        Ok(Some(Recorded { calls: timed.sum(), bytes: 0 }))
    }
}

fn main() -> Result<()> {
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    run::<Hotpath>(functions::of)
}
