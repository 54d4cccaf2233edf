//! Guesses from a log's headings and values what its columns are.

use motes_core::error::{Error, Result};
use motes_logs::logs::{Labels, Log, LogSpec, Preview, Role, Source, TimeReader, Wanted, number};
use motes_models::keys::Definition;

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
    ("range", &["=range", "=distance", "=dist", "distancefromtag"]),
    ("difference", &["=tdoa", "rangedifference", "=difference"]),
    ("reference", &["=reference", "=ref", "referenceid", "referenceanchor"]),
    ("steering", &["=steering", "=steer", "steeringangle"]),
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
/// The same for the devices of an IMU, whose headings end in their axis.
const DEVICES: &[([&str; 3], &[&str])] = &[
    (["ax", "ay", "az"], &["=a", "acc", "accel", "accelerometer", "acceleration", "=arss"]),
    (
        ["gx", "gy", "gz"],
        &["=g", "=w", "gyr", "gyro", "gyroscope", "angularvelocity", "=omega", "=wrss"],
    ),
    (["mx", "my", "mz"], &["=m", "mag", "magnetometer", "magneticfield"]),
    (["ux", "uy", "uz"], &["dvl", "bodyvelocity", "bodyvel"]),
];
/// Meanings that only a model in three dimensions reads. They may share a column with another.
const SPATIAL: &[(&str, &[&str])] = &[
    ("z", &["=z", "positionz", "posz", "=up", "=pz", "=prsrz"]),
    ("height", &["=height", "=alt", "altitude", "=elevation"]),
    ("accuracy", &["=sd", "=std", "=sigma", "=accuracy", "horizontalaccuracy"]),
    ("roll", &["=roll"]),
    ("pitch", &["=pitch"]),
    ("yaw", &["=yaw", "=heading"]),
    ("pressure", &["pressure"]),
];

/// A file with one of these in its name has that device's axes under `x`, `y` and `z`, and no position.
const AXES: &[(&[&str], [&str; 3])] = &[
    (&["gyro"], ["gx", "gy", "gz"]),
    (&["accel"], ["ax", "ay", "az"]),
    (&["magn"], ["mx", "my", "mz"]),
    (&["dvl"], ["ux", "uy", "uz"]),
    (&["gravity", "orientation", "velocity"], ["", "", ""]),
];

/// Words at the end of a heading that are its unit.
const SUFFIXES: &[&str] = &[
    "m", "mm", "cm", "km", "deg", "degrees", "rad", "knots", "kmh", "mph", "mps", "dps", "g", "ut",
    "hpa", "pa",
];

/// The meanings that standard messages have.
const STANDARD: [&str; 22] = [
    "latitude",
    "longitude",
    "x",
    "y",
    "heading",
    "speed",
    "turn_rate",
    "z",
    "height",
    "ax",
    "ay",
    "az",
    "gx",
    "gy",
    "gz",
    "mx",
    "my",
    "mz",
    "vx",
    "vy",
    "vz",
    "pressure",
];

/// A heading without its punctuation, and the unit at its end.
fn word_and_unit(heading: &str) -> (String, Option<&'static str>) {
    let lower = heading.to_lowercase();
    let mut words: Vec<_> = lower
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    // `rostopic echo` puts this before each name.
    words.retain(|word| *word != "field" || !lower.starts_with("field."));
    let suffix =
        SUFFIXES.iter().copied().find(|suffix| words.len() > 1 && words.last() == Some(suffix));
    words.truncate(words.len() - usize::from(suffix.is_some()));
    (words.concat(), suffix)
}

fn ends(word: &str, ending: &str) -> bool {
    ending.strip_prefix('=').map_or(word.ends_with(ending), |whole| word == whole)
}

/// Whether a log with these headings could be of use.
#[cfg(feature = "recordings")]
pub(super) fn is_promising(layout: &motes_logs::logs::Layout) -> bool {
    let has_meaning = |heading: &str| {
        let word = word_and_unit(heading).0;
        MEANINGS.iter().any(|(meaning, endings)| {
            *meaning != "id" && endings.iter().any(|ending| ends(&word, ending))
        })
    };
    STANDARD.iter().any(|name| layout.has_convention(name)) || layout.names().any(has_meaning)
}

/// A column and what it seems to be.
#[derive(Clone)]
pub(super) struct Guess {
    pub(super) meaning: &'static str,
    /// As a TOML value: a heading or a position. Empty if a standard message has it where it always does.
    pub(super) place: String,
    /// For a time: the heading of the nanoseconds that go with it.
    nanoseconds: Option<String>,
    pub(super) unit: Option<String>,
    column: usize,
}

pub(super) struct Survey {
    source: Source,
    /// Set if the source is a sample of a recording's topic.
    pub(super) topic: Option<String>,
    pub(super) preview: Preview,
    pub(super) guesses: Vec<Guess>,
    /// Why the time is read as it is.
    pub(super) time_note: String,
}

