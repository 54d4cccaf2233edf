//! A topic as rows of cells under headings, as if it were a CSV file.

use super::decode::{Cursor, Form, MOST_ITEMS, Pick};
use super::scan::{Message, Topic};
use super::shape::{Packing, Scalar, Shape};
use crate::logs::{SECOND, TimeForm};

const MOST_COLUMNS: usize = 50_000;
/// A longer list of bytes is an image or a cloud of points.
const MOST_BYTES: usize = 1024;
const STAMP: [&str; 2] = ["header.stamp.sec", "header.stamp.nanosec"];

pub struct Table {
    /// That of a row.
    shape: Shape,
    packing: Packing,
    /// Whether a message is a list of rows, as one of transforms is.
    is_split: bool,
    /// `time`, for ROS `received`, and then the fields.
    pub headings: Vec<String>,
    /// The lists that are too long to have columns.
    pub(super) left_out: Vec<String>,
    forms: Vec<Option<Form>>,
    /// The columns that are decoded.
    picked: Vec<usize>,
    pick: Pick,
    stamp: Option<[usize; 2]>,
    cells: Vec<Vec<u8>>,
}

/// One row of a [`Table`].
pub struct Row<'a> {
    /// Only those of the columns that were chosen are filled.
    pub(crate) cells: &'a mut [Vec<u8>],
    /// The header's, if there is one.
    pub stamp: Option<i64>,
    pub received: Option<i64>,
}

impl Row<'_> {
    /// How far its stamp is ahead of the recorder's clock, if the stamp was set.
    pub(crate) fn lead(&self) -> Option<i64> {
        Some(self.stamp.filter(|&stamp| stamp != 0)?.saturating_sub(self.received?))
    }

    /// A stamp that was never set is taken from the recorder's clock, moved by the lead of the others.
    pub(crate) fn time(&self, lead: i64) -> Option<i64> {
        match (self.stamp, self.received) {
            (Some(0), Some(received)) => Some(received.saturating_add(lead)),
            (stamp, received) => stamp.or(received),
        }
    }

    pub fn set_time(&mut self, column: usize, time: Option<i64>) {
        self.cells[column].clear();
        time.into_iter().for_each(|time| TimeForm::default().write(time, &mut self.cells[column]));
    }

    pub fn text(&self, column: usize) -> &str {
        std::str::from_utf8(&self.cells[column]).unwrap_or_default()
    }

    pub(crate) fn number(&self, column: usize) -> f64 {
        self.text(column).parse().unwrap_or(f64::NAN)
    }
}

impl Table {
    /// A list of varying length is one column, whose cells are lists. No column is chosen yet.
    pub fn new(topic: &Topic) -> Result<Self, String> {
        let whole = topic.shape().map_err(|cause| {
            format!("{} of type {} cannot be decoded: {cause}", topic.name, topic.kind)
        })?;
        let (shape, is_split) = match (&whole, whole.field("transforms")) {
            (Shape::Record(fields), Some((_, Shape::List(row, None)))) if fields.len() == 1 => {
                ((**row).clone(), true)
            }
            _ => (whole, false),
        };
        let mut table = Self {
            shape,
            packing: topic.packing,
            is_split,
            headings: Vec::new(),
            left_out: Vec::new(),
            forms: Vec::new(),
            picked: Vec::new(),
            pick: Pick::default(),
            stamp: None,
            cells: Vec::new(),
        };
        table.lay_out(None);
        Ok(table)
    }

    /// The number of columns that hold times.
    fn clocks(&self) -> usize {
        if self.packing == Packing::Plain { 1 } else { 2 }
    }

    fn lay_out(&mut self, lengths: Option<&Pick>) {
        self.headings =
            ["time", "received"][..self.clocks()].iter().map(|&name| name.into()).collect();
        self.left_out.clear();
        self.name(&self.shape.clone(), "", lengths);
        self.choose([]);
    }

