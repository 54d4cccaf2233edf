//! Planar robots whose control says how far they went and how much they turned.
//!
//! Each step is an arc, with noise along it, across it and in its turn. Thrun, Burgard and Fox (2005),
//! "Probabilistic robotics", chapter 5.

use alloc::format;

use motes_core::error::Result;
use motes_core::model::Quantity::{Angle, Length, Speed, TurnRate};
use motes_core::model::Timing;

use super::kinematic::ANY_HEADING;
use super::settings::{key, positive, spread};
use super::{ANYWHERE, Entry, Expansion, Measures, Moved, Totals};
use crate::keys::{Keys, Section};

const SHARED: Keys = &[
    spread("noise.forward", "0", "The noise along the way, over a second"),
    spread("noise.slip", "0", "The noise across the way, over a second"),
    spread("noise.turn", "0", "The noise in the turn, over a second"),
    spread("noise_per_metre.forward", "0", "The noise along the way, over a metre"),
    spread("noise_per_metre.slip", "0", "The noise across the way, over a metre"),
    spread("noise_per_metre.turn", "0", "The noise in the turn, over a metre"),
    spread("noise_per_radian.forward", "0", "The noise along the way, over a radian"),
    spread("noise_per_radian.slip", "0", "The noise across the way, over a radian"),
    spread("noise_per_radian.turn", "0", "The noise in the turn, over a radian"),
    key("scale", "1", "What it reads is this many times the truth"),
    key("turn_scale", "1", "The true turn is this many times the measured one"),
    key("turn_bias", "0", "Taken off the measured turn, for each second"),
];
const NOISES: &[&str] = &["noise", "noise_per_metre", "noise_per_radian"];
const WHEEL_BASE: Keys = &[positive(
    "wheel_base",
    "",
    "The distance between the wheels, or for a bicycle between the axles",
)];

const MEASURES: Measures = &[
    ("speed", Speed),
    ("sideways", Speed),
    ("left", Speed),
    ("right", Speed),
    ("turn_rate", TurnRate),
    ("steering", Angle),
    ("distance", Length),
    ("turn", Angle),
    ("x", Length),
    ("y", Length),
    ("heading", Angle),
];

/// Follows an arc. `control` sets `ahead`, `aside` and `turned`: the step as the control tells it. A tracker may give the arc of several steps in its place.
fn along_arc(section: &Section, timing: Timing, control: &str) -> Result<Expansion> {
    if !NOISES.iter().any(|key| section.has(key)) {
        let message = "this motion needs `noise = { forward = …, slip = …, turn = … }`";
        return Err(section.error("model", message));
    }
    // Variances add over time, distance and angle, so a step can be split anywhere.
    let variance = |part| {
        format!(
            "$noise.{part}^2 * dt + $noise_per_metre.{part}^2 * travelled + $noise_per_radian.{part}^2 * turning"
        )
    };
    let (forward, slip, turn) = (variance("forward"), variance("slip"), variance("turn"));
    let equations = format!(
        "{control}
        travelled = if(is_composed, composed_travelled, hypot(ahead, aside))
        ahead = if(is_composed, composed_ahead, ahead); aside = if(is_composed, composed_aside, aside)
        turned = if(is_composed, composed_turned, turned)
        turning = if(is_composed, composed_turning, abs(turned))
        usual_turn = $turn_scale * turned - $turn_bias * dt
        turn_variance = {turn}
        turn = normal(usual_turn, sqrt(turn_variance))
        chord = $scale * sinc(turn / 2)
        forward = normal(chord * ahead, sqrt({forward}))
        # A heading that wanders within the step also moves the robot sideways.
        sideways = normal(chord * aside, sqrt({slip} + travelled^2 * turn_variance / 12))
        direction = heading + turn / 2
        x = x + forward * cos(direction) - sideways * sin(direction)
        y = y + forward * sin(direction) + sideways * cos(direction)
        heading = heading + turn"
    );
    let states =
        [Moved::new("x", ANYWHERE), Moved::new("y", ANYWHERE), Moved::new("heading", ANY_HEADING)];
    Ok(Expansion {
        equations,
        states: states.into(),
        timing,
        measures: MEASURES,
        ..Expansion::default()
    })
}

pub(super) const UNICYCLE: Entry = Entry {
    name: "unicycle",
    needs: &[NOISES],
    settings: &[SHARED, &[key("sideways", "0", "Its speed to the left, as in row.sideways")]],
    write: |section, _| {
        along_arc(
            section,
            Timing::Held,
            "ahead = row.speed * dt; turned = row.turn_rate * dt; aside = $sideways * dt",
        )
    },
};

pub(super) const DIFFERENTIAL_DRIVE: Entry = Entry {
    name: "differential_drive",
    needs: &[NOISES, &["wheel_base"]],
    settings: &[SHARED, WHEEL_BASE],
    write: |section, _| {
        let control = "ahead = (row.left + row.right) / 2 * dt; aside = 0
            turned = (row.right - row.left) / $wheel_base * dt";
        along_arc(section, Timing::Held, control)
    },
};

pub(super) const BICYCLE: Entry = Entry {
    name: "bicycle",
    needs: &[NOISES, &["wheel_base"]],
    settings: &[
        SHARED,
        WHEEL_BASE,
        &[key(
            "encoder_offset",
            "0",
            "How far left of the middle the wheel is whose speed is read",
        )],
    ],
    write: |section, _| {
        let shortened = if section.has("encoder_offset") {
            " / (1 - tan(row.steering) * $encoder_offset / $wheel_base)"
        } else {
            ""
        };
        let control = format!(
            "ahead = row.speed * dt{shortened}; aside = 0; turned = ahead * tan(row.steering) / $wheel_base"
        );
        along_arc(section, Timing::Held, &control)
    },
};

pub(super) const ODOMETRY: Entry = Entry {
    name: "odometry",
    needs: &[NOISES],
    settings: &[SHARED],
    write: |section, _| {
        along_arc(
            section,
            Timing::Increment,
            "ahead = row.distance * share; aside = 0; turned = row.turn * share",
        )
    },
};

/// Its rows are poses; by the time that they reach the equations they are arcs between poses.
pub(super) const ODOMETRY_POSE: Entry = Entry {
    name: "odometry_pose",
    needs: &[NOISES],
    settings: &[SHARED],
    write: |section, _| {
        let control = "ahead = row.x * share; aside = row.y * share; turned = row.heading * share";
        Ok(Expansion {
            totals: Some(Totals::Pose),
            ..along_arc(section, Timing::Increment, control)?
        })
    },
};

/// Its rows are each wheel's running total; by the time that they reach the equations they are increments.
pub(super) const ENCODERS: Entry = Entry {
    name: "encoders",
    needs: &[NOISES, &["wheel_base"]],
    settings: &[SHARED, WHEEL_BASE],
    write: |section, _| {
        let control = "ahead = (row.left + row.right) / 2 * share; aside = 0
            turned = (row.right - row.left) / $wheel_base * share";
        let measures = &[("left", Length), ("right", Length)];
        Ok(Expansion {
            totals: Some(Totals::Wheels),
            measures,
            ..along_arc(section, Timing::Increment, control)?
        })
    },
};
