//! What to fit, and how.

use motes_core::error::{Count, Error, Result, require};
use motes_core::filter::{Recording, Settings};
use motes_core::model::Model;
use motes_models::equations::{EquationModel, Prior};

use super::likelihood::{Likelihood, Retime};
use super::{Batch, Posterior, chains};

pub(crate) const CHAINS: Count = Count { least: 1, most: 256, usual: 4 };
pub(crate) const DRAWS: Count = Count { least: 8, most: 10_000_000, usual: 4000 };

/// A way to find the posterior.
///
/// ```
/// # let base = motes::EquationModel::builder().set("initial.x", 0).set("motion.equations", "x = x");
/// # let gauge = base.set("sensors.gauge.equations", "y ~ normal(x + bias, 1)");
/// # let model = |values: &[f64]| gauge.clone().set("parameters.bias", values[0]).build();
/// # let mut log = motes::Recording::new(0.0);
/// # log.update(model(&[0.0])?.scan("gauge", &[2.0])?);
/// # let fit = motes::fit::Fit::new(&[("bias", "normal(0, 1)")], model)?;
/// let posterior = fit.method(motes::fit::Method::Quick).run(&[log])?;
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Sequential Monte Carlo: tempers a population from the priors, and weighs it by an exact or an unbiased likelihood.
    Smc,
    /// Finds the mode and its curvature, then corrects that Gaussian by importance sampling. It uses the
    /// unscented likelihood if that agrees with the particle one, and else particles on common random numbers.
    Quick,
    /// Particle marginal Metropolis-Hastings: exact for any model, and slow.
    Pmmh,
    /// Particle Gibbs with ancestor sampling: exact, for a model with a transition density.
    Gibbs,
}

/// Takes the name of a phase and the share of it that is done, and returns false to stop.
pub(crate) type Progress<'a> = &'a (dyn Fn(&str, f64) -> bool + Sync);

type Direct<'a> = &'a (dyn Fn(&[f64]) -> Result<f64> + Sync);
type Build<'a, M> = Box<dyn Fn(&[f64]) -> Result<M> + Sync + 'a>;

/// A fit of unknown parameters. The [module](crate::fit) has an example.
///
/// ```
/// # let base = motes::EquationModel::builder().set("initial.x", 0).set("motion.equations", "x = x");
/// let gauge = base.set("sensors.gauge.equations", "y ~ normal(x + bias, 1)");
/// let model = |values: &[f64]| gauge.clone().set("parameters.bias", values[0]).build();
/// let mut log = motes::Recording::new(0.0);
/// log.update(model(&[0.0])?.scan("gauge", &[2.0])?);
/// let fit = motes::fit::Fit::new(&[("bias", "normal(0, 1)")], model)?;
/// assert!(fit.seed(1).run(&[log])?.converged);
/// # Ok::<(), motes::Error>(())
/// ```
#[must_use]
pub struct Fit<'a, M> {
    pub(super) names: Vec<String>,
    pub(super) prior: Prior,
    pub(super) build: Build<'a, M>,
    /// The particle filter's settings, but for its size and seed.
    pub(crate) settings: Settings,
    method: Option<Method>,
    pub(super) chains: usize,
    pub(super) draws: usize,
    pub(super) particles: Option<usize>,
    pub(super) threads: usize,
    pub(super) progress: Progress<'a>,
    /// The parameters' noise where the search for the mode begins, if not at zero.
    pub(crate) start: Option<Vec<f64>>,
    /// A log-likelihood that takes the place of any filter's, with the work in it as so many steps.
    pub(crate) direct: Option<(Direct<'a>, usize)>,
    /// The exact likelihoods of many points at once, where the model allows that.
    pub(crate) batch: Option<&'a Batch<'a>>,
}

impl<'a, M: Model> Fit<'a, M> {
    /// `priors` pairs each name with a distribution in the equation language, such as `"uniform(0, 5)"`.
    /// `model` makes the model for values in that order.
    ///
    /// # Errors
    /// A prior has a mistake, or is no distribution.
    pub fn new(
        priors: &[(&str, &str)],
        model: impl Fn(&[f64]) -> Result<M> + Sync + 'a,
    ) -> Result<Self> {
        let mut builder =
            EquationModel::builder().set("initial._", 0).set("motion.equations", "_ = 0");
        builder.lenient = true;
        let holder = priors
            .iter()
            .fold(builder, |builder, (name, prior)| {
                builder.set(&format!("parameters.{name}"), prior)
            })
            .build()?;
        require(
            holder.components().len() == priors.len() + 1,
            "each prior",
            "a distribution, under a name of its own",
        )?;
        Self::over(&holder, Box::new(model))
    }

