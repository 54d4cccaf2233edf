//! The shapes that a key's value can have, as a JSON Schema says them.

use serde_json::{Value, json};

use crate::logs::Unit;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Any,
    Text,
    Flag,
    Number,
    /// A number that is 0 or more.
    Amount,
    Positive,
    /// A number from 0 to 1.
    Share,
    /// From the first to the second.
    Whole(u64, u64),
    Choice(&'static [&'static str]),
    /// A number, or text that works out as one.
    Expression,
    /// An expression that is 0 or more, and one that is above 0.
    Spread,
    Size,
    /// A heading, or a position from 1.
    Column,
    Unit,
    /// A cell's text or number, or a list of them.
    Values,
    /// With its fewest and most items.
    List(&'static Shape, usize, usize),
}

/// Written out so that a pattern matches either case, which JSON Schema has no flag for.
fn caseless(text: &str) -> String {
    let letter = |letter: char| match letter {
        '^' => "\\^".into(),
        _ if letter.is_ascii_alphabetic() => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        _ => letter.to_string(),
    };
    text.chars().map(letter).collect()
}

impl Shape {
    pub(super) fn schema(self) -> Value {
        let of = |kinds: &[&str], rules: &[(&str, Value)]| {
            let mut schema = json!({ "type": kinds });
            rules.iter().for_each(|(rule, value)| schema[*rule] = value.clone());
            schema
        };
        let (number, either) = (&["number"], &["number", "string"]);
        let (from_zero, above_zero) = (("minimum", 0.into()), ("exclusiveMinimum", 0.into()));
        match self {
            Self::Any => json!({}),
            Self::Text => of(&["string"], &[]),
            Self::Flag => of(&["boolean"], &[]),
            Self::Number => of(number, &[]),
            Self::Amount => of(number, &[from_zero]),
            Self::Positive => of(number, &[above_zero]),
            Self::Share => of(number, &[from_zero, ("maximum", 1.into())]),
            Self::Whole(least, most) => {
                of(&["integer"], &[("minimum", least.into()), ("maximum", most.into())])
            }
            Self::Choice(choices) => of(&["string"], &[("enum", choices.into())]),
            Self::Expression => of(either, &[]),
            Self::Spread => of(either, &[from_zero]),
            Self::Size => of(either, &[above_zero]),
            Self::Column => of(&["integer", "string"], &[("minimum", 1.into())]),
            Self::Unit => {
                let spellings: Vec<_> = Unit::spellings().map(caseless).collect();
                let pattern =
                    format!(r"^[\[( ]*([-+.0-9eE]+( +|$))?({})[\]) ]*$", spellings.join("|"));
                of(either, &[("pattern", pattern.into())])
            }
            Self::Values => of(&["number", "string", "array"], &[("items", of(either, &[]))]),
            Self::List(item, fewest, most) => of(
                &["array"],
                &[("items", item.schema()), ("minItems", fewest.into()), ("maxItems", most.into())],
            ),
        }
    }
}