impl Survey {
    pub(super) fn new(source: Source, topic: Option<String>) -> Result<Self> {
        let mut survey = Self {
            preview: Preview::new(&source, &LogSpec::default())?,
            source,
            topic,
            guesses: Vec::new(),
            time_note: String::new(),
        };
        let layout = &survey.preview.layout;
        let is_standard = |name: &&str| {
            layout.has_convention(name)
                && (survey.topic.is_some() || layout.guess(name) == Ok(None))
        };
        let standard = |meaning| Guess {
            meaning,
            place: String::new(),
            nanoseconds: None,
            unit: None,
            column: usize::MAX,
        };
        survey.guesses = STANDARD.into_iter().filter(is_standard).map(standard).collect();
        for (column, heading) in survey.preview.layout.header.clone().iter().enumerate() {
            let (word, suffix) = word_and_unit(&heading.name);
            if let Some(&(meaning, _)) = MEANINGS.iter().find(|(meaning, endings)| {
                endings.iter().any(|ending| ends(&word, ending)) && !survey.has(meaning)
            }) {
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
        survey.find_spatial();
        if let Some((_, axes)) = AXES.iter().find(|device| {
            survey.topic.is_none() && survey.is_called(device.0) && !survey.has("latitude")
        }) {
            let is_open: Vec<_> = axes.iter().map(|axis| !survey.has(axis)).collect();
            for guess in survey.guesses.iter_mut().filter(|guess| !guess.place.is_empty()) {
                let axis = ["x", "y", "z"].iter().position(|axis| *axis == guess.meaning);
                guess.meaning =
                    axis.filter(|&axis| is_open[axis]).map_or(guess.meaning, |axis| axes[axis]);
            }
        }
        Ok(survey)
    }

    fn find_spatial(&mut self) {
        for (column, heading) in self.preview.layout.header.clone().iter().enumerate() {
            let (word, suffix) = word_and_unit(&heading.name);
            let of_device = DEVICES.iter().find_map(|(meanings, endings)| {
                let has_axis = |axis: &&str| {
                    let stem = word.strip_suffix(&axis[1..]).or(word.strip_prefix(&axis[1..]));
                    stem.is_some_and(|stem| endings.iter().any(|ending| ends(stem, ending)))
                };
                meanings.iter().copied().find(has_axis)
            });
            let other = SPATIAL.iter().find(|own| own.1.iter().any(|ending| ends(&word, ending)));
            if let Some(meaning) =
                of_device.or(other.map(|own| own.0)).filter(|meaning| !self.has(meaning))
            {
                let unit = suffix
                    .filter(|unit| *unit != "m")
                    .map(|unit| if unit == "deg" { "deg/s" } else { unit });
                self.guesses
                    .push(Guess { unit: unit.map(String::from), ..self.guess(meaning, column) });
            }
        }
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
            nanoseconds: None,
            column,
        }
    }

    fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        self.preview.rows.iter().filter_map(move |row| number(row.get(column)?))
    }

