//! One pass through a recording, and what it tells its listener.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use motes_core::error::{Error, Result};
use motes_core::suggest::hint;

use super::formats;
use super::formats::ZSTD;
use super::input::{damage, unpack};
use super::shape::{Packing, Shape};
use crate::logs::Source;
use crate::output::Run;

const MOST_TOPICS: usize = 10_000;
/// Records between two reports of progress.
const STRIDE: u32 = 256;

#[derive(Clone, Debug)]
pub(super) enum Schema {
    /// A language and a text, which is parsed only if the topic is wanted.
    Written(String, String),
    Known(Result<Shape, String>),
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub name: String,
    /// Its messages' type, as in `nav_msgs/Odometry`.
    pub(crate) kind: String,
    pub(super) packing: Packing,
    pub(super) schema: Schema,
}

impl Topic {
    pub fn ros(name: &str, kind: &str, language: &str, text: &str) -> Self {
        Self {
            name: name.into(),
            kind: super::definitions::short_name(kind),
            packing: if language == "ros1msg" { Packing::Ros1 } else { Packing::Cdr },
            schema: Schema::Written(language.into(), text.into()),
        }
    }

    pub(super) fn plain(name: &str, kind: &str, shape: Result<Shape, String>) -> Self {
        Self {
            name: name.into(),
            kind: kind.into(),
            packing: Packing::Plain,
            schema: Schema::Known(shape),
        }
    }

    pub(super) fn shape(&self) -> Result<Shape, String> {
        match &self.schema {
            Schema::Written(language, text) => {
                super::definitions::shape(&self.kind, language, text)
            }
            Schema::Known(shape) => shape.clone(),
        }
    }

    /// A leading slash is often left out.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name.trim_start_matches('/') == name.trim_start_matches('/')
    }
}

pub struct Message<'a> {
    /// The topics are counted in the order that the listener heard of them.
    pub topic: usize,
    /// The recorder's clock, or for a format without one, the message's own time if it has one.
    pub(crate) received: Option<i64>,
    pub(super) bytes: &'a [u8],
    /// The file, the topic's name, and the count of its messages with this one.
    origin: (&'a Path, &'a str, u64),
}

impl<'a> Message<'a> {
    /// One that comes from a subscription, as this one among its topic's.
    pub(crate) fn live(topic: &'a str, count: u64, received: i64, bytes: &'a [u8]) -> Self {
        Self { topic: 0, received: Some(received), bytes, origin: (Path::new("ROS"), topic, count) }
    }

    pub(super) fn error(&self, cause: &str) -> Error {
        let (path, topic, count) = self.origin;
        Error::file(path, format!("message {count} of {topic} is damaged: {cause}"))
    }
}

pub trait Listener {
    /// Hears once of each topic, before any of its messages, and says whether it wants those.
    fn wants(&mut self, topic: &Topic) -> Result<bool>;

    /// Returns false once it needs no more.
    fn hear(&mut self, message: &Message) -> Result<bool>;

    /// Whether it has all that it needs of the topics so far, though it may want one that is yet to come.
    fn is_sated(&self) -> bool {
        false
    }
}

/// Why a format's reader stopped early.
pub(super) enum Stop {
    /// The bytes are at fault.
    Bytes(io::Error),
    Listener(Error),
    Enough,
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        Self::Bytes(cause)
    }
}

/// What a pass found out.
#[derive(Default)]
pub struct Contents {
    pub(crate) topics: Vec<Topic>,
    pub warnings: Vec<String>,
}

impl Contents {
    /// Why a topic gave nothing.
    pub(crate) fn lacks(&self, path: &Path, name: &str) -> String {
        let names = || self.topics.iter().map(|topic| topic.name.as_str());
        if self.topics.iter().any(|topic| topic.is_called(name)) {
            return format!("{} has no messages on `{name}`", path.display());
        }
        let meant = if self.topics.len() > 8 { hint(name, names()) } else { String::new() };
        let all = names().take(200).collect::<Vec<_>>().join(", ");
        format!("{} has no topic `{name}`; it has {all}{meant}", path.display())
    }
}

pub struct Scan<'a> {
    listener: &'a mut dyn Listener,
    run: &'a Run,
    contents: Contents,
    by_name: HashMap<String, usize>,
    /// For each topic that is wanted, its messages so far.
    counts: Vec<Option<u64>>,
    /// The file at hand, which part of the whole it is, and where in it the record at hand begins.
    pub(super) path: PathBuf,
    pub(super) part: (usize, usize),
    pub(super) place: String,
    pub(super) byte: u64,
    /// Whether the file at hand lacks its proper end, so that a broken record is where it was cut.
    pub(super) is_unfinished: bool,
    steps: u32,
}

