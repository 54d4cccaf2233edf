//! The values that a key can take.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::{Bound, RangeBounds};

use motes_core::error::Count;
use motes_core::math::floor;
use motes_core::suggest::hint;

/// The least and the greatest of some numbers. Infinity is among them only if it is an end that is included.
#[derive(Clone, Copy, PartialEq)]
pub struct Range(pub Bound<f64>, pub Bound<f64>);

impl Range {
    pub const ANY: Self = Self(Bound::Unbounded, Bound::Unbounded);
    pub const NOT_NEGATIVE: Self = Self(Bound::Included(0.0), Bound::Unbounded);
    pub const POSITIVE: Self = Self(Bound::Excluded(0.0), Bound::Unbounded);
    pub const SHARE: Self = Self::from_to(0.0, 1.0);
    /// In radians.
    pub const HALF_TURN: Self = Self::from_to(-core::f64::consts::PI, core::f64::consts::PI);

    pub const fn from_to(least: f64, most: f64) -> Self {
        Self(Bound::Included(least), Bound::Included(most))
    }

    pub const fn between(low: f64, high: f64) -> Self {
        Self(Bound::Excluded(low), Bound::Excluded(high))
    }

    pub const fn at_most(self, most: f64) -> Self {
        Self(self.0, Bound::Included(most))
    }

    pub const fn under(self, high: f64) -> Self {
        Self(self.0, Bound::Excluded(high))
    }

    pub fn holds(self, value: f64) -> bool {
        (self.0, self.1).contains(&value) && (value.is_finite() || self.1 == Bound::Included(value))
    }

    /// What follows "must be".
    pub fn requirement(self) -> String {
        let low = match self.0 {
            Bound::Included(least) => format!("{least} or more"),
            Bound::Excluded(low) => format!("a number above {low}"),
            Bound::Unbounded => "a number".into(),
        };
        match (self.0, self.1) {
            (_, Bound::Unbounded) => low,
            (_, Bound::Included(f64::INFINITY)) => format!("{low}, or inf"),
            (Bound::Included(least), Bound::Included(most)) => format!("from {least} to {most}"),
            (Bound::Excluded(low), Bound::Excluded(high)) => format!("between {low} and {high}"),
            (_, Bound::Included(most)) => format!("{low} and at most {most}"),
            (_, Bound::Excluded(high)) => format!("{low}, and under {high}"),
        }
    }
}

/// The names of some choices, whatever each stands for.
pub trait Names: Sync {
    fn names(&self) -> Vec<&'static str>;
}

impl<T: Sync, const N: usize> Names for [(&'static str, T); N] {
    fn names(&self) -> Vec<&'static str> {
        self.iter().map(|(name, _)| *name).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// Anything, even a list or a table. Its reader checks it.
    Any,
    Text,
    Flag,
    Number(Range),
    /// From the first to the second.
    Whole(u64, u64),
    Choice(&'static dyn Names),
    /// A number, or text that works out as one.
    Expression(Range),
    /// A heading, or a position from 1.
    Column,
    Unit,
    /// A cell's text or number.
    Cell,
    /// The same, or a list of them.
    Values,
    /// With its fewest and most items.
    List(&'static Shape, usize, usize),
}

/// A value that has been checked against its shape.
#[derive(Clone, Copy)]
pub enum Value {
    Flag(bool),
    Number(f64),
    Whole(u64),
    /// Text that only its reader can judge.
    Other,
}

impl Shape {
    pub const NUMBER: Self = Self::Number(Range::ANY);
    pub const AMOUNT: Self = Self::Number(Range::NOT_NEGATIVE);
    pub const POSITIVE: Self = Self::Number(Range::POSITIVE);
    pub const SHARE: Self = Self::Number(Range::SHARE);
    pub const EXPRESSION: Self = Self::Expression(Range::ANY);

    pub const fn count(count: Count) -> Self {
        Self::Whole(count.least as u64, count.most as u64)
    }

    /// The shape of an item this many lists deep, if it has such items.
    pub fn item(self, depth: usize) -> Option<Self> {
        match self {
            _ if depth == 0 => Some(self),
            Self::Any => Some(self),
            Self::Values => (depth == 1).then_some(Self::Cell),
            Self::List(item, ..) => item.item(depth - 1),
            _ => None,
        }
    }

    /// Reads the text of the key with this name, or says what is wrong with it.
    pub fn read(self, name: &str, text: &str) -> Result<Value, String> {
        let number = text.trim().parse::<f64>().ok();
        let choose = |names: &[&str]| {
            let unknown =
                || format!("unknown {name} `{text}`{}", hint(text, names.iter().copied()));
            names.iter().position(|known| *known == text).ok_or_else(unknown)
        };
        match self {
            Self::Flag => choose(&["true", "false"]).map(|index| Value::Flag(index == 0)),
            Self::Choice(choices) => choose(&choices.names()).map(|_| Value::Other),
            Self::Expression(_) if number.is_none() => Ok(Value::Other),
            Self::Number(range) | Self::Expression(range) => number
                .filter(|&number| range.holds(number))
                .map(Value::Number)
                .ok_or_else(|| format!("`{name}` must be {}", range.requirement())),
            Self::Whole(least, most) => {
                // A seed has more digits than a float holds, but a count may be written as `1e5`.
                let rounded = number
                    .filter(|&number| floor(number) == number && (0.0..1e15).contains(&number));
                let whole = text.trim().parse().ok().or(rounded.map(|number| number as u64));
                whole.filter(|whole| (least..=most).contains(whole)).map(Value::Whole).ok_or_else(
                    || match most {
                        u64::MAX => format!("`{name}` must be a whole number, {least} or more"),
                        _ => format!("`{name}` must be a whole number from {least} to {most}"),
                    },
                )
            }
            _ => Ok(Value::Other),
        }
    }
}
