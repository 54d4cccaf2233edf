//! Writes an MCAP file, with the indexes and checksums that viewers look for.

use std::collections::BTreeMap;

use super::mcap::{MAGIC, op};

/// A viewer loads a chunk at a time, so each holds about this many bytes.
const CHUNK: usize = 1 << 20;

/// The body of a record. All numbers are little-endian.
#[derive(Default)]
struct Body(Vec<u8>);

impl Body {
    fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend(bytes.as_ref());
        self
    }

    fn long(self, number: u64) -> Self {
        self.raw(number.to_le_bytes())
    }

    /// A text, a list or a map, after its length in bytes.
    fn sized(self, bytes: impl AsRef<[u8]>) -> Self {
        self.raw((bytes.as_ref().len() as u32).to_le_bytes()).raw(bytes)
    }

    /// A number for each of some channels.
    fn by_channel(self, numbers: &BTreeMap<u16, u64>) -> Self {
        let entry = |map: Self, (channel, number): (&u16, &u64)| {
            map.raw(channel.to_le_bytes()).long(*number)
        };
        self.sized(numbers.iter().fold(Self::default(), entry).0)
    }

    fn write(self, kind: u8, out: &mut Vec<u8>) {
        out.push(kind);
        out.extend((self.0.len() as u64).to_le_bytes());
        out.extend(self.0);
    }
}

/// A topic of ROS 2 messages.
pub(super) struct Channel {
    pub(super) topic: String,
    /// The type's name, and its definition.
    pub(super) schema: (String, String),
}

/// A message's channel, counted from 0, its time and its bytes.
pub(super) type Message<'a> = (u16, u64, &'a [u8]);

/// The first and the last of some messages' times, which are in order.
fn span(body: Body, messages: &[Message]) -> Body {
    [messages.first(), messages.last()]
        .into_iter()
        .fold(body, |body, end| body.long(end.map_or(0, |end| end.1)))
}

/// Writes a chunk and its message indexes, and returns the chunk's own index.
fn chunk(messages: &[Message], counts: &mut BTreeMap<u16, u64>, file: &mut Vec<u8>) -> Body {
    let (mut records, mut indexes) = (Vec::new(), BTreeMap::<u16, Vec<u8>>::new());
    for &(channel, time, bytes) in messages {
        let count = counts.entry(channel).or_default();
        indexes
            .entry(channel)
            .or_default()
            .extend(Body::default().long(time).long(records.len() as u64).0);
        let header = Body::default().raw(channel.to_le_bytes()).raw((*count as u32).to_le_bytes());
        header.long(time).long(time).raw(bytes).write(op::MESSAGE, &mut records);
        *count += 1;
    }
    let (start, size) = (file.len() as u64, records.len() as u64);
    let header =
        span(Body::default(), messages).long(size).raw(crc32fast::hash(&records).to_le_bytes());
    header.sized("").long(size).raw(records).write(op::CHUNK, file);
    let (end, mut places) = (file.len() as u64, BTreeMap::new());
    for (channel, entries) in indexes {
        places.insert(channel, file.len() as u64);
        Body::default().raw(channel.to_le_bytes()).sized(entries).write(op::MESSAGE_INDEX, file);
    }
    let index = span(Body::default(), messages).long(start).long(end - start).by_channel(&places);
    index.long(file.len() as u64 - end).sized("").long(size).long(size)
}

/// The messages must be in the order of their times.
pub(super) fn file(channels: &[Channel], mut messages: &[Message]) -> Vec<u8> {
    let (mut schemas, mut declarations, mut topics) = (Vec::new(), Vec::new(), Vec::new());
    for (id, Channel { topic, schema }) in (0..=u16::MAX).zip(channels) {
        let known = schemas.iter().position(|known| *known == schema);
        // The schemas count from 1, since 0 stands for none.
        let number = (known.unwrap_or(schemas.len()) as u16 + 1).to_le_bytes();
        if known.is_none() {
            schemas.push(schema);
            Body::default()
                .raw(number)
                .sized(&schema.0)
                .sized("ros2msg")
                .sized(&schema.1)
                .write(op::SCHEMA, &mut declarations);
        }
        Body::default()
            .raw(id.to_le_bytes())
            .raw(number)
            .sized(topic)
            .sized("cdr")
            .sized("")
            .write(op::CHANNEL, &mut topics);
    }
    declarations.extend(topics);
    let mut file = MAGIC.to_vec();
    Body::default().sized("ros2").sized("motes").write(op::HEADER, &mut file);
    file.extend(&declarations);
    let (all, mut counts, mut indexes) = (messages, BTreeMap::new(), Vec::new());
    while !messages.is_empty() {
        let mut sizes = messages.iter().scan(0, |size, message| {
            *size += message.2.len();
            Some(*size)
        });
        let count = sizes.position(|size| size >= CHUNK).map_or(messages.len(), |last| last + 1);
        let (first, rest) = messages.split_at(count);
        indexes.push(chunk(first, &mut counts, &mut file));
        messages = rest;
    }
    Body::default().raw(crc32fast::hash(&file).to_le_bytes()).write(op::DATA_END, &mut file);

    let summary = file.len();
    file.extend(declarations);
    let statistics =
        Body::default().long(all.len() as u64).raw((schemas.len() as u16).to_le_bytes());
    // The channels, the attachments, the metadata and the chunks.
    let numbers = [channels.len(), 0, 0, indexes.len()].map(|count| (count as u32).to_le_bytes());
    span(statistics.raw(numbers.as_flattened()), all)
        .by_channel(&counts)
        .write(op::STATISTICS, &mut file);
    indexes.into_iter().for_each(|index| index.write(op::CHUNK_INDEX, &mut file));
    // The footer's checksum covers the summary, and the footer up to itself.
    Body::default().long(summary as u64).long(0).raw([0; 4]).write(op::FOOTER, &mut file);
    file.truncate(file.len() - 4);
    file.extend(crc32fast::hash(&file[summary..]).to_le_bytes());
    file.extend(MAGIC);
    file
}
