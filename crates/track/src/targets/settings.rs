//! What a user says of the targets, the sensors and each detection.

use std::sync::Arc;

use motes_core::error::{Count, Result, require};
use motes_core::model::{Description, MAX_RESIDUALS, Model};

use super::TargetTracker;
use crate::tracker::{LONGEST_WINDOW, WINDOW};

/// The existence at which a track is confirmed by default, and that down to which it is then reported.
pub const CONFIRM: f64 = 0.5;
#[doc(hidden)]
pub const KEEP: f64 = 0.4;
#[doc(hidden)]
pub const MOST_TRACKS: Count = Count { least: 1, most: 10_000_000, usual: 100_000 };
/// For each target that one Gaussian cannot describe.
pub const PARTICLES: Count = Count { least: 16, most: 1_000_000, usual: 4000 };

/// A function of a state's components.
type OfState = Arc<dyn Fn(&[f64]) -> f64 + Send + Sync>;

/// One detection of a scan. [`TargetTracker`] has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Detection<Observation> {
    #[doc(hidden)]
    pub reading: Observation,
    #[doc(hidden)]
    pub clutter: f64,
    #[doc(hidden)]
    pub evidence: f64,
    #[doc(hidden)]
    pub id: Option<u64>,
}

impl<Observation> Detection<Observation> {
    /// One of which nothing is known but its reading.
    pub fn new(reading: Observation) -> Self {
        Self { reading, clutter: 1.0, evidence: 0.0, id: None }
    }

    /// Clutter is this many times as dense here as it is on average.
    pub fn clutter(self, factor: f64) -> Self {
        Self { clutter: factor, ..self }
    }

    /// The logarithm of how much likelier its score or its class is for a target than for clutter.
    pub fn evidence(self, evidence: f64) -> Self {
        Self { evidence, ..self }
    }

    /// It is certainly of the object that has this id, as a transponder's report is.
    pub fn id(self, id: u64) -> Self {
        Self { id: Some(id), ..self }
    }
}

/// What one sensor sees. [`TargetTracker`] has an example.
///
/// ```
/// // It finds 9 targets in 10 within a square, with 20 false detections a scan.
/// let radar = motes::track::Coverage::new(0.9, 20.0).field_of_view(&[[-500.0, 500.0]; 2]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Coverage {
    #[doc(hidden)]
    pub detection: f64,
    #[doc(hidden)]
    pub by_state: Option<OfState>,
    #[doc(hidden)]
    pub clutter: f64,
    #[doc(hidden)]
    pub view: [Option<[f64; 2]>; MAX_RESIDUALS],
    #[doc(hidden)]
    pub duplicates: f64,
    #[doc(hidden)]
    pub timeout: Option<f64>,
}

impl Coverage {
    /// The probability that a target in view is detected, and the mean number of false detections in a scan.
    pub fn new(detection: f64, clutter: f64) -> Self {
        Self {
            detection,
            by_state: None,
            clutter,
            view: [None; MAX_RESIDUALS],
            duplicates: 0.02,
            timeout: None,
        }
    }

    /// The least and the greatest value of each of a reading's first eight residuals. Clutter is spread over these.
    pub fn field_of_view(mut self, ranges: &[[f64; 2]]) -> Self {
        self.view = core::array::from_fn(|channel| ranges.get(channel).copied());
        self
    }

    /// Makes the probability of detection a function of a target's mean state.
    pub fn detection_by_state(
        self,
        probability: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { by_state: Some(Arc::new(probability)), ..self }
    }

    /// The probability that a detected target is detected a second time; 0.02 by default.
    pub fn duplicates(self, probability: f64) -> Self {
        Self { duplicates: probability, ..self }
    }

    #[doc(hidden)]
    pub fn probability(&self, state: &[f64]) -> Result<f64> {
        let own = self.by_state.as_ref().map_or(self.detection, |function| function(state));
        require(
            (0.0..=1.0).contains(&own),
            "the probability of detection",
            "from 0 to 1 for every state",
        )
        .map(|()| own)
    }

