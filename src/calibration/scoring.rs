//! Fits the unknowns together, and keeps only those that the logs ask for.
//!
//! The fit is Fisher's scoring on the innovations (Gupta and Mehra, 1974). The evidence for an unknown is the ratio of its
//! prior to its posterior at its usual value (Dickey, 1971), with the posterior taken as normal.

use motes_core::error::Result;
use motes_core::math::ln;
use motes_core::math::robust::weight;
use motes_core::nalgebra::{DMatrix, DVector};
use motes_models::equations::ModelBuilder;

use super::CONVINCING;
use super::evidence::{Pass, Residuals, Trial};
use super::unknowns::{Form, Unknown, stated};

/// In standard deviations of the prior: the step of a finite difference, and the longest step of the fit.
// A short nudge seldom tips a gate or a choice of heading, whose leap would pass for a slope.
const NUDGE: f64 = 3e-5;
const STRIDE: f64 = 1.0;
/// No slope moves a residual by this much in one nudge.
const LEAP: f64 = 300.0 * NUDGE;
/// The fit ends once a step gains less than this in log-likelihood, for each residual that says something new.
const SETTLED: f64 = 0.2;

pub(super) struct Posterior {
    pub(super) unknowns: Vec<Unknown>,
    pub(super) residuals: Residuals,
    /// What the logs say of the unknowns' shifts, as an inverse covariance.
    information: DMatrix<f64>,
}

pub(super) fn residuals(
    trial: &Trial,
    unknowns: &[Unknown],
    pass: Pass,
) -> Result<Option<Residuals>> {
    let (mut builder, mut inputs) =
        (trial.setup.builder.clone(), std::borrow::Cow::Borrowed(&trial.inputs));
    for unknown in unknowns.iter().filter(|own| own.acts()) {
        match unknown.form {
            Form::Delay(log) => {
                inputs.to_mut().logs[log].shift((unknown.value() * 1e9).round() as i64)
            }
            Form::Excess => {
                let scaled = |builder: ModelBuilder, (key, text)| {
                    builder.set(key, format!("{} * ({text})", unknown.text(14)))
                };
                builder = stated(trial, &unknown.key).into_iter().fold(builder, scaled);
            }
            _ => builder = builder.set(&unknown.key, unknown.text(14)),
        }
    }
    trial.gaussian(builder, &inputs, pass)
}

fn leaps(from: &Residuals, to: &Residuals) -> bool {
    let differ = |(from, to): (&Vec<[f64; 2]>, &Vec<[f64; 2]>)| {
        from.len() != to.len()
            || from.iter().zip(to).any(|(from, to)| (from[0] - to[0]).abs() > LEAP)
    };
    from.channels.iter().zip(&to.channels).any(differ)
}

fn inverse(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let size = matrix.nrows();
    matrix.cholesky().map_or_else(|| DMatrix::identity(size, size), |factor| factor.inverse())
}

impl Posterior {
    pub(super) fn of_nothing(residuals: Residuals) -> Self {
        Self { unknowns: Vec::new(), residuals, information: DMatrix::zeros(0, 0) }
    }

    /// None if the filter fails where it starts.
    pub(super) fn new(
        trial: &Trial,
        unknowns: Vec<Unknown>,
        pass: Pass,
        steps: usize,
    ) -> Result<Option<Self>> {
        let Some(first) = residuals(trial, &unknowns, pass)? else { return Ok(None) };
        let size = unknowns.len();
        let mut own = Self { unknowns, residuals: first, information: DMatrix::zeros(size, size) };
        for _ in 0..if size > 0 { steps } else { 0 } {
            if own.improve(trial, pass)? < SETTLED * own.residuals.redundancy() {
                break;
            }
        }
        Ok(Some(own))
    }

    fn shifts(&self) -> DVector<f64> {
        DVector::from_vec(self.unknowns.iter().map(|own| own.shift).collect())
    }

    fn moved(&self, step: &dyn Fn(usize) -> f64) -> Vec<Unknown> {
        let moved = |(index, own): (usize, &Unknown)| Unknown {
            shift: (own.shift + step(index)).max(own.reach()[0]).min(own.reach()[1]),
            ..own.clone()
        };
        self.unknowns.iter().enumerate().map(moved).collect()
    }

