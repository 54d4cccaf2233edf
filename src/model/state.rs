//! The types that can be a state.

use alloc::format;

use super::{Component, Kind};

/// A fixed number of `f64`s: an array, an nalgebra vector, or a struct made by [`state!`](crate::state).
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

/// Defines a struct of named `f64` fields that is a [`State`]. Each field names its [`Kind`].
///
/// ```
/// motes::state! {
///     /// A robot in the plane, with an unknown wheel size.
///     pub struct Pose { x: Real, y: Real, heading: Angle, wheel_scale: Parameter }
/// }
/// let pose = Pose { x: 1.0, y: 2.0, heading: 0.5, wheel_scale: 1.0 };
/// assert_eq!(motes::State::component(&pose, 2), 0.5);
/// ```
#[macro_export]
macro_rules! state {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $kind:ident),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        $vis struct $name { $($(#[$field_meta])* pub $field: f64),+ }

        impl $crate::State for $name {
            const SIZE: usize = [$(stringify!($field)),+].len();

            #[inline(always)]
            fn from_components(component: impl Fn(usize) -> f64) -> Self {
                let [$($field),+] = <[f64; <$name as $crate::State>::SIZE] as $crate::State>::from_components(component);
                Self { $($field),+ }
            }

            #[inline(always)]
            fn component(&self, index: usize) -> f64 {
                [$(self.$field),+][index]
            }

            fn describe(index: usize) -> $crate::Component {
                let (name, kind) = [$((stringify!($field), $crate::Kind::$kind)),+][index];
                $crate::Component::new(name, kind)
            }
        }
    };
}
