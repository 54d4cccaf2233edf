//! What a recording says of the robot and its surroundings: where its sensors are mounted, and the map.

use std::collections::HashMap;

use motes_core::error::{Error, Result};
use motes_core::nalgebra::{Isometry3, Quaternion, Translation3, UnitQuaternion};
use motes_models::catalog::OccupancyGrid;

use super::scan::{Listener, Message, Scan, Topic};
use super::table::Table;
use crate::logs::{SECOND, Source};
use crate::output::Run;

/// The names that REP 105 and REP 120 give the robot's body, the likelier first.
const BODIES: [&str; 2] = ["base_link", "base_footprint"];
/// Static transforms are latched, so a recorder has them this soon after the sensors' first messages.
const PATIENCE: i64 = 10 * SECOND;

/// A pose from its position and its quaternion's x, y, z and w.
fn pose([x, y, z, i, j, k, w]: [f64; 7]) -> Option<Isometry3<f64>> {
    let rotation = UnitQuaternion::try_new(Quaternion::new(w, i, j, k), 1e-6)?;
    (x + y + z + rotation.w)
        .is_finite()
        .then(|| Isometry3::from_parts(Translation3::new(x, y, z), rotation))
}

/// The static transforms of a recording, and the frames of some of its topics.
#[derive(Default)]
pub struct Frames {
    /// Each frame's parent, and its pose in that.
    parents: HashMap<String, (String, Isometry3<f64>)>,
    /// Each topic that was asked about, and its frame once that is known.
    frames: Vec<(String, Option<String>)>,
    /// For each topic of the recording: its table and columns, and which it is of those asked about.
    tables: Vec<Option<Chosen>>,
    /// When the last of their frames was learnt.
    latest: i64,
}

impl Listener for Frames {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        let asked = self.frames.iter().position(|frame| topic.is_called(&frame.0));
        let open = || {
            let mut table = Table::new(topic).ok()?;
            let columns = if asked.is_some() {
                table.choose_paths(["header.frame_id"]).map(Vec::from)
            } else {
                let parts = [
                    "translation.x",
                    "translation.y",
                    "translation.z",
                    "rotation.x",
                    "rotation.y",
                    "rotation.z",
                    "rotation.w",
                ];
                let [x, y, z, i, j, k, w] = parts.map(|part| format!("transform.{part}"));
                table
                    .choose_paths(["header.frame_id", "child_frame_id", &x, &y, &z, &i, &j, &k, &w])
                    .map(Vec::from)
            };
            Some((table, columns?, asked))
        };
        let table = (asked.is_some() || topic.name.ends_with("tf_static")).then(open).flatten();
        if let (Some(asked), None) = (asked, &table) {
            self.frames[asked].1 = Some(String::new());
        }
        self.tables.push(table);
        Ok(self.tables[self.tables.len() - 1].is_some() || asked.is_some())
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let now = message.received.unwrap_or(i64::MAX);
        if let Some((table, columns, asked)) = &mut self.tables[message.topic] {
            table.rows(message, &mut |row| {
                let frame =
                    |index: usize| row.text(columns[index]).trim_start_matches('/').to_owned();
                match *asked {
                    Some(asked) if self.frames[asked].1.is_none() => {
                        (self.frames[asked].1, self.latest) = (Some(frame(0)), now)
                    }
                    Some(_) => {}
                    None => {
                        let pose = pose(std::array::from_fn(|part| row.number(columns[2 + part])));
                        self.parents.extend(pose.map(|pose| (frame(1), (frame(0), pose))));
                    }
                }
                Ok(())
            })?;
        }
        Ok(self.frames.iter().any(|frame| frame.1.is_none())
            || now.saturating_sub(self.latest) < PATIENCE)
    }
}

