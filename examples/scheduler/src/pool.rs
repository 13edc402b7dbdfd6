//! The pool. A worker runs its own newest task first, and with none left steals the oldest of a random other.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_deque::{self as deque, Stealer};
use probe::{Detached, Parent, Region, Timing, region};

use crate::probes::{FORK_TO_JOIN, FORKS, QUEUE_LENGTH, WAITING_TASKS};
use crate::probes::{Pop, Popped, Push, Queued, Sched, Steal, Stolen, Subtask, Taken};

/// How long a worker rests when it has found nothing.
const NAP: Duration = Duration::from_micros(200);

struct Task {
    name: Region,
    /// Whoever forked it. The worker that runs it may be in the middle of a quite different task.
    parent: Parent,
    depth: u32,
    queued: Detached<Queued>,
    work: Box<dyn FnOnce(&Worker) + Send>,
}

/// A forked task's result to come.
#[must_use = "join it"]
pub struct Forked<T> {
    result: mpsc::Receiver<T>,
    _timing: Timing,
}

/// What a worker counts without probe, to compare the profile with.
pub struct Log {
    pub tasks: u64,
    pub steals: u64,
    pub window: Duration,
}

pub struct Worker<'pool> {
    index: u32,
    queue: deque::Worker<Task>,
    victims: &'pool [Stealer<Task>],
    /// That of the task that is running.
    depth: Cell<u32>,
    tasks: Cell<u64>,
    steals: Cell<u64>,
}

/// A name for tasks. Registering takes a lock, so do it once and copy the handle.
pub fn task_name(name: String) -> Region {
    Region::named(name).category("task").register()
}

/// Runs `first` on one of so many new workers, while the others steal what it forks.
pub fn run<T: Send>(workers: u32, first: impl FnOnce(&Worker) -> T + Send) -> (T, Vec<Log>) {
    let queues: Vec<_> = (0..workers).map(|_| deque::Worker::new_lifo()).collect();
    let victims: Vec<_> = queues.iter().map(deque::Worker::stealer).collect();
    let (ready, done, mut result) = (&Barrier::new(queues.len()), &AtomicBool::new(false), None);
    let mut first = Some(|worker: &Worker| {
        result = Some(first(worker));
        done.store(true, Ordering::Release);
    });
    let logs = thread::scope(|scope| {
        let spawn = |(queue, index)| {
            let (depth, tasks, steals) = Default::default();
            let (worker, first) = (Worker { index, queue, victims: &victims, depth, tasks, steals }, first.take());
            let builder = thread::Builder::new().name(format!("worker-{index}"));
            builder.spawn_scoped(scope, move || worker.work(first, ready, done)).expect("a thread can start")
        };
        let threads: Vec<_> = queues.into_iter().zip(0..).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("no task panics")).collect()
    });
    (result.expect("there is a worker"), logs)
}

impl Worker<'_> {
    /// Offers a task to the pool.
    pub fn fork<T: Send + 'static>(&self, name: Region, work: impl FnOnce(&Worker) -> T + Send + 'static) -> Forked<T> {
        Sched::Fork.switch();
        let (sender, result) = mpsc::sync_channel(1);
        let depth = self.depth.get() + 1;
        let work = Box::new(move |worker: &Worker| sender.send(work(worker)).expect("every fork is joined"));
        FORKS.add(1);
        WAITING_TASKS.add(1);
        self.push(Task { name, parent: probe::parent(), depth, queued: Queued { depth }.begin_detached(), work });
        QUEUE_LENGTH.record(self.queue.len() as u64);
        Sched::Task.switch();
        Forked { result, _timing: FORK_TO_JOIN.start() }
    }

    /// Waits for a task's result, and runs other tasks meanwhile.
    pub fn join<T>(&self, forked: Forked<T>) -> T {
        loop {
            Sched::Join.switch();
            if let Ok(result) = forked.result.try_recv() {
                Sched::Task.switch();
                return result;
            }
            self.run_one_or_sleep();
        }
    }

    #[region(name = "worker", category = "internal")]
    fn work(self, first: Option<impl FnOnce(&Worker)>, ready: &Barrier, done: &AtomicBool) -> Log {
        Sched::Sleep.switch();
        let started = Instant::now();
        ready.wait();
        if let Some(first) = first {
            Sched::Task.switch();
            first(&self);
        }
        while !done.load(Ordering::Acquire) {
            Sched::Loop.switch();
            self.run_one_or_sleep();
        }
        let window = started.elapsed();
        Sched::stop();
        Log { tasks: self.tasks.get(), steals: self.steals.get(), window }
    }

    fn run_one_or_sleep(&self) {
        if let Some(task) = self.pop() {
            self.run(task, Taken::ByOwner);
        } else if let Some(task) = self.steal() {
            self.run(task, Taken::ByThief);
        } else {
            Sched::Sleep.switch();
            thread::sleep(NAP);
        }
    }

    fn run(&self, Task { name, parent, depth, queued, work }: Task, taken: Taken) {
        queued.end(taken);
        WAITING_TASKS.sub(1);
        self.tasks.update(|tasks| tasks + 1);
        let outer_depth = self.depth.replace(depth);
        Sched::Task.switch();
        let _inside = parent.adopt();
        let _task = name.enter_with(Subtask { depth });
        work(self);
        self.depth.set(outer_depth);
    }

    fn push(&self, task: Task) {
        let _push = Push { depth: task.depth }.begin();
        self.queue.push(task);
    }

    fn pop(&self) -> Option<Task> {
        let pop = Pop.begin();
        let task = self.queue.pop();
        pop.end(if task.is_some() { Popped::Found } else { Popped::Empty });
        task
    }

    /// Tries each other worker once, from a random one on.
    fn steal(&self) -> Option<Task> {
        let workers = self.victims.len() as u32;
        let start = fastrand::u32(..workers);
        let mut others = (start..workers).chain(0..start).filter(|&victim| victim != self.index);
        others.find_map(|victim| self.steal_from(victim))
    }

    fn steal_from(&self, victim: u32) -> Option<Task> {
        let (steal, queue) = (Steal { victim }.begin(), &self.victims[victim as usize]);
        let attempt = queue.steal();
        steal.end(match &attempt {
            deque::Steal::Success(task) => Stolen::Success { depth: task.depth, left: queue.len() },
            deque::Steal::Empty => Stolen::Empty,
            deque::Steal::Retry => Stolen::Contended,
        });
        attempt.success().inspect(|_| self.steals.update(|steals| steals + 1))
    }
}
