//! Gives each motion and sensor its place and its axes from its recording's tree of frames.
//!
//! A message's vectors and attitude are brought to the body's axes as they are read. A sensor's place becomes its
//! `mount`, since the filter needs it to know what a reading says of the heading.

use std::sync::Arc;

use motes_core::error::Result;
use motes_core::health::{Finding, FindingKind};
use motes_core::nalgebra::{Isometry3, UnitQuaternion, Vector3};
use motes_logs::logs::{LogSpec, Source};
use motes_logs::output::brief;
use motes_logs::recordings::{Format, Mount, Origin, Robot, plain};
use motes_models::keys::{Definition, Section};

use super::Scenario;

/// The motions whose state has a heading, so that a place on the body means something.
const PLANAR: [&str; 7] = [
    "unicycle",
    "differential_drive",
    "bicycle",
    "odometry",
    "odometry_pose",
    "encoders",
    "turn_rate_speed",
];
/// The sensors that measure along lines of sight, and those others that measure from a place.
const SIGHTING: [&str; 4] = ["laser", "bearing", "range_bearing", "azimuth_elevation"];
const PLACED: [&str; 4] = ["gps", "range", "position", "pose"];
const PLACED_IN_SPACE: [&str; 4] = ["velocity", "wheel_speed", "barometer", "inertial"];
/// Less than this many metres or radians is no mount.
const NOTHING: f64 = 1e-6;

/// A table that names a ROS topic or its exported file.
struct Reader<'a> {
    section: Section<'a>,
    file: &'a str,
    topic: Option<&'a str>,
    model: &'a str,
}

impl Reader<'_> {
    fn origin<'a>(&self, robot: &'a Robot) -> Option<&'a Origin> {
        robot.origins.get(plain(self.topic.unwrap_or(self.file)))
    }

    /// Whether it takes the robot's odometry from among many transforms.
    fn follows_odometry(&self, robot: &Robot) -> bool {
        self.origin(robot).is_some_and(|origin| origin.is_tree)
            && !["tag", "keep", "columns.track"].iter().any(|key| self.section.has(key))
    }

    /// Whether the scenario says itself how this device lies, or has equations that may.
    fn is_described(&self) -> bool {
        let is_reversed = |key| self.section.text(key).is_some_and(|text| text.starts_with('-'));
        let motion = self.section.root().section("motion");
        ["station", "frame", "turns"].iter().any(|key| self.section.has(key))
            || (self.section.has("mount") || self.section.has("axes")) && self.model != "inertial"
            || ["scale", "turn_scale"].into_iter().any(is_reversed)
            || self.model == "magnetometer" && motion.has("axes")
            || self.model.is_empty()
    }
}

/// The motion first. Those of one recording, or of one export, follow each other.
fn readers<'a>(top: &Section<'a>, find: &dyn Fn(&str) -> Source) -> Vec<Vec<Reader<'a>>> {
    let under = |table: &str| {
        let table = top.section(table);
        table.names().into_iter().map(move |name| table.section(name))
    };
    let sections =
        [top.section("motion")].into_iter().chain(under("motion.inputs")).chain(under("sensors"));
    let mut groups: Vec<Vec<Reader>> = Vec::new();
    for section in sections.chain([top.section("truth")]) {
        let is_input = section.prefix.starts_with("motion.");
        let Some(file) = section.text("file").or(top.text("motion.file").filter(|_| is_input))
        else {
            continue;
        };
        let model = match section.prefix.as_str() {
            "truth" => "truth",
            _ if is_input => top.text("motion.model").unwrap_or_default(),
            _ => section.text("model").unwrap_or_default(),
        };
        let (topic, source) = (section.text("topic"), find(file));
        if topic.map_or_else(
            || Robot::is_exported(&source),
            |_| Format::of(&source).is_some_and(Format::is_ros),
        ) {
            let is_kin = |own: &Reader| own.topic.map(|_| own.file) == topic.map(|_| file);
            let reader = Reader { section, file, topic, model };
            match groups.iter_mut().find(|group| is_kin(&group[0])) {
                Some(group) => group.push(reader),
                None => groups.push(vec![reader]),
            }
        }
    }
    groups
}

