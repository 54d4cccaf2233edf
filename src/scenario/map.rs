//! ROS maps: a YAML file that names a PGM or PNG image, read as map_server documents it.

use std::io::{Cursor, Read};
use std::path::Path;

use motes_core::error::{Error, Result};
use motes_logs::logs::Source;
use motes_models::catalog::{MAX_CELLS, Occupancy, OccupancyGrid};
use yaml_rust2::parser::{Event, Parser};

/// The bytes that a cell takes while its map is read and its distances are worked out.
const BYTES_A_CELL: u64 = 16;

fn contents(source: &Source, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.bytes()?.take(limit as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|cause| Error::io(&source.path, cause))? > limit {
        return Err(Error::file(&source.path, format!("this may be at most {limit} bytes long")));
    }
    Ok(bytes)
}

/// One key at the top of a map's description, with its line and all the scalars under it.
struct Entry {
    key: String,
    line: u64,
    values: Vec<String>,
}

struct Description<'a> {
    source: &'a Source,
    entries: Vec<Entry>,
}

impl<'a> Description<'a> {
    /// It goes by the parser's events, which keep their lines and cannot be blown up by aliases.
    fn read(source: &'a Source) -> Result<Self> {
        let bytes = contents(source, 1 << 16)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut parser = Parser::new_from_str(text.trim_start_matches('\u{feff}'));
        let mut entries: Vec<Entry> = Vec::new();
        let mut anchored: Vec<(usize, String)> = Vec::new();
        let mut depth = 0;
        let mut awaits_key = true;
        loop {
            let (event, mark) = parser
                .next_token()
                .map_err(|cause| source.error_at(cause.marker().line() as u64, cause.info()))?;
            let scalar = match event {
                Event::StreamEnd | Event::DocumentEnd => return Ok(Self { source, entries }),
                Event::MappingStart(..) | Event::SequenceStart(..) => {
                    depth += 1;
                    continue;
                }
                Event::MappingEnd | Event::SequenceEnd => {
                    depth -= 1;
                    awaits_key |= depth == 1;
                    continue;
                }
                Event::Scalar(text, _, anchor, _) => {
                    anchored.extend((anchor > 0).then(|| (anchor, text.clone())));
                    text
                }
                Event::Alias(anchor) => anchored
                    .iter()
                    .find(|known| known.0 == anchor)
                    .map(|known| known.1.clone())
                    .unwrap_or_default(),
                _ => continue,
            };
            if depth == 1 && awaits_key {
                entries.push(Entry { key: scalar, line: mark.line() as u64, values: Vec::new() });
            } else if let Some(entry) = entries.last_mut().filter(|entry| entry.values.len() < 8) {
                entry.values.push(scalar);
            }
            awaits_key ^= depth == 1;
        }
    }

    fn entry(&self, key: &str) -> Result<&Entry> {
        let lacking = || Error::file(&self.source.path, format!("a map needs `{key}`"));
        self.entries.iter().find(|entry| entry.key == key).ok_or_else(lacking)
    }

    fn text(&self, key: &str) -> Result<&str> {
        self.entry(key).map(|entry| entry.values.first().map_or("", |text| text.trim_end()))
    }

    fn numbers<const N: usize>(&self, key: &str) -> Result<[f64; N]> {
        let entry = self.entry(key)?;
        let number = |text: &str| match text.to_lowercase().as_str() {
            "true" | "yes" => Some(1.0),
            "false" | "no" => Some(0.0),
            text => text.parse().ok(),
        };
        let items = entry
            .values
            .iter()
            .flat_map(|text| text.split([',', ' ', '[', ']']))
            .filter(|item| !item.is_empty());
        let numbers: Option<Vec<f64>> = items.map(number).collect();
        let wrong = || self.source.error_at(entry.line, format!("`{key}` must be {N} number(s)"));
        numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(wrong)
    }
}

/// The size is checked first, since a small file can hold a huge image.
fn pixels(image: &Source) -> Result<image::DynamicImage> {
    let bytes = contents(image, 4 * MAX_CELLS)?;
    let reader = || image::io::Reader::new(Cursor::new(&bytes[..])).with_guessed_format();
    let blame = |cause: image::ImageError| Error::file(&image.path, cause);
    let (width, height) =
        reader().map_err(Into::into).and_then(image::io::Reader::into_dimensions).map_err(blame)?;
    let cells = u64::from(width) * u64::from(height);
    if cells > MAX_CELLS as u64 {
        let cause = format!(
            "it is {width} by {height} pixels, and a map may have at most 256 million cells"
        );
        return Err(Error::file(&image.path, cause));
    }
    motes_core::memory::check(BYTES_A_CELL * cells)
        .map_err(|cause| Error::file(&image.path, cause))?;
    reader().map_err(Into::into).and_then(image::io::Reader::decode).map_err(blame)
}

/// Returns the map, and the name of its image in the data folder.
pub(super) fn read(name: &str, find: &dyn Fn(&str) -> Source) -> Result<(OccupancyGrid, String)> {
    let source = find(name);
    let description = Description::read(&source)?;
    let origin = description.numbers("origin")?;
    let [resolution] = description.numbers("resolution")?;
    let [negate] = description.numbers("negate")?;
    let [occupied] = description.numbers("occupied_thresh")?;
    let [free] = description.numbers("free_thresh")?;
    if !(0.0 <= free && free <= occupied && occupied <= 1.0) {
        let message = "the thresholds lie from 0 to 1, with `free_thresh` below `occupied_thresh`";
        return Err(source.error_at(description.entry("free_thresh")?.line, message));
    }
    let is_raw = match description.text("mode").unwrap_or("trinary").to_lowercase().as_str() {
        "trinary" | "scale" => false,
        "raw" => true,
        _ => {
            return Err(
                source.error_at(description.entry("mode")?.line, "`mode` is trinary, scale or raw")
            );
        }
    };
    let image_name =
        Path::new(name).with_file_name(description.text("image")?).display().to_string();
    let pixels = pixels(&find(&image_name))?;
    let cell = |&[red, green, blue, alpha]: &[u8; 4]| {
        let shade = (f64::from(red) + f64::from(green) + f64::from(blue)) / 3.0;
        let occupancy = match () {
            () if is_raw => shade / 100.0,
            () if negate != 0.0 => shade / 255.0,
            () => 1.0 - shade / 255.0,
        };
        match occupancy {
            _ if occupancy > 1.0 || alpha < 255 && !is_raw => Occupancy::Unknown,
            _ if occupancy > occupied => Occupancy::Occupied,
            _ if occupancy < free => Occupancy::Free,
            _ => Occupancy::Unknown,
        }
    };
    let width = pixels.width() as usize;
    let cells: Vec<_> = match pixels {
        // Nearly every map is grey, and then has only so many shades to judge.
        image::DynamicImage::ImageLuma8(shades) => {
            let meanings: Vec<_> =
                (0..=255).map(|shade| cell(&[shade, shade, shade, 255])).collect();
            shades.as_raw().iter().map(|&shade| meanings[usize::from(shade)]).collect()
        }
        pixels => pixels.into_rgba8().as_chunks().0.iter().map(cell).collect(),
    };
    // An image's first row is the map's top.
    let cells = cells.rchunks(width.max(1)).collect::<Vec<_>>().concat();
    let grid = OccupancyGrid::new(cells, width, resolution, origin);
    Ok((grid.map_err(|cause| Error::file(&source.path, cause))?, image_name))
}
