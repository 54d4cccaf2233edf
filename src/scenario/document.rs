//! TOML as a flat list of keys and values, each of which remembers where it was written.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use motes_core::error::{Error, ModelError, Result};
use motes_models::equations::MAX_SETTINGS;
use motes_models::keys::{Definition, Section, Setting, below};
use toml_edit::{Item, TableLike, Value};

use super::Scenario;
use super::file::MAX_BYTES;

#[derive(Clone)]
struct Place {
    key: String,
    /// Which of the texts it is in.
    origin: usize,
    name: Option<Range<usize>>,
    value: Option<Range<usize>>,
}

#[derive(Clone, Default)]
pub(crate) struct Document {
    pub(crate) definition: Definition,
    /// The file and then each change, with a name for each.
    texts: Vec<(String, String)>,
    places: Vec<Place>,
}

/// A change as a line of TOML.
pub(crate) fn assignment(key: &str, value: &str) -> String {
    let value = value.trim().parse::<Value>().unwrap_or_else(|_| value.into());
    format!("{key} = {value}")
}

impl Document {
    pub(crate) fn new(scenario: &Scenario) -> Result<Self> {
        if scenario.text.len() > MAX_BYTES {
            return Err(Error::file(
                &scenario.path,
                format!("a scenario may be at most {MAX_BYTES} bytes long; is this a log?"),
            ));
        }
        let mut document = Self::default();
        document.add(scenario.path.display().to_string(), scenario.text.clone())?;
        for (key, value) in &scenario.changes {
            document.definition.settings.retain(|setting| {
                setting.key != *key && below(&setting.key, key).is_none_or(|_| key.is_empty())
            });
            document.add("--set".into(), assignment(key, value))?;
        }
        Ok(document)
    }

    /// The keys under a prefix, with the declarations of the place that it lies in.
    pub(crate) fn section(&self, prefix: &str) -> Section<'_> {
        let parts: Vec<_> = prefix.split_terminator('.').chain([""]).collect();
        let (depth, keys) = super::layout::place(&parts);
        let place = self.definition.section(&parts[..depth].join(".")).of(keys);
        parts[depth..parts.len() - 1].iter().fold(place, |section, part| section.section(part))
    }

    fn add(&mut self, name: String, text: String) -> Result<()> {
        self.texts.push((name, text.clone()));
        let parsed = toml_edit::Document::parse(text.as_str()).map_err(|error| {
            self.quote(
                String::new(),
                self.texts.len() - 1,
                error.span().unwrap_or(0..0),
                error.message(),
            )
        })?;
        let sensors = parsed.get("sensors").and_then(Item::as_table_like);
        if let Some(name) = sensors.and_then(|sensors| {
            sensors.key(sensors.iter().find(|sensor| sensor.0.contains('.'))?.0)
        }) {
            let message = "a sensor's name cannot hold a dot, since dots part the keys; use `_`";
            return Err(self.quote(
                "sensors".into(),
                self.texts.len() - 1,
                name.span().unwrap_or(0..0),
                message,
            ));
        }
        self.add_table("", parsed.as_table());
        match self.definition.settings.get(MAX_SETTINGS) {
            Some(setting) => Err(self.explain(Error::model(
                &setting.key,
                None,
                format!("a scenario may have at most {MAX_SETTINGS} values"),
            ))),
            None => Ok(()),
        }
    }

    fn add_table(&mut self, prefix: &str, table: &dyn TableLike) {
        for (name, item) in table.iter() {
            let key = if prefix.is_empty() { name.into() } else { format!("{prefix}.{name}") };
            let name = table.key(name).and_then(|name| name.span());
            self.places.push(Place {
                key: key.clone(),
                origin: self.texts.len() - 1,
                name,
                value: item.as_value().and_then(Value::span),
            });
            match item {
                Item::Value(value) => self.add_value(key, value),
                Item::Table(table) => self.add_table(&key, table),
                Item::ArrayOfTables(tables) => tables
                    .iter()
                    .enumerate()
                    .for_each(|(index, table)| self.add_table(&format!("{key}.{index}"), table)),
                Item::None => {}
            }
        }
    }

    fn add_value(&mut self, key: String, value: &Value) {
        let text = match value {
            Value::InlineTable(table) => return self.add_table(&key, table),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let key = format!("{key}.{index}");
                    self.places.push(Place {
                        key: key.clone(),
                        origin: self.texts.len() - 1,
                        name: None,
                        value: item.span(),
                    });
                    self.add_value(key, item);
                }
                return;
            }
            Value::String(text) => text.value().clone(),
            Value::Integer(number) => number.value().to_string(),
            Value::Boolean(flag) => flag.value().to_string(),
            // As written, since a time may have more digits than a float holds.
            _ => value
                .span()
                .map_or("", |span| &self.texts[self.texts.len() - 1].1[span])
                .replace('_', ""),
        };
        self.definition.settings.push(Setting::new(key, text));
    }

    fn quote(&self, key: String, origin: usize, span: Range<usize>, message: &str) -> Error {
        let (name, text) = &self.texts[origin];
        let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
        let snippet =
            Snippet::source(text).path(name).annotation(AnnotationKind::Primary.span(span));
        let report =
            Renderer::plain().render(&[Level::ERROR.primary_title(message).element(snippet)]);
        Error::scenario(key, report.trim_start_matches("error: ").into())
    }

    /// Turns an error that blames a key into one that quotes its line.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let Error::Model(error) = error else { return error };
        let ModelError { key, span, message, .. } = *error;
        let own = |place: &&Place| place.key == key && place.value.is_some();
        let around = |place: &&Place| place.key == key || below(&key, &place.key).is_some();
        let nearest = || {
            self.places
                .iter()
                .filter(around)
                .max_by_key(|place| (place.key.len(), usize::MAX - place.origin))
        };
        let Some(place) = self.places.iter().rfind(own).or_else(nearest) else {
            return Error::scenario(key, format!("{}: {message}", self.texts[0].0));
        };
        let whole = place.name.clone().or(place.value.clone()).unwrap_or(0..0);
        let inside = span.zip(place.value.clone()).map(|(span, value)| {
            let written = &self.texts[place.origin].1[value.clone()];
            let text = self
                .definition
                .settings
                .iter()
                .find(|setting| setting.key == key)
                .map_or("", |setting| &setting.text);
            // Escapes make the file differ from the text; then the whole value is marked.
            let quotes =
                if written.starts_with("\"\"\"") || written.starts_with("'''") { 3 } else { 1 };
            let start = written
                .len()
                .checked_sub(quotes + text.len())
                .filter(|&start| written.get(start..start + text.len()) == Some(text));
            start.map_or(value.clone(), |start| {
                value.start + start + span.start..value.start + start + span.end
            })
        });
        self.quote(key, place.origin, inside.unwrap_or(whole), &message)
    }
}
