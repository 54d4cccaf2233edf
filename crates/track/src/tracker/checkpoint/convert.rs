//! Conversions between the stored types and the live ones. A live type is free to change, and only
//! this file changes with it.

use motes_core::cloud::Estimate;
use motes_core::filter::{
    AnyBelief, Belief, Cusum, Entry, Gaussian, Kept, Memory, Moves, Recovery, Regularisation, Ring,
    Spread, Window,
};
use motes_core::math::columns::Columns;
use motes_core::model::Description;

use super::format1 as stored;
use crate::damage::Inspector;
use crate::tracker::clock::{Clock, Origin};
use crate::tracker::corrections::Corrections;
use crate::tracker::health::{Counts, Episodes, Monitor, Sums, Watch};
use crate::tracker::history::{Event, Kind, Snapshot};
use crate::tracker::online::Arrivals;

/// Converts both ways between two types whose fields still have the same names. A field is moved as
/// it is, or through the function after it.
macro_rules! alike {
    ($name:ident $(<$($generic:ident),+>)? { $($field:ident $(: $through:expr)?),+ }) => {
        alike!(@one $name$(<$($generic),+>)?, stored::$name$(<$($generic),+>)?, [$($($generic),+)?] $($field $($through)?,)+);
        alike!(@one stored::$name$(<$($generic),+>)?, $name$(<$($generic),+>)?, [$($($generic),+)?] $($field $($through)?,)+);
    };
    (@one $from:ty, $to:ty, [$($generic:ident),*] $($field:ident $($through:expr)?,)+) => {
        impl<$($generic),*> From<$from> for $to {
            fn from(other: $from) -> Self {
                Self { $($field: $($through)?(other.$field),)+ }
            }
        }
    };
}

/// Format 1 has no unknown start for a Gaussian; format 2 adds that apart.
impl From<stored::Gaussian> for Gaussian {
    fn from(stored::Gaussian { estimate, time, log_likelihood }: stored::Gaussian) -> Self {
        Self { log_likelihood, ..Self::new(estimate.into(), time) }
    }
}

impl From<stored::Estimate> for Estimate {
    fn from(stored::Estimate { mean, covariance }: stored::Estimate) -> Self {
        Self { mean, covariance, quantiles: Vec::new(), names: Default::default() }
    }
}

fn one<A, B: From<A>>(item: A) -> B {
    item.into()
}

pub(super) fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

fn maybe<A, B: From<A>>(item: Option<A>) -> Option<B> {
    item.map(B::from)
}

fn array<A, B: From<A>, const N: usize>(items: [A; N]) -> [B; N] {
    items.map(B::from)
}

alike!(Spread { mean, variance, widest, path, squares });
alike!(@one Estimate, stored::Estimate, [] mean, covariance,);
alike!(@one Gaussian, stored::Gaussian, [] estimate one, time, log_likelihood,);
alike!(Counts { used, outliers, rejected, skipped, late });
alike!(Sums { count, z, zz, inner, lagged, last, first_expected, e, ee, ez });
alike!(Episodes { count, first });
alike!(Corrections { recent, agreement, agreement_squares, forecast_squares });
alike!(Watch {
    counts: one,
    channels: array,
    early: array,
    suspicion: one,
    since,
    lost,
    losses: one,
    outliers: one,
    impossible: one,
    collapses: one,
    collapsed_wildly
});
alike!(Monitor { sensors: each, recoveries: one, corrections: one });
alike!(Arrivals<Input> { stamp, covered, control, late });

impl<I, O> From<Snapshot<I, O>> for stored::Snapshot<I, O> {
    fn from(Snapshot { belief, clock }: Snapshot<I, O>) -> Self {
        let Clock { span, control, interval, travel, monitor, .. } = clock;
        let clock = stored::Clock { span, control, interval, travel, monitor: monitor.into() };
        Self { belief: belief.into(), clock }
    }
}

impl<I, O> stored::Snapshot<I, O> {
    /// Format 1 knows nothing of the checks on the data, so they start afresh.
    pub(super) fn revive(self, description: &Description) -> Snapshot<I, O> {
        let stored::Clock { span, control, interval, travel, monitor } = self.clock;
        let inspector = Inspector::new(description);

        let clock = Clock {
            span,
            control,
            interval,
            travel,
            monitor: monitor.into(),
            inspector,
            reckoning: Default::default(),
            backlog: Default::default(),
        };
        Snapshot { belief: self.belief.into(), clock }
    }
}

