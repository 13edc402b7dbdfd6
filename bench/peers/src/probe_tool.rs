//! probe, writing a run file. Its mode comes from the variables.

use probe_format::Image;
use probe_report::process::{Liveness, State};
use probe_report::trace::{Step, Timeline};
use probe_report::{Process, Profile};

use crate::Result;
use crate::subject::{Recorded, Tool, mode};

pub struct Probe;

impl Tool for Probe {
    fn start(_: u64) -> Result<Self> {
        Ok(Self)
    }

    fn drain(&mut self) -> Result<()> {
        probe::finish();
        Ok(())
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let mut file = std::fs::File::open(std::fs::read_dir("runs")?.next().ok_or("there is no run file")??.path())?;
        let image = Image::read(&mut file)?;
        let process = Process::parse(&image, Liveness::certain(State::Killed))?;
        if process.shortfalls.lost_events != 0 {
            return Err(format!("{:?}", process.shortfalls).into());
        }
        let calls = Profile::of(&process).catalog.iter().map(|listed| listed.count).sum();
        if mode() != "trace" {
            return Ok(Some(Recorded { calls, bytes: 0 }));
        }
        let (bytes, mut traced) = (file.metadata()?.len(), 0);
        Timeline::open(file, &image)?.replay(0, |step| {
            traced += u64::from(matches!(step, Step::End(span) if !span.unfinished));
            std::io::Result::Ok(())
        })?;
        if traced != calls {
            return Err(format!("the trace has {traced} of the {calls} calls that were counted").into());
        }
        Ok(Some(Recorded { calls, bytes }))
    }
}
