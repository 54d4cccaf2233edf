//! The declaration of one key.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::Shape;

/// The value of a key that is left out.
#[derive(Clone, Copy)]
pub enum Preset {
    /// There is none, or it depends on other things, as the key's help says.
    None,
    Number(f64),
    /// As it would be written. In the catalogue it may be an expression, in which `$name` is another setting.
    Text(&'static str),
}

#[derive(Clone, Copy)]
pub struct Key {
    /// Its parts are joined by dots. `*` stands for a name of the user's, and `**` for any key at all.
    pub name: &'static str,
    pub shape: Shape,
    pub default: Preset,
    pub help: &'static str,
    /// The units that a number may be followed by, each with its size.
    units: &'static [(&'static str, f64)],
    /// Another key, from the top of the file, and whether this one acts only with it or only without it.
    pub depends: Option<(&'static str, bool)>,
}

pub type Keys = &'static [Key];

pub const fn declare(name: &'static str, shape: Shape, help: &'static str) -> Key {
    Key { name, shape, default: Preset::None, help, units: &[], depends: None }
}

impl core::fmt::Debug for Key {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name)
    }
}

impl Key {
    /// Gives it a default, as that would be written. Empty text is none.
    pub const fn or(self, text: &'static str) -> Self {
        Self { default: if text.is_empty() { Preset::None } else { Preset::Text(text) }, ..self }
    }

    /// Gives it a default that the library has too.
    pub const fn only_with(self, other: &'static str) -> Self {
        Self { depends: Some((other, true)), ..self }
    }

    pub const fn only_without(self, other: &'static str) -> Self {
        Self { depends: Some((other, false)), ..self }
    }

    pub const fn or_number(self, number: f64) -> Self {
        Self { default: Preset::Number(number), ..self }
    }

    pub(crate) const fn with_units(self, units: &'static [(&'static str, f64)]) -> Self {
        Self { units, ..self }
    }

    /// How many parts at the start of a key agree with its name.
    pub fn shared(&self, parts: &[&str]) -> usize {
        self.name
            .split('.')
            .zip(parts)
            .take_while(|(own, part)| own == *part || own.starts_with('*'))
            .count()
    }

    /// The declaration that covers a key, and how many of the key's last parts are places in a list.
    pub fn find(tables: &[Keys], parts: &[&str]) -> Option<(&'static Self, usize)> {
        let covers = |key: &'static Self| {
            let length = key.name.split('.').count();
            let rest = parts.get(length..).filter(|_| key.shared(parts) == length)?;
            let is_index = |part: &&str| part.parse::<usize>().is_ok();
            (key.name.ends_with("**") || rest.iter().all(is_index)).then_some((key, rest.len()))
        };
        tables
            .iter()
            .copied()
            .flatten()
            .filter_map(covers)
            .min_by_key(|(key, depth)| (*depth, key.name.contains('*')))
    }

    /// The value of a number with a unit, as in `150 ug/sqrt(Hz)`. None if the text is not of that form.
    pub(crate) fn in_own_unit(&self, text: &str) -> Option<Result<f64, String>> {
        let (number, unit) = text.trim().split_once(' ').filter(|_| !self.units.is_empty())?;
        let number = number.parse::<f64>().ok().filter(|number| number.is_finite())?;
        let plain = |unit: &str| {
            let unit =
                unit.to_lowercase().replace("sqrt", "√").replace("rt", "√").replace("hr", "h");
            unit.replace(['µ', 'μ'], "u")
                .replace('°', "deg")
                .replace('²', "2")
                .replace([' ', '(', ')', '^'], "")
        };
        unit.trim().starts_with(|letter: char| letter.is_alphabetic() || letter == '°').then(|| {
            let known = self.units.iter().find(|own| plain(own.0) == plain(unit));
            let names: Vec<_> = self.units.iter().map(|own| own.0).collect();
            known
                .map(|own| number * own.1)
                .ok_or_else(|| format!("unknown unit `{unit}`; this takes {}", names.join(", ")))
        })
    }
}