impl<I, O> From<Event<I, O>> for stored::Event<I, O> {
    fn from(Event { time, kind, control, reading, .. }: Event<I, O>) -> Self {
        Self { time, kind: kind.into(), control, reading }
    }
}

impl<I, O> From<stored::Event<I, O>> for Event<I, O> {
    fn from(stored::Event { time, kind, control, reading }: stored::Event<I, O>) -> Self {
        Self { time, kind: kind.into(), control, reading, origin: Origin::default() }
    }
}

/// As `alike`, for enums whose variants still have the same names.
macro_rules! same_variants {
    ($name:ident { $($variant:ident { $($field:ident),* }),+ }) => {
        impl From<$name> for stored::$name {
            fn from(other: $name) -> Self {
                match other { $($name::$variant { $($field),* } => Self::$variant { $($field),* },)+ }
            }
        }

        impl From<stored::$name> for $name {
            fn from(other: stored::$name) -> Self {
                match other { $(stored::$name::$variant { $($field),* } => Self::$variant { $($field),* },)+ }
            }
        }
    };
}

same_variants!(Kind { Wait {}, Control { until }, Read { sensor } });
same_variants!(Entry { Start { slot }, Move { slot, dt, time, share }, Read { slot, time, power } });

impl<I, O> From<AnyBelief<I, O>> for stored::Belief<I, O> {
    fn from(belief: AnyBelief<I, O>) -> Self {
        Self { particles: maybe(belief.particles), gaussian: maybe(belief.gaussian) }
    }
}

impl<I, O> From<stored::Belief<I, O>> for AnyBelief<I, O> {
    fn from(belief: stored::Belief<I, O>) -> Self {
        Self { particles: maybe(belief.particles), gaussian: maybe(belief.gaussian) }
    }
}

impl<I, O> From<Memory<I, O>> for stored::Particles<I, O> {
    fn from(Memory { belief, kept }: Memory<I, O>) -> Self {
        let window = belief.moves.window;
        Self {
            progress: stored::Totals {
                time: belief.time,
                changes: belief.changes,
                log_likelihood: belief.log_likelihood,
                move_scale: belief.moves.scale,
                suspicion: belief.recovery.suspicion.0,
                located: belief.recovery.located,
            },
            cloud: belief.cloud.into(),
            window: stored::Window {
                entries: window.entries.into_iter().map(maybe).collect(),
                inputs: kept.inputs,
                observations: kept.observations,
                next_move: window.moves.next,
                next_read: window.reads.next,
                draws: window.draws,
                anchor: window.anchor.as_flattened().into(),
                noise: window.noise.as_flattened().into(),
            },
            spreads: each(belief.regularisation.spreads),
        }
    }
}

impl<I, O> From<stored::Particles<I, O>> for Memory<I, O> {
    fn from(
        stored::Particles { progress, cloud, window, spreads }: stored::Particles<I, O>,
    ) -> Self {
        let moves = Moves {
            window: Window {
                entries: window.entries.into_iter().map(maybe).collect(),
                moves: Ring { slots: window.inputs.len(), next: window.next_move },
                reads: Ring { slots: window.observations.len(), next: window.next_read },
                draws: window.draws,
                anchor: Columns::from_values(&window.anchor),
                noise: Columns::from_values(&window.noise),
            },
            scale: progress.move_scale,
        };
        let belief = Belief {
            rates: [0.0; 2],
            time: progress.time,
            changes: progress.changes,
            log_likelihood: progress.log_likelihood,
            cloud: cloud.into(),
            fallback: motes_core::filter::Fallback::with_room(Columns::default()),
            map: Default::default(),
            moves,
            regularisation: Regularisation { spreads: each(spreads) },
            recovery: Recovery {
                suspicion: Cusum(progress.suspicion),
                located: progress.located,
                ..Recovery::default()
            },
        };
        Self {
            belief,
            kept: Kept {
                views: vec![Default::default(); window.observations.len()],
                inputs: window.inputs,
                observations: window.observations,
            },
        }
    }
}
