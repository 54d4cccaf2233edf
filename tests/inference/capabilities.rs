//! A model in Rust that offers a capability gets what the same model gets as equations.

use motes::equations::{Laser, Occupancy};
use motes::filter::{KalmanFilter, Outcome};
use motes::model::{
    Capabilities, ColumnInfo, Inertial, InertialStates, Odometer, Quantity, Scan, Scanner, Values,
};
use motes::nalgebra::{UnitQuaternion, Vector3};
use motes::track::FindingKind;
use motes::{
    Estimate, Noise, OccupancyGrid, ParticleFilter, Residuals, Scenario, SensorInfo,
    StateSpaceModel, Step, Tracker, math,
};

use crate::support::*;

motes::state! { struct Pose { x: Real, y: Real, heading: Angle } }

/// Far from the origin, where a step that went by a value's size would be far too long.
const EAST: f64 = 5e6;
const CART: &str = "initial.x: normal(5e6, 1) | initial.y: normal(0, 1) | initial.heading: normal(3, 0.3)
    | motion.equations: x = normal(x + cos(heading) * dt, 0.1 * sqrt(dt)); y = normal(y + sin(heading) * dt, 0.1 * sqrt(dt)); heading = normal(heading + 0.2 * dt, 0.05 * sqrt(dt))
    | sensors.mast.equations: range ~ normal(sqrt((x - 5e6)^2 + (y - 4)^2), 0.2)";

/// Its control is a speed and a turn rate, and then the doubts about those.
#[derive(Default)]
struct Cart {
    every: Option<f64>,
    laser: Option<Laser>,
}

#[derive(Clone)]
enum Seen {
    Range([f64; 1]),
    Scan(Vec<f64>),
}

fn range(pose: &Pose) -> f64 {
    (pose.x - EAST).hypot(pose.y - 4.0)
}

impl StateSpaceModel for Cart {
    type State = Pose;
    type Input = [f64; 4];
    type Observation = Seen;
    const DRAWS: usize = 4;

    fn sample_initial(&self, noise: &mut Noise) -> Pose {
        Pose { x: EAST + noise.normal(), y: noise.normal(), heading: 3.0 + 0.3 * noise.normal() }
    }

    fn sample_transition(&self, from: &Pose, step: &Step<[f64; 4]>, noise: &mut Noise) -> Pose {
        let ([speed, turn_rate, doubt, _], root) = (*step.input, step.dt.sqrt());
        let distance = (speed + doubt * noise.normal()) * step.dt;
        Pose {
            x: from.x + from.heading.cos() * distance + 0.1 * root * noise.normal(),
            y: from.y + from.heading.sin() * distance + 0.1 * root * noise.normal(),
            heading: from.heading + turn_rate * step.dt + 0.05 * root * noise.normal(),
        }
    }

    fn observation_log_density(&self, pose: &Pose, seen: &Seen) -> f64 {
        let Seen::Range([seen]) = seen else { return f64::NAN };
        math::normal_log_density(*seen, range(pose), 0.2)
    }

    fn residuals(&self, pose: &Pose, seen: &Seen, residuals: &mut Residuals) {
        if let Seen::Range([seen]) = seen {
            residuals.push(*seen, range(pose), 0.2);
        }
    }

    fn sensors(&self) -> Vec<SensorInfo> {
        let mast = SensorInfo::new("mast").columns([ColumnInfo::new("range", Quantity::Range)]);
        let mast = self.every.into_iter().fold(mast, |mast, metres| mast.every(metres, 9.0));
        [mast]
            .into_iter()
            .chain(self.laser.iter().map(|_| SensorInfo::new("laser").scans()))
            .collect()
    }

    fn sensor(&self, seen: &Seen) -> usize {
        usize::from(matches!(seen, Seen::Scan(_)))
    }

    fn starts_unknown(&self) -> bool {
        self.laser.is_some()
    }

    fn capabilities(&self) -> Capabilities<'_, [f64; 4], Seen> {
        Capabilities::new().with_values(self).with_odometer(self).with_scanner(self)
    }
}

impl Values<[f64; 4], Seen> for Cart {
    fn control_columns(&self) -> Vec<ColumnInfo> {
        vec![
            ColumnInfo::new("speed", Quantity::Speed),
            ColumnInfo::new("turn_rate", Quantity::TurnRate),
        ]
    }

