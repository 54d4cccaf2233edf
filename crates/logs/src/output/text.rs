//! Numbers and tables as a person reads them.

/// A number to this many significant digits, for a person.
pub fn brief(value: f64, digits: usize) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if (1e-4..1e9).contains(&size) => {
            format!("{value:.*}", (digits as i32 - 1 - size.log10().floor() as i32).max(0) as usize)
        }
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// A mean to the precision that its standard deviation deserves.
pub fn with_error(mean: f64, sd: f64) -> String {
    let digits = if sd > 0.0 && mean.is_normal() {
        2.0 + mean.abs().log10().floor() - sd.log10().floor()
    } else {
        4.0
    };
    format!("{} ± {}", brief(mean, digits.clamp(1.0, 12.0) as usize), brief(sd, 2))
}

/// Lines with their columns aligned.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(|(column, cell)| format!("{cell:0$}  ", widths[column]))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}
