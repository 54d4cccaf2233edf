//! The controls of a simulation: scripted, steered between waypoints, or taken from a log.

use motes_core::error::{Error, Result};
use motes_core::math::{seconds, wrap_angle};
use motes_core::model::{Model, Simulator, Timing};
use motes_core::suggest::hint;
use motes_logs::logs::Log;
use motes_models::equations::{Control, EquationModel, Formula};
use motes_models::keys::Section;

use super::rows::Rows;
use crate::scenario::Setup;

/// Steering between waypoints: turn rate for each radian off course, and its limit.
const GAIN: f64 = 1.0;
const FASTEST_TURN: f64 = 0.8;

enum Plan {
    Scripted(Vec<Formula>),
    Waypoints {
        points: Vec<[f64; 2]>,
        next: usize,
        speed: f64,
        wheel_base: f64,
        kind: String,
        pose: [f64; 3],
    },
    Carried(super::path::Path),
    Recorded(Box<Log>, Vec<usize>),
}

pub(super) struct Driver<'a> {
    model: &'a EquationModel,
    plan: Plan,
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) rate: f64,
    ticks: usize,
    /// The control from the last tick on, and the seconds until the next.
    pub(super) control: Control,
    pub(super) interval: f64,
    pub(super) rows: Rows,
}

/// An expression in `t`, the seconds since the start.
pub(super) fn script(section: &Section, name: &str) -> Result<Option<Formula>> {
    let Some(formula) =
        section.text(name).map(|text| Formula::new(&section.key(name), text)).transpose()?
    else {
        return Ok(None);
    };
    match formula.fields.iter().find(|field| field.name != "t") {
        Some(field) => Err(Error::model(
            &field.key,
            field.span.clone(),
            format!("unknown name `{}`; a script knows only `t`", field.name),
        )),
        None => Ok(Some(formula)),
    }
}

impl Plan {
    fn read(setup: &Setup, model: &EquationModel, section: &Section) -> Result<Self> {
        let (columns, motion) =
            (model.control_columns().collect::<Vec<_>>(), setup.document.section("motion"));
        if motion.has("inputs") {
            return Err(motion.error("inputs", "a simulation gives all of the motion's inputs in one log; take `inputs` out for this run"));
        }
        if !setup.model.control_columns().eq(columns.iter().copied()) {
            return Err(section
                .error("model", "the true motion must read the same columns as the filter's"));
        }
        if let Some(port) = setup.ports.last().filter(|port| {
            port.sensor.is_none() && section.get::<bool>("recorded") == Ok(Some(true))
        }) {
            let log = crate::replay::read_port(setup, port)?;
            let mut rows: Vec<_> = log
                .rows_of(0)
                .filter(|&row| log.row(row).iter().all(|value| !value.is_nan()))
                .collect();
            rows.dedup_by_key(|row| log.time(*row));
            return if rows.len() < 2 {
                Err(section.error("recorded", "the motion's log needs at least two whole rows"))
            } else {
                Ok(Self::Recorded(log.into(), rows))
            };
        }
        if let Some(path) = super::path::Path::read(setup)? {
            return Ok(Self::Carried(path));
        }
        if section.has("waypoints") {
            let (list, kind) =
                (section.section("waypoints"), motion.text("model").unwrap_or_default());
            let coordinate = |name: String| {
                list.get::<f64>(&name)?
                    .ok_or_else(|| section.error("waypoints", "each waypoint is [x, y]"))
            };
            let points = list
                .names()
                .iter()
                .map(|point| {
                    Ok([coordinate(format!("{point}.0"))?, coordinate(format!("{point}.1"))?])
                })
                .collect::<Result<_>>()?;
            if ![
                "unicycle",
                "differential_drive",
                "bicycle",
                "odometry",
                "odometry_pose",
                "encoders",
            ]
            .contains(&kind)
            {
                return Err(section.error(
                    "waypoints",
                    "only a wheeled motion model can be steered to waypoints",
                ));
            }
            let (speed, wheel_base) = (
                section.value::<f64>("speed")?,
                motion.text("wheel_base").map_or(Ok(1.0), |text| {
                    text.trim().parse().map_err(|_| {
                        motion.error(
                            "wheel_base",
                            "steering to waypoints needs `wheel_base` as a number",
                        )
                    })
                })?,
            );
            return Ok(Self::Waypoints {
                points,
                next: 0,
                speed,
                wheel_base,
                kind: kind.into(),
                pose: [0.0; 3],
            });
        }
        let scripts = section.section("controls");
        if let Some(name) = scripts.names().into_iter().find(|name| !columns.contains(name)) {
            return Err(scripts.error(
                name,
                format!("the motion has no column `{name}`{}", hint(name, columns.iter().copied())),
            ));
        }
        let missing = |name| {
            Error::model(
                "simulate",
                None,
                format!(
                    "the motion needs `{name}`: give `simulate.controls.{name}`, `simulate.waypoints`, `simulate.path` or `simulate.recorded = true`"
                ),
            )
        };
        columns
            .iter()
            .map(|name| script(&scripts, name)?.ok_or_else(|| missing(name)))
            .collect::<Result<_>>()
            .map(Self::Scripted)
    }
}

