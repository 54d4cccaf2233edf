//! Logs whose `time_offset` is an unknown parameter, for fitting.

use motes_core::error::{Error, Result};
use motes_core::model::Kind;
use motes_core::sampling::quantile;

use super::inputs::Inputs;
use crate::scenario::Setup;

/// Each port with an unknown offset, and that parameter's place among the unknown ones.
pub(crate) struct Offsets(Vec<(usize, usize)>);

impl Offsets {
    pub(crate) fn of(setup: &Setup) -> Self {
        let parameters = || {
            setup.model.components().iter().filter(|component| component.kind() == Kind::Parameter)
        };
        let find = |(index, port): (usize, &crate::scenario::Port)| {
            let name = port.spec.unknown_offset.as_deref()?;
            Some((index, parameters().position(|parameter| parameter.name() == name)?))
        };
        Self(setup.ports.iter().enumerate().filter_map(find).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A filter takes its rows in one order, so it cannot estimate when they were made.
    pub(crate) fn refuse(&self, setup: &Setup) -> Result<()> {
        let Some(&(port, _)) = self.0.first() else { return Ok(()) };
        let key = format!("{}.time_offset", setup.ports[port].spec.key);
        Err(Error::model(
            &key,
            None,
            "only `fit` can estimate a `time_offset`: run that, and then use its fitted.toml",
        ))
    }

    /// Leaves out the rows that a plausible offset would move outside the other logs, so that every offset
    /// is judged on the same rows. Returns the parameters' medians under their prior.
    pub(crate) fn trim(&self, setup: &Setup, inputs: &mut Inputs) -> Result<Vec<f64>> {
        let prior = &setup.model.0.prior;
        let mut generator = motes_core::random::Generator::new(0);
        let mut draw =
            |_| prior.values(&(0..prior.draws).map(|_| generator.normal()).collect::<Vec<_>>());
        let draws: Vec<_> = (0..if self.is_empty() { 0 } else { 2000 }).map(&mut draw).collect();
        let is_fixed = |port: &usize| self.0.iter().all(|offset| offset.0 != *port);
        let spans = (0..inputs.logs.len()).filter(is_fixed).map(|port| inputs.logs[port].span());
        let (first, last) =
            spans.reduce(|all, span| (all.0.min(span.0), all.1.max(span.1))).unwrap_or(inputs.span);
        let first = inputs.start.unwrap_or(first);
        for &(port, parameter) in &self.0 {
            let values: Vec<_> = draws.iter().map(|draw| draw[parameter]).collect();
            let [least, most] = [0.002, 0.998].map(|share| (quantile(&values, share) * 1e9) as i64);
            if !inputs.logs[port].trim(first.saturating_sub(least)..=last.saturating_sub(most)) {
                let key = format!("{}.time_offset", setup.ports[port].spec.key);
                return Err(Error::model(
                    &key,
                    None,
                    "this offset's prior is wider than the logs are long",
                ));
            }
            inputs.start = Some(first);
        }
        Ok(prior.values(&vec![0.0; prior.draws]))
    }

    /// The logs with their stamps moved by these values of the unknown parameters.
    pub(crate) fn apply(&self, inputs: &Inputs, values: &[f64]) -> Inputs {
        let mut inputs = inputs.clone();
        for &(port, parameter) in &self.0 {
            inputs.logs[port].shift((values[parameter] * 1e9).round() as i64);
        }
        inputs
    }
}
