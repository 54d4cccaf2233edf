//! Recovery with a laser: a real kidnapping is followed, and a false one is not.

use std::f64::consts::TAU;

use motes::equations::Occupancy;
use motes::filter::Outcome;
use motes::{EquationModel, OccupancyGrid, Tracker};

use crate::support::*;

const RAYS: usize = 60;
const HOME: [f64; 3] = [2.0, 2.0, 0.4];
const AWAY: [f64; 3] = [9.0, 5.5, -2.0];
/// Two cells of the map.
const NEAR: f64 = 0.2;

/// A room of 12 by 8 metres, with a block in one corner and a wall that juts out.
fn is_wall(x: f64, y: f64) -> bool {
    let is_inside = (0.1..11.9).contains(&x) && (0.1..7.9).contains(&y);
    !is_inside || x < 3.0 && y > 6.0 || (6.0..6.3).contains(&x) && y < 3.0
}

fn scan([x, y, heading]: [f64; 3]) -> Vec<f64> {
    let range = |ray: usize| {
        let (sine, cosine) = (heading + TAU * ray as f64 / RAYS as f64).sin_cos();
        (0..)
            .map(|step| 0.01 * f64::from(step))
            .find(|range| is_wall(x + range * cosine, y + range * sine))
    };
    (0..RAYS).filter_map(range).collect()
}

struct Robot {
    tracker: Tracker<EquationModel>,
    time: i64,
}

impl Robot {
    fn at_home(seed: u64) -> Self {
        let cell = |index: usize| {
            let [x, y] = [index % 120, index / 120].map(|own| 0.1 * own as f64 + 0.05);
            if is_wall(x, y) { Occupancy::Occupied } else { Occupancy::Free }
        };
        let map =
            OccupancyGrid::new((0..120 * 80).map(cell).collect(), 120, 0.1, [0.0; 3]).unwrap();
        let model = define(&format!(
            "initial.x: normal(2, 0.1) | initial.y: normal(2, 0.1) | initial.heading: normal(0.4, 0.05)
             | motion.model: unicycle | motion.noise.forward: 0.05 | motion.noise.slip: 0.05 | motion.noise.turn: 0.03
             | sensors.eye.model: laser | sensors.eye.rays: {RAYS} | sensors.eye.angle_min: 0
             | sensors.eye.angle_increment: 2 * pi / {RAYS} | sensors.eye.range_max: 20"
        ));
        let filter =
            particles(&model.map("eye", map).build().unwrap(), 4000).recovery(3.0).seed(seed);
        let mut robot =
            Self { tracker: Tracker::builder(filter).window(0.5).build().unwrap(), time: 0 };
        robot.see(&scan(HOME), 5);
        robot
    }

    /// Returns the number of recoveries.
    fn see(&mut self, ranges: &[f64], count: usize) -> usize {
        let reading = self.tracker.model().scan("eye", ranges).unwrap();
        let mut recovers = || {
            self.time += SECOND / 10;
            self.tracker.push_reading(self.time, &reading).unwrap().outcome == Outcome::Recovered
        };
        (0..count).filter(|_| recovers()).count()
    }

    fn distance(&mut self, [x, y, _]: [f64; 3]) -> f64 {
        let mean = self.tracker.estimate().mean();
        (mean[0] - x).hypot(mean[1] - y)
    }
}

#[test]
fn a_person_in_front_of_the_laser_is_no_kidnapping() {
    for seed in 0..4 {
        let (mut robot, mut blocked) = (Robot::at_home(seed), scan(HOME));
        blocked[10 * seed as usize % 20..][..40].fill(0.4);
        assert_eq!(robot.see(&blocked, 6) + robot.see(&scan(HOME), 3), 0);
        assert!(robot.distance(HOME) < NEAR && !robot.tracker.is_lost());
    }
}

#[test]
fn a_real_kidnapping_is_followed() {
    for seed in 0..4 {
        let mut robot = Robot::at_home(seed);
        assert!(robot.see(&scan(AWAY), 60) > 0);
        assert!(robot.distance(AWAY) < NEAR && !robot.tracker.is_lost(), "{seed}");
    }
}

#[test]
fn the_old_belief_returns_when_the_readings_do_even_across_a_checkpoint() {
    let mut robot = Robot::at_home(1);
    assert!(robot.see(&scan(AWAY), 6) > 0 && robot.distance(HOME) > 3.0);
    let mut resumed = Robot { time: robot.time, ..Robot::at_home(1) };
    resumed.tracker.restore(&robot.tracker.checkpoint().unwrap()).unwrap();
    // Three scans are too few for a second search to begin.
    for own in [&mut robot, &mut resumed] {
        assert_eq!(own.see(&scan(HOME), 3), 1);
        assert!(own.distance(HOME) < NEAR);
    }
    assert!(bits(&mut robot.tracker) == bits(&mut resumed.tracker));
}

#[test]
fn a_robot_that_is_told_it_is_lost_searches_the_whole_map() {
    let mut robot = Robot::at_home(2);
    robot.tracker.relocalise().unwrap();
    assert!(robot.tracker.is_lost());
    robot.see(&scan(AWAY), 40);
    assert!(robot.distance(AWAY) < NEAR && !robot.tracker.is_lost());
}

#[test]
fn beams_that_pass_through_the_maps_walls_are_named() {
    for (reach, is_named) in [(1.0, false), (3.0, true)] {
        // The other beams fit, so the likelihood field is content.
        let (mut robot, mut ranges) = (Robot::at_home(3), scan(HOME));
        ranges[20..34].iter_mut().for_each(|range| *range *= reach);
        robot.see(&ranges, 80);
        let health = robot.tracker.health();
        assert_eq!(health.findings.is_empty(), !is_named, "{health:?}");
    }
}
