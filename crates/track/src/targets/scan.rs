//! Takes one scan: moves the tracks, scores them, shares the detections out, and adds the new tracks.

use std::collections::BTreeMap;

use motes_core::error::{Result, require};
use motes_core::math::matrix::cholesky;
use motes_core::math::order::sort_by;
use motes_core::math::{exp, ln, normal_cdf, normal_quantile, seconds};
use motes_core::model::{Evidence, Model};
use motes_core::random::Key;

use super::association::{Pair, associate};
use super::belief::{Belief, Candidate, History, Room, share_inside};
use super::gating::Index;
use super::gaussians::Gaussian;
use super::settings::{Coverage, Detection, Settings};
use super::track::{Memory, Scene, Standing, Track};

/// A track is dropped under this share of the existence that it was born with, or once confirmed under this one.
const FADED: f64 = 0.05;
const GONE: f64 = 1e-3;
/// A detection that is less likely than this to be no track's starts none.
const CLAIMED: f64 = 0.01;
/// No track is quite sure to be detected, and no detection quite sure to be of a target.
const SUREST: f64 = 1.0 - 1e-9;
const LEAST_CLUTTER: f64 = 1e-9;
/// Where a sensor cannot place a target, this many times a track's particles are drawn from the prior.
const POOL: usize = 8;
/// The scans in which the targets that were there at the start are confirmed.
const SETTLING: f64 = 5.0;
/// The pairs of a track and a detection in its gate that a scan may have: so many, and so many more for each
/// detection. Past that the detections are a cloud of points, whose pairs grow with the square of its size.
const MOST_PAIRS: [usize; 2] = [500_000, 20];

#[derive(Clone)]
pub(super) struct Scan<Observation> {
    pub(super) time: i64,
    pub(super) sensor: usize,
    /// A reading that says where the sensor was.
    pub(super) like: Observation,
    pub(super) detections: Vec<Detection<Observation>>,
}

/// A track that has been moved to the scan and held against it.
struct Scored {
    track: Track,
    /// The probability of its detection if it exists and is not hidden, and that of a miss for each of its parts.
    detection: f64,
    missed: Vec<f64>,
    /// Each with the density with which the track makes that detection, if it exists.
    candidates: Vec<(usize, f64, Candidate)>,
}

impl Scored {
    fn chance(&self) -> f64 {
        (self.detection * (1.0 - self.track.standing.hidden)).min(SUREST)
    }
}

pub(super) struct Update<'a, M: Model> {
    pub(super) room: &'a mut Room<M>,
    pub(super) settings: &'a Settings,
    pub(super) memory: &'a mut Memory,
    pub(super) scan: &'a Scan<M::Observation>,
}