    fn control<'a>(&self, input: &'a [f64; 4]) -> &'a [f64] {
        &input[..2]
    }

    fn control_mut<'a>(&self, input: &'a mut [f64; 4]) -> &'a mut [f64] {
        &mut input[..2]
    }

    fn doubts_mut<'a>(&self, input: &'a mut [f64; 4]) -> &'a mut [f64] {
        &mut input[2..]
    }

    fn reading<'a>(&self, seen: &'a Seen) -> &'a [f64] {
        match seen {
            Seen::Range(range) => range,
            Seen::Scan(ranges) => ranges,
        }
    }
}

impl Odometer<[f64; 4]> for Cart {
    fn travel(&self, step: &Step<[f64; 4]>) -> [f64; 2] {
        [step.input[0] * step.dt, step.input[1] * step.dt]
    }
}

impl Scanner<Seen> for Cart {
    fn scan<'a>(&'a self, seen: &'a Seen) -> Option<Scan<'a>> {
        let Seen::Scan(ranges) = seen else { return None };
        Some(self.laser.as_ref()?.scan(ranges))
    }
}

#[track_caller]
fn assert_alike(got: &Estimate, exact: &Estimate, share: f64) {
    let size = exact.mean().len();
    for row in 0..size {
        assert_near(got.mean()[row], exact.mean()[row], share * exact.sd(row), "a mean");
        for column in 0..size {
            let [got, wanted] = [got, exact].map(|each| each.covariance_matrix()[(row, column)]);
            assert_near(got, wanted, share * exact.sd(row) * exact.sd(column), "a covariance");
        }
    }
}

#[test]
fn differences_give_the_extended_filter_of_exact_slopes() {
    let model = build(CART);
    let mut exact = KalmanFilter::extended(model.clone()).unwrap();
    let mut numerical = KalmanFilter::extended(Cart::default()).unwrap();
    // The heading goes round through half a turn on the way.
    for second in 1..=12 {
        let seen = 4.0 + 0.3 * f64::from(second);
        exact
            .step(1.0, &model.control(&[]).unwrap(), &model.scan("mast", &[seen]).unwrap())
            .unwrap();
        numerical.step(1.0, &[1.0, 0.2, 0.0, 0.0], &Seen::Range([seen])).unwrap();
    }
    // A value of 5e6 is rounded by 1e-9, which is 1e-5 of a step of a thousandth of a spread of 0.1.
    assert_alike(numerical.estimate(), exact.estimate(), 1e-3);
    assert_near(numerical.log_likelihood(), exact.log_likelihood(), 1e-3, "the likelihood");
}

#[test]
fn a_spike_in_a_control_is_mended_and_a_silence_widens_the_estimate() {
    let drive = |spike: f64| {
        let mut tracker = Tracker::unscented(Cart::default()).build().unwrap();
        for tick in 0..100 {
            let speed = if tick == 60 { spike } else { 1.0 };
            tracker.push_control(tick * SECOND / 10, &[speed, 0.0, 0.0, 0.0]).unwrap();
        }
        tracker
    };
    let (mut sound, mut damaged) = (drive(1.0), drive(4000.0));
    assert_alike(damaged.estimate(), sound.estimate(), 1e-6);
    let kinds: Vec<_> = damaged.health().findings.iter().map(|finding| finding.kind).collect();
    assert_eq!((kinds, sound.health().findings.len()), (vec![FindingKind::Jump], 0));

    let mut trusting =
        Tracker::unscented(Cart::default()).timeout("motion", f64::INFINITY).build().unwrap();
    for tick in 0..100 {
        trusting.push_inputs(tick * SECOND / 10, &[("speed", 1.0), ("turn_rate", 0.0)]).unwrap();
    }
    let [doubted, trusted] =
        [&mut sound, &mut trusting].map(|tracker| tracker.estimate_at(18 * SECOND).unwrap().sd(0));
    assert!(doubted > 1.2 * trusted, "{doubted} against {trusted}");
}

