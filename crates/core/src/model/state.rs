//! The types that can be a state.

use alloc::format;

use super::{Component, Kind};
use crate::math::rotation;

/// A fixed number of `f64`s: an array, an nalgebra vector, or a struct made by [`state!`](crate::state).
///
/// ```
/// use motes_core::State;
/// motes_core::state! { struct Pose { x: Real, heading: Angle } }
/// assert_eq!((Pose::SIZE, Pose { x: 2.0, heading: 0.5 }.component(1)), (2, 0.5));
/// ```
pub trait State: Copy {
    /// How many numbers it has.
    const SIZE: usize;

    /// Builds it from its numbers.
    fn from_components(component: impl Fn(usize) -> f64) -> Self;

    /// One of its numbers.
    fn component(&self, index: usize) -> f64;

    /// The name and kind of one of its numbers. By default `x0`, `x1`, … and real.
    fn describe(index: usize) -> Component {
        Component::new(format!("x{index}"), Kind::Real)
    }
}

impl<const N: usize> State for [f64; N] {
    const SIZE: usize = N;

    #[inline(always)]
    fn from_components(component: impl Fn(usize) -> f64) -> Self {
        let mut state = [0.0; N];
        for index in 0..N {
            state[index] = component(index);
        }
        state
    }

    #[inline(always)]
    fn component(&self, index: usize) -> f64 {
        self[index]
    }
}

impl<const N: usize> State for nalgebra::SVector<f64, N> {
    const SIZE: usize = N;

    #[inline(always)]
    fn from_components(component: impl Fn(usize) -> f64) -> Self {
        Self::from_data(nalgebra::ArrayStorage([<[f64; N]>::from_components(component)]))
    }

    #[inline(always)]
    fn component(&self, index: usize) -> f64 {
        self.data.0[0][index]
    }
}

impl State for f64 {
    const SIZE: usize = 1;

    #[inline(always)]
    fn from_components(component: impl Fn(usize) -> f64) -> Self {
        component(0)
    }

    #[inline(always)]
    fn component(&self, _index: usize) -> f64 {
        *self
    }
}

impl State for nalgebra::UnitQuaternion<f64> {
    const SIZE: usize = 3;

    #[inline(always)]
    fn from_components(component: impl Fn(usize) -> f64) -> Self {
        let [w, x, y, z] = rotation::exp(<[f64; 3]>::from_components(component));
        Self::new_unchecked(nalgebra::Quaternion::new(w, x, y, z))
    }

    #[inline(always)]
    fn component(&self, index: usize) -> f64 {
        rotation::log([self.w, self.i, self.j, self.k])[index]
    }

    fn describe(index: usize) -> Component {
        Component::part_of("attitude", Kind::Rotation, index)
    }
}

impl Component {
    /// One number of a field of a [`state!`](crate::state).
    #[doc(hidden)]
    pub fn part_of(field: &str, kind: Kind, index: usize) -> Self {
        let ending = if kind == Kind::Rotation { super::groups::ROTATION_PARTS[index] } else { "" };
        Self::new(format!("{field}{ending}"), kind)
    }
}

/// Defines a struct of named fields that is a [`State`]. Each field names its [`Kind`]. A `Rotation` is
/// nalgebra's `UnitQuaternion`, and any other an `f64`.
///
/// ```
/// motes_core::state! {
///     /// A robot in the plane, with an unknown wheel size.
///     pub struct Pose { x: Real, y: Real, heading: Angle, wheel_scale: Parameter }
/// }
/// let pose = Pose { x: 1.0, y: 2.0, heading: 0.5, wheel_scale: 1.0 };
/// assert_eq!(motes_core::State::component(&pose, 2), 0.5);
///
/// motes_core::state! { struct Probe { attitude: Rotation, spin: Real } }
/// assert_eq!(<Probe as motes_core::State>::SIZE, 4);
/// assert_eq!(Probe::default().attitude.angle(), 0.0);
/// ```
#[macro_export]
macro_rules! state {
    (@type Rotation) => { $crate::nalgebra::UnitQuaternion<f64> };
    (@type $kind:ident) => { f64 };
    (@size $kind:ident) => { <$crate::state!(@type $kind) as $crate::State>::SIZE };
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        $vis struct $name { $($(#[$field_meta])* pub $field: $crate::state!(@type $kind)),+ }

        impl $crate::State for $name {
            const SIZE: usize = 0 $(+ $crate::state!(@size $kind))+;

            #[inline(always)]
            fn from_components(component: impl Fn(usize) -> f64) -> Self {
                let mut end = 0;
                Self { $($field: {
                    let first = end;
                    end = first + $crate::state!(@size $kind);
                    let _ = end;
                    $crate::State::from_components(#[inline(always)] |part| component(first + part))
                }),+ }
            }

            #[inline(always)]
            fn component(&self, index: usize) -> f64 {
                let mut all = [0.0; <$name as $crate::State>::SIZE];
                let mut end = 0;
                $(for part in 0..$crate::state!(@size $kind) {
                    all[end] = $crate::State::component(&self.$field, part);
                    end += 1;
                })+
                all[index]
            }

            fn describe(index: usize) -> $crate::Component {
                let fields = [$((stringify!($field), $crate::Kind::$kind, $crate::state!(@size $kind))),+];
                let (mut field, mut part) = (0, index);
                while part >= fields[field].2 {
                    part -= fields[field].2;
                    field += 1;
                }
                $crate::Component::part_of(fields[field].0, fields[field].1, part)
            }
        }
    };
}
