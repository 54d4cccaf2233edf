//! Independent tasks on several threads, with their results in order.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use motes_core::error::Result;

/// The result of each task, or the error of the first that fails. Tasks are taken in order, so that
/// error is the same on any number of threads.
pub(crate) fn map<T: Send>(
    threads: usize,
    count: usize,
    task: &(dyn Fn(usize) -> Result<T> + Sync),
) -> Result<Vec<T>> {
    let slots: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
    share(threads, count, &|index| {
        let result = task(index);
        let succeeded = result.is_ok();
        slots[index]
            .lock()
            .into_iter()
            .zip([result])
            .for_each(|(mut slot, result)| *slot = Some(result));
        succeeded
    });
    slots.into_iter().map_while(|slot| slot.into_inner().ok().flatten()).collect()
}

/// No task is begun once one has returned false.
fn share(threads: usize, count: usize, task: &(dyn Fn(usize) -> bool + Sync)) {
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= count || !task(index) {
                return next.store(count, Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(count) {
            // If no thread can be started, the caller does all the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
}