/// A scenario is set up afresh for each guess of a fit, so it remembers this for as long as the files stay the same.
fn robot(
    scenario: &Scenario,
    readers: &[Reader],
    find: &dyn Fn(&str) -> Source,
) -> Result<Arc<Robot>> {
    let topics: Vec<_> = readers.iter().filter_map(|reader| reader.topic).collect();
    let beside = |name: &str| {
        std::path::Path::new(readers[0].file).with_file_name(name).display().to_string()
    };
    let mut names: Vec<_> = readers.iter().map(|reader| reader.file.to_owned()).collect();
    names.extend(["tf.csv", "tf_static.csv"].into_iter().filter(|_| topics.is_empty()).map(beside));
    let files: Vec<_> = names.into_iter().map(|name| (name.clone(), find(&name))).collect();

    let read = || {
        if topics.is_empty() {
            Robot::read_exported(&files)
        } else {
            Robot::read(&files[0].1, &topics)
        }
    };
    if files.iter().any(|file| file.1.contents.is_some()) {
        return read().map(Arc::new);
    }
    let facts = |(_, source): &(_, Source)| {
        (
            source.path.clone(),
            source.path.metadata().ok().map(|own| (own.len(), own.modified().ok())),
        )
    };
    let key = format!("{topics:?}  {:?}", files.iter().map(facts).collect::<Vec<_>>());
    let mut known = scenario.robots.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    if !known.contains_key(&key) {
        known.insert(key.clone(), Arc::new(read()?));
    }
    Ok(known[&key].clone())
}

/// A recording's robot, as some tables of a scenario see it.
struct Rig<'a> {
    readers: Vec<Reader<'a>>,
    robot: Arc<Robot>,
    /// One for each reader, and the spelling of the odometry's.
    frames: Vec<Option<String>>,
    odometry: Option<String>,
    body: Option<String>,
}

fn rigs<'a>(
    scenario: &Scenario,
    top: &Section<'a>,
    find: &dyn Fn(&str) -> Source,
) -> Result<Vec<Rig<'a>>> {
    let rig = |readers: Vec<Reader<'a>>| {
        let (robot, given) = (robot(scenario, &readers, find)?, top.text("frame.body").map(plain));
        let named = |reader: &Reader| reader.origin(&robot)?.frame.as_deref();
        let carried: Vec<_> = given.into_iter().chain(readers.iter().filter_map(named)).collect();
        let odometry = robot.tree.odometry(&carried);
        let frame = |reader| {
            if Reader::follows_odometry(reader, &robot) {
                odometry.map(plain)
            } else {
                named(reader)
            }
        };
        let frames: Vec<_> = readers.iter().map(frame).collect();
        let is_driven = readers[0].section.prefix == "motion" && frames[0].is_some();
        let all: Vec<_> = frames.iter().flatten().copied().chain(odometry.map(plain)).collect();
        let body = given.map(String::from).or_else(|| robot.tree.body(&all, is_driven));
        let (frames, odometry) = (
            frames.into_iter().map(|own| own.map(String::from)).collect(),
            odometry.map(String::from),
        );
        Ok(Rig { readers, robot: robot.clone(), frames, odometry, body })
    };
    readers(top, find).into_iter().map(rig).collect()
}

/// The body and the frames that are fixed to it, in the first recording that has one.
pub(super) fn frames(
    scenario: &Scenario,
    top: &Section,
    find: &dyn Fn(&str) -> Source,
) -> Result<Vec<(String, Isometry3<f64>)>> {
    let fixed = |rig: Rig| Some(rig.robot.tree.fixed_to(&rig.body?));
    Ok(rigs(scenario, top, find)?.into_iter().find_map(fixed).unwrap_or_default())
}

/// What the frames mean for one table's rows.
struct Placement {
    key: String,
    mount: Option<Isometry3<f64>>,
    child: Option<String>,
}

#[derive(Default)]
pub(crate) struct Mounts {
    placements: Vec<Placement>,
    pub(crate) notes: Vec<String>,
    pub(crate) findings: Vec<Finding>,
}

/// The keys of a model that its pose on the body sets.
fn settings(model: &str, pose: &Isometry3<f64>, is_spatial: bool) -> Vec<(&'static str, String)> {
    let (place, axes, is_sighting) =
        (pose.translation, pose.rotation.to_rotation_matrix(), SIGHTING.contains(&model));
    let (roll, pitch, _) = pose.rotation.euler_angles();
    let is_placed =
        is_sighting || PLACED.contains(&model) || is_spatial && PLACED_IN_SPACE.contains(&model);
    let is_solid = is_spatial && model != "laser";
    let numbers = [
        ("mount.x", place.x, is_placed),
        ("mount.y", place.y, is_placed),
        ("mount.z", place.z, is_placed && is_solid),
        ("mount.roll", roll, is_sighting && is_solid),
        ("mount.pitch", pitch, is_sighting && is_solid),
        ("mount.heading", axes[(1, 0)].atan2(axes[(0, 0)]), is_sighting),
    ];
    let numbers = numbers.into_iter().filter(|number| number.2 && number.1.abs() > NOTHING);
    let mut settings: Vec<_> = numbers.map(|(key, value, _)| (key, brief(value, 5))).collect();
    // A laser that hangs upside down sweeps the other way round.
    if model == "laser" && axes[(2, 2)] < 0.0 {
        settings.extend(["angle_min", "angle_increment"].map(|key| (key, format!("-row.{key}"))));
    }
    settings
}

