//! The tracker's verbs, its ids, and its window for late scans.

use std::collections::{BTreeMap, BTreeSet};

use motes_core::error::{Result, require};
use motes_core::health::{Fault, Finding, FindingKind, Health, Ledger, Place, Timeline, Verdict};
use motes_core::model::{Component, Model};
use motes_core::random::{Key, fill_normals};

use super::belief::{Belief, Room};
use super::gaussians::Gaussian;
use super::scan::{Scan, Update};
use super::settings::{Detection, Settings};
use super::track::{Memory, Scene, Standing, Target, Track};
use crate::damage::{Cadence, Scanned};

/// The most scans that are kept for a rewind.
const MOST_SCANS: usize = 256;
const MOST_DETECTIONS: usize = 1_000_000;

/// Tracks an unknown and changing number of targets, from scans of detections that have no ids.
///
/// A scan that fails leaves it as it was. It allocates as tracks come and go.
///
/// ```
/// use motes::{track::Coverage, track::Detection, EquationModel, TargetTracker};
///
/// let model = EquationModel::builder()
///     .set("motion.model", "constant_velocity")
///     .set("motion.noise", 0.3)
///     .set("sensors.radar.model", "position")
///     .set("sensors.radar.noise", 2)
///     .build()?;
/// let radar = Coverage::new(0.9, 1.0).field_of_view(&[[0.0, 1000.0], [0.0, 1000.0]]);
/// let mut tracker = TargetTracker::builder(model.clone(), 0.05, 60.0).sensor(radar).present(1.0).build()?;
///
/// let like = model.scan("radar", &[0.0, 0.0])?;
/// for second in 0..5 {
///     let (real, stray) = ([100.0 + 5.0 * second as f64, 200.0], [900.0 - 170.0 * second as f64, 700.0]);
///     let scan = [model.scan("radar", &real)?, model.scan("radar", &stray)?].map(Detection::new);
///     tracker.push_scan(second * 1_000_000_000, &like, &scan)?;
/// }
/// let [target] = tracker.targets() else { panic!() };
/// assert!(target.existence > 0.99 && (target.estimate.mean()[2] - 5.0).abs() < 0.1);
/// # Ok::<(), motes::Error>(())
/// ```
pub struct TargetTracker<M: Model> {
    pub(super) room: Room<M>,
    #[doc(hidden)]
    pub settings: Settings,
    pub(super) scene: Scene,
    /// The scans in the window, each with the scene before it.
    pub(super) recent: Vec<(Scene, Scan<M::Observation>)>,
    pub(super) memory: Memory,
    /// The id of each track that has been reported, by its key. A rewind does not undo them.
    pub(super) ids: BTreeMap<u64, u64>,
    pub(super) last_id: u64,
    pub(super) late: u64,
    pub(super) timeline: Timeline,
    /// The damage that each sensor's scans showed as they arrived.
    pub(super) ledgers: Vec<Ledger>,
    targets: Vec<Target>,
}

impl<M: Model> core::fmt::Debug for TargetTracker<M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("TargetTracker")
            .field("time", &self.time())
            .field("sensors", &self.settings.sensors)
            .finish_non_exhaustive()
    }
}

impl<M: Model<Input: Default>> TargetTracker<M> {
    pub(super) fn new(model: M, settings: Settings) -> Result<Self> {
        let mut room = Room::new(model, &settings)?;
        let sensors = settings.sensors.len();
        let mut scene = Scene {
            undetected: vec![settings.present; sensors],
            tallies: vec![Default::default(); sensors],
            cadence: Cadence::new(sensors),
            span: settings.start.map(|start| (start, start)),
            ..Scene::default()
        };
        for (key, components) in (0..).zip(&settings.known) {
            let belief = known(&mut room, components, Key::new(settings.seed).with(key))?;
            let standing =
                Standing { key, existence: 0.999, is_confirmed: true, ..Standing::default() };
            scene.tracks.push(Track { standing, belief });
        }
        let (recent, memory, ids, targets) = Default::default();
        let mut tracker = Self {
            room,
            settings,
            scene,
            recent,
            memory,
            ids,
            last_id: 0,
            late: 0,
            timeline: Timeline::default(),
            ledgers: vec![Ledger::default(); sensors],
            targets,
        };
        tracker.report();
        Ok(tracker)
    }
}

