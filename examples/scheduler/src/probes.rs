//! What the pool records. Declaring a probe is all that it takes: there is no list to add it to.

use probe::{Event, Outcome, Phase};

/// What a worker is doing. It is always in exactly one of these, so they add up to its window.
#[derive(Phase)]
#[phase(level = 1, category = "internal")]
pub enum Sched {
    /// Looking for a task, with none of its own to finish.
    Loop,
    Fork,
    /// Looking for a task, while one of its own waits for a child.
    Join,
    Task,
    Sleep,
}

/// One attempt to take the oldest task of another worker.
#[derive(Event)]
#[event(name = "steal", level = 2, category = "internal", outcome = Stolen, decode = describe_steal)]
pub struct Steal {
    pub victim: u32,
}

#[derive(Outcome)]
pub enum Stolen {
    Success {
        depth: u32,
        /// How many tasks the victim had left.
        left: usize,
    },
    Empty,
    /// Another thief, or the victim itself, was quicker.
    Contended,
}

/// Runs when the program ends, so a steal pays nothing for its formatting.
fn describe_steal(&Steal { victim }: &Steal, outcome: Option<&Stolen>) -> String {
    match outcome {
        Some(Stolen::Success { depth, left }) => format!("took depth {depth} from worker-{victim}, leaving {left}"),
        Some(Stolen::Empty) => format!("worker-{victim} had nothing"),
        Some(Stolen::Contended) | None => format!("lost a race at worker-{victim}"),
    }
}

#[derive(Event)]
#[event(name = "queue push", level = 3, category = "internal")]
pub struct Push {
    pub depth: u32,
}

#[derive(Event)]
#[event(name = "queue pop", level = 3, category = "internal", outcome = Popped)]
pub struct Pop;

#[derive(Outcome)]
pub enum Popped {
    Found,
    Empty,
}

/// A task's time from its fork to its start. The guard travels with the task, to whichever worker runs it.
#[derive(Event)]
#[event(name = "queued", level = 2, category = "internal", outcome = Taken)]
pub struct Queued {
    pub depth: u32,
}

#[derive(Outcome)]
pub enum Taken {
    ByOwner,
    ByThief,
}

/// What a task carries under its run-time name.
#[derive(Event)]
#[event(category = "task")]
pub struct Subtask {
    /// How many forks lie between it and the first task.
    pub depth: u32,
}

probe::counters! {
    /// Tasks that were forked.
    pub static FORKS: Sum;
    /// Tasks that wait in any worker's queue.
    pub static WAITING_TASKS: Gauge;
    /// The time from a fork to the end of its join.
    pub static FORK_TO_JOIN: Timer;
    /// The length of a worker's queue after each push.
    pub static QUEUE_LENGTH: Histogram;
}
