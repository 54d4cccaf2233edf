//! Online smoothing from each particle's own recent past.
//!
//! Later readings decide which particles survive, so the ancestors of the survivors are a better
//! estimate of the past than the cloud of that time was. Kitagawa (1996), "Monte Carlo filter and
//! smoother for non-Gaussian nonlinear state space models".

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use super::smoother::Progress;
use crate::cloud::{Cloud, Estimate, Moments};
use crate::error::{Result, require};
use crate::filter::{FilterBuilder, Outcome, ParticleFilter, Report, Stage};
use crate::model::{Model, Step};

/// A particle filter that can also estimate the state up to `lag` steps ago, in fixed memory.
///
/// Few particles have descendants after many resamplings, so keep the lag near the time that a
/// reading takes to be forgotten.
pub struct FixedLag<M: Model> {
    filter: ParticleFilter<M>,
    /// Newest first: the cloud before each step, and its particles' parents in the cloud before that.
    past: Vec<(Cloud, Vec<u32>)>,
    /// How many of those hold a cloud, and how many lead to the present one.
    filled: usize,
    linked: usize,
    ancestors: Vec<u32>,
    gathered: Cloud,
    moments: Moments,
    estimate: Estimate,
}

impl<M: Model> fmt::Debug for FixedLag<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FixedLag").field("filter", &self.filter).finish_non_exhaustive()
    }
}

impl<M: Model> FixedLag<M> {
    /// Keeps `lag` copies of the cloud.
    ///
    /// # Errors
    /// The filter cannot be built, the lag is not from 1 to 10,000, or memory is short.
    pub fn new(mut filter: FilterBuilder<M>, lag: usize) -> Result<Self> {
        filter.settings.sample_all();
        Self::around(filter.build()?, lag)
    }

    pub(super) fn around(mut filter: ParticleFilter<M>, lag: usize) -> Result<Self> {
        require((1..=10_000).contains(&lag), "the lag", "from 1 to 10,000")?;
        require(
            !filter.model().description().maps,
            "a model for the fixed-lag smoother",
            "one that maps no landmarks",
        )?;
        filter.mark_lineage();
        let (size, count) = (filter.components().len(), filter.cloud().len());
        // One more, for a step that may yet fail.
        let past = (0..=lag)
            .map(|_| Ok((Cloud::with_capacity(size, count)?, vec![0; count])))
            .collect::<Result<_>>()?;
        let (gathered, moments) = (
            Cloud::with_capacity(size, count)?,
            Moments::new(size)?.with_quantiles(&filter.asked().quantiles),
        );
        let estimate = Estimate::of(filter.components());
        Ok(Self {
            filter,
            past,
            filled: 0,
            linked: 0,
            ancestors: vec![0; count],
            gathered,
            moments,
            estimate,
        })
    }

    /// As [`ParticleFilter::predict`].
    ///
    /// # Errors
    /// As there.
    pub fn predict(&mut self, dt: f64, input: &M::Input) -> Result<()> {
        if dt == 0.0 {
            Ok(())
        } else {
            self.advance(&Step::new(self.filter.time() + dt, dt, input))
        }
    }

    fn advance(&mut self, step: &Step<M::Input>) -> Result<()> {
        let lag = self.past.len() - 1;
        let (cloud, parents) = &mut self.past[lag];
        cloud.clone_from(self.filter.cloud());
        parents[..cloud.len()].copy_from_slice(self.filter.lineage());
        self.filter.mark_lineage();
        if let Err(error) = self.filter.advance(Some(step), None) {
            self.filter.set_lineage(parents);
            return Err(error);
        }
        self.past.rotate_right(1);
        (self.filled, self.linked) = (lag.min(self.filled + 1), lag.min(self.linked + 1));
        Ok(())
    }

    /// As [`ParticleFilter::update`].
    ///
    /// # Errors
    /// As there.
    pub fn update(&mut self, observation: &M::Observation) -> Result<Report> {
        let report = self.filter.update(observation)?;
        if matches!(report.outcome, Outcome::Located | Outcome::Recovered) {
            self.linked = 0;
        }
        Ok(report)
    }

    /// The state this many steps ago, given all readings so far. None beyond the lag or the start.
    pub fn estimate(&mut self, steps_ago: usize) -> Option<&Estimate> {
        let Some(back) = steps_ago.checked_sub(1) else { return Some(self.filter.estimate()) };
        let mut cloud = &self.past[..self.filled].get(back)?.0;
        if back < self.linked {
            let ancestors = &mut self.ancestors[..self.filter.cloud().len()];
            ancestors.copy_from_slice(self.filter.lineage());
            for (_, parents) in &self.past[..back] {
                ancestors.iter_mut().for_each(|particle| *particle = parents[*particle as usize]);
            }
            self.gathered.choose_from(cloud, ancestors, Some(self.filter.cloud())).ok()?;
            cloud = &self.gathered;
        }
        self.moments.of_cloud(cloud, self.filter.components(), &mut self.estimate);
        Some(&self.estimate)
    }

    /// The filter inside.
    pub fn filter(&self) -> &ParticleFilter<M> {
        &self.filter
    }

    pub(super) fn over(
        mut self,
        stages: &[Stage<M::Input, M::Observation>],
        progress: Progress,
    ) -> Result<Vec<Estimate>> {
        let (lag, mut estimates) = (self.past.len() - 1, Vec::new());
        for (index, stage) in stages.iter().enumerate() {
            progress(index as f64 / stages.len() as f64)?;
            stage.widening.map(|widening| self.filter.widen(widening)).transpose()?;
            stage.step().map(|step| self.advance(&step)).transpose()?;
            stage
                .observations
                .iter()
                .try_for_each(|observation| self.update(observation).map(drop))?;
            estimates.extend(self.estimate(lag).cloned());
        }
        for steps_ago in (0..lag).rev() {
            estimates.extend(self.estimate(steps_ago).cloned());
        }
        Ok(estimates)
    }
}
