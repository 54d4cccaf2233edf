//! Bytes from a file or from a compressed chunk, read so that a false length costs no memory.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

/// The longest message or record that is held in memory.
const LONGEST: u64 = 1 << 28;
/// More than this is passed over without being read, and so without its checksum.
const WORTH_A_SEEK: u64 = 1 << 16;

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
    /// If set, it takes in all that is read.
    pub(super) checksum: Option<crc32fast::Hasher>,
}

pub(super) fn damage(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

pub(super) fn unpack<'a>(method: &str, packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match method {
        "bz2" => Box::new(bzip2::read::BzDecoder::new(packed)),
        "lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(packed)),
        "zstd" => Box::new(
            ruzstd::decoding::StreamingDecoder::new(packed)
                .map_err(|cause| damage(cause.to_string()))?,
        ),
        _ => return Err(damage(format!("the compression `{}` is unknown", method.escape_debug()))),
    })
}

impl Input<'_> {
    pub(super) fn new(mut file: Box<dyn Stored>) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        Ok(Self {
            stream: Stream::File(BufReader::with_capacity(1 << 16, file)),
            place: 0,
            length,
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
        Ok(Input { stream, place: 0, length, checksum: None })
    }

    pub(super) fn left(&self) -> u64 {
        self.length.saturating_sub(self.place)
    }

    pub(super) fn require(&self, count: u64) -> io::Result<()> {
        if count <= self.left() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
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
        if matches!(self.stream, Stream::File(_))
            && (count > WORTH_A_SEEK || self.checksum.is_none())
        {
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
