//! The run file from the writer's side: making it, growing it, and going on without it when it fails.

use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use probe_format::layout::{Checksum, header};
use probe_format::packing;

use super::Options;
use super::checkpoint::{Checkpoints, copy_segment};
use super::place::{self, FileName, join};
use super::session::{FIRST_SEGMENT_BYTES, Segment, Session};
use crate::memory::Arena;
use crate::sys::{self, Errno, Quoted, warn_of_fault};

pub struct RunFile {
    pub handle: sys::File,
    /// The file that `probe set` leaves.
    pub request: &'static CStr,
    /// If set, the segments are anonymous memory, which is copied to the file.
    pub checkpoints: Option<Checkpoints>,
    /// The latest checkpoint failed, as one does on a full disk that copies on write.
    is_behind: AtomicBool,
    /// Its packed form has taken its name.
    is_replaced: AtomicBool,
    draft: &'static CStr,
    /// The first offset that no one has claimed.
    end: AtomicU64,
    /// How many claims are being written.
    appending: AtomicU64,
    failed: AtomicBool,
    /// Held through a checkpoint. It is true once the file is sealed, after which there are no more.
    sealed: Mutex<bool>,
    /// Held by the one thread that counts what a truncation has lost.
    counting_loss: Mutex<()>,
}

impl RunFile {
    /// The file, under a draft name until [`Self::reveal`], and its first segment.
    pub(super) fn create(directory: &[u8], options: &Options, arena: &Arena) -> Option<(Self, Segment)> {
        let created = Self::try_create(directory, options, arena);
        let complain =
            |error: &_| warn_of_fault(format_args!("cannot write a run file in {}: {error}", Quoted(directory)));
        created.inspect_err(complain).ok()
    }

    fn try_create(directory: &[u8], options: &Options, arena: &Arena) -> Result<(Self, Segment), Errno> {
        let name = FileName { program: options.program, rank: options.rank };
        let (directory, path) = place::prepare(directory, name, arena)?;
        let (draft, request) = (join(arena, &[path.to_bytes(), b".new"])?, join(arena, &[path.to_bytes(), b".set"])?);
        let handle = sys::File::create(draft, path)?;
        let file = Self {
            checkpoints: Checkpoints::choose(options.checkpointing, sys::file_system(directory), &handle),
            is_behind: AtomicBool::new(false),
            is_replaced: AtomicBool::new(false),
            handle,
            request,
            draft,
            end: AtomicU64::new(0),
            appending: AtomicU64::new(0),
            failed: AtomicBool::new(false),
            sealed: Mutex::new(false),
            counting_loss: Mutex::new(()),
        };
        let first = file.segment(FIRST_SEGMENT_BYTES).inspect_err(|_| file.handle.discard(draft))?;
        Ok((file, first))
    }

    /// Gives the file its name, now that a reader would find a header in it.
    pub(super) fn reveal(&self, session: &Session) {
        let written = if self.checkpoints.is_some() { self.copy_out(session) } else { Ok(()) };
        if self.report(written.and_then(|()| self.handle.reveal(self.draft))).is_none() {
            self.handle.discard(self.draft);
        }
    }

    /// Does something to the file. The first failure gets the one warning.
    #[inline(never)]
    fn report<R>(&self, result: Result<R, Errno>) -> Option<R> {
        if let Err(error) = &result {
            self.failed.store(true, Relaxed);
            let path = Quoted(self.handle.path().to_bytes());
            if *error == Errno::NOT_FOUND {
                warn_of_fault(format_args!("the run file {path} was deleted or moved while it was being written"));
            } else {
                warn_of_fault(format_args!("the run file {path} is incomplete: {error}"));
            }
        }
        result.ok()
    }

    /// Whether a reader would find no file, or one that lacks some statistics.
    pub(super) fn lacks_statistics(&self, session: &Session) -> bool {
        self.is_behind.load(Relaxed)
            || (self.handle.length().is_err() && !self.is_replaced.load(Relaxed))
            || session.segments().any(|segment| segment.offset.is_none())
    }

    /// Makes the file longer, unless that has failed before.
    fn attempt<R>(&self, action: impl FnOnce() -> Result<R, Errno>) -> Option<R> {
        if self.failed.load(Relaxed) { None } else { self.report(action()) }
    }

    pub(super) fn grow(&self, bytes: usize) -> Option<Segment> {
        self.attempt(|| self.segment(bytes))
    }

    fn segment(&self, bytes: usize) -> Result<Segment, Errno> {
        // A mapping starts on a page, and no system's are larger than this.
        let aligned = |end: u64| end.next_multiple_of(FIRST_SEGMENT_BYTES as u64);
        let (Ok(end) | Err(end)) = self.end.fetch_update(SeqCst, SeqCst, |end| Some(aligned(end) + bytes as u64));
        let offset = aligned(end);
        self.handle.reserve(offset, bytes)?;
        let memory = match self.checkpoints {
            Some(_) => sys::map_words(bytes).ok_or(Errno::NO_MEMORY)?,
            None => self.handle.map(offset, bytes)?,
        };
        Ok(Segment { memory, offset: Some(offset) })
    }

    /// The offset of `bytes` fresh bytes at the end.
    fn claim(&self, bytes: u64) -> u64 {
        self.end.fetch_add(bytes, SeqCst)
    }

    /// Claims bytes that [`Self::overwrite`] can fill, again and again, even when the disk is full.
    pub fn reserve_at_end(&self, bytes: u64) -> Option<u64> {
        self.attempt(|| {
            let offset = self.claim(bytes);
            self.handle.reserve(offset, bytes as usize).map(|()| offset)
        })
    }

