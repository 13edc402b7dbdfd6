//! coarse-prof, which keeps a tree for each thread and has nothing to drain.

use probe_peers::Result;
use probe_peers::subject::{Recorded, Tool, run};

macro_rules! mark {
    ($name:ident) => {
        coarse_prof::profile!(stringify!($name));
    };
}
probe_peers::functions!(mark!);

const YARDSTICK_CALLS: u32 = 100_000;

struct CoarseProf;

impl Tool for CoarseProf {
    fn start(_: u64) -> Result<Self> {
        Ok(Self)
    }

    /// Its report has rates but no counts. A last row with a known count turns the one into the other.
    fn recorded_on_this_thread() -> Result<u64> {
        for _ in 0..YARDSTICK_CALLS {
            coarse_prof::profile!("yardstick");
        }
        let mut report = Vec::new();
        coarse_prof::write(&mut report)?;
        let rate = |row: &str| row.rsplit_once("@ ")?.1.strip_suffix("Hz")?.parse().ok();
        let rates: Vec<f64> = str::from_utf8(&report)?.lines().map(rate).collect::<Option<_>>().ok_or("no rate")?;
        let (yardstick, rates) = rates.split_last().ok_or("the report is empty")?;
        Ok(rates.iter().map(|rate| (rate / yardstick * f64::from(YARDSTICK_CALLS)).round() as u64).sum())
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        Ok(Some(Recorded::default()))
    }
}

fn main() -> Result<()> {
    run::<CoarseProf>(functions::of)
}
