//! `forecast.csv`: the times after the logs, and a row for each.

use motes_core::error::{Error, Result};
use motes_core::math::seconds;
use motes_logs::logs::Unit;
use motes_logs::output::{Cell, Folder, Run, Sheet, brief};
use motes_models::equations::EquationModel;
use motes_track::tracker::Tracker;

use super::inputs::Inputs;
use super::row::quantile_headings;
use crate::scenario::Setup;

const USUAL_QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];
const MOST_ROWS: f64 = 100_000.0;

/// How far ahead a forecast goes.
pub(crate) struct Horizon {
    /// In nanoseconds.
    gap: f64,
    rows: usize,
    /// Whether only the times at which the model's intervals end are kept.
    keeps_ends: bool,
    levels: Vec<f64>,
}

/// Seconds, or a number and a unit of time.
fn span(text: &str) -> Option<f64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = Unit::parse(if unit.is_empty() { "s" } else { unit })
        .filter(|unit| unit.quantity == "time")?;
    number
        .trim()
        .parse()
        .ok()
        .map(|number| unit.convert(number))
        .filter(|span| *span > 0.0 && *span < 9e9)
}

impl Horizon {
    pub(crate) fn new(setup: &Setup, inputs: &Inputs, run: &Run) -> Result<Option<Self>> {
        let Some(text) = &run.forecast else { return Ok(None) };
        let refuse =
            |cause: String| Error::request(format!("cannot forecast `{text}` ahead: {cause}"));
        if setup.is_north_east_down {
            return Err(refuse(
                "a forecast is east, north and up, so leave `output.frame` out".into(),
            ));
        }
        let span = span(text)
            .ok_or_else(|| refuse("give seconds above 0, or a time such as `6 days`".into()))?;
        // Readings set the pace, and controls only if there are none.
        let logs = inputs.logs.iter().zip(&*setup.ports).filter(|pair| pair.0.intervals().1 > 0);
        let busiest = logs.max_by_key(|(log, port)| (port.sensor.is_some(), log.len()));
        let usual = busiest.map(|pair| seconds(pair.0.intervals().1));
        let rate = setup.document.section("output").get::<f64>("rate")?;
        let gap =
            rate.map(f64::recip).or(usual).or(setup.model.0.description.fixed_step).unwrap_or(span);
        // Months differ in length, so every step is looked at.
        let step = setup.model.0.description.fixed_step;
        let keeps_ends = rate.is_none()
            && setup.document.section("motion.reset").has("interval")
            && setup.model.ends_interval(0.0).is_some();
        let gap = step.filter(|_| keeps_ends).unwrap_or(gap);
        let rows = (span / gap + 1e-6).floor();
        if !(1.0..=MOST_ROWS).contains(&rows) {
            return Err(refuse(format!(
                "its rows are {} s apart, and it may have from 1 to 100,000; give a unit, as in `6 days`, or set `output.rate`",
                brief(gap, 6)
            )));
        }
        let asked = &setup.filter.builder.settings.quantiles;
        let levels = if asked.is_empty() { USUAL_QUANTILES.into() } else { asked.clone() };
        Ok(Some(Self { gap: gap * 1e9, rows: rows as usize, keeps_ends, levels }))
    }

    pub(crate) fn sheet(
        &self,
        setup: &Setup,
        inputs: &Inputs,
        folder: Option<&Folder>,
    ) -> Result<Sheet> {
        let shown = motes_core::model::groups::in_euler_angles(setup.model.components());
        let states = shown.iter().map(|component| component.name().to_owned());
        let mut headings = vec!["time".to_owned()];
        headings.extend((!inputs.tracks.is_empty()).then(|| "track".into()));
        for name in states
            .chain(motes_track::tracker::forecast_columns(&setup.model, &setup.model.0.description))
        {
            headings.extend(
                [name.clone(), format!("{name}_sd")]
                    .into_iter()
                    .chain(quantile_headings(&name, &self.levels)),
            );
        }
        Sheet::new("forecast", &headings, &inputs.form, folder)
    }

    /// Names the sensors that it has no columns for.
    pub(crate) fn note(setup: &Setup) -> Option<String> {
        let sensors = setup.model.sensors().iter().zip(&setup.model.0.sensors);
        let lacking = sensors.filter(|(info, own)| {
            info.is_scan || own.channels.iter().any(|channel| !channel.is_foreseeable)
        });
        let names: Vec<_> = lacking.map(|pair| pair.0.name()).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the forecast leaves out readings of {} that cannot be drawn from the state alone",
                names.join(" and ")
            )
        })
    }

    pub(crate) fn write(
        &self,
        setup: &Setup,
        tracker: &mut Tracker<EquationModel>,
        track: Option<&str>,
        sheet: &mut Sheet,
        run: &Run,
    ) -> Result<(Vec<i64>, motes_track::tracker::Forecast)> {
        let now = tracker.time().unwrap_or(0);
        let times: Vec<_> = (1..=self.rows)
            .map(|row| now.saturating_add((row as f64 * self.gap).round() as i64))
            .filter(|&time| {
                !self.keeps_ends || setup.model.ends_interval(seconds(time)) == Some(true)
            })
            .collect();
        let forecast =
            tracker.forecast_with(&times, &self.levels, &|share| run.tell("forecasting", share));
        let forecast = forecast.map_err(|error| match error {
            Error::InvalidState { component, .. } => {
                let name = setup.model.components()[component].name();
                Error::model(
                    "motion",
                    None,
                    format!("in the forecast, `{name}` is no longer a finite number"),
                )
            }
            Error::Model(error) => {
                Error::model(&error.key, error.span, format!("in the forecast, {}", error.message))
            }
            error => error,
        })?;
        for (&time, row) in times.iter().zip(&forecast.rows) {
            let numbers = row.iter().flat_map(|own| {
                [own.mean, own.sd].into_iter().chain(own.quantiles.iter().copied())
            });
            sheet.push(
                [Cell::Time(time)]
                    .into_iter()
                    .chain(track.map(Cell::Text))
                    .chain(numbers.map(Cell::Number)),
            )?;
        }
        Ok((times, forecast))
    }
}
