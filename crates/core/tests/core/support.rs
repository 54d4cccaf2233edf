//! Assertions, and a model put together from closures.

use std::sync::atomic::{AtomicUsize, Ordering};

use motes_core::filter::FilterBuilder;
use motes_core::filter::proposal::{Auxiliary, Bootstrap, Guided, Importance, Rejection};
use motes_core::math::normal_log_density;
use motes_core::model::Model;
use motes_core::resample::{Multinomial, Resampler, Residual, Stratified, Systematic};
use motes_core::{
    Component, Kind, Noise, ParticleFilter, Residuals, SensorInfo, StateSpaceModel, Step,
};

/// In standard errors. The suite makes thousands of comparisons, many with an estimated error.
pub const TOLERANCE: f64 = 5.5;

#[track_caller]
pub fn assert_near(got: f64, exact: f64, tolerance: f64, what: &str) {
    assert!((got - exact).abs() <= tolerance, "{what}: {got} against {exact} ± {tolerance}");
}

/// The mean of independent values, and its standard error.
pub fn mean_and_error(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let values: Vec<f64> = values.into_iter().collect();
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / (count * (count - 1.0))).sqrt())
}

/// Independent values average to `exact`. Their standard error must be under `resolution`, or a
/// wild estimator would pass on its own noise.
#[track_caller]
pub fn assert_mean(values: impl IntoIterator<Item = f64>, exact: f64, resolution: f64, what: &str) {
    let (mean, error) = mean_and_error(values);
    assert!(error < resolution, "{what}: a standard error of {error} is over {resolution}");
    assert_near(mean, exact, TOLERANCE * error + 1e-12, what);
}

/// The relative error of a weight whose logarithm lies this far below its block's largest. The gap and its exponential are each rounded to `f32`, in the weight and in the total.
pub fn weight_rounding(gap: f64) -> f64 {
    2.0 * f64::from(f32::EPSILON) * (1.0 + gap)
}

/// The share of `count` independent trials that succeeded matches its probability.
#[track_caller]
pub fn assert_share(share: f64, probability: f64, count: usize, what: &str) {
    let error = (probability * (1.0 - probability) / count as f64).sqrt();
    assert_near(share, probability, TOLERANCE * error, what);
}

/// A built-in resampler, chosen at run time.
#[derive(Clone, Copy)]
pub struct Scheme(pub &'static str, &'static dyn Resampler);

pub const RESAMPLERS: [Scheme; 4] = [
    Scheme("systematic", &Systematic),
    Scheme("stratified", &Stratified),
    Scheme("multinomial", &Multinomial),
    Scheme("residual", &Residual),
];

impl Resampler for Scheme {
    fn resample(&self, weights: &[f64], uniform: &mut dyn FnMut() -> f64, ancestors: &mut [u32]) {
        self.1.resample(weights, uniform, ancestors);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    Unset,
    Bootstrap,
    Importance,
    Rejection,
    Auxiliary,
    Guided,
}

pub const PROPOSALS: [Aim; 6] =
    [Aim::Unset, Aim::Bootstrap, Aim::Importance, Aim::Rejection, Aim::Auxiliary, Aim::Guided];

impl Aim {
    pub fn builder<M: Model>(self, model: M) -> FilterBuilder<M> {
        let builder = ParticleFilter::builder(model);
        match self {
            Self::Unset => builder,
            Self::Bootstrap => builder.proposal(Bootstrap),
            Self::Importance => builder.proposal(Importance::new(3)),
            Self::Rejection => builder.proposal(Rejection::new(5)),
            Self::Auxiliary => builder.proposal(Auxiliary),
            Self::Guided => builder.proposal(Guided),
        }
    }
}

/// Every bit of a filter that a user can see.
pub fn fingerprint<M: Model>(filter: &ParticleFilter<M>) -> Vec<u64> {
    let mut values = vec![filter.time(), filter.log_likelihood(), filter.cloud().ess()];
    for particle in filter.cloud().particles() {
        values.push(particle.log_weight());
        values.extend((0..filter.components().len()).map(|index| particle.component(index)));
    }
    values.into_iter().map(f64::to_bits).collect()
}

pub fn weights<M: Model>(filter: &ParticleFilter<M>) -> Vec<f64> {
    filter.cloud().particles().map(|particle| particle.weight()).collect()
}

type Initial = Box<dyn Fn(&mut Noise) -> f64 + Send + Sync>;
type Score = Box<dyn Fn(f64, f64) -> f64 + Send + Sync>;

/// A random walk in one component, read directly.
pub struct Walk {
    pub initial: Initial,
    /// Per root second.
    pub process_sd: f64,
    /// Replaces the normal step.
    pub increment: Option<fn(&mut Noise) -> f64>,
    /// Takes the state and the reading.
    pub score: Score,
    /// `None` gives no residuals.
    pub sensor_sd: Option<f64>,
    pub kind: Kind,
    pub sensor: SensorInfo,
    pub starts_unknown: bool,
}

impl Walk {
    /// Starts about zero. The arguments are variances.
    pub fn normal(initial: f64, process: f64, sensor: f64) -> Self {
        Self {
            initial: Box::new(move |noise| initial.sqrt() * noise.normal()),
            process_sd: process.sqrt(),
            increment: None,
            score: Box::new(move |state, reading| {
                normal_log_density(reading, state, sensor.sqrt())
            }),
            sensor_sd: Some(sensor.sqrt()),
            kind: Kind::Real,
            sensor: SensorInfo::new("sensor"),
            starts_unknown: false,
        }
    }

