//! Writes a stream's estimates, as JSON Lines or CSV.

use std::io::Write;

use crate::equations::EquationModel;
use crate::logs::TimeForm;
use crate::output::{Cell, push_line};
use crate::replay::Row;
use crate::scenario::{Frame, ScenarioTracker};

pub(crate) struct EstimateWriter {
    model: EquationModel,
    headings: Vec<String>,
    csv: bool,
    /// What has yet to be written out.
    pub(crate) bytes: Vec<u8>,
}

impl EstimateWriter {
    pub(crate) fn new(tracker: &ScenarioTracker, csv: bool) -> Self {
        let model = tracker.tracker.model().clone();
        let geodetic =
            tracker.frame.is_some() || tracker.ports.iter().any(|port| port.is_geodetic());
        let row = Row::new(&model.0.description, geodetic.then_some(Frame([0.0; 3])));
        let headings = row.headings(false);
        let mut bytes = Vec::new();
        if csv {
            let cells = headings.iter().map(String::as_str).chain(["lost"]).map(Cell::Text);
            push_line(cells, &TimeForm::default(), &mut bytes);
        }
        Self { model, headings, csv, bytes }
    }

    pub(crate) fn push(
        &mut self,
        tracker: &mut ScenarioTracker,
        form: &TimeForm,
    ) -> Result<(), String> {
        let row = Row::new(&self.model.0.description, tracker.frame);
        let time = tracker.tracker.time().unwrap_or(0);
        let lost = tracker.tracker.is_lost();
        let estimate = tracker.tracker.estimate();
        if let Err(crate::Error::InvalidState { component, .. }) = estimate.check_spread() {
            return Err(format!(
                "the spread of `{}` is no longer a finite number",
                self.model.components()[component].name()
            ));
        }
        // Latitude and longitude are empty until the frame has an origin.
        let cells = Row::cells(time, None, estimate, row.fix(estimate))
            .chain([Cell::Number(f64::NAN); 2])
            .take(self.headings.len());
        let out = &mut self.bytes;
        if self.csv {
            push_line(cells.chain([Cell::Number(f64::from(u8::from(lost)))]), form, out);
            return Ok(());
        }
        out.push(b'{');
        for (heading, cell) in self.headings.iter().zip(cells) {
            let _ = match (cell, form) {
                (Cell::Number(number), _) => {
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
