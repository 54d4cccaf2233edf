//! Fresh starts, a changed scenario, and the frames.

use std::ffi::c_char;

use crate::MotesStatus;
use crate::guard::{Result, fill, guarded, invalid, items, place, put, text};
use crate::scenario::MotesScenario;
use crate::tracker::MotesTracker;

/// Says where the robot is now: `count` states by name, their mean, and their covariance row after row.
/// The other states and the learnt parameters stay. It allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_reset(
    tracker: *mut MotesTracker,
    names: *const *const c_char,
    mean: *const f64,
    count: usize,
    covariance: *const f64,
    covariance_length: usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let pairs = items(names, count, "names")?.iter().zip(items(mean, count, "mean")?);
        let mean = pairs
            .map(|(&name, &mean)| Ok((text(name, "name")?, mean)))
            .collect::<Result<Vec<_>>>()?;
        let covariance = items(covariance, covariance_length, "covariance")?;
        Ok(place(tracker, "tracker")?.inner.tracker().reset(&mean, covariance)?)
    })
}

/// Forgets where the robot is, and keeps the learnt parameters. It is lost until a reading locates it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_relocalise(tracker: *mut MotesTracker) -> MotesStatus {
    guarded(|| Ok(unsafe { place(tracker, "tracker") }?.inner.tracker().relocalise()?))
}

/// Goes on under a changed scenario, such as one with a new map, with all that it has learnt. It allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_reload(
    tracker: *mut MotesTracker,
    scenario: *mut MotesScenario,
) -> MotesStatus {
    guarded(|| unsafe {
        Ok(place(tracker, "tracker")?.inner.reload(&place(scenario, "scenario")?.0)?)
    })
}

/// Given the odometry's own pose at a time, `frame` takes the x, y and heading of the odometry's frame in the map's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_odometry_frame(
    tracker: *mut MotesTracker,
    nanoseconds: i64,
    x: f64,
    y: f64,
    heading: f64,
    frame: *mut f64,
    frame_length: usize,
) -> MotesStatus {
    guarded(|| unsafe {
        let tracker = place(tracker, "tracker")?.inner.tracker();
        fill(frame, frame_length, &tracker.odometry_frame(nanoseconds, [x, y, heading])?, "frame")
    })
}

/// The position in the local frame of a latitude and longitude in degrees.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn motes_to_local(
    tracker: *mut MotesTracker,
    latitude: f64,
    longitude: f64,
    x: *mut f64,
    y: *mut f64,
) -> MotesStatus {
    guarded(|| unsafe {
        let position = place(tracker, "tracker")?.inner.to_local(latitude, longitude);
        let [east, north] = position
            .ok_or_else(|| invalid("the frame has no origin yet, or this is not on the Earth"))?;
        put(x, east, "x").and_then(|()| put(y, north, "y"))
    })
}
