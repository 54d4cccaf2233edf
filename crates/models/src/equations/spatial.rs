//! What vectors and rotations mean in the language: their functions, operators, parts and states.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use motes_core::error::Result;
use motes_core::model::groups;

use super::compiler::Compiler;
use super::graph::Id;
use super::operation::Operation::{Add, Less, Multiply, Select};
use super::parser::Parser;
use super::rotations;
use super::rotations::Value;
use super::rotations::Value::{Number, Rotation, Vector};

/// Each function, and how it is written.
pub(super) const SPATIAL_FUNCTIONS: &[(&str, &str)] = &[
    ("vector", "x, y, z"),
    ("dot", "vector, vector"),
    ("cross", "vector, vector"),
    ("norm", "vector"),
    ("rotation", "vector"),
    ("rotation_vector", "rotation"),
    ("quaternion", "w, x, y, z"),
    ("euler", "roll, pitch, yaw"),
    ("align", "vector, vector"),
    ("compose", "rotation, rotation"),
    ("inverse", "rotation"),
    ("rotate", "rotation, vector"),
];

impl Value {
    pub(super) fn name(self) -> &'static str {
        match self {
            Number(_) => "a number",
            Vector(_) => "a vector",
            Rotation(_) => "a rotation",
        }
    }
}

impl Compiler<'_> {
    /// The first component of the rotation state with this name.
    pub(super) fn rotation_state(&self, name: &str) -> Option<usize> {
        groups::rotations(self.components).find(|&first| self.components[first].group() == name)
    }

    fn rotation_vector(&self, first: usize) -> Option<rotations::Vector> {
        Some([self.values[first]?, self.values[first + 1]?, self.values[first + 2]?])
    }

    /// Its value so far, if it has one.
    pub(super) fn rotation_at(&mut self, first: usize) -> Option<Id> {
        let vector = self.rotation_vector(first)?;
        let known = self.rotations.iter().find(|pair| pair.0 == vector).map(|pair| pair.1);
        let rotation = known.unwrap_or_else(|| self.graph.stored(vector, vector));
        self.rotations.extend(known.is_none().then_some((vector, rotation)));
        Some(self.graph.hold(Rotation(rotation)))
    }

    /// Gives a state a value, or says what shape that should have had.
    pub(super) fn set_state(
        &mut self,
        name: &str,
        id: Id,
    ) -> core::result::Result<(), alloc::string::String> {
        match (self.rotation_state(name), self.component(name), self.graph.shape(id)) {
            (Some(first), _, Rotation(rotation)) => {
                let vector = self.graph.logarithm(rotation);
                self.rotations.push((vector, rotation));
                self.values[first..][..3].copy_from_slice(&vector.map(Some));
            }
            (Some(_), _, other) => {
                return Err(format!(
                    "`{name}` is a rotation, such as `euler(roll, pitch, yaw)`, and this is {}",
                    other.name()
                ));
            }
            (None, index, Number(id)) => {
                index.into_iter().for_each(|index| self.values[index] = Some(id))
            }
            (None, _, Vector(_)) => {
                return Err(format!(
                    "`{name}` is one number; three states take a vector as in `x, y, z = …`"
                ));
            }
            (None, _, Rotation(_)) => {
                return Err(format!(
                    "`{name}` is one number; to make it a rotation, set `states.{name} = \"rotation\"`"
                ));
            }
        }
        Ok(())
    }

    /// Each component's value now, but for a rotation its tangent.
    pub(super) fn tangents(&self) -> Vec<Id> {
        let mut tangents = self.state();
        for first in groups::rotations(self.components) {
            let own =
                self.rotations.iter().find(|pair| Some(pair.0) == self.rotation_vector(first));
            own.into_iter()
                .for_each(|pair| tangents[first..][..3].copy_from_slice(&pair.1.tangent));
        }
        tangents
    }

    /// The shortest turn from the direction of `a` to that of `b`.
    fn align(&mut self, a: rotations::Vector, b: rotations::Vector) -> rotations::Rotation {
        let graph = &mut self.graph;
        let lengths = [a, b].map(|vector| graph.norm(&vector));
        let (product, dot) = (graph.binary(Multiply, lengths[0], lengths[1]), graph.dot(&a, &b));
        let (w, least) = (graph.binary(Add, product, dot), graph.with(Multiply, product, 1e-12));
        let is_opposite = graph.binary(Less, w, least);
        // Between opposite directions any axis across them will do.
        let oblique = [0.6, 0.48, 0.64].map(|part| graph.constant(part));
        let other =
            [0, 1, 2].map(|part| graph.apply(Select, [is_opposite, oblique[part], b[part]]));
        let [x, y, z] = graph.cross(a, other);
        graph.normalised([w, x, y, z])
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn is_number(&self, id: Id) -> bool {
        matches!(self.compiler.graph.shape(id), Number(_))
    }

    pub(super) fn number(&self, id: Id) -> Result<Id> {
        if self.is_number(id) { Ok(id) } else { Err(self.misshapen("a number", id)) }
    }

    fn misshapen(&self, wanted: &str, id: Id) -> motes_core::error::Error {
        self.error(
            self.last_span(),
            format!("expected {wanted} here, not {}", self.compiler.graph.shape(id).name()),
        )
    }

    /// The numbers in a value, for this many names.
    pub(super) fn unpack(&self, id: Id, count: usize) -> Result<Vec<Id>> {
        match (self.compiler.graph.shape(id), count) {
            (Vector(parts), 3) => Ok(parts.into()),
            (Rotation(rotation), 4) => Ok(rotation.parts.into()),
            _ => Err(self
                .misshapen("a vector for 3 names, a rotation for 4, or `euler_multinomial`", id)),
        }
    }

    /// One number of a vector or of a rotation's quaternion.
    pub(super) fn part_of(&self, id: Id, part: &str) -> Option<Id> {
        let place = ["w", "x", "y", "z"].iter().position(|own| *own == part)?;
        match self.compiler.graph.shape(id) {
            Vector(parts) => Some(parts[place.checked_sub(1)?]),
            Rotation(rotation) => Some(rotation.parts[place]),
            Number(_) => None,
        }
    }

    /// The arguments for each part in turn, if some of them are vectors.
    pub(super) fn by_parts(&self, arguments: &[Id]) -> Result<Option<[Vec<Id>; 3]>> {
        if arguments.iter().all(|&id| self.is_number(id)) {
            return Ok(None);
        }
        let mut lists = [Vec::new(), Vec::new(), Vec::new()];
        for &id in arguments {
            let parts = match self.compiler.graph.shape(id) {
                Number(id) => [id; 3],
                Vector(parts) => parts,
                Rotation(_) => return Err(self.misshapen("a number or a vector", id)),
            };
            lists.iter_mut().zip(parts).for_each(|(list, part)| list.push(part));
        }
        Ok(Some(lists))
    }

    /// Does to each part of a vector what is done to a number. None if all the arguments are numbers.
    pub(super) fn each_part(
        &mut self,
        arguments: &[Id],
        work: &dyn Fn(&mut Self, Vec<Id>) -> Result<Id>,
    ) -> Result<Option<Id>> {
        let Some([x, y, z]) = self.by_parts(arguments)? else { return Ok(None) };
        let parts = [work(self, x)?, work(self, y)?, work(self, z)?];
        Ok(Some(self.compiler.graph.hold(Vector(parts))))
    }

    /// A rotation times a rotation or a vector.
    pub(super) fn turn(&mut self, a: Id, b: Id) -> Option<Id> {
        let graph = &mut self.compiler.graph;
        let value = match (graph.shape(a), graph.shape(b)) {
            (Rotation(a), Rotation(b)) => Rotation(graph.compose(a, b)),
            (Rotation(a), Vector(b)) => Vector(graph.rotate(a, b)),
            _ => return None,
        };
        Some(graph.hold(value))
    }

    pub(super) fn call_spatial(
        &mut self,
        (name, form): (&str, &str),
        span: Range<usize>,
        arguments: &[Id],
    ) -> Result<Id> {
        let graph = &mut self.compiler.graph;
        let shapes: Vec<_> = arguments.iter().map(|&id| graph.shape(id)).collect();
        let value = match (name, &shapes[..]) {
            ("vector", &[Number(x), Number(y), Number(z)]) => Vector([x, y, z]),
            ("dot", [Vector(a), Vector(b)]) => Number(graph.dot(a, b)),
            ("cross", &[Vector(a), Vector(b)]) => Vector(graph.cross(a, b)),
            ("norm", [Vector(a)]) => Number(graph.norm(a)),
            ("rotation", &[Vector(a)]) => Rotation(graph.exponential(a)),
            ("rotation_vector", &[Rotation(a)]) => Vector(graph.logarithm(a)),
            ("quaternion", &[Number(w), Number(x), Number(y), Number(z)]) => {
                Rotation(graph.normalised([w, x, y, z]))
            }
            ("euler", &[Number(roll), Number(pitch), Number(yaw)]) => {
                let zero = graph.constant(0.0);
                let turns = [[roll, zero, zero], [zero, pitch, zero], [zero, zero, yaw]];
                let [roll, pitch, yaw] = turns.map(|turn| graph.exponential(turn));
                let tilt = graph.compose(pitch, roll);
                Rotation(graph.compose(yaw, tilt))
            }
            ("align", &[Vector(a), Vector(b)]) => Rotation(self.compiler.align(a, b)),
            ("compose", &[Rotation(a), Rotation(b)]) => Rotation(graph.compose(a, b)),
            ("inverse", &[Rotation(a)]) => Rotation(graph.inverse(a)),
            ("rotate", &[Rotation(a), Vector(b)]) => Vector(graph.rotate(a, b)),
            _ => return Err(self.error(span, format!("write it as `{name}({form})`"))),
        };
        Ok(self.compiler.graph.hold(value))
    }
}
