//! The tracker of many targets.

use std::ffi::{CString, c_char};

use motes::scenario::ScenarioTargets;

use crate::guard::{
    Result, c_string, create, destroy, give, give_health, guarded, invalid, items, lend, names_of,
    optional_text, place, put, text,
};
use crate::scenario::MotesScenario;
use crate::{MotesStatus, MotesVerdict};

/// A tracker of many targets. Use it from one thread at a time.
pub struct MotesTargetTracker {
    inner: ScenarioTargets,
    names: Vec<CString>,
    label: CString,
    findings: CString,
    checkpoint: Vec<u8>,
}

/// One track.
#[repr(C)]
pub struct MotesTarget {
    /// From 1 up. It is never used again.
    pub id: u64,
    /// The probability that it is a real target.
    pub existence: f64,
    /// False for a tentative track.
    pub is_confirmed: bool,
    /// The id that detections gave it, or empty. It lasts until the next call for a target.
    pub label: *const c_char,
    /// The likeliest detection of the latest scan to be its own, or -1, and the probability of that.
    pub detection: i64,
    pub probability: f64,
}

/// Creates a tracker for a scenario that has `targets`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_create(
    scenario: *mut MotesScenario,
    tracker: *mut *mut MotesTargetTracker,
) -> MotesStatus {
    guarded(|| unsafe {
        create(tracker, || {
            let inner = place(scenario, "scenario")?.0.targets()?;
            let (label, findings, checkpoint) = Default::default();
            Ok(MotesTargetTracker {
                names: names_of(inner.tracker().components()),
                inner,
                label,
                findings,
                checkpoint,
            })
        })
    })
}

/// Destroys it. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_destroy(tracker: *mut MotesTargetTracker) {
    unsafe { destroy(tracker) }
}

/// Pushes a scan: a row for each detection, one after another. There are no `ids`, or one for each row, which may
/// be null. `taken` is false if the scan came too late; it may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_push(
    tracker: *mut MotesTargetTracker,
    source: *const c_char,
    nanoseconds: i64,
    values: *const f64,
    value_count: usize,
    ids: *const *const c_char,
    id_count: usize,
    taken: *mut bool,
) -> MotesStatus {
    guarded(|| unsafe {
        let ids = items(ids, id_count, "ids")?
            .iter()
            .map(|&id| Ok(optional_text(id, "id")?.unwrap_or_default()));
        let (ids, values) =
            (ids.collect::<Result<Vec<_>>>()?, items(values, value_count, "values")?);
        let is_taken = place(tracker, "tracker")?.inner.push(
            text(source, "source")?,
            nanoseconds,
            values,
            &ids,
        )?;
        if taken.is_null() { Ok(()) } else { put(taken, is_taken, "taken") }
    })
}

/// The number of components of a target's state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_dimension(
    tracker: *mut MotesTargetTracker,
    dimension: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe { put(dimension, place(tracker, "tracker")?.names.len(), "dimension") })
}

/// A component's name, which lasts as long as the tracker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_component(
    tracker: *mut MotesTargetTracker,
    index: usize,
    name: *mut *const c_char,
) -> MotesStatus {
    guarded(|| unsafe {
        let own = place(tracker, "tracker")?.names.get(index);
        put(name, own.ok_or_else(|| invalid("there is no such component"))?.as_ptr(), "name")
    })
}

/// The number of tracks after the latest scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_count(
    tracker: *mut MotesTargetTracker,
    count: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe {
        put(count, place(tracker, "tracker")?.inner.tracker().targets().len(), "count")
    })
}

/// One of those, in the order of their ids, with its mean and covariance as `motes_estimate` gives them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_get(
    tracker: *mut MotesTargetTracker,
    index: usize,
    target: *mut MotesTarget,
    mean: *mut f64,
    mean_length: usize,
    covariance: *mut f64,
    covariance_length: usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let MotesTargetTracker { inner, label, .. } = place(tracker, "tracker")?;
        let own = inner
            .tracker()
            .targets()
            .get(index)
            .ok_or_else(|| invalid("there is no such target"))?;
        give(&own.estimate, (mean, mean_length), (covariance, covariance_length))?;
        *label = c_string(inner.label(own).unwrap_or_default());
        let (detection, probability) =
            own.detection.map_or((-1, 0.0), |(place, probability)| (place as i64, probability));
        put(
            target,
            MotesTarget {
                id: own.id,
                existence: own.existence,
                is_confirmed: own.is_confirmed,
                label: label.as_ptr(),
                detection,
                probability,
            },
            "target",
        )
    })
}

/// As `motes_to_geodetic`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_to_geodetic(
    tracker: *mut MotesTargetTracker,
    x: f64,
    y: f64,
    latitude: *mut f64,
    longitude: *mut f64,
) -> MotesStatus {
    guarded(|| unsafe {
        let fix = place(tracker, "tracker")?
            .inner
            .to_geodetic(x, y)
            .ok_or_else(|| invalid("the frame has no origin yet"))?;
        put(latitude, fix[0], "latitude").and_then(|()| put(longitude, fix[1], "longitude"))
    })
}

/// As `motes_health`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_health(
    tracker: *mut MotesTargetTracker,
    verdict: *mut MotesVerdict,
    findings: *mut *const c_char,
) -> MotesStatus {
    guarded(|| unsafe {
        let tracker = place(tracker, "tracker")?;
        give_health(&tracker.inner.tracker().health(), &mut tracker.findings, verdict, findings)
    })
}

/// As `motes_checkpoint`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_checkpoint(
    tracker: *mut MotesTargetTracker,
    bytes: *mut *const u8,
    length: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let tracker = place(tracker, "tracker")?;
        tracker.checkpoint = tracker.inner.checkpoint()?;
        lend(&tracker.checkpoint, bytes, length)
    })
}

/// As `motes_restore_bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_restore_bytes(
    tracker: *mut MotesTargetTracker,
    bytes: *const u8,
    length: usize,
) -> MotesStatus {
    guarded(|| unsafe {
        Ok(place(tracker, "tracker")?.inner.restore(items(bytes, length, "bytes")?)?)
    })
}

/// As `motes_save`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_targets_save(
    tracker: *mut MotesTargetTracker,
    path: *const c_char,
) -> MotesStatus {
    guarded(|| unsafe { Ok(place(tracker, "tracker")?.inner.save(text(path, "path")?)?) })
}
