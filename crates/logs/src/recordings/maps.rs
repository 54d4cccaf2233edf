//! The occupancy grid in a recording.

use motes_core::error::{Error, Result};
use motes_models::catalog::OccupancyGrid;

use super::frames::pose;
use super::scan::{Listener, Message, Scan, Topic};
use super::table::Table;
use crate::logs::Source;
use crate::output::Run;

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
