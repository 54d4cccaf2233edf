//! A model as a list of keys and values, spelled as in a scenario file.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use motes_core::error::{Error, Result};

use super::{Key, Keys, Preset, Shape, Value};
use crate::equations::Lookup;

#[derive(Debug)]
pub struct Setting {
    pub key: String,
    pub text: String,
    /// A setting that nothing reads is a mistake.
    read: AtomicBool,
}

impl Setting {
    pub fn new(key: String, text: String) -> Self {
        Self { key, text, read: AtomicBool::new(false) }
    }

    pub fn was_read(&self) -> bool {
        self.read.load(Relaxed)
    }
}

/// A copy starts unread.
impl Clone for Setting {
    fn clone(&self) -> Self {
        Self::new(self.key.clone(), self.text.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub settings: Vec<Setting>,
    pub tables: Vec<(String, Arc<Lookup>)>,
    /// The keys that are no part of what a checkpoint has to agree with.
    pub incidental: Vec<String>,
}

/// What follows `prefix.` in a key.
pub fn below<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    if prefix.is_empty() { Some(key) } else { key.strip_prefix(prefix)?.strip_prefix('.') }
}

/// The items of `[a, b, …]`.
fn items(text: &str) -> Option<Vec<&str>> {
    let inner = text.trim().strip_prefix('[')?.strip_suffix(']')?;
    let mut depth = 0i32;
    let parts = inner.split(|letter| {
        depth += i32::from(matches!(letter, '(' | '[')) - i32::from(matches!(letter, ')' | ']'));
        letter == ',' && depth == 0
    });
    Some(parts.map(str::trim).filter(|item| !item.is_empty()).collect())
}

impl Definition {
    /// A list, or a list of lists, becomes a key for each item: `transition.0.1`.
    pub fn set(&mut self, key: &str, text: &str) {
        if let Some(setting) = self.settings.iter_mut().find(|setting| setting.key == key)
            && items(text).is_none()
        {
            return setting.text = text.into();
        }
        self.settings.retain(|setting| setting.key != key && below(&setting.key, key).is_none());
        self.push(key.into(), text, 2);
    }

    /// Sets a key to what a recording says.
    pub fn supply(&mut self, key: &str, text: &str, is_incidental: bool) {
        self.set(key, text);
        self.incidental.extend(is_incidental.then(|| key.into()));
    }

    fn push(&mut self, key: String, text: &str, depth: usize) {
        match items(text).filter(|_| depth > 0) {
            Some(items) => {
                for (index, item) in items.into_iter().enumerate() {
                    self.push(format!("{key}.{index}"), item, depth - 1);
                }
            }
            None => self.settings.push(Setting::new(key, text.into())),
        }
    }

    pub fn section(&self, prefix: &str) -> Section<'_> {
        Section { definition: self, prefix: prefix.into(), keys: &[], base: 0 }
    }
}

/// The keys under one prefix, such as `sensors.radio`.
#[derive(Clone)]
pub struct Section<'a> {
    definition: &'a Definition,
    pub prefix: String,
    /// The declarations of the keys that follow the first `base` bytes of the prefix.
    keys: &'static [Keys],
    base: usize,
}

impl<'a> Section<'a> {
    pub fn key(&self, name: &str) -> String {
        if self.prefix.is_empty() { name.into() } else { format!("{}.{name}", self.prefix) }
    }

    pub fn section(&self, name: &str) -> Self {
        Self { prefix: self.key(name), ..*self }
    }

    /// The same, where these declare the keys from here down.
    pub fn of(&self, keys: &'static [Keys]) -> Self {
        Self { keys, base: self.prefix.len(), prefix: self.prefix.clone(), ..*self }
    }

    pub fn root(&self) -> Self {
        self.definition.section("")
    }

    /// Each setting, with the rest of its key.
    pub fn settings(&self) -> impl Iterator<Item = (&'a str, &'a Setting)> {
        let all = self.definition.settings.iter();
        all.filter_map(|setting| Some((below(&setting.key, &self.prefix)?, setting)))
    }

    /// The distinct names one level down, in order.
    pub fn names(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for name in self.settings().filter_map(|(rest, _)| rest.split('.').next()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Whether the name is set, or is a table with something in it.
    pub fn has(&self, name: &str) -> bool {
        self.settings().any(|(rest, _)| rest == name || below(rest, name).is_some())
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        let (_, setting) = self.settings().find(|(rest, _)| *rest == name)?;
        setting.read.store(true, Relaxed);
        Some(&setting.text)
    }

    pub fn error(&self, name: &str, message: impl Into<String>) -> Error {
        Error::model(&self.key(name), None, message)
    }

    /// The shape and the default of a key.
    pub fn declared(&self, name: &str) -> Result<(Shape, Preset)> {
        let key = self.key(name);
        let parts: Vec<_> = key[self.base..].trim_start_matches('.').split('.').collect();
        let found = Key::find(self.keys, &parts)
            .and_then(|(key, depth)| Some((key.shape.item(depth)?, key.default)));
        found.ok_or_else(|| self.error(name, format!("unknown key `{name}`")))
    }

    /// The key's text or else its default, checked against its declaration.
    fn checked(&self, name: &str) -> Result<Option<(String, Value)>> {
        // Tables share code, which may ask for a key that only some of them take.
        let Ok((shape, default)) = self.declared(name) else { return Ok(None) };
        let text = match (self.text(name), default) {
            (Some(text), _) | (None, Preset::Text(text)) => text.into(),
            (None, Preset::Number(number)) => number.to_string(),
            (None, Preset::None) => return Ok(None),
        };
        let value = shape.read(name, &text).map_err(|message| self.error(name, message))?;
        Ok(Some((text, value)))
    }

    /// A number, a count or a flag; none if it is left out and has no default. It shapes the model, and so cannot be an unknown.
    pub fn get<T: Readable>(&self, name: &str) -> Result<Option<T>> {
        let refuse = || self.error(name, format!("`{name}` must be a number here"));
        self.checked(name)?.map(|(_, value)| T::read(value).ok_or_else(refuse)).transpose()
    }

    /// As `get`, for a key that has a default.
    pub fn value<T: Readable>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| self.error(name, format!("`{name}` is needed")))
    }

    /// What the key's text, or else its default, stands for among the choices that declare it.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some((text, _)) = self.checked(name)? else { return Ok(None) };
        let unknown = || {
            let hint = motes_core::suggest::hint(&text, choices.iter().map(|(choice, _)| *choice));
            self.error(name, format!("unknown {name} `{text}`{hint}"))
        };
        choices
            .iter()
            .find(|(choice, _)| *choice == text)
            .map(|&(_, meaning)| Some(meaning))
            .ok_or_else(unknown)
    }
}

/// A type that a key's value can be read as.
pub trait Readable: Sized {
    fn read(value: Value) -> Option<Self>;
}

impl Readable for f64 {
    fn read(value: Value) -> Option<Self> {
        if let Value::Number(number) = value { Some(number) } else { None }
    }
}

impl Readable for u64 {
    fn read(value: Value) -> Option<Self> {
        if let Value::Whole(whole) = value { Some(whole) } else { None }
    }
}

impl Readable for usize {
    fn read(value: Value) -> Option<Self> {
        u64::read(value)?.try_into().ok()
    }
}

impl Readable for bool {
    fn read(value: Value) -> Option<Self> {
        if let Value::Flag(flag) = value { Some(flag) } else { None }
    }
}
