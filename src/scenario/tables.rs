//! The `tables` of a scenario: curves and grids from its own lists, from a text table or from an ESRI ASCII grid.

use std::io::{BufRead, BufReader, Read};

use motes_core::error::{Error, Result};
use motes_core::health::FindingKind;
use motes_core::math::order::{order, sort_numbers};
use motes_core::math::seconds;
use motes_logs::logs::{Labels, Log, LogSpec, Preview, Role, Source, Wanted};
use motes_models::equations::{Lookup, Outside};
use motes_models::keys::{Key, Section};

/// Whether each value holds until the next.
pub(super) const STEPS: [(&str, bool); 2] = [("linear", false), ("step", true)];

const MOST_CELLS: f64 = 1e9;
const HEADER: [&str; 10] = [
    "ncols",
    "nrows",
    "xllcorner",
    "yllcorner",
    "xllcenter",
    "yllcenter",
    "cellsize",
    "dx",
    "dy",
    "nodata_value",
];

/// The points along each axis, of which a curve has no `y`, and the values.
#[derive(Default)]
struct Points {
    x: Vec<f64>,
    y: Vec<f64>,
    values: Vec<f64>,
}

/// Returns the table, and the file that it came from.
pub(super) fn read<'a>(
    section: &Section<'a>,
    find: &dyn Fn(&str) -> Source,
) -> Result<(Lookup, Option<&'a str>)> {
    let file = section.text("file");
    let blame = |message: &str| Error::model(&section.prefix, None, message);
    let section = &section.of(&[super::keys::TABLE]);
    let is_stepped = section.choice("interpolation", &STEPS)? == Some(true);
    let mut points = match file.map(find) {
        Some(_) if ["x", "y", "values"].iter().any(|name| section.has(name)) => {
            return Err(blame("a table has a `file` or its own `values`, not both"));
        }
        Some(source) => {
            source.require(&section.key("file"), "")?;
            if is_esri(&source)? {
                esri(&source, is_stepped).and_then(|points| as_described(points, section))?
            } else {
                rows(section, &source)?
            }
        }
        None if section.has("x") && section.has("values") => {
            let [x, y, values] = ["x", "y", "values"].map(|name| list(section, name));
            as_described(Points { x: x?, y: y?, values: values? }, section)?
        }
        None => return Err(blame("a table needs a `file`, or the lists `x` and `values`")),
    };
    if let Some(fill) = section.get::<f64>("fill")? {
        points.values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = fill);
    }
    let Points { x, y, values } = points;
    let table = if y.is_empty() { Lookup::curve(x, values) } else { Lookup::grid(x, y, values) };
    let table = table.map_err(|error| blame(&error.to_string()))?;
    let outside = match section.text("outside").and_then(|text| text.parse::<f64>().ok()) {
        Some(value) if value.is_finite() => Some(Outside::Value(value)),
        _ => section.choice(
            "outside",
            &[("refuse", Outside::Refuse), ("hold", Outside::Hold), ("exclude", Outside::Exclude)],
        )?,
    };
    let table = if is_stepped { table.stepped() } else { table };
    Ok((table.outside(outside.unwrap_or_default()), file))
}

/// Applies the keys of a log that can act on values which have no columns, and refuses the others.
fn as_described(mut points: Points, section: &Section) -> Result<Points> {
    for (name, setting) in section.settings() {
        let parts: Vec<_> = name.split('.').collect();
        let acts = matches!(
            parts[..],
            ["file" | "missing", ..] | ["columns", "value", "unit" | "missing", ..]
        );
        if !acts && Key::find(&[super::keys::TABLE], &parts).is_none() {
            return Err(Error::model(
                &setting.key,
                None,
                format!("`{name}` is for a table with columns, and has no effect on this one"),
            ));
        }
    }
    let spec = LogSpec::read(section)?;
    let column = spec.column("value");
    let missing: Vec<f64> =
        spec.missing.iter().chain(&column.missing).filter_map(|text| text.parse().ok()).collect();
    for value in &mut points.values {
        let converted = column.unit.as_ref().map_or(*value, |unit| unit.convert(*value));
        *value = if missing.contains(value) { f64::NAN } else { converted };
    }
    Ok(points)
}

