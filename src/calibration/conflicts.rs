//! Leaves out a sensor that nothing has mended, if the others are predicted better without it.

use motes_core::error::Result;
use motes_core::health::{Fault, FindingKind};

use super::evidence::{Pass, Residuals, Trial};
use super::search::GROSS;
use super::{CONVINCING, Change};

/// The sensors that the filter set aside, or that are far from their predictions. Another has to be left to locate the body.
pub(super) fn suspects(trial: &Trial, residuals: &Residuals) -> Vec<usize> {
    let sensors = trial.setup.model.sensors();
    let is_suspect = |&sensor: &usize| {
        let (name, port) = (&sensors[sensor].name, &trial.setup.ports[sensor]);
        let was_set_aside = residuals.damage.iter().any(|finding| {
            finding.sensor.as_ref() == Some(name) && Fault::SetAside.is_behind(finding)
        });
        let is_far = residuals.fits().any(|fit| fit.sensor == sensor && fit.square > GROSS);
        let is_spare = (0..sensors.len())
            .any(|other| other != sensor && sensors[other].locates && residuals.count(other) > 0.0);
        (was_set_aside || is_far)
            && is_spare
            && !trial.setup.document.section(&port.spec.key).has("use")
    };
    (0..sensors.len()).filter(is_suspect).collect()
}

/// None unless there is just one without which the others agree. Two that only contradict each other both stay.
pub(super) fn leave_out(
    trial: &Trial,
    residuals: &Residuals,
    pass: Pass,
) -> Result<Option<(Trial, Change)>> {
    let mut found = Vec::new();
    for sensor in suspects(trial, residuals) {
        let port = &trial.setup.ports[sensor];
        let settings = vec![(format!("{}.use", port.spec.key), "false".to_owned())];
        let Ok(without) = trial.with(&settings) else { continue };
        let (Some(rest), before) = (without.own(pass)?, residuals.without(sensor)) else {
            continue;
        };
        let odds = rest.log_likelihood(&before) - before.log_likelihood(&before);
        if odds / rest.redundancy() > CONVINCING && rest.misfit() < GROSS {
            let what = format!(
                "{} makes the other readings harder to predict, and is left out",
                port.name
            );
            found.push((
                without,
                Change {
                    source: port.name.clone(),
                    kind: FindingKind::Idle,
                    what,
                    settings,
                    line: None,
                    evidence: Some(odds),
                },
            ));
        }
    }
    Ok(found.pop().filter(|_| found.is_empty()))
}
