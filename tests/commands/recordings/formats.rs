//! Every container gives what the same rows give in a CSV file.

use motes::Scenario;

use super::containers::*;
use super::messages::*;
use super::{exported, saved};
use crate::support::*;

pub fn recorded(bytes: impl AsRef<[u8]>) -> Scenario {
    plane_with(bytes, "topic", "/fix")
}

const POINT_IDL: &str = "\
================================================================================
IDL: geometry_msgs/msg/PointStamped
#include \"std_msgs/msg/Header.idl\"
module geometry_msgs { module msg {
  @verbatim (language=\"comment\", text=\"A place; with a { brace.\")
  struct PointStamped { std_msgs::msg::Header header; geometry_msgs::msg::Point point; };
  struct Point { double x; /* east */ double y; @default (value=0.0) double z; };
}; };
================================================================================
IDL: std_msgs/msg/Header
module builtin_interfaces { module msg { struct Time { int32 sec; unsigned long nanosec; }; }; };
module std_msgs { module msg { struct Header { builtin_interfaces::msg::Time stamp; string frame_id; }; }; };
";

/// The clean log in each container.
pub fn all() -> Vec<Vec<u8>> {
    let (old, new) = (points(Wire::Ros1), points(Wire::LittleEndian));
    let schema = point_schema(Wire::LittleEndian);
    let bags = ["none", "bz2", "lz4"].map(|method| bag(&old, &point_schema(Wire::Ros1), method));
    let mcaps = ["", "zstd", "lz4"].map(|method| mcap(&new, ["ros2msg", &schema], method));
    let others = [
        mcap(&points(Wire::BigEndian), ["ros2msg", &schema], ""),
        mcap(&new, ["ros2idl", POINT_IDL], ""),
        sqlite(&new),
        zstd(&sqlite(&new)),
    ];
    [&bags[..], &mcaps, &others].concat()
}

#[test]
fn every_container_gives_the_clean_track() {
    for bytes in all() {
        assert_clean(&recorded(&bytes));
        assert!(!replay(&recorded(&bytes)).text.contains("cut short"));
        let (rows, _) =
            exported(&bytes, "fix", &["time", "received", "header.frame_id", "point.y"]);
        assert_eq!((rows.len(), &*rows[1]), (ROWS, "1700000000.5 1700000000.53 map -4.25"));
    }
}

#[test]
fn a_folder_is_read_in_the_order_of_its_parts() {
    let folder = Folder::with(&[]);
    for (part, messages) in (9..).zip(points(Wire::LittleEndian).chunks(4)) {
        std::fs::write(folder.path().join(format!("run_{part}.db3")), sqlite(messages)).unwrap();
    }
    let scenario = Scenario::from_text(PLANE, folder.path().join("plane.toml"));
    let scenario = scenario.set("sensors.fix.file", "\".\"").set("sensors.fix.topic", "/fix");
    assert_clean(&scenario);
    assert_mentions(&replay(&scenario).text, &["metadata.yaml", "cut short"]);
    let listed = "rosbag2_bagfile_information:\n  relative_file_paths: [run_9.db3, run_10.db3, run_11.db3]\n";
    folder.write("metadata.yaml", listed);
    assert_clean(&scenario);
    assert!(!replay(&scenario).text.contains("cut short"));
}

#[test]
fn a_type_of_the_users_own_is_decoded_from_its_schema() {
    let schema = "int8 GOOD=1\nbool valid\nuint64 serial\nstring<=9 name\nint16[2] pair\nfloat32[] samples\n";
    for wire in [Wire::LittleEndian, Wire::BigEndian] {
        let packer = Packer::new(wire).put([1]).put(u64::MAX.to_le_bytes()).text("a,\"b");
        let packer = packer.put((-3i16).to_le_bytes()).put([4, 0]).count(2).floats(&[0.5, -8.0]);
        let bytes = mcap(&[packer.on("/own/probe", "lab/Probe", at(1.0))], ["ros2msg", schema], "");
        let columns = ["time", "valid", "serial", "name", "pair.0", "samples.1"];
        let (rows, _) = exported(&bytes, "own.probe", &columns);
        assert_eq!(rows, ["1700000001 1 18446744073709551615 a,\"b -3 -8"]);
    }
}

#[test]
fn check_lists_the_topics_and_a_wrong_one_is_named() {
    let listing = saved("run.bag", &all()[0]).run("check run.bag", 0);
    let words: Vec<_> = listing.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(words, ["/fix", "geometry_msgs/PointStamped", "12", "2.00"]);
    assert_refused(&plane_with(&all()[0], "topic", "/gps"), &["/gps", "/fix"]);
    assert_refused(&plane(&all()[0]), &["topic"]);
}

#[test]
fn stamps_of_zero_or_of_another_clock_are_remarked_on() {
    let restamped = |stamp: fn(f64) -> i64| {
        let point = |[time, x, y]: [f64; 3]| {
            let packer = cdr().header(stamp(time), "").doubles(&[x, y, 0.0]);
            packer.on("/fix", "geometry_msgs/PointStamped", at(time))
        };
        recorded(sqlite(&(0..ROWS).map(row).map(point).collect::<Vec<_>>()))
    };
    assert_clean(&restamped(|_| 0));
    assert_mentions(&replay(&restamped(|_| 0)).text, &["12 stamp(s) are zero"]);
    let simulated = restamped(|time| at(time) - at(-5.0));
    assert_mentions(&replay(&simulated).text, &["another clock", "received"]);
    assert_clean(&simulated.set("sensors.fix.columns.time", "received"));
}

#[test]
fn estimates_written_as_mcap_read_back_the_same() {
    let folder = Folder::with(&[("plane.toml", PLANE), ("log.csv", &clean())]);
    folder.run("replay plane.toml --no-report --set output.mcap=true", 0);
    let bytes = std::fs::read(folder.path().join("out/track.mcap")).unwrap();
    let output = replay(&plane(clean()));
    let pairs = numbers(&output, "x").iter().zip(numbers(&output, "y"));
    let expected: Vec<_> = pairs.map(|(x, y)| format!("{x} {y}")).collect();
    assert_eq!(exported(&bytes, "motes.state", &["x", "y"]).0, expected);
    let position = ["pose.pose.position.x", "pose.pose.position.y"];
    assert_eq!(exported(&bytes, "motes.pose", &position).0, expected);
}