impl<'a, M: Model> Update<'a, M> {
    fn coverage(&self) -> &'a Coverage {
        &self.settings.sensors[self.scan.sensor]
    }

    fn evidence(&self, observation: &'a M::Observation) -> Evidence<'a, M::Observation> {
        Evidence::new(observation, seconds(self.scan.time))
    }

    fn key(&self, own: u64) -> Key {
        Key::new(self.settings.seed)
            .with(self.scan.time as u64)
            .with(self.scan.sensor as u64)
            .with(own)
    }

    /// The scene after the scan. The one before it is left as it was.
    pub(super) fn apply(&mut self, before: &Scene) -> Result<Scene> {
        let (scan, settings, coverage) = (self.scan, self.settings, self.coverage());
        let (start, now) = before.span.unwrap_or((scan.time, scan.time));
        let dt = seconds(scan.time.saturating_sub(now));
        let (count, length, end) = self.room.description.steps(start, now, scan.time);
        require(count <= 1e6, "a gap", "at most a million of the model's steps")?;
        let steps = (if dt > 0.0 { count as usize } else { 0 }, length, end);
        let survival = exp(-dt / settings.lifetime);
        let born = settings.births * settings.lifetime * (1.0 - survival);
        let mut scene = Scene {
            span: Some((start, scan.time)),
            tracks: Vec::with_capacity(before.tracks.len() + scan.detections.len()),
            undetected: before.undetected.iter().map(|count| count * survival + born).collect(),
            tallies: before.tallies.clone(),
            cadence: before.cadence.clone(),
            ..*before
        };
        let index =
            self.room.index(seconds(scan.time), scan.detections.iter().map(|own| &own.reading));
        let labelled: BTreeMap<_, _> = scan
            .detections
            .iter()
            .enumerate()
            .filter_map(|(place, own)| Some((own.id?, place)))
            .collect();
        let mut scored = Vec::with_capacity(before.tracks.len());
        let mut allowance = MOST_PAIRS[0] + MOST_PAIRS[1] * scan.detections.len();
        let mut moved = Vec::with_capacity(before.tracks.len());
        for track in &before.tracks {
            let belief = self.room.predict(&track.belief, steps, self.key(track.standing.key))?;
            moved.push(Track { standing: self.age(track.standing, &belief, dt), belief });
        }
        if self.room.description.sensors[scan.sensor].may_pan {
            super::camera::follow(&mut moved, &index);
        }
        for track in moved {
            scored.push(self.score(track, &index, &labelled, &mut allowance)?);
        }

        // The density of false detections and of new targets at each detection.
        let volume: f64 = coverage.widths().map(|own| own.1).product();
        let newcomers = scene.undetected[scan.sensor] * coverage.detection;
        let clutter = |own: &Detection<_>| {
            if own.id.is_some() { 0.0 } else { coverage.clutter * own.clutter * exp(-own.evidence) }
        };
        let clutter: Vec<_> =
            scan.detections.iter().map(|own| clutter(own).max(LEAST_CLUTTER) / volume).collect();
        let mut pool = None;
        let mut births = Vec::with_capacity(clutter.len());
        for place in 0..scan.detections.len() {
            births.push(
                self.newcomer(place, &mut pool)?
                    .map(|(density, belief)| (newcomers * density, belief)),
            );
        }
        let stray: Vec<_> = births
            .iter()
            .zip(&clutter)
            .map(|(birth, clutter)| clutter + birth.as_ref().map_or(0.0, |own| own.0))
            .collect();
        let mut twins = vec![0.0; stray.len()];
        for own in scored.iter().filter(|own| own.track.standing.is_confirmed) {
            let unlabelled =
                own.candidates.iter().filter(|own| scan.detections[own.0].id.is_none());
            unlabelled.for_each(|&(place, density, _)| {
                twins[place] += coverage.duplicates * own.track.standing.existence * density
            });
        }

        let mut pairs = Vec::new();
        for (track, own) in scored.iter().enumerate() {
            let Standing { existence, is_confirmed, .. } = own.track.standing;
            let missed = 1.0 - existence * own.chance();
            scene.log_likelihood += ln(missed);
            pairs.extend(own.candidates.iter().map(|&(detection, density, _)| {
                let otherwise =
                    stray[detection] + if is_confirmed { 0.0 } else { twins[detection] };
                Pair {
                    track,
                    detection,
                    odds: (existence * density / missed / otherwise).clamp(1e-100, 1e100),
                }
            }));
        }
        let association = associate(&pairs, scored.len(), stray.len());
        let evidence: f64 = stray
            .iter()
            .zip(&scan.detections)
            .map(|(density, own)| ln(*density) + own.evidence)
            .sum();
        scene.log_likelihood += association.log_odds + evidence - coverage.clutter - newcomers;

        self.note_detected(&mut scene, &scored);
        let (mut paired, mut strays) = (&association.paired[..], vec![1.0; stray.len()]);
        for own in scored {
            let probabilities = paired.split_off(..own.candidates.len()).unwrap_or_default();
            if own.track.standing.is_confirmed {
                own.candidates
                    .iter()
                    .zip(probabilities)
                    .for_each(|(own, probability)| strays[own.0] -= probability);
            }
            self.commit(own, probabilities, &mut scene)?;
        }
        for (place, birth) in births.into_iter().enumerate() {
            let Some((density, belief)) = birth.filter(|_| association.unclaimed[place] > CLAIMED)
            else {
                continue;
            };
            let existence = association.unclaimed[place] * density / (stray[place] + twins[place]);
            if existence > 0.0 {
                scene.tracks.push(self.begin(place, existence, belief)?);
            }
        }
        let doubled = |place: usize| strays[place] * twins[place] / (stray[place] + twins[place]);
        let doubling = |place: usize| strays[place] * ln(1.0 + twins[place] / stray[place]);
        let claimed: f64 = strays.iter().map(|share| 1.0 - share).sum();
        scene.log_likelihood +=
            (0..stray.len()).map(doubling).sum::<f64>() - coverage.duplicates * claimed;
        let tally = &mut scene.tallies[scan.sensor];
        tally.twins = [
            tally.twins[0] + (0..stray.len()).map(doubled).sum::<f64>(),
            tally.twins[1] + coverage.duplicates * claimed,
        ];
        (tally.scans, tally.detections) =
            (tally.scans + 1.0, tally.detections + stray.len() as f64);
        // Tentative tracks take a few detections of each new target before it is confirmed. At first they take all of them.
        if tally.scans > SETTLING {
            let unexplained: f64 =
                (0..stray.len()).map(|place| strays[place] - doubled(place)).sum();
            tally.strays = [
                tally.strays[0] + unexplained,
                tally.strays[1] + coverage.clutter + 2.0 * newcomers,
            ];
        }
        let is_outside = |point: &&[f64; 8]| {
            let outside = |(own, range): (usize, &Option<[f64; 2]>)| {
                range.is_some_and(|range| {
                    share_inside(range, index.is_angle[own], point[own], index.noise[own]) < 1e-3
                })
            };
            coverage.view.iter().enumerate().any(outside)
        };
        tally.outside += index.points.iter().filter(is_outside).count() as f64;
        self.settle(&mut scene);
        Ok(scene)
    }

    /// A track may have ended, left the region, or been hidden or come out again.
    fn age(&self, standing: Standing, belief: &Belief, dt: f64) -> Standing {
        let [hiding, showing] = self.settings.occlusion().map(f64::recip);
        let (usual, kept) = (hiding / (hiding + showing), exp(-dt * (hiding + showing)));
        // The belief is not cut off at the edge, so only one that is well outside pays for that.
        let inside = belief.share_in(&self.settings.region);
        let stays = if inside < 0.99 && dt > 0.0 {
            normal_cdf(2.0 * normal_quantile(inside.max(1e-9)) + 2.0)
        } else {
            1.0
        };
        let existence = standing.existence * exp(-dt / self.settings.lifetime) * stays;
        Standing {
            existence,
            hidden: usual + kept * (standing.hidden - usual),
            detection: None,
            ..standing
        }
    }

    fn score(
        &mut self,
        mut track: Track,
        index: &Index,
        labelled: &BTreeMap<u64, usize>,
        allowance: &mut usize,
    ) -> Result<Scored> {
        let (scan, coverage) = (self.scan, self.coverage());
        let like = self.evidence(&scan.like);
        let sight = self.room.sight(&mut track.belief, &like, coverage, index)?;
        let probability = if coverage.by_state.is_some() {
            coverage.probability(&self.room.mean(&track.belief))?
        } else {
            coverage.detection
        };
        let (standing, bit) = (&mut track.standing, 1u64.unbounded_shl(scan.sensor as u32));
        standing.unseen =
            if sight.visible < 0.5 { standing.unseen | bit } else { standing.unseen & !bit };
        let shown = probability * (1.0 - standing.hidden);
        let mut found = Vec::new();
        sight.gates.iter().for_each(|gate| index.find(gate, &mut found));
        if let Some(label) = standing.label {
            found.retain(|&place| scan.detections[place].id.is_none());
            found.extend(labelled.get(&label));
        }
        sort_by(&mut found, Ord::cmp);
        found.dedup();
        require(
            found.len() <= *allowance,
            "a scan",
            "sparser: its tracks' gates hold over 500,000 detections and 20 more for each; cluster a cloud of points into one detection for each object",
        )?;
        *allowance -= found.len();
        let mut candidates = Vec::with_capacity(found.len());
        for place in found {
            let detection = &scan.detections[place];
            let is_its_own = detection.id.is_some() && detection.id == track.standing.label;
            let is_near = |part: usize| is_its_own || index.holds(&sight.gates[part], place);
            let candidate =
                self.room.score(&track.belief, &self.evidence(&detection.reading), &is_near)?;
            let density =
                shown * candidate.likelihood * if is_its_own { 1.0 / LEAST_CLUTTER } else { 1.0 };
            candidates.extend((density > 0.0).then_some((place, density, candidate)));
        }
        let missed =
            sight.parts.iter().map(|visible| 1.0 - (shown * visible).min(SUREST)).collect();
        Ok(Scored { track, detection: probability * sight.visible, missed, candidates })
    }

    /// The density with which a new target makes a detection, and its belief then. A sensor that can place a target
    /// expects them anywhere in the region or in view, and any other where the prior has them.
    fn newcomer(
        &mut self,
        place: usize,
        pool: &mut Option<Belief>,
    ) -> Result<Option<(f64, Belief)>> {
        let (reading, key) = (&self.scan.detections[place].reading, self.key(!(place as u64)));
        let (evidence, coverage, region) =
            (self.evidence(reading), self.coverage(), &self.settings.region);
        let room = &mut *self.room;
        if !room.description.starts_unknown {
            let prior = match pool {
                Some(prior) => prior,
                None if room.stepper.is_some() => pool.insert(Belief::Gaussians(vec![Gaussian {
                    weight: 1.0,
                    estimate: room.prior.clone(),
                    history: 0,
                }])),
                None => pool
                    .insert(Belief::Particles(room.draw_prior(POOL * room.particles, key)?.into())),
            };
            return weigh(room, prior, &evidence, key);
        }
        if !(room.description.sensors[self.scan.sensor].locates && room.model.is_whole(reading)) {
            return Ok(None);
        }
        let mut belief = match room.stepper {
            Some(_) => Belief::Gaussians(room.locate_gaussian(&evidence)?),
            None => {
                Belief::Particles(room.draw(room.particles_for(0.0), key, Some(&evidence))?.into())
            }
        };
        let (rest, placed) = room.model.remainder(reading);
        let widths = || coverage.widths().filter(|own| placed >> own.0 & 1 == 1);
        let mut density = belief.share_in(region) / widths().map(|own| own.1).product::<f64>();
        if density > 0.0 && widths().count() == region.len() {
            // The spread that a reading leaves, over its noise, is how much room one unit of it stands for.
            let estimate = room.estimate(&belief);
            let entry = |entry: usize| {
                estimate.covariance[region[entry / region.len()].0 * estimate.mean.len()
                    + region[entry % region.len()].0]
            };
            let mut factor: Vec<_> = (0..region.len() * region.len()).map(entry).collect();
            cholesky(&mut factor, region.len());
            let share: f64 = factor
                .iter()
                .step_by(region.len() + 1)
                .zip(region)
                .map(|(sd, own)| sd / (own.1[1] - own.1[0]))
                .product();
            let noise = room.index(evidence.time, [reading].into_iter()).noise;
            density *= share * widths().map(|own| own.1 / noise[own.0]).product::<f64>();
        }
        if let Some(rest) = rest {
            let Some((likelihood, weighed)) =
                weigh(room, &belief, &Evidence { observation: &rest, ..evidence }, key)?
            else {
                return Ok(None);
            };
            (density, belief) = (density * likelihood, weighed);
        }
        Ok(density.is_finite().then_some((density, belief)))
    }

    fn extender(&mut self) -> (&mut Room<M>, impl FnMut(History, usize) -> History) {
        let (memory, remembers) = (&mut *self.memory, self.settings.remembers);
        let extend = move |history, detection| {
            memory.links.extend(remembers.then_some((history, memory.scans, detection)));
            memory.links.len() as History
        };
        (self.room, extend)
    }

    fn begin(&mut self, place: usize, existence: f64, mut belief: Belief) -> Result<Track> {
        let history = self.extender().1(0, place);
        match &mut belief {
            Belief::Gaussians(parts) => parts.iter_mut().for_each(|part| part.history = history),
            Belief::Particles(swarm) if history > 0 => {
                std::sync::Arc::make_mut(swarm).histories = vec![history; swarm.cloud.len()]
            }
            Belief::Particles(_) => {}
        }
        let standing = Standing {
            key: self.key(!(place as u64)).bits(0),
            floor: (FADED * existence).min(GONE),
            label: self.scan.detections[place].id,
            detection: Some((place, existence)),
            existence,
            history,
            ..Standing::default()
        };
        Ok(Track { standing, belief })
    }

    /// Fewer targets remain undetected: for this sensor, and for the others as far as they see the same ones.
    fn note_detected(&self, scene: &mut Scene, scored: &[Scored]) {
        for (sensor, undetected) in scene.undetected.iter_mut().enumerate() {
            let [theirs, ours] =
                [sensor, self.scan.sensor].map(|own| 1u64.unbounded_shl(own as u32));
            let seen = |bits: u64| {
                1e-9 + scored
                    .iter()
                    .map(|own| own.track.standing)
                    .filter(|own| own.unseen & bits == 0)
                    .map(|own| own.existence)
                    .sum::<f64>()
            };
            *undetected *= 1.0 - self.coverage().detection * seen(theirs | ours) / seen(theirs);
        }
    }

    fn commit(&mut self, scored: Scored, probabilities: &[f64], scene: &mut Scene) -> Result<()> {
        let chance = scored.chance();
        let Scored { track: Track { mut standing, belief }, missed, candidates, .. } = scored;
        let hit = probabilities.iter().sum::<f64>().min(1.0);
        let lurks =
            (1.0 - hit) * standing.existence * (1.0 - chance) / (1.0 - standing.existence * chance);
        let best =
            (0..candidates.len()).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
        standing.detection = best.map(|own| (candidates[own].0, probabilities[own]));
        let sure = best.filter(|&own| probabilities[own] > 0.5).map(|own| &candidates[own]);
        standing.label = standing.label.or(sure.and_then(|own| self.scan.detections[own.0].id));
        if standing.is_confirmed {
            let tally = &mut scene.tallies[self.scan.sensor];
            // A track keeps count for one sensor only, which is enough to judge each by.
            if self.scan.sensor == standing.key as usize % self.settings.sensors.len() {
                standing.awaited += chance;
                if hit > 0.5 {
                    tally.hits = [
                        tally.hits[0] + 1.0,
                        tally.hits[1] + core::mem::take(&mut standing.awaited),
                    ];
                }
            }
            let square = sure.and_then(|(place, _, candidate)| match &belief {
                Belief::Particles(swarm) => {
                    self.room.square(swarm, &self.evidence(&self.scan.detections[*place].reading))
                }
                Belief::Gaussians(_) => candidate.square,
            });
            square
                .into_iter()
                .filter(|own| own.is_finite())
                .for_each(|own| tally.squares = [tally.squares[0] + own, tally.squares[1] + 1.0]);
        }
        standing.existence = (hit + lurks).min(1.0);
        // Nothing would end a doubtful track that no sensor sees, until its whole lifetime had passed several times.
        let is_unseen = standing.unseen.count_ones() as usize == self.settings.sensors.len();
        let floor = if is_unseen {
            FADED
        } else if standing.is_confirmed {
            GONE
        } else {
            standing.floor
        };
        if standing.existence <= floor {
            self.memory
                .ended
                .extend((self.settings.remembers && standing.is_confirmed).then_some(standing));
            return Ok(());
        }
        standing.hidden = (lurks / standing.existence * standing.hidden / (1.0 - chance)).min(1.0);
        let taken = candidates
            .into_iter()
            .zip(probabilities)
            .filter(|own| *own.1 > 1e-4 * standing.existence);
        let hypotheses = [(lurks, None)]
            .into_iter()
            .chain(taken.map(|(own, &probability)| (probability, Some((own.0, own.2)))))
            .collect();
        let key = self.key(standing.key).with(u64::MAX);
        let (room, mut extend) = self.extender();
        let belief =
            room.commit(belief, hypotheses, &missed, (standing.existence, key), &mut extend)?;
        drop(extend);
        if hit > 0.5 && self.settings.remembers {
            standing.history = belief.likeliest_history();
        }
        scene.tracks.push(Track { standing, belief });
        Ok(())
    }

    /// Confirms tracks, leaves each label with one of them, and drops those that there is no room for.
    fn settle(&self, scene: &mut Scene) {
        let mut owners = BTreeMap::new();
        for (place, Track { standing, .. }) in scene.tracks.iter_mut().enumerate() {
            standing.is_confirmed |= standing.existence >= self.settings.confirm;
            standing.peak = standing.peak.max(standing.existence);
            let claim = (standing.detection.map_or(0.0, |own| own.1) + standing.existence, place);
            if let Some(owner) = standing
                .label
                .map(|label| owners.entry(label).or_insert(claim))
                .filter(|owner| claim.0 > owner.0)
            {
                *owner = claim;
            }
        }
        for (place, Track { standing, .. }) in scene.tracks.iter_mut().enumerate() {
            standing.label = standing.label.filter(|label| owners[label].1 == place);
        }
        if scene.tracks.len() > self.settings.most {
            scene.dropped += (scene.tracks.len() - self.settings.most) as u64;
            sort_by(&mut scene.tracks, |a, b| {
                b.standing.existence.total_cmp(&a.standing.existence)
            });
            scene.tracks.truncate(self.settings.most);
        }
    }
}

/// The likelihood of a reading under a belief, and the belief given it.
fn weigh<M: Model>(
    room: &mut Room<M>,
    belief: &Belief,
    evidence: &Evidence<M::Observation>,
    key: Key,
) -> Result<Option<(f64, Belief)>> {
    let candidate = room.score(belief, evidence, &|_| true)?;
    let likelihood = candidate.likelihood;
    let weighed = || {
        room.commit(
            belief.clone(),
            vec![(1.0, Some((0, candidate)))],
            &[],
            (0.0, key.with(1)),
            &mut |_, _| 0,
        )
    };
    Ok((likelihood > 0.0).then(weighed).transpose()?.map(|belief| (likelihood, belief)))
}
