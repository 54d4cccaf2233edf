//! ROS maps, and a laser in one.

use std::io::Cursor;

use image::{GrayImage, ImageOutputFormat};
use motes::Scenario;
use motes::scenario::Run;

use crate::simulate::round_trip;
use crate::support::*;

const ROOM: &str = r#"version = 1
initial = { x = "normal(0, 0.1)", y = "normal(0, 0.1)", heading = "normal(0, 0.05)" }
motion = { model = "unicycle", file = "motion.csv", noise = { forward = 0.1, slip = 0.1, turn = 0.05 } }
truth.file = "truth.csv"
filter.particles = 300
simulate = { duration = 30, waypoints = [[3, 0], [3, 2], [0, 2]], speed = 0.4, sensors.laser.rate = 2 }

[sensors.laser]
model = "laser"
file = "scans.csv"
map = "map.yaml"
rays = 24
angle_min = -3
angle_increment = 0.25
range_max = 20
noise = 0.1
"#;

const YAML: &str = "image: map.image\nresolution: 0.1\norigin: [-3.0, -2.0, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n";

/// A room of 10 by 8 metres, with a block in its top left corner.
fn pixels(wall: u8, floor: u8) -> GrayImage {
    GrayImage::from_fn(100, 80, |column, row| {
        let solid = column % 99 == 0 || row % 79 == 0 || column < 30 && row < 20;
        [if solid { wall } else { floor }].into()
    })
}

fn pgm(wall: u8, floor: u8) -> Vec<u8> {
    [b"P5\n# a comment\n100 80\n255\n", &pixels(wall, floor).into_raw()[..]].concat()
}

fn room(yaml: &str, image: &[u8]) -> Scenario {
    Scenario::from_text(ROOM, "room.toml")
        .supply("map.yaml", yaml.as_bytes())
        .supply("map.image", image)
}

fn scans(scenario: &Scenario) -> motes::scenario::Table {
    succeed(scenario.simulate(&Run::new())).table("laser").unwrap().clone()
}

#[test]
fn a_laser_keeps_a_robot_on_track() {
    let (_, summary) = round_trip(&room(YAML, &pgm(0, 254)));
    assert!(summary["rmse"]["position"].as_f64().unwrap() < 0.2, "{}", summary["rmse"]);
}

#[test]
fn the_origin_is_the_lower_left_corner_and_may_be_turned() {
    // From the world's origin: the wall at +x, and the block or wall at +y.
    for (origin, expected) in
        [("[-2.0, -2.0, 0.0]", [7.9, 4.0]), ("[3.0, -4.0, 1.5707963]", [2.9, 5.9])]
    {
        let scenario = room(&YAML.replace("[-3.0, -2.0, 0.0]", origin), &pgm(0, 254))
            .set("simulate.initial", "{ x = 0, y = 0, heading = 0 }")
            .set("simulate.sensors.laser.first", 0)
            .set("simulate.model.sensors.laser.noise", 0.01)
            .set("sensors.laser.angle_min", 0)
            .set("sensors.laser.angle_increment", "pi / 12");
        let scans = scans(&scenario);
        for (ray, expected) in ["ranges0", "ranges6"].into_iter().zip(expected) {
            let range = scans.numbers(ray).unwrap()[0];
            assert!((range - expected).abs() < 0.2, "{origin}: {range}, not {expected}");
        }
    }
}

#[test]
fn each_spelling_of_a_map_is_the_same_map() {
    let mut png = Cursor::new(Vec::new());
    pixels(0, 254).write_to(&mut png, ImageOutputFormat::Png).unwrap();
    let expected = format!("{:?}", scans(&room(YAML, &pgm(0, 254))));
    for (yaml, image) in [
        (YAML.into(), png.into_inner()),
        (YAML.replace("negate: 0", "negate: true"), pgm(255, 1)),
        (YAML.replace("0.65", "0.45").replace("0.196", "0.4"), pgm(128, 160)),
        (YAML.replace("[-3.0, -2.0, 0.0]", "\n  - -3\n  - -2\n  - 0"), pgm(0, 254)),
        (YAML.replace("map.image", "'map.image'  # drawn").replace('\n', "\r\n"), pgm(0, 254)),
        (YAML.replace('\n', "\r"), pgm(0, 254)),
    ] {
        assert!(format!("{:?}", scans(&room(&yaml, &image))) == expected, "{yaml}");
    }
}

#[test]
fn a_bad_map_is_refused() {
    for (from, to, advice) in [
        ("resolution: 0.1", "", "`resolution`"),
        ("resolution: 0.1", "resolution: 0", "resolution"),
        (", 0.0]", "]", "map.yaml:3"),
        ("0.65", "65", "from 0 to 1"),
        ("0.196", "0.9", "below `occupied_thresh`"),
        ("negate", "mode: binary\nnegate", "trinary"),
        ("map.image", "lost.pgm", "lost.pgm"),
    ] {
        assert_refused(&room(&YAML.replace(from, to), &pgm(0, 254)), &[advice]);
    }
    assert_refused(&room(YAML, &pgm(0, 254)[..500]), &["map.image"]);
    assert_refused(&room(YAML, b"P5 900000 900000 255\n"), &["map.image"]);
}
