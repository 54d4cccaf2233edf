//! Motion without a control: the noise is white in some derivative, and integrated exactly.
//!
//! Li and Jilkov (2003), "Survey of maneuvering target tracking. Part I: dynamic models".

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use motes_core::error::Result;

use super::settings::spread;
use super::{ANYWHERE, DefaultPrior, Entry, Expansion, Moved, Role};
use crate::keys::{Keys, Section, Shape, declare};

pub(super) const ANY_HEADING: DefaultPrior = DefaultPrior::other("uniform(-pi, pi)");
const ANY_VELOCITY: DefaultPrior = DefaultPrior { text: "normal(0, 10)", role: Role::Velocity };
const ANY_SPEED: DefaultPrior = DefaultPrior { text: "abs(normal(0, 10))", role: Role::Velocity };
const ANY_TURN_RATE: DefaultPrior = DefaultPrior::other("normal(0, 0.2)");

const PER_AXIS: Keys = &[
    declare("dimensions", Shape::Whole(1, 3), "How many of x, y and z there are").or("2"),
    spread("noise", "", "The standard deviation of its noise"),
    spread("noise.x", "$noise", "The noise in x"),
    spread("noise.y", "$noise", "The noise in y"),
    spread("noise.z", "$noise", "The noise in z"),
];

/// Repeats equations for each axis, which they call `@`. `derivatives` are name prefixes with priors.
fn per_axis(
    section: &Section,
    derivatives: &[(&str, DefaultPrior)],
    equations: &str,
) -> Result<Expansion> {
    let axes = &["x", "y", "z"][..section.value::<usize>("dimensions")?];
    let named = |&(prefix, prior): &(&str, DefaultPrior)| {
        axes.iter().map(|axis| Moved::new(&format!("{prefix}{axis}"), prior)).collect::<Vec<_>>()
    };
    Ok(Expansion {
        equations: axes.iter().map(|axis| equations.replace('@', axis)).collect(),
        states: derivatives.iter().flat_map(named).collect(),
        ..Expansion::default()
    })
}

/// Adds white acceleration of strength `noise` to a position and its velocity.
pub(super) fn accelerate(position: &str, velocity: &str, noise: &str) -> String {
    format!(
        "first = normal(0, 1); second = normal(0, 1); spread = {noise} * sqrt(dt)
        {position} = {position} + spread * dt / sqrt(3) * first
        {velocity} = {velocity} + spread * sqrt(0.75) * first + spread / 2 * second\n"
    )
}

pub(super) const RANDOM_WALK: Entry = Entry {
    name: "random_walk",
    needs: &[&["noise"]],
    settings: &[PER_AXIS],
    write: |section, _| {
        per_axis(section, &[("", ANYWHERE)], "@ = normal(@, $noise.@ * sqrt(dt))\n")
    },
};

pub(super) const CONSTANT_VELOCITY: Entry = Entry {
    name: "constant_velocity",
    needs: &[&["noise"]],
    settings: &[PER_AXIS],
    write: |section, _| {
        let equations = format!("@ = @ + v@ * dt\n{}", accelerate("@", "v@", "$noise.@"));
        per_axis(section, &[("", ANYWHERE), ("v", ANY_VELOCITY)], &equations)
    },
};

pub(super) const CONSTANT_ACCELERATION: Entry = Entry {
    name: "constant_acceleration",
    needs: &[&["noise"]],
    settings: &[PER_AXIS],
    write: |section, _| {
        // The Cholesky factor of integrated white jerk.
        let equations = "first = normal(0, 1); second = normal(0, 1); third = normal(0, 1)
            spread = $noise.@ * sqrt(dt)
            @ = @ + v@ * dt + a@ * (dt^2 / 2) + spread * dt^2 / sqrt(20) * first
            v@ = v@ + a@ * dt + spread * dt * sqrt(5) / 4 * first + spread * dt / sqrt(48) * second
            a@ = a@ + spread * sqrt(5) / 3 * first + spread / sqrt(3) * second + spread / 3 * third\n";
        per_axis(
            section,
            &[("", ANYWHERE), ("v", ANY_VELOCITY), ("a", DefaultPrior::other("normal(0, 2)"))],
            equations,
        )
    },
};

pub(super) const COORDINATED_TURN: Entry = Entry {
    name: "coordinated_turn",
    needs: &[&["noise"]],
    settings: &[&[
        spread("noise.velocity", "", "The noise in velocity"),
        spread("noise.turn_rate", "", "The noise in the turn rate"),
    ]],
    write: |_, _| {
        let turn = "half = turn_rate * (dt / 2); reach = sinc(half) * dt
            middle_x = vx * cos(half) - vy * sin(half); middle_y = vx * sin(half) + vy * cos(half)
            x = x + reach * middle_x; y = y + reach * middle_y
            vx = middle_x * cos(half) - middle_y * sin(half); vy = middle_x * sin(half) + middle_y * cos(half)
            turn_rate = normal(turn_rate, $noise.turn_rate * sqrt(dt))\n";
        let noise =
            [accelerate("x", "vx", "$noise.velocity"), accelerate("y", "vy", "$noise.velocity")];
        let states = [
            ("x", ANYWHERE),
            ("y", ANYWHERE),
            ("vx", ANY_VELOCITY),
            ("vy", ANY_VELOCITY),
            ("turn_rate", ANY_TURN_RATE),
        ];
        Ok(Expansion {
            equations: format!("{turn}{}", noise.concat()),
            states: states.map(|(name, prior)| Moved::new(name, prior)).into(),
            ..Expansion::default()
        })
    },
};

pub(super) const TURN_RATE_SPEED: Entry = Entry {
    name: "turn_rate_speed",
    needs: &[&["noise"]],
    settings: &[&[
        spread("noise.speed", "", "The noise in speed"),
        spread("noise.turn_rate", "", "The noise in the turn rate"),
        spread("noise.position", "0", "The noise in position"),
        declare("reverses", Shape::Flag, "Whether the speed may be negative"),
    ]],
    write: |_, _| {
        let equations = format!(
            "distance = speed * dt; turn = turn_rate * dt\n{}{}
            chord = distance * sinc(turn / 2); direction = heading + turn / 2
            x = x + chord * cos(direction) + normal(0, $noise.position * sqrt(dt))
            y = y + chord * sin(direction) + normal(0, $noise.position * sqrt(dt))
            heading = heading + turn",
            accelerate("distance", "speed", "$noise.speed"),
            accelerate("turn", "turn_rate", "$noise.turn_rate"),
        );
        let states = [
            ("x", ANYWHERE),
            ("y", ANYWHERE),
            ("heading", ANY_HEADING),
            ("speed", ANY_SPEED),
            ("turn_rate", ANY_TURN_RATE),
        ];
        Ok(Expansion {
            equations,
            mirror: Some("\nheading = heading + pi * (speed < 0); speed = abs(speed)"),
            states: states.map(|(name, prior)| Moved::new(name, prior)).into(),
            ..Expansion::default()
        })
    },
};
