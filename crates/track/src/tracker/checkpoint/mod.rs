//! Checkpoints. The tracker is saved at the start of its window, with the events since, so that it can
//! still take a late value after it is restored.

mod convert;
pub(crate) mod envelope;
pub mod format1;
mod format2;
mod identity;

use std::collections::BTreeMap;
use std::path::Path;

use motes_core::error::{CheckpointFault, Error, Result};
use motes_core::files;
use motes_core::filter::{Belief, Estimator, LandmarkBelief};
use motes_core::health::Archive;
use motes_core::model::Model;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::convert::each;
use self::envelope::refuse;
pub(crate) use self::identity::Identity;
use super::history::{Event, Snapshot};
use super::online::{Arrivals, Tracker};
use super::rewind::Run;
use crate::damage::Intake;

/// What a scenario's tracker remembers of its rows.
pub struct Rows {
    pub origin: Option<[f64; 3]>,
    pub seen: Vec<format1::Seen>,
    pub names: BTreeMap<u64, String>,
}

/// A checkpoint that has been read, and found to be of the tracker's own model.
pub struct Opened<M: Model> {
    snapshot: Snapshot<M::Input, M::Observation>,
    events: Vec<Event<M::Input, M::Observation>>,
    arrivals: Arrivals<M::Input>,
    intake: Intake,

    particles: usize,
    layout: u64,
    pub mapper: Option<Box<dyn super::Mapper<M>>>,
    pub rows: Option<Rows>,
}

pub fn another_model(reason: &str) -> Error {
    refuse(CheckpointFault::AnotherModel, reason)
}

fn revive(stored: &format2::Chart) -> (u64, LandmarkBelief) {
    let &format2::Chart { id, ref values, pending, sightings, misses, is_surveyed } = stored;
    (
        id.to_bits(),
        LandmarkBelief {
            epoch: 0,
            values: values[..].into(),
            pending,
            sightings,
            misses,
            is_surveyed,
        },
    )
}

pub const ANOTHER_MODEL: &str = "it was saved from another model, or with other settings";

