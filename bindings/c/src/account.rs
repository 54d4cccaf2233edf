//! What a tracker can tell of itself and of its readings.

use std::ffi::c_char;

use crate::MotesStatus;
use crate::guard::{c_string, give, guarded, invalid, place, put, text};
use crate::tracker::MotesTracker;

/// What became of one sensor's readings.
#[repr(C)]
pub struct MotesCounts {
    pub used: u64,
    /// Far from their prediction, whether used or not.
    pub outliers: u64,
    /// Outside the gate, or impossible for every particle.
    pub rejected: u64,
    /// Left out because the robot had hardly moved.
    pub skipped: u64,
    /// Older than the window.
    pub late: u64,
}

/// One number of a reading against its prediction, taken before the update.
#[repr(C)]
pub struct MotesResidual {
    /// Which of the sensor's numbers this is.
    pub channel: usize,
    pub expected: f64,
    /// The observed value less the expected one.
    pub miss: f64,
    /// The predicted standard deviation of the miss.
    pub sd: f64,
    /// The sensor's noise alone.
    pub noise_sd: f64,
}

/// False while an unknown start waits for a reading that locates it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_is_located(
    tracker: *mut MotesTracker,
    located: *mut bool,
) -> MotesStatus {
    guarded(|| unsafe {
        put(located, place(tracker, "tracker")?.inner.tracker().is_located(), "located")
    })
}

/// The latest time pushed, or `INT64_MIN` if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_time(
    tracker: *mut MotesTracker,
    nanoseconds: *mut i64,
) -> MotesStatus {
    guarded(|| unsafe {
        put(
            nanoseconds,
            place(tracker, "tracker")?.inner.tracker().time().unwrap_or(i64::MIN),
            "nanoseconds",
        )
    })
}

/// The log-density of all readings so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_log_likelihood(
    tracker: *mut MotesTracker,
    value: *mut f64,
) -> MotesStatus {
    guarded(|| unsafe {
        put(value, place(tracker, "tracker")?.inner.tracker().log_likelihood(), "value")
    })
}

/// The number of names among the values that "motion" or a sensor takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_column_count(
    tracker: *mut MotesTracker,
    source: *const c_char,
    count: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe {
        put(
            count,
            place(tracker, "tracker")?.inner.columns(text(source, "source")?)?.len(),
            "count",
        )
    })
}

/// One of those names, which lasts until this is called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_column(
    tracker: *mut MotesTracker,
    source: *const c_char,
    index: usize,
    name: *mut *const c_char,
) -> MotesStatus {
    guarded(|| unsafe {
        let tracker = place(tracker, "tracker")?;
        let columns = tracker.inner.columns(text(source, "source")?)?;
        tracker.column =
            c_string(columns.get(index).ok_or_else(|| invalid("there is no such column"))?);
        put(name, tracker.column.as_ptr(), "name")
    })
}

/// What became of this sensor's readings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_counts(
    tracker: *mut MotesTracker,
    sensor: *const c_char,
    counts: *mut MotesCounts,
) -> MotesStatus {
    guarded(|| unsafe {
        let (sensor, tracker) =
            (text(sensor, "sensor")?, place(tracker, "tracker")?.inner.tracker());
        let own = tracker
            .model()
            .sensors()
            .iter()
            .zip(tracker.counts())
            .find(|own| own.0.name() == sensor);
        let motes::track::Counts { used, outliers, rejected, skipped, late, .. } =
            own.ok_or_else(|| invalid(format!("there is no sensor `{sensor}`")))?.1;
        put(counts, MotesCounts { used, outliers, rejected, skipped, late }, "counts")
    })
}

/// The number of residuals of the last row that was pushed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_residual_count(
    tracker: *mut MotesTracker,
    count: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe { put(count, place(tracker, "tracker")?.latest.residuals().len(), "count") })
}

/// One of those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_residual(
    tracker: *mut MotesTracker,
    index: usize,
    residual: *mut MotesResidual,
) -> MotesStatus {
    guarded(|| unsafe {
        let own = place(tracker, "tracker")?.latest.residuals().get(index);
        let &motes::filter::PredictiveResidual { channel, expected, miss, sd, noise_sd, .. } =
            own.ok_or_else(|| invalid("there is no such residual"))?;
        put(residual, MotesResidual { channel, expected, miss, sd, noise_sd }, "residual")
    })
}

/// Finds the separate hypotheses, for `motes_mode`, and gives their number. It allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_find_modes(
    tracker: *mut MotesTracker,
    count: *mut usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let tracker = place(tracker, "tracker")?;
        tracker.modes = tracker.inner.tracker().modes()?;
        put(count, tracker.modes.len(), "count")
    })
}

/// One of the hypotheses last found, heaviest first: its probability, and the rest as for `motes_estimate`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_mode(
    tracker: *mut MotesTracker,
    index: usize,
    weight: *mut f64,
    mean: *mut f64,
    mean_length: usize,
    covariance: *mut f64,
    covariance_length: usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let mode = place(tracker, "tracker")?
            .modes
            .get(index)
            .ok_or_else(|| invalid("there is no such mode"))?;
        give(&mode.estimate, (mean, mean_length), (covariance, covariance_length))?;
        put(weight, mode.weight, "weight")
    })
}
