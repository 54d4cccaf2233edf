//! Refuses work that the machine has no memory for.

use crate::error::{Error, Result};

/// Less than this is not worth reading the limits for.
const SMALL: u64 = 16 << 20;

/// Linux lends memory that it does not have, and kills the process that touches it. Elsewhere an
/// allocation that is too large fails by itself.
pub fn check(bytes: u64) -> Result<()> {
    let number = |path: &str, label: &str| {
        let text = std::fs::read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse::<u64>().ok()
    };
    // What `ulimit -v` or `ulimit -d` leaves.
    let allowed = |(limit, used)| {
        let used = 1024 * number("/proc/self/status", used)?;
        Some(number("/proc/self/limits", limit)?.saturating_sub(used))
    };
    let limits = || {
        let free = number("/proc/meminfo", "MemAvailable:").map(|kibibytes| 1024 * kibibytes);
        let groups = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
        let own = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
        let groups = groups.into_iter().filter_map(|path| number(path, ""));
        groups.chain(free).chain(own.into_iter().filter_map(allowed))
    };
    if bytes > SMALL && limits().any(|limit| bytes > limit) {
        return Err(Error::memory(bytes));
    }
    Ok(())
}
