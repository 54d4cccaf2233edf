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
    has_fix: bool,
    /// The elements that are open inside it, and the text so far, which references and CDATA break into pieces.
    depth: usize,
    text: String,
}

fn number(text: &str) -> std::io::Result<f64> {
    text.trim().parse().map_err(|_| damage(format!("`{:.40}` is not a number", text.trim())))
}

fn unescaped(text: &str) -> std::io::Result<String> {
    quick_xml::escape::unescape(text).map(String::from).map_err(|cause| damage(cause.to_string()))
}

impl Point {
    fn new(start: &BytesStart) -> std::io::Result<Self> {
        let mut values = [f64::NAN; FIELDS.len()];
        for (value, name) in values.iter_mut().zip(["lat", "lon"]) {
            let attribute = start.try_get_attribute(name).ok().flatten();
            let attribute = attribute.ok_or_else(|| damage(format!("a point has no `{name}`")))?;
            *value = number(&unescaped(&attribute.value)?)?;
        }
        Ok(Self { time: None, values, has_fix: true, depth: 0, text: String::new() })
    }

    /// Takes the text of an element that has just ended.
    fn read(&mut self, element: &str, clock: &mut TimeReader) -> std::io::Result<()> {
        let index = ELEMENTS.iter().position(|name| *name == element);
        if self.depth != 1
            || self.text.trim().is_empty()
            || index.is_none() && !["time", "fix"].contains(&element)
        {
            return Ok(());
        }
        let text = unescaped(&self.text)?;
        let text = text.trim();
        self.has_fix &= element != "fix" || text != "none";
        if element == "time" {
            // A file may join tracks from devices that spell their times differently.
            let time = clock.read(text).or_else(|_| {
                *clock = TimeReader::new("", None, None);
                clock.read(text)
            });
            self.time = Some(time.map_err(damage)?);
        } else if let Some(index) = index {
            self.values[2 + index] = number(text)?;
        }
        Ok(())
    }
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let topic = scan.declare(Topic::plain("track", "GPX", Ok(Shape::of_numbers(&FIELDS))))?;
    let mut tail = Vec::new();
    input.go_to(input.length.saturating_sub(1 << 16))?;
    input.read_to_end(&mut tail)?;
    // Without its zeros and spaces, the closing tag is the same in UTF-8 and in UTF-16.
    tail.retain(|byte| *byte != 0 && !byte.is_ascii_whitespace());
    scan.is_unfinished = !String::from_utf8_lossy(&tail).contains("gpx>");
    input.go_to(0)?;
    let length = input.length;
    // Only names and numbers are read, so bytes that are not ASCII may be in any encoding.
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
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
            (Event::Start(_), Some(point)) => {
                (point.depth, point.text) = (point.depth + 1, String::new())
            }
            (Event::Text(text), Some(point)) => point.text += &text,
            (Event::CData(text), Some(point)) => point.text += &text,
            (Event::GeneralRef(name), Some(point)) => point.text += &format!("&{};", &*name),
            (Event::End(_), Some(Point { depth: 0, time, values, has_fix, .. })) => {
                if *has_fix {
                    scan.deliver_numbers(topic, *time, values)?;
                }
                point = None;
            }
            (Event::End(end), Some(point)) => {
                point.read(end.local_name().as_ref(), &mut clock)?;
                (point.depth, point.text) = (point.depth - 1, String::new());
            }
            _ => {}
        }
    }
}