impl<M: Model<Input: Serialize + DeserializeOwned, Observation: Serialize + DeserializeOwned>>
    Tracker<M>
{
    /// All that the tracker remembers, as bytes.
    ///
    /// # Errors
    /// A control or reading refuses to be serialised.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        self.checkpoint_with(None)
    }

    /// Goes on from a checkpoint of a tracker that was built the same way, with the same bits.
    ///
    /// # Errors
    /// The bytes are damaged, or come from another model, cloud size or a later format.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.open(checkpoint).and_then(|opened| self.resume(opened))
    }

    /// Writes a checkpoint, replacing the file only once it is whole.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::save(path.as_ref(), &self.checkpoint()?)
    }

    fn layout(&self) -> u64 {
        self.filter().map_or(0, |filter| filter.layout())
    }

    fn now(&self) -> Snapshot<M::Input, M::Observation> {
        Snapshot { belief: self.driven.estimator.belief(), clock: self.clock.clone() }
    }

    pub fn checkpoint_with(&self, rows: Option<Rows>) -> Result<Vec<u8>> {
        let (mut snapshot, mut events) = match &self.history {
            Some(history) => {
                (history.snapshots[0].1.clone(), history.events[..history.count].to_vec())
            }
            None => (self.now(), Vec::new()),
        };
        let mut archive = Archive::saving();
        self.archive(&mut snapshot, &mut events, &mut self.intake.clone(), &mut archive);

        let mut map = Vec::new();
        for memory in snapshot.belief.particles.iter_mut().filter(|_| self.description.maps) {
            let first = self.description.dimension();
            memory.belief.catch_up(first);
            map.extend(memory.belief.landmark_beliefs(first).map(|(id, chart)| {
                let LandmarkBelief { values, pending, sightings, misses, is_surveyed, .. } = chart;
                format2::Chart {
                    id: f64::from_bits(id),
                    values: values.to_vec(),
                    pending,
                    sightings,
                    misses,
                    is_surveyed,
                }
            }));
        }
        let names = rows.as_ref().map(|rows| rows.names.clone()).unwrap_or_default();
        let contents = format1::Contents {
            fingerprint: self.identity.tokens,
            particles: self.particles,
            snapshot: snapshot.into(),
            events: each(events),
            arrivals: self.arrivals.clone().into(),
            extra: rows.map(|rows| (rows.origin, rows.seen)),
        };
        let additions = format2::Additions {
            maps: self.identity.maps,
            landmarks: self.identity.landmarks,
            checks: archive.entries,
            tape: Vec::new(),
            layout: self.layout(),
            map,
            names,
        };
        let mut body = Vec::new();
        ciborium::into_writer(&contents, &mut body)
            .and_then(|()| ciborium::into_writer(&additions, &mut body))
            .map_err(|error| Error::request(format!("cannot make a checkpoint: {error}")))?;
        body.extend(self.mapper().map(|mapper| mapper.save()).transpose()?.unwrap_or_default());
        Ok(envelope::seal(if self.mapper().is_some() { 3 } else { 2 }, &body))
    }

    pub fn open(&self, checkpoint: &[u8]) -> Result<Opened<M>> {
        let (format, mut body) = envelope::open(checkpoint)?;
        let another = |_| another_model(ANOTHER_MODEL);
        let contents: format1::Contents<M::Input, M::Observation> =
            ciborium::from_reader(&mut body).map_err(another)?;
        let identity = self.identity;
        if contents.fingerprint != if format == 1 { identity.text } else { identity.tokens } {
            return Err(another_model(ANOTHER_MODEL));
        }
        let mut opened = Opened {
            snapshot: contents.snapshot.revive(&self.description),
            events: each(contents.events),
            arrivals: contents.arrivals.into(),
            intake: Intake::new(&self.description),

            particles: contents.particles,
            rows: contents.extra.map(|(origin, seen)| Rows {
                origin,
                seen,
                names: BTreeMap::new(),
            }),
            layout: 0,
            mapper: None,
        };

        // A control's stored form has no doubts, so room is made for them.
        let kept = opened
            .snapshot
            .belief
            .particles
            .iter_mut()
            .flat_map(|memory| &mut memory.kept.inputs)
            .flatten();
        let events = opened.events.iter_mut().flat_map(|event| &mut event.control);
        for control in kept
            .chain(events)
            .chain([&mut opened.snapshot.clock.control, &mut opened.arrivals.control])
        {
            self.model().complete_control(control);
        }
        if format > 1 {
            let additions: format2::Additions =
                ciborium::from_reader(&mut body).map_err(another)?;
            if additions.maps != identity.maps {
                return Err(another_model("it was saved with another map"));
            }
            if additions.landmarks != identity.landmarks {
                return Err(another_model("it was saved with other landmarks"));
            }
            let Opened { snapshot, events, intake, .. } = &mut opened;
            self.archive(snapshot, events, intake, &mut Archive::loading(additions.checks));
            opened.layout = additions.layout;

            opened.rows.iter_mut().for_each(|rows| rows.names.clone_from(&additions.names));
            for memory in
                opened.snapshot.belief.particles.iter_mut().filter(|_| self.description.maps)
            {
                if !memory
                    .belief
                    .take_map(self.description.dimension(), additions.map.iter().map(revive))
                {
                    return Err(another_model(ANOTHER_MODEL));
                }
            }
        }
        if format > 2 {
            opened.mapper = Some(
                self.mapper()
                    .and_then(|mapper| mapper.load(body))
                    .ok_or_else(|| another_model(ANOTHER_MODEL))?,
            );
        }
        if self.fits(&opened) { Ok(opened) } else { Err(another_model(ANOTHER_MODEL)) }
    }

    /// Saves or loads all that format 1 has no place for.
    fn archive(
        &self,
        snapshot: &mut Snapshot<M::Input, M::Observation>,
        events: &mut [Event<M::Input, M::Observation>],
        intake: &mut Intake,
        archive: &mut Archive,
    ) {
        archive.within("inspector", &mut |archive| snapshot.clock.inspector.archive(archive));
        archive.list("reckoning", &mut snapshot.clock.reckoning);
        archive.within("backlog", &mut |archive| snapshot.clock.backlog.archive(archive));
        archive.within("intake", &mut |archive| intake.archive(archive));

        for (index, event) in events.iter_mut().enumerate() {
            archive.field(&format!("events.{index}.line"), &mut event.origin.line);
            archive.field(&format!("events.{index}.is_echo"), &mut event.origin.is_echo);
            archive.field(&format!("events.{index}.is_withheld"), &mut event.origin.is_withheld);
        }
        if let Some(gaussian) = &mut snapshot.belief.gaussian {
            gaussian.archive(&self.description, archive);
        }
        if let Some(memory) = &mut snapshot.belief.particles {
            for (index, view) in memory.kept.views.iter_mut().enumerate() {
                archive
                    .within(&format!("kept.views.{index}"), &mut |archive| view.archive(archive));
            }
            let Belief { recovery, fallback, cloud, rates, .. } = &mut memory.belief;
            archive.list("rates", rates);
            archive.field("recovery.relocalises", &mut recovery.relocalises);
            archive.field("recovery.obstructed", &mut recovery.obstructed);
            archive.field("former.probation", &mut fallback.probation);
            archive.field("former.favour", &mut fallback.favour);
            if fallback.probation > 0 {
                if fallback.states.is_empty() {
                    fallback.states = motes_core::math::columns::Columns::from_values(
                        cloud
                            .columns()
                            .get(..cloud.stride().saturating_sub(2))
                            .unwrap_or_default()
                            .as_flattened(),
                    );
                }
                archive.list("former.states", fallback.states.as_flattened_mut());
            }
        }
        let kept = snapshot.belief.particles.iter_mut().flat_map(|memory| &mut memory.kept.inputs);
        for (index, control) in kept.flatten().enumerate() {
            archive
                .list(&format!("kept.{index}.doubts"), self.model().offers().doubts_mut(control));
        }
    }

    /// Whether all that the tracker indexes has the length that it expects.
    fn fits(&self, opened: &Opened<M>) -> bool {
        let clock = &opened.snapshot.clock;
        let sensors = self.description.sensors.len();
        let is_control = |control| self.model().check_input(control).is_ok();
        let is_inputs = |control| {
            let values = self.model().offers().control(control);
            values.len() == self.description.controls.len() && super::controls::is_partial(values)
        };
        clock.travel.len() == sensors
            && clock.monitor.sensors.len() == sensors
            && opened.arrivals.late.len() == sensors + 1
            && clock.monitor.corrections.recent.len() == self.description.dimension()
            && is_control(&clock.control)
            && is_control(&opened.arrivals.control)
            && opened
                .events
                .iter()
                .flat_map(|event| &event.control)
                .all(|control| is_control(control) || is_inputs(control))
    }

    /// Makes the particles plain, or what the settings ask, if they are not so already.
    fn reshape(&mut self, layout: u64) -> Result<()> {
        match &mut self.driven.estimator {
            Estimator::Particle(filter) if filter.layout() != layout => filter.reshape(layout == 0),
            _ => Ok(()),
        }
    }

    /// A checkpoint of plain particles goes on as plain particles, whatever could have been marginalised.
    pub fn resume(&mut self, mut saved: Opened<M>) -> Result<()> {
        let (before, layout, mapper) = (self.now(), self.layout(), saved.mapper.take());
        let resumed = self.reshape(saved.layout).and_then(|()| self.take_over(saved));
        if resumed.is_err() {
            self.reshape(layout)?;
            before.restore(&mut self.driven, &mut self.clock);
        } else if self.layout() != layout {
            // The copies that it keeps get their new size now, and not in the middle of a push.
            let now = self.now();
            let unused =
                self.history.iter_mut().flat_map(|history| &mut history.snapshots[history.taken..]);
            unused
                .map(|pair| &mut pair.1)
                .chain(&mut self.spare)
                .for_each(|snapshot| snapshot.clone_from(&now));
        }
        if resumed.is_ok() && mapper.is_some() {
            self.driven.mapper = mapper;
        }
        resumed
    }

    fn take_over(&mut self, saved: Opened<M>) -> Result<()> {
        if saved.particles != self.particles
            || saved.layout != self.layout()
            || !self.driven.estimator.restore(&saved.snapshot.belief)
        {
            return Err(refuse(
                CheckpointFault::AnotherFilter,
                "it was saved with another kind of filter, number of particles, rejuvenation window or choice of what to marginalise",
            ));
        }
        let Self { driven, description, clock, history, .. } = self;
        // The first pass is outside the history, so that a failure can leave that whole.
        clock.clone_from(&saved.snapshot.clock);
        driven.rejoin(clock);

        for event in &saved.events {
            if let Err(error) =
                clock.apply(driven, description, event.time, event.action(), event.origin)
            {
                return Err(refuse(CheckpointFault::AnotherModel, error));
            }
        }
        self.arrivals.clone_from(&saved.arrivals);
        self.intake.clone_from(&saved.intake);

        let Some(log) = history else { return Ok(()) };
        log.count = 0;
        log.taken = 1;
        if saved.events.len() + 2 > log.events.len() {
            log.snapshots[0].1.take(&driven.estimator, clock);
            return Ok(());
        }
        log.snapshots[0].1.clone_from(&saved.snapshot);
        for event in &saved.events {
            log.insert(
                driven.estimator.model(),
                event.time,
                &event.action(),
                event.origin,
                description.timing,
            );
        }
        Run { driven, description, clock, history }.redo(0, true).map(drop)
    }
}
