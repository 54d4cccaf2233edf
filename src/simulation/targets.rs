//! A world of targets that come and go, and the scans that its sensors make of them.

use motes_core::error::{Error, Result};
use motes_core::math::{seconds, wrap_angle};
use motes_core::model::{Simulator, Step};
use motes_core::rand::RngExt;
use motes_core::random::{Generator, Key};
use motes_logs::output::Run;
use motes_models::equations::{Control, EquationModel};
use motes_track::targets::Coverage;

use super::World;
use super::driver::Driver;
use super::rows::Rows;
use super::sensor::Sensor;
use crate::scenario::targets::Weighing;
use crate::scenario::{Frame, Setup};

const MOST_ROWS: f64 = 1e8;

struct Alive {
    id: usize,
    truth: Simulator<EquationModel>,
    /// The seconds from the start until it ends.
    ends: f64,
}

fn poisson(mean: f64, generator: &mut Generator) -> usize {
    motes_core::rand_distr::Poisson::new(mean).map_or(0.0, |poisson| generator.sample(poisson))
        as usize
}

impl Sensor<'_> {
    fn scan(
        &mut self,
        alive: &mut [Alive],
        (coverage, weighing): (&Coverage, &Weighing),
        (time, elapsed): (i64, f64),
        frame: &mut Option<Frame>,
    ) -> Result<()> {
        if self.is_out(elapsed) {
            return Ok(());
        }
        let (mut like, channels) =
            (self.template(0, elapsed, frame), &self.model.0.sensors[self.index].channels);
        let ranges = || channels.iter().zip(coverage.view).filter_map(|own| Some((own.0, own.1?)));
        // A noise may be in proportion to what is observed.
        ranges().for_each(|(channel, [low, high])| like.values[channel.field] = 0.5 * (low + high));
        let mut seen = Vec::new();
        for own in alive {
            let reading = self.draw(&mut own.truth, &like, elapsed)?;
            let is_inside = ranges().all(|(channel, [low, high])| {
                let apart = reading.values[channel.field] - 0.5 * (low + high);
                (if channel.angular { wrap_angle(apart) } else { apart }).abs()
                    <= 0.5 * (high - low)
            });
            let chance = if self.port.identifies {
                1.0
            } else {
                coverage.probability(&own.truth.state())?
            };
            if self.generator.uniform() < chance * (1.0 - self.missed) && is_inside {
                seen.insert(self.generator.random_range(0..=seen.len()), (reading, Some(own.id)));
            }
        }
        // Clutter that is uneven is thinned from its densest.
        let densest = weighing.clutter.as_ref().map_or(coverage.clutter, |own| own.1[1]);
        for _ in 0..poisson(densest, &mut self.generator) {
            let mut reading = like.clone();
            for (channel, [low, high]) in ranges() {
                reading.values[channel.field] = low + (high - low) * self.generator.uniform();
            }
            if weighing
                .clutter
                .as_ref()
                .is_none_or(|own| self.generator.uniform() * densest < own.0.at(&reading.values))
            {
                seen.insert(self.generator.random_range(0..=seen.len()), (reading, None));
            }
        }
        if seen.is_empty() {
            channels.iter().for_each(|channel| like.values[channel.field] = f64::NAN);
            seen.extend((!self.port.identifies).then_some((like, None)));
        }
        let arrival = self.arrival(time);
        for (reading, id) in seen {
            let row = self.row(reading, *frame);
            self.rows.push(time, arrival, &row, self.port.identifies.then_some(id.unwrap_or(0)));
        }
        Ok(())
    }
}