#[test]
fn a_range_that_cannot_be_is_left_out() {
    let mut tracker = Tracker::unscented(Cart::default()).build().unwrap();
    let outcomes = [4.0, -1.0, 4.1].map(|seen| {
        let time = tracker.time().unwrap_or(0) + SECOND;
        tracker.push_reading(time, &Seen::Range([seen])).unwrap().outcome
    });
    assert_eq!(outcomes, [Outcome::Fused, Outcome::Skipped, Outcome::Fused]);
}

#[test]
fn an_odometer_spaces_the_readings() {
    let mut tracker =
        Tracker::unscented(Cart { every: Some(2.5), ..Cart::default() }).build().unwrap();
    for second in 0..10 {
        tracker.push_control(second * SECOND, &[1.0, 0.0, 0.0, 0.0]).unwrap();
        let seen = (second as f64).hypot(4.0);
        tracker.push_reading(second * SECOND, &Seen::Range([seen])).unwrap();
    }
    let counts = tracker.counts().next().unwrap();
    assert_eq!((counts.used, counts.skipped), (4, 6));
}

#[test]
fn the_laser_scores_as_the_catalogue_does_and_finds_an_unknown_start() {
    // A room of 4 by 3 m, with a block in one corner so that it looks different from each end.
    let is_wall =
        |x: usize, y: usize| x.is_multiple_of(79) || y.is_multiple_of(59) || x < 25 && y < 20;
    let cell = |index: usize| {
        if is_wall(index % 80, index / 80) { Occupancy::Occupied } else { Occupancy::Free }
    };
    let map = OccupancyGrid::new((0..80 * 60).map(cell).collect(), 80, 0.05, [0.0; 3]).unwrap();
    let pose = [2.5, 1.8, 0.7];
    let catalogue = define(
        "initial.x: 2.5 | initial.y: 1.8 | initial.heading: 0.7 | motion.model: unicycle | motion.noise.forward: 0.01
         | sensors.laser.model: laser | sensors.laser.rays: 60 | sensors.laser.angle_min: -3 | sensors.laser.angle_increment: 0.1
         | sensors.laser.range_max: 10 | sensors.laser.mount.x: 0.1",
    );
    let catalogue = catalogue.map("laser", map.clone()).build().unwrap();
    let mut world = motes::Simulator::new(catalogue.clone(), 1).unwrap();
    let like = catalogue.scan("laser", &[1.0; 60]).unwrap();
    let laser =
        Laser::builder(map).angles(-3.0, 0.1).range_max(10.0).mount(0.1, 0.0, 0.0).build().unwrap();
    // A filter leaves out the beams that fall far short, so this scan has the longer of two.
    let [first, second] = [(); 2].map(|()| world.observe(&like).unwrap());
    let ranges: Vec<_> =
        first.values().iter().zip(second.values()).map(|(a, b)| a.max(*b)).collect();
    let scan = catalogue.scan("laser", &ranges).unwrap();
    assert_near(
        laser.log_density(pose, scan.values()),
        score(&catalogue, &scan),
        1e-9,
        "the score",
    );

    let cart = Cart { laser: Some(laser), ..Cart::default() };
    let mut filter = ParticleFilter::builder(cart).particles(20_000).build().unwrap();
    for _ in 0..8 {
        let ranges = world.observe(&like).unwrap().values().to_vec();
        filter.step(0.1, &[0.0; 4], &Seen::Scan(ranges)).unwrap();
    }
    for (name, truth) in ["x", "y", "heading"].into_iter().zip(pose) {
        assert_near(filter.estimate().mean_of(name).unwrap(), truth, 0.15, name);
    }
}

motes::state! { struct Turned { attitude: Rotation } }

/// Its control is a specific force and a rate of turn.
struct Gimbal;

impl StateSpaceModel for Gimbal {
    type State = Turned;
    type Input = [[f64; 3]; 2];
    type Observation = ();

    fn sample_initial(&self, noise: &mut Noise) -> Turned {
        Turned { attitude: UnitQuaternion::new(Vector3::from_fn(|_, _| 0.1 * noise.normal())) }
    }

    fn sample_transition(
        &self,
        from: &Turned,
        step: &Step<Self::Input>,
        noise: &mut Noise,
    ) -> Turned {
        let turn = Vector3::from_fn(|axis, _| {
            step.input[1][axis] * step.dt + 0.01 * step.dt.sqrt() * noise.normal()
        });
        Turned { attitude: from.attitude * UnitQuaternion::new(turn) }
    }

