//! Works out from a file's first lines how it is separated, and where its header and data are.

use std::io::{BufRead, BufReader};

use motes_core::error::{Error, Result};

use super::cells::{
    Decimal, Grouping, has_decimal_comma, is_missing, list, may_be_thousands, number,
};
use super::dates::is_date;
use super::source::Source;
use super::spec::LogSpec;
use super::units::Unit;

const SEPARATORS: [u8; 5] = *b";\t,| ";
const SAMPLE_LINES: usize = 300;
const SAMPLE_BYTES: usize = 1 << 18;
const SAMPLE_CELLS: usize = 100;
const MAX_COLUMNS: usize = 20_000;

/// A header's cell: `speed [km/h]` is a name and a unit.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub(crate) text: String,
    pub name: String,
    pub unit: Option<Unit>,
    /// Whether its unit has bytes that are not UTF-8.
    pub(super) is_garbled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// A space stands for any run of spaces and tabs.
    pub separator: u8,
    /// Empty if there is none.
    pub header: Vec<Heading>,
    /// The lines before the data.
    pub(crate) skipped: u64,
    /// The cells in a row.
    pub width: usize,
}

/// A file's layout and its first rows of data.
pub struct Preview {
    pub layout: Layout,
    pub rows: Vec<Vec<String>>,
}

pub(super) fn csv_reader<R: std::io::Read>(
    text: R,
    separator: u8,
    capacity: usize,
) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .terminator(csv::Terminator::Any(b'\n'));
    builder.buffer_capacity(capacity).from_reader(text)
}

fn split(line: &str, separator: u8) -> Vec<String> {
    let line = if separator == b' ' { line.replace('\t', " ") } else { line.into() };
    let cells: Vec<String> = if line.contains('"') {
        let record = csv_reader(line.as_bytes(), separator, 1024)
            .records()
            .next()
            .and_then(|record| record.ok())
            .unwrap_or_default();
        record.iter().map(|cell| cell.trim().trim_matches('"').into()).collect()
    } else {
        line.split(char::from(separator)).map(|cell| cell.trim().into()).collect()
    };
    cells.into_iter().filter(|cell| separator != b' ' || !cell.is_empty()).collect()
}

pub fn is_value(cell: &str) -> bool {
    number(cell.trim_matches(['(', ')'])).is_some()
        || list(cell).is_some_and(|mut items| items.next().and_then(number).is_some())
        || is_date(cell)
}

pub(super) fn is_comment(line: &str) -> bool {
    let first = || line.split([',', ';', '\t', '|', ' ']).next().unwrap_or_default();
    (line.starts_with(['#', '%']) || line.starts_with("//")) && !is_missing(first())
}

/// Joins the lines of a quoted cell that has line breaks in it.
fn join_quoted(lines: Vec<(u64, String)>) -> Vec<(u64, String)> {
    let is_odd = |line: &str| line.matches('"').count() % 2 == 1;
    let opens = |line: &str| {
        let before = line.rsplit_once('"').map_or("", |parts| parts.0);
        is_odd(line)
            && !is_comment(line)
            && (before.is_empty() || before.ends_with([',', ';', '\t', '|']))
    };
    let (mut joined, mut rest) = (Vec::new(), &lines[..]);
    while let [(index, line), after @ ..] = rest {
        let end = opens(line).then(|| after.iter().position(|line| is_odd(&line.1))).flatten();
        let (parts, after) = rest.split_at(end.map_or(1, |end| end + 2));
        let texts: Vec<_> = parts.iter().map(|part| part.1.as_str()).collect();
        joined.push((*index, texts.join("\n")));
        rest = after;
    }
    joined
}

