//! Threads that help one filter, and stay awake from one of its passes to the next.
//!
//! A pass over 30,000 particles takes a quarter of a millisecond, and waking a thread a fifth of that.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder, Yield};

use super::workers::Worker;

/// How long a thread looks out for something before it sleeps.
const VIGIL: Duration = Duration::from_micros(150);

pub(crate) struct Pool {
    pool: ThreadPool,
    /// The helpers that are looking out for work, or are about to.
    watching: Arc<AtomicUsize>,
}

impl Pool {
    pub(crate) fn new(helpers: usize) -> Option<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(helpers).build().ok()?;
        Some(Self { pool, watching: Arc::default() })
    }

    /// Offers every task to every worker, so `offer` must do each only once. A worker begins with its own share,
    /// which is still in its cache from the last pass, and then helps from the far end.
    pub(crate) fn run(
        &self,
        workers: &mut [Worker],
        tasks: usize,
        offer: &(dyn Fn(&mut Worker, usize) + Sync),
    ) {
        let (count, busy) = (workers.len(), AtomicUsize::new(workers.len()));
        let drain = &|(own, worker): (usize, &mut Worker)| {
            let share = own * tasks / count..(own + 1) * tasks / count;
            share.chain((0..tasks).rev()).for_each(|task| offer(worker, task));
            busy.fetch_sub(1, Relaxed);
        };
        self.pool.in_place_scope(|scope| {
            let mut workers = workers.iter_mut().enumerate();
            let first = workers.next();
            workers.for_each(|worker| scope.spawn(move |_| drain(worker)));
            first.map(drain);
            let since = Instant::now();
            while busy.load(Relaxed) > 0 && since.elapsed() < VIGIL {
                std::hint::spin_loop();
            }
        });
        for _ in self.watching.load(Relaxed)..self.pool.current_num_threads() {
            let watching = self.watching.clone();
            watching.fetch_add(1, Relaxed);
            self.pool.spawn(move || {
                let mut since = Instant::now();
                while since.elapsed() < VIGIL {
                    if rayon_core::yield_now() == Some(Yield::Executed) {
                        since = Instant::now();
                    }
                }
                watching.fetch_sub(1, Relaxed);
            });
        }
    }
}
