//! tracy-client, which listens on loopback at `TRACY_PORT`, and drains only while something reads from there.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use probe_peers::subject::{Recorded, Tool, run};
use probe_peers::{Result, sibling};

macro_rules! mark {
    ($name:ident) => {
        let _span = tracy_client::span!();
    };
}
probe_peers::functions!(mark!);

/// The reader is another process, so its time is not counted, as that of Tracy's own server would not be.
struct Tracy(Child);

impl Tool for Tracy {
    fn start(records: u64) -> Result<Self> {
        tracy_client::Client::start();
        let mut reader = Command::new(sibling("tracy-reader")?);
        reader.args([std::env::var("TRACY_PORT")?, records.to_string()]);
        let mut reader = reader.stdout(Stdio::piped()).spawn()?;
        while !tracy_client::Client::is_connected() {
            if let Some(status) = reader.try_wait()? {
                return Err(format!("the reader did not connect: {status}").into());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Self(reader))
    }

    fn drain(&mut self) -> Result<()> {
        Ok(self.0.wait().map(drop)?)
    }

    fn recorded(self) -> Result<Option<Recorded>> {
        let output = String::from_utf8(self.0.wait_with_output()?.stdout)?;
        let (calls, bytes) = output.trim().split_once(' ').ok_or("the reader failed")?;
        Ok(Some(Recorded { calls: calls.parse()?, bytes: bytes.parse()? }))
    }
}

fn main() -> Result<()> {
    run::<Tracy>(functions::of)
}
