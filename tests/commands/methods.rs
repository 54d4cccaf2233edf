//! Choosing a filter in a scenario.

use motes::scenario::{Run, Study};
use serde_json::json;

use crate::support::*;

#[test]
fn check_and_the_summary_say_what_is_marginalised_and_why_not_more() {
    let terrain = shipped("terrain");
    assert_mentions(
        &succeed(terrain.check()),
        &["marginalised", "sampled: the sensor altimeter is not linear"],
    );
    for (setting, expected) in [
        ("true", json!(["vx", "vy", "ax", "ay", "bias"])),
        ("['bias']", json!(["bias"])),
        ("false", json!([])),
    ] {
        let filter =
            &summary(&replay(&terrain.clone().set("filter.marginalise", setting)))["filter"];
        assert_eq!(filter["marginalised"], expected);
        assert_mentions(filter["sampled"]["x"].as_str().unwrap(), &[" "]);
    }
    assert_refused(
        &terrain.clone().set("filter.marginalise", "['x']"),
        &["`x` cannot be", "altimeter"],
    );
    assert_refused(
        &terrain.clone().set("filter.marginalise", "['bais']"),
        &["did you mean `bias`"],
    );
    assert_refused(
        &terrain.set("filter.marginalise", "bias").set("filter.proposal", "guided"),
        &["no `proposal`"],
    );
}

#[test]
fn on_a_linear_model_with_an_unknown_start_all_three_filters_agree() {
    let run = |method: &str| {
        succeed(plane(clean()).set("filter.method", method).replay(&Run::new().smooth(true)))
    };
    let exact = run("unscented");
    for output in ["particle", "extended"].map(run) {
        for (table, name) in
            ["estimates", "smoothed"].into_iter().flat_map(|table| [(table, "x"), (table, "y_sd")])
        {
            let [own, exact] =
                [&output, &exact].map(|output| output.table(table).unwrap().numbers(name).unwrap());
            assert!(
                own.iter().zip(exact).all(|(own, exact)| (own - exact).abs() < 1e-6),
                "{table} {name}: {own:?}"
            );
        }
    }
}

#[test]
fn a_study_maps_the_landmarks_that_it_hides_from_the_filter() {
    let rover =
        shipped("rover").set("sensors.beacons.mapping.sd", "inf").set("filter.particles", 1000);
    let output = succeed(Study::new(rover, 4).run(&Run::new()));
    // GPS alone has a noise of 1.5 m along each axis.
    assert!(output.tables[0].numbers("rmse").unwrap()[0] < 1.0);
}
