//! ROS 1 bags of format 2.0: records that each have a header of named fields, and data.

use std::collections::HashMap;
use std::io;

use super::input::{Input, damage, little_endian};
use super::scan::{Scan, Stop, Topic};
use crate::logs::SECOND;

const MAGIC: &[u8; 13] = b"#ROSBAG V2.0\n";
const MESSAGE: u64 = 2;
const BAG_HEADER: u64 = 3;
const INDEX: u64 = 4;
const CHUNK: u64 = 5;
const CHUNK_INFO: u64 = 6;
const CONNECTION: u64 = 7;

/// The value of one of some fields, each of which is a length and then `name=value`.
fn field<'a>(mut fields: &'a [u8], name: &str) -> io::Result<&'a [u8]> {
    while let Some((length, rest)) = fields.split_first_chunk::<4>()
        && let Some((field, rest)) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        if let Some([b'=', value @ ..]) = field.strip_prefix(name.as_bytes()) {
            return Ok(value);
        }
        fields = rest;
    }
    Err(damage(format!("a record has no `{name}`")))
}

fn number(fields: &[u8], name: &str) -> io::Result<u64> {
    field(fields, name).map(little_endian)
}

fn text(fields: &[u8], name: &str) -> io::Result<String> {
    field(fields, name).map(|text| String::from_utf8_lossy(text).into())
}

struct Bag<'a, 'b> {
    scan: &'a mut Scan<'b>,
    /// The topic of each connection.
    connections: HashMap<u64, usize>,
    header: Vec<u8>,
    data: Vec<u8>,
    /// The chunks that the bag's header promises and that its index has yet to list.
    unlisted: u64,
}

impl Bag<'_, '_> {
    /// Reads a record's header, and returns its kind and the length of its data.
    fn begin(&mut self, input: &mut Input) -> io::Result<(u64, u64)> {
        let length = input.number::<4>()?;
        input.fill(length, &mut self.header)?;
        Ok((number(&self.header, "op")?, input.number::<4>()?))
    }

    /// Whether the index records that follow a chunk show that it holds nothing that is wanted.
    fn can_pass(&mut self, input: &mut Input, length: u64) -> io::Result<bool> {
        let (start, mut is_unwanted) = (input.place, false);
        let mut next = length;
        while input.pass(next).is_ok()
            && let Ok((INDEX, length)) = self.begin(input)
        {
            let topic = self.connections.get(&number(&self.header, "conn")?);
            is_unwanted = topic.is_some_and(|&topic| !self.scan.wants(topic));
            if !is_unwanted {
                break;
            }
            next = length;
        }
        input.go_to(start).map(|()| is_unwanted && !self.scan.is_unfinished)
    }

    fn chunk(&mut self, input: &mut Input, length: u64) -> Result<(), Stop> {
        let (method, size) = (text(&self.header, "compression")?, number(&self.header, "size")?);
        // Its records follow as if there were no chunk, even if the recorder never came back to give its length.
        if method == "none" {
            return Ok(());
        }
        let end = input.place + length;
        if !self.can_pass(input, length)? {
            let mut chunk = input.unpacked(&method, length, size)?;
            while chunk.left() > 0 {
                self.record(&mut chunk)?;
            }
            // The decoder checks its sum at the end.
            io::Read::read(&mut chunk, &mut [0])?;
        }
        Ok(input.go_to(end)?)
    }

    fn record(&mut self, input: &mut Input) -> Result<(), Stop> {
        let (kind, length) = self.begin(input)?;
        match kind {
            CHUNK => return self.chunk(input, length),
            MESSAGE => {
                let topic = self.connections.get(&number(&self.header, "conn")?);
                let topic = *topic.ok_or_else(|| damage("a message belongs to no topic"))?;
                if self.scan.wants(topic) {
                    let time = number(&self.header, "time")?;
                    input.fill(length, &mut self.data)?;
                    let received = (time & 0xffff_ffff) as i64 * SECOND + (time >> 32) as i64;
                    return self.scan.deliver(topic, Some(received), &self.data);
                }
            }
            CONNECTION => {
                input.fill(length, &mut self.data)?;
                let (kind, definition) =
                    (text(&self.data, "type")?, text(&self.data, "message_definition")?);
                let topic =
                    Topic::ros(&text(&self.header, "topic")?, &kind, "ros1msg", &definition);
                self.connections.insert(number(&self.header, "conn")?, self.scan.declare(topic)?);
                return Ok(());
            }
            BAG_HEADER => {
                let index = number(&self.header, "index_pos")?;
                self.scan.is_unfinished = index == 0 || index > input.length;
                self.unlisted = number(&self.header, "chunk_count")?;
                input.pass(length)?;
                return Ok(self.check_index(input, index)?);
            }
            CHUNK_INFO | INDEX => {}
            _ => return Err(damage(format!("a record is of the unknown kind {kind}")).into()),
        }
        Ok(input.pass(length)?)
    }

    /// A bag whose index is whole was closed, so a fault before that is damage and no cut.
    fn check_index(&mut self, input: &mut Input, index: u64) -> io::Result<()> {
        let start = input.place;
        if !self.scan.is_unfinished {
            input.go_to(index)?;
            while let Ok((kind, length)) = self.begin(input)
                && input.pass(length).is_ok()
            {
                self.unlisted = self.unlisted.saturating_sub(u64::from(kind == CHUNK_INFO));
            }
            self.scan.is_unfinished = self.unlisted > 0;
        }
        input.go_to(start)
    }
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    if input.array()? != *MAGIC {
        return Err(damage("only bags of format 2.0 can be read").into());
    }
    scan.is_unfinished = input.length < 4096;
    let mut bag = Bag {
        scan,
        connections: HashMap::new(),
        header: Vec::new(),
        data: Vec::new(),
        unlisted: 0,
    };
    while input.left() > 0 {
        bag.scan.reach(input.place, input.length)?;
        bag.record(input)?;
    }
    Ok(())
}
