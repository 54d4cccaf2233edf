//! Many objects in one log, and latitudes and longitudes anywhere on Earth.

use motes::Scenario;
use serde_json::Value;

use crate::support::*;

fn fleet(ids: &[&str]) -> String {
    let rows = |[time, x, y]: [f64; 3]| {
        let row = |(index, id)| format!("{time},{id},{},{y}", x + 1e3 * index as f64);
        ids.iter().enumerate().map(row).collect::<Vec<_>>().join("\n")
    };
    log("time,name,x,y\n", rows)
}

/// Fixes a minute apart, with noise so low that the estimate must land on each.
fn voyage(fixes: &[[f64; 2]]) -> Scenario {
    let rows: String = (0..)
        .zip(fixes)
        .map(|(minute, [north, east])| format!("{}.5,{north},{east}\n", 60 * minute))
        .collect();
    plane_with(format!("time,lat,lon\n{rows}"), "model", "gps")
        .set("motion.noise", 5)
        .set("filter.method", "unscented")
        .set("initial", "{ x = 'normal(0, 100)', y = 'normal(0, 100)' }")
        .set("output.geojson", true)
}

#[test]
fn each_track_has_a_filter_and_threads_change_nothing() {
    let ids: Vec<_> = (0..70).map(|index| format!("ship {index}")).collect();
    let text = fleet(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    let [one, two] = [1, 2].map(|threads| {
        replay(&plane_with(&text, "columns.track", "name").set("filter.threads", threads))
    });
    assert_eq!(one.tables, two.tables);
    assert_eq!(times(&one).len(), 70 * ROWS);
    for (index, track) in numbers(&one, "x").chunks(ROWS).enumerate() {
        assert!((track[ROWS - 1] - 1e3 * index as f64 - row(ROWS - 1)[1]).abs() < 50.0);
    }
}

#[test]
fn an_id_stays_text_in_a_spreadsheet() {
    let folder =
        Folder::with(&[("plane.toml", PLANE), ("log.csv", &fleet(&["=1+1", "\"a,b\"", "007"]))]);
    folder.run("replay plane.toml --no-report --set sensors.fix.columns.track=name", 0);
    assert_mentions(&folder.read("out/estimates.csv"), &[",'=1+1,", ",\"a,b\",", ",007,"]);
}

#[test]
fn too_many_tracks_or_none_are_refused() {
    let rows: String = (0..=100_000).map(|id| format!("0,{id},1,2\n")).collect();
    let many = plane_with(format!("time,name,x,y\n{rows}"), "columns.track", "name");
    assert_refused(&many, &["at most 100000 tracks"]);
    assert_refused(&plane_with(fleet(&[""]), "columns.track", "name"), &["track's id"]);
}

#[test]
fn the_frame_has_no_seam() {
    // The antimeridian, the edge of a UTM zone, the equator, and 660 km northward.
    for (start, step, metres) in [
        ([-17.0, 179.955], [0.0, 0.01], 1064.9),
        ([48.0, 11.955], [0.0, 0.01], 746.3),
        ([-0.045, 30.0], [0.01, 0.0], 1105.7),
        ([42.0, 5.0], [0.1, 0.0], 11_113.0),
    ] {
        let fix = |index| {
            let [north, east] = [0, 1].map(|axis| start[axis] + f64::from(index) * step[axis]);
            [north, (east + 180.0_f64).rem_euclid(360.0) - 180.0]
        };
        let fixes: Vec<_> = (0..60).map(fix).collect();
        let output = replay(&voyage(&fixes));
        let [x, y, latitude, longitude] =
            ["x", "y", "latitude", "longitude"].map(|name| numbers(&output, name));
        for index in 3..fixes.len() {
            let moved = (x[index] - x[index - 1]).hypot(y[index] - y[index - 1]);
            assert!((moved / metres - 1.0).abs() < 2e-3, "{start:?}: {moved}");
            assert!(
                (latitude[index] - fixes[index][0]).hypot(longitude[index] - fixes[index][1])
                    < 1e-5
            );
        }
    }
}

#[test]
fn geojson_is_cut_at_the_antimeridian() {
    let output = replay(&voyage(&[179.985, 179.995, -179.995, -179.985].map(|east| [10.0, east])));
    let json: Value = serde_json::from_slice(&output.contents[0].1).unwrap();
    let geometry = &json["features"][0]["geometry"];
    assert_eq!(geometry["type"], "MultiLineString");
    assert_eq!(
        [&geometry["coordinates"][0][2][0], &geometry["coordinates"][1][0][0]],
        [180.0, -180.0]
    );
    assert!((geometry["coordinates"][1][2][0].as_f64().unwrap() + 179.985).abs() < 1e-4);
}

#[test]
fn scaled_degrees_need_their_unit() {
    let scaled = voyage(&[[634_170_622.0, 104_082_151.0]]);
    assert_refused(&scaled, &["log.csv:2", "1e-7 deg"]);
    let scaled = ["latitude", "longitude"].iter().fold(scaled, |scenario, name| {
        scenario.set(&format!("sensors.fix.columns.{name}.unit"), "1e-7 deg")
    });
    assert!((numbers(&replay(&scaled), "latitude")[0] - 63.417_062_2).abs() < 1e-7);
}

#[test]
fn zeros_before_the_first_fix_are_not_the_origin() {
    let summary = summary(&replay(&voyage(&[[0.0, 0.0], [48.0, 11.0], [48.001, 11.0]])));
    assert_eq!(summary["origin"][0], 48.0);
    assert_eq!(summary["sensors"]["fix"]["missing"], 1);
}
