//! Keeps a sensor that aids an IMU from doing harm.
//!
//! A wrong compass or wheel speed bends the belief until it agrees, so its own residuals soon look sound. A second belief,
//! the witness, uses the fixes alone. If it goes on to predict them better, it takes over and the aid is set aside. This is the
//! separation of solutions of Brenner (1996), "Integrated GPS/inertial fault detection availability".

use alloc::vec;
use alloc::vec::Vec;

use super::search::{Gaussian, Search, gives_fixes};
use crate::error::Result;
use crate::filter::report::{Conflict, Outcome, Report};
use crate::health::Archive;
use crate::math::columns::reusable;
use crate::math::ln;
use crate::model::{Description, Evidence, Model, Step};

/// As logarithms of odds: what one fix counts for at most, what it has to count for at least, and what decides.
const MOST_EVIDENCE: f64 = 3.0;
const CHANCE: f64 = 0.3;
const DECISIVE: f64 = 10.0;
/// A sensor is used again once it has agreed for these seconds, which double each time.
const PROBATION: f64 = 60.0;
/// The readings that its surprise remembers.
const MEMORY: f64 = 100.0;

#[derive(Clone, Copy, Default)]
struct Standing {
    is_aside: bool,
    offences: u64,
    agrees_since: f64,
    /// The recent mean cost of its readings as a logarithm of odds, and the least noise that it has had.
    surprise: f64,
    least_noise: f64,
}

reusable! {
    #[derive(Default)]
    #[doc(hidden)]
    pub struct Jury {
        /// One witness, or none if the model has no use for it.
        pub witness: Vec<Gaussian>,
        standings: Vec<Standing>,
        /// The evidence so far for the witness, and for the belief.
        odds: [f64; 2],
    }
}

impl Jury {
    /// Its witness begins as this belief is.
    pub fn new(description: &Description, belief: &Gaussian) -> Self {
        let fixes = description.sensors.iter().filter(|sensor| gives_fixes(sensor)).count();
        if description.strapdown().is_none() || fixes == 0 || fixes == description.sensors.len() {
            return Self::default();
        }
        let witness = vec![Gaussian { jury: Self::default(), ..belief.clone() }];
        Self {
            witness,
            standings: vec![Standing::default(); description.sensors.len()],
            odds: [0.0; 2],
        }
    }

    pub(super) fn restore(&mut self, other: &Self) {
        self.witness.iter_mut().zip(&other.witness).for_each(|(own, other)| own.restore(other));
        self.standings.iter_mut().zip(&other.standings).for_each(|(own, other)| *own = *other);
        self.odds = other.odds;
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        archive.list("odds", &mut self.odds);
        for (sensor, standing) in self.standings.iter_mut().enumerate() {
            archive.within(&alloc::format!("sensors.{sensor}"), &mut |archive| {
                archive.field("is_aside", &mut standing.is_aside);
                archive.field("offences", &mut standing.offences);
                archive.field("agrees_since", &mut standing.agrees_since);
                archive.field("surprise", &mut standing.surprise);
                archive.field("least_noise", &mut standing.least_noise);
            });
        }
    }

    /// The aid in use whose readings have been the most surprising.
    fn suspect(&self, description: &Description) -> Option<usize> {
        let aids = (0..self.standings.len()).filter(|&sensor| {
            !gives_fixes(&description.sensors[sensor]) && !self.standings[sensor].is_aside
        });
        aids.max_by(|&a, &b| self.standings[a].surprise.total_cmp(&self.standings[b].surprise))
    }
}

impl Standing {
    /// Returns whether the reading agreed with the belief.
    fn hear(&mut self, report: &Report) -> bool {
        let Some(noise) = report.residuals().last().map(|residual| residual.noise_sd) else {
            return true;
        };
        self.least_noise = if self.least_noise > 0.0 { self.least_noise.min(noise) } else { noise };
        let (worst, swelling) = (report.worst_residual().min(10.0), ln(noise / self.least_noise));
        self.surprise += (0.5 * worst * worst + 3.0 * swelling - self.surprise) / MEMORY;
        !report.outlier && swelling < 1.0
    }
}

impl Gaussian {
    /// Makes the witness what the belief is, as when the caller has changed that.
    pub(super) fn recall_witness(&mut self) {
        let mut jury = core::mem::take(&mut self.jury);
        jury.witness.iter_mut().for_each(|witness| witness.restore(self));
        jury.odds = [0.0; 2];
        self.jury = jury;
    }
}

impl<M: Model> Search<'_, M> {
    /// As `advance`, with the witness beside it.
    pub(super) fn advance_witnessed(
        &mut self,
        from: &Gaussian,
        step: Option<&Step<M::Input>>,
        evidence: Option<&Evidence<M::Observation>>,
        to: &mut Gaussian,
    ) -> Result<Report> {
        let Some(witness) = from.jury.witness.first() else {
            return self.advance(from, step, evidence, to);
        };
        let (description, sensor) = (
            self.description,
            evidence.map(|evidence| self.model.source(evidence.observation)).transpose()?,
        );
        let is_fix =
            sensor.map(|sensor| description.sensor(sensor)).transpose()?.is_some_and(gives_fixes);
        let seen =
            self.advance(witness, step, evidence.filter(|_| is_fix), &mut to.jury.witness[0])?;
        to.jury.standings.clone_from(&from.jury.standings);
        to.jury.odds = from.jury.odds;
        let is_aside = sensor.is_some_and(|sensor| from.jury.standings[sensor].is_aside);
        let mut report = self.advance(from, step, evidence.filter(|_| !is_aside), to)?;
        let Some((sensor, evidence)) = sensor.zip(evidence) else { return Ok(report) };

        if is_aside {
            let foreseen =
                self.stepper.foresee((self.model, description), evidence, &mut to.estimate)?;
            let standing = &mut to.jury.standings[sensor];
            if !standing.hear(&Report {
                outlier: foreseen.worst_residual() > crate::filter::report::OUTLIER,
                ..foreseen
            }) {
                standing.agrees_since = self.time;
            }
            standing.is_aside = self.time - standing.agrees_since
                < PROBATION * f64::from(1 << standing.offences.clamp(1, 16)) / 2.0;
            return Ok(Report::unused(sensor, Outcome::Skipped));
        }
        if !is_fix {
            to.jury.standings[sensor].hear(&report);
            return Ok(report);
        }
        // While it tries headings, a belief pays for the wrong ones that an aid is about to rule out.
        if from.headings.is_open {
            return Ok(report);
        }
        let lead =
            (seen.log_likelihood - report.log_likelihood).clamp(-MOST_EVIDENCE, MOST_EVIDENCE);
        let odds = &mut to.jury.odds;
        *odds = [(odds[0] + lead - CHANCE).max(0.0), (odds[1] - lead - CHANCE).max(0.0)];
        if let Some(suspect) = to.jury.suspect(description).filter(|_| to.jury.odds[0] > DECISIVE) {
            let mut jury = core::mem::take(&mut to.jury);
            to.restore(&jury.witness[0]);
            let standing = &mut jury.standings[suspect];
            (standing.is_aside, standing.offences, standing.agrees_since) =
                (true, standing.offences.saturating_add(1), self.time);
            (jury.odds, report) =
                ([0.0; 2], Report { conflict: Some(Conflict::SetAside(suspect)), ..seen });
            to.jury = jury;
        } else if to.jury.odds[1] > DECISIVE {
            // The aids have proved themselves, and only what they do from here is in question.
            to.recall_witness();
        }
        Ok(report)
    }
}
