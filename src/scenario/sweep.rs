//! How long a laser takes over its rays, as its log says.

use motes_core::error::Result;
use motes_logs::logs::{LogSpec, Preview, Source, number};
use motes_models::keys::{Definition, Section};

const KEY: &str = "time_increment";

/// A scanner's timing is fixed, so the first row that gives one speaks for all.
fn logged(sensor: &Section, find: &dyn Fn(&str) -> Source) -> Result<Option<f64>> {
    let spec = LogSpec::read(sensor)?;
    let Some(source) = spec.file.as_deref().map(find).filter(Source::exists) else {
        return Ok(None);
    };
    #[cfg(feature = "recordings")]
    if let Some(topic) = &spec.topic {
        return motes_logs::recordings::first_number(&source, topic, KEY);
    }
    let preview = Preview::new(&source, &spec)?;
    let column = preview.layout.names().position(|name| name.ends_with(KEY));
    Ok(column.and_then(|column| preview.rows.iter().find_map(|row| number(row.get(column)?))))
}

/// A log that cannot be read is left for its reader to explain.
pub(super) fn complete(model: &mut Definition, sensor: &Section, find: &dyn Fn(&str) -> Source) {
    if sensor.text("model") == Some("laser")
        && !sensor.has(KEY)
        && let Ok(Some(seconds)) = logged(sensor, find)
        && seconds != 0.0
        && seconds.abs() < 0.1
    {
        model.supply(&sensor.key(KEY), &seconds.to_string(), true);
    }
}
