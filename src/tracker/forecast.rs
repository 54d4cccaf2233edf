//! Forecasts: the states and the readings at later times.

use alloc::{format, string::String, vec::Vec};

use super::clock::{Action, Origin};
use super::history::Snapshot;
use super::online::Tracker;
use crate::cloud::{Cloud, Estimate, Moments};
use crate::equations::EquationModel;
use crate::error::{Error, Result, require};
use crate::math::seconds;
use crate::model::groups::in_euler_angles;
use crate::model::{Component, Kind, Model, Scratch};
use crate::random::Key;

/// The draws from a Gaussian that its readings are forecast from.
const DRAWS: usize = 20_000;

/// What is expected of one number at one time.
///
/// ```
/// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
/// robot.push("gps", 0, &[48.137, 11.575], None)?;
/// let x = &robot.tracker().forecast(&[5_000_000_000], &[0.05, 0.95])?.rows[0][0];
/// assert!(x.quantiles[0] < x.mean && x.mean < x.quantiles[1]);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
    /// One for each of the probabilities that were asked for.
    pub quantiles: Vec<f64>,
}

/// The result of [`Tracker::forecast`].
///
/// ```
/// let mut robot = motes::Scenario::open("scenarios/rover.toml")?.tracker()?;
/// robot.push("gps", 0, &[48.137, 11.575], None)?;
/// let forecast = robot.tracker().forecast(&[1_000_000_000, 2_000_000_000], &[])?;
/// assert_eq!((forecast.rows.len(), forecast.names[0].as_str()), (2, "x"));
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The state's components, then the columns that an [`EquationModel`] observes. One whose name is
    /// taken has its sensor's before it, as in `gps.x`.
    pub names: Vec<String>,
    /// For each time, an outlook for each name. That of a reading is NaN while its states are adding up.
    pub rows: Vec<Vec<Outlook>>,
}

fn outlooks(estimate: &Estimate, components: &[Component], levels: &[f64]) -> Vec<Outlook> {
    let (estimate, components) =
        (estimate.in_euler_angles(components), in_euler_angles(components));
    let outlook = |(index, component)| Outlook {
        mean: estimate.mean[index],
        sd: estimate.sd(index),
        quantiles: estimate.quantiles_of(index, component, levels).collect(),
    };
    components.iter().enumerate().map(outlook).collect()
}

fn summarise(cloud: &Cloud, components: &[Component], levels: &[f64]) -> Result<Vec<Outlook>> {
    let mut estimate = Estimate::new(components.len());
    Moments::new(components.len())?.with_quantiles(levels).of_cloud(
        cloud,
        components,
        &mut estimate,
    );
    Ok(outlooks(&estimate, components, levels))
}

/// Draws each reading once for each particle.
fn readings(
    model: &EquationModel,
    cloud: &Cloud,
    time: i64,
    levels: &[f64],
) -> Result<Vec<Outlook>> {
    let mut scratch = Scratch::new(&model.0.description)?;
    let mut drawn = Cloud::with_capacity(1, cloud.len())?;
    let mut all = Vec::new();
    for (sensor, channel, name) in model.foreseeable() {
        let key = Key::new(time as u64).with(sensor as u64);
        let done = drawn.rewrite(Some(cloud), &mut |block| {
            scratch.len = block.len;
            let (states, key) = (cloud.states(block.index), key.with(block.index as u64));
            model.foresee(
                (sensor, channel),
                (states, seconds(time)),
                key,
                &mut block.states[0],
                &mut scratch,
            );
        });
        let is_angle = model.0.sensors[sensor].channels[channel].angular;
        let component = Component::new(name, if is_angle { Kind::Angle } else { Kind::Real });
        match done.map_err(|error| scratch.explain(error)) {
            Ok(()) => all.extend(summarise(&drawn, &[component], levels)?),
            Err(Error::Model(error)) if error.key == "motion.reset" => all.push(Outlook {
                mean: f64::NAN,
                sd: f64::NAN,
                quantiles: alloc::vec![f64::NAN; levels.len()],
            }),
            Err(error @ Error::Model(_)) => return Err(error),
            Err(_) => {
                let key = format!("sensors.{}", model.sensors()[sensor].name());
                return Err(Error::model(
                    &key,
                    None,
                    format!("a forecast of `{name}` is not a finite number"),
                ));
            }
        }
    }
    Ok(all)
}

impl EquationModel {
    /// The names of the columns that a forecast has after the state's.
    pub(crate) fn forecast_columns(&self) -> Vec<String> {
        let name = |(sensor, _, name): (usize, usize, &str)| {
            let sharing = self.foreseeable().filter(|other| other.2 == name).count();
            let is_taken = sharing > 1
                || self.0.description.index(name).is_some()
                || ["time", "track"].contains(&name);
            if is_taken { format!("{}.{name}", self.sensors()[sensor].name()) } else { name.into() }
        };
        self.foreseeable().map(name).collect()
    }
}

impl<M: Model> Tracker<M> {
    /// The states and readings at these rising times, under the present control, with quantiles at these
    /// probabilities. The spread of unknown parameters is carried along. The tracker is not disturbed.
    ///
    /// A reading that needs other columns of its row, such as a landmark's, is left out. It allocates.
    ///
    /// # Errors
    /// A time is past or out of order, a probability is not between 0 and 1, or the model fails.
    pub fn forecast(&mut self, times: &[i64], probabilities: &[f64]) -> Result<Forecast> {
        self.forecast_with(times, probabilities, &|_| Ok(()))
    }

    pub(crate) fn forecast_with(
        &mut self,
        times: &[i64],
        levels: &[f64],
        progress: &dyn Fn(f64) -> Result<()>,
    ) -> Result<Forecast> {
        let is_ahead =
            times.is_sorted() && times.first().is_none_or(|&first| self.time() <= Some(first));
        require(is_ahead, "the times of a forecast", "in order, and the present or later")?;
        let is_inside = levels.iter().all(|&level| level > 0.0 && level < 1.0);
        require(is_inside, "a quantile's probability", "between 0 and 1")?;
        let equations = crate::equations::as_equations(self.model()).cloned();
        let shift = self.own_time(0);
        let Self { driven, description, clock, .. } = self;
        let now = Snapshot { belief: driven.estimator.belief(), clock: clock.clone() };
        let row = |(index, &time): (usize, &i64)| {
            progress(index as f64 / times.len() as f64)?;
            let time = time.saturating_add(shift);
            clock.apply(driven, description, time, Action::Wait, Origin::default())?;
            let (estimator, components) = (&mut driven.estimator, &description.components);
            let mut row = match estimator.particles() {
                Some(filter) => summarise(filter.own_cloud(), components, levels)?,
                None => outlooks(estimator.estimate(), components, levels),
            };
            if let Some(component) = row.iter().position(|outlook| !outlook.sd.is_finite()) {
                return Err(Error::InvalidState { particle: 0, component });
            }
            if let Some(model) = &equations {
                let cloud = estimator.cloud(DRAWS, &mut Key::new(time as u64).generator())?;
                row.extend(readings(model, &cloud, time, levels)?);
            }
            Ok(row)
        };
        let rows: Result<_> = times.iter().enumerate().map(row).collect();
        now.restore(&mut driven.estimator, clock);
        let shown = in_euler_angles(&description.components);
        let states = shown.iter().map(|component| component.name().into());
        let names = states.chain(equations.iter().flat_map(EquationModel::forecast_columns));
        Ok(Forecast { names: names.collect(), rows: rows? })
    }
}
