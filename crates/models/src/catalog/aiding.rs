//! The sensors that aid an IMU: of velocity, height, the magnetic field, standing still, and a whole pose.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::model::Quantity::{Length, MagneticField, Pressure, Speed};

use super::axes::{Axes, is_north_east_down, world_axes};
use super::inertial::axes_of;
use super::sensors::{Body, MOUNT, TILT};
use super::settings::{key, positive, spread};
use super::{DefaultPrior, Entry, Expansion, Measures, Moved};
use crate::keys::{Section, Shape, declare};

const MEASURES: Measures = &[
    ("x", Length),
    ("y", Length),
    ("z", Length),
    ("height", Length),
    ("vx", Speed),
    ("vy", Speed),
    ("vz", Speed),
    ("speed", Speed),
    ("mx", MagneticField),
    ("my", MagneticField),
    ("mz", MagneticField),
    ("pressure", Pressure),
];

/// Whether a sensor measures a velocity away from the IMU, and so needs the rate of turn.
pub(super) fn swings(section: &Section) -> bool {
    matches!(section.text("model"), Some("velocity" | "wheel_speed"))
        && ["mount.x", "mount.y", "mount.z"]
            .iter()
            .any(|key| section.has(key) || section.root().section("motion").has(key))
}

/// What the names of a sensor's own states begin with.
pub(crate) fn prefix(section: &Section) -> String {
    let name = section.prefix.rsplit('.').next().unwrap_or_default();
    let name = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
}

/// The states that a sensor brings with it: their `start`, and as `equations` how they wander.
pub(crate) fn own_states(section: &Section) -> Option<(&'static Entry, Expansion)> {
    let unset = DefaultPrior::auxiliary("");
    let named = |names: &[&str]| -> Vec<_> {
        names.iter().map(|name| Moved::new(&format!("{}_{name}", prefix(section)), unset)).collect()
    };
    let mut iron = "";
    let (entry, mut states, start, wander) = match section.text("model")? {
        "barometer" if !section.has("bias") => (
            &BAROMETER,
            named(&["offset"]),
            "@_offset = normal(0, 1000)",
            "@_offset = normal(@_offset, $drift * sqrt(dt))",
        ),
        "magnetometer" => (
            &MAGNETOMETER,
            named(&["level", "up", "turn"]),
            "@_level = normal(0.5, 50); @_up = normal(0, 50); @_turn = normal(0, $wander.turn)",
            "@_level = normal(@_level, $wander.field * sqrt(dt)); @_up = normal(@_up, $wander.field * sqrt(dt))
            kept = exp(-dt / $wander.time); @_turn = normal(kept * @_turn, $wander.turn * sqrt(1 - kept^2))",
        ),
        "wheel_speed" => (
            &WHEEL_SPEED,
            axes_of(&format!("{}_", prefix(section)), unset),
            "@_x, @_y, @_z = normal(vector($mount.sd < 0.5, 0, 0), $mount.sd)",
            "",
        ),
        _ => return None, };
    if entry.name == "magnetometer" && section.has("hard_iron") {
        states.extend(named(&["iron_x", "iron_y", "iron_z"]));
        iron = "\n@_iron_x, @_iron_y, @_iron_z = normal(vector(0, 0, 0), $hard_iron)";
    }
    let start = &(String::from(start) + iron);
    let [start, equations] = [start, wander].map(|text| text.replace('@', &prefix(section)));
    Some((entry, Expansion { states, start, equations, ..Expansion::default() }))
}

/// A sensor whose statements are constraints with these names. `drawn` makes its columns in a simulation.
fn constraints(
    section: &Section,
    equations: &str,
    drawn: &str,
    channels: &'static [&'static str],
) -> Expansion {
    let [equations, drawn] = [equations, drawn].map(|text| text.replace('@', &prefix(section)));
    Expansion { equations, drawn, channels, measures: MEASURES, ..Expansion::default() }
}

impl Body<'_> {
    pub(super) fn needs(&self, names: &[&str]) -> Result<()> {
        let has = |name: &&str| {
            if *name == "attitude" { self.is_spatial() } else { self.states.contains(name) }
        };
        let lacking = names.iter().find(|name| !has(name));
        lacking.map_or(Ok(()), |name| Err(self.lacks(&format!("`{name}`"))))
    }

    /// What a lever arm adds to the velocity, along the body's axes.
    fn swing(&self) -> Result<String> {
        if !swings(self.section) {
            return Ok("vector(0, 0, 0)".into());
        }
        self.needs(&["attitude", "rate_x"])?;
        let motion = self.section.root().section("motion");
        let imu =
            ["mount.x", "mount.y", "mount.z"].map(|key| motion.text(key).unwrap_or("0")).join(", ");
        Ok(format!(
            "cross(vector(rate_x, rate_y, rate_z), vector($mount.x, $mount.y, $mount.z) - vector({imu}))"
        ))
    }
}

