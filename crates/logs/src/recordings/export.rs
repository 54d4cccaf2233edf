//! Writes a CSV file for each topic. A first pass finds how many columns each list needs.

use std::collections::HashMap;
use std::io::Write;

use motes_core::error::{Error, Result};
use motes_core::files::Draft;

use super::scan::{Listener, Message, Scan, Topic};
use super::table::Table;
use crate::logs::{Source, push_text};
use crate::output::{Folder, Output, Run};

/// The bytes that all the topics together hold back. Their files are closed between writes, since there may be thousands.
const HELD: usize = 16 << 20;

/// For each topic: its table, or why it has none; and whether it has any message.
#[derive(Default)]
struct Measure(Vec<(Result<Table, String>, bool)>);

impl Listener for Measure {
    fn wants(&mut self, topic: &Topic) -> Result<bool> {
        let mut table = Table::new(topic);
        table.iter_mut().for_each(Table::measure);
        let is_wanted = table.is_ok();
        self.0.push((table, false));
        Ok(is_wanted)
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        if let (Ok(table), has_messages) = &mut self.0[message.topic] {
            *has_messages = true;
            table.rows(message, &mut |_| Ok(()))?;
        }
        Ok(true)
    }
}

struct Sheet {
    name: String,
    table: Table,
    texts: Vec<bool>,
    /// Without a draft the bytes stay here.
    bytes: Vec<u8>,
    draft: Option<Draft>,
}

impl Sheet {
    fn flush(&mut self) -> Result<()> {
        let Some(draft) = &mut self.draft else { return Ok(()) };
        draft
            .write_all(&std::mem::take(&mut self.bytes))
            .map_err(|cause| Error::io(&draft.path, cause))
    }
}

struct Writer {
    sheets: Vec<Option<Sheet>>,
    topics: usize,
}

impl Listener for Writer {
    fn wants(&mut self, _: &Topic) -> Result<bool> {
        self.topics += 1;
        Ok(matches!(self.sheets.get(self.topics - 1), Some(Some(_))))
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let most = (HELD / self.sheets.len()).min(1 << 18);
        let Some(sheet) = &mut self.sheets[message.topic] else { return Ok(true) };
        let Sheet { table, texts, bytes, .. } = sheet;
        let has_received = table.has_received();
        table.rows(message, &mut |mut row| {
            row.set_time(0, row.stamp.or(row.received));
            if has_received {
                row.set_time(1, row.received);
            }
            for (cell, &is_text) in row.cells.iter().zip(&*texts) {
                if is_text {
                    push_text(&String::from_utf8_lossy(cell), bytes);
                } else if cell != b"NaN" {
                    bytes.extend(cell);
                }
                bytes.push(b',');
            }
            bytes.pop();
            bytes.push(b'\n');
            Ok(())
        })?;
        if sheet.bytes.len() > most {
            sheet.flush()?;
        }
        Ok(true)
    }
}

/// `/gps/fix` as `gps.fix.csv`. It stays in its folder, and differs from the others in more than case.
fn file_name(topic: &str, taken: &mut HashMap<String, usize>) -> String {
    let letter = |letter: char| match letter {
        '/' => '.',
        _ if letter.is_alphanumeric() || "._-".contains(letter) => letter,
        _ => '_',
    };
    let stem: String = topic.trim_matches(['/', '.']).chars().take(60 * 3).map(letter).collect();
    let mut name = stem.clone();
    while let Some(count) = taken.get_mut(&name.to_lowercase()) {
        *count += 1;
        name = format!("{stem}-{count}");
    }
    taken.insert(name.to_lowercase(), 1);
    name + ".csv"
}

pub fn export(source: &Source, run: &Run) -> Result<Output> {
    let (mut measure, mut output) = (Measure::default(), Output::default());
    let contents = Scan::run(source, &mut measure, run)?;
    let (mut folder, mut taken) = (run.folder(vec![source.path.clone()]), HashMap::new());
    folder.iter_mut().try_for_each(Folder::hold)?;
    let (mut writer, mut warnings) = (Writer { sheets: Vec::new(), topics: 0 }, contents.warnings);
    for (topic, (table, has_messages)) in contents.topics.iter().zip(measure.0) {
        let Some(mut table) =
            table.map_err(|cause| warnings.push(cause)).ok().filter(|_| has_messages)
        else {
            writer.sheets.push(None);
            continue;
        };
        table.spread();
        warnings.extend(
            table
                .left_out
                .first()
                .map(|path| format!("`{path}` of {} is too long to have columns", topic.name)),
        );
        let (name, mut bytes) = (file_name(&topic.name, &mut taken), Vec::new());
        for (column, heading) in table.headings.iter().enumerate() {
            push_text(heading, &mut bytes);
            bytes.push(if column + 1 < table.headings.len() { b',' } else { b'\n' });
        }
        let texts = (0..table.headings.len()).map(|column| table.is_text(column)).collect();
        let mut draft = folder.as_ref().map(|folder| folder.draft(&name)).transpose()?;
        draft.iter_mut().try_for_each(Draft::close)?;
        writer.sheets.push(Some(Sheet { name, table, texts, bytes, draft }));
    }
    Scan::run(source, &mut writer, run)?;
    output.text = warnings.iter().map(|warning| format!("warning: {warning}\n")).collect();
    for mut sheet in writer.sheets.into_iter().flatten() {
        sheet.flush()?;
        match sheet.draft.zip(folder.as_mut()) {
            Some((draft, folder)) => folder.keep(&sheet.name, draft, None),
            None => output.contents.push((sheet.name, sheet.bytes)),
        }
    }
    output.finish(serde_json::json!({ "command": "export", "notes": warnings }), folder)
}