    /// Takes the unknown parameters of a model, with their priors.
    pub(crate) fn over(holder: &EquationModel, build: Build<'a, M>) -> Result<Self> {
        let unknown = holder
            .components()
            .iter()
            .filter(|component| component.kind() == motes_core::model::Kind::Parameter);
        let (names, prior): (Vec<String>, _) =
            (unknown.map(|component| component.name().into()).collect(), holder.0.prior.clone());
        require(
            !names.is_empty() && prior.draws > 0,
            "a fit",
            "given at least one unknown parameter",
        )?;
        Ok(Self {
            names,
            prior,
            build,
            settings: Settings::default(),
            method: None,
            chains: CHAINS.usual,
            draws: DRAWS.usual,
            particles: None,
            threads: 1,
            progress: &|_, _| true,
            start: None,
            direct: None,
            batch: None,
        })
    }

    /// By default sequential Monte Carlo, or the quick method if the logs are too long for that or particles too noisy.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// The Markov chains, and the draws kept from each; 4 and 4,000 by default.
    pub fn chains(self, chains: usize, draws: usize) -> Self {
        Self { chains, draws, ..self }
    }

    /// The particles behind each likelihood; by default enough to bring its variance near 1.
    pub fn particles(self, particles: usize) -> Self {
        Self { particles: Some(particles), ..self }
    }

    /// Fixes every random draw; 0 by default.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// The most threads to use; 1 by default. The results do not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Calls this with the name of a phase and the share of it that is done. If it returns false, the
    /// fit ends with what it has.
    pub fn progress(self, progress: &'a (dyn Fn(&str, f64) -> bool + Sync)) -> Self {
        Self { progress, ..self }
    }

    /// The parameters where the search begins, and the log-likelihood there with its standard error.
    #[cfg(feature = "scenario")]
    pub(crate) fn at_start(
        &self,
        recordings: &[Recording<M::Input, M::Observation>],
    ) -> Result<Option<(Vec<f64>, [f64; 2])>> {
        let Some(noise) = &self.start else { return Ok(None) };
        let likelihood = Likelihood::new(self, recordings, None)?;
        Ok(Some((
            self.prior.values(noise),
            likelihood.measure(noise, likelihood.particles(noise)?.0)?,
        )))
    }

    /// Fits independent logs of the same system.
    ///
    /// # Errors
    /// The model fails or explains nothing anywhere near its priors, or the method cannot serve it.
    pub fn run(&self, recordings: &[Recording<M::Input, M::Observation>]) -> Result<Posterior> {
        self.run_retimed(recordings, None)
    }

    /// By sequential Monte Carlo, if the logs allow that.
    #[cfg(feature = "scenario")]
    pub(crate) fn run_if_short(
        &self,
        recordings: &[Recording<M::Input, M::Observation>],
    ) -> Result<Option<Posterior>> {
        Likelihood::new(self, recordings, None)?.temper_if_short(false)
    }

    /// With `retime`, the logs themselves depend on the parameters.
    pub(crate) fn run_retimed(
        &self,
        recordings: &[Recording<M::Input, M::Observation>],
        retime: Option<Retime<M>>,
    ) -> Result<Posterior> {
        if retime.is_some() && self.method == Some(Method::Gibbs) {
            return Err(Error::Unsupported(
                "particle Gibbs keeps a path through fixed stamps, so it cannot fit a `time_offset`",
            ));
        }
        require(
            CHAINS.holds(self.chains) && DRAWS.holds(self.draws),
            "a fit's chains",
            "from 1 to 256, of 8 to ten million draws",
        )?;
        require(
            (1..=1024).contains(&self.threads) && self.particles != Some(0),
            "threads and particles",
            "at least 1",
        )?;
        require(!recordings.is_empty(), "a fit", "given at least one log")?;
        let mut likelihood = Likelihood::new(self, recordings, retime)?;
        if likelihood.stands_alone && self.method.is_some_and(|method| method != Method::Quick) {
            return Err(Error::Unsupported(
                "many targets, and a model that an IMU drives, are fitted by the quick method",
            ));
        }
        if matches!(self.method, None | Some(Method::Smc))
            && let Some(posterior) = likelihood.temper_if_short(self.method.is_some())?
        {
            return Ok(posterior);
        }
        let (posterior, gaussian) =
            likelihood.climb(matches!(self.method, Some(Method::Gibbs | Method::Pmmh)))?;
        let mut posterior = match self.method {
            _ if posterior.interrupted => Ok(posterior),
            Some(Method::Gibbs) => chains::gibbs(&likelihood, &gaussian, posterior),
            Some(Method::Pmmh) => chains::pmmh(&likelihood, &gaussian, posterior),
            _ => Ok(posterior),
        }?;
        // Where one Gaussian is a poor guide, the other peak may be only another point on a ridge.
        let is_distinct = posterior.converged || posterior.method != Method::Quick;
        likelihood
            .rival
            .iter()
            .filter(|_| is_distinct)
            .for_each(|noise| posterior.note_rival(&self.prior.values(noise)));
        Ok(posterior)
    }
}
