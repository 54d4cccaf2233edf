//! Where in a scenario each table of keys applies, and the check of a file against them.

use motes_core::error::{Error, Result};
use motes_core::suggest::hint;
use motes_logs::logs::LOG;
use motes_models::equations::TABLES;
use motes_models::keys::{Definition, Key, Keys, Setting};

use super::keys::{COVERAGE, FILTER, GENERAL, SENSOR, SIMULATE, SOURCE, TABLE, TARGETS, TRUTH};

/// The keys that a scenario reads itself under a sensor. The rest there, and under `motion`, are the model's.
pub(super) const OF_SOURCES: &[Keys] = &[LOG, SOURCE, SENSOR];

/// Each place, in which `*` is a name of the user's, with the keys under it. A key belongs to the first that holds it.
pub(super) const PLACES: &[(&str, &[Keys])] = &[
    ("sensors.*.landmarks", &[LOG]),
    ("sensors.*", OF_SOURCES),
    ("motion.inputs.*", &[LOG]),
    ("motion", &[LOG, SOURCE]),
    ("tables.*", &[LOG, TABLE]),
    ("truth", &[LOG, TRUTH]),
    ("targets.sensors.*", &[COVERAGE]),
    ("targets", &[TARGETS, COVERAGE]),
    ("filter", &[FILTER]),
    ("simulate", &[SIMULATE]),
    ("", &[GENERAL]),
];

/// How many of a key's parts name its place, and the declarations there.
pub(super) fn place(parts: &[&str]) -> (usize, &'static [Keys]) {
    let holds = |&(place, keys): &(&str, &'static [Keys])| {
        let depth = place.split_terminator('.').count();
        let agrees =
            place.split_terminator('.').zip(parts).all(|(own, part)| own == "*" || own == *part);
        (depth < parts.len() && agrees).then_some((depth, keys))
    };
    PLACES.iter().find_map(holds).unwrap_or((0, &[]))
}

/// The names that can follow these parts of a key in some place.
fn places_after(parts: &[&str]) -> impl Iterator<Item = &'static str> {
    PLACES.iter().filter_map(move |(place, _)| {
        let mut own = place.split_terminator('.');
        parts
            .iter()
            .all(|part| own.next().is_some_and(|own| own == "*" || own == *part))
            .then(|| own.next())?
    })
}

fn check(all: &Definition, parts: &[&str], setting: &Setting) -> Result<()> {
    let (start, tables) = place(parts);
    let rest = &parts[start..];
    // An error points at the part of the key that is at this depth below its place.
    let blame = |depth: usize, message: String| {
        let after = rest.len().saturating_sub(depth + 1);
        Error::model(setting.key.rsplitn(after + 1, '.').last().unwrap_or_default(), None, message)
    };
    if let Some((key, depth)) = Key::find(tables, rest) {
        let last = rest.len() - depth - 1;
        let Some(shape) = key.shape.item(depth) else {
            let what = if key.shape.item(1).is_some() {
                "a list of single values"
            } else {
                "one value, not a list"
            };
            return Err(blame(last, format!("`{}` takes {what}", rest[last])));
        };
        // To switch something off is never a mistake.
        let is_idle = |&(other, is_needed): &(&str, bool)| {
            all.section("").has(other) != is_needed && setting.text != "false"
        };
        if let Some((other, is_needed)) = key.depends.filter(is_idle) {
            let (name, word) = (
                parts[..parts.len() - depth].join("."),
                if is_needed { "without" } else { "with" },
            );
            return Err(blame(last, format!("`{name}` has no effect {word} `{other}`")));
        }
        let value = shape.read(rest[last], &setting.text);
        return value.map(drop).map_err(|message| Error::model(&setting.key, None, message));
    }
    let keys = || tables.iter().copied().flatten();
    let depth = keys().map(|key| key.shared(rest)).max().unwrap_or(0);
    let next = keys()
        .filter(|key| key.shared(rest) == depth)
        .filter_map(|key| key.name.split('.').nth(depth));
    let of_model = TABLES.into_iter().filter(|_| start + depth == 0);
    let choices: Vec<_> =
        next.chain(places_after(&parts[..start + depth])).chain(of_model).collect();
    let message = match rest.get(depth) {
        Some(part) if !choices.contains(part) && !choices.contains(&"*") => {
            format!("unknown key `{part}`{}", hint(part, choices))
        }
        Some(_) => format!("`{}` must be a table", setting.key),
        None => format!(
            "`{}` must be a table{}",
            setting.key,
            hint("", choices.into_iter().filter(|name| !name.starts_with('*')))
        ),
    };
    Err(blame(depth, message))
}

/// Checks the scenario's own keys, and returns the others, which are the model's.
pub(super) fn split(all: &Definition) -> Result<Definition> {
    let mut model = Definition::default();
    let is_ours =
        |name: &str| OF_SOURCES.iter().copied().flatten().any(|key| key.shared(&[name]) == 1);
    for setting in &all.settings {
        // `landmark.x` is one column's name.
        let key = ["x", "y", "z"].iter().fold(setting.key.clone(), |key, axis| {
            key.replace(&format!("columns.landmark.{axis}"), "columns.landmark")
        });
        let parts: Vec<_> = key.split('.').collect();
        let refuse = |message| Err(Error::model(&setting.key, None, message));
        match parts[..] {
            ["motion", "inputs"] | ["motion", "inputs", _] => {
                return refuse(
                    "an input is a table, as in `inputs.turn_rate = { topic = \"/imu\" }`",
                );
            }
            ["tables"] | ["tables", _] => {
                return refuse(
                    "a table has keys of its own, as in `tables.rain.file = \"rain.csv\"`",
                );
            }
            // The scenario settles this one, and then tells the model.
            ["sensors", _, "mapping"] => {}
            ["motion", "inputs", ..] | ["initial", "time"] => check(all, &parts, setting)?,
            ["sensors", _, name, ..] | ["motion", name, ..] if is_ours(name) => {
                check(all, &parts, setting)?
            }
            [table, _, ..] if TABLES.contains(&table) => model.settings.push(setting.clone()),
            _ => check(all, &parts, setting)?,
        }
    }
    Ok(model)
}
