//! What names and assignments mean.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use motes_core::error::{Error, Result};
use motes_core::model::Kind;
use motes_core::suggest::hint;

use super::compiler::{Field, Part, Scope};
use super::graph::{CLOCK, Id, Node};
use super::parser::{Local, Parser};
use crate::keys::{self, Preset, Shape};

/// The most columns that one motion or sensor may read.
const MAX_FIELDS: usize = 64;
const MAX_LOCALS: usize = 4096;

impl<'t> Parser<'_, '_, 't> {
    fn clock(&self) -> &'static [&'static str] {
        match (self.scope, self.compiler.part) {
            (Scope::Parameter, _) | (_, Part::Initial | Part::Column) => &[],
            (_, Part::Motion) => &CLOCK,
            _ => &CLOCK[..1],
        }
    }

    fn known_names(&self) -> Vec<String> {
        let locals = self.locals.iter().map(|local| local.name);
        let components = self.compiler.components.iter().map(|component| component.group());
        let parameters = self.compiler.definition.section("parameters").names();
        components
            .chain(parameters)
            .chain(locals)
            .chain(self.clock().iter().copied())
            .chain(["pi"])
            .map(String::from)
            .collect()
    }

    fn is_spatial(&self, name: &str) -> bool {
        self.locals.iter().any(|local| local.name == name && !self.is_number(local.id))
            || self.compiler.rotation_state(name).is_some()
    }

    pub(super) fn look_up(&mut self, name: &str, span: Range<usize>) -> Result<Id> {
        if let Scope::Formula(bindings) = self.scope
            && let Some(binding) = bindings.iter().find(|binding| binding.0 == name)
        {
            return Ok(binding.1);
        }
        if let Some(local) = self.locals.iter_mut().find(|local| local.name == name) {
            local.read = true;
            return Ok(local.id);
        }
        if let Some(first) =
            self.compiler.rotation_state(name).filter(|_| !matches!(self.scope, Scope::Parameter))
        {
            let unset = format!("`{name}` is used before it has a value");
            return self.compiler.rotation_at(first).ok_or_else(|| self.error(span, unset));
        }
        if let Some((whole, part)) = name.rsplit_once('.').filter(|pair| self.is_spatial(pair.0)) {
            let id = self.look_up(whole, span.clone())?;
            let message = format!(
                "`{whole}` has no `{part}`: a vector has `x`, `y` and `z`, and a rotation `w` as well"
            );
            return self.part_of(id, part).ok_or_else(|| self.error(span, message));
        }
        if name == "pi" {
            return Ok(self.compiler.graph.constant(core::f64::consts::PI));
        }
        let (parameters, is_parameter) = (
            self.compiler.definition.section("parameters"),
            matches!(self.scope, Scope::Parameter),
        );
        let parameter = parameters.text(name);
        if let Some(index) =
            self.compiler.component(name).filter(|_| parameter.is_some() || !is_parameter)
        {
            return self.compiler.values[index].ok_or_else(|| {
                self.error(span, format!("`{name}` is used before it has a value"))
            });
        }
        if let Some(text) = parameter {
            return self.known_parameter(name, &parameters.key(name), text, span);
        }
        if let Some(index) = self.clock().iter().position(|known| *known == name) {
            return Ok(self.compiler.graph.node(Node::Input(index)));
        }
        let has_rows = !is_parameter && self.compiler.part != Part::Initial;
        let is_field = self.observed.contains(&name)
            || self.compiler.fields.iter().any(|field| field.name == name);
        match name.strip_prefix("row.") {
            Some(column) if has_rows => self.field(column, span).map(|field| field.1),
            None if has_rows
                && name != "dt"
                && (self.compiler.open || is_field || name.starts_with("landmark.")) =>
            {
                self.field(name, span).map(|field| field.1)
            }
            _ => {
                let hint = match name {
                    "dt" => "; only the motion has a time step".into(),
                    _ => hint(name, self.known_names().iter().map(String::as_str)),
                };
                Err(self.error(span, format!("unknown name `{name}`{hint}")))
            }
        }
    }

    fn known_parameter(
        &mut self,
        name: &str,
        key: &str,
        text: &str,
        span: Range<usize>,
    ) -> Result<Id> {
        if let Some((_, id)) = self.compiler.parameters.iter().find(|parameter| parameter.0 == name)
        {
            return id.ok_or_else(|| self.error(span, format!("`{name}` is defined by itself")));
        }
        let index = self.compiler.parameters.len();
        self.compiler.parameters.push((name.into(), None));
        let id = self.compiler.expression(key, text, Scope::Parameter)?;
        self.compiler.parameters[index].1 = Some(id);
        Ok(id)
    }

    pub(super) fn field(&mut self, name: &str, span: Range<usize>) -> Result<(usize, Id)> {
        let count = self.compiler.fields.len();
        let index =
            self.compiler.fields.iter().position(|field| field.name == name).unwrap_or(count);
        if index == MAX_FIELDS {
            return Err(
                self.error(span, format!("equations may read at most {MAX_FIELDS} columns"))
            );
        }
        if index == count {
            let own = matches!(self.scope, Scope::User);
            let alternatives = if own { self.known_names() } else { Vec::new() };
            self.compiler.fields.push(Field {
                name: name.into(),
                key: self.key.into(),
                span: own.then_some(span),
                alternatives,
                quantity: None,
            });
        }
        Ok((index, self.compiler.graph.node(Node::Input(CLOCK.len() + index))))
    }

    pub(super) fn setting(&mut self, name: &str, span: Range<usize>) -> Result<Id> {
        let Scope::Catalogue(section, entry) = self.scope else {
            return Err(self.error(span, "unknown setting"));
        };
        let key = section.key(name);
        let declared = entry.setting(name);
        let default = declared
            .and_then(|key| if let Preset::Text(text) = key.default { Some(text) } else { None });
        let id = match (section.text(name), default) {
            (Some(text), _) => match declared.and_then(|key| key.in_own_unit(text)) {
                Some(value) => self
                    .compiler
                    .graph
                    .constant(value.map_err(|message| Error::model(&key, None, message))?),
                None => self.compiler.expression(&key, text, Scope::User)?,
            },
            (None, Some(default)) => match default.strip_prefix('$') {
                Some(other) => return self.setting(other, span),
                None => return self.compiler.expression(self.key, default, self.scope),
            },
            (None, None) => {
                return Err(section.error("model", format!("`{}` needs `{name}`", entry.name)));
            }
        };
        let range = declared.and_then(|key| {
            if let Shape::Expression(range) = key.shape { Some(range) } else { None }
        });
        match range.zip(self.compiler.graph.value(id)) {
            Some((keys::Range::NOT_NEGATIVE, value)) if value < 0.0 => {
                let message = "noise is a standard deviation, and cannot be negative";
                return Err(Error::model(&key, None, message));
            }
            Some((keys::Range::HALF_TURN, value)) if value.abs() > core::f64::consts::PI => {
                let message = format!("`{name}` is in radians; for degrees, write \"{value} deg\"");
                return Err(Error::model(&key, None, message));
            }
            Some((keys::Range::POSITIVE, value)) if value <= 0.0 => {
                return Err(Error::model(&key, None, format!("`{name}` must be above 0")));
            }
            _ => {}
        }
        self.blame = Some(key);
        Ok(id)
    }

    pub(super) fn assign(&mut self, name: &'t str, span: Range<usize>, id: Id) -> Result<()> {
        let own = matches!(self.scope, Scope::User);
        if self.compiler.graph.value(id).is_some_and(f64::is_nan) {
            return Err(self.error(span, format!("`{name}` works out as NaN")));
        }
        let state = self
            .compiler
            .component(name)
            .filter(|&index| self.compiler.components[index].kind() != Kind::Parameter)
            .or(self.compiler.rotation_state(name));
        let reserved = name == "pi"
            || self.clock().contains(&name)
            || self.compiler.definition.section("parameters").has(name);
        match (state, self.compiler.part) {
            (Some(_), Part::Sensor) if own => {
                return Err(self.error(
                    span,
                    format!(
                        "a sensor cannot change the state `{name}`; it observes with `column ~ …`"
                    ),
                ));
            }
            (Some(_), Part::Initial | Part::Motion | Part::Locate) if own || self.moves(name) => {
                self.compiler.set_state(name, id).map_err(|message| self.error(span, message))?
            }
            _ if own && reserved => {
                return Err(
                    self.error(span, format!("`{name}` already has a meaning, and cannot be set"))
                );
            }
            _ if self.locals.len() >= MAX_LOCALS => {
                return Err(
                    self.error(span, format!("equations may name at most {MAX_LOCALS} values"))
                );
            }
            _ => match self.locals.iter_mut().find(|local| local.name == name) {
                Some(local) => local.id = id,
                None => self.locals.push(Local { name, id, span, read: false }),
            },
        }
        Ok(())
    }

    /// A catalogue model's own intermediate values must not land in a user's state of the same name.
    fn moves(&self, name: &str) -> bool {
        self.compiler.catalogue_states.iter().any(|state| state == name)
    }
}
