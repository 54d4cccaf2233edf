//! What a robot asks of a tracker beside pushing values: its state at another time, and a fresh start.

use alloc::vec::Vec;

use motes_core::cloud::{Estimate, Mode};
use motes_core::error::{Error, Result, require};
use motes_core::filter::{Estimator, Placement};
use motes_core::math::{sin_cos, wrap_angle};
use motes_core::model::Model;

use super::Tracker;
use super::clock::{Action, Origin};

impl<M: Model> Tracker<M> {
    /// The estimate at another time, without disturbing the tracker. A later one is under the present control. An
    /// earlier one, within the window, is from the values up to that time, which are filtered again.
    ///
    /// # Errors
    /// The time is before the window, or the model produces a state that is not finite.
    pub fn estimate_at(&mut self, time: i64) -> Result<&Estimate> {
        let reckoning = self.look_at(self.own_time(time))?;
        self.driven.mapper.iter().for_each(|mapper| _ = mapper.locate(reckoning, &mut self.ahead));
        Ok(&self.ahead)
    }

    /// Leaves the filter's estimate at a time in `ahead`, and returns the reckoning there.
    pub(super) fn look_at(&mut self, time: i64) -> Result<super::Reckoning> {
        require(time >= self.reach(), "the time of an estimate", "within the window, or later")?;
        let Self { driven, description, clock, history, spare: Some(spare), ahead, .. } = self
        else {
            return Err(Error::Unsupported("this tracker cannot look ahead"));
        };
        spare.take(&driven.estimator, clock);
        let mut events = &[][..];
        if let Some(history) = history.as_ref().filter(|_| clock.now() > Some(time)) {
            let earlier = history.snapshots[1..history.taken]
                .partition_point(|own| own.1.clock.now() <= Some(time));
            let (first, snapshot) = &history.snapshots[earlier];
            snapshot.restore(driven, clock);
            events = &history.events[*first..history.count];
        }

        let events = events
            .iter()
            .take_while(|event| event.time <= time)
            .map(|event| (event.time, event.action(), event.origin));
        let moved = events.chain([(time, Action::Wait, Origin::default())]).try_for_each(
            |(time, action, origin)| {
                clock.apply(driven, description, time, action, origin).map(drop)
            },
        );
        ahead.clone_from(driven.estimate(description, clock, true));
        let reckoning = clock.reckoning;
        spare.restore(driven, clock);
        moved.map(|()| reckoning)
    }

    /// The pose of the odometry's frame in the map's, given the odometry's own x, y and heading at this time.
    /// That is the transform from `map` to `odom` of REP 105.
    ///
    /// # Errors
    /// The state has no position with a heading or an attitude; or as for [`estimate_at`](Self::estimate_at).
    pub fn odometry_frame(&mut self, time: i64, odometry: [f64; 3]) -> Result<[f64; 3]> {
        require(odometry.iter().all(|own| own.is_finite()), "the odometry's pose", "finite")?;
        let [x, y, heading, attitude] =
            ["x", "y", "heading", "attitude.rx"].map(|name| self.description.index(name));
        let estimate = self.estimate_at(time)?;
        let facing = heading
            .map(|own| estimate.mean[own])
            .or(attitude.map(|own| estimate.attitude(own).angles[2]));
        let (Some(x), Some(y), Some(facing)) = (x, y, facing) else {
            return Err(Error::Unsupported(
                "this needs the states `x` and `y`, and `heading` or `attitude`",
            ));
        };
        let turn = wrap_angle(facing - odometry[2]);
        let (sine, cosine) = sin_cos(turn);
        Ok([
            estimate.mean[x] - cosine * odometry[0] + sine * odometry[1],
            estimate.mean[y] - sine * odometry[0] - cosine * odometry[1],
            turn,
        ])
    }

    /// Says where the robot is now: a mean for some states by name, and their covariance row after row. The other
    /// states and the learnt parameters stay. Values from before now are then late. It allocates.
    ///
    /// # Errors
    /// A name is unknown, or the covariance is none.
    pub fn reset(&mut self, mean: &[(&str, f64)], covariance: &[f64]) -> Result<()> {
        let placement = Placement::new(&self.description, mean, covariance)?;
        let named = ["x", "y", "heading"].map(|axis| mean.iter().any(|own| own.0 == axis));
        require(
            self.mapper().is_none() || named[1..] == [named[0]; 2],
            "a reset of a tracker that maps",
            "of all of `x`, `y` and `heading`, or none",
        )?;
        self.driven.catch_up(&mut self.clock)?;
        match &mut self.driven.estimator {
            Estimator::Particle(filter) => filter.reset(&placement)?,
            Estimator::Kalman(filter) => filter.reset(&placement),
            Estimator::Recorder(..) => {}
        }
        if named[0] {
            self.visit(self.clock.now().unwrap_or(0), |mapper, moment| mapper.begin(moment))?;
        }
        self.forget_the_past();
        Ok(())
    }

    /// Forgets where the robot is, and keeps the learnt parameters. It is lost until a reading locates it.
    ///
    /// # Errors
    /// No sensor can find a start, or the filter was built for a known one and cannot search.
    pub fn relocalise(&mut self) -> Result<()> {
        if self.is_mapping() {
            return Err(Error::Unsupported(
                "a tracker that maps cannot relocalise: `reset` it to a rough pose",
            ));
        }
        match &mut self.driven.estimator {
            Estimator::Particle(filter) => filter.relocalise()?,
            Estimator::Kalman(filter) => filter.relocalise()?,
            Estimator::Recorder(..) => {}
        }
        self.forget_the_past();
        Ok(())
    }

    fn forget_the_past(&mut self) {
        self.clock.backlog = Default::default();
        self.driven.rejoin(&self.clock);
        self.clock.travel.fill([f64::INFINITY; 2]);
        self.clock.monitor.clear_suspicion();
        self.close_window();
    }

    #[doc(hidden)]
    pub fn close_window(&mut self) {
        if let Some(history) = &mut self.history {
            (history.count, history.taken) = (0, 1);
            history.snapshots[0].1.take(&self.driven.estimator, &self.clock);
        }
    }

    /// The separate hypotheses, heaviest first. A Kalman filter has one. It allocates.
    ///
    /// # Errors
    /// Memory is short.
    pub fn modes(&mut self) -> Result<Vec<Mode>> {
        match self.filter().filter(|_| !self.is_mapping()) {
            Some(filter) => filter.modes(),
            None => Ok(Vec::from([Mode::whole(self.estimate().clone())])),
        }
    }
}
