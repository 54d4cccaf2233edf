//! What names and assignments mean.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use motes_core::error::{Error, Result};
use motes_core::model::Kind;
use motes_core::suggest::hint;

use super::arrays::Array;
use super::calls::Named;
use super::compiler::{Field, Part, Scope};
use super::graph::{CLOCK, COMPOSED, FIRST_COMPOSED, Id, Node};
use super::parser::{Local, Parser};
use crate::keys::{self, Preset, Shape};

/// The most columns that a motion may read, and a sensor.
const MAX_FIELDS: [usize; 2] = [64, 256];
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
        if let (Scope::Catalogue(..), Some(index)) =
            (self.scope, COMPOSED.iter().position(|known| *known == name))
        {
            return Ok(self.compiler.graph.node(Node::Input(FIRST_COMPOSED + index)));
        }
        if let Some(stand_in) = self.compiler.stand_ins.iter().find(|own| own.0 == name) {
            return Ok(stand_in.1);
        }
        if let Some(members) = self.catalogue_vector(name) {
            let member = |member: &String| match member.strip_prefix('$') {
                Some(setting) => self.setting(setting, span.clone()),
                None => self.look_up(member, span.clone()),
            };
            let items = members.iter().map(member).collect::<Result<_>>()?;
            return Ok(self.compiler.graph.hold_array(Array::vector(items)));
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
        let is_listed = !name.contains('.')
            && parameters.has(name)
            && !parameters.has(&format!("{name}.each_track"));
        if let Some((places, shape)) =
            self.compiler.group(name).filter(|_| is_listed || !is_parameter)
        {
            // This counts the parameter as used.
            parameters
                .section(name)
                .settings()
                .map(|own| own.1.key.clone())
                .chain([parameters.key(name)])
                .for_each(|key| _ = parameters.root().text(&key));
            let items = self.compiler.values[places].iter().copied().collect::<Option<_>>();
            let items = items.ok_or_else(|| {
                self.error(span, format!("`{name}` is used before it has a value"))
            })?;
            return Ok(self.compiler.graph.hold_array(Array { shape: shape.into(), items }));
        }
        if is_listed {
            return self.known_parameter(name, span);
        }
        if let (Some((time, _)), "t") = (&self.compiler.stage, name) {
            return Ok(*time);
        }
        if let Some(index) = self.clock().iter().position(|known| *known == name) {
            return Ok(self.compiler.graph.node(Node::Input(index)));
        }
        let has_rows = !is_parameter && self.compiler.part != Part::Initial;
        let is_field = self.observed.contains(&name)
            || self.compiler.fields.iter().any(|field| field.name == name);
        if name == "infinity" && !is_field {
            return Ok(self.compiler.graph.constant(f64::INFINITY));
        }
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

    fn catalogue_vector(&self, name: &str) -> Option<Vec<String>> {
        let vectors = self
            .compiler
            .catalogue_vectors
            .iter()
            .filter(|_| matches!(self.scope, Scope::Catalogue(..)));
        vectors.into_iter().find(|own| own.0 == name).map(|own| own.1.clone())
    }

    fn known_parameter(&mut self, name: &str, span: Range<usize>) -> Result<Id> {
        if let Some((_, id)) = self.compiler.parameters.iter().find(|parameter| parameter.0 == name)
        {
            return id.ok_or_else(|| self.error(span, format!("`{name}` is defined by itself")));
        }
        let index = self.compiler.parameters.len();
        self.compiler.parameters.push((name.into(), None));
        let id = self.compiler.value_of(
            &self.compiler.definition.section("parameters"),
            name,
            Scope::Parameter,
        )?;
        self.compiler.parameters[index].1 = Some(id);
        Ok(id)
    }

    pub(super) fn field(&mut self, name: &str, span: Range<usize>) -> Result<(usize, Id)> {
        let count = self.compiler.fields.len();
        let index =
            self.compiler.fields.iter().position(|field| field.name == name).unwrap_or(count);
        let most = MAX_FIELDS[usize::from(self.compiler.part != Part::Motion)];
        if index == most {
            return Err(self.error(span, format!("equations may read at most {most} columns")));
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
            (None, _) if section.has(&format!("{name}.0")) => {
                self.compiler.value_of(section, name, Scope::User)?
            }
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
        if let Some(members) = self.catalogue_vector(name) {
            let items = self.unpack(id, members.len())?;
            return members.iter().zip(items).try_for_each(|(member, id)| {
                self.compiler
                    .set_state(member, id)
                    .map_err(|message| self.error(span.clone(), message))
            });
        }
        let state = self
            .compiler
            .group(name)
            .map(|group| group.0.start)
            .filter(|&index| self.compiler.components[index].kind() != Kind::Parameter)
            .or(self.compiler.rotation_state(name));
        let reserved = name == "pi" || self.clock().contains(&name);
        match (state, self.compiler.part) {
            (Some(_), _) if self.compiler.stage.is_some() => {
                return Err(self.error(
                    span,
                    format!("in `rates`, write `{name}' = …` for how fast `{name}` changes"),
                ));
            }
            _ if self.compiler.definition.section("parameters").has(name) && own => {
                return Err(
                    self.error(span, format!("`{name}` already has a meaning, and cannot be set"))
                );
            }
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

    pub(super) fn assign_rate(&mut self, (name, span): Named, id: Id) -> Result<()> {
        let is_state = self.compiler.group(name).is_some_and(|group| {
            !matches!(
                self.compiler.components[group.0.start].kind(),
                Kind::Parameter | Kind::Discrete
            )
        });
        let parts = self.shaped(&span, self.compiler.fitted(name, id))?;
        match &mut self.compiler.stage {
            Some((_, rates)) if is_state => {
                parts.into_iter().for_each(|(index, id)| rates[index] = id)
            }
            Some(_) => return Err(self.error(
                span,
                format!(
                    "`{name}` is not a real state or an angle, with a first value under `initial`"
                ),
            )),
            None => {
                return Err(self.error(span, "a rate of change goes under the motion's `rates`"));
            }
        }
        Ok(())
    }

    /// A catalogue model's own intermediate values must not land in a user's state of the same name.
    fn moves(&self, name: &str) -> bool {
        self.compiler.catalogue_states.iter().any(|state| state == name)
    }
}