impl Mounts {
    /// Adds the mounts to a model's definition, where the scenario gives none.
    pub(super) fn new(
        scenario: &Scenario,
        model: &mut Definition,
        top: &Section,
        find: &dyn Fn(&str) -> Source,
    ) -> Result<Self> {
        let (mut mounts, motion) = (Self::default(), top.text("motion.model").unwrap_or_default());
        let is_spatial = motion == "inertial";
        if !(is_spatial || motion == "attitude" || PLANAR.contains(&motion)) {
            return Ok(mounts);
        }
        // A lever arm that the scenario states counts from the IMU, unless that has one too. So then do all the others.
        let has_arm =
            |table: &Section| ["mount.x", "mount.y", "mount.z"].iter().any(|key| table.has(key));
        let sensors = top.section("sensors");
        let is_from_imu = is_spatial
            && !has_arm(&top.section("motion"))
            && sensors.names().into_iter().any(|name| has_arm(&sensors.section(name)));
        for Rig { readers, robot, frames, odometry, body } in rigs(scenario, top, find)? {
            let mut origin = Vector3::zeros();
            for (reader, frame) in readers.iter().zip(frames) {
                let key = &reader.section.prefix;
                let pose = frame.zip(body.as_ref()).filter(|_| !reader.is_described());
                let mut pose = pose
                    .and_then(|(frame, body)| mounts.look_up(&robot, key, &frame, body))
                    .unwrap_or_else(Isometry3::identity);
                if key == "motion" && is_from_imu {
                    origin = pose.translation.vector;
                }
                pose.translation.vector -= origin * f64::from(!reader.is_described());
                let is_own = !key.starts_with("motion.") && !reader.section.has("mount");
                let mut settings =
                    if is_own { settings(reader.model, &pose, is_spatial) } else { Vec::new() };
                // What a key has taken care of is not done to the rows as well.
                if !(PLANAR.contains(&reader.model) || ["speed", "truth"].contains(&reader.model)) {
                    pose.translation.vector *= 0.0;
                }
                if SIGHTING.contains(&reader.model) || reader.section.has("axes") {
                    pose.rotation = UnitQuaternion::identity();
                }
                let reach = if is_spatial {
                    pose.translation.vector.norm()
                } else {
                    pose.translation.vector.xy().norm()
                };
                let mount = (reach.max(pose.rotation.angle()) > NOTHING).then_some(pose);
                let has_twist = reader.origin(&robot).is_some_and(|own| own.has_twist);
                let is_placed = ["sideways", "columns.speed.column", "columns.speed.expression"]
                    .iter()
                    .any(|key| reader.section.has(key))
                    || reader.section.text("columns.speed").is_some();
                if key == "motion" && reader.model == "unicycle" && has_twist && !is_placed {
                    model.supply("motion.sideways", "row.sideways", true);
                }
                settings.retain(|(name, _)| !reader.section.has(name));
                settings.iter().for_each(|(name, text)| {
                    model.supply(&reader.section.key(name), text, is_spatial)
                });
                let mut facts: Vec<_> =
                    settings.iter().map(|(name, text)| format!("{name} = {text}")).collect();
                facts.extend(mount.map(|_| "its values are brought to the body's frame".into()));
                if !facts.is_empty() {
                    mounts.notes.push(format!(
                        "{key} is mounted as its recording says: {}",
                        facts.join(", ")
                    ));
                }
                let child = odometry.clone().filter(|_| reader.follows_odometry(&robot));
                mounts.placements.push(Placement { key: key.clone(), mount, child });
            }
        }
        Ok(mounts)
    }

    /// A frame's pose on the body. Where the tree cannot give one that holds, that is said.
    fn look_up(
        &mut self,
        robot: &Robot,
        key: &str,
        frame: &str,
        body: &str,
    ) -> Option<Isometry3<f64>> {
        let (what, pose) = match robot.tree.mount(frame, body) {
            Mount::Fixed(pose) => return Some(pose),
            Mount::Moving(pose) => (
                format!(
                    "{key}'s frame `{frame}` moves on `{body}`, and is taken to stay where it first was"
                ),
                Some(pose),
            ),
            Mount::Unreachable => (
                format!(
                    "no transform joins {key}'s frame `{frame}` to `{body}`, so it is taken to lie at that frame's origin, along its axes"
                ),
                None,
            ),
        };
        match key.strip_prefix("sensors.").or(key.starts_with("motion").then_some("motion")) {
            Some(source) if !robot.tree.is_empty() => {
                let remedy = "record /tf and /tf_static, or say how it is mounted with `mount`, `axes` or `columns`";
                self.findings.push(Finding::new(FindingKind::Frame, &what, remedy).of(source));
            }
            _ => self.notes.push(what),
        }
        pose
    }

    /// Tells a table's reader how to bring its rows to the body.
    pub(crate) fn apply(&self, spec: &mut LogSpec) {
        if let Some(placement) = self.placements.iter().find(|own| own.key == spec.key) {
            spec.mount = placement.mount;
            placement.child.iter().for_each(|child| spec.select("child_frame_id", child));
        }
    }
}