/// The prior, but for these components.
fn known<M: Model>(
    room: &mut Room<M>,
    components: &[(usize, [f64; 2])],
    key: Key,
) -> Result<Belief> {
    if room.stepper.is_some() {
        let mut estimate = room.prior.clone();
        for &(own, [mean, sd]) in components {
            estimate.mean[own] = mean;
            estimate.set_apart(own, sd);
        }
        return Ok(Belief::Gaussians(vec![Gaussian { weight: 1.0, estimate, history: 0 }]));
    }
    let mut swarm = room.draw_prior(room.particles, key)?;
    swarm.cloud.rewrite(None, &mut |block| {
        fill_normals(key.with(!(block.index as u64)), block.len, &mut room.noise);
        for &(own, [mean, sd]) in components {
            block.states[own] = room.noise[own].map(|draw| mean + sd * f64::from(draw));
        }
    })?;
    Ok(Belief::Particles(swarm.into()))
}

impl<M: Model> TargetTracker<M> {
    /// Takes all that one sensor detected at one time, in nanoseconds; an empty scan is information too.
    /// `like` is any reading from that sensor and from the same place, whose observed values do not count.
    /// Returns false if the scan came too late.
    ///
    /// # Errors
    /// A reading does not fit the sensor, or the model gives a NaN.
    #[inline(never)]
    pub fn push_scan(
        &mut self,
        time: i64,
        like: &M::Observation,
        detections: &[Detection<M::Observation>],
    ) -> Result<bool> {
        let (model, sensor) = (&self.room.model, self.room.model.source(like)?);
        self.room.description.sensor(sensor)?;
        require(detections.len() <= MOST_DETECTIONS, "a scan", "at most a million detections")?;
        for own in detections {
            require(model.source(&own.reading)? == sensor, "a scan", "of one sensor")?;
            require(
                (0.0..1e12).contains(&own.clutter),
                "a detection's clutter",
                "a number, 0 or more",
            )?;
            require(
                own.evidence.abs() < 200.0,
                "a detection's evidence",
                "a number from -200 to 200",
            )?;
        }
        let earliest = self.recent.first().map_or(&self.scene, |(before, _)| before).span;
        let (now, reach) = (self.now(), earliest.map_or(i64::MIN, |span| span.1));
        // These change only if the scan succeeds.
        let (mut timeline, mut ledger) = (self.timeline, self.ledgers[sensor]);
        let time = timeline.place(
            sensor,
            Place { time, line: 0 },
            [now.unwrap_or(time), reach],
            &mut ledger,
        );
        if let Some(now) = now.filter(|_| time < reach) {
            let latest = self.scene.cadence.last_scan(sensor);
            timeline.refuse_late(sensor, Place { time, line: 0 }, (now, latest), &mut ledger);
            (self.timeline, self.ledgers[sensor], self.late) = (timeline, ledger, self.late + 1);
            return Ok(false);
        }
        let stray = self.stray(time);
        let place = self.recent.partition_point(|own| (own.1.time, own.1.sensor) <= (time, sensor));
        let before = self.recent.get(place).map_or(&self.scene, |own| &own.0);
        let later = if stray.is_some() { &[] } else { &self.recent[place..] };
        let like = detections
            .iter()
            .map(|own| &own.reading)
            .find(|own| model.is_complete(own))
            .unwrap_or(like)
            .clone();
        let scan = Scan { time, sensor, like, detections: detections.into() };
        let mut scenes: Vec<Scene> = Vec::new();
        for scan in [&scan].into_iter().chain(later.iter().map(|own| &own.1)) {
            let mut update = Update {
                room: &mut self.room,
                settings: &self.settings,
                memory: &mut self.memory,
                scan,
            };
            let before = scenes.last().unwrap_or(before);
            let mut scene = update.apply(before)?;
            scene.cadence.hear(&Scanned {
                sensor: scan.sensor,
                time: scan.time,

                timeout: self.settings.sensors[scan.sensor].timeout,
                is_single: matches!(&scan.detections[..], [own] if own.id.is_none()),
                leaves_tracks: scene.tracks.iter().any(|track| track.standing.is_confirmed),
            });
            scenes.push(scene);
        }
        timeline.accept(
            sensor,
            if stray.is_some() { Some(reach) } else { now },
            Place { time, line: 0 },
        );
        (self.timeline, self.ledgers[sensor]) = (timeline, ledger);
        let model = &self.room.model;
        if !detections.is_empty()
            && detections
                .iter()
                .all(|own| !model.is_whole(&own.reading) && !model.is_complete(&own.reading))
        {
            self.ledgers[sensor].note(Fault::Partial, Place { time, line: 0 }, 0.0);
        }
        if let Some((sensor, leap)) = stray {
            let size = motes_core::math::seconds(leap.saturating_sub(time));
            self.ledgers[sensor].note(Fault::StrayStamp, Place { time, line: 0 }, size);
            self.scene = core::mem::take(&mut self.recent[0].0);
            self.recent.clear();
        }
        self.memory.scans += 1;
        // Each scan from this one on now leads to one of the new scenes.
        let latest = core::mem::replace(&mut self.scene, scenes.pop().unwrap_or_default());
        let first = self.recent.get_mut(place).map_or(latest, |own| core::mem::take(&mut own.0));
        self.recent[place..].iter_mut().zip(scenes).for_each(|(own, scene)| own.0 = scene);
        self.recent.insert(place, (first, scan));
        let horizon =
            self.now().unwrap_or(time).saturating_sub((self.settings.window * 1e9) as i64);
        let stale =
            self.recent.partition_point(|own| own.1.time < horizon || self.settings.window == 0.0);
        self.recent.drain(..stale.max(self.recent.len().saturating_sub(MOST_SCANS)));
        self.report();
        Ok(true)
    }