    /// Of the columns named like a time, a date or Unix time is best, and then one that rises on most rows.
    fn find_time(&mut self) {
        let layout = &self.preview.layout;
        let pair = |(column, name): (usize, &str)| {
            let stem = name.strip_suffix("secs").or(name.strip_suffix("sec"))?;
            let mut fractions =
                ["nanosec", "nsec", "nsecs"].into_iter().map(|ending| format!("{stem}{ending}"));
            Some((column, fractions.find(|name| layout.has(name))?))
        };
        if let Some((column, fraction)) =
            layout.names().enumerate().find_map(pair).filter(|_| !layout.has("time"))
        {
            self.time_note = "guess: times are in seconds and nanoseconds".into();
            let time = Guess {
                nanoseconds: Some(fraction),
                unit: Some("s".into()),
                ..self.guess("time", column)
            };
            return self.guesses.insert(0, time);
        }
        let is_named = |column: &usize| {
            let name = layout
                .header
                .get(*column)
                .map_or(String::new(), |heading| heading.name.to_lowercase());
            ["time", "stamp", "date", "millis", "micros"].iter().any(|word| name.contains(word))
                || ["t", "gpst", "ts", "year", "sec", "secs", "seconds"].contains(&name.as_str())
                || name.starts_with("t_")
        };
        // A frame that is saved with its index has a first column that only counts the rows.
        let is_index = ["", "index", "unnamed: 0", "seq", "row"]
            .iter()
            .any(|name| layout.names().next().is_some_and(|own| own.eq_ignore_ascii_case(name)));
        let rises = |column: &usize| {
            self.values(*column).is_sorted()
                && self.values(*column).next() < self.values(*column).last()
        };
        let first = (1..layout.width).find(rises).filter(|_| {
            is_index
                && self.values(0).zip(self.values(0).skip(1)).all(|pair| pair.1 == pair.0 + 1.0)
        });
        let unnamed = (!self.has("id") || !self.has("x") && !self.has("latitude"))
            .then_some(first.unwrap_or(0))
            .filter(|&column| self.guesses.iter().all(|guess| guess.column != column));
        // What `motes export` writes has its time first, in seconds.
        let is_export = self.topic.is_some() || layout.names().take(2).eq(["time", "received"]);
        if is_export {
            self.time_note = "the messages' stamps".into();
            return self
                .guesses
                .insert(0, Guess { unit: Some("s".into()), ..self.guess("time", 0) });
        }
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
            let step = times.last()?.saturating_sub(times[0])
                / rises.max(1) as i64
                / motes_logs::logs::SECOND;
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

    /// The text in one of the first rows, under the column with this meaning.
    pub(super) fn cell(&self, row: usize, meaning: &str) -> Option<&str> {
        let guess = self.guesses.iter().find(|guess| guess.meaning == meaning)?;
        self.preview.rows.get(row)?.get(guess.column).map(|cell| &**cell)
    }

    /// The heading of the column with this meaning.
    pub(super) fn heading_of<'a>(&'a self, meaning: &'a str) -> &'a str {
        let guess = self.guesses.iter().find(|guess| guess.meaning == meaning);
        guess
            .and_then(|guess| self.preview.layout.header.get(guess.column))
            .map_or(meaning, |heading| &heading.name)
    }

    pub(super) fn has(&self, meaning: &str) -> bool {
        self.guesses.iter().any(|guess| guess.meaning == meaning)
    }

    /// Whether the topic's name, or else the file's, has one of these in it.
    pub(super) fn is_called(&self, parts: &[&str]) -> bool {
        let stem = self.source.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = format!(
            "_{}_",
            self.topic.as_deref().unwrap_or(&stem).to_lowercase().replace(['/', '-', '.'], "_")
        );
        parts.iter().any(|part| name.contains(part))
    }

    /// Each of these names with the guess that serves it. `track` and `landmark` take the id.
    fn chosen<'a>(&'a self, names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, &'a Guess)> {
        let meaning =
            |name: &'a str| if ["track", "landmark"].contains(&name) { "id" } else { name };
        ["time"].into_iter().chain(names.iter().copied()).filter_map(move |name| {
            Some((name, self.guesses.iter().find(|guess| guess.meaning == meaning(name))?))
        })
    }

    /// The value of `columns` for these names. It leaves out what is found without being told.
    pub(super) fn columns(&self, names: &[&str]) -> String {
        let entry = |(name, guess): (&str, &Guess)| {
            let quoted =
                |key: &str, text: &String| format!(", {key} = {}", toml_edit::Value::from(text));
            let keys = guess.unit.iter().map(|unit| quoted("unit", unit));
            match keys
                .chain(guess.nanoseconds.iter().map(|name| quoted("nanoseconds", name)))
                .collect::<String>()
            {
                keys if keys.is_empty() => format!("{name} = {}", guess.place),
                keys => format!("{name} = {{ column = {}{keys} }}", guess.place),
            }
        };
        let is_plain = |name: &str, guess: &Guess| {
            self.topic.is_some()
                && (name == "time" || guess.unit.is_none() && guess.place.trim_matches('"') == name)
        };
        let needed = self
            .chosen(names)
            .filter(|(name, guess)| !guess.place.is_empty() && !is_plain(name, guess));
        format!("{{ {} }}", needed.map(entry).collect::<Vec<_>>().join(", "))
    }

    /// Reads the whole log, with these columns in order. A `track` gives it tracks, and is no column.
    pub(super) fn read(&self, names: &[&str]) -> Result<Log> {
        let mut definition = Definition::default();
        for (name, guess) in self.chosen(names).filter(|pair| !pair.1.place.is_empty()) {
            definition.set(&format!("log.columns.{name}"), &(guess.column + 1).to_string());
            for (key, text) in [("unit", &guess.unit), ("nanoseconds", &guess.nanoseconds)] {
                text.iter()
                    .for_each(|text| definition.set(&format!("log.columns.{name}.{key}"), text));
            }
        }

        self.topic.iter().for_each(|topic| definition.set("log.topic", topic));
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
                Error::file(&self.source.path, error.message)
            } else {
                error
            }
        })
    }

    /// The columns of numbers, but for the time.
    pub(super) fn numbers(&self) -> Vec<usize> {
        let is_time =
            |column: usize| self.guesses.first().is_some_and(|time| time.column == column);
        (0..self.preview.layout.width)
            .filter(|&column| !is_time(column) && self.values(column).next().is_some())
            .collect()
    }
}
