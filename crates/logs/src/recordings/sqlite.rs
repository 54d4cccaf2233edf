//! ROS 2 bags in SQLite: the tables `topics`, `messages` and, since Iron, `message_definitions`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::formats::temporary;
use super::input::{Input, damage};
use super::scan::{Scan, Stop, Topic};
use crate::logs::Source;

impl From<rusqlite::Error> for Stop {
    fn from(cause: rusqlite::Error) -> Self {
        damage(cause.to_string()).into()
    }
}

fn open(path: &Path, has_journal: bool) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let base = if has_journal {
        Connection::open_with_flags(path, flags)?
    } else {
        // Told that the file cannot change, SQLite leaves no files beside it, and needs no right to.
        let name: String =
            path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
        Connection::open_with_flags(
            format!("file:{name}?immutable=1"),
            flags | OpenFlags::SQLITE_OPEN_URI,
        )?
    };
    // With this it reads the pages that there are, though the header counts more.
    base.execute_batch("PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF")?;
    Ok(base)
}

/// The topic that each id stands for.
fn declare(base: &Connection, scan: &mut Scan) -> Result<BTreeMap<i64, usize>, Stop> {
    let mut definitions: BTreeMap<String, [String; 2]> = BTreeMap::new();
    if let Ok(mut query) = base
        .prepare("SELECT topic_type, encoding, encoded_message_definition FROM message_definitions")
    {
        let rows = query.query_map([], |row| Ok((row.get(0)?, [row.get(1)?, row.get(2)?])))?;
        definitions.extend(rows.map_while(Result::ok));
    }
    let mut query = base.prepare("SELECT id, name, type FROM topics")?;
    let (mut rows, mut topics) = (query.query([])?, BTreeMap::new());
    while let Some(row) = rows.next()? {
        let (name, kind): (String, String) = (row.get(1)?, row.get(2)?);
        let [language, text] = definitions.get(&kind).cloned().unwrap_or_default();
        topics.insert(row.get(0)?, scan.declare(Topic::ros(&name, &kind, &language, &text))?);
    }
    Ok(topics)
}

pub(super) fn read(source: &Source, input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let header = input.array::<32>()?;
    let page = match u16::from_be_bytes([header[16], header[17]]) {
        0 | 1 => 1 << 16,
        size => u64::from(size),
    };
    let pages = u64::from(u32::from_be_bytes([header[28], header[29], header[30], header[31]]));
    let mut journal = source.path.clone().into_os_string();
    journal.push("-wal");
    let has_journal = source.contents.is_none()
        && Path::new(&journal).metadata().is_ok_and(|facts| facts.len() > 0);
    scan.is_unfinished = input.length < page * pages;
    // SQLite would fill up half a page with zeros, and give those as values.
    let whole = input.length / page * page;
    input.go_to(0)?;
    let is_copied = source.contents.is_some() || whole < input.length;
    let copy = is_copied.then(|| temporary(&mut input.take(whole), scan)).transpose()?;
    (scan.place, scan.byte) = ("row".into(), 0);
    let base = open(
        copy.as_ref().map_or(&source.path, |copy| copy.0.own_path()),
        has_journal && !is_copied,
    )?;
    let topics = declare(&base, scan)?;
    let wanted: Vec<_> = topics
        .iter()
        .filter(|topic| scan.wants(*topic.1))
        .map(|topic| topic.0.to_string())
        .collect();
    let count = base
        .query_row("SELECT max(rowid) FROM messages", [], |row| row.get::<_, i64>(0))
        .unwrap_or(i64::MAX);
    let mut query = base.prepare(&format!(
        "SELECT rowid, topic_id, timestamp, data FROM messages WHERE topic_id IN ({}) ORDER BY rowid",
        wanted.join(",")
    ))?;
    let mut rows = query.query([])?;
    while !scan.is_sated()
        && let Some(row) = rows.next()?
    {
        scan.reach(row.get::<_, i64>(0)? as u64, count as u64)?;
        let bytes = row.get_ref(3)?.as_blob().map_err(|_| damage("a message holds no bytes"))?;
        let topic =
            topics.get(&row.get(1)?).ok_or_else(|| damage("a message belongs to no topic"))?;
        scan.deliver(*topic, Some(row.get(2)?), bytes)?;
    }
    Ok(())
}
