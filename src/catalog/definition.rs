//! A model as a list of keys and values, spelled as in a scenario file.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::equations::Lookup;
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Setting {
    pub(crate) key: String,
    pub(crate) text: String,
    /// A setting that nothing reads is a mistake.
    read: AtomicBool,
}

impl Setting {
    pub(crate) fn new(key: String, text: String) -> Self {
        Self { key, text, read: AtomicBool::new(false) }
    }

    pub(crate) fn was_read(&self) -> bool {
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
pub(crate) struct Definition {
    pub(crate) settings: Vec<Setting>,
    pub(crate) tables: Vec<(String, Arc<Lookup>)>,
}

/// What follows `prefix.` in a key.
pub(crate) fn below<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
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
    pub(crate) fn set(&mut self, key: &str, text: &str) {
        if let Some(setting) = self.settings.iter_mut().find(|setting| setting.key == key)
            && items(text).is_none()
        {
            return setting.text = text.into();
        }
        self.settings.retain(|setting| setting.key != key && below(&setting.key, key).is_none());
        self.push(key.into(), text, 2);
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

    pub(crate) fn section(&self, prefix: &str) -> Section<'_> {
        Section { definition: self, prefix: prefix.into() }
    }
}

/// The keys under one prefix, such as `sensors.radio`.
#[derive(Clone)]
pub(crate) struct Section<'a> {
    definition: &'a Definition,
    pub(crate) prefix: String,
}

impl<'a> Section<'a> {
    pub(crate) fn key(&self, name: &str) -> String {
        if self.prefix.is_empty() { name.into() } else { format!("{}.{name}", self.prefix) }
    }

    pub(crate) fn section(&self, name: &str) -> Self {
        self.definition.section(&self.key(name))
    }

    pub(crate) fn root(&self) -> Self {
        self.definition.section("")
    }

    /// Each setting, with the rest of its key.
    pub(crate) fn settings(&self) -> impl Iterator<Item = (&'a str, &'a Setting)> {
        let all = self.definition.settings.iter();
        all.filter_map(|setting| Some((below(&setting.key, &self.prefix)?, setting)))
    }

    /// The distinct names one level down, in order.
    pub(crate) fn names(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for name in self.settings().filter_map(|(rest, _)| rest.split('.').next()) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Whether the name is set, or is a table with something in it.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.settings().any(|(rest, _)| rest == name || below(rest, name).is_some())
    }

    pub(crate) fn text(&self, name: &str) -> Option<&'a str> {
        let (_, setting) = self.settings().find(|(rest, _)| *rest == name)?;
        setting.read.store(true, Relaxed);
        Some(&setting.text)
    }

    pub(crate) fn error(&self, name: &str, message: impl Into<String>) -> Error {
        Error::model(&self.key(name), None, message)
    }

    /// For settings that shape the model, and so cannot be unknown.
    pub(crate) fn number(
        &self,
        name: &str,
        holds: fn(f64) -> bool,
        requirement: &str,
    ) -> Result<Option<f64>> {
        let parse = |text: &str| {
            text.trim().parse().ok().filter(|&value: &f64| value.is_finite() && holds(value))
        };
        let refuse = || self.error(name, format!("`{name}` must be {requirement}"));
        self.text(name).map(|text| parse(text).ok_or_else(refuse)).transpose()
    }

    pub(crate) fn positive(&self, name: &str) -> Result<Option<f64>> {
        self.number(name, |value| value > 0.0, "a number above 0")
    }

    pub(crate) fn count(&self, name: &str, least: usize, most: usize) -> Result<Option<usize>> {
        let requirement = format!("a whole number from {least} to {most}");
        match self.number(name, |count| crate::math::floor(count) == count, &requirement)? {
            Some(count) if !(least as f64..=most as f64).contains(&count) => {
                Err(self.error(name, format!("`{name}` must be {requirement}")))
            }
            count => Ok(count.map(|count| count as usize)),
        }
    }

    pub(crate) fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.choice(name, &[("true", true), ("false", false)])
    }

    pub(crate) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        match choices.iter().find(|choice| choice.0 == text) {
            Some(choice) => Ok(Some(choice.1)),
            None => {
                let hint = crate::suggest::hint(text, choices.iter().map(|choice| choice.0));
                Err(self.error(name, format!("unknown {name} `{text}`{hint}")))
            }
        }
    }
}
