//! A JSON Schema, made from the same tables that check a file.
//!
//! It refuses a wrong key, type, choice or range, a setting of another model, and a setting that is
//! missing. What equations mean, and what the files hold, only the program can tell.

use serde_json::{Value, json};

use super::keys::{GENERAL, Keys, LOG, SENSOR, SOURCE, TABLE};
use super::shape::Shape;
use crate::catalog::{Domain, Entry, Key, MOTIONS, SENSORS};

const MOTION: Keys = &[
    ("equations", "Statements, one a line", Shape::Text),
    ("step", "The seconds in one step of a discrete-time model", Shape::Positive),
    ("max_step", "A longer gap is taken in equal steps of at most these seconds", Shape::Positive),
    (
        "reset.states",
        "The states that add up over an interval, and then start again from 0",
        Shape::Values,
    ),
    ("reset.every", "The seconds in an interval", Shape::Size),
    (
        "reset.at",
        "Any time at which an interval ends; that of the initial state, or 0, by default",
        Shape::Expression,
    ),
    (
        "reset.interval",
        "For uneven intervals: an expression in t that changes as each one ends",
        Shape::Text,
    ),
    (
        "timing",
        "Which stretch of time a row describes",
        Shape::Choice(&["held", "preceding", "increment"]),
    ),
];

const ANY_SENSOR: Keys = &[
    ("equations", "Statements, one a line", Shape::Text),
    ("locate", "Statements that put the state where it explains a reading", Shape::Text),
    ("gate", "Skips a reading this many standard deviations out", Shape::Positive),
    ("censor.below", "A reading at or under this says only that", Shape::Expression),
    ("censor.above", "A reading at or over this says only that", Shape::Expression),
    ("student_t", "Degrees of freedom, for heavy tails", Shape::Size),
    ("clutter.share", "The share of readings that are unrelated to the state", Shape::Spread),
    ("clutter.density", "Their flat density", Shape::Size),
    ("association.detection", "The probability that the target is detected", Shape::Size),
    ("association.clutter_density", "False detections in each unit of volume", Shape::Size),
    ("every.distance", "Metres to move between readings", Shape::Positive),
    ("every.turn", "Radians to turn between readings", Shape::Positive),
];

/// The node of a key, which is made if need be. Each node on the way may be a table.
fn node<'a>(schema: &'a mut Value, key: &str) -> &'a mut Value {
    key.split('.').fold(schema, |node, part| {
        match node["type"].as_array_mut() {
            Some(kinds) if !kinds.contains(&"object".into()) => kinds.push("object".into()),
            Some(_) => {}
            None => node["type"] = json!(["object"]),
        }
        if node["additionalProperties"].is_null() {
            node["additionalProperties"] = false.into();
        }
        let child = if part.starts_with('*') {
            &mut node["additionalProperties"]
        } else {
            &mut node["properties"][part]
        };
        if !child.is_object() {
            *child = json!({});
        }
        child
    })
}

fn insert(schema: &mut Value, key: &str, description: &str, shape: Shape) {
    let node = node(schema, key);
    let is_table = node.get("properties").is_some();
    for (rule, value) in shape.schema().as_object().into_iter().flatten() {
        node[rule] = value.clone();
    }
    node["type"]
        .as_array_mut()
        .into_iter()
        .filter(|_| is_table)
        .for_each(|kinds| kinds.push("object".into()));
    node.as_object_mut().into_iter().for_each(|rules| rules.retain(|_, value| !value.is_null()));
    node["description"] = description.into();
}

fn insert_all(schema: &mut Value, prefix: &str, tables: &[Keys]) {
    for (key, description, shape) in tables.iter().copied().flatten() {
        insert(schema, &format!("{prefix}{key}"), description, *shape);
    }
}

fn top(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

/// The table of a motion or a sensor, in which each model allows only its own settings.
fn source(entries: &[Entry], common: &[Keys]) -> Value {
    let mut schema = json!({});
    insert_all(&mut schema, "", common);
    insert(&mut schema, "model", "A model of the catalogue", Shape::Text);
    schema["properties"]["model"]["enum"] = entries.iter().map(|entry| entry.name).collect();
    let shared =
        || common.iter().copied().flatten().map(|key| top(key.0)).chain(["model", "inputs"]);
    let mut plain = json!({ "required": ["equations"] });
    shared().for_each(|key| _ = node(&mut plain, key));
    let mut rules = vec![json!({
        "if": { "required": ["model"] },
        "else": plain,
    })];
    for entry in entries {
        let mut own = json!({});
        shared().for_each(|key| _ = node(&mut own, key));
        for Key { name, domain, .. } in entry.settings.iter().copied().flatten() {
            let shape = match domain {
                Domain::Any | Domain::Angle => Shape::Expression,
                Domain::Spread => Shape::Spread,
                Domain::Positive => Shape::Size,
                Domain::Flag => Shape::Flag,
                Domain::Count(least, most) => Shape::Whole(*least, *most),
                Domain::Structure => Shape::Any,
            };
            insert(&mut own, name, &format!("A setting of {}", entry.name), shape);
            node(&mut schema, top(name))["description"] = "A setting of the model".into();
        }
        let needs = entry.needs.iter().map(|choices| {
            json!({ "anyOf": choices.iter().map(|name| json!({ "required": [name] })).collect::<Value>() })
        });
        if !entry.needs.is_empty() {
            // A topic's messages may give what is needed.
            own["anyOf"] =
                json!([{ "required": ["topic"] }, { "allOf": needs.collect::<Value>() }]);
        }
        rules.push(json!({ "if": { "required": ["model"], "properties": { "model": { "const": entry.name } } }, "then": own }));
    }
    schema["allOf"] = rules.into();
    // `landmark.x` is one column's name.
    for axis in ["x", "y", "z"] {
        node(&mut schema, &format!("columns.*.{axis}"));
    }
    schema
}

pub(super) fn schema() -> Value {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "motes scenario",
        "required": ["version", "motion"],
    });
    insert_all(&mut schema, "", &[GENERAL]);
    insert_all(&mut schema, "truth.", &[LOG]);
    insert_all(&mut schema, "tables.*.", &[LOG, TABLE]);
    insert(
        &mut schema,
        "parameters.*",
        "A number is known; a distribution is estimated",
        Shape::Expression,
    );
    insert(
        &mut schema,
        "initial.*",
        "A state's first value, or its distribution",
        Shape::Expression,
    );
    insert(
        &mut schema,
        "states.*",
        "A state's kind",
        Shape::Choice(&["real", "angle", "discrete", "rotation"]),
    );
    *node(&mut schema, "motion") = source(MOTIONS, &[LOG, SOURCE, MOTION]);
    insert_all(node(&mut schema, "motion"), "inputs.*.", &[LOG]);
    let sensor = node(&mut schema, "sensors.*");
    *sensor = source(SENSORS, &[LOG, SOURCE, SENSOR, ANY_SENSOR]);
    insert_all(sensor, "landmarks.", &[LOG]);
    node(sensor, "clutter")["required"] = json!(["share", "density"]);
    node(sensor, "association")["required"] = json!(["detection", "clutter_density"]);
    node(&mut schema, "sensors")["propertyNames"] =
        json!({ "pattern": "^[^.]*$", "not": { "const": "motion" } });
    node(&mut schema, "simulate.kidnap")["required"] = json!(["time", "by"]);
    schema
}