pub(super) const VELOCITY: Entry = Entry {
    name: "velocity",
    needs: &[&["noise"]],
    settings: &[
        &[
            spread("noise", "", "The standard deviation of its noise"),
            spread("noise.x", "$noise", "The noise in x"),
            spread("noise.y", "$noise", "The noise in y"),
            spread("noise.z", "$noise", "The noise in z"),
            declare(
                "frame",
                Shape::Choice(&super::axes::FRAMES),
                "enu for east, north and up; or ned",
            ),
        ],
        MOUNT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        body.needs(&["vx"])?;
        let turned = if swings(section) { "attitude * " } else { "" };
        let mut equations = format!("swing = {turned}{}\n", body.swing()?);
        for (column, (axis, sign)) in ["x", "y", "z"].into_iter().zip(world_axes(section)?) {
            if states.contains(&format!("v{axis}").as_str()) {
                equations += &format!(
                    "v{column} ~ normal({sign}(v{axis} + swing.{axis}), $noise.{column})\n"
                );
            }
        }
        Ok(Expansion { equations, measures: MEASURES, ..Expansion::default() })
    },
};

/// Pressure becomes height by the International Standard Atmosphere, and the weather is an offset that wanders.
pub(super) const BAROMETER: Entry = Entry {
    name: "barometer",
    needs: &[],
    settings: &[
        &[
            spread("noise", "0.5", "The standard deviation of its noise"),
            spread("drift", "0.03", "How far its offset wanders in a second"),
            key("bias", "", "Added to what it reads"),
            declare("reads", Shape::Choice(&READS), "Whether its column is a pressure or a height"),
        ],
        MOUNT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        body.needs(&["z"])?;
        let offset = if section.has("bias") { "$bias" } else { "@_offset" };
        let expected = format!("{}expected = z + arm.z + {offset}\n", body.arm()?);
        Ok(if section.choice("reads", &READS)? == Some(true) {
            constraints(section, &(expected + "height ~ normal(expected, $noise)"), "", &[])
        } else {
            constraints(
                section,
                &format!(
                    "{expected}0 ~ normal(expected - 44330.8 * (1 - (max(row.pressure, 1) / 101325)^0.190263), $noise)"
                ),
                &format!(
                    "{expected}drawn.pressure = 101325 * (1 - normal(expected, $noise) / 44330.8)^(1 / 0.190263)"
                ),
                &["height"],
            )
        })
    },
};

/// The field's level and upward parts are learnt, and a reading counts for less the further it is from them.
/// A disturbance that stays is slowly taken for the new field.
pub(super) const MAGNETOMETER: Entry = Entry {
    name: "magnetometer",
    needs: &[],
    settings: &[&[
        positive("noise", "2", "The standard deviation of its noise"),
        super::settings::angle("declination", "0", "The angle from true north to magnetic north"),
        key("bias.x", "0", "Added to the x that it reads"),
        key("bias.y", "0", "Added to the y that it reads"),
        key("bias.z", "0", "Added to the z that it reads"),
        spread("hard_iron", "", "The spread of an offset on each axis, which is then learnt"),
        spread("wander.field", "0.15", "How much the field's strength varies from place to place"),
        spread("wander.turn", "0.04", "How much its direction varies"),
        positive("wander.time", "20", "The seconds for which those last"),
        declare("axes", Shape::Text, "Where its x, y and z point on the body, as in flu or frd"),
    ]],
    write: |section, states| {
        Body { section, states }.needs(&["attitude"])?;
        let iron =
            if section.has("hard_iron") { " + vector(@_iron_x, @_iron_y, @_iron_z)" } else { "" };
        let (axes, bias) =
            (Axes::read(section)?, format!("vector($bias.x, $bias.y, $bias.z){iron}"));
        let equations = format!(
            "{}north = $declination + @_turn; level = abs(@_level)
            miss = inverse(attitude) * vector(level * sin(north), level * cos(north), @_up) + {bias} - field
            # A field that is next to nothing has yet to be learnt.
            disturbance = (level > 1) * max(norm(miss) - 4 * $noise, 0)
            0 ~ normal(miss, $noise + 30 * disturbance)",
            axes.read_vector("field", "m")
        );
        let drawn = format!(
            "north = $declination + @_turn
            field = inverse(attitude) * vector(20 * sin(north), 20 * cos(north), -44) + {bias}
            drawn.mx, drawn.my, drawn.mz = normal({}, $noise)",
            axes.of_device("field")
        );
        let written = constraints(
            section,
            &equations,
            &drawn,
            &["field ahead", "field to the left", "field upwards"],
        );
        Ok(Expansion { is_loose: true, adapts: true, ..written })
    },
};

