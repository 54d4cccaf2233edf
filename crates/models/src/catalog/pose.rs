//! A sensor of the whole pose, in the plane or in space, whose rows may carry a full covariance.
//!
//! Correlated errors are scored one after another, each given those before it. That is the LDLᵀ factor of
//! their covariance, written out as equations.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use motes_core::error::Result;

use super::aiding::{CONVENTIONS, orientation};
use super::axes::world_axes;
use super::sensors::{Body, MEASURES, MOUNT, TILT};
use super::settings::spread;
use super::{Entry, Expansion, RowForm};
use crate::keys::Section;

/// Places in the covariance of a ROS pose: x, y, z, and the turns about those axes.
const PLANAR: &[usize] = &[0, 1, 5];
const SPATIAL: &[usize] = &[3, 4, 5, 0, 1, 2];

pub(super) const POSE: Entry = Entry {
    name: "pose",
    needs: &[],
    settings: &[
        &[
            spread("noise.position", "", "The noise in position"),
            spread("noise.angle", "", "The noise in each angle"),
        ],
        MOUNT,
        TILT,
        CONVENTIONS,
    ],
    write: |section, states| {
        let body = Body { section, states };
        let written = if body.is_spatial() { in_space(&body) } else { in_plane(&body) }?;
        Ok(Expansion { form: RowForm::Position, ..written })
    },
};

/// The errors of one pose, in the order in which they are scored.
struct Errors {
    places: &'static [usize],
    is_correlated: bool,
}

impl Errors {
    fn new(section: &Section, places: &'static [usize]) -> Self {
        Self { places, is_correlated: !section.has("noise") }
    }

    /// Sets `sdI` for each error given those before it, and `shareJI` for how much of error I shows in error J.
    fn factor(&self) -> String {
        let (count, mut text) = (self.places.len(), String::new());
        if !self.is_correlated {
            let noise = |place: usize| if place < 3 { "$noise.position" } else { "$noise.angle" };
            return self
                .places
                .iter()
                .enumerate()
                .map(|(own, &place)| format!("sd{own} = {}\n", noise(place)))
                .collect();
        }
        for first in 0..count {
            for second in first..count {
                let [a, b] = [self.places[first], self.places[second]];
                let explained: String = (0..first)
                    .map(|own| format!(" - share{second}{own} * left{first}{own}"))
                    .collect();
                text += &format!(
                    "left{second}{first} = row.covariance_{}{explained}\n",
                    6 * a.min(b) + a.max(b)
                );
                text +=
                    &format!("share{second}{first} = left{second}{first} / left{first}{first}\n");
            }
            text += &format!("sd{first} = sqrt(left{first}{first})\n");
        }
        text
    }

    /// The part of an error that those before it explain, whose new parts have this name.
    fn lean(&self, own: usize, name: &str) -> String {
        let terms = (0..own)
            .filter(|_| self.is_correlated)
            .map(|before| format!(" + share{own}{before} * {name}{before}"));
        format!("(0{})", terms.collect::<String>())
    }

    /// Sets `errorI` to a draw of each.
    fn draws(&self) -> String {
        let draw = |own: usize| {
            format!(
                "fresh{own} = normal(0, sd{own}); error{own} = fresh{own} + {}\n",
                self.lean(own, "fresh")
            )
        };
        self.factor() + &(0..self.places.len()).map(draw).collect::<String>()
    }

    /// A statement on one column, which also sets the new part of its error.
    fn score(&self, own: usize, column: &str, expected: &str) -> String {
        let mean = format!("{expected} + {}", self.lean(own, "new"));
        format!("{column} ~ normal({mean}, sd{own}); new{own} = row.{column} - ({mean})\n")
    }
}

fn in_plane(body: &Body) -> Result<Expansion> {
    body.needs(&["x", "y", "heading"])?;
    let errors = Errors::new(body.section, PLANAR);
    let equations = [
        // This puts the pose first among the sensor's columns.
        "seen = row.x + row.y + row.heading\n".into(),
        body.arm()?,
        errors.factor(),
        errors.score(0, "x", "x + arm.x"),
        errors.score(1, "y", "y + arm.y"),
        format!(
            "heading ~ wrapped_normal(heading + $mount.heading + {}, sd2)\n",
            errors.lean(2, "new")
        ),
    ];
    let locate = [
        errors.draws(),
        "heading = row.heading - $mount.heading - error2\n".into(),
        body.arm()?,
        "x = row.x - error0 - arm.x; y = row.y - error1 - arm.y".into(),
    ];
    Ok(Expansion {
        equations: equations.concat(),
        locate: locate.concat(),
        measures: MEASURES,
        places: &["heading"],
        ..Expansion::default()
    })
}

fn in_space(body: &Body) -> Result<Expansion> {
    let section = body.section;
    body.needs(&["x", "y", "z"])?;
    let (errors, axes) = (Errors::new(section, SPATIAL), world_axes(section)?);
    if errors.is_correlated && axes.iter().any(|axis| !axis.1.is_empty()) {
        return Err(section.error(
            "frame",
            "a covariance from the rows is along east, north and up; give `noise` with this frame",
        ));
    }
    let turn = |own: usize| {
        format!(
            "0 ~ normal({0} - miss{own}, sd{own}); new{own} = miss{own} - {0}\n",
            errors.lean(own, "new")
        )
    };
    let turns = format!(
        "miss0, miss1, miss2 = rotation_vector(measured * inverse(attitude))\n{}",
        (0..3).map(turn).collect::<String>()
    );
    let mut written = orientation(
        section,
        body.states,
        &turns,
        (&errors.draws(), "vector(error0, error1, error2)"),
    )?;
    let mut equations = Vec::from([
        "seen = row.x + row.y + row.z + row.qw + row.qx + row.qy + row.qz\n".into(),
        body.arm()?,
        errors.factor(),
        written.equations,
    ]);
    written.locate += &body.arm()?;
    for (own, (column, (axis, sign))) in (3..).zip(["x", "y", "z"].into_iter().zip(axes)) {
        equations.push(errors.score(own, column, &format!("{sign}({axis} + arm.{axis})")));
        written.locate += &format!("{axis} = {sign}(row.{column} - error{own}) - arm.{axis}\n");
    }
    Ok(Expansion { equations: equations.concat(), ..written })
}
