//! The layout of a message, whichever format described it.

use std::collections::HashMap;
use std::sync::Arc;

/// Limits that keep a hostile definition from costing more than a moment.
const DEEPEST: usize = 32;
const MOST_FIELDS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Scalar {
    /// Each of the two integers holds its size in bytes.
    Signed(usize),
    Unsigned(usize),
    Single,
    Double,
}

impl Scalar {
    pub(super) fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) => size,
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// By its name in a ROS definition, in IDL or in ULog.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name.strip_suffix("_t").unwrap_or(name) {
            "bool" | "boolean" | "uint8" | "char" | "octet" => Self::Unsigned(1),
            "int8" => Self::Signed(1),
            "uint16" | "unsigned short" | "wchar" => Self::Unsigned(2),
            "int16" | "short" => Self::Signed(2),
            "uint32" | "unsigned long" => Self::Unsigned(4),
            "int32" | "long" => Self::Signed(4),
            "uint64" | "unsigned long long" => Self::Unsigned(8),
            "int64" | "long long" => Self::Signed(8),
            "float32" | "float" => Self::Single,
            "float64" | "double" => Self::Double,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Number(Scalar),
    /// Text of a fixed length, or with its length before it. So too for a list.
    Text(Option<usize>),
    WideText,
    List(Arc<Shape>, Option<usize>),
    Record(Arc<[(String, Shape)]>),
}

/// How a message's fields are packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Packing {
    /// ROS 1: little-endian, with no padding.
    Ros1,
    /// ROS 2: the OMG's Common Data Representation, aligned and in either byte order.
    Cdr,
    /// As ROS 1, but the time is the format's own, and no recorder's.
    Plain,
}

/// One field as a definition has it, before its type is looked up.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: String,
    pub(super) kind: String,
    /// For each level of list, from the outermost: its length if that is fixed.
    pub(super) lists: Vec<Option<usize>>,
}

/// The definitions of some types by name.
#[derive(Default)]
pub(super) struct Library {
    pub(super) types: HashMap<String, Vec<Member>>,
}

impl Library {
    pub(super) fn shape(&self, name: &str, packing: Packing) -> Result<Shape, String> {
        self.record(name, packing, 0, &mut MOST_FIELDS.clone())
    }

    fn record(
        &self,
        name: &str,
        packing: Packing,
        depth: usize,
        budget: &mut usize,
    ) -> Result<Shape, String> {
        let members =
            self.types.get(name).ok_or_else(|| format!("the type `{name}` is not defined"))?;
        *budget = (budget.checked_sub(members.len() + 1).filter(|_| depth < DEEPEST))
            .ok_or_else(|| format!("the type `{name}` holds itself, or has too many fields"))?;
        let mut fields = Vec::new();
        for Member { name, kind, lists } in members {
            let (item, lists) = match (kind.as_str(), Scalar::named(kind), &lists[..]) {
                ("char", _, &[length]) if packing == Packing::Plain => {
                    (Shape::Text(length), &[][..])
                }
                ("string", ..) => (Shape::Text(None), &lists[..]),
                ("wstring", ..) if packing == Packing::Cdr => (Shape::WideText, &lists[..]),
                ("byte", ..) if packing == Packing::Ros1 => {
                    (Shape::Number(Scalar::Signed(1)), &lists[..])
                }
                ("byte", ..) => (Shape::Number(Scalar::Unsigned(1)), &lists[..]),
                (_, Some(scalar), _) => (Shape::Number(scalar), &lists[..]),
                _ => (self.record(kind, packing, depth + 1, budget)?, &lists[..]),
            };
            if lists.len() > 4 {
                return Err(format!("the lists of `{name}` are nested too deeply"));
            }
            let shape = lists.iter().rfold(item, |item, &length| Shape::List(item.into(), length));
            fields.push((name.clone(), shape));
        }
        // CDR has no empty structure, so ROS 2 gives one a byte.
        if fields.is_empty() && packing == Packing::Cdr {
            fields.push(("_padding".into(), Shape::Number(Scalar::Unsigned(1))));
        }
        Ok(Shape::Record(fields.into()))
    }
}

impl Shape {
    /// A record of numbers with these names.
    pub(super) fn of_numbers(names: &[&str]) -> Self {
        Self::Record(
            names.iter().map(|&name| (name.into(), Self::Number(Scalar::Double))).collect(),
        )
    }

    /// A record's field, and its position.
    pub(super) fn field(&self, name: &str) -> Option<(usize, &Self)> {
        let Self::Record(fields) = self else { return None };
        fields.iter().position(|field| field.0 == name).map(|index| (index, &fields[index].1))
    }
}