/// A wheel rolls along one direction of the body, which is learnt with its scale, and does not slide across it.
/// Dissanayake, Sukkarieh, Nebot and Durrant-Whyte (2001), "The aiding of a low-cost strapdown inertial
/// measurement unit using vehicle model constraints for land vehicle applications".
pub(super) const WHEEL_SPEED: Entry = Entry {
    name: "wheel_speed",
    needs: &[],
    settings: &[
        &[
            positive("noise", "0.1", "The standard deviation of its noise"),
            positive("sliding", "0.1", "How fast the body may move sideways or up"),
            declare("signed", Shape::Flag, "Whether its speed is negative in reverse").or("true"),
            spread("mount.sd", "0.03", "The doubt about its mounting angles"),
        ],
        MOUNT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        body.needs(&["attitude", "vz"])?;
        let own = format!(
            "own = inverse(attitude) * vector(vx, vy, vz) + {}; forward = vector(@_x, @_y, @_z)\n",
            body.swing()?
        );
        let (sign, shown) = if section.value("signed")? {
            ("", "sign(own.x) * ")
        } else {
            ("if(dot(own, forward) < 0, -1, 1) * ", "")
        };
        let equations = format!(
            "{own}spread = if($mount.sd < 0.5, vector($noise, $sliding, $sliding), max($noise, $sliding))
            0 ~ normal(own - {sign}row.speed * forward, spread)"
        );
        let drawn = format!("{own}drawn.speed = normal({shown}norm(own), $noise)");
        let written = constraints(
            section,
            &equations,
            &drawn,
            &["speed ahead", "speed to the left", "speed upwards"],
        );
        Ok(Expansion { is_loose: true, ..written })
    },
};

pub(super) const STANDSTILL: Entry = Entry {
    name: "standstill",
    needs: &[],
    settings: &[&[positive("noise", "0.02", "The standard deviation of its noise")]],
    write: |section, states| {
        Body { section, states }.needs(&["vx"])?;
        let parts: Vec<_> =
            ["vx", "vy", "vz"].into_iter().filter(|name| states.contains(name)).collect();
        let each =
            |form: &str| parts.iter().map(|part| form.replace('%', part)).collect::<String>();
        let written = constraints(
            section,
            &each("0 ~ normal(%, if(row.still, $noise, 1e6))\n"),
            &format!("drawn.still = {}0 < $noise^2", each("%^2 + ")),
            &["speed east", "speed north", "speed up"],
        );
        Ok(Expansion { is_loose: true, switch: Some("still"), ..written })
    },
};

const READS: [(&str, bool); 2] = [("pressure", false), ("height", true)];
const TURNS: [(&str, &str); 2] = [("body_to_world", ""), ("world_to_body", "inverse")];
pub(super) const CONVENTIONS: crate::keys::Keys = &[
    declare("frame", Shape::Choice(&super::axes::FRAMES), "enu for east, north and up; or ned"),
    declare("axes", Shape::Text, "Where its x, y and z point on the body, as in flu or frd"),
    declare("turns", Shape::Choice(&TURNS), "Which way its quaternion turns"),
];

/// A sensor of the attitude, whose noise is this setting. It places the attitude if nothing else has to.
pub(super) fn orientation(
    section: &Section,
    states: &[&str],
    score: &str,
    (draws, error): (&str, &str),
) -> Result<Expansion> {
    Body { section, states }.needs(&["attitude"])?;
    let is_down = is_north_east_down(section)?;
    let world = if is_down { "quaternion(0, 1, 1, 0)" } else { "quaternion(1, 0, 0, 0)" };
    let flipped = section.choice("axes", &[("flu", 0), ("frd", 1)])?.unwrap_or(u8::from(is_down));

    let undo = section.choice("turns", &TURNS)?.unwrap_or_default();
    let frames = format!(
        "world = {world}; mount = euler($mount.roll, $mount.pitch, $mount.heading) * quaternion(1 - {flipped}, {flipped}, 0, 0)\n"
    );
    let measured = format!(
        "{frames}measured = world * {undo}(quaternion(row.qw, row.qx, row.qy, row.qz)) * inverse(mount)\n"
    );
    let error = format!("rotation({error})");
    let written = constraints(
        section,
        &format!("{measured}{score}"),
        &format!(
            "{frames}{draws}drawn.qw, drawn.qx, drawn.qy, drawn.qz = {undo}(inverse(world) * {error} * attitude * mount)"
        ),
        &["turn about east", "turn about north", "turn about up"],
    );
    Ok(Expansion {
        locate: format!("{measured}{draws}attitude = inverse({error}) * measured\n"),
        ..written
    })
}

pub(super) const ORIENTATION: Entry = Entry {
    name: "orientation",
    needs: &[&["noise"]],
    settings: &[
        &[
            spread("noise", "", "The standard deviation of its noise"),
            key("mount.heading", "0", "The sensor's heading on the body"),
        ],
        TILT,
        CONVENTIONS,
    ],
    write: |section, states| {
        let mut written = orientation(
            section,
            states,
            "0 ~ normal(rotation_vector(attitude * inverse(measured)), $noise)\n",
            ("", "normal(vector(0, 0, 0), $noise)"),
        )?;
        if states.contains(&"x") {
            written.locate.clear();
        }
        Ok(written)
    },
};
