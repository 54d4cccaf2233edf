//! The logs of ArduPilot, RTKLIB, GnssLogger and CARMEN.

use super::{exported, saved};
use crate::support::*;

#[test]
fn dataflash_gives_the_same_rows_in_binary_and_as_text() {
    let padded =
        |text: &str, length: usize| [text.as_bytes(), &vec![0; length - text.len()]].concat();
    let format = |id: u8, length: u8, name: &str, letters: &str, columns: &str| {
        [
            vec![0xa3, 0x95, 0x80, id, length],
            padded(name, 4),
            padded(letters, 16),
            padded(columns, 64),
        ]
        .concat()
    };
    let fix = |instance: u8| {
        [
            &[0xa3, 0x95, 9][..],
            &1_500_000_u64.to_le_bytes(),
            &[instance],
            &(-353_623_741_i32).to_le_bytes(),
            &(-125_i16).to_le_bytes(),
            &0.5_f32.to_le_bytes(),
        ]
        .concat()
    };
    let columns = "TimeUS,I,Lat,Tilt,Spd";
    let binary = [
        format(0x80, 89, "FMT", "BBnNZ", "Type,Length,Name,Format,Columns"),
        format(9, 22, "GPS", "QBLcf", columns),
        fix(0),
        vec![7, 0xa3],
        fix(1),
        fix(0)[..9].into(),
    ]
    .concat();
    let text = format!(
        "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\nFMT, 9, 22, GPS, QBLcf, {columns}\nGPS, 1500000, 0, -35.3623741, -1.25, 0.5\n"
    );
    let [(rows, said), (same, _)] = [&binary, text.as_bytes()]
        .map(|bytes| exported(bytes, "GPS", &["time", "Lat", "Tilt", "Spd"]));
    assert_eq!(rows, same);
    assert_eq!(rows.len(), 1);
    assert_mentions(&rows[0], &["1.5", "-35.3623741", "-1.25", "0.5"]);
    assert_mentions(&said, &["2 byte(s)"]);
}

#[test]
fn an_rtklib_solution_has_one_time_by_date_and_by_week() {
    let file = |time: &str| {
        format!(
            "% program : RTKLIB\n%  GPST  latitude(deg) longitude(deg) height(m) Q ns sdn(m) sde(m) sdu(m)\n{time} 40.5 -105.25 1601 1 25 0.01 0.01 0.02\n{time} 40.5\n"
        )
    };
    let [(dated, said), (counted, _)] = ["2025/08/28 17:30:39.750", "2381 408639.750"]
        .map(|time| exported(file(time).as_bytes(), "position", &["time", "longitude", "sdu"]));
    assert_eq!(dated, counted);
    assert_mentions(&dated[0], &["1756402239.75", "-105.25", "0.02"]);
    assert_mentions(&said, &["line 4"]);
}

#[test]
fn a_gnsslogger_file_is_drafted_with_its_accuracy_in_either_version() {
    for names in [
        "Latitude,Longitude,Altitude,Speed,Accuracy,(UTC)TimeInMs",
        "LatitudeDegrees,LongitudeDegrees,AltitudeMeters,SpeedMps,AccuracyMeters,UnixTimeMillis",
    ] {
        let fixes: String = (0..10)
            .map(|second| {
                format!("Fix,GPS,48.{second:06},11,5,0,7,170000000{second}000\nNav,1,2\n")
            })
            .collect();
        let folder = saved(
            "log.txt",
            format!("# Fix,Provider,{names}\n# Nav,Svid,Type\n{fixes}").as_bytes(),
        );
        folder.run("init log.txt", 0);
        folder.run("replay scenario.toml --no-report", 0);
        let summary: serde_json::Value =
            serde_json::from_str(&folder.read("out/summary.json")).unwrap();
        // Three quarters of the stated variance lasts.
        let sd = summary["state"]["x"]["sd"].as_f64().unwrap();
        assert!((6.0..7.5).contains(&sd), "{sd}");
    }
}

#[test]
fn a_carmen_scan_has_its_angles_its_place_and_its_odometry() {
    let log = b"# CARMEN Logfile\nPARAM robot_front_laser_max 50 1 host 1\nFLASER 3 1.5 2.5 3.5 1.25 2 0 1 2 0 10.5 host 0.5\n";
    let (rows, _) = exported(
        log,
        "front_laser",
        &["time", "angle_increment", "range_max", "ahead", "ranges.2"],
    );
    assert_mentions(&rows[0], &["10.5", "1.5707963", "50", "0.25", "3.5"]);
    assert_mentions(&exported(log, "scan_odom", &["time", "y"]).0[0], &["10.5", "2"]);
}
