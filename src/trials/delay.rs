//! Looks for a delay between a sensor's stamps and the motion's, by filtering again with its readings moved in time.

use alloc::format;
use alloc::vec::Vec;

use motes_core::filter::{Steadiness, gives_fixes};
use motes_core::health::{Finding, FindingKind};
use motes_core::math::order::sort_by;
use motes_core::math::sqrt;
use motes_core::model::{Description, Model, Timing};
use motes_models::equations::EquationModel;

use super::refilter::{Change, Tape, run};
use super::units::SOUND;

/// The delays that are looked for, in seconds.
const SHORTEST: f64 = 0.02;
const LONGEST: f64 = 3.0;
/// GPS time has been this far ahead of UTC since 2017.
const LEAP_SECONDS: f64 = 18.0;
/// A delay is reported if it makes the readings this much likelier, as a logarithm.
const LIKELIER: f64 = 20.0;
/// A search without an IMU looks at this many stages.
const MOST_STAGES: usize = 12_000;

/// The seconds by which a sensor is stamped late.
#[derive(Clone, Copy)]
pub(crate) struct Delay {
    pub(crate) seconds: f64,
    /// Its readings this near either end are left out, so that every delay is judged on the same ones.
    pub(crate) margin: f64,
}

/// The sensor whose delay would show against the motion.
pub(crate) fn suspect(description: &Description) -> Option<usize> {
    let is_free = description.fixed_step.or(description.max_step).is_none();
    let shows = |sensor: &motes_core::model::SensorInfo| {
        gives_fixes(sensor) || sensor.locates && description.inertial.is_some()
    };
    description
        .sensors
        .iter()
        .position(shows)
        .filter(|_| is_free && !description.controls.is_empty())
}

impl Delay {
    /// The tape with this delay undone. An IMU's other aids are taken to share the clock of its fixes.
    pub(crate) fn undo(self, description: &Description, sensor: usize, tape: &Tape) -> Tape {
        let inside = tape.start() + self.margin..=tape.end() - self.margin;
        let mut readings = Vec::new();
        for stage in &tape.stages {
            for reading in &stage.observations {
                let is_late = reading.sensor == sensor
                    || description.inertial.is_some()
                        && !description.sensors[reading.sensor].is_loose;
                if !is_late || inside.contains(&stage.time) {
                    readings.push((stage.time - if is_late { self.seconds } else { 0.0 }, reading));
                }
            }
        }
        sort_by(&mut readings, |a, b| a.0.total_cmp(&b.0));
        let (mut readings, mut out) = (readings.into_iter().peekable(), Tape::new(tape.start()));
        for step in tape.stages.iter().filter_map(|stage| stage.step()) {
            let mut now = step.time - step.dt;
            let mut go_to = |out: &mut Tape, time: f64| {
                let dt = time - now;
                if dt > 1e-6 {
                    let part =
                        if description.timing == Timing::Increment { dt / step.dt } else { 1.0 };
                    out.push(time, dt, step.share * part, step.input.clone());
                    now = time;
                }
            };
            while let Some((time, reading)) = readings.next_if(|own| own.0 <= step.time) {
                go_to(&mut out, time);
                out.update(reading.clone());
            }
            go_to(&mut out, step.time);
        }
        out
    }