/// A list, or a list of lists, of numbers.
fn list(section: &Section, name: &str) -> Result<Vec<f64>> {
    let number = |(_, setting): (_, &motes_models::keys::Setting)| {
        setting.text.parse().map_err(|_| Error::model(&setting.key, None, "this must be a number"))
    };
    section.section(name).settings().map(number).collect()
}

/// A text table with a row for each point: `x` or a time, perhaps `y`, and `value`.
fn rows(section: &Section, source: &Source) -> Result<Points> {
    let mut spec = LogSpec::read(section)?;
    let layout = Preview::new(source, &spec)?.layout;
    let has =
        |name: &str| spec.names(name) || layout.guess(name).is_ok_and(|column| column.is_some());
    let is_timed = spec.names("time") || !has("x") && has("time");
    let name = section.prefix.rsplit('.').next().unwrap_or_default();
    let value = ["value", name, "z"].into_iter().find(|name| has(name));
    let is_grid = !is_timed && has("x") && has("y") && value.is_some_and(|value| value != "y");
    // Two columns need no names: the first is the argument, and the second its value.
    let unplaced = [(!is_timed && !has("x"), "x", 1), (value.is_none(), "value", 2)];
    for (_, name, position) in unplaced.into_iter().filter(|column| column.0 && layout.width == 2) {
        spec.place(name, position);
    }
    let names = [(!is_timed).then_some("x"), is_grid.then_some("y"), value.or(Some("value"))];
    let wanted: Vec<_> =
        names.into_iter().flatten().map(|name| Wanted::new(name, Role::Number)).collect();
    spec.check_names(&wanted)?;
    let log = Log::read(source, &spec, &wanted, is_timed.then_some(&mut Labels::default()))?;
    let place = |row: usize| {
        let cells = log.row(row);
        [
            if is_grid { cells[1] } else { 0.0 },
            if is_timed { seconds(log.time(row)) } else { cells[0] },
        ]
        .map(|part| part + 0.0)
    };
    // A table with a row left out would quietly give other values.
    if let Some((_, torn)) =
        log.ledger.incidents().find(|pair| pair.0.kind() == FindingKind::Invalid)
    {
        return Err(source.error_at(
            torn.first.line,
            "this row is damaged or cut short, and a table has to be whole",
        ));
    }
    if let Some(row) = (0..log.len()).find(|&row| place(row).iter().any(|part| part.is_nan())) {
        return Err(
            source.error_at(log.line(row), "this row of a table does not say where its value lies")
        );
    }
    let sorted = order(log.len(), &|a, b| {
        place(a).partial_cmp(&place(b)).unwrap_or(std::cmp::Ordering::Equal)
    });
    if let Some(pair) =
        sorted.windows(2).find(|pair| place(pair[0] as usize) == place(pair[1] as usize))
    {
        let [first, second] = [pair[0], pair[1]].map(|row| log.line(row as usize));
        return Err(source.error_at(
            first.max(second),
            format!("line {} already gives the table's value at this point", first.min(second)),
        ));
    }
    let [y, x] = [0, 1].map(|axis| {
        let mut knots: Vec<_> = (0..log.len()).map(|row| place(row)[axis]).collect();
        sort_numbers(&mut knots);
        knots.dedup();
        knots
    });
    if x.len().saturating_mul(y.len()) > 4 * log.len() {
        return Err(Error::file(
            &source.path,
            "these points are scattered; a grid needs the same values of `x` for each `y`",
        ));
    }
    let mut values = vec![f64::NAN; x.len() * y.len()];
    for row in 0..log.len() {
        let [up, across] = [(&y, 0), (&x, 1)]
            .map(|(knots, axis)| knots.partition_point(|&knot| knot < place(row)[axis]));
        values[up * x.len() + across] = log.row(row)[wanted.len() - 1];
    }
    Ok(Points { x, y: if is_grid { y } else { Vec::new() }, values })
}

