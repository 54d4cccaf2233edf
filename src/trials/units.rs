//! Looks for another sign, convention or factor that explains a log far better.
//!
//! A control is tried with each usual mistake undone, by filtering the tape again. A sensor is left out
//! while the others filter the tape, and its readings are then held against what they predict.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::f64::consts::{FRAC_PI_2, PI};

use motes_core::filter::{
    Estimator, Outcome, ParticleFilter, PredictiveResidual, Recording, Report,
};
use motes_core::health::{Finding, FindingKind};
use motes_core::math::{atan2, round, sin_cos, wrap_angle};
use motes_core::model::{ColumnInfo, Quantity};
use motes_models::equations::{Control, EquationModel, Reading};

const PARTICLES: usize = 1000;
/// A squared residual counts for at most this, which is that of an outlier.
pub(crate) const CAP: f64 = 16.0;
/// Mean squared residuals under and over which a reading of the log is sound, or plainly not.
pub(crate) const SOUND: f64 = 2.2;
const UNSOUND: f64 = 4.0;
const FEWEST: usize = 15;
const DEGREE: f64 = PI / 180.0;

/// Factors that undo a usual mistake, each with its name and the start of the unit that says it.
type Mistakes = &'static [(f64, &'static str, &'static str)];
const OF_ANGLES: Mistakes = &[
    (-1.0, "with the other sign", "-1 rad"),
    (DEGREE, "as degrees", "deg"),
    (-DEGREE, "as degrees with the other sign", "-1 deg"),
    (1.0 / DEGREE, "times 57.3, as if it had been turned into radians twice", "57.2958 rad"),
];
const OF_LENGTHS: Mistakes = &[
    (-1.0, "with the other sign", "-1 m"),
    (1e-3, "as millimetres", "mm"),
    (1e-2, "as centimetres", "cm"),
    (0.3048, "as feet", "ft"),
    (1e3, "as kilometres", "1000 m"),
];
const OF_SPEEDS: Mistakes = &[
    (1.0 / 3.6, "as kilometres an hour", "km/h"),
    (1852.0 / 3600.0, "as knots", "knots"),
    (0.44704, "as miles an hour", "mph"),
];

/// Each factor that the column could be off by, with its name and its unit.
fn mistakes(column: &ColumnInfo) -> Vec<(f64, &'static str, String)> {
    let with = |list: Mistakes, ending: &'static str| {
        list.iter().map(move |&(factor, name, unit)| (factor, name, format!("{unit}{ending}")))
    };
    match column.quantity {
        Some(Quantity::Angle | Quantity::Bearing) => with(OF_ANGLES, "").collect(),
        Some(Quantity::TurnRate) => with(OF_ANGLES, "/s").collect(),
        Some(Quantity::Length | Quantity::Range) => with(OF_LENGTHS, "").collect(),
        Some(Quantity::Speed) => with(OF_LENGTHS, "/s").chain(with(OF_SPEEDS, "")).collect(),
        Some(_) => Vec::new(),
        None => {
            let all = OF_ANGLES.iter().chain(&OF_LENGTHS[1..]).chain(OF_SPEEDS);
            all.map(|&(factor, name, _)| (factor, name, format!("{factor:.6}"))).collect()
        }
    }
}

pub(crate) fn finding(source: &str, column: &str, how: &str, remedy: &str) -> Finding {
    let what = format!("{source}'s {column} explains the data far better {how}");
    Finding::new(FindingKind::Unit, &what, remedy).of(source)
}

fn remedy(column: &str, unit: &str) -> String {
    format!("set `columns.{column}.unit = \"{unit}\"`, or change the unit that it has to match")
}

pub(crate) struct Trials<'a> {
    pub(crate) model: &'a EquationModel,
    pub(crate) recording: &'a Recording<Control, Reading>,
}

