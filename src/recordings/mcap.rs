//! MCAP files. The `mcap` crate parses the records; they are walked here, so that a message or a chunk
//! that is not wanted is never read.

use std::collections::HashMap;
use std::io;

use mcap::records::{Channel, Record, op};

use super::input::{Input, damage, little_endian};
use super::scan::{Scan, Schema, Stop, Topic};

/// The footer record and the closing mark.
const TAIL: u64 = 29 + 8;
/// A channel's id, a sequence number and two times.
const MESSAGE_HEADER: usize = 22;

struct File<'a, 'b> {
    scan: &'a mut Scan<'b>,
    /// Each schema's name, language and text.
    schemas: HashMap<u16, [String; 3]>,
    channels: HashMap<u16, usize>,
    /// Whether the summary has listed the channels, so that no chunk has to be read for one.
    knows_channels: bool,
    data: Vec<u8>,
}

fn begin(input: &mut Input) -> io::Result<(u8, u64)> {
    Ok((input.array::<1>()?[0], input.number::<8>()?))
}

impl File<'_, '_> {
    fn declare(&mut self, channel: Channel) -> Result<(), Stop> {
        let [kind, language, text] =
            self.schemas.get(&channel.schema_id).cloned().unwrap_or_default();
        let mut topic = Topic::ros(&channel.topic, &kind, &language, &text);
        if !["cdr", "ros1"].contains(&channel.message_encoding.as_str()) {
            let cause = format!(
                "it is in `{}`, and only ROS's encodings can be read",
                channel.message_encoding
            );
            topic.schema = Schema::Known(Err(cause));
        }
        self.channels.insert(channel.id, self.scan.declare(topic)?);
        Ok(())
    }

    /// Whether the index records from this place show that the chunk before holds nothing that is wanted.
    fn can_pass(&mut self, input: &mut Input, end: u64) -> io::Result<bool> {
        let (start, mut is_unwanted) = (input.place, false);
        let mut next = end;
        while self.knows_channels
            && input.go_to(next).is_ok()
            && let Ok((op::MESSAGE_INDEX, length)) = begin(input)
        {
            next = input.place.saturating_add(length);
            let (channel, entries) = (input.number::<2>()? as u16, input.number::<4>()?);
            is_unwanted = entries == 0
                || self.channels.get(&channel).is_some_and(|&topic| !self.scan.wants(topic));
            if !is_unwanted {
                break;
            }
        }
        input.go_to(start).map(|()| is_unwanted)
    }

    fn chunk(&mut self, input: &mut Input, length: u64) -> Result<(), Stop> {
        let (end, header) = (input.place.saturating_add(length), input.array::<32>()?);
        let [size, checksum, name] =
            [16..24, 24..28, 28..32].map(|field| little_endian(&header[field]));
        input.fill(name, &mut self.data)?;
        let (method, packed) =
            (String::from_utf8_lossy(&self.data).into_owned(), input.number::<8>()?);
        if input.place.checked_add(packed).is_none_or(|own| own > end) {
            return Err(damage("a chunk is longer than its record").into());
        }
        if !self.can_pass(input, end)? {
            if method.is_empty() {
                self.chunk_records(input, input.place + packed, checksum)?;
            } else {
                self.chunk_records(&mut input.unpacked(&method, packed, size)?, size, checksum)?;
            }
        }
        Ok(input.go_to(end)?)
    }

    fn chunk_records(&mut self, chunk: &mut Input, end: u64, checksum: u64) -> Result<(), Stop> {
        chunk.checksum = (checksum != 0).then(crc32fast::Hasher::new);
        while chunk.place < end {
            match begin(chunk)? {
                (op::CHUNK, _) => return Err(damage("a chunk holds another").into()),
                (kind, length) => self.record(chunk, kind, length)?,
            }
        }
        if chunk.checksum.take().is_some_and(|sum| u64::from(sum.finalize()) != checksum) {
            self.scan.is_unfinished = false;
            return Err(damage("a chunk fails its checksum").into());
        }
        Ok(())
    }

    fn record(&mut self, input: &mut Input, kind: u8, length: u64) -> Result<(), Stop> {
        match kind {
            op::CHUNK => self.chunk(input, length),
            op::MESSAGE => {
                let header = input.array::<MESSAGE_HEADER>()?;
                let topic = self.channels.get(&(little_endian(&header[..2]) as u16));
                let (&topic, length) = (topic.zip(length.checked_sub(MESSAGE_HEADER as u64)))
                    .ok_or_else(|| damage("a message belongs to no topic"))?;
                if !self.scan.wants(topic) {
                    return Ok(input.pass(length)?);
                }
                input.fill(length, &mut self.data)?;
                self.scan.deliver(topic, little_endian(&header[6..14]).try_into().ok(), &self.data)
            }
            op::SCHEMA | op::CHANNEL => {
                input.fill(length, &mut self.data)?;
                match mcap::parse_record(kind, &self.data)
                    .map_err(|_| damage("a topic's description is broken"))?
                {
                    Record::Schema { header, data } => {
                        let text = String::from_utf8_lossy(&data).into();
                        self.schemas.insert(header.id, [header.name, header.encoding, text]);
                        Ok(())
                    }
                    Record::Channel(channel) => self.declare(channel),
                    _ => Ok(()),
                }
            }
            0 => Err(damage("a record is of no kind").into()),
            _ => Ok(input.pass(length)?),
        }
    }

    /// Reads the topics in the summary, if the file was closed and has one.
    fn summary(&mut self, input: &mut Input) -> Result<(), Stop> {
        let footer = input.length.saturating_sub(TAIL);
        input.go_to(footer)?;
        let tail = input
            .array::<{ TAIL as usize }>()
            .ok()
            .filter(|tail| tail.ends_with(mcap::MAGIC) && tail[0] == op::FOOTER);
        self.scan.is_unfinished = tail.is_none();
        let Some(start) = tail.map(|tail| little_endian(&tail[9..17])).filter(|&start| start > 0)
        else {
            return Ok(());
        };
        self.scan.byte = start;
        input.go_to(start)?;
        while input.place < footer {
            match begin(input)? {
                // A summary need not repeat the schemas, and then its channels have to wait for them.
                (op::CHANNEL, _) if self.schemas.is_empty() => return Ok(()),
                (kind @ (op::SCHEMA | op::CHANNEL), length) => self.record(input, kind, length)?,
                (_, length) => input.pass(length)?,
            }
        }
        self.knows_channels = !self.channels.is_empty();
        Ok(())
    }
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let mut file = File {
        scan,
        schemas: HashMap::new(),
        channels: HashMap::new(),
        knows_channels: false,
        data: Vec::new(),
    };
    file.summary(input)?;
    input.go_to(mcap::MAGIC.len() as u64)?;
    loop {
        file.scan.reach(input.place, input.length)?;
        match begin(input)? {
            (op::DATA_END | op::FOOTER, _) => return Ok(()),
            (kind, length) => file.record(input, kind, length)?,
        }
    }
}
