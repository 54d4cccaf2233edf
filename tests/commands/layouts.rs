//! However a log is laid out, it reads as the clean one does or is refused with the cause.

use std::io::Write;

use crate::support::*;

fn with_line(index: usize, line: &str) -> String {
    let text = clean();
    let mut lines: Vec<_> = text.lines().collect();
    lines.insert(index, line);
    lines.join("\n") + "\n"
}

fn by_position(log: impl AsRef<[u8]>) -> motes::Scenario {
    plane_with(log, "columns", "{ time = 1, x = 2, y = 3 }")
}

#[test]
fn the_clean_log_is_followed() {
    let output = replay(&plane(clean()));
    assert_eq!(times(&output)[1], EPOCH * SECOND + SECOND / 2);
    assert!((numbers(&output, "x")[ROWS - 1] - row(ROWS - 1)[1]).abs() < 3.0);
    assert_eq!(summary(&output)["sensors"]["fix"]["used"], ROWS);
}

#[test]
fn any_separator_is_found() {
    for separator in [";", "\t", "|", " ", "    ", ", ", " \t"] {
        assert_clean(&plane(clean().replace(',', separator)));
    }
    assert_clean(&plane_with(clean().replace(',', ":"), "separator", ":"));
}

#[test]
fn decimal_commas_are_found() {
    for separator in [";", "\t"] {
        assert_clean(&plane(clean().replace(',', separator).replace('.', ",")));
    }
    let quoted = |[time, x, y]: [f64; 3]| format!("\"{}\",\"{x}\",\"{y}\"", stamp(time));
    assert_clean(&plane(log("time,x,y\n", quoted).replace('.', ",")));
}

#[test]
fn a_comma_that_may_group_thousands_is_asked_about() {
    let text = "time\tx\ty\n1\t1,200\t3\n2\t1,201\t4\n";
    assert_refused(&plane(text), &["`x`", "sensors.fix.decimal"]);
    assert_same(&plane_with(text, "decimal", "."), &plane("time,x,y\n1,1200,3\n2,1201,4\n"));
    assert_same(&plane_with(text, "decimal", ","), &plane("time,x,y\n1,1.2,3\n2,1.201,4\n"));
}

#[test]
fn only_groups_of_three_are_thousands() {
    let grouped = "time;x;y\n1;1.200,5;3\n2;1\u{a0}201,5;4\n";
    assert_same(&plane_with(grouped, "decimal", ","), &plane("time,x,y\n1,1200.5,3\n2,1201.5,4\n"));
    for (cell, mark) in [("1.5", ","), ("1,5", "."), ("0.125", ","), ("1234.567", ",")] {
        let text = format!("time;x;y\n1;2;3\n2;{cell};4\n");
        assert_refused(&plane_with(text, "decimal", mark), &["log.csv:3", cell, "`decimal`"]);
    }
}

#[test]
fn any_line_end_will_do() {
    for end in ["\r\n", "\r", "\r\r\n", "\n\n", ",\n"] {
        assert_clean(&plane(clean().replace('\n', end)));
    }
    assert_clean(&plane(clean().trim_end()));
}

#[test]
fn a_byte_order_mark_names_the_encoding() {
    let text = format!("\u{feff}{}", clean());
    assert_clean(&plane(&text));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        assert_clean(&plane(text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()));
    }
}

#[test]
fn other_encodings_take_a_key() {
    let wide: Vec<_> = clean().encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(&plane(&wide), &["encoding"]);
    assert_clean(&plane_with(wide, "encoding", "utf-16le"));
    let latin = [b"time,L\xe4nge,y", &clean().as_bytes()["time,x,y".len()..]].concat();
    assert_clean(&plane_with(latin, "encoding", "latin1").set("sensors.fix.columns.x", "Länge"));
}

#[test]
fn gzip_is_read_unless_it_is_cut() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(clean().as_bytes()).unwrap();
    let bytes = encoder.finish().unwrap();
    assert_clean(&plane(&bytes));
    assert_refused(&plane(&bytes[..bytes.len() - 20]), &["log.csv"]);
}

#[test]
fn the_header_is_found_however_it_is_dressed() {
    for top in [
        "Field trial 3\n\ntime,x,y",
        "Exported,2023-11-14,\nRate,50,\n,,\ntime,x,y",
        "# logger 2.1\n# by: someone, somewhere\ntime,x,y",
        "sep=,\ntime,x,y",
        "# time,x,y",
        "%time,x,y",
        " TIME , X , Y ",
        "\"time\",\"x\",\"y\"",
        "time [s],x (m),y[m]",
        "time,x,y\ns,m,m",
        "time,x,y\n[s],[m],[m]",
        "time,x,y\n,-,-",
    ] {
        println!("{top}");
        assert_clean(&plane(clean().replace("time,x,y", top)));
    }
}

#[test]
fn without_a_header_columns_go_by_position() {
    let text = clean().replace("time,x,y\n", "");
    assert_clean(&by_position(&text));
    assert_clean(&by_position(format!("Run 7\n{text}")));
    assert_refused(&plane(text), &["no header", "columns."]);
}

#[test]
fn rows_that_hold_no_data_are_passed_over() {
    for line in ["", ",,", "   ", "# paused", "#1700000000.7,1,2", "// note", "time,x,y"] {
        assert_clean(&plane(with_line(4, line)));
    }
}

#[test]
fn a_row_is_commented_out_whatever_its_first_column() {
    let text = log("count,time,x,y\n", |[time, x, y]| format!("7,{},{x},{y}", stamp(time)));
    assert_clean(&plane(text + "#7,1700000001.2,900,900\n"));
}

#[test]
fn a_quoted_cell_may_hold_separators_and_line_breaks() {
    let line = |[time, x, y]: [f64; 3]| format!("{},\"stop, then\ngo\",{x},{y}", stamp(time));
    assert_clean(&plane(log("time,note,x,y\n", line)));
    assert_refused(&plane(with_line(4, "1700000001.2,\"3,4")), &["log.csv:5", "quote"]);
}

#[test]
fn a_last_line_cut_short_is_left_out_and_noted() {
    for end in ["17000", "1700000006.0,28.25", "1700000006.0,28.25,-9.7"] {
        let output = replay(&plane(clean() + end));
        assert_eq!(summary(&output)["sensors"]["fix"]["used"], ROWS, "{end}");
        assert!(output.text.contains("cut short"), "{end}");
    }
}

#[test]
fn a_damaged_row_is_refused_wherever_it_is() {
    for index in [1, 2, 7] {
        let line = format!("log.csv:{}", index + 1);
        assert_refused(&plane(with_line(index, "about 5,1,2")), &[&line, "about 5"]);
        assert_refused(
            &plane(with_line(index, "1700000000.1,ERR,2")),
            &[&line, "ERR", "`missing`"],
        );
        assert_refused(&plane(with_line(index, "1700000000.1,1,2,3")), &[&line, "4 cells"]);
    }
    let headless = clean().replace("time,x,y", "1699999999.5,ERR,2");
    assert_refused(&by_position(headless), &["log.csv:1", "ERR"]);
}

#[test]
fn a_log_without_rows_is_refused() {
    for text in ["", "time,x,y\n", "\n\n"] {
        assert_refused(&plane(text), &["log.csv", "no rows"]);
    }
}

#[test]
fn limits_are_stated() {
    assert_refused(&plane(clean() + &"1".repeat(2 << 20)), &["line 14", "1048576 bytes"]);
    assert_refused(&plane("1,".repeat(30_000)), &["at most 20000 cells"]);
}
