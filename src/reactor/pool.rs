//! A bounded pool of threads, for calls that have no form which epoll can wait on.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::threads;

const IDLE_LIFE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    threads: usize,
    idle: usize,
    /// Threads end when they run out of work, and do not park.
    resting: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    work: Condvar,
}

impl Shared {
    /// Spins, because a thread parked on the lock would be a thread parked at a fork.
    fn lock(&self) -> MutexGuard<'_, State> {
        loop {
            match self.state.try_lock() {
                Some(state) => return state,
                None => std::thread::yield_now(),
            }
        }
    }

    fn serve(&self) {
        let mut state = self.lock();
        loop {
            if let Some(job) = state.queue.pop_front() {
                drop(state);
                job();
                state = self.lock();
                continue;
            }
            if state.resting {
                break;
            }
            state.idle += 1;
            let bored = self.work.wait_for(&mut state, IDLE_LIFE).timed_out();
            state.idle -= 1;
            if bored && state.queue.is_empty() {
                break;
            }
        }
        state.threads -= 1;
    }
}

pub struct Pool {
    name: &'static str,
    limit: usize,
    shared: Arc<Shared>,
    fork_depth: u32,
}

impl Pool {
    pub fn new(name: &'static str, limit: usize) -> Self {
        Self { name, limit, shared: Arc::default(), fork_depth: threads::fork_depth() }
    }

    /// Fails only if there is no thread and none can be started.
    pub fn submit(&mut self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        if self.fork_depth != threads::fork_depth() {
            // The queue is the parent's, and its lock may be held for ever.
            threads::abandon(std::mem::replace(self, Self::new(self.name, self.limit)));
        }
        let mut state = self.shared.lock();
        state.resting = false;
        if state.queue.len() >= state.idle && state.threads < self.limit {
            let shared = Arc::clone(&self.shared);
            match threads::spawn(self.name, move || shared.serve()) {
                Ok(_detached) => state.threads += 1,
                Err(error) if state.threads == 0 => return Err(error),
                Err(_) => {}
            }
        }
        state.queue.push_back(Box::new(job));
        drop(state);
        self.shared.work.notify_one();
        Ok(())
    }

    /// Ends the idle threads, and keeps the busy ones from parking until the next job comes.
    pub fn rest(&self) {
        if self.fork_depth != threads::fork_depth() {
            return;
        }
        self.shared.lock().resting = true;
        self.shared.work.notify_all();
        while self.shared.lock().idle > 0 {
            std::thread::yield_now();
        }
    }
}
