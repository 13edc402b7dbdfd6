//! Who a process is.

use probe_format::collections::Map;
use probe_format::layout::fact;
use probe_format::words::{Block, cut};

/// A file's name is no longer, and reports repeat it for each thread.
const MAX_PROGRAM_BYTES: usize = 256;

/// What the recorder found out about its process, and what the program added.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The name that ties it to the other processes of its run.
    pub run: String,
    /// Which repeat of that run it belongs to, if the run has repeats.
    pub repeat: Option<u32>,
    /// The program's name, without its directory.
    pub program: String,
    /// Its arguments, the program first.
    pub command: Vec<String>,
    /// The machine's name.
    pub host: String,
    /// The machine's id for this boot, where it has one.
    pub boot: String,
    /// The process id.
    pub pid: u32,
    /// When the system started the process, in its own terms. It tells this process from a later one with the same id.
    pub birth: String,
    /// Tells the program from one that the same process ran before or after an `exec`.
    pub image: String,
    /// How many cores it was allowed to run on.
    pub cores: Option<u32>,
    /// Its rank, under a launcher.
    pub rank: Option<u32>,
    /// How many ranks the launcher started.
    pub size: Option<u32>,
    /// Tells the start of this rank from another start of the same rank.
    pub launch: String,
    /// The level that it was started with, if one was given.
    pub level: Option<u8>,
    /// The filter that it was started with.
    pub filter: String,
    /// The categories that it was started with.
    pub categories: String,
    /// The throttle that it was started with, in millionths.
    pub throttle: Option<u64>,
    /// The arguments of the `probe cargo` that started it, as a line for a shell.
    pub cargo: String,
    /// For each region that `PROBE_BUILD_SKIP` built out, its entry in that list.
    pub built_out: Vec<String>,
    /// How many entries the list had.
    pub entries: usize,
    /// What the program said about the run.
    pub metadata: Map<String, String>,
}

impl Facts {
    /// Stands between a run's name and the number of a repeat. The number travels in `PROBE_RUN`, because launchers
    /// hand only chosen variables to other machines.
    pub const REPEAT_MARK: &str = ":repeat=";

    /// The name and the repeat that a value of `PROBE_RUN` stands for.
    pub fn split_run(value: &str) -> (&str, Option<u32>) {
        let parts = value.rsplit_once(Self::REPEAT_MARK);
        parts.and_then(|(run, number)| Some((run, Some(number.parse().ok()?)))).unwrap_or((value, None))
    }

    /// Whether nothing named its run, which is then only this process and its forks.
    pub fn is_own_run(&self) -> bool {
        !self.image.is_empty() && self.run.ends_with(&self.image)
    }

    pub(super) fn add(&mut self, block: Block) -> Option<()> {
        let mut texts = block.from(1);
        let (key, value) = (texts.text()?, texts.text()?);
        match key.as_str() {
            _ if block.kind == fact::METADATA_KIND => self.metadata.insert(key, value),
            "run" => {
                let (run, repeat) = Self::split_run(&value);
                (self.run, self.repeat) = (run.to_owned(), repeat);
            }
            "level" => self.level = Some(value.parse().ok()?),
            "filter" => self.filter = value,
            "categories" => self.categories = value,
            "program" => self.program = cut(value, MAX_PROGRAM_BYTES),
            "argument" => self.command.push(value),
            "throttle" => self.throttle = Some(value.parse().ok()?),
            "cargo" => self.cargo = value,
            "built_out" => self.built_out.push(value),
            "entries" => self.entries = value.parse().ok()?,
            "host" => self.host = value,
            "boot" => self.boot = value,
            "pid" => self.pid = value.parse().ok()?,
            "birth" => self.birth = value,
            "image" => self.image = value,
            "launch" => self.launch = value,
            "cores" => self.cores = Some(value.parse().ok()?),
            "rank" => self.rank = Some(value.parse().ok()?),
            "size" => self.size = Some(value.parse().ok()?),
            _ => {}
        }
        Some(())
    }
}
