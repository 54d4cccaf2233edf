//! The settings of a sensor that maps its landmarks, and the numbers that stand for their ids.

use motes_core::digest::Digest;
use motes_core::error::Result;
use motes_logs::logs::canonical;
use motes_models::keys::Section;

/// The landmark of a reading.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sighted<'a> {
    /// Its row in the sensor's table, if it has one.
    pub(crate) row: Option<u32>,
    pub(crate) id: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    /// The doubt about each place in the table, unless that has a column for it.
    pub(super) sd: f64,
    ignored: Vec<String>,
}

/// A sensor maps if it says so, or if it names the column of its landmarks' ids and has no table of them.
pub(super) fn is_asked(sensor: &Section) -> Result<bool> {
    let columns = sensor.section("columns");
    let has_ids = columns.has("landmark") && !columns.has("landmark.x") && sensor.has("model");
    let is_usual =
        has_ids && ["landmarks", "landmark", "station"].iter().all(|key| !sensor.has(key));
    Ok(sensor
        .of(&[motes_models::keys::SENSOR])
        .get("mapping")?
        .unwrap_or(is_usual || sensor.has("mapping")))
}

impl Mapping {
    pub(super) fn read(sensor: &Section) -> Result<Self> {
        let section = sensor.of(&[super::keys::SENSOR]).section("mapping");
        if section.has("sd") && !sensor.has("landmarks") {
            return Err(section
                .error("sd", "`sd` is the doubt about a table of `landmarks`, and there is none"));
        }
        let sd = section.value("sd")?;
        let ids = section.settings().filter(|pair| pair.0.starts_with("ignore"));
        Ok(Self { sd, ignored: ids.map(|pair| canonical(&pair.1.text).into()).collect() })
    }

    /// The number that the model knows an id by, or none if it is no landmark's. A whole number stands for
    /// itself, and any other text has a digest that ends in a half.
    pub(super) fn number(&self, id: &str) -> Option<f64> {
        let id = canonical(id.trim());
        let whole = id.parse::<i64>().ok().filter(|whole| whole.unsigned_abs() < 1 << 52);
        let number = whole
            .map_or_else(|| (Digest::EMPTY.text(&id).0 >> 13) as f64 + 0.5, |whole| whole as f64);
        (!id.is_empty() && !self.ignored.iter().any(|own| *own == id)).then_some(number)
    }
}
