//! Which processes a signal is passed on to.

use std::fs;

use nix::sys::signal::Signal::{self, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};
use nix::unistd::{Pid, getpgid, getpgrp, getsid};
use procfs_core::FromRead;
use procfs_core::process::Stat;

use super::signals::{Received, Sender};

/// Terminals and shells send these to a whole job: a script that gets one alone goes on waiting for its command.
const FOR_A_JOB: [Signal; 6] = [SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];

pub fn of(signal: Received, child: Pid) -> Vec<Pid> {
    let group = getpgid(Some(child));
    if reached_our_group(signal) && group == Ok(getpgrp()) {
        // Many programs take a second Ctrl-C as an order to stop at once.
        Vec::new()
    } else if signal.is_among(&FOR_A_JOB) {
        family(child).into_iter().filter(|&member| getpgid(Some(member)) == group).collect()
    } else {
        vec![child]
    }
}

fn reached_our_group(signal: Received) -> bool {
    let goes_to_groups = if signal.is_among(&[SIGHUP, SIGCONT]) {
        // A terminal that hangs up tells only the leader of its session. The group is told when that has ended.
        getsid(None) != Ok(Pid::this())
    } else {
        signal.is_among(&FOR_A_JOB) || signal.is_among(&[SIGWINCH])
    };
    signal.sender == Sender::Kernel && goes_to_groups
}

/// A process, and those of its descendants that `/proc` shows.
fn family(first: Pid) -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        // Other entries, such as `self`, would name a process twice.
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
        Some((pid, Pid::from_raw(Stat::from_file(entry.path().join("stat")).ok()?.ppid)))
    };
    let mut others: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![first];
    while let Some(index) = others.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(others.swap_remove(index).0);
    }
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_terminal_has_sent_to_the_group_is_not_sent_again() {
        let is_passed_on =
            |signal: Signal, sender| of(Received { number: signal as i32, sender }, Pid::this()).contains(&Pid::this());
        for signal in [SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH] {
            assert!(!is_passed_on(signal, Sender::Kernel) && is_passed_on(signal, Sender::Process), "{signal}");
        }
        assert!(is_passed_on(Signal::SIGALRM, Sender::Kernel));
    }
}
