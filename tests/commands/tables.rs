//! Tables from a scenario's own lists and from files.

use motes::Scenario;

use crate::support::*;

const GRID: &str =
    "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 200\ncellsize 10\nNODATA_value -1\n4 6 -1\n0 2 8\n";

fn calling(call: &str, keys: &str, file: &str) -> Scenario {
    let text = format!(
        "version = 1\ninitial.v = \"{call}\"\nmotion.equations = \"v = v\"
        sensors.gauge = {{ file = \"log\", equations = \"y ~ normal(v, 100)\" }}\ntables.f = {{ {keys} }}"
    );
    Scenario::from_text(text, "table.toml")
        .supply("log", &b"time,y\n0,0\n"[..])
        .supply("f", file.as_bytes())
}

#[test]
fn every_form_of_a_table_gives_its_values() {
    let centred = "NCOLS 3\r\nNROWS 2\r\nXLLCENTER 105\r\nYLLCENTER 205\r\nCELLSIZE 10,0\r\n\r\n 4 6\r\n-9999 0\t2 8";
    for (call, keys, file, exact) in [
        ("f(110, 207.5)", "file = 'f'", GRID, 2.0),
        ("f(110, 207.5)", "file = 'f'", centred, 2.0),
        ("f(110, 207.5)", "file = 'f'", "X;Y;Z\n115;215;6\n105;205;0\n115;205;2\n105;215;4\n", 2.0),
        ("f(110, 207.5)", "x = [105, 115], y = [205, 215], values = [[0, 2], [4, 6]]", "", 2.0),
        ("f(120, 210)", "file = 'f', fill = 0", GRID, 4.0),
        ("f(120, 210)", "file = 'f', outside = 7", GRID, 7.0),
        ("f(112, 212)", "file = 'f', interpolation = 'step'", GRID, 6.0),
        (
            "f(120, 210)",
            "file = 'f', outside = 7",
            &GRID
                .replace("value -1", "value -3.4028234663852886e+38")
                .replace("6 -1", "6 -3.402823e+38"),
            7.0,
        ),
        ("f(110, 207.5)", "file = 'f'", &GRID.replace('\n', "\r"), 2.0),
        ("f(0, 0)", "file = 'f', outside = 'hold'", GRID, 0.0),
        ("f(1.5)", "file = 'f'", "volts,degrees\n2,30\n1,10\n", 20.0),
        ("f(1.5)", "file = 'f'", "x,y\n1,10\n2,30\n", 20.0),
        (
            "f(1.5)",
            "file = 'f', columns = { x = 'b', value = 'c' }",
            "a,b,c\n0,1,10\n0,2,30\n",
            20.0,
        ),
        ("f(1.5)", "x = [1, 2], values = [10, 30], interpolation = 'step'", "", 10.0),
        ("f(1.5 * 86400)", "file = 'f'", "date,wind,f\n1970-01-02,0,10\n1970-01-03,0,30\n", 20.0),
    ] {
        let output = replay(&calling(call, keys, file));
        assert!((numbers(&output, "v")[0] - exact).abs() < 1e-9, "{keys}: {file}");
    }
}

#[test]
fn a_faulty_table_is_refused_at_its_place() {
    for (call, file, words) in [
        ("f(120, 210)", GRID, ["no value", "^^^^^^^^^^^"]),
        ("f(1)", GRID, ["2 arguments", "^^^^"]),
        ("f(1, 1)", &GRID[..GRID.len() - 3], ["cut short", ":8"]),
        ("f(1, 1)", &GRID.replace("6", "six"), ["`six`", ":7"]),
        ("f(1, 1)", &GRID.replace("nrows 2", "nrows 9e9"), ["a billion", ":7"]),
        ("f(1, 1)", &GRID.replace("cellsize 10\n", ""), ["cellsize", ":1"]),
        ("f(1)", "x,value\n1,2\n3,4\n1,5\n", ["line 2", ":4"]),
        ("f(1)", "x,value\n1,2\n", ["two or more", "tables.f"]),
    ] {
        assert_refused(&calling(call, "file = 'f'", file), &words);
    }
}

#[test]
fn a_logs_key_on_a_grid_acts_or_is_refused() {
    let text = "version = 1
initial = { x = 'normal(0, 1)', h = 0 }
motion.equations = 'x = normal(x, sqrt(dt)); h = ground(0.5, 0.5) + ground(1.5, 0.5)'
sensors.probe = { file = 'log.csv', equations = 'z ~ normal(x, 2)' }
tables.ground = { file = 'ground.asc', columns.value.unit = 'ft', missing = -1, fill = 7 }";
    let grid = "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\n5 5\n1000 -1\n";
    let scenario = motes::Scenario::from_text(text, "grid.toml")
        .supply("ground.asc", grid.as_bytes())
        .supply("log.csv", &b"time,z\n0,0\n1,0\n"[..]);
    assert!((numbers(&replay(&scenario), "h")[1] - 311.8).abs() < 1e-9);
    assert_refused(&scenario.set("tables.ground.skip", 1), &["skip", "no effect"]);
}
