//! Gathers a stream's rows into scans, and writes the tracks after each.

use std::io::Write;
use std::path::Path;

use motes_core::error::Result;
use motes_core::health::FindingKind;
use motes_logs::logs::TimeForm;
use motes_logs::output::{Cell, push_line};

use super::header::plain;
use super::{Follower, RowParser};
use crate::replay::Row;
use crate::replay::targets::table::{cells, headings};
use crate::scenario::{Frame, OpenScan, ScenarioTargets, Setup};

pub(crate) struct ManyTargets<'a> {
    targets: ScenarioTargets,
    parser: RowParser,
    row: Row<'a>,
    headings: (Vec<String>, [bool; 2]),
    csv: bool,

    told: Vec<(FindingKind, Option<String>)>,
    bytes: Vec<u8>,
}

impl<'a> ManyTargets<'a> {
    pub(crate) fn new(setup: &'a Setup, csv: bool) -> Result<Self> {
        let targets = ScenarioTargets::new(setup, setup.targets(&setup.model, &[])?, setup.frame)?;
        let row = Row::new(
            setup,
            setup.frame.or(setup
                .ports
                .iter()
                .any(|port| port.is_geodetic())
                .then_some(Frame([0.0; 3]))),
        );
        let (headings, mut bytes) = (headings(setup, &row), Vec::new());
        if csv {
            push_line(
                &headings.0.iter().map(|own| Cell::Text(own)).collect::<Vec<_>>(),
                &TimeForm::default(),
                &mut bytes,
            );
        }

        Ok(Self {
            targets,
            parser: RowParser::new(setup.ports.clone())?,
            row,
            headings,
            csv,
            told: Vec::new(),
            bytes,
        })
    }

    fn close_scan(&mut self) -> core::result::Result<(), String> {
        let Some((sensor, time, rows)) = self.targets.open.take() else { return Ok(()) };
        let ids: Vec<_> = rows.iter().filter_map(|row| row.1.as_deref()).collect();
        let taken = self.targets.take(
            sensor,
            time,
            &rows.iter().flat_map(|row| row.0.iter().copied()).collect::<Vec<_>>(),
            &ids,
        );
        if !taken
            .map_err(|error| format!("the scan before this line is left out: {}", plain(error)))?
        {
            return Err(
                "the scan before this line came too late to be used; see `filter.window`".into()
            );
        }
        self.row.frame = self.targets.frame.or(self.row.frame);
        let (time, form) = (
            self.targets.tracker.time().unwrap_or(time),
            self.parser.clock.form.clone().unwrap_or_default(),
        );
        let rows = self
            .targets
            .tracker
            .targets()
            .iter()
            .map(|own| cells(&self.row, self.headings.1, time, own, self.targets.label(own)));
        if self.csv {
            rows.for_each(|row| push_line(&row.collect::<Vec<_>>(), &form, &mut self.bytes));
            return Ok(());
        }
        let value = |cell| match cell {
            Cell::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (number as i64).into()
            }
            Cell::Number(number) | Cell::Measured(number, _) => number.into(),
            Cell::Text(text) => text.into(),
            Cell::Time(_) => serde_json::Value::Null,
        };
        let tracks = rows.map(|row| {
            self.headings.0.iter().zip(row.map(value)).skip(1).collect::<serde_json::Value>()
        });
        let quote = if matches!(form, TimeForm::Number(_)) { "" } else { "\"" };
        let _ = writeln!(
            self.bytes,
            "{{\"time\":{quote}{}{quote},\"tracks\":{}}}",
            form.text(time),
            tracks.collect::<serde_json::Value>()
        );
        Ok(())
    }
}

impl Follower for ManyTargets<'_> {
    fn take(&mut self, line: &str, _: u64) -> core::result::Result<bool, String> {
        if line.trim().is_empty() {
            return self.close_scan().map(|()| false);
        }
        let Some((row, time, clock)) = self.parser.parse(line, self.targets.tracker.time())? else {
            return Ok(false);
        };
        let continues =
            |own: &OpenScan| own.0 == row.port && self.targets.is_in_scan(own.0, own.1, time);
        let closed = if self.targets.open.as_ref().is_some_and(continues) {
            Ok(())
        } else {
            self.close_scan()
        };
        self.parser.clock = clock;
        let (.., rows) = self.targets.open.get_or_insert((row.port, time, Vec::new()));
        if rows.len() <= 1_000_000 {
            rows.extend(row.readings);
        }
        closed.map(|()| true)
    }

    fn warn(&mut self, _: u64, log: &mut dyn Write) {
        for finding in self.targets.tracker.health().findings {
            if !self.told.contains(&(finding.kind, finding.sensor.clone())) {
                let _ = writeln!(log, "warning: {}", finding.message);
                self.told.push((finding.kind, finding.sensor));
            }
        }
    }

    fn finish(&mut self, log: &mut dyn Write) {
        if let Err(cause) = self.close_scan() {
            let _ = writeln!(log, "at the end: {cause}");
        }
        self.warn(0, log);
    }

    fn written(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    fn save(&self, path: &Path) -> Result<()> {
        self.targets.save(path)
    }

    fn resume(&mut self, checkpoint: &[u8]) -> Result<Option<i64>> {
        self.targets.restore(checkpoint).map(|()| self.targets.tracker.time())
    }
}
