//! Boxes in a picture, by their centre and size. Every noise is in heights of the box, since a nearer object is
//! both larger and quicker.

use alloc::format;

use super::kinematic::accelerate;
use super::settings::spread;
use super::{ANYWHERE, DefaultPrior, Entry, Expansion, Moved};
use crate::keys::{Shape, declare};

pub(super) const MOTION: Entry = Entry {
    name: "box",
    needs: &[],
    settings: &[&[
        spread("noise.velocity", "0.3", "The noise in velocity"),
        spread("noise.position", "0.03", "The noise in position"),
        spread("noise.size", "0.1", "The noise in width and height"),
    ]],
    write: |_, _| {
        let axis = |axis: &str| {
            let noise = accelerate(axis, &format!("v{axis}"), "$noise.velocity * abs(height)");
            format!(
                "{axis} = normal({axis} + v{axis} * dt, $noise.position * abs(height) * sqrt(dt))\n{noise}"
            )
        };
        let size = "width = normal(width, $noise.size * abs(width) * sqrt(dt)); height = normal(height, $noise.size * abs(height) * sqrt(dt))";
        let [velocity, length] = ["normal(0, 100)", "normal(100, 10)"].map(DefaultPrior::other);
        let states = [
            ("x", ANYWHERE),
            ("y", ANYWHERE),
            ("vx", velocity),
            ("vy", velocity),
            ("width", length),
            ("height", length),
        ];
        Ok(Expansion {
            equations: axis("x") + &axis("y") + size,
            states: states.map(|(name, prior)| Moved::new(name, prior)).into(),
            ..Expansion::default()
        })
    },
};

pub(super) const SENSOR: Entry = Entry {
    name: "box",
    needs: &[],
    settings: &[&[
        spread("noise.position", "0.04", "The noise in position"),
        spread("noise.size", "0.07", "The noise in width and height"),
        spread("speed", "0.5", "The first speed, in heights a second"),
        declare(
            "pans",
            Shape::Flag,
            "Whether the camera may move, and so shift all the boxes of many targets at once",
        )
        .or("true"),
    ]],
    write: |section, states| {
        if !states.contains(&"height") || !states.contains(&"vx") {
            return Err(section.error("model", "this sensor needs the motion `box`"));
        }
        let each = |form: &str| {
            let parts =
                [("x", "position"), ("y", "position"), ("width", "size"), ("height", "size")];
            parts
                .map(|(name, noise)| {
                    form.replace('@', name).replace('%', &format!("$noise.{noise} * row.height"))
                })
                .concat()
        };
        Ok(Expansion {
            equations: each("@ ~ normal(@, %)\n"),
            locate: each("@ = normal(row.@, %)\n")
                + "vx = normal(0, $speed * row.height); vy = normal(0, $speed * row.height)",
            may_pan: section.value("pans")?
                && states.starts_with(&["x", "y", "vx", "vy", "width", "height"]),
            places: &["vx", "vy", "width", "height"],
            ..Expansion::default()
        })
    },
};
