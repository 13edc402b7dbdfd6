//! The launchers that we know, and the variables that each sets.

use std::ffi::CStr;

use super::slurm;
use super::variable::{holds, is_set, number};

pub struct Launcher {
    pub name: &'static str,
    pub rank: &'static CStr,
    pub size: Option<&'static CStr>,
    /// Whether the rank's variable, if it is set, tells of a launch by this launcher.
    pub applies: fn() -> bool,
    /// Whether a launcher further out may have started these very ranks, and so know their size or their job.
    pub may_share_launch: fn() -> bool,
    /// The parts of the job's name. Those that are unset are left out.
    pub job: fn() -> &'static [Part],
}

pub enum Part {
    Text(&'static CStr),
    /// Of a secret.
    Hash(&'static CStr),
    /// Of the directory that holds each rank's directory, from the path of a file in one of those.
    HashOfGrandparent(&'static CStr),
}

const PLAIN: Launcher =
    Launcher { name: "", rank: c"", size: None, applies: || true, may_share_launch: || true, job: || &[] };
/// A requeued job has the same id, and may count its steps from 0 again.
const SLURM_ATTEMPT: Part = Part::Text(c"SLURM_RESTART_COUNT");
/// Each instance of Flux, such as that of a batch job, makes up ids of its own. The path has those of all instances.
const FLUX_PATH: &CStr = c"FLUX_JOB_ID_PATH";
/// Only Hydra sets this: how many ranks its proxy has started on this machine.
const HYDRA_LOCAL_SIZE: &CStr = c"MPI_LOCALNRANKS";

/// The innermost first, since each inherits the variables of those around it.
pub const LAUNCHERS: [Launcher; 9] = [
    Launcher {
        name: "torch",
        rank: c"RANK",
        size: Some(c"WORLD_SIZE"),
        applies: || is_set(c"TORCHELASTIC_RUN_ID"),
        may_share_launch: || false,
        job: torchrun_job,
    },
    Launcher {
        name: "ompi",
        rank: c"OMPI_COMM_WORLD_RANK",
        size: Some(c"OMPI_COMM_WORLD_SIZE"),
        // The key is random for each launch, where Open MPI 4's namespace has 16 bits that vary.
        job: || &[Part::Text(c"PMIX_NAMESPACE"), Part::Hash(c"OMPI_MCA_orte_precondition_transports")],
        ..PLAIN
    },
    // With `-pmi-port`, Hydra sets no size, and any `PMI_RANK` is that of its proxy.
    Launcher { name: "hydra", rank: c"PMI_ID", may_share_launch: is_alone_under_its_proxy, ..PLAIN },
    Launcher {
        name: "mpich",
        rank: c"PMI_RANK",
        size: Some(c"PMI_SIZE"),
        applies: || is_set(HYDRA_LOCAL_SIZE) || !slurm::wrote(c"PMI_JOBID", b""),
        may_share_launch: is_alone_under_its_proxy,
        ..PLAIN
    },
    Launcher {
        name: "pmix",
        rank: c"PMIX_RANK",
        applies: || !slurm::wrote(c"PMIX_NAMESPACE", b"slurm.pmix."),
        // Under Flux, the namespace is the job's id.
        job: || &[Part::Text(c"PMIX_NAMESPACE"), Part::Text(FLUX_PATH)],
        ..PLAIN
    },
    Launcher {
        name: "flux",
        rank: c"FLUX_TASK_RANK",
        size: Some(c"FLUX_JOB_SIZE"),
        job: || if is_set(FLUX_PATH) { &[Part::Text(FLUX_PATH)] } else { &[Part::Text(c"FLUX_JOB_ID")] },
        ..PLAIN
    },
    Launcher {
        name: "pals",
        rank: c"PALS_RANKID",
        applies: || !slurm::wrote(c"PALS_APID", b""),
        job: || &[Part::Text(c"PALS_APID")],
        ..PLAIN
    },
    Launcher {
        name: "slurm",
        rank: c"SLURM_PROCID",
        size: Some(c"SLURM_STEP_NUM_TASKS"),
        applies: slurm::is_task,
        job: || &[Part::Text(c"SLURM_JOB_ID"), Part::Text(c"SLURM_STEP_ID"), SLURM_ATTEMPT],
        ..PLAIN
    },
    Launcher {
        name: "alps",
        rank: c"ALPS_APP_PE",
        // Slurm on a Cray XC sets these for each of its steps.
        applies: || !is_set(c"SLURM_STEP_ID"),
        job: || &[Part::Text(c"ALPS_APP_ID")],
        ..PLAIN
    },
];

/// Several ranks under one proxy inherit one place in the launch around it, and the rank that agrees does so by chance.
fn is_alone_under_its_proxy() -> bool {
    number::<u32>(HYDRA_LOCAL_SIZE).is_none_or(|ranks| ranks == 1)
}

/// The run's id is `none` unless the user gives one, and may well be the same for each launch.
fn torchrun_job() -> &'static [Part] {
    const ID: &CStr = c"TORCHELASTIC_RUN_ID";
    // It is in a directory with a random name, which torchrun makes on each machine, and in it one for each attempt.
    const ERROR_FILE: &CStr = c"TORCHELASTIC_ERROR_FILE";
    let on_one_machine = number::<u32>(c"LOCAL_WORLD_SIZE").is_some_and(|local| Some(local) == number(c"WORLD_SIZE"));
    if on_one_machine && holds(ERROR_FILE, |path| path.ends_with(b"/error.json")) {
        &[Part::Text(ID), Part::HashOfGrandparent(ERROR_FILE)]
    } else if holds(ID, |id| id != b"none") {
        &[Part::Text(ID), Part::Text(c"MASTER_PORT"), Part::Text(c"TORCHELASTIC_RESTART_COUNT"), SLURM_ATTEMPT]
    } else {
        &[]
    }
}
