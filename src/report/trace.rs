//! What the report keeps of a run: a bounded number of points, among which are all the spikes.

use crate::cloud::{Cloud, Estimate};
use crate::filter::Report;
use crate::math::seconds;
use crate::model::{Description, MAX_RESIDUALS};
use crate::resample::{Resampler, Systematic};

pub(crate) const MOST_TRACKS: usize = 500;
pub(super) const FRAMES: usize = 150;
const POINTS: usize = 1600;
const PATH_POINTS: usize = 6000;
const ALL_PATH_POINTS: usize = 30_000;
const FRAME_PARTICLES: usize = 400;

/// Points of a time and two values. When there are too many, each stretch of time keeps those at which
/// either value is lowest or highest.
#[derive(Clone)]
pub(super) struct Thinned {
    pub(super) points: Vec<[f64; 3]>,
    limit: usize,
    pub(super) is_thinned: bool,
}

impl Thinned {
    fn new(limit: usize) -> Self {
        Self { points: Vec::new(), limit, is_thinned: false }
    }

    fn push(&mut self, point: [f64; 3]) {
        if self.points.len() >= self.limit {
            let (first, stretches) = (self.points[0][0], (self.limit / 6) as f64);
            let width = (self.points[self.points.len() - 1][0] - first).max(1e-9) / stretches;
            let extremes = |stretch: &[[f64; 3]]| {
                let extreme = |(value, sign): (usize, f64)| {
                    (0..stretch.len()).max_by(|&a, &b| {
                        (sign * stretch[a][value]).total_cmp(&(sign * stretch[b][value]))
                    })
                };
                let kept = [(1, 1.0), (1, -1.0), (2, 1.0), (2, -1.0)].map(extreme);
                (0..stretch.len())
                    .filter(|&index| kept.contains(&Some(index)))
                    .map(|index| stretch[index])
                    .collect::<Vec<_>>()
            };
            self.points = self
                .points
                .chunk_by(|a, b| {
                    ((a[0] - first) / width).floor() == ((b[0] - first) / width).floor()
                })
                .flat_map(extremes)
                .collect();
            self.is_thinned = true;
        }
        if point.iter().all(|value| value.is_finite()) {
            self.points.push(point);
        }
    }
}

/// The filtered, smoothed and true versions of something.
pub(super) type Versions = [Thinned; 3];

pub(crate) struct Trace {
    pub(crate) landmarks: Vec<crate::Landmark>,
    pub(crate) name: Option<String>,
    start: i64,
    pub(super) duration: f64,
    /// The components that the picture of the cloud shows.
    plane: Option<[usize; 2]>,
    particles: usize,
    pub(super) path: Versions,
    /// For one track only: each component's mean and standard deviation.
    pub(super) states: Vec<Versions>,
    /// For that track too: each sensor's channels, then the ESS.
    pub(super) residuals: Vec<[Thinned; MAX_RESIDUALS]>,
    pub(super) ess: Thinned,
    /// A mean and the covariance's entries xx, xy and yy.
    pub(super) ellipses: Vec<[f64; 5]>,
    next_ellipse: f64,
    ellipse_spacing: f64,
    /// Each with its time in seconds. In one dimension a particle's first coordinate is unused.
    pub(super) frames: Vec<(f64, Vec<[f32; 2]>)>,
}

impl Trace {
    pub(crate) fn new(
        description: &Description,
        span: (i64, i64),
        tracks: usize,
        detailed: bool,
    ) -> Self {
        let (versions, tracks) =
            (|limit| std::array::from_fn(|_| Thinned::new(limit)), tracks.min(MOST_TRACKS));
        let (count, duration) = (
            |count: usize| if detailed { count } else { 0 },
            seconds(span.1.saturating_sub(span.0)),
        );
        Self {
            landmarks: Vec::new(),
            name: None,
            start: span.0,
            duration,
            plane: description.index("x").zip(description.index("y")).map(<[usize; 2]>::from),
            particles: FRAME_PARTICLES.min(2 * FRAME_PARTICLES / tracks).max(1),
            path: versions(PATH_POINTS.min(ALL_PATH_POINTS / tracks)),
            states: vec![versions(POINTS); count(description.dimension())],
            residuals: vec![
                std::array::from_fn(|_| Thinned::new(POINTS));
                count(description.sensors.len())
            ],
            ess: Thinned::new(POINTS),
            ellipses: Vec::new(),
            next_ellipse: 0.0,
            ellipse_spacing: if tracks == 1 { duration / 40.0 } else { f64::INFINITY },
            frames: Vec::new(),
        }
    }

    fn elapsed(&self, time: i64) -> f64 {
        seconds(time.saturating_sub(self.start))
    }

    fn add(&mut self, version: usize, time: i64, mean: &[f64], sd: impl Fn(usize) -> f64) {
        let time = self.elapsed(time);
        if let Some([x, y]) = self.plane.filter(|plane| plane[0].max(plane[1]) < mean.len()) {
            self.path[version].push([time, mean[x], mean[y]]);
        }
        self.states
            .iter_mut()
            .zip(mean)
            .enumerate()
            .for_each(|(index, (state, &mean))| state[version].push([time, mean, sd(index)]));
    }

