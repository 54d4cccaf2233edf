//! The keys that say how to read a log.

use motes_models::keys::{Keys, Shape, declare};

use super::spec::ClockPolicy;

pub(super) const SEPARATORS: [(&str, u8); 7] = [
    (",", b','),
    (";", b';'),
    ("\t", b'\t'),
    ("tab", b'\t'),
    ("|", b'|'),
    (" ", b' '),
    (":", b':'),
];
pub(super) const DECIMALS: [(&str, char); 2] = [(".", '.'), (",", ',')];
pub(super) const CLOCKS: [(&str, ClockPolicy); 3] = [
    ("sort", ClockPolicy::Sort),
    ("continue", ClockPolicy::Continue),
    ("spread", ClockPolicy::Spread),
];

/// Under `motion`, a sensor, its `landmarks`, a table and `truth`.
pub const LOG: Keys = &[
    declare("file", Shape::Text, "The log's name, relative to the data folder"),
    declare("topic", Shape::Text, "The topic to read, if the file is a recording"),
    declare("columns.*", Shape::Column, "A heading, or a position from 1"),
    declare("columns.*.column", Shape::Column, "A heading, or a position from 1"),
    declare("columns.*.unit", Shape::Unit, "Such as deg, compass, km/h, knots, mm, ms or 1e-7 deg"),
    declare("columns.*.missing", Shape::Values, "A value, or a list of them, that means no value"),
    declare("columns.*.wrap", Shape::POSITIVE, "For a counter: the count at which it goes round"),
    declare("columns.*.expression", Shape::EXPRESSION, "Computes the column from other columns"),
    declare(
        "columns.*.quaternion",
        Shape::List(&Shape::Column, 4, 4),
        "The columns x, y, z and w, whose yaw this is",
    ),
    declare("columns.*.format", Shape::Text, "The time's strftime format"),
    declare("columns.*.nanoseconds", Shape::Column, "A column of nanoseconds to add to the time"),
    declare("columns.*.date", Shape::Column, "A column of dates to put before the time"),
    declare(
        "separator",
        Shape::Choice(&SEPARATORS),
        "Between cells; found from the file by default",
    ),
    declare(
        "decimal",
        Shape::Choice(&DECIMALS),
        "The decimal mark; found from the file by default",
    ),
    declare(
        "encoding",
        Shape::Text,
        "Such as windows-1252; UTF-8, or what a byte-order mark says, by default",
    ),
    declare("header", Shape::Flag, "Whether there is one; found from the file by default"),
    declare("format", Shape::Choice(&[("mot", ())]), "mot for a MOTChallenge file"),
    declare("skip", Shape::Whole(0, 1_000_000), "Lines to ignore at the top").or("0"),
    declare(
        "missing",
        Shape::Values,
        "A value, or a list of them, that means no value in any column",
    ),
    declare("tag", Shape::Cell, "Reads only rows whose first cell is this"),
    declare("tag.column", Shape::Column, "The column that holds the tag"),
    declare("tag.value", Shape::Cell, "Reads only rows with this tag"),
    declare("keep", Shape::Text, "Reads only rows for which this expression holds"),
    declare(
        "ignore",
        Shape::List(&Shape::List(&Shape::Whole(1, u32::MAX as u64), 2, 2), 0, 1000),
        "Pairs of a first and a last line to leave out",
    ),
    declare(
        "comments",
        Shape::Flag,
        "Whether a line that starts with #, % or // is a comment; true by default",
    ),
    declare(
        "clock",
        Shape::Choice(&CLOCKS),
        "Where stamps run back: sort the rows, or continue in their order. Where they are too coarse: spread",
    ),
    declare(
        "time_offset",
        Shape::EXPRESSION,
        "Seconds added to every stamp, or a parameter that gives them",
    ),
];
