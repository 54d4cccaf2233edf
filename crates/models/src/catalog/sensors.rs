//! Sensors of position, of geometry to a known point, and of motion.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use motes_core::error::Result;
use motes_core::model::Quantity::{Angle, Bearing, Length, Range, Speed, TurnRate};

use super::settings::{key, spread};
use super::{Entry, Expansion, Measures, RowForm};
use crate::keys::{Keys, Section, Shape, declare};

pub(super) const TILT: Keys = &[
    key("mount.roll", "0", "The sensor's roll on the body"),
    key("mount.pitch", "0", "The sensor's pitch on the body"),
];
pub(super) const MOUNT: Keys = &[
    key("mount.x", "0", "The sensor's x on the body"),
    key("mount.y", "0", "The sensor's y on the body"),
    key("mount.z", "0", "The sensor's z on the body"),
    key("mount.heading", "0", "The sensor's heading on the body"),
];
const CALIBRATION: Keys = &[
    spread("noise", "", "The standard deviation of its noise"),
    key("scale", "1", "What it reads is this many times the truth"),
    key("bias", "0", "Added to what it reads"),
];
const AXES: Keys = &[
    spread("noise.x", "$noise", "The noise in x"),
    spread("noise.y", "$noise", "The noise in y"),
    spread("noise.z", "$noise", "The noise in z"),
    key("bias.x", "0", "Added to the x that it reads"),
    key("bias.y", "0", "Added to the y that it reads"),
    key("bias.z", "0", "Added to the z that it reads"),
    key("scale", "1", "What it reads is this many times the truth"),
    key("correlation", "0", "The correlation of the noises in x and y"),
];
/// The other end of a line of sight: a landmark that the body sees, or a station that sees the body.
const FAR_END: Keys = &[
    key("landmark.x", "row.landmark.x", "The landmark's x"),
    key("landmark.y", "row.landmark.y", "The landmark's y"),
    key("landmark.z", "row.landmark.z", "The landmark's z"),
    key("station.x", "0", "The station's x"),
    key("station.y", "0", "The station's y"),
    key("station.z", "0", "The station's z"),
    key("station.heading", "0", "The station's heading"),
];

pub(super) const MEASURES: Measures = &[
    ("x", Length),
    ("y", Length),
    ("z", Length),
    ("accuracy", Range),
    ("vertical_accuracy", Range),
    ("range", Range),
    ("bearing", Angle),
    ("azimuth", Angle),
    ("elevation", Angle),
    ("heading", Angle),
    ("speed", Speed),
    ("turn_rate", TurnRate),
];

/// What a sensor can ask of the state, whichever motion model supplies it.
pub(super) struct Body<'a> {
    pub(super) section: &'a Section<'a>,
    pub(super) states: &'a [&'a str],
}