    /// As [`Self::reserve_at_end`], for what the run can do without: a failure gets no warning, and ends nothing else.
    pub(super) fn reserve_if_possible(&self, bytes: usize) -> Option<u64> {
        let offset = (!self.failed.load(Relaxed)).then(|| self.claim(bytes as u64))?;
        self.handle.reserve(offset, bytes).ok().map(|()| offset)
    }

    /// Returns whether the bytes are in the file.
    pub fn overwrite(&self, offset: u64, bytes: &[u8]) -> bool {
        self.report(self.handle.write(offset, bytes)).is_some()
    }

    /// Calls `count_loss` once if someone has emptied or replaced the contents of a file that is not mapped.
    pub(super) fn notice_emptying(&self, first_tick: u64, count_loss: impl FnOnce()) {
        let (place, ours) = (header::FIRST_READING as u64 * 8, first_tick.to_le_bytes());
        let is_emptied = || {
            let mut found = [0; 8];
            self.handle.length().is_ok() && (self.handle.read(place, &mut found).is_err() || found != ours)
        };
        if self.checkpoints.is_none() || !is_emptied() {
            return;
        }
        // No thread may append until the loss is counted, or its chunk would count as lost too.
        let counted = self.counting_loss.lock().ok().filter(|_| is_emptied()).map(|_alone| {
            count_loss();
            self.overwrite(place, &ours);
        });
        if counted.is_some() {
            let path = Quoted(self.handle.path().to_bytes());
            warn_of_fault(format_args!("the run file {path} was truncated; the trace so far is counted as lost"));
        }
    }

    /// Claims bytes, and lets `write` fill them.
    pub fn append(&self, bytes: u64, write: impl FnOnce(u64) -> bool) -> bool {
        self.appending.fetch_add(1, SeqCst);
        let written = write(self.claim(bytes));
        self.appending.fetch_sub(1, SeqCst);
        written
    }

    /// An offset before which no append is under way, if there is none just now.
    pub fn settled_end(&self) -> Option<u64> {
        Some(self.end.load(SeqCst)).filter(|_| self.appending.load(SeqCst) == 0)
    }

    /// Returns whether the bytes are in the file.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> bool {
        self.attempt(|| self.handle.write(offset, bytes)).is_some()
    }

    /// Copies the segments out, if they are not mapped.
    pub fn checkpoint(&self, session: &Session) {
        if self.checkpoints.is_some()
            && let Ok(sealed) = self.sealed.lock()
            && !*sealed
        {
            session.notice_truncation(self);
            self.is_behind.store(self.report(self.copy_out(session)).is_none(), Relaxed);
        }
    }

    fn copy_out(&self, session: &Session) -> Result<(), Errno> {
        session.segments().try_for_each(|segment| copy_segment(&self.handle, segment))?;
        if self.checkpoints.is_some_and(|plan| plan.is_local) { Ok(()) } else { self.handle.sync() }
    }

    /// Ends all change to the statistics, which threads that still run might make, and stores their checksum.
    pub fn seal(&self, session: &Session) {
        let Ok(mut sealed) = self.sealed.lock() else { return };
        *sealed = true;
        let freeze =
            |segment: Segment| segment.offset.map_or(Ok(()), |offset| self.handle.freeze(offset, segment.memory));
        let frozen = self.handle.length().and_then(|length| {
            session.header[header::SEALED_BYTES].set(length);
            if self.checkpoints.is_some() { self.copy_out(session) } else { session.segments().try_for_each(freeze) }
        });
        let checksum = frozen.and_then(|()| self.checksum(session));
        self.report(checksum.and_then(|checksum| self.handle.write(header::SEAL as u64 * 8, &checksum.to_le_bytes())));
    }

    /// Puts its packed form in the place of the sealed file, by a rename, so that one of them is always there. This
    /// allocates. A failure needs no warning, since the file stays as it is.
    pub fn pack(&self) {
        let is_ours = || self.handle.length().is_ok() && !self.failed.load(Relaxed);
        let Some(bytes) = is_ours().then(|| packing::pack(&mut self.handle.reader())).flatten() else { return };
        let Ok(packed) = sys::File::create(self.draft, self.handle.path()) else { return };
        // A network file system may tell of a full disk no earlier than this.
        let sync = || if self.checkpoints.is_some_and(|plan| !plan.is_local) { packed.sync() } else { Ok(()) };
        let is_done = packed.write(0, &bytes).and_then(|()| sync()).is_ok()
            && self.handle.has_its_name()
            && packed.rename(self.draft).is_ok();
        self.is_replaced.store(is_done, Relaxed);
        packed.discard(self.draft);
    }

    /// Of the segments that the file lists, as they are there. It takes no memory, which may have run out.
    fn checksum(&self, session: &Session) -> Result<u64, Errno> {
        let (mut checksum, mut page) = (Checksum::default(), [[0; 8]; header::WORDS]);
        self.handle.read(0, page.as_flattened_mut())?;
        let listed = page[header::SEGMENTS + 1..].iter().step_by(2).take_while(|&&bytes| bytes != [0; 8]).count();
        for Segment { memory, offset } in session.segments().take(listed) {
            let Some(offset) = offset else { break };
            for at in (0..size_of_val(memory.words())).step_by(size_of_val(&page)) {
                self.handle.read(offset + at as u64, page.as_flattened_mut())?;
                checksum = checksum.with(page.iter().copied().map(u64::from_le_bytes));
            }
        }
        Ok(checksum.value())
    }
}
