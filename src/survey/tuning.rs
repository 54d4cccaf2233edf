//! Settles a draft's noise levels by the unscented filter's likelihood of the start of the logs.

use crate::equations::{Control, EquationModel, Reading};
use crate::error::Result;
use crate::filter::UnscentedFilter;
use crate::output::{Run, brief};
use crate::replay::{Driver, Inputs, Interventions};
use crate::scenario::{Scenario, Setup};
use crate::tracker::{Estimator, Recording};

const MOST_STAGES: usize = 12_000;
const FEWEST_READINGS: usize = 20;
/// A change has to make the logs this much likelier, as a logarithm, so that what they leave open stays as guessed.
const WORTHWHILE: f64 = 0.5;
/// Keeps a few outliers from setting a sensor's noise.
const GATE: f64 = 5.0;

/// A number in a draft that the logs may know better.
pub(super) struct Knob {
    pub(super) key: String,
    pub(super) value: f64,
    /// For a noise: the least that it may be. Anything else is moved in steps of `unit`, and not by factors.
    pub(super) floor: Option<f64>,
    pub(super) unit: f64,
    /// The column that it multiplies, if it does.
    pub(super) of: Option<&'static str>,
}

impl Knob {
    fn expression(&self, value: f64) -> String {
        self.of.iter().fold(brief(value, 2), |text, column| format!("{text} * {column}"))
    }

    pub(super) fn toml(&self) -> String {
        let text = self.expression(self.value);
        if self.of.is_some() { format!("\"{text}\"") } else { text }
    }
}

fn log_likelihood(
    model: &EquationModel,
    recordings: &[Recording<Control, Reading>],
) -> Result<f64> {
    let mut total = 0.0;
    for recording in recordings {
        let filter = UnscentedFilter::suited(model.clone(), recording.start())?;
        let mut estimator = Estimator::Unscented(filter.into());
        recording.stages.iter().try_for_each(|stage| estimator.take(stage).map(drop))?;
        total += estimator.log_likelihood();
    }
    Ok(total)
}

fn recordings(setup: &Setup) -> Result<Vec<Recording<Control, Reading>>> {
    let inputs = Inputs::read(setup, &Run::new())?;
    let driver = Driver { setup, inputs: &inputs, rate: None };
    let (mut recordings, mut room) = (Vec::new(), MOST_STAGES);
    for track in 0..inputs.track_count() {
        let mut recording = driver.record(track, &Interventions::default())?.0;
        recording.stages.truncate(room);
        room -= recording.stages.len();
        recordings.push(recording);
        if room == 0 {
            break;
        }
    }
    Ok(recordings)
}

/// Returns whether the unscented filter could serve.
pub(super) fn tune(scenario: &Scenario, knobs: &mut [Knob]) -> bool {
    let Ok((recordings, setup)) =
        Setup::new(scenario).and_then(|setup| Ok((recordings(&setup)?, setup)))
    else {
        return false;
    };
    let stages = recordings.iter().flat_map(|recording| &recording.stages);
    let gated = |builder: crate::ModelBuilder, sensor: &crate::SensorInfo| {
        builder.set(&format!("sensors.{}.gate", sensor.name()), GATE)
    };
    let builder = setup.model.sensors().iter().fold(setup.builder.clone(), gated);
    let score = |knobs: &[Knob]| {
        let model = knobs
            .iter()
            .fold(builder.clone(), |builder, knob| {
                builder.set(&knob.key, knob.expression(knob.value))
            })
            .build();
        model.and_then(|model| log_likelihood(&model, &recordings)).unwrap_or(f64::NEG_INFINITY)
    };
    stages.filter(|stage| !stage.observations.is_empty()).count() >= FEWEST_READINGS
        && search(knobs, &score)
}

/// A pattern search (Hooke and Jeeves, 1961). Returns whether the first guesses had a score.
pub(super) fn search(knobs: &mut [Knob], score: &dyn Fn(&[Knob]) -> f64) -> bool {
    let mut best = score(knobs);
    if !best.is_finite() {
        return false;
    }
    for stride in [1.0_f64, 1.0, 0.45, 0.45, 0.15] {
        for index in 0..knobs.len() {
            for direction in [stride, -stride] {
                let start = knobs[index].value;
                for _ in 0..8 {
                    let Knob { value, floor, unit, .. } = knobs[index];
                    knobs[index].value = floor.map_or(value + unit * direction, |floor| {
                        (value * direction.exp()).max(floor)
                    });
                    let height = if knobs[index].value == value { best } else { score(knobs) };
                    if height < best + WORTHWHILE {
                        knobs[index].value = value;
                        break;
                    }
                    best = height;
                }
                if knobs[index].value != start {
                    break;
                }
            }
        }
    }
    true
}
