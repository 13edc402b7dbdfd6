//! Who this process is, for its file's name and for readers.

use std::fmt::Display;

use probe_format::layout::fact;

use super::settings::Settings;
use crate::catalog::{Level, publish_skipped};
use crate::memory::Arena;
use crate::store::Store;
use crate::sys::status::{Field, Status};
use crate::sys::{self, Bounded, Lossy};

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

    pub fn publish(&self, settings: &Settings, store: &mut Store, arena: &Arena) -> Option<()> {
        // Not on the stack, of which the first probe may have little.
        let (text, buffer) = (arena.slice(4096, |_| 0)?, arena.slice(1024, |_| 0)?);
        let mut publish = |key, value: &dyn Display| store.texts(fact::KIND, key, Bounded::format(text, value));
        match settings.run.or(settings.placement.and_then(|placement| placement.job)) {
            Some(run) => publish("run", &run),
            None => publish("run", &format_args!("{}-{:012x}", Lossy(self.program), sys::image_id())),
        }
        publish("program", &Lossy(self.program));
        publish("pid", &sys::process_id());
        publish("host", &Lossy(sys::host_name(buffer)));
        publish("boot", &Lossy(sys::read_file(c"/proc/sys/kernel/random/boot_id", buffer).trim_ascii()));
        let status = Status::read(buffer);
        publish("birth", &Lossy(status.field(Field::StartTime)));
        publish("image", &format_args!("{:012x}", sys::image_id()));
        sys::cores().inspect(|cores| publish("cores", cores));
        if let Some(placement) = settings.placement {
            publish("rank", &placement.rank);
            placement.size.inspect(|size| publish("size", size));
            // MPICH names no job, but starts each rank in a session of its own, which a script's programs share.
            publish("launch", &Lossy(placement.job.map_or_else(|| status.field(Field::Session), str::as_bytes)));
        }
        if let Some(Level::UpTo(level)) = settings.level {
            publish("level", &level);
        }
        settings.throttle.inspect(|millionths| publish("throttle", millionths));
        for argument in self.arguments.strip_suffix(&[0]).unwrap_or(self.arguments).split(|&byte| byte == 0) {
            publish("argument", &Lossy(argument));
        }
        // Whole, however long, since reports build on them to suggest the next run.
        settings.filter.inspect(|filter| store.texts(fact::KIND, "filter", filter));
        settings.categories.inspect(|categories| store.texts(fact::KIND, "categories", categories));
        settings.cargo.inspect(|arguments| store.texts(fact::KIND, "cargo", arguments));
        publish_skipped(store);
        Some(())
    }
}
