//! The shapes that a key's value can have, as a JSON Schema says them.

use std::ops::Bound;

use motes_logs::logs::Unit;
use motes_models::keys::{Range, Shape};
use serde_json::{Value, json};

/// Written out so that a pattern matches either case, which JSON Schema has no flag for.
fn caseless(text: &str) -> String {
    let letter = |letter: char| match letter {
        '^' => "\\^".into(),
        _ if letter.is_ascii_alphabetic() => format!("[{letter}{}]", letter.to_ascii_uppercase()),
        _ => letter.to_string(),
    };
    text.chars().map(letter).collect()
}

fn bounded(kinds: &[&str], Range(low, high): Range) -> Value {
    let mut schema = json!({ "type": kinds });
    for (bound, rules) in
        [(low, ["minimum", "exclusiveMinimum"]), (high, ["maximum", "exclusiveMaximum"])]
    {
        match bound {
            Bound::Included(end) if end.is_finite() => schema[rules[0]] = end.into(),
            Bound::Excluded(end) => schema[rules[1]] = end.into(),
            _ => {}
        }
    }
    schema
}

pub(super) fn schema(shape: Shape) -> Value {
    let either = ["number", "string"];
    match shape {
        Shape::Any => json!({}),
        Shape::Text => json!({ "type": ["string"] }),
        Shape::Flag => json!({ "type": ["boolean"] }),
        Shape::Number(range) => bounded(&["number"], range),
        Shape::Expression(range) => bounded(&either, range),
        Shape::Whole(least, most) => {
            json!({ "type": ["integer"], "minimum": least, "maximum": most })
        }
        Shape::Choice(choices) => json!({ "type": ["string"], "enum": choices.names() }),
        Shape::Column => json!({ "type": ["integer", "string"], "minimum": 1 }),
        Shape::Unit => {
            let spellings: Vec<_> = Unit::spellings().map(caseless).collect();
            let pattern = format!(r"^[\[( ]*([-+.0-9eE]+( +|$))?({})[\]) ]*$", spellings.join("|"));
            json!({ "type": either, "pattern": pattern })
        }
        Shape::Cell => json!({ "type": either }),
        Shape::Values => {
            json!({ "type": ["number", "string", "array"], "items": { "type": either } })
        }
        Shape::List(item, fewest, most) => {
            json!({ "type": ["array"], "items": schema(*item), "minItems": fewest, "maxItems": most })
        }
    }
}
