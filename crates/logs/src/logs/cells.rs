//! What one cell holds.

use std::borrow::Cow;

const MISSING: &[&str] =
    &["", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "-", "--"];

pub(crate) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) || is_spreadsheet_error(cell)
}

/// Such as `#DIV/0!`, `#NAME?` and `#NV`.
fn is_spreadsheet_error(cell: &str) -> bool {
    cell.strip_prefix('#').is_some_and(|rest| {
        let is_shouted = rest.starts_with(char::is_uppercase)
            && !rest.contains(|letter: char| letter.is_lowercase() || letter == ' ');
        is_shouted && rest.ends_with(['!', '?']) || ["NV", "N/D", "N/B"].contains(&rest)
    })
}

pub(super) fn has_decimal_comma(cell: &str) -> bool {
    cell.split_once(',')
        .is_some_and(|(_, rest)| rest.starts_with(|letter: char| letter.is_ascii_digit()))
        && cell.replacen(',', ".", 1).parse::<f64>().is_ok()
}

/// Whether this mark could as well be grouping thousands as be decimal.
pub(super) fn may_be_thousands(cell: &str, mark: char) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let parts = cell.trim_start_matches('-').split_once(mark);
    parts.is_some_and(|(whole, rest)| {
        (1..=3).contains(&whole.len())
            && !whole.starts_with('0')
            && rest.len() == 3
            && digits(whole)
            && digits(rest)
    })
}

/// A number with either decimal mark.
pub fn number(cell: &str) -> Option<f64> {
    let parsed = cell.parse().ok().or_else(|| {
        let cell = cell.replace('\u{2212}', "-");
        if has_decimal_comma(&cell) { cell.replacen(',', ".", 1) } else { cell }.parse().ok()
    });
    parsed.filter(|value: &f64| !value.is_nan())
}

/// The number with a decimal point and no grouping, if each group has three digits.
fn ungrouped(cell: &str, decimal: char) -> Option<String> {
    let marks = [if decimal == '.' { ',' } else { '.' }, ' ', '\u{a0}', '\u{202f}', '\''];
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(marks);
    let leads = groups.next().is_some_and(|group| group.len() <= 3 && !group.starts_with('0'));
    (!fraction.contains(marks) && groups.all(|group| leads && group.len() == 3))
        .then(|| cell.replace(marks, "").replace(decimal, "."))
}

/// Watches a column until its first number with a mark, which may be a thousand and not a fraction.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Grouping {
    /// Whether the rest of the file speaks against a decimal point, and against a decimal comma.
    pub(super) suspects: [bool; 2],
    /// Whether the file gives no sign of its mark, and could have either.
    pub(super) is_open: bool,
    /// Whether the last number was whole and of three digits.
    pub(super) is_near_thousand: bool,
}

impl Grouping {
    pub(super) fn doubts(&mut self, cell: &str) -> bool {
        let follows_hundreds = self.is_open && self.is_near_thousand;
        self.is_near_thousand = cell.trim_start_matches('-').len() == 3;
        ['.', ',']
            .into_iter()
            .zip(self.suspects)
            .any(|(mark, suspect)| (suspect || follows_hundreds) && may_be_thousands(cell, mark))
    }
}

/// How one column writes its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Decimal {
    /// No number with a mark has been seen yet.
    #[default]
    Unknown,
    Point,
    Comma,
    /// The user's word for it. The other mark then groups thousands.
    Given(char),
}

impl Decimal {
    /// The cell with a decimal point, or `None` if it contradicts the rest of its column.
    #[inline]
    pub(super) fn normalise<'a>(&mut self, cell: &'a str) -> Option<Cow<'a, str>> {
        match *self {
            Self::Point => Some(cell.into()),
            Self::Given('.')
                if cell
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-')) =>
            {
                Some(cell.into())
            }
            Self::Given(mark) => ungrouped(cell, mark).map(Cow::from),
            Self::Comma if cell.contains('.') => None,
            Self::Comma => Some(cell.replacen(',', ".", 1).into()),
            Self::Unknown => {
                *self = if cell.contains('.') {
                    Self::Point
                } else if has_decimal_comma(cell) {
                    Self::Comma
                } else {
                    return Some(cell.into());
                };
                self.normalise(cell)
            }
        }
    }
}

/// The items of a cell such as `(1, 2, 3)`.
pub(super) fn list(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let inner = cell.strip_prefix(['(', '['])?.strip_suffix([')', ']'])?;
    // A spreadsheet writes -3 as `(3)`; a tuple of one is `(3,)`.
    if cell.starts_with('(') && number(inner).is_some() && !inner.contains(',') {
        return None;
    }
    Some(
        inner
            .split([',', ' ', ';'])
            .map(|item| item.trim_matches(['\'', '"']))
            .filter(|item| !item.is_empty()),
    )
}

/// One spelling for an id, since loggers write beacon 1 as `1.0000e+000`, and an id that a spreadsheet
/// would run as a formula is written with an apostrophe before it.
pub fn canonical(id: &str) -> Cow<'_, str> {
    let id =
        id.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(id);
    let plain = !id.starts_with('0') && id.bytes().all(|byte| byte.is_ascii_digit());
    // Without a decimal mark, `1e5` is more likely a code than a number.
    let numeric =
        !plain && (id.contains(['.', ',']) || id.bytes().all(|byte| byte.is_ascii_digit()));
    match numeric.then(|| number(id)).flatten() {
        Some(value) if value.fract() == 0.0 && value.abs() < 9e15 => {
            (value as i64).to_string().into()
        }
        _ => id.into(),
    }
}