impl Trials<'_> {
    /// Filters the tape with each control changed, and a sensor only watched. Stops when `watch` returns false.
    fn run(
        &self,
        change: &dyn Fn(&mut [f64]),
        held_out: Option<usize>,
        watch: &mut dyn FnMut(&Report) -> bool,
    ) -> Option<()> {
        let builder = ParticleFilter::builder(self.model.clone())
            .marginalise(self.model.0.description.maps)
            .particles(PARTICLES);
        let filter = builder.start_time(self.recording.start()).build().ok()?;
        let mut estimator = Estimator::Particle(filter.into());
        let mut control = Control::default();
        for stage in &self.recording.stages {
            if let Some(step) = stage.step() {
                control.clone_from(step.input);
                change(&mut control.values);
                estimator.advance(Some(&step.under(&control)), None).ok()?;
            }
            for reading in &stage.observations {
                let is_used = Some(reading.sensor) != held_out;
                watch(&estimator.advance_if(None, reading, &mut |_| is_used).ok()?).then_some(())?;
            }
        }
        Some(())
    }

    /// The mean squared residual, or infinity once the rest of the tape could not make that sound.
    fn misfit(&self, change: &dyn Fn(&mut [f64])) -> f64 {
        let mut total = 0.0;
        let mut count = 0usize;
        let finished = self.run(change, None, &mut |report| {
            let square =
                |residual: &PredictiveResidual| residual.standardised() * residual.standardised();
            let squares = report.residuals().iter().map(square);
            total += match report.residuals().len() {
                _ if report.outlier || report.outcome == Outcome::Recovered => CAP,
                0 => 1.0,
                channels => squares.sum::<f64>() / channels as f64,
            };
            count += 1;
            total < UNSOUND * count as f64 + 10.0 * CAP
        });
        if finished.is_some() && count >= FEWEST { total / count as f64 } else { f64::INFINITY }
    }

    pub(crate) fn find(&self) -> Option<Finding> {
        let own = self.misfit(&|_| {});
        if own < 1.5 * SOUND {
            return None;
        }
        self.of_controls()
            .or_else(|| (0..self.model.sensors().len()).find_map(|sensor| self.of_sensor(sensor)))
    }

    fn of_controls(&self) -> Option<Finding> {
        let columns = &self.model.0.description.controls;
        let mut best = (SOUND, None);
        let mut offer = |change: &dyn Fn(&mut [f64]), finding: Finding| {
            let misfit = self.misfit(change);
            if misfit < best.0 {
                best = (misfit, Some(finding));
            }
        };
        for (index, column) in columns.iter().enumerate().take(8) {
            for (factor, how, unit) in mistakes(column) {
                offer(
                    &|values| values[index] *= factor,
                    finding("motion", &column.name, how, &remedy(&column.name, &unit)),
                );
            }
        }
        // Two columns of one quantity, such as a robot's wheels, share their unit and can be swapped.
        if let [first, second] = &columns[..]
            && first.quantity.is_some()
            && first.quantity == second.quantity
        {
            let both = format!("`{}` and `{}`", first.name, second.name);
            let swapped = format!("when swapped with {}", second.name);
            offer(
                &|values| values.swap(0, 1),
                finding("motion", &first.name, &swapped, &format!("swap {both} in `columns`")),
            );
            for (factor, how, unit) in mistakes(first) {
                let remedy = format!("give {both} `unit = \"{unit}\"` in `columns`");
                let how = format!("{how}, and so does {}", second.name);
                offer(
                    &|values| values.iter_mut().for_each(|value| *value *= factor),
                    finding("motion", &first.name, &how, &remedy),
                );
            }
        }
        best.1
    }

    fn of_sensor(&self, sensor: usize) -> Option<Finding> {
        let mut residuals: Vec<PredictiveResidual> = Vec::new();
        self.run(&|_| {}, Some(sensor), &mut |report| {
            // A prediction far vaguer than the sensor would fit any unit.
            let sharp =
                report.residuals().iter().filter(|residual| residual.sd < 10.0 * residual.noise_sd);
            residuals.extend(sharp.filter(|_| report.sensor == sensor));
            true
        })?;
        let info = &self.model.sensors()[sensor];
        let compiled = &self.model.0.sensors[sensor];
        compiled.channels.iter().enumerate().find_map(|(index, channel)| {
            let own: Vec<_> =
                residuals.iter().filter(|residual| residual.channel == index).collect();
            let column = &info.columns[channel.field];
            (own.len() >= FEWEST
                && !channel.is_constraint
                && compiled.form != motes_models::catalog::RowForm::Geodetic)
                .then_some(())?;
            of_channel(&info.name, column, channel.angular, &own)
        })
    }
}

fn of_channel(
    sensor: &str,
    column: &ColumnInfo,
    angular: bool,
    residuals: &[&PredictiveResidual],
) -> Option<Finding> {
    let miss = |residual: &PredictiveResidual, factor: f64| {
        factor * (residual.expected + residual.miss) - residual.expected
    };
    let misfit = |factor: f64, offset: f64| {
        let square = |residual: &&PredictiveResidual| {
            let miss = miss(residual, factor) - offset;
            let standardised = if angular { wrap_angle(miss) } else { miss } / residual.sd;
            (standardised * standardised).min(CAP)
        };
        residuals.iter().map(square).sum::<f64>() / residuals.len() as f64
    };
    // An angle may also be counted from anywhere.
    let offset = |factor: f64| {
        let points =
            residuals.iter().filter(|_| angular).map(|residual| sin_cos(miss(residual, factor)));
        let (sine, cosine) =
            points.fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
        if angular { atan2(sine, cosine) } else { 0.0 }
    };
    if misfit(1.0, 0.0) < UNSOUND {
        return None;
    }
    let name = &column.name;
    let quarters = round(offset(1.0) / FRAC_PI_2);
    if misfit(1.0, offset(1.0)) < SOUND {
        // Any other constant offset is a bias, which has a finding of its own.
        let is_convention = quarters != 0.0 && (offset(1.0) - quarters * FRAC_PI_2).abs() < 0.2;
        let how = format!("counted from an axis {} degrees round", 90.0 * quarters);
        let remedy = format!("give the sensor a `bias` of {:.4}", quarters * FRAC_PI_2);
        return is_convention.then(|| finding(sensor, name, &how, &remedy));
    }
    let scored =
        mistakes(column).into_iter().map(|mistake| (misfit(mistake.0, offset(mistake.0)), mistake));
    let (_, (factor, how, unit)) =
        scored.filter(|pair| pair.0 < SOUND).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let offset = offset(factor);
    Some(if factor < 0.0 && angular && misfit(factor, -FRAC_PI_2) < SOUND {
        let unit = if factor == -1.0 { "compass rad" } else { "compass" };
        finding(sensor, name, "as a compass gives it, clockwise from north", &remedy(name, unit))
    } else if misfit(factor, 0.0) < SOUND {
        finding(sensor, name, how, &remedy(name, &unit))
    } else {
        let remedy =
            format!("give the sensor a `bias` of {offset:.3}, and {}", remedy(name, &unit));
        finding(sensor, name, &format!("{how}, and counted from another axis"), &remedy)
    })
}