    /// Deals these states to the particles in turn.
    pub fn starting_at(self, states: &[f64]) -> Self {
        let (states, next) = (states.to_vec(), AtomicUsize::new(0));
        self.starting(move |_| states[next.fetch_add(1, Ordering::Relaxed) % states.len()])
    }

    pub fn starting(self, initial: impl Fn(&mut Noise) -> f64 + Send + Sync + 'static) -> Self {
        Self { initial: Box::new(initial), ..self }
    }

    pub fn scored(self, score: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self { score: Box::new(score), ..self }
    }

    /// Particle `i` stays at `i`, and reading `r` gives it the score `table[r][i]`.
    pub fn tabulated<const N: usize>(table: &[[f64; N]]) -> FilterBuilder<Self> {
        let (table, states) = (table.to_vec(), std::array::from_fn::<_, N, _>(|i| i as f64));
        let model = Self { sensor_sd: None, ..Self::normal(1.0, 0.0, 1.0) }
            .starting_at(&states)
            .scored(move |state, reading| table[reading as usize][state as usize]);
        ParticleFilter::builder(model).particles(N).resample_below(0.0)
    }
}

impl StateSpaceModel for Walk {
    type State = [f64; 1];
    /// A shift.
    type Input = f64;
    type Observation = f64;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [(self.initial)(noise)]
    }

    fn sample_transition(
        &self,
        [from]: &[f64; 1],
        step: &Step<f64>,
        noise: &mut Noise,
    ) -> [f64; 1] {
        let draw =
            if let Some(increment) = self.increment { increment(noise) } else { noise.normal() };
        [from + step.input + self.process_sd * step.dt.sqrt() * draw]
    }

    fn transition_log_density(
        &self,
        from: &[f64; 1],
        to: &[f64; 1],
        step: &Step<f64>,
    ) -> Option<f64> {
        Some(normal_log_density(to[0], from[0] + step.input, self.process_sd * step.dt.sqrt()))
    }

    fn observation_log_density(&self, [state]: &[f64; 1], reading: &f64) -> f64 {
        (self.score)(*state, *reading)
    }

    fn residuals(&self, [state]: &[f64; 1], reading: &f64, residuals: &mut Residuals) {
        match self.sensor_sd {
            Some(sd) if self.kind == Kind::Angle => residuals.push_angle(*reading, *state, sd),
            Some(sd) => residuals.push(*reading, *state, sd),
            None => {}
        }
    }

    fn sample_from_observation(&self, _: &[f64; 1], reading: &f64, noise: &mut Noise) -> [f64; 1] {
        [reading + self.sensor_sd.unwrap_or(0.0) * noise.normal()]
    }

    fn starts_unknown(&self) -> bool {
        self.starts_unknown
    }

    fn sensors(&self) -> Vec<SensorInfo> {
        vec![self.sensor.clone()]
    }

    fn component(&self, _: usize) -> Component {
        Component::new("position", self.kind)
    }
}

/// Over independent runs, the mean, variance and likelihood of a walk match these.
#[track_caller]
pub fn assert_posterior(
    run: impl Fn(u64) -> ParticleFilter<Walk>,
    [mean, variance, log_likelihood]: [f64; 3],
    what: &str,
) {
    let runs: Vec<[f64; 3]> = (0..40)
        .map(run)
        .map(|mut filter| {
            let ratio = (filter.log_likelihood() - log_likelihood).exp();
            let estimate = filter.estimate();
            let miss = (estimate.mean()[0] - mean) / variance.sqrt();
            [miss, estimate.covariance()[0] / variance, ratio]
        })
        .collect();
    for (index, (name, exact)) in
        [("mean", 0.0), ("variance", 1.0), ("likelihood", 1.0)].into_iter().enumerate()
    {
        assert_mean(runs.iter().map(|run| run[index]), exact, 0.025, &format!("{what}, {name}"));
    }
}
