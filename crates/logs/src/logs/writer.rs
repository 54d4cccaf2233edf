//! Cells of the CSV files that motes writes.

/// The shortest text that reads back as the same number. NaN is an empty cell.
pub fn push_number(value: f64, out: &mut Vec<u8>) {
    if !value.is_nan() {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        out.extend(text.strip_suffix(".0").unwrap_or(text).bytes());
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe before it.
pub fn push_text(text: &str, out: &mut Vec<u8>) {
    let formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    let guard = if formula { "'" } else { "" };
    let cell = if text.contains([',', '"', '\n', '\r', ';', '\t']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    };
    out.extend(cell.bytes());
}
