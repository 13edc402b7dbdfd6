//! Files, for a guest: the program may close our descriptors, reuse their numbers, or limit the size of files.

use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::{io, mem};

use super::memory::Mapping;
use super::signals::without_write_signals;
use super::{Errno, checked, flavour, keeping_errno, memory, until_nul};
use crate::sys::Word;

/// Our descriptors go above those that a program expects its next `open` to give.
const HIGH_DESCRIPTOR: c_int = 200;

/// A run file.
pub struct File {
    path: &'static CStr,
    identity: (u64, u64),
    descriptor: AtomicI32,
    /// Never mapped, because a lock on a mapped descriptor can outlive its process.
    lock_descriptor: c_int,
    abandoned: AtomicBool,
}

#[inline(never)]
pub(super) fn open(path: &CStr, flags: c_int) -> Result<c_int, Errno> {
    // SAFETY: the path ends in a zero byte.
    checked(|| unsafe { libc::open(path.as_ptr(), flags | libc::O_CLOEXEC, 0o666) })
}

fn open_high(path: &CStr, flags: c_int) -> Result<c_int, Errno> {
    move_high(open(path, flags | libc::O_RDWR)?)
}

pub(super) fn move_high(low: c_int) -> Result<c_int, Errno> {
    // SAFETY: the call touches no memory.
    let above = |floor: c_int| checked(|| unsafe { libc::fcntl(low, libc::F_DUPFD_CLOEXEC, floor) });
    let high = above(HIGH_DESCRIPTOR).or_else(|_| above(libc::STDERR_FILENO + 1));
    close(low);
    high
}

pub(super) fn close(descriptor: c_int) {
    // SAFETY: callers pass only descriptors that they have just opened or checked to be ours.
    keeping_errno(|| unsafe { libc::close(descriptor) });
}

pub fn remove(path: &CStr) {
    // SAFETY: the path ends in a zero byte.
    let _ = checked(|| unsafe { libc::unlink(path.as_ptr()) });
}

fn exists(path: &CStr) -> bool {
    // SAFETY: the path ends in a zero byte.
    checked(|| unsafe { libc::access(path.as_ptr(), libc::F_OK) }).is_ok()
}

#[inline(never)]
pub(super) fn status(descriptor: c_int) -> Result<libc::stat, Errno> {
    // SAFETY: zeros are a valid `stat`, which the call fills in.
    unsafe {
        let mut found = mem::zeroed();
        checked(|| libc::fstat(descriptor, &mut found)).map(|_| found)
    }
}

#[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
fn identity(descriptor: c_int) -> Result<(u64, u64), Errno> {
    status(descriptor).map(|status| (status.st_dev as u64, status.st_ino as u64))
}

impl File {
    /// Makes the file under a draft name. It gets `path` from [`Self::reveal`], once there is something to read.
    pub fn create(draft: &CStr, path: &'static CStr) -> Result<Self, Errno> {
        let descriptor = open_high(draft, libc::O_CREAT | libc::O_EXCL)?;
        let lock_descriptor = open_high(draft, 0).unwrap_or(-1);
        flavour::hold_lock(lock_descriptor);
        let identity = identity(descriptor)?;
        Ok(Self { path, identity, descriptor: descriptor.into(), lock_descriptor, abandoned: false.into() })
    }

    pub fn reveal(&self, draft: &CStr) -> Result<(), Errno> {
        // No other recorder can take the name meanwhile, since it would have needed the same draft.
        if exists(self.path) {
            return Err(Errno(libc::EEXIST));
        }
        self.rename(draft)
    }

    /// Whether it is still where it was put.
    pub fn has_its_name(&self) -> bool {
        let found = open(self.path, libc::O_RDONLY | libc::O_NONBLOCK);
        found.map(|descriptor| (self.is_behind(descriptor), close(descriptor))).is_ok_and(|(is_ours, ())| is_ours)
    }

    /// Gives it its path, whatever is there.
    pub fn rename(&self, draft: &CStr) -> Result<(), Errno> {
        // SAFETY: both paths end in a zero byte.
        checked(|| unsafe { libc::rename(draft.as_ptr(), self.path.as_ptr()) }).map(drop)
    }