    /// The sensor and the stamp of the latest scans, if one at this time shows that they leapt ahead by mistake.
    fn stray(&self, time: i64) -> Option<(usize, i64)> {
        let (before, scan) = self.recent.first().filter(|own| Some(own.1.time) == self.now())?;
        let is_far =
            motes_core::math::seconds(scan.time.saturating_sub(time)) > self.settings.window;
        (is_far && before.span.is_some() && self.timeline.undoes_leap(time))
            .then_some((scan.sensor, scan.time))
    }

    /// The latest time on its own clock, which differs from the caller's once that has been set back.
    fn now(&self) -> Option<i64> {
        self.scene.span.map(|span| span.1)
    }

    pub(super) fn report(&mut self) {
        let Self { room, settings, scene, ids, last_id, targets, recent, .. } = self;
        targets.clear();
        for Track { standing, belief } in &scene.tracks {
            let &Standing { key, existence, label, detection, .. } = standing;
            let is_confirmed =
                standing.is_confirmed && existence >= settings.keep.min(settings.confirm);
            if is_confirmed || settings.tentative {
                let id = *ids.entry(key).or_insert_with(|| (*last_id += 1, *last_id).1);
                targets.push(Target {
                    id,
                    existence,
                    is_confirmed,
                    estimate: room.estimate(belief),
                    label,
                    detection,
                });
            }
        }
        motes_core::math::order::sort_by(targets, |a, b| a.id.cmp(&b.id));
        if !settings.remembers && ids.len() > 2 * scene.tracks.len() + 64 {
            let scenes = recent.iter().map(|own| &own.0).chain([&*scene]);
            let alive: BTreeSet<_> =
                scenes.flat_map(|scene| &scene.tracks).map(|track| track.standing.key).collect();
            ids.retain(|key, _| alive.contains(key));
        }
    }

    /// The confirmed tracks after the latest scan, in the order of their ids.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The time of the latest scan, if any.
    pub fn time(&self) -> Option<i64> {
        self.now().map(|now| now.saturating_sub(self.timeline.shift))
    }

    /// The log-density of all scans so far, as belief propagation approximates it.
    pub fn log_likelihood(&self) -> f64 {
        self.scene.log_likelihood
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.room.model
    }

    /// The state's components, in the order of estimates.
    pub fn components(&self) -> &[Component] {
        &self.room.description.components
    }

    /// How many scans it has taken.
    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn scans(&self) -> usize {
        self.memory.scans
    }

    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn track_count(&self) -> usize {
        self.scene.tracks.len()
    }

    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn labels(&self) -> BTreeSet<u64> {
        self.scene.tracks.iter().filter_map(|track| track.standing.label).collect()
    }

    /// The particles of a likely track, unless beliefs are Gaussians.
    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn particles(&self) -> Option<usize> {
        self.room.stepper.is_none().then_some(self.room.particles)
    }

    /// Whether the scans agree with what was said of the clutter, the detections and the noise.
    pub fn health(&self) -> Health {
        let mut health = super::health::judge(&self.scene, &self.settings, &self.room.description);
        for (sensor, info) in self.room.description.sensors.iter().enumerate() {
            let (timeout, now) = (self.settings.sensors[sensor].timeout, self.now().unwrap_or(0));
            let mut ledger = self.scene.cadence.account(sensor, timeout, now);
            ledger.merge(&self.ledgers[sensor]);
            ledger.report(info.name(), self.scene.tallies[sensor].scans as u64, &mut health);
        }
        if self.late as f64 > 0.05 * self.scene.tallies.iter().map(|tally| tally.scans).sum::<f64>()
        {
            let what = format!("{} scans came too late to be used", self.late);
            health.add(
                Verdict::Warning,
                Finding::new(FindingKind::Late, &what, "lengthen the `window`"),
            );
        }
        health
    }
}