impl<'a> Driver<'a> {
    pub(super) fn new(setup: &Setup, model: &'a EquationModel) -> Result<Self> {
        let section = setup.document.section("simulate");

        let plan = Plan::read(setup, model, &section)?;
        let duration =
            section.get::<f64>("duration")?.map(|seconds| (seconds * 1e9).round() as i64);
        let usual = match () {
            () if model.0.description.inertial.is_some() => 100.0,
            () if model.control_fields().is_empty() => 1.0,
            () => 10.0,
        };
        let usual = model.0.description.fixed_step.map_or(usual, f64::recip);
        let rate = section.get::<f64>("rate")?.unwrap_or(usual);
        let (start, end) = if let Plan::Recorded(log, rows) = &plan {
            let (first, last) = (log.time(rows[0]), log.time(rows[rows.len() - 1]));
            (first, last.min(first.saturating_add(duration.unwrap_or(i64::MAX))))
        } else {
            let start = setup
                .start(setup.ports.first().and_then(|port| port.spec.time_reader().form).as_ref())?
                .unwrap_or(0);
            let duration = duration.ok_or_else(|| {
                Error::model("simulate", None, "a simulation needs `simulate.duration`, in seconds")
            })?;
            (start, start.saturating_add(duration))
        };
        Ok(Self {
            model,
            plan,
            start,
            end,
            rate,
            ticks: 0,
            control: model.blanks().0.unwrap_or_default(),
            interval: 1.0,
            rows: Rows::default(),
        })
    }

    fn time(&self, tick: usize) -> Option<i64> {
        match &self.plan {
            Plan::Recorded(log, rows) => rows.get(tick).map(|&row| log.time(row)),
            _ => self.start.checked_add((tick as f64 / self.rate * 1e9).round() as i64),
        }
    }

    pub(super) fn times(&self) -> Vec<i64> {
        (0..).map_while(|tick| self.time(tick).filter(|&time| time <= self.end)).collect()
    }

    /// Chooses the control until the next tick, and logs it.
    pub(super) fn tick(&mut self, truth: &Simulator<EquationModel>) -> Result<()> {
        let description = &self.model.0.description;
        let (now, held) =
            (self.time(self.ticks).unwrap_or(self.end), description.timing == Timing::Held);
        let next = self.time(self.ticks + 1).unwrap_or(now.saturating_add(1));
        self.interval = seconds(next - now);
        if !held && self.ticks == 0 {
            self.log(
                now,
                self.values(
                    0,
                    now,
                    if description.inertial.is_some() { self.interval } else { 0.0 },
                    truth,
                )
                .map(|values| {
                    values
                        .into_iter()
                        .map(|value| {
                            if description.cumulative || description.inertial.is_some() {
                                value
                            } else {
                                0.0
                            }
                        })
                        .collect()
                })?,
            );
        }
        let (tick, stamp) = if held { (self.ticks, now) } else { (self.ticks + 1, next) };
        let values = self.values(
            tick,
            if description.cumulative { next } else { now },
            self.interval,
            truth,
        )?;
        self.control.values.clone_from(&values);
        if let Some(last) = self.rows.len().checked_sub(1).filter(|_| description.cumulative) {
            self.model.difference(&Control::new(self.rows.values(last).into()), &mut self.control);
        }
        if let Plan::Waypoints { pose, .. } = &mut self.plan {
            pose.iter_mut().zip(&values).for_each(|(total, value)| *total = *value);
        }
        self.steer(truth);
        self.ticks += 1;
        self.log(stamp, values);
        Ok(())
    }