    /// Takes one step, and returns what it gained.
    fn improve(&mut self, trial: &Trial, pass: Pass) -> Result<f64> {
        let size = self.unknowns.len();
        // If a nudge does tip something, one the other way seldom does too.
        let nudge = |own: usize| {
            let by = |length: f64| {
                Ok(residuals(trial, &self.moved(&|index| length * f64::from(index == own)), pass)?
                    .map(|moved| (moved, length)))
            };
            let is_at_top = self.unknowns[own].shift + NUDGE > self.unknowns[own].reach()[1];
            match if is_at_top { None } else { by(NUDGE)? } {
                Some(first) if !leaps(&self.residuals, &first.0) => Ok(Some(first)),
                _ => by(-NUDGE),
            }
        };
        let nudged = crate::parallel::map(trial.setup.filter.threads, size, &nudge)?;
        let (mut gradient, mut information) = (-self.shifts(), vec![0.0; size * size]);
        let mut slopes = vec![[0.0; 2]; size];
        for (channel, all) in self.residuals.channels.iter().enumerate() {
            for (row, &[residual, spread]) in all.iter().enumerate() {
                for (own, slope) in slopes.iter_mut().enumerate() {
                    let slope_of = |(other, length): &(Residuals, f64)| {
                        let other = other.channels[channel].get(row).filter(|other| {
                            (other[0] - residual).abs() < LEAP && (other[1] - spread).abs() < LEAP
                        })?;
                        Some([(other[0] - residual) / length, (other[1] - spread) / length])
                    };
                    let [moved, widened] =
                        nudged[own].as_ref().and_then(slope_of).unwrap_or_default();
                    gradient[own] -= weight(residual) * residual * moved + widened;
                    // The first is the slope of the miss itself, in its own standard deviations.
                    *slope = [moved + residual * widened, widened];
                }
                for (entry, sum) in information.iter_mut().enumerate() {
                    let (a, b) = (slopes[entry / size], slopes[entry % size]);
                    *sum += weight(residual) * a[0] * b[0] + 2.0 * a[1] * b[1];
                }
            }
        }
        self.information = DMatrix::from_vec(size, size, information);
        let mut curvature = &self.information + DMatrix::identity(size, size);

        for (own, unknown) in self.unknowns.iter().enumerate() {
            // One that presses on its bound stays there. Otherwise the others would step as if it could go on, and gain nothing.
            if unknown.shift == unknown.reach()[usize::from(gradient[own] > 0.0)] {
                (0..size).for_each(|other| {
                    (curvature[(own, other)], curvature[(other, own)]) = (0.0, 0.0)
                });
                (curvature[(own, own)], gradient[own]) = (1.0, 0.0);
            }
        }
        let step = inverse(curvature) * gradient;
        let height = |unknowns: &[Unknown], own: &Residuals| {
            own.log_likelihood(&self.residuals)
                - 0.5 * unknowns.iter().map(|own| own.shift * own.shift).sum::<f64>()
        };
        let (before, longest) =
            (height(&self.unknowns, &self.residuals), (STRIDE / step.amax()).min(1.0));
        for share in [1.0, 0.3, 0.1] {
            let unknowns = self.moved(&|index| share * longest * step[index]);
            let Some(own) = residuals(trial, &unknowns, pass)? else { continue };
            let gain = height(&unknowns, &own) - before;
            if gain > 0.0 {
                (self.unknowns, self.residuals) = (unknowns, own);
                return Ok(gain);
            }
        }
        Ok(0.0)
    }

    /// How unlikely its values are under their priors, as a logarithm.
    pub(super) fn surprise(&self) -> f64 {
        0.5 * self.shifts().norm_squared()
    }

    /// The most by which a stated noise has had to grow.
    pub(super) fn excess(&self) -> f64 {
        self.unknowns
            .iter()
            .filter(|own| own.form == Form::Excess)
            .map(Unknown::value)
            .fold(1.0, f64::max)
    }

    fn covariance(&self) -> DMatrix<f64> {
        let size = self.unknowns.len();
        inverse(&self.information / self.residuals.redundancy() + DMatrix::identity(size, size))
    }

    /// The places of the unknowns that go together.
    pub(super) fn groups(&self) -> Vec<Vec<usize>> {
        let (places, name): (Vec<_>, _) = ((0..self.unknowns.len()).collect(), |own: usize| {
            (&self.unknowns[own].source, self.unknowns[own].what)
        });
        places.chunk_by(|&a, &b| name(a) == name(b)).map(Vec::from).collect()
    }

    /// The logarithm of the odds that these are not at their usual values, and how all would move if they were.
    pub(super) fn evidence(&self, group: &[usize]) -> (f64, DVector<f64>) {
        let across = self.covariance().select_columns(group);
        let (own, shifts) = (across.select_rows(group), self.shifts().select_rows(group));
        let narrowing = own.clone().cholesky().map_or(0.0, |factor| {
            (0..group.len()).map(|own| ln(factor.l_dirty()[(own, own)])).sum()
        });
        let pull = inverse(own) * &shifts;
        (0.5 * shifts.dot(&pull) + narrowing, -(across * pull))
    }

    /// Drops the unknowns that the logs do not ask for, the weakest first, since each may have stood in for another.
    /// Returns whether there were any.
    pub(super) fn prune(&mut self) -> bool {
        let count = self.unknowns.len();
        loop {
            let optional =
                self.groups().into_iter().filter(|group| !self.unknowns[group[0]].is_needed());
            let judged = optional.map(|group| (self.evidence(&group), group));
            let weakest =
                judged.min_by(|a, b| a.0.0.total_cmp(&b.0.0)).filter(|own| own.0.0 < CONVINCING);
            let Some(((_, step), group)) = weakest else { return self.unknowns.len() < count };
            let kept: Vec<_> =
                (0..self.unknowns.len()).filter(|own| !group.contains(own)).collect();
            let moved = self.moved(&|index| step[index]);
            self.unknowns = kept.iter().map(|&own| moved[own].clone()).collect();
            self.information = self.information.select_columns(&kept).select_rows(&kept);
        }
    }

    /// Moves each noise from its likeliest value to the one that gives its mean variance, so that the band allows for
    /// the doubt about it. No more than a doubling is added, since the prior alone would say far more.
    pub(super) fn allow_for_doubt(&mut self) {
        let covariance = self.covariance();
        for (index, own) in
            self.unknowns.iter_mut().enumerate().filter(|own| own.1.form == Form::Noise)
        {
            own.shift += (covariance[(index, index)] * own.sd).min(ln(2.0) / own.sd);
        }
    }
}