fn is_esri(source: &Source) -> Result<bool> {
    let mut head = Vec::new();
    source
        .text(None)?
        .take(64)
        .read_to_end(&mut head)
        .map_err(|cause| Error::io(&source.path, cause))?;
    let first = String::from_utf8_lossy(&head).to_ascii_lowercase();
    Ok(first.split_whitespace().next().is_some_and(|word| HEADER[..7].contains(&word)))
}

/// The rows run from north to south, and each value stands at the centre of its cell, or if stepped fills it.
fn esri(source: &Source, is_stepped: bool) -> Result<Points> {
    let (mut header, mut values, mut last_line) = ([None; HEADER.len()], Vec::new(), 0);
    let mut cells = None;
    let mut text = BufReader::new(source.text(None)?);
    for line in 1.. {
        let mut content = String::new();
        if text.read_line(&mut content).map_err(|cause| source.error_at(line, cause))? == 0 {
            break;
        }
        let number = |word: &str| {
            let parsed =
                word.replace(',', ".").parse::<f64>().ok().filter(|value| !value.is_infinite());
            parsed.ok_or_else(|| {
                source.error_at(
                    line,
                    format!(
                        "`{}` is not a number",
                        word.chars().take(40).collect::<String>().escape_debug()
                    ),
                )
            })
        };
        let mut words = content.split_whitespace().peekable();
        last_line = if words.peek().is_some() { line } else { last_line };
        let key = |word: &str| HEADER.iter().position(|key| key.eq_ignore_ascii_case(word));
        while let Some(key) = words.peek().and_then(|word| key(word)).filter(|_| cells.is_none()) {
            header[key] = Some(number(words.nth(1).unwrap_or_default())?);
        }
        if words.peek().is_none() {
            continue;
        }
        let count = match (cells, header) {
            (Some(count), _) => count,
            (_, [Some(columns), Some(rows), ..])
                if [columns, rows].iter().all(|count| *count >= 2.0 && count.fract() == 0.0) && columns * rows <= MOST_CELLS =>
            {
                motes_core::memory::check(16 * (columns * rows) as u64)?;
                *cells.insert((columns * rows) as usize)
            }
            _ => return Err(source.error_at(line, "a grid begins with whole `ncols` and `nrows` of 2 or more, and has at most a billion cells")),
        };
        // The mark is often the lowest `f32`, written to other digits in the header than in the cells.
        let mark = header[9].unwrap_or(-9999.0);
        let is_data = |value: &f64| {
            *value != mark && !(mark.abs() > 1e30 && (value / mark - 1.0).abs() < 1e-3)
        };
        for word in words {
            values.push(Some(number(word)?).filter(is_data).unwrap_or(f64::NAN));
        }
        if values.len() > count {
            return Err(
                source.error_at(line, format!("there are more values than the header's {count}"))
            );
        }
    }
    let [Some(columns), Some(rows), west, south, x, y, size, dx, dy, _] =
        header.map(|value| value.filter(|_| cells == Some(values.len())))
    else {
        return Err(source
            .error_at(last_line, format!("the grid is cut short, after {} values", values.len())));
    };
    let axis = |count: f64, corner: Option<f64>, centre: Option<f64>, size: Option<f64>| {
        let size = size.filter(|&size| size > 0.0)?;
        let first = centre.or(corner.map(|corner| corner + 0.5 * size))?
            - if is_stepped { 0.5 * size } else { 0.0 };
        Some((0..count as usize).map(|cell| first + cell as f64 * size).collect())
    };
    let (Some(x), Some(y)) =
        (axis(columns, west, x, dx.or(size)), axis(rows, south, y, dy.or(size)))
    else {
        return Err(source.error_at(
            1,
            "a grid's header needs `xllcorner`, `yllcorner` and a `cellsize` above 0",
        ));
    };
    Ok(Points { x, y, values: values.chunks(columns as usize).rev().flatten().copied().collect() })
}
