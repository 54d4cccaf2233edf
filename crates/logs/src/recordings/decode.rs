//! Walks a packed message, and writes out the fields that are picked.

use super::shape::{Packing, Scalar, Shape};

/// The last item of a list that a column may name.
pub(super) const MOST_ITEMS: usize = motes_models::catalog::MAX_RAYS;

/// Which parts of a shape go to which columns.
#[derive(Clone, Debug, Default)]
pub(super) struct Pick {
    column: Option<usize>,
    /// For a record's fields, or a list's first items.
    pub(super) parts: Vec<Option<Pick>>,
    /// For every item of a list, whose values then share a cell.
    pub(super) each: Option<Box<Pick>>,
    /// The most items that this list has had.
    pub(super) longest: usize,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Form {
    pub(super) is_list: bool,
    pub(super) is_text: bool,
}

impl Pick {
    /// Sends the field at a dotted path to a column, if there is such a field.
    pub(super) fn add(&mut self, mut shape: &Shape, path: &str, column: usize) -> Option<Form> {
        let (mut pick, mut parts, mut is_list) = (self, path.split('.').peekable(), false);
        loop {
            let index = parts.peek().and_then(|part| part.parse::<usize>().ok());
            let (place, inner) = match (shape, index) {
                (Shape::Record(_), _) => shape.field(parts.next()?)?,
                (Shape::List(item, length), Some(index)) => {
                    parts
                        .next()
                        .filter(|_| index < length.unwrap_or(MOST_ITEMS).min(MOST_ITEMS))?;
                    (index, &**item)
                }
                (Shape::List(item, _), None) => {
                    (pick, shape, is_list) = (pick.each.get_or_insert_default(), item, true);
                    continue;
                }
                _ if parts.next().is_some() => return None,
                _ => {
                    pick.column = Some(column);
                    return Some(Form {
                        is_list,
                        is_text: matches!(shape, Shape::Text(_) | Shape::WideText),
                    });
                }
            };
            pick.parts.resize(pick.parts.len().max(place + 1), None);
            (pick, shape) = (pick.parts[place].get_or_insert_default(), inner);
        }
    }

    /// Picks no value, but learns how long every list is.
    pub(super) fn measuring(shape: &Shape) -> Option<Self> {
        match shape {
            Shape::Record(fields) => Some(Self {
                parts: fields.iter().map(|field| Self::measuring(&field.1)).collect(),
                ..Self::default()
            }),
            Shape::List(item, _) => {
                Some(Self { each: Self::measuring(item).map(Box::new), ..Self::default() })
            }
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    place: usize,
    /// The most that a number is aligned to: 1 in ROS 1, 8 in XCDR1 and 4 in XCDR2.
    alignment: usize,
    is_big_endian: bool,
    /// Whether each record has its size before it, as XCDR2 packs types that may grow.
    is_delimited: bool,
}

const SHORT: &str = "it is shorter than its type";

impl<'a> Cursor<'a> {
    pub(super) fn new(bytes: &'a [u8], packing: Packing) -> Result<Self, &'static str> {
        // The marks are those of the OMG's DDS-XTypes 1.3, section 7.6.3.1.2.
        let (bytes, mark, alignment) = match (packing, bytes) {
            (Packing::Cdr, [0, mark @ (0 | 1), _, _, body @ ..]) => (body, *mark, 8),
            (Packing::Cdr, [0, mark @ 6..=9, _, _, body @ ..]) => (body, *mark, 4),
            (Packing::Cdr, _) => {
                return Err("it is not in plain CDR, nor in plain or delimited XCDR2");
            }
            _ => (bytes, 1, 1),
        };
        Ok(Self {
            bytes,
            place: 0,
            alignment,
            is_big_endian: mark % 2 == 0,
            is_delimited: mark >= 8,
        })
    }

    #[inline(always)]
    fn take(&mut self, size: usize, count: usize) -> Result<&'a [u8], &'static str> {
        // Sizes are powers of two.
        let step = if count > 0 { size.min(self.alignment) } else { 1 };
        let start = (self.place + step - 1) & !(step - 1);
        self.place = start.saturating_add(size.saturating_mul(count));
        self.bytes.get(start..self.place).ok_or(SHORT)
    }

    #[inline(always)]
    fn bits(&mut self, size: usize) -> Result<u64, &'static str> {
        let (bytes, shift) =
            (self.take(size, 1)?, |bits: u64, &byte: &u8| bits << 8 | u64::from(byte));
        Ok(if self.is_big_endian {
            bytes.iter().fold(0, shift)
        } else {
            bytes.iter().rfold(0, shift)
        })
    }

    /// No list has more items than the message has bytes left, which bounds the work on a damaged one.
    fn length(&mut self, fixed: Option<usize>) -> Result<usize, &'static str> {
        let length = fixed.map_or_else(|| self.bits(4).map(|bits| bits as usize), Ok)?;
        if length <= self.bytes.len() - self.place { Ok(length) } else { Err(SHORT) }
    }

    /// Where the record that begins here ends, if it says so.
    fn record_end(&mut self) -> Result<Option<usize>, &'static str> {
        let size = self.is_delimited.then(|| self.length(None)).transpose()?;
        Ok(size.map(|size| self.place + size))
    }

