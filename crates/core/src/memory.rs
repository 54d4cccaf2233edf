//! Refuses work that the machine has no memory for.

use crate::error::{Error, Result};

/// Linux lends memory that it does not have, and kills the process that touches it. Elsewhere an
/// allocation that is too large fails by itself.
pub fn check(bytes: u64) -> Result<()> {
    let number = |path: &str, label: &str| {
        let text = std::fs::read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    let limits = || {
        let free = number("/proc/meminfo", "MemAvailable:").map(|kibibytes| 1024 * kibibytes);
        let groups = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
        groups.into_iter().filter_map(|path| number(path, "")).chain(free)
    };
    if bytes > 200_000_000 && limits().any(|limit| bytes > limit) {
        return Err(Error::memory(bytes));
    }
    Ok(())
}
