//! A setting that a device repeats in every message of its topic.

use motes_core::error::{Error, Result};

use super::scan::{Listener, Message, Scan, Topic};
use super::table::Table;
use crate::logs::Source;
use crate::output::Run;

struct First<'a> {
    topic: &'a str,
    path: &'a str,
    table: Option<(Table, usize)>,
    found: Option<f64>,
}

impl Listener for First<'_> {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        if !topic.is_called(self.topic) {
            return Ok(false);
        }
        let mut table = Table::new(topic).map_err(Error::request)?;
        self.table = table.choose_paths([self.path]).map(|[column]| (table, column));
        Ok(true)
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        if let Some((table, column)) = &mut self.table {
            table.rows(message, &mut |row| {
                self.found = Some(row.number(*column)).filter(|value| value.is_finite());
                Ok(())
            })?;
        }
        Ok(false)
    }
}

/// The number at `path` in the first message of `topic`, if its type has such a field.
pub fn first_number(source: &Source, topic: &str, path: &str) -> Result<Option<f64>> {
    let mut first = First { topic, path, table: None, found: None };
    Scan::run(source, &mut first, &Run::new())?;
    Ok(first.found)
}