    /// The likeliest delay in a log of this many seconds, and its gain in log-likelihood. Unless `is_thorough`, it only
    /// climbs from zero.
    pub(crate) fn search(
        span: f64,
        is_thorough: bool,
        height: &dyn Fn(Self) -> Option<f64>,
    ) -> Option<(Self, f64)> {
        let (mut centre, mut margin) = (0.0, LONGEST.min(span / 10.0));
        let reach = margin;
        if is_thorough && span > 6.0 * LEAP_SECONDS {
            let at = |seconds| height(Self { seconds, margin: LEAP_SECONDS + reach });
            let near = [-reach, 0.0, reach].into_iter().filter_map(at).fold(f64::MIN, f64::max);
            let is_likelier = |&seconds: &f64| at(seconds).is_some_and(|own| own > near + LIKELIER);
            if let Some(seconds) = [LEAP_SECONDS, -LEAP_SECONDS].into_iter().find(is_likelier) {
                (centre, margin) = (seconds, LEAP_SECONDS + reach);
            }
        }
        let at = |offset: f64| Some((offset, height(Self { seconds: centre + offset, margin })?));
        let starts: &[f64] = if is_thorough {
            &[-1.6, -0.4, -0.1, 0.0, 0.1, 0.4, 1.6]
        } else {
            &[-SHORTEST, 0.0, SHORTEST]
        };
        let starts = starts.iter().filter(|own| own.abs() <= reach);
        let mut points: Vec<_> = starts.map(|&own| at(own)).collect::<Option<_>>()?;
        let undelayed = if centre == 0.0 { points[points.len() / 2].1 } else { at(-centre)?.1 };
        let highest = |points: &[(f64, f64)]| {
            (0..points.len()).max_by(|&a, &b| points[a].1.total_cmp(&points[b].1))
        };
        for _ in 0..14 {
            let best = highest(&points)?;
            let next = match points.get(best.wrapping_sub(1)..best + 2) {
                // The top of the parabola through the best and its neighbours.
                Some(&[a, b, c]) => {
                    let [rise, fall] =
                        [(a, b), (b, c)].map(|(from, to)| (to.1 - from.1) / (to.0 - from.0));
                    0.5 * (a.0 + b.0) + 0.5 * (c.0 - a.0) * rise / (rise - fall)
                }
                _ => (2.0 * points[best].0).clamp(-reach, reach),
            };
            let is_new =
                (next - points[best].0).abs() > 0.002 && (centre + next).abs() > 0.5 * SHORTEST;
            if !is_new {
                break;
            }
            points.insert(points.partition_point(|own| own.0 < next), at(next)?);
        }
        let (offset, top) = points[highest(&points)?];
        let seconds = centre + offset;
        (seconds.abs() >= SHORTEST && offset.abs() < reach)
            .then_some((Self { seconds, margin }, top - undelayed))
    }
}

/// On a circle, a delay looks just like an error of heading.
fn circles(model: &EquationModel, tape: &Tape) -> bool {
    let (mut steadiness, mut seconds) = (Steadiness::default(), 0.0);
    for step in tape.stages.iter().filter_map(|stage| stage.step()) {
        model.offers().imu(step.input).into_iter().for_each(|row| steadiness.take(row, step.dt));
        seconds += if steadiness.is_turning() { step.dt } else { 0.0 };
    }
    seconds > 0.5 * steadiness.seconds
}

pub(crate) fn find(model: &EquationModel, tape: &Tape) -> Option<Finding> {
    let description = &model.0.description;
    let (sensor, is_inertial) = (suspect(description)?, description.inertial.is_some());
    // Readings would fit better at any time when the controls were not silent.
    let is_guided = |stage: &&motes_core::filter::Stage<motes_models::equations::Control, _>| {
        stage.step().is_none_or(|step| step.input.doubts.iter().all(|&doubt| doubt == 0.0))
    };
    let opening = (!is_inertial).then(|| Tape {
        stages: tape.stages.iter().take(MOST_STAGES).take_while(is_guided).cloned().collect(),
    });
    let tape = opening.as_ref().unwrap_or(tape);
    let fit = |delay: Delay| run(model, &delay.undo(description, sensor, tape), &Change::default());
    let height = |delay| Some(fit(delay)?.log_likelihood);
    let (delay, gain) = Delay::search(tape.end() - tape.start(), !is_inertial, &height)
        .filter(|own| own.1 > LIKELIER)?;
    let misfit = fit(delay)?.misfit;
    let is_mended = misfit < if is_inertial { 2.0 * SOUND } else { SOUND };
    if !is_mended || gain < LIKELIER * misfit || circles(model, tape) {
        return None;
    }
    let (name, seconds) = (description.sensors[sensor].name(), delay.seconds);
    let side = if seconds > 0.0 { "late" } else { "early" };
    // Three standard deviations, if the log-likelihood is a parabola.
    let doubt = 3.0 * seconds.abs() / sqrt(2.0 * gain);
    let doubt = if doubt > 0.2 * seconds.abs() {
        format!(", give or take {doubt:.2} s")
    } else {
        "".into()
    };
    let other = if is_inertial { "IMU" } else { "motion" };
    let what = format!(
        "{name}'s stamps are about {:.3} s {side} against the {other}'s{doubt}",
        seconds.abs()
    );
    let remedy = format!(
        "add {:.3} to the `time_offset` of {name}, and of any sensor on its clock, unless its `mount` is wrong",
        -seconds
    );
    Some(Finding::new(FindingKind::Clock, &what, &remedy).of(name))
}