    /// XCDR2 puts a size in bytes before a list of anything but numbers.
    fn list_length(&mut self, item: &Shape, fixed: Option<usize>) -> Result<usize, &'static str> {
        if self.alignment == 4 && !matches!(item, Shape::Number(_)) {
            self.length(None)?;
        }
        self.length(fixed)
    }

    /// Enters a message that is nothing but a list of these, and returns how many it has.
    pub(super) fn enter_list(&mut self, item: &Shape) -> Result<usize, &'static str> {
        self.record_end()?;
        self.list_length(item, None)
    }

    /// UTF-16. ROS 2's usual middleware counts its units and gives each four bytes, where XCDR2 counts bytes.
    fn wide_text(&mut self) -> Result<String, &'static str> {
        let length = self.length(None)?;
        let (count, size) = if self.alignment == 4 { (length / 2, 2) } else { (length, 4) };
        let units: Result<Vec<_>, _> =
            (0..count).map(|_| self.bits(size).map(|unit| unit as u16)).collect();
        Ok(String::from_utf16_lossy(&units?))
    }

    fn write_number(&mut self, scalar: Scalar, cell: &mut Vec<u8>) -> Result<(), &'static str> {
        let (bits, spare) = (self.bits(scalar.size())?, 64 - 8 * scalar.size());
        let (mut digits, mut whole) = (zmij::Buffer::new(), itoa::Buffer::new());
        let text = match scalar {
            Scalar::Unsigned(_) => whole.format(bits),
            Scalar::Signed(_) => whole.format((bits << spare) as i64 >> spare),
            Scalar::Single => digits.format(f32::from_bits(bits as u32)),
            Scalar::Double => digits.format(f64::from_bits(bits)),
        };
        cell.extend(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        Ok(())
    }

    /// Each value is followed by a comma in its cell.
    pub(super) fn walk(
        &mut self,
        shape: &Shape,
        mut pick: Option<&mut Pick>,
        cells: &mut [Vec<u8>],
    ) -> Result<(), &'static str> {
        let column = pick.as_ref().and_then(|pick| pick.column);
        match shape {
            Shape::Number(scalar) => match column {
                Some(column) => self.write_number(*scalar, &mut cells[column])?,
                None => _ = self.take(scalar.size(), 1)?,
            },
            Shape::Text(length) => {
                let length = self.length(*length)?;
                let text = self.take(1, length)?;
                if let Some(column) = column {
                    cells[column].extend(text.split(|&byte| byte == 0).next().unwrap_or_default());
                }
            }
            Shape::WideText => {
                let text = self.wide_text()?;
                column.into_iter().for_each(|column| cells[column].extend(text.as_bytes()));
            }
            Shape::Record(fields) => {
                let end = self.record_end()?;
                for (index, (_, field)) in fields.iter().enumerate() {
                    let part = pick.as_mut().and_then(|pick| pick.parts.get_mut(index)?.as_mut());
                    match (field, part) {
                        (Shape::Number(scalar), None) => _ = self.take(scalar.size(), 1)?,
                        (_, part) => self.walk(field, part, cells)?,
                    }
                }
                self.place = end.unwrap_or(self.place);
            }
            Shape::List(item, length) => {
                let length = self.list_length(item, *length)?;
                self.walk_list(item, length, pick.unwrap_or(&mut Pick::default()), cells)?;
            }
        }
        column.into_iter().for_each(|column| cells[column].push(b','));
        Ok(())
    }

    fn walk_list(
        &mut self,
        item: &Shape,
        length: usize,
        pick: &mut Pick,
        cells: &mut [Vec<u8>],
    ) -> Result<(), &'static str> {
        pick.longest = pick.longest.max(length);
        for index in 0..length {
            if let (Shape::Number(scalar), None, true) =
                (item, &pick.each, index >= pick.parts.len())
            {
                return self.take(scalar.size(), length - index).map(drop);
            }
            let start = self.place;
            match (pick.parts.get_mut(index).and_then(Option::as_mut), pick.each.as_deref_mut()) {
                (Some(own), Some(each)) => {
                    self.clone().walk(item, Some(own), cells)?;
                    self.walk(item, Some(each), cells)?;
                }
                (own, each) => self.walk(item, own.or(each), cells)?,
            }
            // Items with no bytes hold no values, however many there are.
            if self.place == start {
                break;
            }
        }
        Ok(())
    }
}