    pub(crate) fn estimate(&mut self, time: i64, estimate: &Estimate) {
        self.add(0, time, &estimate.mean, |index| estimate.sd(index));
        if let Some([x, y]) = self.plane.filter(|_| {
            self.ellipse_spacing.is_finite()
                && self.elapsed(time) >= self.next_ellipse + self.ellipse_spacing
        }) {
            let entry =
                |row: usize, column: usize| estimate.covariance[row * estimate.mean.len() + column];
            self.ellipses.push([
                estimate.mean[x],
                estimate.mean[y],
                entry(x, x),
                entry(x, y),
                entry(y, y),
            ]);
            self.next_ellipse = self.elapsed(time) + 1e-9;
        }
    }

    pub(crate) fn smoothed(&mut self, time: i64, estimate: &Estimate) {
        self.add(1, time, &estimate.mean, |index| estimate.sd(index));
    }

    pub(crate) fn truth(&mut self, time: i64, state: &[f64]) {
        if (0.0..=self.duration).contains(&self.elapsed(time)) {
            self.add(2, time, state, |_| 0.0);
        }
    }

    pub(crate) fn reading(&mut self, time: i64, report: &Report) {
        let time = self.elapsed(time);
        let Some(channels) = self.residuals.get_mut(report.sensor) else { return };
        for residual in
            report.residuals().iter().filter(|residual| residual.channel < MAX_RESIDUALS)
        {
            // The time as the second value keeps points that are not extreme, too.
            channels[residual.channel].push([time, residual.standardised(), time]);
        }
        if report.ess > 0.0 {
            self.ess.push([time, report.ess, 0.0]);
        }
    }

    pub(crate) fn cloud<'a>(&mut self, time: i64, cloud: &dyn Fn() -> &'a Cloud) {
        let (time, frame) = (self.elapsed(time), |time: f64| {
            (time / self.duration.max(1e-9) * FRAMES as f64).floor()
        });
        if self.frames.last().is_some_and(|last| frame(last.0) >= frame(time)) {
            return;
        }
        let cloud = cloud();
        let (mut weights, mut chosen, [x, y]) =
            (vec![0.0; cloud.len()], vec![0; self.particles], self.plane.unwrap_or([0, 0]));
        cloud.copy_weights(&mut weights);
        Systematic.resample(&weights, &mut || 0.5, &mut chosen);
        self.frames.push((
            time,
            chosen
                .iter()
                .map(|&index| {
                    [x, y]
                        .map(|component| cloud.particle(index as usize).component(component) as f32)
                })
                .collect(),
        ));
    }
}

/// The traces of many targets, by their ids.
pub(crate) struct Traces<'a> {
    description: &'a Description,
    inputs: &'a crate::replay::Inputs,
    all: Option<std::collections::BTreeMap<u64, Trace>>,
}

impl<'a> Traces<'a> {
    pub(crate) fn new(
        setup: &'a crate::scenario::Setup,
        inputs: &'a crate::replay::Inputs,
        draws: bool,
    ) -> Self {
        Self { description: &setup.model.0.description, inputs, all: draws.then(Default::default) }
    }

    fn blank(&self) -> Trace {
        Trace::new(self.description, self.inputs.span, MOST_TRACKS / 2, false)
    }

    pub(crate) fn push(&mut self, time: i64, targets: &[crate::Target], is_smoothed: bool) {
        let Some(mut all) = self.all.take() else { return };
        for target in targets.iter().filter(|own| own.is_confirmed) {
            if all.len() < MOST_TRACKS || all.contains_key(&target.id) {
                let trace = all
                    .entry(target.id)
                    .or_insert_with(|| Trace { name: Some(target.id.to_string()), ..self.blank() });
                if is_smoothed {
                    trace.smoothed(time, &target.estimate)
                } else {
                    trace.estimate(time, &target.estimate)
                }
            }
        }
        self.all = Some(all);
    }

    /// With one more for each true object. `state` reads a row of truth.
    pub(crate) fn finish(mut self, state: &dyn Fn(&[f64]) -> Vec<f64>) -> Vec<Trace> {
        let mut truths = std::collections::BTreeMap::new();
        for (log, row) in
            self.inputs.truth.iter().flat_map(|log| (0..log.len()).map(move |row| (log, row)))
        {
            if let Some(track) = log.track(row).filter(|&track| (track as usize) < MOST_TRACKS) {
                truths
                    .entry(track)
                    .or_insert_with(|| self.blank())
                    .truth(log.time(row), &state(log.row(row)));
            }
        }
        truths.into_values().chain(self.all.take().unwrap_or_default().into_values()).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thinning_is_bounded_and_keeps_spikes() {
        let mut series = super::Thinned::new(600);
        (0..1_000_000).for_each(|time| {
            series.push([
                f64::from(time),
                f64::from(time % 7) + if time % 100_003 == 500 { 50.0 } else { 0.0 },
                1.0,
            ])
        });
        assert!(series.points.len() <= 600);
        assert_eq!(series.points.iter().filter(|point| point[1] >= 50.0).count(), 10);
    }
}