    /// The width of the field of view along each channel that has one.
    pub(crate) fn widths(&self) -> impl Iterator<Item = (usize, f64)> {
        self.view
            .iter()
            .enumerate()
            .filter_map(|(channel, own)| own.map(|[low, high]| (channel, high - low)))
    }
}

#[derive(Clone)]
pub struct Settings {
    pub sensors: Vec<Coverage>,
    pub births: f64,
    pub lifetime: f64,
    pub present: f64,
    pub region: Vec<(usize, [f64; 2])>,
    /// The mean seconds between occlusions, and those that one lasts.
    pub occlusion: Option<[f64; 2]>,
    pub confirm: f64,
    pub keep: f64,
    pub tentative: bool,
    pub most: usize,
    /// None leaves it to the model.
    pub particles: Option<usize>,
    pub is_extended: bool,
    pub seed: u64,
    pub window: f64,
    /// Each one's components, with a mean and a standard deviation.
    pub known: Vec<Vec<(usize, [f64; 2])>>,
    /// Whether to remember each track's detections, for smoothing.
    pub remembers: bool,
    pub start: Option<i64>,
}

impl Settings {
    pub fn occlusion(&self) -> [f64; 2] {
        self.occlusion.unwrap_or([20.0 * self.lifetime, self.lifetime / 10.0])
    }

    pub(super) fn check(&self, description: &Description) -> Result<()> {
        let is_amount = |value: f64| (0.0..1e12).contains(&value);
        let is_range = |[low, high]: [f64; 2]| low < high && (high - low).is_finite();
        require(
            self.sensors.len() == description.sensors.len(),
            "the coverages",
            "one for each sensor",
        )?;
        for own in &self.sensors {
            require(
                own.detection > 0.0 && own.detection <= 1.0,
                "the probability of detection",
                "above 0 and at most 1",
            )?;
            require(is_amount(own.clutter), "clutter", "0 or more")?;
            require((0.0..1.0).contains(&own.duplicates), "duplicates", "from 0 to under 1")?;
            require(
                own.view.iter().flatten().all(|&own| is_range(own)),
                "a field of view",
                "rising pairs of numbers",
            )?;
            require(own.widths().next().is_some(), "a sensor", "given a field of view")?;
        }
        require(
            is_amount(self.births) && is_amount(self.present),
            "births and the targets present",
            "0 or more",
        )?;
        let is_time = |seconds: f64| seconds > 0.0 && is_amount(seconds);
        require(
            is_time(self.lifetime) && self.occlusion().iter().all(|&own| own > 0.0),
            "a lifetime or an occlusion",
            "above 0 seconds",
        )?;
        require(
            self.confirm > 0.0 && self.confirm < 1.0 && self.keep > 0.0 && self.keep < 1.0,
            "an existence to confirm or keep at",
            "between 0 and 1",
        )?;
        require(MOST_TRACKS.holds(self.most), "the most tracks", "from 1 to ten million")?;
        require(
            self.particles.is_none_or(|count| PARTICLES.holds(count)),
            "a target's particles",
            "from 16 to a million",
        )?;
        require(
            (0.0..=LONGEST_WINDOW).contains(&self.window),
            "the window",
            "from 0 to a million seconds",
        )?;
        let is_component = |own: usize| own < description.dimension();
        require(
            self.region.iter().all(|own| is_component(own.0) && is_range(own.1)),
            "a region",
            "rising pairs for components of the state",
        )?;
        let is_known = |&(own, [mean, sd]): &(usize, [f64; 2])| {
            is_component(own) && mean.is_finite() && is_amount(sd)
        };
        require(
            self.known.iter().flatten().all(is_known),
            "a known target",
            "a mean and a standard deviation for components of the state",
        )
    }
}

/// The settings of a [`TargetTracker`], from [`TargetTracker::builder`].
///
/// ```
/// fn set_up(model: impl motes::Model<Input: Default>) -> motes::Result<()> {
///     let view = motes::track::Coverage::new(0.9, 20.0).field_of_view(&[[-500.0, 500.0]; 2]);
///     let tracker = motes::TargetTracker::builder(model, 0.1, 50.0).sensor(view).present(3.0).build()?;
///     Ok(())
/// }
/// ```
#[must_use]
pub struct TargetBuilder<M> {
    pub(crate) model: M,
    #[doc(hidden)]
    pub settings: Settings,
}

