//! Terminals and pipes whose ends stay out of the programs that other tests start meanwhile.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use nix::fcntl::OFlag;
use nix::pty::{Winsize, grantpt, posix_openpt, ptsname, unlockpt};

use crate::child::wait_until;

/// Both ends of a pseudo-terminal.
pub struct PseudoTerminal {
    /// The test's end: its keyboard and its screen.
    pub master: File,
    /// The program's end.
    pub slave: File,
}

impl PseudoTerminal {
    /// Not through `openpty`, whose ends any other child would inherit, and keep open.
    pub fn open(rows: u16, columns: u16) -> Self {
        static NAME_BUFFER: Mutex<()> = Mutex::new(());
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        // SAFETY: the lock keeps other threads from the buffer that `ptsname` fills.
        let name = NAME_BUFFER.lock().map(|_held| unsafe { ptsname(&master) }).unwrap().unwrap();
        let slave = File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name).unwrap();
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the request takes a pointer to a `Winsize`.
        assert_eq!(unsafe { libc::ioctl(slave.as_raw_fd(), libc::TIOCSWINSZ, &size) }, 0);
        Self { master: OwnedFd::from(master).into(), slave }
    }
}

/// A pipe that has no reader.
pub fn closed_pipe() -> PipeWriter {
    let (_, mut writer) = io::pipe().unwrap();
    // Another test's child has the reading end too, between its fork and its `exec`.
    wait_until(|| writer.write(&[0]).is_err());
    writer
}
