//! Rank, size and job from the variables of MPI launchers and batch systems, without linking any of them.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hasher};

use crate::arena::Arena;
use crate::sys;
use crate::text::{Bounded, Lossy};

/// Where a launcher put this process.
#[derive(Clone, Copy)]
pub struct Placement {
    pub rank: u32,
    pub size: Option<u32>,
    /// What all ranks of this launch have in common, and no other launch has.
    pub job: Option<&'static str>,
}

struct Launcher {
    name: &'static str,
    rank: &'static CStr,
    size: Option<&'static CStr>,
    job: &'static [&'static CStr],
}

const SLURM: Launcher = Launcher {
    name: "slurm",
    rank: c"SLURM_PROCID",
    size: Some(c"SLURM_STEP_NUM_TASKS"),
    job: &[c"SLURM_JOB_ID", c"SLURM_STEP_ID", c"SLURM_RESTART_COUNT"],
};
/// Slurm's step ids from here on stand for a batch script or an interactive shell.
const FIRST_SHELL_STEP: u32 = 0xffff_fff0;
/// Random for each launch, where Open MPI 4's namespace has 16 bits that vary. It is a key, so only a hash is kept.
const OPEN_MPI_KEY: &CStr = c"OMPI_MCA_orte_precondition_transports";

/// The innermost first, since each inherits the variables of those around it.
const LAUNCHERS: [Launcher; 5] = [
    Launcher {
        name: "ompi",
        rank: c"OMPI_COMM_WORLD_RANK",
        size: Some(c"OMPI_COMM_WORLD_SIZE"),
        job: &[c"PMIX_NAMESPACE", OPEN_MPI_KEY],
    },
    Launcher { name: "mpich", rank: c"PMI_RANK", size: Some(c"PMI_SIZE"), job: &[] },
    Launcher { name: "pmix", rank: c"PMIX_RANK", size: None, job: &[c"PMIX_NAMESPACE"] },
    Launcher { name: "flux", rank: c"FLUX_TASK_RANK", size: Some(c"FLUX_JOB_SIZE"), job: &[c"FLUX_JOB_ID"] },
    SLURM,
];

fn number(variable: &CStr) -> Option<u32> {
    sys::with_variable(variable, |value| str::from_utf8(value).ok()?.trim().parse().ok())?
}

impl Launcher {
    fn placement(&self, arena: &Arena) -> Option<Placement> {
        let (rank, size) = (number(self.rank)?, self.size.and_then(number));
        // A batch script is task 0 of no step, and so is every program that it runs without a launcher.
        let is_shell = || number(c"SLURM_STEP_ID").map_or(rank == 0 && size.is_none(), |step| step >= FIRST_SHELL_STEP);
        if self.name == SLURM.name && is_shell() {
            return None;
        }
        let mut job = None;
        for &variable in self.job {
            let longer = |part: &[u8]| {
                let (so_far, part) = (job.unwrap_or(self.name), Some(part.trim_ascii()).filter(|it| !it.is_empty())?);
                let buffer = &mut [0; 512];
                arena.text(if variable == OPEN_MPI_KEY {
                    Bounded::format(buffer, format_args!("{so_far}-{:08x}", short_hash(part)))
                } else {
                    Bounded::format(buffer, format_args!("{so_far}-{}", Lossy(part)))
                })
            };
            job = sys::with_variable(variable, longer).flatten().or(job);
        }
        Some(Placement { rank, size: size.filter(|&size| size > rank), job })
    }
}

fn short_hash(bytes: &[u8]) -> u32 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish() as u32
}

/// `None` outside any launcher.
pub fn placement(arena: &Arena) -> Option<Placement> {
    let mut found = LAUNCHERS.iter().filter_map(|launcher| launcher.placement(arena));
    let innermost = found.next()?;
    // Slurm and Flux speak PMI themselves. One that agrees on the rank and the size is the same launch.
    let same =
        |outer: &Placement| outer.rank == innermost.rank && innermost.size.is_none_or(|size| outer.size == Some(size));
    let outer = found.find(same).unwrap_or(innermost);
    Some(Placement { size: innermost.size.or(outer.size), job: innermost.job.or(outer.job), ..innermost })
}
