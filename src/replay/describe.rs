//! Says how each log is read.

use motes_core::error::Result;
use motes_core::math::seconds;
use motes_logs::logs::{Log, Role, Wanted};
use motes_logs::output::{Run, aligned, brief};

use super::inputs::Inputs;
use crate::scenario::Setup;

fn describe_log(log: &Log, wanted: &[Wanted]) -> String {
    let layout = (log.layout.width > 0).then(|| vec!["  layout".into(), log.layout.describe()]);
    let mut rows = Vec::from_iter(layout);
    for (name, how) in log.columns.iter().filter_map(|column| Some((&column.0, column.1.as_ref()?)))
    {
        let range = |index: usize| {
            let is_scan = matches!(wanted[index].role, Role::Ranges(_));
            let values = (0..log.len()).flat_map(|row| {
                log.row(row)[index..].iter().take(if is_scan { usize::MAX } else { 1 })
            });
            let (low, high, missing) = values.fold((f64::NAN, f64::NAN, 0), |all, &value| {
                (value.min(all.0), value.max(all.1), all.2 + usize::from(value.is_nan()))
            });
            let missing = if missing > 0 { format!(", {missing} missing") } else { String::new() };
            if name == "landmark" {
                format!(": {} ids{missing}", log.labels.texts.len())
            } else {
                format!(": {} to {}{missing}", brief(low, 5), brief(high, 5))
            }
        };
        let detail = if name == "time" {
            format!(" in {}", log.form.describe())
        } else {
            wanted.iter().position(|column| column.name == *name).map(range).unwrap_or_default()
        };
        rows.push(vec![format!("  {name}"), format!("{how}{detail}")]);
    }
    let (((longest, row), median), (first, last)) = (log.intervals(), log.span());
    let rate = if median > 0 {
        format!(", about {} a second", brief(1.0 / seconds(median), 3))
    } else {
        String::new()
    };
    let filtered = if log.filtered > 0 {
        format!(", {} left out by `keep`", log.filtered)
    } else {
        String::new()
    };
    rows.push(vec![
        "  rows".into(),
        format!(
            "{}{rate}; {} out of order, {} without a time{filtered}",
            log.len(),
            log.disordered,
            log.untimed
        ),
    ]);
    rows.push(vec![
        "  span".into(),
        format!(
            "{} to {} ({} s)",
            log.form.text(first),
            log.form.text(last),
            brief(seconds(last.saturating_sub(first)), 4)
        ),
    ]);
    let gaps = (1..log.len())
        .filter(|&row| {
            log.track(row) == log.track(row - 1)
                && log.time(row).saturating_sub(log.time(row - 1)) / 5 > median
        })
        .count();
    let gaps = if gaps == 0 {
        "none".into()
    } else {
        format!(
            "{gaps} over 5 times the usual interval; the longest is {} s, before line {}",
            brief(seconds(longest), 3),
            log.line(row)
        )
    };
    rows.push(vec!["  gaps".into(), gaps]);
    aligned(&rows)
}

pub(crate) fn describe(setup: &Setup) -> Result<String> {
    let inputs = Inputs::read(setup, &Run::new())?;
    let driver = super::Driver { rate: None, ..super::Driver::new(setup, &inputs)? };
    super::export::Exports::new(setup, &inputs)?;
    let mut names: Vec<_> =
        setup.model.components().iter().map(|component| component.group()).collect();
    names.dedup();
    let mut text = format!("estimates: {}\n", names.join(", "));
    for (index, (port, log)) in setup.ports.iter().zip(&inputs.logs).enumerate() {
        text += &format!(
            "\n{}: {}\n{}",
            port.name,
            inputs.sources[index].path.display(),
            describe_log(log, &port.wanted)
        );
        let unknown: Vec<_> = log
            .labels
            .texts
            .iter()
            .zip(&inputs.landmarks[index])
            .filter(|pair| pair.1.is_none())
            .map(|pair| pair.0.escape_debug().to_string())
            .take(10)
            .collect();
        if let Some(landmarks) = &port.landmarks {
            let lacking = if unknown.is_empty() {
                String::new()
            } else {
                format!(", which lacks {}", unknown.join(", "))
            };
            text +=
                &format!("  {} landmarks in {}{lacking}\n", landmarks.table.len(), landmarks.file);
        }
    }
    text.extend(inputs.truth.iter().map(|truth| {
        format!("\ntruth\n{}", describe_log(truth, &super::inputs::truth_columns(setup)))
    }));
    text.extend((!inputs.tracks.is_empty()).then(|| format!("\n{} tracks\n", inputs.tracks.len())));
    if setup.has_targets() {
        let (builder, _) = setup.targets(&setup.model, &[])?;
        let beliefs = builder
            .build()?
            .particles()
            .map_or("a few Gaussians".into(), |count| format!("{count} particles"));
        text += &format!("\ntargets\n  each is {beliefs}\n");
    } else if setup.filter.kalman.is_none() {
        let role = |(component, obstacle): (&motes_core::model::Component, &Option<String>)| {
            let role = obstacle
                .as_ref()
                .map_or("marginalised".into(), |obstacle| format!("sampled: {obstacle}"));
            vec![format!("  {}", component.name()), role]
        };
        let rows: Vec<_> =
            setup.model.components().iter().zip(&setup.filter.obstacles).map(role).collect();
        text += &format!("\nfilter\n{}", motes_logs::output::aligned(&rows));
    }
    text.extend(inputs.notes.iter().map(|note| format!("\nnote: {note}\n")));
    let mut tracks = Vec::new();
    for track in (0..inputs.track_count()).filter(|_| !setup.has_targets()) {
        tracks.push(driver.inspect(track).unwrap_or_else(|error| {
            text += &format!("\na replay would stop: {error}\n");
            Default::default()
        }));
    }
    let account =
        super::Account::new(setup, &inputs, Default::default(), &tracks.iter().collect::<Vec<_>>());
    for finding in account.json(setup, &inputs) {
        text += &format!(
            "\n{}: {}\n",
            finding["kind"].as_str().unwrap_or_default(),
            super::summary::finding(&finding)
        );
    }
    Ok(text)
}
