//! The names of a device's axes and of the world's.
//!
//! Inside, the world is east, north and up, and the body forward, left and up.

use alloc::format;
use alloc::string::String;

use motes_core::error::Result;

use crate::keys::Section;

/// For each of a device's axes: the body's that it lies along, and whether it points the other way.
#[derive(Clone, Copy)]
pub struct Axes(pub [(usize, bool); 3]);

impl Axes {
    /// A sensor that names none has those of the IMU.
    pub fn read(section: &Section) -> Result<Self> {
        let owner =
            if section.has("axes") { section.clone() } else { section.root().section("motion") };
        let text = owner.text("axes").unwrap_or("flu").to_lowercase();
        let mut letters = text
            .chars()
            .map(|letter| "fblrud".find(letter).map(|place| (place / 2, place % 2 == 1)));
        match [(); 4].map(|()| letters.next()) {
            [Some(Some(x)), Some(Some(y)), Some(Some(z)), None] if x.0 != y.0 && y.0 != z.0 && x.0 != z.0 => {
                Ok(Self([x, y, z]))
            }
            _ => Err(owner.error(
                "axes",
                "`axes` says where x, y and z point on the body, by three of the letters f, b, l, r, u and d: \"flu\" is forward, left, up, and \"frd\" forward, right, down",
            )),
        }
    }

    /// Statements that read three columns such as `ax`, `ay` and `az` into a vector along the body's axes.
    pub(super) fn read_vector(self, name: &str, prefix: &str) -> String {
        let mut parts = [const { String::new() }; 3];
        for ((axis, is_reversed), own) in self.0.into_iter().zip(["x", "y", "z"]) {
            parts[axis] = format!("{}{name}.{own}", if is_reversed { "-" } else { "" });
        }
        format!(
            "{name} = vector(row.{prefix}x, row.{prefix}y, row.{prefix}z); {name} = vector({})\n",
            parts.join(", ")
        )
    }

    /// A vector along the body's axes, as the device gives it.
    pub(super) fn of_device(self, name: &str) -> String {
        let part = |(axis, is_reversed): (usize, bool)| {
            format!("{}{name}.{}", if is_reversed { "-" } else { "" }, ["x", "y", "z"][axis])
        };
        format!("vector({})", self.0.map(part).join(", "))
    }
}

pub const FRAMES: [(&str, bool); 4] =
    [("enu", false), ("ENU", false), ("ned", true), ("NED", true)];

/// Whether a table's `frame` is north, east and down.
pub fn is_north_east_down(section: &Section) -> Result<bool> {
    Ok(section.choice("frame", &FRAMES)?.unwrap_or(false))
}

/// For the columns `x`, `y` and `z` of a sensor: the world's axis, and the sign before it.
pub(super) fn world_axes(section: &Section) -> Result<[(&'static str, &'static str); 3]> {
    Ok(if is_north_east_down(section)? {
        [("y", ""), ("x", ""), ("z", "-")]
    } else {
        [("x", ""), ("y", ""), ("z", "")]
    })
}