impl<M> core::fmt::Debug for TargetBuilder<M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("TargetBuilder")
            .field("sensors", &self.settings.sensors)
            .finish_non_exhaustive()
    }
}

impl core::fmt::Debug for Coverage {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Coverage")
            .field("detection", &self.detection)
            .field("clutter", &self.clutter)
            .finish_non_exhaustive()
    }
}

impl<M: Model<Input: Default>> TargetTracker<M> {
    /// Starts setting one up, for targets of which `births` appear each second and which stay for `lifetime`
    /// seconds on average. The model describes one target.
    pub fn builder(model: M, births: f64, lifetime: f64) -> TargetBuilder<M> {
        let (sensors, region, known) = Default::default();
        let settings = Settings {
            sensors,
            births,
            lifetime,
            region,
            known,
            present: 0.0,
            occlusion: None,
            confirm: CONFIRM,
            keep: KEEP,
            tentative: false,
            most: MOST_TRACKS.usual,
            particles: None,
            is_extended: false,
            seed: 0,
            window: WINDOW,
            remembers: false,
            start: None,
        };
        TargetBuilder { model, settings }
    }
}

impl<M: Model<Input: Default>> TargetBuilder<M> {
    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Describes the model's next sensor.
    pub fn sensor(self, coverage: Coverage) -> Self {
        self.set(|settings| settings.sensors.push(coverage))
    }

    /// How many targets are expected to be there at the start; 0 by default.
    pub fn present(self, count: f64) -> Self {
        self.set(|settings| settings.present = count)
    }

    /// A target that is there at the first scan, by a mean and a standard deviation for some components.
    pub fn known(self, components: &[(usize, [f64; 2])]) -> Self {
        self.set(|settings| settings.known.push(components.into()))
    }

    /// Targets appear only with this component in this range, and end when they leave it.
    pub fn region(self, component: usize, range: [f64; 2]) -> Self {
        self.set(|settings| settings.region.push((component, range)))
    }

    /// The mean seconds until a target is hidden, and those for which it stays so; by default 20 lifetimes and a
    /// tenth of one.
    pub fn occlusion(self, interval: f64, duration: f64) -> Self {
        self.set(|settings| settings.occlusion = Some([interval, duration]))
    }

    /// The existence at which a track is confirmed, and that down to which it is then reported; 0.5 and 0.4 by default.
    pub fn confirm(self, existence: f64, keep: f64) -> Self {
        self.set(|settings| (settings.confirm, settings.keep) = (existence, keep))
    }

    /// Whether to report all other tracks too.
    pub fn tentative(self, tentative: bool) -> Self {
        self.set(|settings| settings.tentative = tentative)
    }

    /// The most tracks, past which the least likely are dropped; 100,000 by default.
    pub fn most(self, tracks: usize) -> Self {
        self.set(|settings| settings.most = tracks)
    }

    /// Gives each likely track this many particles. By default a belief is a few Gaussians where the model
    /// allows, and else 4,000 particles.
    pub fn particles(self, particles: usize) -> Self {
        self.set(|settings| settings.particles = Some(particles))
    }

    /// Fixes every random draw; 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        self.set(|settings| settings.seed = seed)
    }

    /// The time, in nanoseconds, at which the known targets are where they are said to be; the first scan's by default.
    pub fn start_time(self, time: i64) -> Self {
        self.set(|settings| settings.start = Some(time))
    }

    /// How many seconds late a scan may come; 3 by default. The tracks before each scan in it are kept.
    pub fn window(self, seconds: f64) -> Self {
        self.set(|settings| settings.window = seconds)
    }

    /// Builds it.
    ///
    /// # Errors
    /// A setting is out of range, or the model cannot serve for many targets.
    pub fn build(self) -> Result<TargetTracker<M>> {
        TargetTracker::new(self.model, self.settings)
    }
}