    pub fn discard(&self, draft: &CStr) {
        remove(draft);
        self.abandon();
    }

    /// Closes the file for good.
    pub fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
        let descriptors = [self.descriptor.swap(-1, Relaxed), self.lock_descriptor];
        descriptors.into_iter().filter(|&descriptor| self.is_behind(descriptor)).for_each(close);
    }

    pub fn path(&self) -> &'static CStr {
        self.path
    }

    fn is_behind(&self, descriptor: c_int) -> bool {
        identity(descriptor) == Ok(self.identity)
    }

    /// A descriptor that is still this file's, opened anew if the program has closed ours.
    fn descriptor(&self) -> Result<c_int, Errno> {
        let known = self.descriptor.load(Relaxed);
        if self.is_behind(known) {
            return Ok(known);
        }
        if self.abandoned.load(Relaxed) {
            return Err(Errno(libc::EBADF));
        }
        let fresh = open_high(self.path, 0)?;
        if !self.is_behind(fresh) {
            close(fresh);
            return Err(Errno(libc::ENOENT));
        }
        match self.descriptor.compare_exchange(known, fresh, Relaxed, Relaxed) {
            Err(other) if other != fresh => {
                close(fresh);
                Ok(other)
            }
            _ => Ok(fresh),
        }
    }

    /// Its length, or an error if it has been deleted.
    pub fn length(&self) -> Result<u64, Errno> {
        let status = status(self.descriptor()?)?;
        if status.st_nlink == 0 { Err(Errno(libc::ENOENT)) } else { Ok(status.st_size as u64) }
    }

    /// Takes disk space for a range, so that a full disk is an error here and not a fault at some later store.
    pub fn reserve(&self, offset: u64, bytes: usize) -> Result<(), Errno> {
        let descriptor = self.descriptor()?;
        if without_write_signals(|| flavour::reserve(descriptor, offset, bytes))? {
            return Ok(());
        }
        let zeros = [0; 1024];
        (0..bytes).step_by(zeros.len()).try_for_each(|at| self.write(offset + at as u64, &zeros))
    }

    /// Whether its file system has no shared mappings, as 9P without a cache and FUSE with direct I/O.
    pub fn refuses_mapping(&self) -> bool {
        self.descriptor().and_then(memory::try_sharing).is_err_and(|error| error != Errno::NO_MEMORY)
    }

    pub fn map(&self, offset: u64, bytes: usize) -> Result<Mapping, Errno> {
        memory::map_shared(self.descriptor()?, offset, bytes)
    }

    /// Lets no later store to a mapping from [`Self::map`] reach the file.
    pub fn freeze(&self, offset: u64, mapping: Mapping) -> Result<(), Errno> {
        mapping.make_private(self.descriptor()?, offset)
    }

    #[inline(never)]
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Errno> {
        write_at(self.descriptor()?, offset, bytes.as_ptr_range())
    }

    /// Writes words that other threads may be changing: only the kernel reads them.
    pub fn write_words(&self, offset: u64, words: &[Word]) -> Result<(), Errno> {
        let range = words.as_ptr_range();
        write_at(self.descriptor()?, offset, range.start.cast()..range.end.cast())
    }

    /// Fills the whole buffer.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<(), Errno> {
        io::Read::read_exact(&mut Reader { file: self, position: offset }, buffer)
            .map_err(|error| Errno(error.raw_os_error().unwrap_or(libc::EIO)))
    }

    /// Sends what was written to the file's server, where other hosts can see it.
    pub fn sync(&self) -> Result<(), Errno> {
        let descriptor = self.descriptor()?;
        // SAFETY: the call touches no memory.
        checked(|| unsafe { libc::fsync(descriptor) }).map(drop)
    }

    /// A reader with a position of its own.
    pub fn reader(&self) -> impl io::Read + io::Seek {
        Reader { file: self, position: 0 }
    }
}

struct Reader<'a> {
    file: &'a File,
    position: u64,
}

