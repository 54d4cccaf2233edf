//! Dead reckoning from a velocity along the body's axes and a logged attitude, as with a Doppler log or optical flow.

use alloc::vec;

use motes_core::model::Quantity::{Angle, Speed};
use motes_core::model::Timing;

use super::settings::spread;
use super::{ANYWHERE, DefaultPrior, Entry, Expansion, Moved};

/// Errors of scale and of heading last, so the band grows with the distance, and not with its root.
pub(super) const BODY_VELOCITY: Entry = Entry {
    name: "body_velocity",
    needs: &[],
    settings: &[&[
        spread("noise", "0.03", "The noise of the position, over a second"),
        spread("scale_error", "0.01", "The spread of the error in the velocity's scale"),
        spread("heading_error", "0.02", "The spread of the error in the heading"),
    ]],
    write: |_, _| {
        let error = |name| Moved::new(name, DefaultPrior::auxiliary(""));
        Ok(Expansion {
            equations: "way = euler(row.roll, row.pitch, row.heading + heading_offset) * vector(row.ux, row.uy, row.uz) * ((1 + scale_offset) * dt)
                x, y, z = normal(vector(x, y, z) + way, $noise * sqrt(dt))".into(),
            start: "scale_offset = normal(0, $scale_error); heading_offset = normal(0, $heading_error)".into(),
            states: vec![Moved::new("x", ANYWHERE), Moved::new("y", ANYWHERE), Moved::new("z", ANYWHERE), error("scale_offset"), error("heading_offset")],
            timing: Timing::Held,
            measures: &[("ux", Speed), ("uy", Speed), ("uz", Speed), ("roll", Angle), ("pitch", Angle), ("heading", Angle)],
            ..Expansion::default()
        })
    },
};
