//! Writes a stream's estimates, as JSON Lines or CSV.

use std::io::Write;

use motes_core::cloud::Estimate;
use motes_logs::logs::TimeForm;
use motes_logs::output::{Cell, push_line};
use motes_models::equations::EquationModel;

use crate::replay::Row;
use crate::scenario::{Frame, ScenarioTracker};

pub(crate) struct EstimateWriter<'a> {
    row: Row<'a>,
    model: EquationModel,
    headings: Vec<String>,

    /// Latitude and longitude until the frame has an origin, if there are such columns.
    no_fix: Option<[f64; 2]>,
    csv: bool,
    /// What has yet to be written out.
    pub(crate) bytes: Vec<u8>,
}

impl<'a> EstimateWriter<'a> {
    pub(crate) fn new(
        setup: &'a crate::scenario::Setup,
        tracker: &ScenarioTracker,
        csv: bool,
    ) -> Self {
        let model = tracker.tracker.model().clone();
        let geodetic =
            tracker.frame.is_some() || tracker.ports.iter().any(|port| port.is_geodetic());
        let row = Row::new(setup, geodetic.then_some(Frame([0.0; 3])));
        let headings = row.headings(false);
        let mut bytes = Vec::new();
        if csv {
            let cells = headings.iter().map(String::as_str).chain(["lost"]).map(Cell::Text);
            push_line(&cells.collect::<Vec<_>>(), &TimeForm::default(), &mut bytes);
        }
        let no_fix = row.fix(&Estimate::new(model.components().len())).map(|_| [f64::NAN; 2]);
        Self { row, model, headings, no_fix, csv, bytes }
    }

    pub(crate) fn push(
        &mut self,
        tracker: &mut ScenarioTracker,
        form: &TimeForm,
    ) -> Result<(), String> {
        let row = &mut self.row;
        row.frame = tracker.frame;
        let time = tracker.tracker.time().unwrap_or(0);
        let lost = tracker.tracker.is_lost();
        let estimate = tracker.tracker.estimate();
        if let Err(motes_core::error::Error::InvalidState { component, .. }) =
            estimate.check_spread()
        {
            return Err(format!(
                "the spread of `{}` is no longer a finite number",
                self.model.components()[component].name()
            ));
        }
        let mut cells = row.cells(time, None, estimate, row.fix(estimate).or(self.no_fix));
        let out = &mut self.bytes;
        if self.csv {
            cells.push(Cell::Number(f64::from(u8::from(lost))));
            push_line(&cells, form, out);
            return Ok(());
        }
        out.push(b'{');
        for (heading, cell) in self.headings.iter().zip(cells) {
            let _ = match (cell, form) {
                (Cell::Number(number) | Cell::Measured(number, _), _) => {
                    write!(out, "\"{heading}\":{},", serde_json::json!(number))
                }
                (_, TimeForm::Number(_)) => write!(out, "\"time\":{},", form.text(time)),
                _ => write!(out, "\"time\":\"{}\",", form.text(time)),
            };
        }
        let _ = writeln!(out, "\"lost\":{lost}}}");
        Ok(())
    }
}