impl Body<'_> {
    fn axes(&self) -> Result<Vec<&'static str>> {
        let axes: Vec<_> =
            ["x", "y", "z"].into_iter().take_while(|axis| self.states.contains(axis)).collect();
        if axes.is_empty() { Err(self.lacks("`x`")) } else { Ok(axes) }
    }

    pub(super) fn lacks(&self, what: &str) -> motes_core::error::Error {
        let message =
            format!("this sensor needs {what} in the state, which has {}", self.states.join(", "));
        self.section.error("model", message)
    }

    /// The first formula whose states exist.
    fn first(&self, what: &str, choices: &[(&[&str], &'static str)]) -> Result<&'static str> {
        let usable = |needs: &[&str]| needs.iter().all(|name| self.states.contains(name));
        choices
            .iter()
            .find(|choice| usable(choice.0))
            .map(|choice| choice.1)
            .ok_or_else(|| self.lacks(what))
    }

    /// Whether it has a rotation called `attitude`.
    pub(super) fn is_spatial(&self) -> bool {
        self.states.contains(&"attitude.rx")
    }

    fn heading(&self) -> Result<&'static str> {
        if self.is_spatial() {
            return Ok("yaw(attitude.x, attitude.y, attitude.z, attitude.w)");
        }
        self.first(
            "`heading`, or `vx` and `vy`",
            &[(&["heading"], "heading"), (&["vx", "vy"], "atan2(vy, vx)")],
        )
    }

    /// Sets `arm.x`, `arm.y` and `arm.z`: from the body to the sensor, along the world's axes.
    pub(super) fn arm(&self) -> Result<String> {
        if self.is_spatial() {
            return Ok("arm = attitude * vector($mount.x, $mount.y, $mount.z)\n".into());
        }
        if !self.section.has("mount.x") && !self.section.has("mount.y") {
            return Ok("arm.x = 0; arm.y = 0; arm.z = $mount.z\n".into());
        }
        let heading = self.heading()?;
        Ok(format!(
            "arm.x = $mount.x * cos({heading}) - $mount.y * sin({heading})
            arm.y = $mount.x * sin({heading}) + $mount.y * cos({heading}); arm.z = $mount.z\n"
        ))
    }

    fn at_station(&self) -> bool {
        self.section.has("station")
    }

    /// Whether angles are counted from `x`, whichever way the observer faces.
    fn is_absolute(&self) -> Result<bool> {
        Ok(self.section.has("absolute") && self.section.value("absolute")?)
    }

    /// A sensor of the direction of sight.
    fn sighting(&self, equations: String, locate: String) -> Result<Expansion> {
        let is_relative =
            !self.is_absolute()? && (!self.at_station() || self.section.has("station.heading"));
        let relative =
            &[("bearing", Bearing), ("azimuth", Bearing), ("elevation", Angle), ("range", Range)];
        Ok(Expansion {
            measures: if is_relative { relative } else { MEASURES },
            ..written(equations, locate)?
        })
    }

    /// Sets `far.*`, and `sight.*` from the observer to what it sees.
    fn sight(&self) -> Result<String> {
        let (axes, far) = (self.axes()?, if self.at_station() { "station" } else { "landmark" });
        let mut text = self.arm()?;
        for axis in ["x", "y", "z"] {
            let own = if axes.contains(&axis) { axis } else { "0" };
            let known = axes.contains(&axis)
                || self.section.has(&format!("{far}.{axis}"))
                || self.section.has(&format!("mount.{axis}"));
            let place = if known { format!("${far}.{axis}") } else { "0".into() };
            let (to, from) = (format!("({own} + arm.{axis})"), format!("far.{axis}"));
            let (to, from) = if self.at_station() { (to, from) } else { (from, to) };
            text += &format!("far.{axis} = {place}; sight.{axis} = {to} - {from}\n");
        }
        if self.is_spatial() && !self.at_station() && !self.is_absolute()? {
            let mount = "attitude * euler($mount.roll, $mount.pitch, $mount.heading)";
            text += &format!(
                "sight.x, sight.y, sight.z = inverse({mount}) * vector(sight.x, sight.y, sight.z)\n"
            );
        }
        text.extend(self.facing().map(|facing| format!("facing = {facing}\n")));
        Ok(text + "distance = sqrt(sight.x^2 + sight.y^2 + sight.z^2)\n")
    }

    /// The direction from which the observer measures angles.
    fn facing(&self) -> Result<String> {
        Ok(if self.is_absolute()? {
            "0".into()
        } else if self.at_station() {
            "$station.heading".into()
        } else if self.is_spatial() {
            "0".into()
        } else {
            format!("({} + $mount.heading)", self.heading()?)
        })
    }

    /// Puts the body at `reach` from the far end, on a line of sight in `direction`.
    fn place(&self, reach: &str, direction: &str) -> Result<String> {
        if self.axes()?.len() != 2 {
            return Ok(String::new());
        }
        let sign = if self.at_station() { '+' } else { '-' };
        Ok(format!(
            "{}reach = sqrt(max(({reach})^2 - sight.z^2, 0)); direction = {direction}
            x = far.x {sign} reach * cos(direction) - arm.x; y = far.y {sign} reach * sin(direction) - arm.y",
            self.sight()?
        ))
    }
}

fn written(equations: String, locate: String) -> Result<Expansion> {
    Ok(Expansion { equations, locate, measures: MEASURES, ..Expansion::default() })
}

fn position(section: &Section, states: &[&str], form: RowForm) -> Result<Expansion> {
    let body = Body { section, states };
    let (mut equations, mut locate) = (body.arm()?, body.arm()?);
    let (axes, world) = (body.axes()?, super::axes::world_axes(section)?);
    for (column, (axis, sign)) in
        ["x", "y", "z"].into_iter().zip(world).filter(|pair| axes.contains(&pair.1.0))
    {
        // With correlated noise, y is scored and drawn given the error in x.
        if column == "y" && section.has("correlation") {
            let first = world[0].0;
            let lean = format!(
                "$correlation * $noise.y / $noise.x * (row.x - $scale * ({first} + arm.{first}) - $bias.x)"
            );
            let rest = "$noise.y * sqrt(1 - $correlation^2)";
            equations +=
                &format!("y ~ normal($scale * ({axis} + arm.{axis}) + $bias.y + {lean}, {rest})\n");
            locate += &format!(
                "{axis} = (normal(row.y - {lean}, {rest}) - $bias.y) / $scale - arm.{axis}\n"
            );
            continue;
        }
        equations +=
            &format!("@ ~ normal({sign}$scale * ({axis} + arm.{axis}) + $bias.@, $noise.@)\n")
                .replace('@', column);
        locate +=
            &format!("{axis} = {sign}(normal(row.@, $noise.@) - $bias.@) / $scale - arm.{axis}\n")
                .replace('@', column);
    }
    Ok(Expansion { form, ..written(equations, locate)? })
}

pub(super) const POSITION: Entry = Entry {
    name: "position",
    needs: &[&["noise"]],
    settings: &[
        &[
            spread("noise", "", "The standard deviation of its noise"),
            declare(
                "frame",
                Shape::Choice(&super::axes::FRAMES),
                "enu for east, north and up; or ned",
            ),
        ],
        AXES,
        MOUNT,
    ],
    write: |section, states| position(section, states, RowForm::Position),
};

/// Latitude and longitude become `x` and `y` before they reach the model.
pub(super) const GPS: Entry = Entry {
    name: "gps",
    needs: &[],
    settings: &[
        &[spread("noise", "row.accuracy", "The standard deviation of its noise")],
        AXES,
        MOUNT,
    ],
    write: |section, states| position(section, states, RowForm::Geodetic),
};

pub(super) const RANGE: Entry = Entry {
    name: "range",
    needs: &[&["noise"], &["landmarks", "landmark", "station", "mapping", "columns"]],
    settings: &[CALIBRATION, FAR_END, MOUNT, TILT],
    write: |section, states| {
        let body = Body { section, states };
        let locate =
            body.place("(normal(row.range, $noise) - $bias) / $scale", "uniform(-pi, pi)")?;
        written(body.sight()? + "range ~ normal($scale * distance + $bias, $noise)", locate)
    },
};

/// A statement on the angle of the line of sight in the plane. `part` ends its settings' names.
fn bearing(body: &Body, column: &str, part: &str) -> Result<String> {
    let facing = body.facing()?;
    Ok(format!(
        "{column} ~ wrapped_normal(atan2(sight.y, sight.x) - {facing} + $bias{part}, $noise{part})\n"
    ))
}

/// A time difference of arrival, as metres.
pub(super) const RANGE_DIFFERENCE: Entry = Entry {
    name: "range_difference",
    needs: &[&["noise"], &["landmarks"]],
    settings: &[CALIBRATION, FAR_END, MOUNT],
    write: |section, states| {
        let body = Body { section, states };
        if body.is_spatial() || body.at_station() {
            return Err(section.error(
                "model",
                "a `range_difference` goes from a body with no attitude to a table of `landmarks`",
            ));
        }
        let up = if body.axes()?.contains(&"z") || section.has("mount.z") {
            "row.reference.z"
        } else {
            "0"
        };
        let other = format!(
            "other = sqrt((sight.x - far.x + row.reference.x)^2 + (sight.y - far.y + row.reference.y)^2 + (sight.z - far.z + {up})^2)\n"
        );
        written(
            body.sight()?
                + &other
                + "difference ~ normal($scale * (distance - other) + $bias, $noise)",
            String::new(),
        )
    },
};

pub(super) const BEARING: Entry = Entry {
    name: "bearing",
    needs: &[&["noise"], &["landmarks", "landmark", "station", "mapping", "columns"]],
    settings: &[
        &[
            spread("noise", "", "The standard deviation of its noise"),
            key("bias", "0", "Added to what it reads"),
            declare(
                "absolute",
                Shape::Flag,
                "Whether angles count from east, and not from the observer's heading",
            )
            .or("false"),
            super::settings::positive(
                "reach",
                "",
                "The farthest that it sees, which lets it find a start",
            ),
        ],
        FAR_END,
        MOUNT,
        TILT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        let direction = format!("{} + normal(row.bearing, $noise) - $bias", body.facing()?);
        let locate = if section.has("reach") {
            body.place("$reach * sqrt(uniform(0, 1))", &direction)?
        } else {
            String::new()
        };
        Ok(Expansion {
            leaves_a_ray: true,
            ..body.sighting(body.sight()? + &bearing(&body, "bearing", "")?, locate)?
        })
    },
};

pub(super) const RANGE_BEARING: Entry = Entry {
    name: "range_bearing",
    needs: &[&["noise"], &["landmarks", "landmark", "station", "mapping", "columns"]],
    settings: &[
        &[
            spread("noise.range", "", "The noise in range"),
            spread("noise.bearing", "", "The noise in bearing"),
            key("scale", "1", "What it reads is this many times the truth"),
            key("bias.range", "0", "Added to the range that it reads"),
            key("bias.bearing", "0", "Added to the bearing that it reads"),
            declare(
                "absolute",
                Shape::Flag,
                "Whether angles count from east, and not from the observer's heading",
            )
            .or("false"),
        ],
        FAR_END,
        MOUNT,
        TILT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        let range = "range ~ normal($scale * distance + $bias.range, $noise.range)\n";
        let direction =
            format!("{} + normal(row.bearing, $noise.bearing) - $bias.bearing", body.facing()?);
        let locate =
            body.place("(normal(row.range, $noise.range) - $bias.range) / $scale", &direction)?;
        body.sighting(body.sight()? + range + &bearing(&body, "bearing", ".bearing")?, locate)
    },
};

pub(super) const AZIMUTH_ELEVATION: Entry = Entry {
    name: "azimuth_elevation",
    needs: &[&["noise"], &["landmarks", "landmark", "station", "mapping", "columns"]],
    settings: &[
        &[
            spread("noise", "", "The standard deviation of its noise"),
            spread("noise.azimuth", "$noise", "The noise in azimuth"),
            spread("noise.elevation", "$noise", "The noise in elevation"),
            key("bias.azimuth", "0", "Added to the azimuth that it reads"),
            key("bias.elevation", "0", "Added to the elevation that it reads"),
            declare(
                "absolute",
                Shape::Flag,
                "Whether angles count from east, and not from the observer's heading",
            )
            .or("false"),
        ],
        FAR_END,
        MOUNT,
        TILT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        let elevation = "elevation ~ normal(atan2(sight.z, hypot(sight.x, sight.y)) + $bias.elevation, $noise.elevation)";
        body.sighting(
            body.sight()? + &bearing(&body, "azimuth", ".azimuth")? + elevation,
            String::new(),
        )
    },
};

/// Range and bearing from a station, with an elevation if the state has a height, and a rate of range if that has a noise.
pub(super) const RADAR: Entry = Entry {
    name: "radar",
    needs: &[&["noise"], &["station"]],
    settings: &[
        &[
            spread("noise.range", "", "The noise in range"),
            spread("noise.bearing", "", "The noise in bearing"),
            spread("noise.elevation", "$noise.bearing", "The noise in elevation"),
            spread("noise.doppler", "", "The noise in doppler"),
            key("bias.bearing", "0", "Added to the bearing that it reads"),
            key("station.vx", "0", "The station's vx"),
            key("station.vy", "0", "The station's vy"),
            key("station.vz", "0", "The station's vz"),
        ],
        FAR_END,
        MOUNT,
    ],
    write: |section, states| {
        let body = Body { section, states };
        if !body.at_station() {
            return Err(section.error("model", "a radar needs its `station`"));
        }
        let (axes, sight) = (body.axes()?, body.sight()?);
        let mut equations = sight.clone()
            + "range ~ normal(distance, $noise.range)\n"
            + &bearing(&body, "bearing", ".bearing")?;
        let direction =
            format!("{} + normal(row.bearing, $noise.bearing) - $bias.bearing", body.facing()?);
        let mut locate = body.place("normal(row.range, $noise.range)", &direction)?;
        if axes.len() == 3 {
            equations +=
                "elevation ~ normal(atan2(sight.z, hypot(sight.x, sight.y)), $noise.elevation)\n";
            locate = format!("{sight}line = euler(0, -normal(row.elevation, $noise.elevation), {direction}) * vector(normal(row.range, $noise.range), 0, 0)
                x, y, z = vector(far.x - arm.x, far.y - arm.y, far.z - arm.z) + line");
        }
        if section.has("noise.doppler") {
            body.first("`vx`", &[(&["vx"], "")])?;
            let terms: Vec<_> =
                axes.iter().map(|axis| "sight.@ * (v@ - $station.v@)".replace('@', axis)).collect();
            equations +=
                &format!("doppler ~ normal(({}) / distance, $noise.doppler)", terms.join(" + "));
        }
        body.sighting(equations, locate)
    },
};

pub(super) const SPEED: Entry = Entry {
    name: "speed",
    needs: &[&["noise"]],
    settings: &[CALIBRATION],
    write: |section, states| {
        let choices: &[(&[&str], _)] = &[
            (&["speed"], "speed"),
            (&["vz"], "sqrt(vx^2 + vy^2 + vz^2)"),
            (&["vy"], "hypot(vx, vy)"),
            (&["vx"], "vx"),
        ];
        let speed = Body { section, states }.first("`speed` or `vx`", choices)?;
        written(format!("speed ~ normal($scale * {speed} + $bias, $noise)"), String::new())
    },
};

pub(super) const HEADING: Entry = Entry {
    name: "heading",
    needs: &[&["noise"]],
    settings: &[&[
        spread("noise", "", "The standard deviation of its noise"),
        key("bias", "0", "Added to what it reads"),
        key("mount.heading", "0", "The sensor's heading on the body"),
    ]],
    write: |section, states| {
        let facing = format!("({} + $mount.heading)", Body { section, states }.heading()?);
        let equations = format!("heading ~ wrapped_normal({facing} + $bias, $noise)");
        Ok(Expansion { is_geographic: true, ..written(equations, String::new())? })
    },
};

pub(super) const TURN_RATE: Entry = Entry {
    name: "turn_rate",
    needs: &[&["noise"]],
    settings: &[CALIBRATION],
    write: |section, states| {
        Body { section, states }.first("`turn_rate`", &[(&["turn_rate"], "")])?;
        written("turn_rate ~ normal($scale * turn_rate + $bias, $noise)".into(), String::new())
    },
};
