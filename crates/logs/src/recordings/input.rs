//! Bytes from a file or from a compressed chunk, read so that a false length costs no memory.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// The longest message or record that is held in memory.
const LONGEST: u64 = 1 << 28;

pub(super) const FAILED: &str = "it fails its checksum";

pub(super) trait Stored: Read + Seek {}

impl<T: Read + Seek> Stored for T {}

enum Stream<'a> {
    File(BufReader<Box<dyn Stored>>),
    Unpacked(BufReader<Box<dyn Read + 'a>>),
}

pub(super) struct Input<'a> {
    stream: Stream<'a>,
    pub(super) place: u64,
    pub(super) length: u64,
    /// Where the zeros at the end of a file begin. A card that loses power leaves its last blocks blank.
    pub(super) blank: u64,
    /// If set, it takes in all that is read.
    pub(super) checksum: Option<crc32fast::Hasher>,
}

pub(super) fn damage(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// Reads one zstd frame after another, and checks the sum of each, which `ruzstd` leaves to its caller.
struct Zstd<R> {
    packed: BufReader<R>,
    frame: FrameDecoder,
    is_open: bool,
}

impl<R: Read> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { packed, frame, is_open } = self;
        let broken = |cause: FrameDecoderError| damage(cause.to_string());
        while !*is_open || frame.can_collect() == 0 {
            if *is_open && !frame.is_finished() {
                frame
                    .decode_blocks(&mut *packed, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(broken)?;
                continue;
            }
            let sum = frame.get_checksum_from_data().filter(|_| std::mem::take(is_open));
            if sum.is_some() && sum != frame.get_calculated_checksum() {
                return Err(damage(FAILED));
            }
            if packed.fill_buf()?.is_empty() {
                return Ok(0);
            }
            frame.reset(&mut *packed).map_err(broken)?;
            *is_open = true;
        }
        frame.read(buffer)
    }
}

pub(super) fn unpack<'a>(method: &str, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match method {
        "bz2" => Box::new(bzip2::read::BzDecoder::new(packed)),
        "lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(packed)),
        "gzip" => Box::new(flate2::read::MultiGzDecoder::new(packed)),
        "zstd" => Box::new(Zstd {
            packed: BufReader::new(packed),
            frame: FrameDecoder::new(),
            is_open: false,
        }),
        _ => return Err(damage(format!("the compression `{}` is unknown", method.escape_debug()))),
    })
}

impl Input<'_> {
    pub(super) fn new(mut file: Box<dyn Stored>) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?;
        let (mut blank, mut block) = (length, [0; 1 << 12]);
        while blank > 0 {
            let block = &mut block[..blank.min(1 << 12) as usize];
            file.seek(SeekFrom::Start(blank - block.len() as u64))?;
            file.read_exact(block)?;
            let zeros = block.iter().rev().take_while(|&&byte| byte == 0).count();
            blank -= zeros as u64;
            if zeros < block.len() {
                break;
            }
        }
        file.rewind()?;
        Ok(Self {
            stream: Stream::File(BufReader::with_capacity(1 << 16, file)),
            place: 0,
            length,
            blank,
            checksum: None,
        })
    }

    /// The `length` bytes that the next `packed` stand for.
    pub(super) fn unpacked(
        &mut self,
        method: &str,
        packed: u64,
        length: u64,
    ) -> io::Result<Input<'_>> {
        let stream =
            Stream::Unpacked(BufReader::with_capacity(1 << 16, unpack(method, self.take(packed))?));
        Ok(Input { stream, place: 0, length, blank: length, checksum: None })
    }

    pub(super) fn left(&self) -> u64 {
        self.length.saturating_sub(self.place)
    }

    /// Whether so many bytes are there, and were written. The last record of a whole file may rightly end in zeros.
    pub(super) fn holds(&self, count: u64) -> bool {
        count == self.left() || self.place.saturating_add(count) <= self.blank
    }

    pub(super) fn require(&self, count: u64) -> io::Result<()> {
        if self.holds(count) { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    pub(super) fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }

    /// A little-endian number of `N` bytes.
    pub(super) fn number<const N: usize>(&mut self) -> io::Result<u64> {
        Ok(little_endian(&self.array::<N>()?))
    }

    pub(super) fn fill(&mut self, count: u64, buffer: &mut Vec<u8>) -> io::Result<()> {
        self.require(count)?;
        if count > LONGEST {
            return Err(damage(format!("a record of {count} bytes is over the limit of 256 MiB")));
        }
        buffer.clear();
        // It grows only as the bytes really come.
        while (buffer.len() as u64) < count {
            let start = buffer.len();
            buffer.resize((count as usize).min(2 * start + (1 << 16)), 0);
            self.read_exact(&mut buffer[start..])?;
        }
        Ok(())
    }

    pub(super) fn pass(&mut self, count: u64) -> io::Result<()> {
        self.require(count)?;
        if matches!(self.stream, Stream::File(_)) && self.checksum.is_none() {
            return self.go_to(self.place + count);
        }
        let end = self.place + count;
        while self.place < end {
            let ready = self.fill_buf()?.len();
            if ready == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.consume(ready.min((end - self.place).try_into().unwrap_or(usize::MAX)));
        }
        Ok(())
    }

    pub(super) fn go_to(&mut self, place: u64) -> io::Result<()> {
        let Stream::File(file) = &mut self.stream else {
            return Err(damage("a chunk holds another"));
        };
        if place > self.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.seek_relative(place as i64 - self.place as i64)?;
        (self.place, self.checksum) = (place, None);
        Ok(())
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match &mut self.stream {
            Stream::File(file) => file.fill_buf(),
            Stream::Unpacked(chunk) => chunk.fill_buf(),
        }
    }

    fn consume(&mut self, count: usize) {
        let ready = match &self.stream {
            Stream::File(file) => file.buffer(),
            Stream::Unpacked(chunk) => chunk.buffer(),
        };
        self.checksum.iter_mut().for_each(|checksum| checksum.update(&ready[..count]));
        match &mut self.stream {
            Stream::File(file) => file.consume(count),
            Stream::Unpacked(chunk) => chunk.consume(count),
        }
        self.place += count as u64;
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