    fn observation_log_density(&self, _: &Turned, (): &()) -> f64 {
        0.0
    }

    fn capabilities(&self) -> Capabilities<'_, Self::Input, ()> {
        Capabilities::new().with_inertial(self)
    }
}

impl Inertial<[[f64; 3]; 2]> for Gimbal {
    fn states(&self) -> InertialStates {
        InertialStates::new(0).levelled()
    }

    fn force_and_rate(&self, input: &[[f64; 3]; 2]) -> Option<[[f64; 3]; 2]> {
        Some(*input)
    }
}

#[test]
fn an_inertial_model_levels_itself() {
    let force = UnitQuaternion::from_euler_angles(0.9, -0.4, 0.0).inverse() * Vector3::z() * 9.8;
    let mut filter = KalmanFilter::extended(Gimbal).unwrap();
    (0..100).for_each(|_| filter.predict(0.01, &[force.into(), [0.0; 3]]).unwrap());
    let [roll, pitch, _] = filter.estimate().attitude(0).angles;
    assert_near(roll, 0.9, 1e-6, "the roll");
    assert_near(pitch, -0.4, 1e-6, "the pitch");
    assert!(ParticleFilter::builder(Gimbal).build().is_err());
}

#[test]
fn a_tracker_built_in_rust_has_the_defaults_of_a_scenario() {
    let text = "version = 1\ninitial = { x = 'normal(0, 1)', rate = 'normal(0, 1)' }
        motion.equations = 'x = normal(x + sin(rate) * dt, sqrt(dt)); rate = normal(rate, sqrt(dt))'
        sensors.gauge.equations = 'y ~ normal(x, 1)'";
    let scenario = Scenario::from_text(text, "walk.toml");
    let (model, mut from_file) = (scenario.model().unwrap(), scenario.tracker().unwrap());
    let mut in_rust = Tracker::builder(ParticleFilter::builder(model.clone())).build().unwrap();
    for (second, value) in [(0, 0.1), (3, 1.4), (1, 0.5), (4, 2.0)] {
        let report = in_rust.push_reading(second * SECOND, &gauge(&model, value)).unwrap();
        assert_eq!(report, from_file.push("gauge", second * SECOND, &[value], None).unwrap());
        assert_eq!(report.outcome, Outcome::Fused);
    }
    assert_eq!(in_rust.filter().unwrap().marginalised(), [0]);
    assert!(bits(&mut in_rust) == bits(from_file.tracker()));
}

#[test]
fn every_estimate_can_be_read_by_name() {
    let model = walk(4.0, 1.0, 1.0);
    let mut tracker = Tracker::unscented(model.clone()).build().unwrap();
    tracker.push_reading(0, &gauge(&model, 1.0)).unwrap();
    let saved = tracker.checkpoint().unwrap();
    tracker.restore(&saved).unwrap();
    let mut filter = particles(&model, 500).build().unwrap();
    let mut log = motes::Recording::new(0.0);
    log.predict(1.0, model.control(&[]).unwrap());
    let mut all = vec![tracker.estimate().clone(), tracker.estimate_at(SECOND).unwrap().clone()];
    all.extend([filter.estimate().clone(), filter.modes().unwrap().remove(0).estimate]);
    for method in [
        motes::smooth::Method::Gaussian,
        motes::smooth::Method::Backward,
        motes::smooth::Method::FixedLag(1),
    ] {
        all.extend(
            motes::smooth::Smoother::new(particles(&model, 500))
                .method(method)
                .run(&log)
                .unwrap()
                .estimates,
        );
    }
    for estimate in &all {
        assert_eq!(
            (estimate.mean_of("x"), estimate.sd_of("x")),
            (Some(estimate.mean_vector()[0]), Some(estimate.sd(0)))
        );
        assert_eq!(estimate.mean_of("y"), None);
    }
    assert_near(all[0].covariance_of("x", "x").unwrap(), 0.8, 1e-9, "the variance");
    assert!(
        format!("{tracker:?}").contains("Unscented")
            && format!("{filter:?}").contains("particles: 500")
    );
}
