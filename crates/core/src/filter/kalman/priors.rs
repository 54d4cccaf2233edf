//! Lets the data overrule the default prior of a bias.
//!
//! That prior has a wide, light component. A bias hardly changes, so the belief under the wide one follows exactly from
//! that under the narrow one: it is an update by a reading of zero with a negative variance, which takes the narrow prior
//! back. The same algebra gives the odds between the two (Dickey, 1971).

use crate::cloud::Estimate;
use crate::math::ln;
use crate::model::groups::plus;
use crate::model::{Description, MAX_COMPONENTS};

/// The wide component is this many times as wide, and has this share of the weight.
const WIDER: f64 = 10.0;
const WEIGHT: f64 = 0.02;
/// Until the data have narrowed a bias's variance to this share, they are not known to be about it.
const NARROWED: f64 = 0.8;

/// `widened` has a bit for each bias that has been widened already.
pub(super) fn overrule(description: &Description, widened: &mut u64, estimate: &mut Estimate) {
    let (size, biases) =
        (estimate.mean.len(), description.inertial.iter().flat_map(|states| &states.open_biases));
    for (place, &(component, sd)) in biases.enumerate() {
        let (mean, variance) =
            (estimate.mean[component], estimate.covariance[component * (size + 1)]);
        if *widened >> place & 1 == 1 || variance > NARROWED * sd * sd || mean.abs() < sd {
            continue;
        }
        let taken = sd * sd / (1.0 - 1.0 / (WIDER * WIDER));
        let left = taken - variance;
        let (lead, narrowing) = (0.5 * mean * mean / left + ln(WEIGHT / WIDER), taken / left);
        // A logarithm is less than its argument, which nearly always spares taking it.
        if lead + 0.5 * narrowing < 0.0 || lead + 0.5 * ln(narrowing) < 0.0 {
            continue;
        }
        let [mut across, mut correction] = [[0.0; MAX_COMPONENTS]; 2];
        across[..size].copy_from_slice(&estimate.covariance[component * size..][..size]);
        for (row, entries) in estimate.covariance.chunks_exact_mut(size).enumerate() {
            correction[row] = across[row] * mean / left;
            entries
                .iter_mut()
                .zip(across)
                .for_each(|(entry, other)| *entry += across[row] * other / left);
        }
        plus(&description.components, &mut estimate.mean, &correction);
        *widened |= 1 << place;
    }
}
