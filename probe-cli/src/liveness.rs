//! What has become of a process whose file does not say that it exited.
//!
//! A recorder holds a write lock past the end of its file, which the system drops at its death, and also when it calls
//! `exec` or closes its descriptors. So a held lock is proof of life, and a free one leaves the process table and the
//! heartbeat.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use probe_format::layout::header::{self, flag};
use probe_format::{Error, Image};
use probe_report::Process;
use probe_report::process::{Facts, Liveness, State};
use procfs_core::FromRead;
use procfs_core::process::Stat;

/// The heart beats once a second.
const FRESH_HERE: Duration = Duration::from_secs(3);
/// Another host's clock differs from ours, and its writes take time to show.
const FRESH_ELSEWHERE: Duration = Duration::from_secs(30);
/// With checkpoints the file shows a beat only at each of them, and writing one takes time too.
const CHECKPOINTS_OF_GRACE: u32 = 2;

pub static HOST: LazyLock<String> =
    LazyLock::new(|| nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned());
static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned());

/// Parses the image of `file`, with the state that its process is in now.
pub fn parse(image: &mut Image, mut file: &File) -> Result<Process, Error> {
    if image.header(header::EXITED) != 0 {
        return Process::parse(image, Liveness::certain(State::Exited));
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let silence = now.saturating_sub(Duration::from_nanos(image.clock()?.latest.unix_ns));
    let between_checkpoints = Duration::from_nanos(image.header(header::CHECKPOINT_NS));
    let (state, inferred) = judge(sighting(&Facts::of(image), file), silence, between_checkpoints);
    // A checkpoint or another host's file may be behind, and its open calls may have ended since.
    let current = state == State::Running && !inferred && image.header(header::FLAGS) & flag::CHECKPOINTS == 0;
    if current {
        image.steady_from(&mut file)?;
    }
    let alive_at = if current { now.as_nanos() as u64 } else { 0 };
    Process::parse(image, Liveness { state, inferred, alive_at })
}

/// One word of a run file's header as it is now; zero if it cannot be read.
pub fn header_word(file: &File, index: usize) -> u64 {
    let mut bytes = [0; 8];
    file.read_exact_at(&mut bytes, index as u64 * 8).map_or(0, |()| u64::from_le_bytes(bytes))
}

/// What this machine can see of a process.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sighting {
    HoldsLock,
    PresentWithoutLock,
    /// By a signal or a debugger, which stops its heartbeat too.
    StoppedWithoutLock,
    Gone,
    OutOfSight,
}

fn sighting(facts: &Facts, file: &File) -> Sighting {
    if is_locked(file) {
        Sighting::HoldsLock
    } else if facts.host != *HOST || facts.boot.trim() != *BOOT || BOOT.is_empty() {
        Sighting::OutOfSight
    } else {
        sighting_in(Stat::from_file(format!("/proc/{}/stat", facts.pid)).ok(), &facts.birth)
    }
}

/// The state, and whether it is only inferred.
fn judge(sighting: Sighting, silence: Duration, between_checkpoints: Duration) -> (State, bool) {
    let fresh = |limit| silence <= limit + between_checkpoints * CHECKPOINTS_OF_GRACE;
    match sighting {
        Sighting::HoldsLock | Sighting::StoppedWithoutLock => (State::Running, false),
        Sighting::PresentWithoutLock if fresh(FRESH_HERE) => (State::Running, false),
        Sighting::PresentWithoutLock => (State::Unknown, false),
        Sighting::Gone => (State::Killed, false),
        Sighting::OutOfSight if fresh(FRESH_ELSEWHERE) => (State::Running, true),
        Sighting::OutOfSight => (State::Killed, true),
    }
}

/// What the present owner of a process id says of the process that started at `birth`.
fn sighting_in(owner: Option<Stat>, birth: &str) -> Sighting {
    match owner.filter(|stat| birth.parse() == Ok(stat.starttime)).map(|stat| stat.state) {
        None | Some('Z' | 'X') => Sighting::Gone,
        Some('T' | 't') => Sighting::StoppedWithoutLock,
        Some(_) => Sighting::PresentWithoutLock,
    }
}

/// Whether a recorder holds this file's lock. The question is about that byte alone, since SMB answers it by locking
/// the range for a moment, which would refuse the recorder's writes.
#[cfg(target_os = "linux")]
pub fn is_locked(file: &File) -> bool {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc::{F_RDLCK, F_UNLCK, SEEK_SET, flock};
    use probe_format::layout::LOCKED_BYTE;

    let Ok(l_start) = LOCKED_BYTE.try_into() else { return false };
    let mut lock = flock { l_type: F_RDLCK as _, l_whence: SEEK_SET as _, l_start, l_len: 1, l_pid: 0 };
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock)).is_ok() && i32::from(lock.l_type) != F_UNLCK
}

/// Only Linux has the kind of lock that a recorder takes.
#[cfg(not(target_os = "linux"))]
pub fn is_locked(_: &File) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_known_by_its_start_time_after_any_name() {
        let stat = |state| {
            let text =
                format!("7 (a) b (c) {state} 1 7 7 0 -1 4194304 90 0 0 0 1 2 0 0 20 0 1 0 5150{}", " 0".repeat(30));
            Some(Stat::from_read(text.as_bytes()).unwrap())
        };
        assert_eq!(sighting_in(stat("S"), "5150"), Sighting::PresentWithoutLock);
        assert_eq!(sighting_in(stat("T"), "5150"), Sighting::StoppedWithoutLock);
        assert_eq!(sighting_in(stat("Z"), "5150"), Sighting::Gone);
        assert_eq!(sighting_in(stat("S"), "5149"), Sighting::Gone);
        assert_eq!(sighting_in(None, ""), Sighting::Gone);
    }

    #[test]
    fn without_a_lock_the_heartbeat_decides() {
        let after =
            |sighting, seconds, every| judge(sighting, Duration::from_secs(seconds), Duration::from_secs(every));
        assert_eq!(after(Sighting::HoldsLock, 3600, 0), (State::Running, false));
        assert_eq!(after(Sighting::Gone, 0, 0), (State::Killed, false));
        assert_eq!(after(Sighting::PresentWithoutLock, 1, 0), (State::Running, false));
        assert_eq!(after(Sighting::PresentWithoutLock, 10, 0), (State::Unknown, false));
        assert_eq!(after(Sighting::OutOfSight, 10, 0), (State::Running, true));
        assert_eq!(after(Sighting::OutOfSight, 60, 0), (State::Killed, true));
        assert_eq!(after(Sighting::StoppedWithoutLock, 3600, 0), (State::Running, false));
        assert_eq!(after(Sighting::OutOfSight, 39, 5), (State::Running, true));
        assert_eq!(after(Sighting::OutOfSight, 41, 5), (State::Killed, true));
        assert_eq!(after(Sighting::OutOfSight, 900, 600), (State::Running, true));
    }
}