    fn name(&mut self, shape: &Shape, path: &str, lengths: Option<&Pick>) {
        let below = |part: &dyn std::fmt::Display| {
            if path.is_empty() { part.to_string() } else { format!("{path}.{part}") }
        };
        match shape {
            Shape::Record(fields) => {
                for (index, (name, field)) in
                    fields.iter().enumerate().filter(|field| !field.1.0.starts_with("_padding"))
                {
                    self.name(
                        field,
                        &below(name),
                        lengths.and_then(|pick| pick.parts.get(index)?.as_ref()),
                    );
                }
            }
            Shape::List(item, fixed) => {
                let is_bytes =
                    matches!(**item, Shape::Number(Scalar::Signed(1) | Scalar::Unsigned(1)));
                let most = if is_bytes { MOST_BYTES } else { MOST_ITEMS };
                let each = lengths.and_then(|pick| pick.each.as_deref());
                match lengths.map(|pick| pick.longest).or(*fixed) {
                    None => self.name(item, path, None),
                    Some(length) => {
                        let mut index = 0;
                        while index < length && length <= most && self.headings.len() < MOST_COLUMNS
                        {
                            let before = self.headings.len();
                            self.name(item, &below(&index), each);
                            index = if self.headings.len() > before { index + 1 } else { length };
                        }
                        self.left_out.extend((index < length).then(|| path.into()));
                    }
                }
            }
            // A field of the message's own must not hide the stamp.
            _ if self.headings[..self.clocks()].iter().any(|own| own == path) => {
                self.headings.push(format!("message.{path}"))
            }
            _ => self.headings.push(path.into()),
        }
    }

    /// The column of a field, which is added if it is an item of a list.
    pub fn column(&mut self, path: &str) -> Option<usize> {
        self.headings.iter().position(|heading| heading == path).or_else(|| {
            Pick::default().add(&self.shape, path, 0)?;
            self.headings.push(path.into());
            Some(self.headings.len() - 1)
        })
    }

    /// Chooses the fields at these paths, and returns their columns if it has them all.
    pub(crate) fn choose_paths<const N: usize>(&mut self, paths: [&str; N]) -> Option<[usize; N]> {
        let columns: Vec<_> = paths.iter().map(|path| self.column(path)).collect::<Option<_>>()?;
        self.choose(columns.iter().copied());
        columns.try_into().ok()
    }

    /// Decodes these columns from now on, and no others.
    pub fn choose(&mut self, columns: impl IntoIterator<Item = usize>) {
        let [seconds, nanoseconds] =
            STAMP.map(|path| self.headings.iter().position(|heading| heading == path));
        self.stamp = seconds.zip(nanoseconds).map(Into::into);
        self.pick = Pick::default();
        self.picked.clear();
        self.forms = vec![None; self.headings.len()];
        self.cells = vec![Vec::new(); self.headings.len()];
        let fields = self.clocks()..self.headings.len();
        for column in columns
            .into_iter()
            .chain(self.stamp.into_iter().flatten())
            .filter(|column| fields.contains(column))
        {
            let heading = &self.headings[column];
            let own =
                heading.strip_prefix("message.").filter(|_| self.shape.field("message").is_none());
            self.picked.extend(self.forms[column].is_none().then_some(column));
            self.forms[column] = self.pick.add(&self.shape, own.unwrap_or(heading), column);
        }
    }

    /// From now on it only learns how long the lists are, until [`spread`](Self::spread).
    pub(super) fn measure(&mut self) {
        self.pick = Pick::measuring(&self.shape).unwrap_or_default();
    }

    /// Gives each item of each list a column, and chooses them all.
    pub(super) fn spread(&mut self) {
        let lengths = std::mem::take(&mut self.pick);
        self.lay_out(Some(&lengths));
        self.choose(0..self.headings.len());
    }

    pub fn is_list(&self, column: usize) -> bool {
        self.forms.get(column).copied().flatten().is_some_and(|form| form.is_list)
    }

    pub(crate) fn is_text(&self, column: usize) -> bool {
        self.forms[column].is_some_and(|form| form.is_text)
    }

    /// Whether its second column is the recorder's clock.
    pub fn has_received(&self) -> bool {
        self.clocks() == 2
    }

    /// Hands each of a message's rows to `take`. The cells of the times are left for it to set.
    pub fn rows(
        &mut self,
        message: &Message,
        take: &mut dyn FnMut(Row) -> motes_core::error::Result<()>,
    ) -> motes_core::error::Result<()> {
        let blame = |cause| message.error(cause);
        let mut cursor = Cursor::new(message.bytes, self.packing).map_err(blame)?;
        for _ in 0..if self.is_split { cursor.enter_list(&self.shape).map_err(blame)? } else { 1 } {
            self.picked.iter().for_each(|&column| self.cells[column].clear());
            cursor.walk(&self.shape, Some(&mut self.pick), &mut self.cells).map_err(blame)?;
            for &column in &self.picked {
                self.cells[column].pop();
                if self.is_list(column) {
                    self.cells[column].insert(0, b'[');
                    self.cells[column].push(b']');
                }
            }
            let mut row = Row { cells: &mut self.cells, stamp: None, received: message.received };
            row.stamp = self.stamp.and_then(|columns| {
                let [seconds, nanoseconds] =
                    columns.map(|column| row.text(column).parse::<i64>().ok());
                seconds?.checked_mul(SECOND)?.checked_add(nanoseconds?)
            });
            take(row)?;
        }
        Ok(())
    }
}
