//! Slurm gives a task's variables to shells too, and with `--mpi` it sets those of other launchers.

use std::ffi::CStr;
use std::ops::Range;

use super::variable::{holds, is_set, number};
use crate::sys::status::{Field, Status};

/// Other ids stand for a batch script or for `salloc`'s shell. From Slurm 26.05 those are written as negative numbers.
const ORDINARY_STEPS: Range<i64> = 0..0xffff_fff0;

/// Whether this process is part of one launch, and not one of any number of programs that a shell starts in turn.
pub fn is_task() -> bool {
    let (is_first, size) = (number(c"SLURM_PROCID") == Some(0), number::<u32>(c"SLURM_STEP_NUM_TASKS"));
    // A batch script is task 0 of no step.
    let in_step = number(c"SLURM_STEP_ID").map_or(!is_first || size.is_some(), |step| ORDINARY_STEPS.contains(&step));
    // `srun --pty` gives its terminal to task 0. The variable is not enough to tell, since the steps that are started
    // from that terminal inherit it. But the only task of a step loses nothing by being a run of its own.
    let may_be_typed = is_first && is_set(c"SLURM_PTY_PORT");
    in_step && !(may_be_typed && (size.is_none_or(|size| size == 1) || is_job_of_a_shell()))
}

/// An interactive shell gives each command a process group of its own, on the shell's terminal.
fn is_job_of_a_shell() -> bool {
    let buffer = &mut [0; 256];
    let status = Status::read(buffer);
    status.field(Field::Terminal) != b"0" && status.field(Field::Group) != status.field(Field::Session)
}

/// Whether Slurm wrote this variable for one of its steps. It then holds `prefix`, the job's id, and maybe `.STEP`.
pub fn wrote(variable: &CStr, prefix: &[u8]) -> bool {
    let id = |value: &[u8], job: &[u8]| {
        value.strip_prefix(prefix).and_then(|ids| ids.split(|&byte| byte == b'.').next()) == Some(job)
    };
    is_set(c"SLURM_PROCID") && holds(variable, |value| holds(c"SLURM_JOB_ID", |job| id(value, job)))
}
