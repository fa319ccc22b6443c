//! A bounded pool of threads, for calls that have no form which epoll can wait on.
//!
//! A forked child must neither use nor drop its parent's: the lock may be held for ever, and the threads are gone.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::sys::thread;

const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct State {
    queue: VecDeque<Job>,
    threads: usize,
    idle: usize,
    /// Threads end when they run out of work, and do not park.
    draining: bool,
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
            if state.draining {
                break;
            }
            state.idle += 1;
            let timed_out = self.work.wait_for(&mut state, IDLE_TIMEOUT).timed_out();
            state.idle -= 1;
            if timed_out && state.queue.is_empty() {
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
}

impl Pool {
    pub fn new(name: &'static str, limit: usize) -> Self {
        Self { name, limit, shared: Arc::default(), handles: Vec::new() }
    }

    fn start_thread(&mut self, state: &mut State) -> io::Result<()> {
        for handle in self.handles.extract_if(.., |handle| handle.is_finished()) {
            drop(handle.join());
        }
        let shared = Arc::clone(&self.shared);
        self.handles.push(thread::spawn(self.name, move || shared.serve())?);
        state.threads += 1;
        Ok(())
    }

    /// Fails only if there is no thread and none can be started.
    pub fn submit(&mut self, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let shared = Arc::clone(&self.shared);
        let mut state = shared.lock();
        state.draining = false;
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
    pub fn drain(&self) {
        self.shared.lock().draining = true;
        self.shared.work.notify_all();
        while self.shared.lock().idle > 0 {
            std::thread::yield_now();
        }
    }

    /// Waits for the jobs in hand, and until each thread is gone. The queue stays for `resume`.
    pub fn halt(&mut self) {
        self.shared.lock().halted = true;
        self.drain();
        for handle in self.handles.drain(..) {
            drop(handle.join());
        }
    }

    /// Undoes `halt`. If no thread can be started, the caller does what is queued.
    pub fn resume(&mut self) {
        let shared = Arc::clone(&self.shared);
        let mut state = shared.lock();
        if !std::mem::take(&mut state.halted) {
            return;
        }
        while state.threads < state.queue.len().min(self.limit) && self.start_thread(&mut state).is_ok() {}
        if state.threads == 0 {
            for job in state.queue.drain(..) {
                job();
            }
        }
    }
}
