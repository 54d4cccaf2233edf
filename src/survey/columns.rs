//! Guesses from a log's headings and values what its columns are.

use std::path::Path;

use crate::catalog::Definition;
use crate::error::{Error, Result};
use crate::files;
use crate::logs::{Labels, Log, LogSpec, Preview, Role, Source, TimeReader, Wanted, number};

/// Endings of headings, without their punctuation, for each meaning. A leading `=` asks for the whole heading.
const MEANINGS: &[(&str, &[&str])] = &[
    ("latitude", &["latitude", "=lat", "gpslat"]),
    ("longitude", &["longitude", "=lon", "=lng", "=long", "gpslon"]),
    ("x", &["=x", "positionx", "posx", "=east", "=easting", "=px", "=prsrx"]),
    ("y", &["=y", "positiony", "posy", "=north", "=northing", "=py", "=prsry"]),
    (
        "speed",
        &[
            "=v",
            "=speed",
            "=velocity",
            "=vel",
            "linearx",
            "linearvelocity",
            "forwardvelocity",
            "=linear",
        ],
    ),
    (
        "turn_rate",
        &[
            "=w",
            "=omega",
            "yawrate",
            "turnrate",
            "angularz",
            "angularvelocity",
            "=gyroz",
            "=angular",
        ],
    ),
    ("range", &["=range", "=distance", "=dist"]),
    ("bearing", &["=bearing"]),
    (
        "id",
        &[
            "=id",
            "=mmsi",
            "=landmark",
            "=beacon",
            "=anchor",
            "=track",
            "=name",
            "=vehicle",
            "=icao24",
            "=barcode",
            "trackid",
            "beaconid",
            "anchorid",
            "destinationid",
            "landmarkid",
            "vehicleid",
            "objectid",
        ],
    ),
];
/// Words at the end of a heading that are its unit.
const SUFFIXES: &[&str] =
    &["m", "mm", "cm", "km", "deg", "degrees", "rad", "knots", "kmh", "mph", "mps", "dps"];

/// A column and what it seems to be.
#[derive(Clone)]
pub(super) struct Guess {
    pub(super) meaning: &'static str,
    /// As a TOML value: a heading or a position.
    pub(super) place: String,
    pub(super) unit: Option<String>,
    column: usize,
}

pub(super) struct Survey {
    source: Source,
    pub(super) preview: Preview,
    pub(super) guesses: Vec<Guess>,
    /// Why the time is read as it is.
    pub(super) time_note: String,
}

impl Survey {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let source = Source { path: path.into(), contents: None };
        let mut survey = Self {
            preview: Preview::new(&source, &LogSpec::default())?,
            source,
            guesses: Vec::new(),
            time_note: String::new(),
        };
        for (column, heading) in survey.preview.layout.header.clone().iter().enumerate() {
            let lower = heading.name.to_lowercase();
            let mut words: Vec<_> = lower
                .split(|letter: char| !letter.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .collect();
            let suffix = (words.len() > 1
                && words.last().is_some_and(|word| SUFFIXES.contains(word)))
            .then(|| words.pop())
            .flatten();
            let word = words.concat();
            let matches = |ending: &&str| {
                ending.strip_prefix('=').map_or(word.ends_with(ending), |whole| word == whole)
            };
            if let Some(&(meaning, _)) = MEANINGS
                .iter()
                .find(|(meaning, endings)| endings.iter().any(matches) && !survey.has(meaning))
            {
                let scaled = ["latitude", "longitude"].contains(&meaning)
                    && survey.values(column).any(|value| value.abs() > 1000.0);
                let unit = if scaled {
                    Some("1e-7 deg")
                } else {
                    suffix.filter(|unit| *unit != "m" && !meaning.ends_with("itude"))
                };
                survey
                    .guesses
                    .push(Guess { unit: unit.map(String::from), ..survey.guess(meaning, column) });
            }
        }
        survey.find_time();
        Ok(survey)
    }

    pub(super) fn guess(&self, meaning: &'static str, column: usize) -> Guess {
        let header = &self.preview.layout.header;
        let name = header.get(column).map(|heading| &heading.name).filter(|name| {
            self.preview.layout.guess(name) == Ok(Some(column)) && number(name).is_none()
        });
        Guess {
            meaning,
            place: name
                .map_or((column + 1).to_string(), |name| toml_edit::Value::from(name).to_string()),
            unit: None,
            column,
        }
    }

    fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.preview.rows.iter().filter_map(move |row| number(row.get(column)?))
    }

    /// Of the columns named like a time, a date or Unix time is best, and then one that rises on most rows.
    fn find_time(&mut self) {
        let layout = &self.preview.layout;
        let is_named = |column: &usize| {
            let name = layout
                .header
                .get(*column)
                .map_or(String::new(), |heading| heading.name.to_lowercase());
            ["time", "stamp", "date", "millis", "micros"].iter().any(|word| name.contains(word))
                || ["t", "ts", "year", "sec", "secs", "seconds"].contains(&name.as_str())
                || name.starts_with("t_")
        };
        let unnamed = (!self.has("id") || !self.has("x") && !self.has("latitude"))
            .then_some(0)
            .filter(|&column| self.guesses.iter().all(|guess| guess.column != column));
        let mut candidates: Vec<_> = (0..layout.width).filter(is_named).collect();
        candidates.extend(unnamed.filter(|_| candidates.is_empty()));
        let judge = |column: usize| {
            let heading = layout.header.get(column);
            let mut reader = TimeReader::new(
                heading.map_or("", |heading| &heading.name),
                heading
                    .and_then(|heading| heading.unit.as_ref())
                    .filter(|unit| unit.quantity == "time"),
                None,
            );
            let times: Vec<_> = self
                .preview
                .rows
                .iter()
                .filter_map(|row| reader.read(row.get(column)?).ok())
                .collect();
            let rises = times.windows(2).filter(|pair| pair[1] > pair[0]).count();
            let step =
                times.last()?.saturating_sub(times[0]) / rises.max(1) as i64 / crate::logs::SECOND;
            Some(((rises > 0 && !reader.assumed, 4 * rises / times.len()), column, reader, step))
        };
        let Some((_, column, reader, step)) =
            candidates.into_iter().filter_map(judge).rev().max_by_key(|found| found.0)
        else {
            return;
        };
        let whole = self.values(column).all(|value| value.fract() == 0.0);
        let unit = [(10_000_000, "ns"), (5000, "us"), (10, "ms")]
            .into_iter()
            .find(|scale| reader.assumed && whole && step >= scale.0)
            .map(|scale| scale.1);
        self.time_note = match (unit, reader.form) {
            (Some(unit), _) => format!("guess: times about {step} apart are in {unit}"),
            (_, form) => format!("guess: times are in {}", form.unwrap_or_default().describe()),
        };
        self.guesses
            .insert(0, Guess { unit: unit.map(String::from), ..self.guess("time", column) });
    }

    pub(super) fn has(&self, meaning: &str) -> bool {
        self.guesses.iter().any(|guess| guess.meaning == meaning)
    }

    pub(super) fn is_truth(&self) -> bool {
        let name =
            self.source.path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        name.contains("truth") || name.split(['_', '-']).any(|word| word == "gt")
    }

    /// Each of these names with the guess that serves it. `track` and `landmark` take the id.
    fn chosen<'a>(&'a self, names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, &'a Guess)> {
        let meaning =
            |name: &'a str| if ["track", "landmark"].contains(&name) { "id" } else { name };
        ["time"].into_iter().chain(names.iter().copied()).filter_map(move |name| {
            Some((name, self.guesses.iter().find(|guess| guess.meaning == meaning(name))?))
        })
    }

    /// The `columns` line for these names.
    pub(super) fn columns(&self, names: &[&str]) -> String {
        let entry = |(name, guess): (&str, &Guess)| match &guess.unit {
            Some(unit) => format!("{name} = {{ column = {}, unit = \"{unit}\" }}", guess.place),
            None => format!("{name} = {}", guess.place),
        };
        format!("{{ {} }}", self.chosen(names).map(entry).collect::<Vec<_>>().join(", "))
    }

    /// Reads the whole log, with these columns in order. A `track` gives it tracks, and is no column.
    pub(super) fn read(&self, names: &[&str]) -> Result<Log> {
        let mut definition = Definition::default();
        for (name, guess) in self.chosen(names) {
            definition.set(&format!("log.columns.{name}"), &(guess.column + 1).to_string());
            guess
                .unit
                .iter()
                .for_each(|unit| definition.set(&format!("log.columns.{name}.unit"), unit));
        }
        let wanted: Vec<_> = names
            .iter()
            .filter(|name| **name != "track")
            .map(|name| Wanted::new(name, Role::Number))
            .collect();
        let log = Log::read(
            &self.source,
            &LogSpec::read(&definition.section("log"))?,
            &wanted,
            Some(&mut Labels::default()),
        );
        log.map_err(|error| {
            if let Error::Model(error) = error {
                files::error(&self.source.path, error.message)
            } else {
                error
            }
        })
    }

    /// The first column of numbers that is nothing else.
    pub(super) fn other_number(&self) -> Option<usize> {
        (0..self.preview.layout.width).find(|&column| {
            self.guesses.first().is_none_or(|time| time.column != column)
                && self.values(column).next().is_some()
        })
    }
}
