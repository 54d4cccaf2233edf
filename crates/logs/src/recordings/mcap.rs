//! MCAP files. A message or a chunk that is not wanted is never read.

use std::collections::BTreeMap;
use std::io;

use super::input::{FAILED, Input, damage, little_endian};
use super::scan::{Scan, Schema, Stop, Topic};

pub(super) const MAGIC: &[u8] = b"\x89MCAP0\r\n";

/// The kinds of record.
pub(super) mod op {
    pub(crate) const HEADER: u8 = 1;
    pub(crate) const FOOTER: u8 = 2;
    pub(crate) const SCHEMA: u8 = 3;
    pub(crate) const CHANNEL: u8 = 4;
    pub(crate) const MESSAGE: u8 = 5;
    pub(crate) const CHUNK: u8 = 6;
    pub(crate) const MESSAGE_INDEX: u8 = 7;
    pub(crate) const CHUNK_INDEX: u8 = 8;
    pub(crate) const STATISTICS: u8 = 11;
    pub(crate) const DATA_END: u8 = 15;
}

/// The footer record and the closing mark.
const TAIL: u64 = 29 + 8;
/// The record that closes the data, and holds their checksum.
const DATA_END: u64 = 13;
/// A channel's id, a sequence number and two times.
const MESSAGE_HEADER: usize = 22;

struct File<'a, 'b> {
    scan: &'a mut Scan<'b>,
    /// Each schema's name, language and text.
    schemas: BTreeMap<u16, [String; 3]>,
    channels: BTreeMap<u16, usize>,
    /// Whether the summary has listed the channels, so that no chunk has to be read for one.
    knows_channels: bool,
    data: Vec<u8>,
}

fn begin(input: &mut Input) -> io::Result<(u8, u64)> {
    Ok((input.array::<1>()?[0], input.number::<8>()?))
}

/// Whether some bytes have this CRC-32. Zero says that the writer took none.
fn passes(input: &mut Input, bytes: std::ops::Range<u64>, sum: u64) -> io::Result<bool> {
    if sum == 0 || bytes.is_empty() {
        return Ok(sum == 0);
    }
    input.go_to(bytes.start)?;
    input.checksum = Some(crc32fast::Hasher::new());
    input.pass(bytes.end - bytes.start)?;
    Ok(input.checksum.take().is_some_and(|own| u64::from(own.finalize()) == sum))
}

/// The ids and then the texts that a schema or a channel begins with.
fn fields<const IDS: usize, const TEXTS: usize>(
    mut body: &[u8],
) -> io::Result<([u16; IDS], [String; TEXTS])> {
    let broken = || damage("a topic's description is broken");
    let (mut ids, mut texts) = ([0; IDS], [const { String::new() }; TEXTS]);
    for id in &mut ids {
        *id = little_endian(body.split_off(..2).ok_or_else(broken)?) as u16;
    }
    for text in &mut texts {
        let length = little_endian(body.split_off(..4).ok_or_else(broken)?) as usize;
        *text = String::from_utf8_lossy(body.split_off(..length).ok_or_else(broken)?).into();
    }
    Ok((ids, texts))
}

impl File<'_, '_> {
    fn declare(&mut self) -> Result<(), Stop> {
        let ([id, schema], [name, encoding]) = fields(&self.data)?;
        let [kind, language, text] = self.schemas.get(&schema).cloned().unwrap_or_default();
        let mut topic = Topic::ros(&name, &kind, &language, &text);
        if !["cdr", "ros1"].contains(&encoding.as_str()) {
            let cause = format!("it is in `{encoding}`, and only ROS's encodings can be read");
            topic.schema = Schema::Known(Err(cause));
        }
        self.channels.insert(id, self.scan.declare(topic)?);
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
                let mut chunk = input.unpacked(&method, packed, size)?;
                self.chunk_records(&mut chunk, size, checksum)?;
                // The decoder checks its own sum at the end.
                io::Read::read(&mut chunk, &mut [0])
                    .inspect_err(|_| self.scan.is_unfinished = false)?;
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
            op::SCHEMA => {
                input.fill(length, &mut self.data)?;
                let ([id], schema) = fields(&self.data)?;
                self.schemas.insert(id, schema);
                Ok(())
            }
            op::CHANNEL => {
                input.fill(length, &mut self.data)?;
                self.declare()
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
            .filter(|tail| tail.ends_with(MAGIC) && tail[0] == op::FOOTER);
        self.scan.is_unfinished = tail.is_none();
        let Some(tail) = tail else { return Ok(()) };
        let (start, sum) = (little_endian(&tail[9..17]), little_endian(&tail[25..29]));
        let has_summary = start > 0;
        let start = if has_summary { start } else { footer };
        if !passes(input, start..footer + 25, sum)? {
            self.scan.warn("its summary fails its checksum, and was not used");
            return Ok(());
        }
        input.go_to(start.saturating_sub(DATA_END))?;
        if let (Ok((op::DATA_END, 4)), Ok(sum)) = (begin(input), input.number::<4>())
            && !passes(input, 0..start.saturating_sub(DATA_END), sum)?
        {
            return Err(damage(FAILED).into());
        }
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
        schemas: BTreeMap::new(),
        channels: BTreeMap::new(),
        knows_channels: false,
        data: Vec::new(),
    };
    file.summary(input)?;
    input.go_to(MAGIC.len() as u64)?;
    loop {
        file.scan.reach(input.place, input.length)?;
        match begin(input)? {
            (op::DATA_END | op::FOOTER, _) => return Ok(()),
            _ if file.knows_channels && file.scan.is_sated() => return Ok(()),
            (kind, length) => file.record(input, kind, length)?,
        }
    }
}
