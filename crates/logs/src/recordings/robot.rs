//! What a recording says of its robot: the tree of frames, and the frame that each topic is in.

use std::collections::BTreeMap;
use std::io::Read;

use motes_core::error::Result;

use super::frames::{Mount, Tree, is_world, plain};
use super::scan::{Listener, Message, Scan, Topic};
use super::table::Table;
use crate::logs::{SECOND, Source};
use crate::output::Run;

/// Transforms are latched or repeated, so a recorder has seen every joint, and any that moves, this soon.
const PATIENCE: i64 = 10 * SECOND;

/// The fields that are read, where a message has them.
const FIELDS: [&str; 9] = [
    "header.frame_id",
    "child_frame_id",
    "transform.translation.x",
    "transform.translation.y",
    "transform.translation.z",
    "transform.rotation.x",
    "transform.rotation.y",
    "transform.rotation.z",
    "transform.rotation.w",
];

/// What is known of one topic.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The frame whose motion or surroundings its messages tell of, if they name one.
    pub frame: Option<String>,
    /// Whether it holds the transforms of many frames.
    pub is_tree: bool,
    /// Whether it gives a speed to the side.
    pub has_twist: bool,
}

#[derive(Debug, Default)]
pub struct Robot {
    pub tree: Tree,
    /// By the topic's name without its leading slash, or the name of its exported file.
    pub origins: BTreeMap<String, Origin>,
}

/// Whether a topic, or its exported file, is one of tf's, and then whether its transforms are static.
fn transforms(name: &str) -> Option<bool> {
    match name.trim_end_matches(".csv").rsplit(['/', '\\', '.']).next()? {
        "tf" => Some(false),
        "tf_static" => Some(true),
        _ => None,
    }
}

/// The fields that show a message to be a pose, whose header then names the world and not the sensor.
const POSES: [&str; 4] =
    ["pose.position.x", "pose.pose.position.x", "point.x", "transform.translation.x"];

/// The columns of `FIELDS` in one topic.
struct Columns {
    name: String,
    places: [Option<usize>; FIELDS.len()],
    is_pose: bool,
    has_twist: bool,
}

impl Columns {
    fn new(name: &str, headings: &[String]) -> Self {
        let find = |field: &str| headings.iter().position(|heading| heading == field);
        let is_pose = POSES.into_iter().any(|field| find(field).is_some());
        let has_twist = find("twist.twist.linear.y").or(find("twist.linear.y")).is_some();
        Self { name: plain(name).into(), places: FIELDS.map(find), is_pose, has_twist }
    }
}

impl Robot {
    /// One message of a topic tells its frame, but any transform may add to the tree.
    fn awaits(&self, columns: &Columns) -> bool {
        self.origins.get(&columns.name).is_none_or(|own| own.is_tree)
    }

    fn take<'a>(&mut self, columns: &Columns, cell: &dyn Fn(usize) -> &'a str) {
        let text = |field: usize| columns.places[field].map_or("", cell);
        let number = |field: usize| text(field).parse().unwrap_or(f64::NAN);
        let kind = transforms(&columns.name);
        if let Some(is_static) = kind {
            self.tree.add(
                [text(0), text(1)],
                std::array::from_fn(|part| number(2 + part)),
                is_static,
            );
        }
        if !self.origins.contains_key(&columns.name) {
            let frame = plain(if columns.is_pose { text(1) } else { text(0) });
            let is_named = kind.is_none() && !frame.is_empty() && !is_world(frame);
            let origin = Origin {
                frame: is_named.then(|| frame.into()),
                is_tree: kind.is_some(),
                has_twist: columns.has_twist,
            };
            self.origins.insert(columns.name.clone(), origin);
        }
    }

    /// Reads only as far into a recording as it has to.
    pub fn read(source: &Source, topics: &[&str]) -> Result<Self> {
        let mut reader =
            Reader { topics, robot: Self::default(), tables: Vec::new(), latest: None };
        Scan::run(source, &mut reader, &Run::new())?;
        Ok(reader.robot)
    }

    /// Whether a file is a topic of a ROS recording as `export` wrote it.
    pub fn is_exported(source: &Source) -> bool {
        let mut head = [0; 14];
        (source.contents.is_some() || source.path.is_file())
            && source.text(None).is_ok_and(|mut text| text.read_exact(&mut head).is_ok())
            && head == *b"time,received,"
    }

    /// The same from exported topics, each with its file's name. Their damage is reported when they are read as logs.
    pub fn read_exported(files: &[(String, Source)]) -> Result<Self> {
        let mut robot = Self::default();
        for (name, source) in files.iter().filter(|file| Self::is_exported(&file.1)) {
            let mut records = csv::ReaderBuilder::new()
                .has_headers(false)
                .from_reader(source.text(None)?)
                .into_records()
                .flatten();
            let headings: Vec<_> = records.next().iter().flatten().map(String::from).collect();
            let columns = Columns::new(name, &headings);
            for record in records {
                robot.take(&columns, &|column| &record[column]);
                if robot.origins.get(&columns.name).is_some_and(|own| !own.is_tree) {
                    break;
                }
            }
        }
        Ok(robot)
    }
}

struct Reader<'a> {
    topics: &'a [&'a str],

    robot: Robot,
    tables: Vec<Option<(Table, Columns)>>,
    /// When a topic was last heard for the first time, or its frame last found wanting.
    latest: Option<i64>,
}

impl Reader<'_> {
    /// Whether every topic has been heard, and the tree joins all their frames.
    fn is_complete(&self) -> bool {
        let origins = || self.topics.iter().map(|topic| self.robot.origins.get(plain(topic)));
        let frames: Vec<_> = origins().flatten().filter_map(|own| own.frame.as_deref()).collect();
        let is_joined = |body: String| {
            frames.iter().all(|frame| self.robot.tree.mount(frame, &body) != Mount::Unreachable)
        };
        origins().all(|own| own.is_some())
            && !self.robot.tree.is_empty()
            && self.robot.tree.body(&frames, true).is_none_or(is_joined)
    }
}

impl Listener for Reader<'_> {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        let is_wanted = transforms(&topic.name).is_some()
            || self.topics.iter().any(|name| topic.is_called(name));
        let open = |mut table: Table| {
            let columns = Columns::new(&topic.name, &table.headings);
            table.choose(columns.places.into_iter().flatten());
            (table, columns)
        };
        self.tables.push(is_wanted.then(|| Table::new(topic).ok()).flatten().map(open));
        Ok(self.tables[self.tables.len() - 1].is_some())
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let (now, known) = (message.received.unwrap_or(0), self.robot.origins.len());
        if let Some((table, columns)) =
            self.tables[message.topic].as_mut().filter(|own| self.robot.awaits(&own.1))
        {
            table.rows(message, &mut |row| {
                self.robot.take(columns, &|column| row.text(column));
                Ok(())
            })?;
        }
        let is_due = self.latest.is_some_and(|latest| now.saturating_sub(latest) >= PATIENCE);
        if is_due && self.robot.origins.len() == known && self.is_complete() {
            return Ok(false);
        }
        if is_due || self.robot.origins.len() > known {
            self.latest = Some(now);
        }
        Ok(true)
    }

    fn is_sated(&self) -> bool {
        !self.tables.iter().flatten().any(|own| self.robot.awaits(&own.1))
    }
}