fn commonest(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<_> = values.collect();
    motes_core::math::order::sort_by(&mut values, usize::cmp);
    values.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

/// The separator that leaves the most text in cells that are values.
fn choose_separator(lines: &[&str], tagged: bool) -> u8 {
    let score = |separator: u8| {
        let rows: Vec<_> =
            lines.iter().map(|line| split(line, separator)).filter(|row| row.len() > 1).collect();
        let width = commonest(rows.iter().map(Vec::len));
        // Tabs that only align leave rows of uneven width.
        let even = |row: &&Vec<String>| tagged || separator != b'\t' || row.len() == width;
        let sample = rows.iter().filter(even).flat_map(|row| row.iter().take(SAMPLE_CELLS));
        let cells = sample.filter(|cell| is_value(cell));
        cells.map(|cell| cell.bytes().filter(u8::is_ascii_digit).count()).sum::<usize>()
    };
    let best = SEPARATORS
        .into_iter()
        .rev()
        .map(|separator| (score(separator), separator))
        .max_by_key(|pair| pair.0);
    best.filter(|pair| pair.0 > 0).map_or(b',', |pair| pair.1)
}

fn headings(line: &str, separator: u8) -> Vec<String> {
    let mut cells: Vec<String> = Vec::new();
    for cell in split(line.trim_start_matches(['#', '%']).trim_start_matches("// "), separator) {
        match cells.last_mut() {
            Some(last)
                if separator == b' '
                    && cell.starts_with(['[', '('])
                    && !last.ends_with([']', ')']) =>
            {
                *last += &format!(" {cell}")
            }
            _ => cells.push(cell),
        }
    }
    cells
}

impl Heading {
    pub(super) fn new(text: &str, below: Option<&String>) -> Self {
        let bracket = text.strip_suffix([']', ')']).and_then(|inner| inner.rsplit_once(['[', '(']));
        // `ranges[3]` is an index, not a unit.
        let bracket =
            bracket.filter(|(name, unit)| !name.trim().is_empty() && unit.parse::<f64>().is_err());
        let unit = bracket
            .map(|pair| pair.1)
            .or(below.map(String::as_str))
            .and_then(Unit::parse)
            .filter(|unit| !unit.quantity.is_empty());
        let written = bracket.map(|pair| pair.1).or(below.map(String::as_str));
        let is_garbled = written.is_some_and(|unit| unit.contains(char::REPLACEMENT_CHARACTER));
        Self {
            text: text.into(),
            name: bracket.map_or(text, |pair| pair.0).trim().into(),
            unit,
            is_garbled,
        }
    }

    /// What stands in brackets after the name, if it is no known unit.
    pub(super) fn unknown_unit(&self) -> Option<&str> {
        let rest = self.text.strip_prefix(&self.name)?.trim();
        (self.unit.is_none() && Unit::parse(rest).is_none()).then_some(rest)
    }

    /// The unit that a name such as `speed_kmh` ends in.
    pub(super) fn implied_unit(&self) -> Option<Unit> {
        let (_, word) = self.name.rsplit_once(['_', ' '])?;
        Unit::parse(word).filter(|_| word != "in")
    }
}

impl Preview {
    pub fn new(source: &Source, spec: &LogSpec) -> Result<Self> {
        let is_comment = |line: &str| spec.comments != Some(false) && is_comment(line);
        let mut lines = Vec::new();
        let mut bytes = 0;
        // The first line with NUL bytes, and how many have them.
        let mut zeroed = None;
        for (index, line) in
            BufReader::new(source.lines(spec.encoding)?).split(b'\n').enumerate().skip(spec.skip)
        {
            let line =
                String::from_utf8_lossy(&line.map_err(|cause| Error::io(&source.path, cause))?)
                    .into_owned();
            if line.contains('\0') {
                zeroed.get_or_insert((index as u64 + 1, 0)).1 += 1;
                if zeroed.is_some_and(|zeroed| zeroed.1 > SAMPLE_LINES) {
                    break;
                }
                continue;
            }
            if !line.trim_matches([',', ';', ' ', '\t']).is_empty() {
                bytes += line.len();
                lines.push((index as u64, line));
            }
            let enough = lines.len() >= SAMPLE_LINES || bytes > SAMPLE_BYTES && lines.len() >= 4;
            if enough
                && (lines.len() >= 40 * SAMPLE_LINES
                    || bytes > 16 * SAMPLE_BYTES
                    || !lines[lines.len().saturating_sub(3)..]
                        .iter()
                        .any(|line| is_comment(&line.1)))
            {
                break;
            }
        }
        if let Some((line, _)) = zeroed.filter(|zeroed| 2 * zeroed.1 >= lines.len()) {
            let cause = "this is not text; if it is UTF-16, set `encoding = \"utf-16le\"`";
            return Err(source.error_at(line, cause));
        }
        let lines = join_quoted(lines);
        let plain: Vec<_> =
            lines.iter().map(|line| line.1.as_str()).filter(|line| !is_comment(line)).collect();
        let tagged = spec.tag.is_some();
        let separator = spec
            .separator
            .unwrap_or_else(|| choose_separator(&plain[plain.len().saturating_sub(20)..], tagged));
        let rows: Vec<_> = lines.iter().map(|line| split(&line.1, separator)).collect();
        if let Some(index) = rows.iter().position(|row| row.len() > MAX_COLUMNS) {
            return Err(source.error_at(
                lines[index].0 + 1,
                format!("a row may have at most {MAX_COLUMNS} cells"),
            ));
        }
        let valued: Vec<_> = (0..rows.len())
            .rev()
            .filter(|&index| {
                !is_comment(&lines[index].1) && rows[index].iter().any(|cell| is_value(cell))
            })
            .take(30)
            .collect();
        let width = commonest(valued.iter().map(|&index| rows[index].len()));
        let is_numeric = |column: usize| {
            let cells = valued
                .iter()
                .filter_map(|&index| rows[index].get(column))
                .filter(|cell| !is_missing(cell));
            cells.map(|cell| if is_value(cell) { 1 } else { -1 }).sum::<i32>() > 0
        };
        let numeric: Vec<_> = (0..width).filter(|&column| is_numeric(column)).collect();
        let is_data = |index: &usize| {
            let row = &rows[*index];
            let fits = || {
                row.len() >= width
                    && numeric
                        .iter()
                        .all(|&column| is_missing(&row[column]) || is_value(&row[column]))
            };
            !is_comment(&lines[*index].1)
                && row.iter().any(|cell| is_value(cell))
                && (tagged || fits())
        };
        let first = if spec.header == Some(true) {
            (1..rows.len()).find(is_data)
        } else {
            (0..rows.len()).find(is_data)
        };
        let first = first.ok_or_else(|| {
            let has_values = |line: &str| {
                SEPARATORS
                    .iter()
                    .any(|&separator| split(line, separator).iter().any(|cell| is_value(cell)))
            };
            let hidden = lines.iter().find(|line| is_comment(&line.1) && has_values(&line.1));
            let advice = hidden.map_or(String::new(), |line| {
                format!(
                    "; line {} was taken for a comment: if it is a row, set `{}.comments = false`",
                    line.0 + 1,
                    spec.key
                )
            });
            Error::file(&source.path, format!("no rows of numbers were found{advice}"))
        })?;
        // A damaged first row must be refused like any other, not taken for a title.
        let is_damaged = |index: &usize| {
            rows[*index].len() == width
                && !is_comment(&lines[*index].1)
                && numeric.first().is_some_and(|&column| column == 0 && is_value(&rows[*index][0]))
        };
        let floor = usize::from(spec.header == Some(true));
        let first = (floor..first).rev().take_while(is_damaged).last().unwrap_or(first);
        let mut layout = Layout { separator, header: Vec::new(), skipped: lines[first].0, width };
        if spec.header != Some(false) {
            layout.find_header(
                &lines[..first],
                numeric.first().copied().filter(|_| !tagged && spec.header.is_none()),
            );
        }
        let data = (first..rows.len()).filter(|&index| !is_comment(&lines[index].1));
        Ok(Self { layout, rows: data.map(|index| rows[index].clone()).collect() })
    }

    /// Which marks in a column are suspect, by the numbers in the file that leave no doubt.
    pub(super) fn grouping(&self, column: usize) -> Grouping {
        let shows = |cell: &String, mark: char| {
            cell.contains(mark) && !may_be_thousands(cell, mark) && number(cell).is_some()
        };
        let own = ['.', ','].map(|mark| {
            self.rows.iter().filter_map(|row| row.get(column)).any(|cell| shows(cell, mark))
        });
        if own.contains(&true) {
            return Grouping::default();
        }
        let [point, comma] = ['.', ','].map(|mark| {
            self.rows.iter().take(50).flatten().take(2000).any(|cell| shows(cell, mark))
        });
        let separator = self.layout.separator;
        let suspects = [comma && !point, !comma && (point || separator != b';')];
        Grouping {
            suspects,
            is_open: !point && !comma && separator != b',',
            is_near_thousand: false,
        }
    }

    /// How a column writes its numbers, unless that cannot be told.
    pub(super) fn decimal(&self, column: usize) -> Option<Decimal> {
        let mut commas = self
            .rows
            .iter()
            .filter_map(|row| row.get(column))
            .filter(|cell| has_decimal_comma(cell))
            .peekable();
        let doubtful = self.layout.separator != b';'
            && commas.peek().is_some()
            && commas.all(|cell| may_be_thousands(cell, ','));
        let settled = || {
            self.rows
                .iter()
                .flatten()
                .any(|cell| has_decimal_comma(cell) && !may_be_thousands(cell, ','))
        };
        (!doubtful || settled()).then_some(Decimal::Unknown)
    }
}

impl Layout {
    /// The header is the last full row of words above the data, unless that row holds units.
    fn find_header(&mut self, above: &[(u64, String)], numeric: Option<usize>) {
        let mut rows: Vec<_> = above.iter().map(|line| headings(&line.1, self.separator)).collect();
        // RTKLIB heads its date and time, or its week and second, with the name of their time scale alone.
        for row in rows.iter_mut().filter(|row| row.len() + 1 == self.width) {
            if row.first().is_some_and(|first| ["GPST", "UTC", "JST"].contains(&first.as_str())) {
                row.splice(..1, ["date".into(), "time".into()]);
            }
        }
        let filled = |row: &[String]| row.iter().filter(|cell| !is_missing(cell)).count();
        let is_wordy = |index: &usize| {
            let (row, comment) = (&rows[*index], is_comment(&above[*index].1));
            let wide = if comment {
                row.len() == self.width || row.len() + 1 == self.width && self.separator != b' '
            } else {
                row.len() + 1 >= self.width.max(3) || numeric.is_none()
            };
            let words = row.iter().filter(|cell| !is_missing(cell) && !is_value(cell)).count();
            wide && words > 0
                && numeric.and_then(|column| row.get(column)).is_none_or(|cell| !is_value(cell))
        };
        let mut candidates: Vec<_> = (0..rows.len()).filter(is_wordy).collect();
        // Below a full row of words, a row with numbers in it is damaged data.
        let has_numbers = |index: usize| {
            rows[index]
                .iter()
                .any(|cell| cell.trim_matches(['(', ')', '[', ']']) != "1" && is_value(cell))
        };
        let full = candidates
            .iter()
            .rposition(|&index| !has_numbers(index) && filled(&rows[index]) >= self.width);
        if let Some(full) = full {
            let full = candidates[full];
            candidates.retain(|&index| index <= full || !has_numbers(index));
        }
        let is_unit = |cell: &&String| {
            !is_missing(cell) && (cell.starts_with(['[', '(']) || Unit::parse(cell).is_some())
        };
        let names_time =
            |row: &[String]| Self::of_headings(row, self.separator).guess("time") != Ok(None);
        let mut units = None;
        if let [.., before, last] = candidates[..]
            && let count = rows[last].iter().filter(is_unit).count()
            && (2 * count >= filled(&rows[last])
                || count > 0
                    && names_time(&rows[before])
                    && !names_time(&rows[last])
                    && filled(&rows[before]) >= self.width)
            && filled(&rows[before]) >= filled(&rows[last]).max(2)
        {
            units = candidates.pop();
        }
        let uncommented = candidates
            .iter()
            .rfind(|&&index| !is_comment(&above[index].1) && 2 * filled(&rows[index]) > self.width);
        let Some(&header) = uncommented.or(candidates.last()) else { return };
        let unit = |column: usize| rows[units?].get(column);
        self.header = rows[header]
            .iter()
            .enumerate()
            .map(|(column, text)| Heading::new(text, unit(column)))
            .collect();
        let (line, text) = &above[units.unwrap_or(header).max(header)];
        self.skipped = line + text.lines().count() as u64;
    }

    pub fn describe(&self) -> String {
        let names = [(b',', "commas"), (b';', "semicolons"), (b'\t', "tabs"), (b' ', "spaces")];
        let separator = names
            .iter()
            .find(|name| name.0 == self.separator)
            .map_or_else(|| format!("`{}`", char::from(self.separator)), |name| name.1.into());
        format!(
            "separated by {separator}, {}, data from line {}",
            if self.header.is_empty() { "no header" } else { "a header" },
            self.skipped + 1
        )
    }
}
