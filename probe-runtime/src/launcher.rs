//! Rank, size and job from the variables of MPI launchers and batch systems, without linking any of them.

use std::ffi::CStr;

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
    job: &[c"SLURM_JOB_ID", c"SLURM_STEP_ID"],
};

/// The innermost first, since each inherits the variables of those around it.
const LAUNCHERS: [Launcher; 5] = [
    Launcher {
        name: "ompi",
        rank: c"OMPI_COMM_WORLD_RANK",
        size: Some(c"OMPI_COMM_WORLD_SIZE"),
        job: &[c"PMIX_NAMESPACE"],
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
        if self.name == SLURM.name && rank == 0 && size.is_none() && number(c"SLURM_STEP_ID").is_none() {
            return None;
        }
        let mut job = None;
        for variable in self.job {
            let longer = |part: &[u8]| {
                let so_far = job.unwrap_or(self.name);
                arena.text(Bounded::format(&mut [0; 512], format_args!("{so_far}-{}", Lossy(part.trim_ascii()))))
            };
            job = sys::with_variable(variable, longer).flatten().or(job);
        }
        Some(Placement { rank, size, job })
    }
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
