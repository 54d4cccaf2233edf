//! A JSON Schema, made from the same tables that check a file.

use serde_json::{Value, json};

use super::keys::{GENERAL, LOG, SENSOR};
use crate::catalog::{Entry, MOTION_KEYS, MOTIONS, SENSOR_KEYS, SENSORS};

fn insert<'a>(schema: &'a mut Value, key: &str, description: &str) -> &'a mut Value {
    let node = key.split('.').fold(schema, |node, part| {
        let child = if part.starts_with('*') {
            &mut node["additionalProperties"]
        } else {
            if node.get("additionalProperties").is_none() {
                node["additionalProperties"] = false.into();
            }
            &mut node["properties"][part]
        };
        if !child.is_object() {
            *child = json!({});
        }
        child
    });
    if !description.is_empty() {
        node["description"] = description.into();
    }
    node
}

fn add_models(schema: &mut Value, prefix: &str, entries: &[Entry], common: &[&'static str]) {
    for key in common.iter().copied().chain(entries.iter().flat_map(Entry::keys)) {
        let users: Vec<_> = entries
            .iter()
            .filter(|entry| entry.keys().any(|own| own == key))
            .map(|entry| entry.name)
            .collect();
        insert(
            schema,
            &format!("{prefix}.{key}"),
            &if users.is_empty() {
                String::new()
            } else {
                format!("A setting of {}", users.join(", "))
            },
        );
    }
    insert(schema, &format!("{prefix}.model"), "A model of the catalogue")["enum"] =
        entries.iter().map(|entry| entry.name).collect();
    insert(schema, &format!("{prefix}.equations"), "Statements, one a line")["type"] =
        "string".into();
}

pub(super) fn schema() -> Value {
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "motes scenario", "type": "object", "required": ["version", "motion"] });
    let tables = [
        ("", GENERAL),
        ("motion.", LOG),
        ("sensors.*.", LOG),
        ("sensors.*.", SENSOR),
        ("sensors.*.landmarks.", LOG),
        ("truth.", LOG),
    ];
    for (prefix, keys) in tables {
        keys.iter().for_each(|(key, description)| {
            _ = insert(&mut schema, &format!("{prefix}{key}"), description)
        });
    }
    insert(&mut schema, "version", "")["const"] = 1.into();
    insert(&mut schema, "parameters.*", "A number is known; a distribution is estimated");
    insert(&mut schema, "initial.*", "A state's first value, or its distribution");
    insert(&mut schema, "states.*", "A state's kind")["enum"] =
        json!(["real", "angle", "discrete"]);
    add_models(&mut schema, "motion", MOTIONS, MOTION_KEYS);
    add_models(&mut schema, "sensors.*", SENSORS, SENSOR_KEYS);
    for axis in ["x", "y", "z"] {
        schema["properties"]["sensors"]["additionalProperties"]["properties"]["columns"]["additionalProperties"]
            ["properties"][axis] = json!({});
    }
    schema
}