impl<'a> Scan<'a> {
    pub fn run(source: &Source, listener: &'a mut dyn Listener, run: &'a Run) -> Result<Contents> {
        let mut scan = Self {
            listener,
            run,
            contents: Contents::default(),
            by_name: HashMap::new(),
            counts: Vec::new(),
            path: source.path.clone(),
            part: (0, 1),
            place: String::new(),
            byte: 0,
            is_unfinished: false,
            steps: 0,
        };
        let parts = formats::parts(source, &mut scan)?;
        for (index, part) in parts.iter().enumerate() {
            (scan.path, scan.part) = (part.path.clone(), (index, parts.len()));
            (scan.place, scan.byte, scan.is_unfinished) = ("byte".into(), 0, false);
            match formats::read(part, &mut scan) {
                Err(Stop::Listener(error)) => return Err(error),
                Err(Stop::Enough) => break,
                Ok(()) if !scan.is_unfinished => {}
                Ok(()) => scan.warn("this recording was cut short; its whole messages were read"),
                Err(Stop::Bytes(_)) if scan.is_unfinished => scan.warn(&format!(
                    "this recording was cut short; its messages up to {} {} were read",
                    scan.place, scan.byte
                )),
                Err(Stop::Bytes(cause)) => {
                    let cause = match cause.kind() {
                        io::ErrorKind::UnexpectedEof => "a record runs past its end".into(),
                        _ => cause.to_string(),
                    };
                    return Err(Error::file(
                        &part.path,
                        format!("damaged at {} {}: {cause}", scan.place, scan.byte),
                    ));
                }
            }
        }
        Ok(scan.contents)
    }

    pub(super) fn warn(&mut self, warning: &str) {
        self.contents.warnings.push(format!("{}: {warning}", self.path.display()));
    }

    /// Returns the topic's index. Its publishers, and the files of a split recording, share one.
    pub(super) fn declare(&mut self, mut topic: Topic) -> Result<usize, Stop> {
        if self
            .by_name
            .get(&topic.name)
            .is_some_and(|&known| self.contents.topics[known].kind != topic.kind)
        {
            topic.name = format!("{}/{}", topic.name, topic.kind);
        }
        if let Some(&known) = self.by_name.get(&topic.name) {
            return Ok(known);
        }
        if self.counts.len() == MOST_TOPICS {
            return Err(damage(format!("a recording may have at most {MOST_TOPICS} topics")).into());
        }
        self.by_name.insert(topic.name.clone(), self.counts.len());
        self.counts.push(self.listener.wants(&topic).map_err(Stop::Listener)?.then_some(0));
        self.contents.topics.push(topic);
        Ok(self.counts.len() - 1)
    }

    pub(super) fn wants(&self, topic: usize) -> bool {
        self.counts[topic].is_some()
    }

    /// A reader that has declared all the topics of its file may then leave the rest of it unread.
    pub(super) fn is_sated(&self) -> bool {
        self.listener.is_sated()
    }

    /// Notes that a record begins here, of so many bytes or rows in the file.
    pub(super) fn reach(&mut self, byte: u64, length: u64) -> Result<(), Stop> {
        let is_far = byte.abs_diff(self.byte) > 1 << 16;
        (self.byte, self.steps) = (byte, self.steps.wrapping_add(1));
        if is_far || self.steps % STRIDE == 1 {
            let share =
                (self.part.0 as f64 + byte as f64 / length.max(1) as f64) / self.part.1 as f64;
            self.run.tell("reading", share.min(1.0)).map_err(Stop::Listener)?;
        }
        Ok(())
    }

    pub(super) fn deliver(
        &mut self,
        topic: usize,
        received: Option<i64>,
        bytes: &[u8],
    ) -> Result<(), Stop> {
        let Some(count) = &mut self.counts[topic] else { return Ok(()) };
        *count += 1;
        let (own, mut unpacked) = (&self.contents.topics[topic], Vec::new());
        // ROS 2 can compress each message by itself. No CDR begins as zstd does.
        let is_packed = own.packing == Packing::Cdr && bytes.starts_with(ZSTD);
        if is_packed {
            unpack("zstd", bytes)?.take(1 << 28).read_to_end(&mut unpacked)?;
        }
        let bytes = if is_packed { &unpacked } else { bytes };
        let message = Message { topic, received, bytes, origin: (&self.path, &own.name, *count) };
        if self.listener.hear(&message).map_err(Stop::Listener)? {
            Ok(())
        } else {
            Err(Stop::Enough)
        }
    }

    /// For a topic whose shape is a record of numbers.
    pub(super) fn deliver_numbers(
        &mut self,
        topic: usize,
        time: Option<i64>,
        numbers: &[f64],
    ) -> Result<(), Stop> {
        self.deliver(
            topic,
            time,
            &numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>(),
        )
    }
}
