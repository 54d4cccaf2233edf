//! Formulas that bring a standard message's fields from its own frame to the body's (REP 103 and 145).

use motes_core::nalgebra::{Isometry3, Quaternion};

const AXES: [&str; 3] = ["x", "y", "z"];
/// The vectors that a message gives along its own frame's axes.
const VECTORS: [&str; 5] = [
    "angular_velocity",
    "linear_acceleration",
    "magnetic_field",
    "twist.angular",
    "twist.twist.angular",
];

/// A sum of terms, each with its factor.
fn sum(terms: impl IntoIterator<Item = (f64, String)>) -> String {
    let terms = terms.into_iter().filter(|term| term.0.abs() > 1e-12);
    format!(
        "(0{})",
        terms.map(|(factor, term)| format!(" + ({factor}) * {term}")).collect::<String>()
    )
}

/// One part of a vector along the body's axes.
fn turned(mount: &Isometry3<f64>, path: &str, axis: usize) -> String {
    let axes = mount.rotation.to_rotation_matrix();
    sum((0..3).map(|own| (axes[(axis, own)], format!("`{path}.{}`", AXES[own]))))
}

/// The x, y, z and w of the body's attitude, given its frame's.
fn attitude(mount: &Isometry3<f64>, path: &str) -> [String; 4] {
    let term = |own: usize, part: usize| {
        let mut unit = Quaternion::new(0.0, 0.0, 0.0, 0.0);
        unit.coords[own] = 1.0;
        (
            (unit * mount.rotation.conjugate().quaternion()).coords[part],
            format!("`{path}.{}`", ["x", "y", "z", "w"][own]),
        )
    };
    [0, 1, 2, 3].map(|part| sum((0..4).map(|own| term(own, part))))
}

/// The body's heading. A quaternion of zeros gives none.
pub(super) fn yaw(mount: &Isometry3<f64>, path: &str) -> String {
    let [x, y, z, w] = attitude(mount, path);
    format!(
        "atan2(2 * ({w} * {z} + {x} * {y}), {w}^2 + {x}^2 - {y}^2 - {z}^2) * (1 + 0 * sqrt({w}^2 + {x}^2 + {y}^2 + {z}^2 - 1e-9))"
    )
}

/// What a field would be if the message were the body's own. None for a field that is the same in every frame.
pub(super) fn field(mount: &Isometry3<f64>, field: &str) -> Option<String> {
    let (path, part) = field.rsplit_once('.')?;
    let (stem, last) = path.rsplit_once('.').unwrap_or(("", path));
    let axis = ["x", "y", "z", "w"].iter().position(|own| *own == part)?;
    let (arm, [next, before]) = (mount.translation.vector, [(axis + 1) % 3, (axis + 2) % 3]);
    Some(match last {
        "orientation" | "rotation" => attitude(mount, path)[axis].clone(),
        // The frame also moves because the body turns: by the rate of turn crossed with the arm.
        "linear" if !stem.is_empty() => {
            let rate = |axis| turned(mount, &format!("{stem}.angular"), axis);
            sum([
                (1.0, turned(mount, path, axis)),
                (-arm[before], rate(next)),
                (arm[next], rate(before)),
            ])
        }
        "position" | "translation" if !stem.is_empty() => {
            let turn = if last == "position" { "orientation" } else { "rotation" };
            let q = attitude(mount, &format!("{stem}.{turn}"));
            let row = [
                (axis, format!("(1 - 2 * ({}^2 + {}^2))", q[next], q[before])),
                (next, format!("2 * ({} * {} - {} * {})", q[axis], q[next], q[3], q[before])),
                (before, format!("2 * ({} * {} + {} * {})", q[axis], q[before], q[3], q[next])),
            ];
            sum([(1.0, format!("`{field}`"))]
                .into_iter()
                .chain(row.map(|(own, entry)| (-arm[own], entry))))
        }
        _ if VECTORS.contains(&path) => turned(mount, path, axis),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use motes_core::nalgebra::Vector3;
    use motes_models::equations::Formula;

    use super::*;

    #[test]
    fn a_message_from_any_mount_gives_the_bodys_own_pose_and_twist() {
        let mut generator = motes_core::random::Generator::new(1);
        for _ in 0..20 {
            let mut vector = || Vector3::from_fn(|_, _| generator.normal());
            let [mount, body] = [(); 2].map(|()| Isometry3::new(vector(), vector()));
            let (speed, rate, seen) = (vector(), vector(), body * mount);
            let own_speed =
                mount.rotation.inverse() * (speed + rate.cross(&mount.translation.vector));
            let own_rate = mount.rotation.inverse() * rate;
            let value = |name: &str| {
                let (path, part) = name.rsplit_once('.').unwrap();
                let part = "xyzw".find(part).unwrap();
                match path {
                    "pose.position" => seen.translation.vector[part],
                    "pose.orientation" => seen.rotation.coords[part],
                    "twist.linear" => own_speed[part],
                    _ => own_rate[part],
                }
            };
            let check = |text: String, right: f64| {
                let formula = Formula::new("", &text).unwrap();
                let values: Vec<_> = formula.fields.iter().map(|own| value(&own.name)).collect();
                assert!((formula.evaluate(&values) - right).abs() < 1e-9, "{text}");
            };
            for (path, right) in [
                ("pose.position", body.translation.vector),
                ("twist.linear", speed),
                ("twist.angular", rate),
            ] {
                (0..3).for_each(|axis| {
                    check(field(&mount, &format!("{path}.{}", AXES[axis])).unwrap(), right[axis])
                });
            }
            check(yaw(&mount, "pose.orientation"), body.rotation.euler_angles().2);
        }
    }
}