impl From<Errno> for io::Error {
    fn from(error: Errno) -> Self {
        Self::from_raw_os_error(error.0)
    }
}

impl io::Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (descriptor, start) = (self.file.descriptor()?, buffer.as_mut_ptr().cast());
        // SAFETY: the length is the buffer's.
        let length = checked(|| unsafe { libc::pread(descriptor, start, buffer.len(), self.position as _) })?;
        self.position += length as u64;
        Ok(length as usize)
    }
}

impl io::Seek for Reader<'_> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.position = match to {
            io::SeekFrom::Start(offset) => offset,
            io::SeekFrom::End(offset) => self.file.length()?.saturating_add_signed(offset),
            io::SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}

/// Writes the whole of a range, which is from a slice that the caller has borrowed.
pub(super) fn write_at(descriptor: c_int, offset: u64, range: std::ops::Range<*const u8>) -> Result<(), Errno> {
    let (length, mut done) = (range.end.addr() - range.start.addr(), 0);
    without_write_signals(|| {
        while done < length {
            let (start, offset) = (range.start.wrapping_add(done), offset + done as u64);
            // SAFETY: only the kernel reads the range, and it checks the addresses.
            match checked(|| unsafe { libc::pwrite(descriptor, start.cast(), length - done, offset as _) })? {
                0 => return Err(Errno(libc::ENOSPC)),
                written => done += written as usize,
            }
        }
        Ok(())
    })
}

pub(super) fn read_and_close(descriptor: c_int, buffer: &mut [u8]) -> &[u8] {
    let mut length = 0;
    // SAFETY: the pointer and the length are of the same slice.
    let read = |rest: &mut [u8]| checked(|| unsafe { libc::read(descriptor, rest.as_mut_ptr().cast(), rest.len()) });
    while let Ok(more @ 1..) = read(&mut buffer[length..]) {
        length += more as usize;
    }
    close(descriptor);
    &buffer[..length]
}

/// The start of a small file; nothing if it cannot be read.
pub fn read_file<'a>(path: &CStr, buffer: &'a mut [u8]) -> &'a [u8] {
    open(path, libc::O_RDONLY).map_or(&[], |descriptor| read_and_close(descriptor, buffer))
}

/// The start of a plain file that belongs to this process's user, and that no one else may write to.
pub fn read_own_file<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    // Looking first takes no descriptor, which a daemon may be counting on to be free.
    let descriptor = exists(path).then(|| open(path, libc::O_RDONLY | libc::O_NOFOLLOW | libc::O_NONBLOCK))?.ok()?;
    let own = status(descriptor).is_ok_and(|status| {
        // SAFETY: the call takes no arguments.
        let user = unsafe { libc::geteuid() };
        status.st_uid == user && status.st_mode & libc::S_IFMT == libc::S_IFREG && status.st_mode & 0o022 == 0
    });
    let room = if own { buffer.len() } else { 0 };
    let contents = read_and_close(descriptor, &mut buffer[..room]);
    own.then_some(contents)
}

pub fn current_directory(buffer: &mut [u8]) -> Result<&[u8], Errno> {
    // SAFETY: the length is the buffer's.
    checked(|| -i32::from(unsafe { libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()) }.is_null()))?;
    Ok(until_nul(buffer))
}

/// Makes each directory on a path that ends in a slash. `scratch` must be as long as the path.
pub fn make_directories(path: &[u8], scratch: &mut [u8]) -> Result<(), Errno> {
    for end in (1..path.len()).filter(|&end| path[end] == b'/') {
        let start = scratch.get_mut(..=end).ok_or(Errno::NAME_TOO_LONG)?;
        start.copy_from_slice(&path[..=end]);
        start[end] = 0;
        let directory = CStr::from_bytes_until_nul(start).unwrap_or_default();
        // SAFETY: the path ends in a zero byte.
        let made = checked(|| unsafe { libc::mkdir(directory.as_ptr(), 0o777) });
        if made.is_err() && !exists(directory) {
            made?;
        }
    }
    Ok(())
}
