//! Smooths each confirmed track through its likeliest detections, from the first of those on.

use motes_core::error::Result;
use motes_core::filter::{ParticleFilter, Recording};
use motes_core::math::seconds;
use motes_core::smooth::{Method, Smoother};
use motes_logs::output::Run;
use motes_models::equations::{Control, EquationModel, Reading};
use motes_track::targets::{Target, TargetTracker};

/// The steps of lag for particles: long enough for a manoeuvre to show, and short enough to keep ancestors.
const LAG: usize = 10;
/// A track reaches to the end of the logs over this many of its usual intervals between detections.
const MOST_MISSES: usize = 5;

/// Each scan's time and detections.
pub(super) type Scans = Vec<(i64, Vec<Reading>)>;

/// The tracks at each distinct time of a scan.
pub(super) fn smooth(
    tracker: &TargetTracker<EquationModel>,
    scans: &Scans,
    threads: usize,
    run: &Run,
) -> Result<Vec<(i64, Vec<Target>)>> {
    let mut frames: Vec<_> = scans.iter().map(|scan| (scan.0, Vec::new())).collect();
    frames.dedup_by_key(|frame| frame.0);
    let (lives, model) = (tracker.lives(), tracker.model());
    let place = |scan: usize| frames.partition_point(|frame| frame.0 < scans[scan].0);
    let one = |index: usize| {
        run.tell("smoothing", index as f64 / lives.len() as f64)?;
        let life = &lives[index];
        let first = place(life.detections[0].0);
        let seen = place(life.detections[life.detections.len() - 1].0);
        // A track that has only missed the last few scans is still there.
        let misses = (frames.len() - 1 - seen) * life.detections.len();
        let lasts = life.lasts && misses <= MOST_MISSES * (seen - first + 1);
        let last = if lasts { frames.len() - 1 } else { seen };
        let (mut recording, mut stages) = (Recording::new(seconds(frames[first].0)), Vec::new());
        let mut detections = life.detections.iter().peekable();
        for frame in first..=last {
            let (count, dt, _) = model.0.description.steps(
                frames[0].0,
                frames[frame.saturating_sub(1).max(first)].0,
                frames[frame].0,
            );
            (0..count as usize).for_each(|_| recording.predict(dt, Control::default()));
            while let Some(&(scan, own)) =
                detections.next_if(|own| scans[own.0].0 == frames[frame].0)
            {
                recording.update(scans[scan].1[own].clone());
            }
            stages.push(recording.stages.len() - 1);
        }
        let smoother = match tracker.particles() {
            Some(count) => {
                let filter = ParticleFilter::builder(model.clone())
                    .particles(3 * count)
                    .seed(tracker.settings.seed ^ life.id);
                Smoother::new(filter.recovery(f64::INFINITY)).method(Method::FixedLag(LAG))
            }
            None => Smoother::kalman(model.clone(), motes_core::filter::KalmanMethod::Unscented),
        };
        let estimates = smoother.run(&recording)?.estimates;
        let target = |stage: usize| life.with(estimates[stage].clone());
        Ok((first, stages.into_iter().map(target).collect::<Vec<_>>()))
    };
    for (first, targets) in crate::parallel::map(threads, lives.len(), &one)? {
        frames[first..].iter_mut().zip(targets).for_each(|(frame, target)| frame.1.push(target));
    }
    Ok(frames)
}
