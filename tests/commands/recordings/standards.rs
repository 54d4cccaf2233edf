//! The corners of each format's standard, and its checksums.

use std::io::Write;

use motes::scenario::{Run, recorded};

use super::containers::{mcap, zstd};
use super::messages::*;
use super::receivers::{GPX, sentence, ulog};
use super::{exported, saved};
use crate::support::*;

fn with_schema(bytes: Vec<u8>, kind: &'static str, schema: &str) -> Vec<u8> {
    mcap(&[Message { topic: "/own", kind, received: at(0.0), bytes }], ["ros2msg", schema], "")
}

fn refusal(bytes: &[u8]) -> String {
    recorded::export(saved("log", bytes).path().join("log"), &Run::new()).unwrap_err().to_string()
}

#[test]
fn xcdr2_aligns_to_four_bytes_and_sizes_its_lists() {
    let schema =
        format!("uint8 flag\nitem[] items\n{}\nMSG: own/item\nfloat64 value\n", "=".repeat(80));
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let plain = [&[0, 7, 0, 0][..], &words(&[1, 12, 1]), &2.5f64.to_le_bytes()].concat();
    let delimited = [&[0, 9, 0, 0][..], &words(&[24, 1, 16, 1, 8]), &2.5f64.to_le_bytes()].concat();
    for bytes in [plain, delimited] {
        assert_eq!(
            exported(&with_schema(bytes, "own/List", &schema), "own", &["flag", "items.0.value"]).0,
            ["1 2.5"]
        );
    }
}

#[test]
fn a_wide_string_and_a_services_event_are_read() {
    let label = cdr().count(2).count(0xe9).count(0x41).doubles(&[2.5]).on("", "", 0).bytes;
    assert_eq!(
        exported(
            &with_schema(label, "own/Label", "wstring text\nfloat64 range"),
            "own",
            &["text", "range"]
        )
        .0,
        ["éA 2.5"]
    );
    let info = (0..16).fold(cdr().put([0]).count(1).count(0), |own, byte| own.put([byte]));
    let event =
        info.put(1i64.to_le_bytes()).count(1).put(2i64.to_le_bytes()).count(0).on("", "", 0).bytes;
    assert_eq!(
        exported(
            &with_schema(event, "own/Add_Event", "int64 a\n---\nint64 sum"),
            "own",
            &["request.0.a"]
        )
        .0,
        ["2"]
    );
}

#[test]
fn every_fix_of_a_receiver_is_read_whatever_stands_between() {
    let place = "4800.0000,N,01130.0000,E";
    let lines = [
        "GNZDA,221320.00,14,11,2023,00,00".into(),
        format!("GNGNS,221321.00,{place},NAN,12,0.9,500.0,47.0,,"),
        format!("GNGNS,221322.00,{place},NNN,12,0.9,500.0,47.0,,"),
        format!("GNGLL,{place},221323.00,A,A"),
        format!("GNGLL,{place},221324.00,A,S"),
    ];
    for between in ["\r\n", "\r", "\u{1}\n#\u{5}"] {
        let log: String =
            lines.iter().map(|body| sentence(body).replace("\r\n", between)).collect();
        assert_eq!(
            exported(log.as_bytes(), "GNS", &["time", "longitude", "altitude"]).0,
            ["1700000001 11.5 500"]
        );
        let (rows, said) = exported(log.as_bytes(), "GLL", &["time"]);
        assert_eq!(rows, ["1700000003"]);
        assert_mentions(&said, &["1 fix", "simulated"]);
    }
    let mention = format!("# set up with {}time,x\n0,1\n", sentence("PMTK220,1000"));
    assert!(!recorded::is_recording(saved("log", mention.as_bytes()).path().join("log")));
}

#[test]
fn a_gpx_file_means_the_same_in_any_spelling() {
    let read = |bytes: &[u8]| exported(bytes, "track", &["time", "latitude"]).0;
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(GPX.as_bytes()).unwrap();
    for spelling in [
        GPX.replace("<time>", "<time><![CDATA[").replace("</time>", "]]></time>").into_bytes(),
        GPX.replace("<time>2", "<time>&#50;").replace("</gpx>", "</gpx >").into_bytes(),
        format!("\u{feff}{GPX}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        packed.finish().unwrap(),
    ] {
        assert_eq!(read(&spelling), read(GPX.as_bytes()));
    }
    assert_eq!(
        read(GPX.replacen("</ele>", "</ele><fix>none</fix>", 1).as_bytes()),
        read(GPX.as_bytes())[1..]
    );
}

#[test]
fn a_sum_that_fails_is_never_passed_over() {
    let wire = Wire::LittleEndian;
    let whole = mcap(&points(wire), ["ros2msg", &point_schema(wire)], "");
    let mut packed = zstd(&whole);
    assert!(packed[4] & 4 > 0, "the frame has a checksum");
    *packed.last_mut().unwrap() ^= 1;
    assert_mentions(&refusal(&packed), &["checksum"]);
    // The last record of the data holds the sum of all before it.
    let (mut summed, end) = (whole.clone(), whole.len() - 37 - 13);
    summed[end + 9..][..4].copy_from_slice(&crc32fast::hash(&whole[..end]).to_le_bytes());
    assert_eq!(exported(&summed, "fix", &["point.x"]).0.len(), ROWS);
    summed[21] ^= 1;
    assert_mentions(&refusal(&summed), &["checksum"]);
}

#[test]
fn a_message_that_runs_into_a_blank_end_is_not_delivered() {
    let rows = |bytes: &[u8]| {
        let output = recorded::export(saved("log", bytes).path().join("log"), &Run::new());
        let files = output.map(|output| output.contents).unwrap_or_default();
        files
            .iter()
            .flat_map(|file| file.1.split(|&byte| byte == b'\n').map(Vec::from))
            .collect::<Vec<_>>()
    };
    let (whole, right) = (ulog(), rows(&ulog()));
    for cut in 16..whole.len() {
        let blanked = rows(&[&whole[..cut], &[0; 4096]].concat());
        assert!(blanked.iter().all(|row| right.contains(row)), "{cut}");
    }
}

#[test]
fn px4s_north_east_and_down_become_east_north_and_up() {
    let log = "time,x,y,z,heading,xy_valid\n0,3,1,-5,0,1\n1,9,9,9,0,0\n";
    let text = "version = 1\nmotion = { model = 'random_walk', dimensions = 3, noise = 0 }\nfilter.method = 'unscented'\n\
        sensors.own = { model = 'position', file = 'log.csv', noise = 1e-3 }";
    let output =
        replay(&motes::Scenario::from_text(text, "px4.toml").supply("log.csv", log.as_bytes()));
    super::robots::assert_ends(&output, &[("x", 1.0), ("y", 3.0), ("z", 5.0)], 1e-6);
}

#[test]
fn written_topics_have_names_that_ros_takes() {
    let log = "time,ship,x,y\n0,7,0,0\n0,A-1,0,0\n0,A 1,0,0\n";
    let output = replay(&plane_with(log, "columns.track", "ship").set("output.mcap", true));
    let written = saved("log", &output.contents[0].1);
    let listing = succeed(recorded::check(written.path().join("log"), &Run::new()));
    assert_mentions(&listing, &["/motes/id7/pose", "/motes/A_1/pose", "/motes/A_1_3/pose"]);
}