    fn log(&mut self, time: i64, values: Vec<f64>) {
        if time <= self.end && !values.is_empty() {
            self.rows.push(time, time, &values, None);
        }
    }

    /// Moves on to the next waypoint once this one is within a turning circle.
    fn steer(&mut self, truth: &Simulator<EquationModel>) {
        if let Plan::Waypoints { points, next, speed, .. } = &mut self.plan {
            let (state, [x, y]) = (truth.state(), points[*next]);
            *next = (*next
                + usize::from(
                    (x - state[0]).hypot(y - state[1])
                        < *speed * (1.0 / FASTEST_TURN + self.interval),
                ))
                % points.len();
        }
    }

    fn values(
        &self,
        tick: usize,
        time: i64,
        interval: f64,
        truth: &Simulator<EquationModel>,
    ) -> Result<Vec<f64>> {
        let values = match &self.plan {
            Plan::Scripted(scripts) => scripts
                .iter()
                .map(|script| script.evaluate(&[seconds(time - self.start)]))
                .collect(),
            Plan::Carried(path) => {
                let row = path.row(
                    &self.model.0.description,
                    &truth.state(),
                    seconds(time - self.start),
                    interval,
                );
                let value = |name: &str| {
                    ["ax", "ay", "az", "gx", "gy", "gz"]
                        .iter()
                        .position(|own| *own == name)
                        .map_or(f64::NAN, |place| row.as_flattened()[place])
                };
                self.model.control_columns().map(value).collect()
            }
            Plan::Recorded(log, rows) => log.row(rows[tick.min(rows.len() - 1)]).to_vec(),
            Plan::Waypoints { points, next, speed, wheel_base, kind, pose } => {
                let (state, [x, y], speed) = (truth.state(), points[*next], *speed);
                let rate = (GAIN.min(1.0 / self.interval)
                    * wrap_angle((y - state[1]).atan2(x - state[0]) - state[2]))
                .clamp(-FASTEST_TURN, FASTEST_TURN);
                let (distance, turn) = (speed * interval, rate * interval);
                let mut values = match kind.as_str() {
                    "unicycle" => vec![speed, rate],
                    "differential_drive" => {
                        vec![speed - rate * wheel_base / 2.0, speed + rate * wheel_base / 2.0]
                    }
                    "bicycle" => vec![speed, (rate * wheel_base / speed).atan()],
                    "encoders" => vec![
                        pose[0] + distance - turn * wheel_base / 2.0,
                        pose[1] + distance + turn * wheel_base / 2.0,
                    ],
                    "odometry" => vec![distance, turn],
                    _ => vec![
                        pose[0] + distance * (pose[2] + turn / 2.0).cos(),
                        pose[1] + distance * (pose[2] + turn / 2.0).sin(),
                        wrap_angle(pose[2] + turn),
                    ],
                };
                values.resize(self.control.values.len(), f64::NAN);
                values
            }
        };
        match values.iter().position(|value: &f64| !value.is_finite()) {
            Some(column) => Err(Error::model(
                "simulate.controls",
                None,
                format!(
                    "`{}` has no finite value at {} s",
                    self.model.control_fields()[column].name,
                    seconds(time - self.start)
                ),
            )),
            None => Ok(values),
        }
    }
}
