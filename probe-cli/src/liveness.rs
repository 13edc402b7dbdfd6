//! What has become of a process whose file does not say that it exited.
//!
//! A recorder holds a write lock on its file, which the system drops at its death, and also when it calls `exec` or
//! closes its descriptors. So a held lock is proof of life, and a free one leaves the process table and the heartbeat.

use std::fs::{self, File};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use probe_format::layout::header::flag;
use probe_format::process::{Facts, Liveness, State};
use probe_format::{Error, Image, Process};

/// The heart beats once a second.
const FRESH_HERE: Duration = Duration::from_secs(3);
/// Another host's clock differs from ours, and its writes take time to show.
const FRESH_ELSEWHERE: Duration = Duration::from_secs(30);
/// With checkpoints the file shows a beat only at each of them.
const FRESH_CHECKPOINT: Duration = Duration::from_secs(120);

static HOST: LazyLock<String> =
    LazyLock::new(|| nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned());
static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned());

/// Parses the image of `file`, with the state that its process is in now.
pub fn parse(image: &Image, file: &File) -> Result<Process, Error> {
    let process = Process::parse(image, |_, _| Liveness::certain(State::Unknown))?;
    if process.liveness.state == State::Exited {
        return Ok(process);
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let silence = now.saturating_sub(Duration::from_nanos(process.clock.latest.unix_ns));
    let (state, inferred) = judge(sighting(&process.facts, file), silence, process.has(flag::CHECKPOINTS));
    // A checkpoint or another host's file may be behind, and its open calls may have ended since.
    let current = state == State::Running && !inferred && !process.has(flag::CHECKPOINTS);
    let alive_at = if current { now.as_nanos() as u64 } else { 0 };
    Process::parse(image, |_, _| Liveness { state, inferred, alive_at })
}

/// What this machine can see of a process.
#[derive(Clone, Copy)]
enum Sighting {
    HoldsLock,
    PresentWithoutLock,
    Gone,
    OutOfSight,
}

fn sighting(facts: &Facts, file: &File) -> Sighting {
    if is_locked(file) {
        Sighting::HoldsLock
    } else if facts.host != *HOST || facts.boot.trim() != *BOOT || BOOT.is_empty() {
        Sighting::OutOfSight
    } else if fs::read(format!("/proc/{}/stat", facts.pid))
        .is_ok_and(|stat| birth_if_alive(&String::from_utf8_lossy(&stat)) == Some(&facts.birth))
    {
        Sighting::PresentWithoutLock
    } else {
        Sighting::Gone
    }
}

/// The state, and whether it is only inferred.
fn judge(sighting: Sighting, silence: Duration, checkpoints: bool) -> (State, bool) {
    let fresh = |limit| silence <= if checkpoints { FRESH_CHECKPOINT } else { limit };
    match sighting {
        Sighting::HoldsLock => (State::Running, false),
        Sighting::PresentWithoutLock if fresh(FRESH_HERE) => (State::Running, false),
        Sighting::PresentWithoutLock => (State::Unknown, false),
        Sighting::Gone => (State::Killed, false),
        Sighting::OutOfSight if fresh(FRESH_ELSEWHERE) => (State::Running, true),
        Sighting::OutOfSight => (State::Killed, true),
    }
}

/// The start time in the text of `/proc/PID/stat`, unless that is a zombie's.
fn birth_if_alive(stat: &str) -> Option<&str> {
    // The program's name, field 2, may hold spaces and parentheses. The state is field 3, the start time field 22.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| !["Z", "X"].contains(state))?;
    fields.nth(18)
}

/// Whether a recorder holds this file's lock. Asking takes no lock, so it cannot disturb one that is starting.
#[cfg(target_os = "linux")]
pub fn is_locked(file: &File) -> bool {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc::{F_RDLCK, F_UNLCK, SEEK_SET, flock};

    let mut lock = flock { l_type: F_RDLCK as _, l_whence: SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 };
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
    fn the_start_time_is_found_after_any_name_and_a_zombie_has_none() {
        let stat = |state| format!("7 (a) b (c) {state} 1 7 7 0 -1 4194304 90 0 0 0 1 2 0 0 20 0 1 0 5150 8192 300");
        assert_eq!(birth_if_alive(&stat("S")), Some("5150"));
        assert_eq!(birth_if_alive(&stat("Z")), None);
    }

    #[test]
    fn without_a_lock_the_heartbeat_decides() {
        let after = |sighting, seconds, checkpoints| judge(sighting, Duration::from_secs(seconds), checkpoints);
        assert_eq!(after(Sighting::HoldsLock, 3600, false), (State::Running, false));
        assert_eq!(after(Sighting::Gone, 0, false), (State::Killed, false));
        assert_eq!(after(Sighting::PresentWithoutLock, 1, false), (State::Running, false));
        assert_eq!(after(Sighting::PresentWithoutLock, 10, false), (State::Unknown, false));
        assert_eq!(after(Sighting::OutOfSight, 10, false), (State::Running, true));
        assert_eq!(after(Sighting::OutOfSight, 60, false), (State::Killed, true));
        assert_eq!(after(Sighting::OutOfSight, 60, true), (State::Running, true));
    }
}
