//! Who this process is, for its file's name and for readers.

use std::fmt::Display;

use probe_format::layout::fact;

use super::Store;
use crate::arena::Arena;
use crate::settings::Settings;
use crate::sys;
use crate::text::{Bounded, Lossy};

/// A longer command line is cut.
const MAX_COMMAND_BYTES: usize = 32 << 10;

pub struct Identity {
    /// Each ended by a zero byte.
    arguments: &'static [u8],
    pub program: &'static [u8],
}

impl Identity {
    pub fn find(arena: &Arena) -> Option<Self> {
        let arguments = sys::arguments(arena.slice(MAX_COMMAND_BYTES, |_| 0)?);
        let program = arguments.split(|&byte| byte == 0).next()?.rsplit(|&byte| byte == b'/').next()?;
        Some(Self { arguments, program })
    }

    pub fn publish(&self, settings: &Settings, store: &mut Store) {
        let mut publish =
            |key, value: &dyn Display| store.texts(fact::KIND, key, Bounded::format(&mut [0; 4096], value));
        match settings.run.or(settings.placement.and_then(|placement| placement.job)) {
            Some(run) => publish("run", &run),
            None => publish("run", &format_args!("{}-{:012x}", Lossy(self.program), sys::image_id())),
        }
        publish("program", &Lossy(self.program));
        publish("pid", &sys::process_id());
        let mut buffer = [0; 1024];
        publish("host", &Lossy(sys::host_name(&mut buffer)));
        publish("boot", &Lossy(sys::read_file(c"/proc/sys/kernel/random/boot_id", &mut buffer).trim_ascii()));
        publish("birth", &Lossy(start_time(sys::read_file(c"/proc/self/stat", &mut buffer)).unwrap_or_default()));
        publish("image", &format_args!("{:012x}", sys::image_id()));
        if let Some(placement) = settings.placement {
            publish("rank", &placement.rank);
            placement.size.inspect(|size| publish("size", size));
        }
        for argument in self.arguments.strip_suffix(&[0]).unwrap_or(self.arguments).split(|&byte| byte == 0) {
            publish("argument", &Lossy(argument));
        }
    }
}

/// Field 22. The second field is a name in parentheses, which may hold anything.
fn start_time(stat: &[u8]) -> Option<&[u8]> {
    stat.rsplit(|&byte| byte == b')').next()?.trim_ascii().split(|&byte| byte == b' ').nth(19)
}
