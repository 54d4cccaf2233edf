//! Finds another filter for a series whose particles collapse, or are too few for its state.

use motes_core::error::{Error, Result};
use motes_core::health::{FindingKind, Verdict};
use motes_logs::output::{Run, brief};

use super::search::Settled;
use super::{CONVINCING, Change, Trial};
use crate::replay::Driver;
use crate::scenario::ScenarioTracker;

/// The most components that the usual particles can be counted on to follow.
const HANDFUL: usize = 6;
/// Particles are too few while ten times as many raise the log-likelihood by more than this.
const SETTLED: f64 = 1.0;
/// The most steps of one component of one particle in a trial.
const BUDGET: f64 = 3e9;
const MOST_PARTICLES: usize = 1_000_000;

/// How a filter did.
#[derive(Clone, Copy)]
struct Outcome {
    log_likelihood: f64,
    has_failed: bool,
}

impl Outcome {
    fn of(tracker: &ScenarioTracker) -> Self {
        let health = tracker.tracker.health();
        let has_collapsed = health.verdict != Verdict::Ok
            && health.findings.iter().any(|finding| finding.kind == FindingKind::Collapse);
        Self { log_likelihood: tracker.tracker.log_likelihood(), has_failed: has_collapsed }
    }

    /// One that has failed leaves readings out, so its likelihood says little.
    fn beats(self, other: Self, lead: f64) -> bool {
        (other.has_failed, self.log_likelihood - lead) > (self.has_failed, other.log_likelihood)
    }
}

type Settings = Vec<(String, String)>;

fn attempt(given: &Trial, settings: &Settings, run: &Run) -> Result<Option<Outcome>> {
    let Ok(trial) = given.with(settings) else { return Ok(None) };
    let driver = Driver { setup: &trial.setup, inputs: &trial.inputs, rate: None };
    let mut observer = |_, _: &mut ScenarioTracker| run.tell("trying another filter", 0.0);
    match driver.run(trial.setup.tracker_builder(trial.setup.filter.threads), 0, &mut observer) {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        done => Ok(done.ok().map(|done| Outcome::of(&done.0))),
    }
}

/// `tracker` is the scenario's own, at the end of the logs.
pub(super) fn settle(given: &Trial, tracker: &ScenarioTracker, run: &Run) -> Result<Settled> {
    let (filter, plain) = (&given.setup.filter, Outcome::of(tracker));
    let sampled = (0..filter.description.dimension())
        .filter(|&component| !filter.description.is_marginalised(component))
        .count();
    if !given.setup.is_an_open_series() || !plain.has_failed && sampled <= HANDFUL {
        return Ok(Settled::default());
    }
    let setting = |key: &str, value: String| (format!("filter.{key}"), value);
    let usual = filter.builder.settings.particles;
    let most = ((BUDGET / (given.inputs.rows_of(0) * filter.description.dimension()) as f64)
        as usize)
        .min(MOST_PARTICLES);
    let cloud = |particles: usize, is_jittered: bool| -> Settings {
        let bandwidth =
            motes_core::filter::Settings { particles, ..filter.builder.settings.clone() }
                .silverman(&filter.description);
        let jitter = is_jittered.then(|| setting("regularisation", brief(bandwidth, 2)));
        [setting("particles", particles.to_string())].into_iter().chain(jitter).collect()
    };
    // Jitter blurs the posterior, and a Kalman filter takes it for a Gaussian, so each has to be clearly better.
    let clouds = [(cloud(10 * usual, false), -SETTLED), (cloud(10 * usual, true), SETTLED)];
    let clouds =
        clouds.into_iter().take(1 + usize::from(plain.has_failed)).filter(|_| 10 * usual <= most);
    let (mut best, mut chosen) = (plain, Settings::new());
    for (settings, lead) in
        clouds.chain([(vec![setting("method", "\"unscented\"".into())], 2.0 * CONVINCING)])
    {
        if let Some(outcome) =
            attempt(given, &settings, run)?.filter(|outcome| outcome.beats(best, lead))
        {
            (best, chosen) = (outcome, settings);
        }
    }
    // With many components, the error of a log-likelihood falls only about as the root of the particles.
    let gain = best.log_likelihood - plain.log_likelihood;
    if chosen == cloud(10 * usual, false) && !plain.has_failed {
        chosen = match gain > SETTLED {
            true => cloud(
                (((10 * usual) as f64 * (gain / SETTLED).powi(2)) as usize)
                    .min(most)
                    .next_multiple_of(1000),
                false,
            ),
            false => Settings::new(),
        };
    }
    // Jitter's own error adds up over the log, and no likelihood shows it.
    if chosen == cloud(10 * usual, true) {
        chosen = cloud((50 * usual).min(most), true);
    }
    if chosen.is_empty() || best.has_failed {
        return Ok(Settled::default());
    }
    let change = Change {
        source: "motion".into(),
        kind: FindingKind::Collapse,
        what: "the usual particles cannot carry this state, so another filter is used".into(),
        settings: chosen,
        line: None,
        evidence: Some((best.log_likelihood - plain.log_likelihood).min(f64::MAX))
            .filter(|odds| *odds > 0.0),
    };
    Ok((Some(given.with(&change.settings)?), vec![change]))
}
