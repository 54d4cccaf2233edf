//! What a checkpoint is bound to: the model's meaning, and not how it was typed.

use motes_core::digest::digest;
use motes_core::model::{Component, Description};

#[derive(Clone, Copy)]
pub struct Identity {
    /// Format 1 covers the exact text, so that is all that its checkpoints can be held against.
    pub text: u64,
    pub(crate) tokens: u64,
    pub(super) maps: u64,
    pub landmarks: u64,
}

impl Identity {
    pub(crate) fn of(description: &Description) -> Self {
        let digests = description.digests;
        Self {
            text: fingerprint(description, digests.text),
            tokens: fingerprint(description, digests.tokens),
            maps: digests.maps,
            landmarks: 0,
        }
    }
}

/// Joins the model's shape, which is all that is known of one in Rust, to a digest of its equations.
fn fingerprint(description: &Description, equations: u64) -> u64 {
    let Description { components, sensors, timing, cumulative, fixed_step, .. } = description;
    let clock = format!("{} {cumulative} {}", *timing as u8, fixed_step.map_or(0, f64::to_bits));
    let kinds: String =
        components.iter().map(|component| char::from(b'a' + component.kind() as u8)).collect();
    let sensors = sensors.iter().flat_map(|sensor| sensor.channels.iter().chain([&sensor.name]));
    let names = components.iter().map(Component::name).chain(sensors.map(String::as_str));
    digest(names.chain([clock.as_str(), kinds.as_str(), &equations.to_string()]))
}
