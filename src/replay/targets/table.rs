//! Where tracks go, scan by scan: into their table, their exports, their scores and their plots.

use std::collections::BTreeMap;

use motes_core::error::Result;
use motes_logs::output::{Cell, Folder, Output, Sheet};
use motes_track::targets::Target;

use super::metrics::{Metrics, Object};
use super::mot;
use crate::replay::score::true_state;
use crate::replay::{Inputs, Row};
use crate::scenario::Setup;

/// An id, and its positions or boxes with their times.
type Path = (usize, Vec<(i64, [f64; 4])>);

/// The true objects, in the order in which they appear.
struct Truth {
    waiting: Vec<Path>,
    present: Vec<Path>,
    places: [Option<usize>; 4],
    from: i64,
    metrics: Metrics,
}

/// Stamps this many nanoseconds apart are of one frame.
const SAME_FRAME: i64 = 1_000_000;

impl Truth {
    fn new(setup: &Setup, inputs: &Inputs) -> Result<Option<Self>> {
        let (Some(log), description) = (&inputs.truth, &setup.model.0.description) else {
            return Ok(None);
        };
        let (section, boxes) = (setup.document.section("truth"), mot::box_of(description));
        let places = boxes
            .map_or(["x", "y", "z", ""].map(|name| description.index(name)), |own| own.map(Some));
        if places[0].is_none() {
            return Err(
                section.error("file", "tracks are scored by their `x`, which these do not have")
            );
        }
        let mut paths: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        for row in 0..log.len() {
            let state = true_state(setup, inputs, log.row(row));
            let point = places.map(|own| own.map_or(f64::NAN, |own| state[own]));
            paths
                .entry(log.track(row).unwrap_or(0) as usize)
                .or_default()
                .extend((!point[0].is_nan()).then_some((log.time(row), point)));
        }
        let mut waiting: Vec<_> = paths.into_iter().filter(|own| !own.1.is_empty()).collect();
        motes_core::math::order::sort_by(&mut waiting, |a, b| b.1[0].0.cmp(&a.1[0].0));
        let cutoff =
            section.get::<f64>("cutoff")?.unwrap_or(if boxes.is_some() { 0.5 } else { 20.0 });
        let settling = section.value::<f64>("settling")?;
        let from = inputs.span.0.saturating_add((settling * 1e9) as i64);
        Ok(Some(Self {
            waiting,
            present: Vec::new(),
            places,
            from,
            metrics: Metrics::new(cutoff, boxes.is_some()),
        }))
    }

    fn score(&mut self, time: i64, targets: &[Target]) {
        while let Some(path) =
            self.waiting.pop_if(|own| own.1[0].0.saturating_sub(SAME_FRAME) <= time)
        {
            self.present.push(path);
        }
        self.present.retain(|own| own.1[own.1.len() - 1].0.saturating_add(SAME_FRAME) >= time);
        let at = |(id, path): &Path| {
            let next = path.partition_point(|own| own.0 < time).min(path.len() - 1);
            let (from, to) = (path[next.saturating_sub(1)], path[next]);
            let share = ((time - from.0) as f64 / (to.0 - from.0).max(1) as f64).clamp(0.0, 1.0);
            (*id, core::array::from_fn(|own| from.1[own] + share * (to.1[own] - from.1[own])))
        };
        let track = |own: &Target| {
            (
                own.id as usize,
                self.places.map(|place| place.map_or(f64::NAN, |place| own.estimate.mean[place])),
            )
        };
        let mut tracks: Vec<Object> =
            targets.iter().filter(|own| own.is_confirmed).map(track).collect();
        if time >= self.from {
            self.metrics.push(&self.present.iter().map(at).collect::<Vec<_>>(), &mut tracks);
        }
    }
}

pub(crate) struct Table<'a> {
    name: &'static str,
    row: Row<'a>,
    sheet: Sheet,
    /// Whether it has the columns `confirmed` and `id`.
    extras: [bool; 2],
    mot: Option<mot::Writer>,
    truth: Option<Truth>,
    pub(super) rows: usize,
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
    let numbers = [target.id as f64, target.existence]
        .into_iter()
        .chain(row.numbers(&target.estimate, row.fix(&target.estimate)));
    let numbers =
        numbers.chain(extras[0].then_some(f64::from(target.is_confirmed))).map(Cell::Number);
    [Cell::Time(time)]
        .into_iter()
        .chain(numbers)
        .chain(extras[1].then_some(Cell::Text(label.unwrap_or_default())))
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
        })
    }

    pub(super) fn push<'b>(
        &mut self,
        time: i64,
        targets: &'b [Target],
        label: &dyn Fn(&Target) -> Option<&'b str>,
    ) -> Result<()> {
        self.truth.iter_mut().for_each(|truth| truth.score(time, targets));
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
    ) -> Option<[f64; 8]> {
        self.sheet.finish(folder, output);
        output.contents.extend(self.mot.map(|mot| (format!("{}.txt", self.name), mot.bytes)));
        self.truth.map(|truth| truth.metrics.finish())
    }
}