impl World {
    pub(super) fn of_targets(
        setup: &Setup,
        (model, parameters): (EquationModel, Vec<(String, f64)>),
        seed: u64,
        run: &Run,
    ) -> Result<Self> {
        let (section, description) = (setup.document.section("simulate"), &model.0.description);
        let (builder, weighings) = setup.targets(&model, &parameters)?;
        let (settings, Driver { start, end, .. }) = (builder.settings, Driver::new(setup, &model)?);
        if let Some(port) =
            setup.ports.iter().find(|port| setup.document.section(&port.spec.key).has("format"))
        {
            return Err(Error::model(
                &format!("{}.format", port.spec.key),
                None,
                "`simulate` writes CSV files; take `format` out for this run",
            ));
        }
        let ports = setup.ports.iter().filter(|port| port.sensor.is_some());
        let mut sensors = ports
            .map(|port| {
                Sensor::new(section.section(&format!("sensors.{}", port.name)), port, &model, seed)
            })
            .collect::<Result<Vec<_>>>()?;
        let crowd =
            settings.present + settings.births * settings.lifetime.min(seconds(end - start));
        let rows = sensors
            .iter()
            .zip(&settings.sensors)
            .map(|(own, coverage)| own.rate * (1.0 + coverage.clutter + 2.0 * crowd))
            .sum::<f64>()
            * seconds(end - start);
        if rows > MOST_ROWS {
            return Err(section
                .error("duration", format!("a simulation may have at most {MOST_ROWS} rows")));
        }
        motes_core::memory::check((64.0 * rows + 2e5 * crowd) as u64)?;
        let mut scans: Vec<_> = sensors
            .iter_mut()
            .enumerate()
            .flat_map(|(index, own)| {
                own.times(start, end).into_iter().map(move |time| (time, index))
            })
            .collect();
        motes_core::math::order::sort_by(&mut scans, Ord::cmp);
        let names = ["track"]
            .into_iter()
            .chain(description.components.iter().map(|own| own.name()))
            .map(String::from)
            .collect();
        let mut world = Self::empty(setup, names, parameters);
        let (mut generator, mut alive, mut now) =
            (Key::new(seed).with(u64::MAX - 4).generator(), Vec::<Alive>::new(), start);
        world.ids.push(String::new());
        for (index, &(time, sensor)) in scans.iter().enumerate() {
            run.tell("simulating", index as f64 / scans.len() as f64)?;
            let (elapsed, (count, dt, last)) =
                (seconds(time - start), description.steps(start, now, time));
            for own in alive.iter_mut().filter(|_| dt > 0.0) {
                (0..count as usize).rev().try_for_each(|left| {
                    own.truth.advance(Some(&Step::new(
                        last - left as f64 * dt,
                        dt,
                        &Control::default(),
                    )))
                })?;
            }
            let known = settings
                .known
                .iter()
                .take(if index == 0 { usize::MAX } else { 0 })
                .map(Vec::as_slice);
            let expected = settings.births * seconds(time - now)
                + if index == 0 { settings.present } else { 0.0 };
            for known in known.chain(vec![&[][..]; poisson(expected, &mut generator)]) {
                let mut truth = Simulator::new(
                    model.clone(),
                    Key::new(seed).with(world.ids.len() as u64).bits(0),
                )?;
                known.iter().try_for_each(|&(own, [mean, sd])| {
                    truth.set(own, mean + sd * generator.normal())
                })?;
                truth.time = seconds(time);
                alive.push(Alive {
                    id: world.ids.len(),
                    truth,
                    ends: elapsed - settings.lifetime * (1.0 - generator.uniform()).ln(),
                });
                world.ids.push(world.ids.len().to_string());
            }
            alive.retain(|own| {
                own.ends >= elapsed
                    && settings.region.iter().all(|&(index, [low, high])| {
                        (low..=high).contains(&own.truth.state[index][0])
                    })
            });
            for own in alive.iter().filter(|_| index == 0 || time > now) {
                world.truth.push(
                    time,
                    time,
                    &[&[own.id as f64][..], &own.truth.state()].concat(),
                    None,
                );
            }
            sensors[sensor].scan(
                &mut alive,
                (&settings.sensors[sensor], &weighings[sensor]),
                (time, elapsed),
                &mut world.frame,
            )?;
            now = time;
        }
        world.logs = sensors.into_iter().map(|sensor| sensor.rows).collect::<Vec<Rows>>();
        Ok(world)
    }
}
