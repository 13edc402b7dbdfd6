//! The request beside a run file, and the answer in its header.
//!
//! A request is written as `FILE.probe.set.new` and renamed. Only one command can make that draft, so it is also the
//! lock under which an unanswered request is read and carried over. Numbers only grow: an answer covers all lower ones.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fmt, thread};

use anyhow::{Context, Result};
use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use probe_format::layout::header;

use crate::liveness::header_word;

/// A draft that stays for longer is that of a command that was killed.
const DRAFT_LIFE: Duration = Duration::from_secs(2);
const MOST_REQUEST_BYTES: u64 = 64 << 10;

/// What is to change. An empty filter lets everything in.
#[derive(Default)]
pub struct Change {
    pub level: Option<String>,
    pub filter: Option<String>,
    pub throttle: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = self.level.iter().map(|level| format!("level {level}"));
        let filter =
            self.filter.iter().map(|it| if it.is_empty() { "no filter".into() } else { format!("filter `{it}`") });
        let throttle = self.throttle.iter().map(|throttle| format!("throttle {throttle}"));
        out.write_str(&level.chain(filter).chain(throttle).collect::<Vec<_>>().join(" and "))
    }
}

pub struct Mailbox {
    pub run_file: PathBuf,
    /// The user whose requests the recorder takes.
    pub owner: u32,
    request: PathBuf,
    draft: PathBuf,
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl Mailbox {
    pub fn beside(run_file: PathBuf) -> io::Result<Self> {
        let (request, draft) = (with_suffix(&run_file, ".set"), with_suffix(&run_file, ".set.new"));
        Ok(Self { owner: fs::metadata(&run_file)?.uid(), run_file, request, draft })
    }

    /// The number of the latest request that was carried out. The file is opened anew, so that NFS looks again.
    pub fn answer(&self) -> u64 {
        File::open(&self.run_file).map_or(0, |file| header_word(&file, header::REQUEST))
    }

    /// Leaves a request, with what an unanswered one asks besides, and returns its number.
    pub fn post(&self, change: &Change) -> Result<u64> {
        self.write(|(pending, earlier)| {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
            (now.max(pending.max(self.answer()).saturating_add(1)), change.over(&earlier))
        })
    }

    /// The recorder removes a request after reading it, and so may remove one that has just replaced it.
    pub fn repeat_if_gone(&self, change: &Change, number: u64) -> Result<()> {
        if self.pending().is_none() {
            self.write(|(pending, later)| (number.max(pending), later.over(change)))?;
        }
        Ok(())
    }

    /// For a recorder that may not remove files here, or a request that was repeated in vain.
    pub fn clear_if_answered(&self) {
        if self.pending().is_some_and(|(number, _)| number <= self.answer()) {
            self.clear();
        }
    }

    pub fn clear(&self) {
        // Mostly there is none. Another user's is not ours to tidy.
        let _ = fs::remove_file(&self.request);
    }

    /// The request that lies there, if the recorder would take it.
    fn pending(&self) -> Option<(u64, Change)> {
        let file = OpenOptions::new().read(true).custom_flags(O_NOFOLLOW | O_NONBLOCK).open(&self.request).ok()?;
        file.metadata()
            .ok()
            .filter(|found| found.is_file() && found.uid() == self.owner && found.mode() & 0o022 == 0)?;
        let text = io::read_to_string(file.take(MOST_REQUEST_BYTES)).ok()?;
        let value =
            |key: &str| text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.to_owned()));
        Some((
            value("request")?.parse().ok()?,
            Change { level: value("level"), filter: value("filter"), throttle: value("throttle") },
        ))
    }

    fn write(&self, compose: impl FnOnce((u64, Change)) -> (u64, Change)) -> Result<u64> {
        let failure = || format!("cannot write the request {}", self.request.display());
        let mut draft = self.open_draft().with_context(failure)?;
        let (number, Change { level, filter, throttle }) = compose(self.pending().unwrap_or_default());
        let lines =
            [("level", level), ("filter", filter), ("throttle", throttle), ("request", Some(number.to_string()))];
        let text: String = lines.into_iter().filter_map(|(key, value)| Some(format!("{key}={}\n", value?))).collect();
        let written = fchown(&draft, Some(self.owner), None)
            .with_context(|| format!("only the run's owner, user {}, can change it", self.owner))
            .and_then(|()| {
                draft.write_all(text.as_bytes())?;
                drop(draft);
                Ok(fs::rename(&self.draft, &self.request)?)
            });
        if written.is_err() {
            let _ = fs::remove_file(&self.draft);
        }
        written.map(|()| number).with_context(failure)
    }

    fn open_draft(&self) -> io::Result<File> {
        let mut since = Instant::now();
        loop {
            match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.draft) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => thread::sleep(Duration::from_millis(5)),
                opened => return opened,
            }
            if since.elapsed() > DRAFT_LIFE {
                match fs::remove_file(&self.draft) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => since = Instant::now(),
                }
            }
        }
    }
}

impl Change {
    fn over(&self, earlier: &Self) -> Self {
        let either = |new: &Option<String>, old: &Option<String>| new.as_ref().or(old.as_ref()).cloned();
        Self {
            level: either(&self.level, &earlier.level),
            filter: either(&self.filter, &earlier.filter),
            throttle: either(&self.throttle, &earlier.throttle),
        }
    }
}
