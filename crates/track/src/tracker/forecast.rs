//! Forecasts: the states and the readings at later times.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use motes_core::cloud::{Cloud, Estimate, Moments};
use motes_core::error::{Error, Result, require};
use motes_core::math::seconds;
use motes_core::model::groups::in_euler_angles;
use motes_core::model::{Component, Description, Foreseeable, Kind, Model, Scratch, Symbolic};
use motes_core::random::Key;

use super::clock::{Action, Origin};
use super::history::Snapshot;
use super::online::Tracker;

/// The draws from a Gaussian that its readings are forecast from.
const DRAWS: usize = 20_000;

/// What is expected of one number at one time.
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
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The state's components, then the columns that an `EquationModel` observes. One whose name is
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
    (model, description): (&dyn Symbolic, &Description),
    cloud: &Cloud,
    time: i64,
    levels: &[f64],
) -> Result<Vec<Outlook>> {
    let mut scratch = Scratch::new(description)?;
    let mut drawn = Cloud::with_capacity(1, cloud.len())?;
    let mut all = Vec::new();
    for column in &model.foreseeable() {
        let &Foreseeable { sensor, ref name, is_angle, .. } = column;
        let key = Key::new(time as u64).with(sensor as u64);
        let done = drawn.rewrite(Some(cloud), &mut |block| {
            scratch.len = block.len;
            let (states, key) = (cloud.states(block.index), key.with(block.index as u64));
            model.foresee(column, (states, seconds(time)), key, &mut block.states[0], &mut scratch);
        });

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
                let key = format!("sensors.{}", description.sensors[sensor].name());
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

/// The names of the columns that a forecast has after the state's.
pub fn forecast_columns(model: &dyn Symbolic, description: &Description) -> Vec<String> {
    let columns = model.foreseeable();
    let name = |Foreseeable { sensor, name, .. }: &Foreseeable| {
        let is_shared = columns.iter().filter(|other| other.name == *name).count() > 1;
        if is_shared
            || description.index(name).is_some()
            || ["time", "track"].contains(&name.as_str())
        {
            format!("{}.{name}", description.sensors[*sensor].name())
        } else {
            name.clone()
        }
    };
    columns.iter().map(name).collect()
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

    #[doc(hidden)]
    pub fn forecast_with(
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

        let shift = self.own_time(0);
        let Self { driven, description, clock, .. } = self;
        let now = Snapshot { belief: driven.estimator.belief(), clock: clock.clone() };
        let row = |(index, &time): (usize, &i64)| {
            progress(index as f64 / times.len() as f64)?;
            let time = time.saturating_add(shift);
            clock.apply(driven, description, time, Action::Wait, Origin::default())?;
            // While steps wait, the tracker's estimate comes from moments, and a forecast agrees with it.
            let carried = (!clock.backlog.is_empty()).then(|| {
                outlooks(driven.estimate(description, clock, true), &description.components, &[])
            });
            driven.catch_up(clock)?;
            let (estimator, components) = (&mut driven.estimator, &description.components);
            let mut estimate = estimator.estimate().clone();
            let is_mapped = driven
                .mapper
                .as_ref()
                .is_some_and(|mapper| mapper.locate(clock.reckoning, &mut estimate));
            let mut row = match estimator.particles().filter(|_| !is_mapped) {
                Some(filter) => summarise(filter.own_cloud(), components, levels)?,
                None => outlooks(&estimate, components, levels),
            };
            for (outlook, carried) in row.iter_mut().zip(carried.iter().flatten()) {
                (outlook.mean, outlook.sd) = (carried.mean, carried.sd);
            }
            if let Some(component) = row.iter().position(|outlook| !outlook.sd.is_finite()) {
                return Err(Error::state(component));
            }
            if let Some(model) = estimator.model().offers().symbolic {
                let generator = &mut Key::new(time as u64).generator();
                let cloud = if is_mapped {
                    alloc::borrow::Cow::Owned(Cloud::from_gaussian(
                        &estimate, components, DRAWS, generator,
                    )?)
                } else {
                    estimator.cloud(DRAWS, generator)?
                };
                row.extend(readings((model, description), &cloud, time, levels)?);
            }
            Ok(row)
        };
        let rows: Result<_> = times.iter().enumerate().map(row).collect();
        now.restore(driven, clock);
        let shown = in_euler_angles(&description.components);
        let states = shown.iter().map(|component| component.name().into());
        let symbolic = driven.estimator.model().offers().symbolic;
        let names = states
            .chain(symbolic.into_iter().flat_map(|model| forecast_columns(model, description)));
        Ok(Forecast { names: names.collect(), rows: rows? })
    }
}
