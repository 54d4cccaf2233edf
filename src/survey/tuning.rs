//! Settles a draft's noise levels, and any delay of its fixes, by the unscented filter's likelihood of the start of the logs.

use motes_core::error::Result;
use motes_core::filter::{Estimator, KalmanFilter};
use motes_core::health::{Finding, FindingKind};
use motes_logs::output::{Run, brief};
use motes_models::equations::EquationModel;
use motes_track::tracker::Tracker;

use crate::replay::{Driver, Inputs, Interventions};
use crate::scenario::{Scenario, ScenarioTracker, Setup};
use crate::trials::delay;
use crate::trials::delay::Delay;
use crate::trials::refilter::Tape;

const MOST_STAGES: usize = 12_000;
const FEWEST_READINGS: usize = 20;
/// A change has to make the logs this much likelier, as a logarithm, so that what they leave open stays as guessed.
const WORTHWHILE: f64 = 0.5;
/// A delay is drafted if it makes the logs this much likelier, as a logarithm.
const DELAYED: f64 = 10.0;
/// Keeps a few outliers from setting a sensor's noise.
const GATE: f64 = 5.0;

/// A number in a draft that the logs may know better.
#[derive(Clone)]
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

fn log_likelihood(model: &EquationModel, recordings: &[Tape]) -> Result<f64> {
    let mut total = 0.0;
    for recording in recordings {
        let filter = KalmanFilter::suited(model.clone(), recording.start())?;
        let mut estimator = Estimator::Kalman(filter.into());
        recording.stages.iter().try_for_each(|stage| estimator.take(stage).map(drop))?;
        total += estimator.log_likelihood();
    }
    Ok(total)
}

/// The start of the logs, less their frozen rows; and what is wrong with them, since noise could be fitted to cover that.
fn recordings(setup: &Setup) -> Result<(Vec<Tape>, Vec<Finding>)> {
    let mut inputs = Inputs::read(setup, &Run::new())?;
    // Until the odometry begins, nothing but noise could explain a move.
    let motion = setup.ports.iter().zip(&inputs.logs).filter(|own| own.0.sensor.is_none());
    inputs.start = motion.map(|own| own.1.span().0).max().filter(|_| inputs.track_count() == 1);
    let driver = Driver { setup, inputs: &inputs, rate: None };
    let (mut interventions, mut findings) = Default::default();
    let filter = setup.for_replay(Tracker::unscented(setup.model.clone()));
    if inputs.start.is_some()
        && let Ok((tracker, done)) = driver.run(filter, 0, &mut |_, _: &mut ScenarioTracker| Ok(()))
    {
        findings = tracker.tracker.health().findings;
        Vec::retain(&mut findings, |own: &Finding| {
            matches!(own.kind, FindingKind::Unit | FindingKind::Frozen)
        });
        interventions = if findings.is_empty() { Interventions::default() } else { done };
    }
    let (mut recordings, mut room) = (Vec::new(), MOST_STAGES);
    for track in 0..inputs.track_count() {
        let mut recording = driver.record(track, &interventions)?.0;
        recording.stages.truncate(room);
        room -= recording.stages.len();
        recordings.push(recording);
        if room == 0 {
            break;
        }
    }
    Ok((recordings, findings))
}

/// What the logs had to say of a draft.
#[derive(Default)]
pub(super) struct Tuned {
    pub(super) is_fitted: bool,
    /// A sensor that is stamped late, and by how many seconds.
    pub(super) delay: Option<(String, f64)>,
    pub(super) findings: Vec<Finding>,
}

pub(super) fn tune(scenario: &Scenario, knobs: &mut [Knob]) -> Tuned {
    let Ok(((recordings, findings), setup)) =
        Setup::new(scenario).and_then(|setup| Ok((recordings(&setup)?, setup)))
    else {
        return Tuned::default();
    };
    let stages = recordings.iter().flat_map(|recording| &recording.stages);
    let gated = |builder: motes_models::equations::ModelBuilder,
                 sensor: &motes_core::model::SensorInfo| {
        builder.set(&format!("sensors.{}.gate", sensor.name()), GATE)
    };
    let builder = setup.model.sensors().iter().fold(setup.builder.clone(), gated);
    let score = |knobs: &[Knob], recordings: &[Tape]| {
        let model = knobs
            .iter()
            .fold(builder.clone(), |builder, knob| {
                builder.set(&knob.key, knob.expression(knob.value))
            })
            .build();
        model.and_then(|model| log_likelihood(&model, recordings)).unwrap_or(f64::NEG_INFINITY)
    };
    let guesses = knobs.to_vec();
    let is_fitted = stages.filter(|stage| !stage.observations.is_empty()).count()
        >= FEWEST_READINGS
        && findings.iter().all(|own| own.kind != FindingKind::Unit)
        && search(knobs, &|knobs| score(knobs, &recordings));
    let description = &setup.model.0.description;
    let delay = match (&recordings[..], delay::suspect(description)) {
        ([recording], Some(sensor)) if is_fitted => {
            let moved = |delay: Delay| [delay.undo(description, sensor, recording)];
            fit_delay((knobs, guesses), recording.end() - recording.start(), &moved, &score)
                .map(|seconds| (description.sensors[sensor].name().into(), seconds))
        }
        _ => None,
    };
    Tuned { is_fitted, delay, findings }
}

type Score<'a> = &'a dyn Fn(&[Knob], &[Tape]) -> f64;

/// Noise that was fitted without a delay has grown to hide it, so the two are fitted in turn, from the first guesses. The knobs change only if
/// a delay is found.
fn fit_delay(
    (knobs, guesses): (&mut [Knob], Vec<Knob>),
    span: f64,
    moved: &dyn Fn(Delay) -> [Tape; 1],
    score: Score,
) -> Option<f64> {
    let find = |knobs: &[Knob]| {
        Delay::search(span, true, &|delay| {
            Some(score(knobs, &moved(delay))).filter(|own| own.is_finite())
        })
    };
    let mut others = guesses;
    let mut delay = find(&others).filter(|own| own.1 > 0.2 * DELAYED)?.0;
    for _ in 0..2 {
        let recordings = moved(delay);
        search(&mut others, &|knobs| score(knobs, &recordings));
        delay = find(&others)?.0;
    }
    let gain =
        score(&others, &moved(delay)) - score(knobs, &moved(Delay { seconds: 0.0, ..delay }));
    (gain > DELAYED).then(|| {
        knobs.clone_from_slice(&others);
        delay.seconds
    })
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
