//! Rank, size and job from the variables of MPI launchers and batch systems, without linking any of them.

mod known;
mod slurm;
mod variable;

use std::fmt;

use known::{LAUNCHERS, Launcher, Part};

use crate::memory::Arena;
use crate::sys::{Bounded, Lossy, hash_bytes};

/// Where a launcher put this process.
#[derive(Clone, Copy)]
pub struct Placement {
    pub rank: u32,
    pub size: Option<u32>,
    /// What all ranks of this launch have in common, and no other launch has.
    pub job: Option<&'static str>,
}

impl Launcher {
    fn placement(&self, arena: &Arena) -> Option<Placement> {
        let rank = variable::number(self.rank).filter(|_| (self.applies)())?;
        let size = self.size.and_then(variable::number).filter(|&size| size > rank);
        let job = (self.job)().iter().fold(None, |job, part| part.append(job.unwrap_or(self.name), arena).or(job));
        Some(Placement { rank, size, job })
    }
}

impl Part {
    fn append(&self, name: &str, arena: &Arena) -> Option<&'static str> {
        let join = |part: fmt::Arguments| arena.text(Bounded::format(&mut [0; 512], format_args!("{name}-{part}")));
        let hashed = |bytes: &[u8]| join(format_args!("{:08x}", hash_bytes(bytes) as u32));
        match *self {
            Self::Text(variable) => variable::with(variable, |text| {
                join(format_args!("{}", Lossy(text.strip_prefix(b"/").unwrap_or(text))))
            }),
            Self::Hash(variable) => variable::with(variable, hashed),
            Self::HashOfGrandparent(variable) => {
                variable::with(variable, |path| hashed(path.rsplitn(3, |&byte| byte == b'/').nth(2)?))
            }
        }
    }
}

/// `None` outside any launcher.
pub fn placement(arena: &Arena) -> Option<Placement> {
    let mut found = LAUNCHERS.iter().filter_map(|launcher| Some((launcher, launcher.placement(arena)?)));
    let (launcher, mut placement) = found.next()?;
    // Launchers speak each other's protocols. One that agrees on the rank, and on any size, is the same launch.
    for (_, outer) in found.take_while(|_| (launcher.may_share_launch)()) {
        if outer.rank == placement.rank && placement.size.zip(outer.size).is_none_or(|(ours, its)| ours == its) {
            placement.size = placement.size.or(outer.size);
            placement.job = placement.job.or(outer.job);
        }
    }
    Some(placement)
}
