//! What receivers and autopilots write: NMEA, GPX and ULog.

use super::exported;
use crate::support::*;

pub fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

fn gga(time: &str, quality: u8) -> String {
    sentence(&format!("GNGGA,{time},3330.000,S,07045.000,W,{quality},08,0.9,545.5,M,46.9,M,,"))
}

/// The turn of 2024 into 2025, with one date, which comes after midnight.
pub fn nmea() -> String {
    [
        gga("235958.00", 1),
        gga("235958.50", 0),
        gga("235959.00", 1).replace("3330", "3331"),
        gga("235959.50", 4),
        gga("000000.25", 1),
        sentence("GPRMC,000001.00,A,3330.000,S,07045.000,W,3600.0,84.5,010125,,"),
        sentence("GPRMC,000002.00,V,3330.000,S,07045.000,W,0.0,0.0,010125,,"),
        gga("000002.00", 1),
    ]
    .concat()
}

#[test]
fn nmea_crosses_midnight_and_skips_void_and_corrupt_sentences() {
    let (rows, _) = exported(nmea().as_bytes(), "GGA", &["time", "quality"]);
    assert_eq!(rows, ["1735689598 1", "1735689599.5 4", "1735689600.25 1", "1735689602 1"]);
    let (rows, _) = exported(nmea().as_bytes(), "RMC", &["time", "latitude", "longitude", "speed"]);
    let values: Vec<f64> = rows.concat().split(' ').map(|cell| cell.parse().unwrap()).collect();
    assert_eq!(values[..3], [1735689601.0, -33.5, -70.75]);
    assert!((values[3] - 1852.0).abs() < 1e-9 && values.len() == 4);
}

#[test]
fn a_gga_after_midnight_takes_the_day_after_an_earlier_date() {
    let date = sentence("GPRMC,235959.00,A,3330.000,S,07045.000,W,0.0,0.0,311224,,");
    let (rows, _) = exported((date + &gga("000001.00", 1)).as_bytes(), "GGA", &["time"]);
    assert_eq!(rows, ["1735689601"]);
}

pub const GPX: &str = r#"<?xml version="1.0"?>
<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
<metadata><time>2001-01-01T00:00:00Z</time></metadata><wpt lat="1" lon="1"/>
<trk><trkseg><trkpt lon="11.5" lat="48.25"><ele>520</ele><time>2025-01-01T01:00:00+01:00</time></trkpt></trkseg>
<trkseg><trkpt lat="48.5" lon="-11.5"><time>2025-01-01T00:00:01.5Z</time></trkpt>
<trkpt lat="48.75" lon="11.5"/></trkseg></trk></gpx>"#;

#[test]
fn gpx_gives_the_points_of_every_segment_even_when_cut() {
    let columns = ["time", "latitude", "longitude", "elevation"];
    let expected = ["1735689600 48.25 11.5 520", "1735689601.5 48.5 -11.5 ", " 48.75 11.5 "];
    assert_eq!(exported(GPX.as_bytes(), "track", &columns).0, expected);
    let (rows, text) = exported(&GPX.as_bytes()[..GPX.len() - 40], "track", &columns);
    assert_eq!(rows, expected[..2]);
    assert_mentions(&text, &["cut short"]);
}

/// Two instances of a topic with a nested type, and padding at its end that is not logged.
pub fn ulog() -> Vec<u8> {
    let record =
        |kind: u8, body: &[u8]| [&(body.len() as u16).to_le_bytes()[..], &[kind], body].concat();
    let data = |id: u8, time: u64, latitude: i32| {
        let inner = [&1.5f32.to_le_bytes()[..], &[9, 0, 0, 0]].concat();
        record(
            b'D',
            &[&[id, 0][..], &time.to_le_bytes(), &latitude.to_le_bytes(), &inner, &inner, &[3]]
                .concat(),
        )
    };
    [
        [&b"ULog\x01\x12\x35\x01"[..], &[0; 8]].concat(),
        record(b'B', &[0; 40]),
        record(b'F', b"gps:uint64_t timestamp;int32_t lat;part[2] parts;uint8_t fix_type;uint8_t[3] _padding0;"),
        record(b'F', b"part:float level;uint8_t count;uint8_t[3] _padding0;"),
        record(b'A', b"\0\0\0gps"),
        record(b'A', b"\x01\x01\0gps"),
        data(0, 1_500_000, -335_000_001),
        data(1, 1_600_000, 7),
        data(0, 2_000_001, 481_370_000),
    ]
    .concat()
}

#[test]
fn ulog_gives_each_instance_with_its_nested_fields() {
    let (bytes, columns) = (ulog(), ["time", "lat", "parts.1.level", "parts.1.count", "fix_type"]);
    let expected = ["1.5 -335000001 1.5 9 3", "2.000001 481370000 1.5 9 3"];
    assert_eq!(exported(&bytes, "gps", &columns).0, expected);
    assert_eq!(exported(&bytes, "gps.1", &columns).0, ["1.6 7 1.5 9 3"]);
    let (rows, text) = exported(&bytes[..bytes.len() - 5], "gps", &columns);
    assert_eq!(rows, expected[..1]);
    assert_mentions(&text, &["cut short"]);
}