impl Frames {
    /// Reads only as far into the recording as it has to.
    pub fn read(source: &Source, topics: &[&str]) -> Result<Self> {
        let mut frames = Self::default();
        for &topic in topics {
            if !frames
                .frames
                .iter()
                .any(|known| known.0.trim_start_matches('/') == topic.trim_start_matches('/'))
            {
                frames.frames.push((topic.into(), None));
            }
        }
        Scan::run(source, &mut frames, &Run::new())?;
        Ok(frames)
    }

    /// The root of a frame's tree, and the frame's pose in that.
    fn rooted<'a>(&'a self, mut frame: &'a str) -> (&'a str, Isometry3<f64>) {
        let mut pose = Isometry3::identity();
        for _ in 0..self.parents.len() {
            let Some((parent, step)) = self.parents.get(frame) else { break };
            (frame, pose) = (parent, step * pose);
        }
        (frame, pose)
    }

    /// The pose on the robot of the sensor behind a topic, if static transforms join the two.
    pub fn mount(&self, topic: &str) -> Option<Isometry3<f64>> {
        let is_asked =
            |frame: &&(String, _)| frame.0.trim_start_matches('/') == topic.trim_start_matches('/');
        let frame = self.frames.iter().find(is_asked)?.1.as_ref()?;
        let (root, sensor) = self.rooted(frame);
        // With several robots each frame has its robot's name before it.
        let prefix = frame.rfind('/').map_or("", |end| &frame[..=end]);
        let body = |name: &str| {
            let name = format!("{prefix}{name}");
            let (own_root, body) = self.rooted(&name);
            (own_root == root).then(|| body.inverse() * sensor)
        };
        BODIES.into_iter().find_map(body)
    }
}

/// Keeps the last map of a topic, which is the most complete one if it was being built.
struct Maps<'a> {
    topic: &'a str,
    table: Option<(Table, [usize; 10])>,
    last: Option<Result<OccupancyGrid>>,
}

impl Listener for Maps<'_> {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        if !topic.is_called(self.topic) {
            return Ok(false);
        }
        let parts = [
            "position.x",
            "position.y",
            "position.z",
            "orientation.x",
            "orientation.y",
            "orientation.z",
            "orientation.w",
        ];
        let [x, y, z, i, j, k, w] = parts.map(|part| format!("info.origin.{part}"));
        let mut table = Table::new(topic).map_err(Error::request)?;
        let columns = table.choose_paths([
            "data",
            "info.width",
            "info.resolution",
            &x,
            &y,
            &z,
            &i,
            &j,
            &k,
            &w,
        ]);
        let wrong =
            || Error::request(format!("{} is a {}, not an occupancy grid", topic.name, topic.kind));
        self.table = Some((table, columns.ok_or_else(wrong)?));
        Ok(true)
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let Some((table, [data, width, resolution, origin @ ..])) = &mut self.table else {
            return Ok(true);
        };
        table.rows(message, &mut |row| {
            let cells: Vec<i8> = row
                .text(*data)
                .trim_matches(['[', ']'])
                .split(',')
                .map(|text| text.parse().unwrap_or(-1))
                .collect();
            let parts = origin.map(|column| row.number(column));
            let turn = pose(parts).map_or(0.0, |pose| pose.rotation.euler_angles().2);
            self.last = Some(OccupancyGrid::from_percentages(
                &cells,
                row.number(*width) as usize,
                row.number(*resolution),
                [parts[0], parts[1], turn],
            ));
            Ok(())
        })?;
        Ok(true)
    }
}

pub fn occupancy_grid(source: &Source, topic: &str) -> Result<OccupancyGrid> {
    let mut maps = Maps { topic, table: None, last: None };
    let contents = Scan::run(source, &mut maps, &Run::new())?;
    let grid = maps.last.ok_or_else(|| Error::request(contents.lacks(&source.path, topic)))?;
    grid.map_err(|cause| Error::file(&source.path, format!("{topic}: {cause}")))
}

type Chosen = (Table, Vec<usize>, Option<usize>);
