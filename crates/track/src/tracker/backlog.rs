//! Holds a wheeled robot's steps back until a reading needs the filter to have taken them.
//!
//! Odometry comes far more often than readings do. The steps in between are composed, and the filter takes them as one. Until
//! then, an estimate is the filter's last mean and covariance, carried through those steps.

use alloc::boxed::Box;

use motes_core::cloud::Estimate;
use motes_core::error::Result;
use motes_core::filter::{Estimator, Stepper, is_narrow};
use motes_core::model::{Composition, Description, Kind, Model, Step};

/// Slopes carry a mean and covariance well while the heading is known to these radians. Past that, sigma points do.
const NARROW: f64 = 0.3;

/// What a step asks of the filter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Demand {
    Nothing,
    /// A reading ends it.
    Reading,
    /// It has to be taken by itself, since its control is doubted or a scan is swept during it.
    Itself,
}

struct Moments {
    /// By sigma points, and by slopes.
    steppers: [Stepper; 2],
    /// The filter's own estimate, while `is_known`; and that after the backlog.
    own: Estimate,
    is_known: bool,
    present: Estimate,
}

/// The room that a backlog needs.
pub(super) struct Composer<Input> {
    control: Input,
    /// None if steps are not to be held back.
    moments: Option<Box<Moments>>,
}

impl<Input: Clone> Composer<Input> {
    /// A mapper reckons each step for itself, and a tracker without `std` could not show its particles after a backlog.
    pub(super) fn new<M: Model<Input = Input>>(
        estimator: &mut Estimator<M>,
        description: &Description,
        control: &Input,
        has_mapper: bool,
    ) -> Self {
        let mut composer = Self { control: control.clone(), moments: None };
        let suits = match estimator {
            Estimator::Particle(filter) => !filter.keeps_controls(),
            Estimator::Kalman(_) => true,
            Estimator::Recorder(..) => false,
        };
        let has_legs = estimator.model().offers().leg(&Step::new(0.0, 1.0, control)).is_some();
        if cfg!(feature = "std")
            && suits
            && has_legs
            && !has_mapper
            && !description.maps
            && !description.has(Kind::Discrete)
            && let (Ok(by_points), Ok(mut by_slopes)) =
                (Stepper::new(description), Stepper::new(description))
            && by_slopes.extend((estimator.model(), description)).is_ok()
        {
            estimator.model().offers().composed(
                &Composition::default(),
                0.0,
                &mut composer.control,
            );
            let own = estimator.estimate();
            composer.moments = Some(Box::new(Moments {
                steppers: [by_points, by_slopes],
                own: own.clone(),
                is_known: false,
                present: own.clone(),
            }));
        }
        composer
    }

    /// Call when the filter is about to change.
    pub(super) fn forget(&mut self) {
        if let Some(moments) = &mut self.moments {
            moments.is_known = false;
        }
    }

    /// Lets the filter take the backlog, which ends at this time.
    pub(super) fn catch_up<M: Model<Input = Input>>(
        &mut self,
        estimator: &mut Estimator<M>,
        backlog: &mut Composition,
        time: f64,
    ) -> Result<()> {
        self.forget();
        if !backlog.is_empty() {
            let step = estimator.model().offers().composed(backlog, time, &mut self.control);
            estimator.advance(Some(&step), None)?;
            *backlog = Composition::default();
            estimator.lag_by(*backlog);
        }
        Ok(())
    }

    /// Returns what the filter is to take in place of a step, and the backlog once it has. That step has no length if this one is held back.
    #[inline]
    pub(super) fn admit<'a, M: Model<Input = Input>>(
        &'a mut self,
        estimator: &mut Estimator<M>,
        backlog: &mut Composition,
        step: Step<'a, Input>,
        demand: Demand,
    ) -> Result<(Step<'a, Input>, Composition)> {
        let is_idle = demand == Demand::Nothing;
        if is_idle && step.dt == 0.0 || self.moments.is_none() && backlog.is_empty() {
            return Ok((step, *backlog));
        }
        let may_join =
            demand != Demand::Itself && self.moments.is_some() && (is_idle || !backlog.is_empty());
        let leg =
            (may_join && step.dt > 0.0).then(|| estimator.model().offers().leg(&step)).flatten();
        let joined = |steps: &Composition| {
            if may_join && step.dt == 0.0 { Some(*steps) } else { steps.then(leg?, step.dt) }
        };
        let mut steps = joined(backlog);
        if steps.is_none() {
            self.catch_up(estimator, backlog, step.time - step.dt)?;
            steps = joined(backlog).filter(|_| is_idle);
        }
        let step = match steps {
            Some(steps) if is_idle => return Ok((Step::new(step.time, 0.0, step.input), steps)),
            Some(steps) => {
                self.forget();
                estimator.model().offers().composed(&steps, step.time, &mut self.control)
            }
            None => step,
        };
        Ok((step, Composition::default()))
    }

    /// The estimate after a backlog that ends at this time. None if no steps are ever held back.
    pub(super) fn estimate<M: Model<Input = Input>>(
        &mut self,
        (estimator, description): (&mut Estimator<M>, &Description),
        backlog: &Composition,
        time: f64,
    ) -> Option<&Estimate> {
        let Moments { steppers, own, is_known, present } =
            self.moments.as_deref_mut().filter(|_| cfg!(feature = "std"))?;
        if !core::mem::replace(is_known, true) {
            own.clone_from(estimator.estimate());
        }
        if backlog.is_empty() {
            return Some(own);
        }
        let stepper = &mut steppers[usize::from(is_narrow(own, &description.components, NARROW))];
        let step = estimator.model().offers().composed(backlog, time, &mut self.control);
        stepper.predict((estimator.model(), description), own, Some(&step), present).ok()?;

        // Each quantile keeps its distance from the mean in standard deviations.
        present.quantiles.clone_from(&own.quantiles);
        let levels = own.quantiles.len() / own.mean.len();
        for (place, quantile) in own.quantiles.iter().enumerate() {
            let (index, component) = (place / levels, &description.components[place / levels]);
            let distance = component.wrap(quantile - own.mean[index]) / own.sd(index);
            present.quantiles[place] =
                component.wrap(present.mean[index] + distance * present.sd(index));
        }
        Some(present)
    }
}
