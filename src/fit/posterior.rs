//! What a fit found, and how far to trust it.

use motes_core::sampling::{diagnose, moments, quantile};

use super::{Fit, Method};

/// The posterior of one parameter.
///
/// ```
/// # let base = motes::EquationModel::builder().set("initial.x", 0).set("motion.equations", "x = x");
/// # let gauge = base.set("sensors.gauge.equations", "y ~ normal(x + bias, 1)");
/// # let model = |values: &[f64]| gauge.clone().set("parameters.bias", values[0]).build();
/// # let mut log = motes::Recording::new(0.0);
/// # log.update(model(&[0.0])?.scan("gauge", &[2.0])?);
/// # let fit = motes::fit::Fit::new(&[("bias", "normal(0, 1)")], model)?;
/// let bias = &fit.run(&[log])?.parameters[0];
/// assert!(bias.interval[0] < bias.mean && bias.mean < bias.interval[1]);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
    /// The central interval that holds 95% of it.
    pub interval: [f64; 2],
    /// The effective number of draws.
    pub ess: f64,
    /// Rank-normalised split R-hat, for the methods that run chains.
    pub r_hat: Option<f64>,
    /// False if the log says little that the prior did not.
    pub determined: bool,
    /// Its draws in each chain; a method with no chains has one list.
    pub draws: Vec<Vec<f64>>,
}

/// The result of a [`Fit`].
///
/// ```
/// # let base = motes::EquationModel::builder().set("initial.x", 0).set("motion.equations", "x = x");
/// # let gauge = base.set("sensors.gauge.equations", "y ~ normal(x + bias, 1)");
/// # let model = |values: &[f64]| gauge.clone().set("parameters.bias", values[0]).build();
/// # let mut log = motes::Recording::new(0.0);
/// # log.update(model(&[0.0])?.scan("gauge", &[2.0])?);
/// # let fit = motes::fit::Fit::new(&[("bias", "normal(0, 1)")], model)?;
/// let posterior = fit.run(&[log])?;
/// assert!(posterior.converged && posterior.parameters.len() == 1);
/// # Ok::<(), motes::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Posterior {
    /// The method that gave these figures.
    pub method: Method,
    /// The particles behind each likelihood; none if it was a Kalman filter's.
    pub particles: Option<usize>,
    /// In the order of the priors.
    pub parameters: Vec<Parameter>,
    /// The log-likelihood at the mode.
    pub log_likelihood: f64,
    /// Its Monte Carlo standard error, which is 0 for the unscented likelihood.
    pub log_likelihood_se: f64,
    /// The logarithm of the logs' probability under the priors, by which models are compared, and its standard error. Chains give none.
    pub log_evidence: Option<[f64; 2]>,
    /// Whether its likelihood was exact or unbiased, and no Gaussian approximation.
    pub is_exact: bool,
    /// Whether the method's own checks passed.
    pub converged: bool,
    /// The shape of the importance weights' tail. Past 0.7 they cannot be trusted.
    pub pareto_k: Option<f64>,
    /// Whether the fit was stopped early.
    pub interrupted: bool,
    /// Reasons for doubt, in plain words.
    pub notes: Vec<String>,
}

impl Posterior {
    /// `chains` hold draws of the parameters' noise.
    pub(super) fn new<M>(fit: &Fit<M>, method: Method, chains: Vec<Vec<Vec<f64>>>) -> Self {
        let chains: Vec<Vec<_>> = chains
            .iter()
            .map(|chain| chain.iter().map(|noise| fit.prior.values(noise)).collect())
            .collect();
        let mut generator = motes_core::random::Generator::new(0);
        let before: Vec<_> = (0..4000)
            .map(|_| {
                fit.prior
                    .values(&(0..fit.prior.draws).map(|_| generator.normal()).collect::<Vec<_>>())
            })
            .collect();
        let mut posterior = Self {
            method,
            particles: None,
            parameters: Vec::new(),
            log_likelihood: f64::NAN,
            log_likelihood_se: f64::NAN,
            log_evidence: None,
            is_exact: true,
            converged: true,
            pareto_k: None,
            interrupted: false,
            notes: Vec::new(),
        };
        for (index, name) in fit.names.iter().enumerate() {
            let draws: Vec<Vec<f64>> = chains
                .iter()
                .map(|chain| chain.iter().map(|values| values[index]).collect())
                .collect();
            let (all, prior): (_, Vec<_>) =
                (draws.concat(), before.iter().map(|values| values[index]).collect());
            let ((mean, variance), [low, first, third, high]) =
                (moments(&all), [0.025, 0.25, 0.75, 0.975].map(|share| quantile(&all, share)));
            // The middle half of the posterior holds half of a prior that it equals.
            let determined = (prior.iter().filter(|value| (first..=third).contains(value)).count()
                as f64)
                < 0.4 * prior.len() as f64;
            let diagnostics =
                matches!(method, Method::Pmmh | Method::Gibbs).then(|| diagnose(&draws).ok());
            if diagnostics.is_some_and(|diagnostics| {
                !diagnostics.is_some_and(|diagnostics| diagnostics.converged())
            }) {
                posterior.converged = false;
                posterior.notes.insert(0, format!("not converged: `{name}` needs R-hat under 1.01 and 400 effective draws, in its tails too; run longer chains"));
            }
            if !determined {
                posterior.notes.push(format!(
                    "the log hardly determines `{name}`: its posterior is nearly its prior"
                ));
            }
            let (ess, r_hat) = diagnostics
                .flatten()
                .map_or((0.0, None), |diagnostics| (diagnostics.bulk_ess, Some(diagnostics.r_hat)));
            posterior.parameters.push(Parameter {
                name: name.clone(),
                mean,
                sd: variance.sqrt(),
                interval: [low, high],
                ess,
                r_hat,
                determined,
                draws,
            });
        }
        posterior.note_ridges();
        posterior
    }

    fn note_ridges(&mut self) {
        for (index, a) in self.parameters.iter().enumerate() {
            for b in &self.parameters[..index] {
                let products: Vec<_> = a
                    .draws
                    .iter()
                    .flatten()
                    .zip(b.draws.iter().flatten())
                    .map(|(x, y)| (x - a.mean) * (y - b.mean) / (a.sd * b.sd))
                    .collect();
                if let correlation @ 0.97.. = moments(&products).0.abs() {
                    self.notes.push(format!("the log determines `{}` and `{}` only together (correlation {correlation:.2}); fix one of them", b.name, a.name));
                }
            }
        }
    }

    /// Says so if the draws never reach another peak, which has these values.
    pub(super) fn note_rival(&mut self, values: &[f64]) {
        let is_beyond = |(parameter, value): &(&Parameter, &f64)| {
            let draws = || parameter.draws.iter().flatten();
            draws().all(|draw| draw < value) || draws().all(|draw| draw > value)
        };
        if let Some((Parameter { name, .. }, value)) =
            self.parameters.iter().zip(values).find(is_beyond)
        {
            self.converged = false;
            let rounded = format!("{value:.2e}").parse().unwrap_or(*value);
            let note = format!(
                "not converged: the posterior has a second peak about as likely, with `{name}` near {rounded}, and these figures leave it out; narrow the prior to the peak that you mean"
            );
            self.notes.insert(0, note);
        }
    }

    pub(super) fn cut_short(mut self, what: &str) -> Self {
        self.notes.insert(0, format!("interrupted: {what}"));
        Self { converged: false, interrupted: true, ..self }
    }
}
