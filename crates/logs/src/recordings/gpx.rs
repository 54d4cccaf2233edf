//! GPX 1.0 and 1.1: the points of every track.

use std::io::Read;

use quick_xml::events::{BytesStart, Event};

use super::input::{Input, damage};
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;
use crate::logs::TimeReader;

const FIELDS: [&str; 5] = ["latitude", "longitude", "elevation", "hdop", "speed"];
/// The elements of a point that give the last three.
const ELEMENTS: [&str; 3] = ["ele", "hdop", "speed"];
const LONGEST_ELEMENT: u64 = 1 << 24;

struct Point {
    time: Option<i64>,
    values: [f64; FIELDS.len()],
    /// The elements that are open inside it, and the name of the outermost.
    depth: usize,
    element: String,
}

fn number(text: &str) -> std::io::Result<f64> {
    text.trim().parse().map_err(|_| damage(format!("`{:.40}` is not a number", text.trim())))
}

impl Point {
    fn new(start: &BytesStart) -> std::io::Result<Self> {
        let mut values = [f64::NAN; FIELDS.len()];
        for (value, name) in values.iter_mut().zip(["lat", "lon"]) {
            let attribute = start.try_get_attribute(name).ok().flatten();
            *value = number(
                &attribute.ok_or_else(|| damage(format!("a point has no `{name}`")))?.value,
            )?;
        }
        Ok(Self { time: None, values, depth: 0, element: String::new() })
    }

    fn read(&mut self, text: &str, clock: &mut TimeReader) -> std::io::Result<()> {
        if self.element == "time" {
            // A file may join tracks from devices that spell their times differently.
            let time = clock.read(text).or_else(|_| {
                *clock = TimeReader::new("", None, None);
                clock.read(text)
            });
            self.time = Some(time.map_err(damage)?);
        } else if let Some(index) = ELEMENTS.iter().position(|name| *name == self.element) {
            self.values[2 + index] = number(text)?;
        }
        Ok(())
    }
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let topic = scan.declare(Topic::plain("track", "GPX", Ok(Shape::of_numbers(&FIELDS))))?;
    let mut tail = Vec::new();
    input.go_to(input.length.saturating_sub(1024))?;
    input.read_to_end(&mut tail)?;
    scan.is_unfinished = !String::from_utf8_lossy(&tail).contains("gpx>");
    input.go_to(0)?;
    let length = input.length;
    // Only names and numbers are read, so bytes that are not ASCII may be in any encoding.
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .build(input);
    let mut reader =
        quick_xml::Reader::from_reader(std::io::BufReader::new(text).take(LONGEST_ELEMENT));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut point, mut clock) =
        (Vec::new(), None::<Point>, TimeReader::new("", None, None));
    loop {
        scan.reach(reader.buffer_position(), length)?;
        reader.get_mut().set_limit(LONGEST_ELEMENT);
        buffer.clear();
        match (
            reader.read_event_into(&mut buffer).map_err(|cause| damage(cause.to_string()))?,
            &mut point,
        ) {
            (Event::Eof, _) => return Ok(()),
            (Event::Start(start), None) if start.local_name().as_ref() == "trkpt" => {
                point = Some(Point::new(&start)?)
            }
            (Event::Start(start), Some(point)) => {
                point.depth += 1;
                point.element = start.local_name().as_ref().into();
            }
            (Event::Text(text), Some(point)) if point.depth == 1 && !text.trim().is_empty() => {
                point.read(text.trim(), &mut clock)?
            }
            (Event::End(_), Some(Point { depth: 0, time, values, .. })) => {
                scan.deliver_numbers(topic, *time, values)?;
                point = None;
            }
            (Event::End(_), Some(point)) => {
                point.depth -= 1;
                point.element.clear();
            }
            _ => {}
        }
    }
}
