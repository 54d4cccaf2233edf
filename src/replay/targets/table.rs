//! Where tracks go, scan by scan: into their table, their exports and their scores.

use motes_core::error::Result;
use motes_logs::output::{Cell, Folder, Output, Sheet};
use motes_track::targets::Target;

use super::mot;
use super::truth::Truth;
use crate::replay::{Inputs, Row};
use crate::scenario::Setup;

pub(crate) struct Table<'a> {
    name: &'static str,
    row: Row<'a>,
    sheet: Sheet,
    /// Whether it has the columns `confirmed` and `id`.
    extras: [bool; 2],
    mot: Option<mot::Writer>,
    truth: Option<Truth>,
    pub(super) rows: usize,
    /// The time of each switch, with the ids of its tracks and its place.
    pub(super) switches: Vec<(i64, [usize; 2], [f64; 2])>,
}

/// The headings of a table of tracks, and which of `confirmed` and `id` it has.
pub(crate) fn headings(setup: &Setup, row: &Row) -> (Vec<String>, [bool; 2]) {
    let extras = [
        setup.document.section("targets").text("tentative") == Some("true"),
        setup.ports.iter().any(|port| port.identifies),
    ];
    let mut headings = row.headings(true);
    headings.insert(2, "existence".into());
    headings.extend(
        ["confirmed", "id"].into_iter().zip(extras).filter(|own| own.1).map(|own| own.0.into()),
    );
    (headings, extras)
}

pub(crate) fn cells<'a>(
    row: &Row,
    extras: [bool; 2],
    time: i64,
    target: &Target,
    label: Option<&'a str>,
) -> impl Iterator<Item = Cell<'a>> + use<'a> {
    let mut cells =
        vec![Cell::Time(time), Cell::Number(target.id as f64), Cell::Number(target.existence)];
    row.extend(&mut cells, &target.estimate, row.fix(&target.estimate));
    cells.extend(extras[0].then_some(Cell::Number(f64::from(target.is_confirmed))));
    cells.extend(extras[1].then_some(Cell::Text(label.unwrap_or_default())));
    cells.into_iter()
}

impl<'a> Table<'a> {
    pub(super) fn new(
        name: &'static str,
        setup: &'a Setup,
        inputs: &Inputs,
        folder: Option<&Folder>,
    ) -> Result<Self> {
        let row = Row::new(setup, inputs.frame);
        let (headings, extras) = headings(setup, &row);
        let sheet = Sheet::new(name, &headings, &inputs.form, folder)?;
        Ok(Self {
            name,
            row,
            sheet,
            extras,
            mot: mot::Writer::new(setup)?,
            truth: Truth::new(setup, inputs)?,
            rows: 0,
            switches: Vec::new(),
        })
    }

    pub(super) fn push<'b>(
        &mut self,
        time: i64,
        targets: &'b [Target],
        label: &dyn Fn(&Target) -> Option<&'b str>,
    ) -> Result<()> {
        if let Some(truth) = &mut self.truth {
            truth.score(time, targets);
            self.switches
                .extend(truth.metrics.switched.drain(..).map(|(ids, place)| (time, ids, place)));
        }
        self.rows += targets.len();
        for target in targets {
            target.estimate.check_spread()?;
            self.mot
                .iter_mut()
                .filter(|_| target.is_confirmed)
                .for_each(|mot| mot.push(time, target));
            self.sheet.push(cells(&self.row, self.extras, time, target, label(target)))?;
        }
        Ok(())
    }

    /// Returns the scores, if there is truth.
    pub(super) fn finish(
        self,
        folder: Option<&mut Folder>,
        output: &mut Output,
    ) -> Result<Option<[f64; 8]>> {
        self.sheet.finish(folder, output)?;
        output.contents.extend(self.mot.map(|mot| (format!("{}.txt", self.name), mot.bytes)));
        Ok(self.truth.map(Truth::finish))
    }
}
