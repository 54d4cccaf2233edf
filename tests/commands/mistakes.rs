//! A mistake in a scenario is shown at its line, with what was probably meant.

use motes::Scenario;

use crate::support::*;

fn edited(from: &str, to: &str) -> Scenario {
    Scenario::from_text(PLANE.replace(from, to), "plane.toml").supply("log.csv", clean().as_bytes())
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    for (from, to, line, advice) in [
        ("particles", "particels", 13, "did you mean `particles`"),
        ("[filter]", "[filtre]", 12, "did you mean `filter`"),
        ("noise = 1", "noise = 1\nseperator = ';'", 11, "did you mean `separator`"),
        ("noise = 1", "noise = 1\ncolumns.x = { colum = 2 }", 11, "did you mean `column`"),
        ("noise = 1", "noise = 1\ncolumns.time = 'tmie'", 11, "did you mean `time`"),
        ("noise = 1", "noise = 1\ncolumns.x = 0", 11, "count from 1"),
        ("noise = 1", "noise = 1\ncolumns.x.unit = 'meter'", 11, "unknown unit"),
        ("noise = 1", "noise = 1\ntag.column = 2", 11, "`value`"),
        ("noise = 1", "noise = 1\nseparator = 'comma'", 11, "\"tab\""),
        ("noise = 1", "noise = -1", 10, "negative"),
        ("noise = 1", "noise = 1,5", 10, "noise = 1,5"),
        ("model = \"position", "modle = \"position", 8, "did you mean `model`"),
        ("velocity", "velocty", 4, "did you mean `constant_velocity`"),
        ("log.csv", "lost.csv", 9, "there is no file lost.csv"),
        ("= 64", "= 0", 13, "from 1"),
        ("version = 1", "version = 2", 1, "version 1"),
    ] {
        assert_refused(&edited(from, to), &[&format!("plane.toml:{line}:"), advice]);
    }
}

#[test]
fn a_list_in_place_of_one_value_is_not_ignored() {
    for key in [
        "filter.particles",
        "output.rate",
        "sensors.fix.file",
        "sensors.fix.tag",
        "sensors.fix.columns.x",
    ] {
        assert_refused(&plane(clean()).set(key, "[1, 2]"), &["--set", "not a list"]);
    }
}

#[test]
fn a_mistyped_sensor_is_matched_to_the_others() {
    assert_refused(&plane(clean()).set("sensors.fxi.noise", 2), &["did you mean `fix`"]);
}

#[test]
fn a_missing_table_or_map_blames_its_key() {
    assert_refused(&shipped("rover").data("nowhere"), &["landmarks = ", "--data"]);
    assert_refused(&shipped("recorded/intel").data("nowhere"), &["map = ", "--data"]);
}

#[test]
fn a_nan_score_names_the_file_and_line() {
    let scenario = shipped("nile")
        .set("sensors.gauge.equations", "volume ~ normal(level, sqrt(r * spread))")
        .supply("nile.csv", *b"year,volume,spread\n1,900,100\n\n2,900,-1\n");
    assert_refused(&scenario, &["nile.csv:4", "gauge"]);
}

#[test]
fn more_particles_than_memory_is_an_error() {
    // A billion particles of 64 states need over a terabyte.
    let scenario = (0..60).fold(plane(clean()), |scenario, index| {
        scenario.set(&format!("parameters.p{index}"), "normal(0, 1)")
    });
    let sum = (0..60).map(|index| format!("p{index}")).collect::<Vec<_>>();
    let scenario = scenario.set("sensors.fix.noise", format!("exp({})", sum.join(" + ")));
    assert_refused(&scenario.set("filter.particles", 1_000_000_000), &["more memory"]);
}

#[test]
fn the_schema_knows_each_key_of_the_shipped_scenarios() {
    fn walk(table: &dyn toml_edit::TableLike, schema: &serde_json::Value) {
        for (key, item) in table.iter() {
            let own = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            assert_ne!(*own, false, "{key}");
            if let (Some(choices), Some(text)) = (own["enum"].as_array(), item.as_str()) {
                assert!(choices.contains(&text.into()), "{text}");
            }
            item.as_table_like().into_iter().for_each(|table| walk(table, own));
        }
    }
    let schema: serde_json::Value = serde_json::from_str(&Scenario::schema()).unwrap();
    assert_eq!(schema["additionalProperties"], false);
    for entry in ["scenarios", "scenarios/recorded"].iter().flat_map(std::fs::read_dir).flatten() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "toml") {
            let document: toml_edit::DocumentMut =
                std::fs::read_to_string(path).unwrap().parse().unwrap();
            walk(document.as_table(), &schema);
        }
    }
}

#[test]
fn a_key_that_cannot_act_is_refused() {
    for (key, value, other) in [
        ("output.mot", "true", "targets"),
        ("truth.cutoff", "5", "targets"),
        ("filter.tries", "4", "proposal"),
    ] {
        assert_refused(&plane(clean()).set(key, value), &[key, "no effect", other]);
    }
    assert_clean(&plane(clean()).set("output.mot", false));
}
