//! ROS maps: a flat YAML file that names a PGM or PNG image, read as map_server documents it.

use std::io::{Cursor, Read};
use std::path::Path;

use crate::catalog::{MAX_CELLS, Occupancy, OccupancyGrid};
use crate::error::Result;
use crate::files;
use crate::logs::Source;

fn contents(source: &Source, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source
        .bytes()?
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| files::io_error(&source.path, cause))?;
    if bytes.len() > limit {
        Err(files::error(&source.path, format!("this may be at most {limit} bytes long")))
    } else {
        Ok(bytes)
    }
}

/// Returns the map, and the name of its image in the data folder.
pub(super) fn read(name: &str, find: &dyn Fn(&str) -> Source) -> Result<(OccupancyGrid, String)> {
    let source = find(name);
    let text = String::from_utf8_lossy(&contents(&source, 1 << 16)?).replace("\r\n", "\n");
    let mut entries: Vec<(&str, String, u64)> = Vec::new();
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r'])) {
        let text = text.split(" #").next().unwrap_or_default().trim();
        match (text.strip_prefix("- "), entries.last_mut(), text.split_once(':')) {
            (Some(item), Some(list), _) => list.1 += &format!(",{item}"),
            (_, _, Some((key, value))) => {
                entries.push((key.trim(), value.trim().trim_matches(['"', '\'']).into(), line))
            }
            _ => {}
        }
    }
    let entry = |key: &str| {
        entries
            .iter()
            .find(|entry| entry.0 == key)
            .ok_or_else(|| files::error(&source.path, format!("a map needs `{key}`")))
    };
    let numbers = |key: &str, count: usize| {
        let (_, value, line) = entry(key)?;
        let value = value.to_lowercase().replace("true", "1").replace("false", "0");
        let parsed: Option<Vec<f64>> = value
            .split([',', '[', ']', ' '])
            .filter(|item| !item.is_empty())
            .map(|item| item.parse().ok())
            .collect();
        parsed
            .filter(|numbers| numbers.len() == count)
            .ok_or_else(|| source.error_at(*line, format!("`{key}` must be {count} number(s)")))
    };
    let (origin, resolution, negate) =
        (numbers("origin", 3)?, numbers("resolution", 1)?[0], numbers("negate", 1)?[0] != 0.0);
    let (occupied, free) = (numbers("occupied_thresh", 1)?[0], numbers("free_thresh", 1)?[0]);
    if !(0.0 <= free && free <= occupied && occupied <= 1.0) {
        let message = "the thresholds lie from 0 to 1, with `free_thresh` below `occupied_thresh`";
        return Err(source.error_at(entry("free_thresh")?.2, message));
    }
    let mode = entry("mode").map_or("trinary", |entry| &entry.1);
    if !["trinary", "scale", "raw"].contains(&mode) {
        return Err(source.error_at(entry("mode")?.2, "`mode` is trinary, scale or raw"));
    }
    let image_name = Path::new(name).with_file_name(&entry("image")?.1).display().to_string();
    let image = find(&image_name);
    let bytes = contents(&image, 4 * MAX_CELLS)?;
    let decode = || image::io::Reader::new(Cursor::new(&bytes)).with_guessed_format()?.decode();
    let pixels = decode().map_err(|cause| files::error(&image.path, cause))?.into_rgba8();
    let cell = |pixel: &image::Rgba<u8>| {
        let shade = pixel.0[..3].iter().map(|&channel| f64::from(channel)).sum::<f64>() / 3.0;
        let occupancy = if mode == "raw" {
            shade / 100.0
        } else if negate {
            shade / 255.0
        } else {
            1.0 - shade / 255.0
        };
        match occupancy {
            _ if occupancy > 1.0 || mode == "scale" && pixel.0[3] < 255 => Occupancy::Unknown,
            _ if occupancy > occupied => Occupancy::Occupied,
            _ if occupancy < free => Occupancy::Free,
            _ => Occupancy::Unknown,
        }
    };
    // An image's first row is the map's top.
    let cells = pixels.rows().rev().flatten().map(cell).collect();
    let grid = OccupancyGrid::new(
        cells,
        pixels.width() as usize,
        resolution,
        [origin[0], origin[1], origin[2]],
    );
    Ok((grid.map_err(|cause| files::error(&source.path, cause))?, image_name))
}
