//! A bounded pool of threads, for calls that have no form which epoll can wait on.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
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
    /// Threads end after the job in hand, whatever is queued.
    halted: bool,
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
        while !state.halted {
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
    handles: Vec<JoinHandle<()>>,
    fork_depth: u32,
}

impl Pool {
    pub fn new(name: &'static str, limit: usize) -> Self {
        Self { name, limit, shared: Arc::default(), handles: Vec::new(), fork_depth: threads::fork_depth() }
    }

    fn is_inherited(&self) -> bool {
        self.fork_depth != threads::fork_depth()
    }

    fn start_thread(&mut self, state: &mut State) -> io::Result<()> {
        self.handles.extract_if(.., |handle| handle.is_finished()).for_each(|handle| drop(handle.join()));
        let shared = Arc::clone(&self.shared);
        self.handles.push(threads::spawn(self.name, move || shared.serve())?);
        state.threads += 1;
        Ok(())
    }

    /// Fails only if there is no thread and none can be started.
    pub fn submit(&mut self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        if self.is_inherited() {
            // The queue is the parent's, and its lock may be held for ever.
            threads::abandon(std::mem::replace(self, Self::new(self.name, self.limit)));
        }
        let shared = Arc::clone(&self.shared);
        let mut state = shared.lock();
        state.resting = false;
        if state.queue.len() >= state.idle && state.threads < self.limit {
            match self.start_thread(&mut state) {
                Err(error) if state.threads == 0 => return Err(error),
                _ => {}
            }
        }
        state.queue.push_back(Box::new(job));
        drop(state);
        self.shared.work.notify_one();
        Ok(())
    }

    /// Ends the idle threads, and keeps the busy ones from parking until the next job comes.
    pub fn rest(&self) {
        if self.is_inherited() {
            return;
        }
        self.shared.lock().resting = true;
        self.shared.work.notify_all();
        while self.shared.lock().idle > 0 {
            std::thread::yield_now();
        }
    }

    /// Waits for the jobs in hand, and until each thread is gone. The queue stays for `resume`.
    pub fn halt(&mut self) {
        if self.is_inherited() {
            return;
        }
        self.shared.lock().halted = true;
        self.rest();
        self.handles.drain(..).for_each(|handle| drop(handle.join()));
    }

    /// Undoes `halt`. If no thread can be started, the caller does what is queued.
    pub fn resume(&mut self) {
        if self.is_inherited() {
            return;
        }
        let shared = Arc::clone(&self.shared);
        let mut state = shared.lock();
        if !std::mem::take(&mut state.halted) {
            return;
        }
        while state.threads < state.queue.len().min(self.limit) && self.start_thread(&mut state).is_ok() {}
        if state.threads == 0 {
            state.queue.drain(..).for_each(|job| job());
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // Dropping a handle detaches its thread, which a forked child does not have.
        if self.is_inherited() {
            threads::abandon(std::mem::take(&mut self.handles));
        }
    }
}
