//! The one tree of frames that `/tf` and `/tf_static` make, and where a frame sits on the body (REP 105).

use std::collections::BTreeMap;

use motes_core::nalgebra::{Isometry3, Quaternion, Translation3, UnitQuaternion};

/// The names that REP 105 and REP 120 give the robot's body, the likelier first.
const BODIES: [&str; 2] = ["base_link", "base_footprint"];
/// A joint that changes by less than this many metres or radians is fixed.
const PLAY: f64 = 1e-3;

/// A pose from its position and its quaternion's x, y, z and w.
pub(super) fn pose([x, y, z, i, j, k, w]: [f64; 7]) -> Option<Isometry3<f64>> {
    let rotation = UnitQuaternion::try_new(Quaternion::new(w, i, j, k), 1e-6)?;
    (x + y + z + rotation.w)
        .is_finite()
        .then(|| Isometry3::from_parts(Translation3::new(x, y, z), rotation))
}

/// ROS 1 puts a slash before a name, which tf2 strips.
pub fn plain(frame: &str) -> &str {
    frame.trim_start_matches('/')
}

/// With several robots each frame has its robot's name before it.
fn without_robot(frame: &str) -> &str {
    frame.rsplit('/').next().unwrap_or(frame)
}

fn is_odometry(frame: &str) -> bool {
    ["odom", "odom_combined"].contains(&without_robot(frame))
}

/// Whether REP 105 or common use fixes a frame of this name to the ground.
pub fn is_world(frame: &str) -> bool {
    is_odometry(frame) || ["map", "earth", "world"].contains(&without_robot(frame))
}

#[derive(Debug)]
struct Joint {
    parent: String,
    /// The child's name as the messages spell it.
    spelling: String,
    /// The child's pose in the parent: the first, or for a static transform the last.
    pose: Isometry3<f64>,
    moves: bool,
    count: u64,
}

/// Where a frame is on a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mount {
    Fixed(Isometry3<f64>),
    /// A joint between the two moves. This is where it first was.
    Moving(Isometry3<f64>),
    Unreachable,
}

/// Each frame's joint to its parent.
#[derive(Debug, Default)]
pub struct Tree(BTreeMap<String, Joint>);

impl Tree {
    pub(super) fn add(&mut self, [parent, child]: [&str; 2], numbers: [f64; 7], is_static: bool) {
        let Some(pose) = pose(numbers) else { return };
        match self.0.get_mut(plain(child)).filter(|_| !is_static) {
            Some(joint) if joint.parent == plain(parent) => {
                let change = joint.pose.inverse() * pose;
                joint.moves |= change.translation.vector.norm().max(change.rotation.angle()) > PLAY;
                joint.count += 1;
            }
            Some(_) => {}
            None => {
                let (parent, spelling) = (plain(parent).into(), child.into());
                self.0.insert(
                    plain(child).into(),
                    Joint { parent, spelling, pose, moves: false, count: 1 },
                );
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The joints from a frame up to the top of its robot. A loop ends the walk as the world does.
    fn above<'a>(&'a self, frame: &str) -> impl Iterator<Item = &'a Joint> + use<'a> {
        let joints = std::iter::successors(self.0.get(frame), |joint| self.0.get(&joint.parent));
        joints.take_while(|joint| !is_world(&joint.parent)).take(self.0.len())
    }

    pub fn mount(&self, frame: &str, body: &str) -> Mount {
        let chain = |start: &str| {
            let mut chain = vec![(start.to_owned(), Isometry3::identity(), false)];
            for joint in self.above(start) {
                let (_, pose, moves) = chain[chain.len() - 1];
                chain.push((joint.parent.clone(), joint.pose * pose, moves || joint.moves));
            }
            chain
        };
        let (own, bodys) = (chain(frame), chain(body));
        let common = |own: &(String, Isometry3<f64>, bool)| {
            let body = bodys.iter().find(|body| body.0 == own.0)?;
            let pose = body.1.inverse() * own.1;
            Some(if own.2 || body.2 { Mount::Moving(pose) } else { Mount::Fixed(pose) })
        };
        own.iter().find_map(common).unwrap_or(Mount::Unreachable)
    }

    /// The frame of the body that carries these: one of the usual name, or else the first's own or its topmost.
    pub fn body(&self, frames: &[&str], is_first_the_motions: bool) -> Option<String> {
        let usual = |frame: &&str| {
            let robot = frame.strip_suffix(without_robot(frame)).unwrap_or_default();
            let mut names =
                BODIES.into_iter().flat_map(|name| [format!("{robot}{name}"), name.into()]);
            names.find(|name| self.mount(frame, name) != Mount::Unreachable)
        };
        let own = |first: &&str| {
            let fixed = self.above(first).take_while(|joint| !joint.moves && !is_first_the_motions);
            fixed.last().map_or(first.to_string(), |joint| joint.parent.clone())
        };
        frames.iter().find_map(usual).or_else(|| frames.first().map(own))
    }

    /// Of the frames that hang from `odom`, the robot's, as the messages spell it. It is the one that carries these
    /// frames or one of the usual name, or else the one that is sent most often.
    pub fn odometry(&self, frames: &[&str]) -> Option<&str> {
        let rank = |&(child, joint): &(&String, &Joint)| {
            let carries = |frame: &&str| self.mount(frame, child) != Mount::Unreachable;
            let is_usual = self
                .body(&[child], true)
                .is_some_and(|body| BODIES.contains(&without_robot(&body)));
            (frames.iter().any(carries), is_usual, joint.count)
        };
        let children = self.0.iter().filter(|(_, joint)| is_odometry(&joint.parent));
        children.max_by_key(rank).map(|(_, joint)| joint.spelling.as_str())
    }

    /// The body and then every other frame that is fixed to it, each with its pose there.
    pub fn fixed_to(&self, body: &str) -> Vec<(String, Isometry3<f64>)> {
        let mut names: Vec<&str> =
            self.0.iter().flat_map(|own| [&**own.0, &own.1.parent]).collect();
        motes_core::math::order::sort_by(&mut names, Ord::cmp);
        names.dedup();
        let placed = |name: &str| match self.mount(name, body) {
            Mount::Fixed(pose) => Some((name.to_owned(), pose)),
            _ => None,
        };
        [body]
            .into_iter()
            .chain(names.into_iter().filter(|name| *name != body))
            .filter_map(placed)
            .collect()
    }
}
