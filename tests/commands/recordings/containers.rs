//! Puts messages into a ROS 1 bag, an MCAP file or a SQLite file.

use std::io::Write;

use super::messages::Message;
use crate::support::*;

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes(), bytes].concat()
}

fn fields(fields: &[(&str, &[u8])]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|(name, value)| sized(&[name.as_bytes(), b"=", value].concat()))
        .collect()
}

fn bag_record(header: &[(&str, &[u8])], data: &[u8]) -> Vec<u8> {
    [sized(&fields(header)), sized(data)].concat()
}

fn compress(method: &str, bytes: &[u8]) -> Vec<u8> {
    match method {
        "bz2" => {
            let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "lz4" => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
        "zstd" => {
            ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
        }
        _ => bytes.to_vec(),
    }
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress("zstd", bytes)
}

/// One topic, in chunks of four messages.
pub fn bag(messages: &[Message], schema: &str, compression: &str) -> Vec<u8> {
    let (topic, zero) = (messages[0].topic.as_bytes(), [0; 4]);
    let about = fields(&[
        ("topic", topic),
        ("type", messages[0].kind.as_bytes()),
        ("md5sum", &[b'0'; 32]),
        ("message_definition", schema.as_bytes()),
    ]);
    let connection = bag_record(&[("op", &[7]), ("conn", &zero), ("topic", topic)], &about);
    let mut chunks = Vec::new();
    for (index, chunk) in messages.chunks(4).enumerate() {
        let mut inner = if index == 0 { connection.clone() } else { Vec::new() };
        for message in chunk {
            let time = [message.received / SECOND, message.received % SECOND];
            let time = time.map(|part| (part as u32).to_le_bytes()).concat();
            inner.extend(bag_record(
                &[("op", &[2]), ("conn", &zero), ("time", &time)],
                &message.bytes,
            ));
        }
        let size = (inner.len() as u32).to_le_bytes();
        let header = [("op", &[5][..]), ("compression", compression.as_bytes()), ("size", &size)];
        chunks.extend(bag_record(&header, &compress(compression, &inner)));
    }
    let start = |index: usize| {
        let index = (index as u64).to_le_bytes();
        let header = [
            ("op", &[3][..]),
            ("index_pos", &index),
            ("conn_count", &[1, 0, 0, 0]),
            ("chunk_count", &zero),
        ];
        [&b"#ROSBAG V2.0\n"[..], &bag_record(&header, &[b' '; 16])].concat()
    };
    [start(start(0).len() + chunks.len()), chunks, connection].concat()
}

fn mcap_record(operation: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[operation][..], &(body.len() as u64).to_le_bytes(), &body].concat()
}

/// One topic, in chunks of four messages. The schema comes with the name of its language.
pub fn mcap(messages: &[Message], [language, schema]: [&str; 2], compression: &str) -> Vec<u8> {
    let (text, one) = (|text: &str| sized(text.as_bytes()), [1, 0]);
    let kind = messages[0].kind.replace('/', "/msg/");
    let mut file = [
        b"\x89MCAP0\r\n".to_vec(),
        mcap_record(1, &[&text("ros2"), &text("")]),
        mcap_record(3, &[&one, &text(&kind), &text(language), &text(schema)]),
        mcap_record(4, &[&one, &one, &text(messages[0].topic), &text("cdr"), &[0; 4]]),
    ]
    .concat();
    for chunk in messages.chunks(4) {
        let record = |message: &Message| {
            let time = message.received.to_le_bytes();
            mcap_record(5, &[&one, &[0; 4], &time, &time, &message.bytes])
        };
        let inner: Vec<_> = chunk.iter().flat_map(record).collect();
        let packed = compress(compression, &inner);
        let [size, packed_size] = [&inner, &packed].map(|bytes| (bytes.len() as u64).to_le_bytes());
        let check = crc32fast::hash(&inner).to_le_bytes();
        file.extend(mcap_record(
            6,
            &[&[0; 16], &size, &check, &text(compression), &packed_size, &packed],
        ));
    }
    [file, mcap_record(15, &[&[0; 4]]), mcap_record(2, &[&[0; 20]]), b"\x89MCAP0\r\n".into()]
        .concat()
}

/// As older releases of ROS 2 write it, with no schemas.
pub fn sqlite(messages: &[Message]) -> Vec<u8> {
    let folder = Folder::with(&[]);
    let path = folder.path().join("bag.db3");
    let database = rusqlite::Connection::open(&path).unwrap();
    database
        .execute_batch(
            "PRAGMA page_size = 1024; BEGIN;
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT UNIQUE, type TEXT, serialization_format TEXT);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);",
        )
        .unwrap();
    for Message { topic, kind, received, bytes } in messages {
        let topics = "INSERT OR IGNORE INTO topics VALUES (NULL, ?, ?, 'cdr')";
        database.execute(topics, (topic, kind.replace('/', "/msg/"))).unwrap();
        let rows = "INSERT INTO messages SELECT NULL, id, ?, ? FROM topics WHERE name = ?";
        database.execute(rows, (received, bytes, topic)).unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
    drop(database);
    std::fs::read(path).unwrap()
}
