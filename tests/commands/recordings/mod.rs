//! Recordings, each written here from its format's specification.

mod containers;
mod damage;
mod drafts;
mod formats;
mod frames;
mod messages;
mod others;
mod receivers;
mod robots;
mod standards;

use motes::scenario::{Run, recorded};

use crate::support::*;

/// A folder that holds one file.
fn saved(name: &str, bytes: &[u8]) -> Folder {
    let folder = Folder::with(&[]);
    std::fs::write(folder.path().join(name), bytes).unwrap();
    folder
}

/// Some columns of one exported topic, a row a line, and what the export said.
#[track_caller]
fn exported(bytes: &[u8], topic: &str, columns: &[&str]) -> (Vec<String>, String) {
    let output = succeed(recorded::export(saved("log", bytes).path().join("log"), &Run::new()));
    let file = output.contents.iter().find(|file| file.0 == format!("{topic}.csv"));
    let mut reader = csv::Reader::from_reader(&file.expect(topic).1[..]);
    let headings = reader.headers().unwrap().clone();
    let place = |name: &&str| headings.iter().position(|own| own == *name).expect(name);
    let places: Vec<_> = columns.iter().map(place).collect();
    let line = |row: csv::StringRecord| {
        let cell = |&place: &usize| match (&headings[place], row[place].parse::<f64>()) {
            ("time" | "received", _) if row[place].contains('.') => {
                row[place].trim_end_matches('0').trim_end_matches('.').to_string()
            }
            (_, Ok(number)) if row[place].contains(['.', 'e']) => number.to_string(),
            _ => row[place].into(),
        };
        places.iter().map(cell).collect::<Vec<_>>().join(" ")
    };
    (reader.records().map(|row| line(row.unwrap())).collect(), output.text)
}
