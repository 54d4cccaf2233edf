//! How a scenario's tracker takes ROS 2 messages as they come, just as it reads them from a bag.

use motes_core::error::{Error, Result};
use motes_core::filter::{Outcome, Report};
use motes_core::health::Place;
use motes_logs::logs::{Request, TopicReader};
use motes_logs::recordings::Topic;

use super::ScenarioTracker;

impl ScenarioTracker {
    /// Takes a serialised ROS 2 message for every source that names its topic, with their `columns`, units and
    /// `keep`. `kind` is its type, as in `nav_msgs/msg/Odometry`. `definition` is the text of its `.msg` files as a bag
    /// has it, and may be empty for a standard type. `received` stands in for a missing stamp.
    ///
    /// Returns the outcome of the last row that it made, or `Skipped`. It allocates.
    ///
    /// # Errors
    /// No source names the topic, the message is damaged or lacks a field, or as for [`push`](Self::push).
    pub fn push_message(
        &mut self,
        topic: &str,
        (kind, definition): (&str, &str),
        received: i64,
        bytes: &[u8],
    ) -> Result<Report> {
        let (ports, mut outcome) = (self.ports.clone(), None);
        let is_own = |name: &String| name.trim_start_matches('/') == topic.trim_start_matches('/');
        self.readers.resize_with(ports.len(), || None);
        for (index, port) in
            ports.iter().enumerate().filter(|own| own.1.spec.topic.as_ref().is_some_and(is_own))
        {
            let request = Request { spec: &port.spec, wanted: &port.wanted };
            let mut reader = self.readers[index].take().map_or_else(
                || TopicReader::live(&Topic::ros(topic, kind, "ros2msg", definition), &request),
                Ok,
            )?;
            let taken = reader.rows_of(topic, received, bytes).and_then(|log| {
                self.tracker.intake.ledgers[index.min(self.tracker.description.sensors.len())]
                    .merge(&log.ledger);
                let (place, mut last) = (
                    |row: usize| Place { time: log.time(row), line: 0 },
                    Report::unused(
                        port.sensor.unwrap_or(self.tracker.description.sensors.len()),
                        Outcome::Skipped,
                    ),
                );
                let split = |row: usize| {
                    log.row(row).split_at(log.row(row).len() - usize::from(port.has_ids()))
                };
                let id =
                    |row: usize| split(row).1.first().map(|&id| log.label(id).unwrap_or_default());
                if port.associates && !log.is_empty() {
                    let scan: Vec<_> =
                        (0..log.len()).flat_map(|row| split(row).0).copied().collect();
                    return self.push_row(index, place(0), &scan, id(0));
                }
                for row in 0..log.len() {
                    last = self.push_row(index, place(row), split(row).0, id(row))?;
                }
                Ok(last)
            });
            self.readers[index] = Some(reader);
            outcome = Some(taken?);
        }
        outcome.ok_or_else(|| {
            Error::model("sensors", None, format!("no source has the topic `{topic}`"))
        })
    }
}
