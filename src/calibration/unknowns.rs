//! The numbers that a scenario leaves unsaid, each with its prior.

use motes_core::health::FindingKind;
use motes_core::math::{exp, ln};
use motes_logs::output::brief;
use motes_models::keys::Section;

use super::evidence::Trial;
use crate::scenario::{Port, RECEIVER_SHARE, Scenario, has_usual_error};

/// The spread of the logarithm of a noise that is left out.
const VAGUE: f64 = 2.0;
pub(super) const HOUR: f64 = 3600.0;
/// Some of every reading is new, if only its rounding.
const MOST_LASTING: f64 = 0.9999;
/// The metres by which an antenna sways about where an IMU puts it.
const UNMODELLED: f64 = 0.1;
/// The seconds by which a receiver may well be late.
const LATENCY: f64 = 0.15;

/// The motions that can be calibrated, each with whether it has a heading, and a first guess at each part of its noise.
pub(super) fn motion(model: &str) -> Option<(bool, &'static [(&'static str, f64)])> {
    Some(match model {
        "unicycle" | "differential_drive" | "bicycle" | "odometry" | "odometry_pose"
        | "encoders" => {
            (true, &[("noise.forward", 0.05), ("noise.slip", 0.03), ("noise.turn", 0.01)])
        }
        "turn_rate_speed" => (true, &[("noise.speed", 0.5), ("noise.turn_rate", 0.1)]),
        "coordinated_turn" => (false, &[("noise.velocity", 0.5), ("noise.turn_rate", 0.05)]),
        "random_walk" | "constant_velocity" | "constant_acceleration" => (false, &[("noise", 0.5)]),
        _ => return None,
    })
}

fn sensor_noise(model: &str) -> &'static [(&'static str, f64)] {
    match model {
        "position" | "range" => &[("noise", 0.5)],
        "speed" => &[("noise", 0.2)],
        "heading" | "bearing" | "turn_rate" => &[("noise", 0.05)],
        "range_bearing" => &[("noise.range", 0.3), ("noise.bearing", 0.05)],
        _ => &[],
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Plain,
    /// Its logarithm has the prior.
    Noise,
    /// So too for a factor on the column `accuracy`, which is 1 unless the logs say otherwise.
    Accuracy,
    /// The same, where it is a guess in any case.
    Factor,
    /// So too for a factor on the noises that the table `key` states. That is never written down, since they are the
    /// user's word. It keeps other unknowns from being bent to make up for them.
    Excess,
    /// Its logarithm has the prior, and it is kept only if the logs ask for it.
    Duration,
    /// The share of a variance that lasts. The prior is on the logarithm of what is left white, and `usual` is a share too.
    Share,
    /// The standard deviation of a state's first value, whose logarithm has the prior.
    Spread,
    /// It moves the stamps of this log.
    Delay(usize),
}

#[derive(Clone)]
pub(crate) struct Unknown {
    pub(super) source: String,
    pub(super) key: String,
    pub(super) kind: FindingKind,
    /// What it is, in words. The unknowns of one source that share this are kept or dropped together.
    pub(super) what: &'static str,
    pub(super) form: Form,
    /// The value that it has if the data are as they say, and the prior's standard deviation round that.
    pub(super) usual: f64,
    pub(super) sd: f64,
    /// How many of those it is from there.
    pub(super) shift: f64,
    /// The least value that it may have; of a share, the least that stays white.
    pub(super) least: f64,
    /// The most that a noise may be.
    pub(super) most: f64,
    /// Whether it is fitted whatever the evidence for it, though its form does not ask for that.
    pub(super) is_guess: bool,
}

impl Unknown {
    /// A noise that a draft has guessed, which may be a factor on the stated accuracy.
    pub(crate) fn guess(key: &str, [usual, least]: [f64; 2], is_factor: bool) -> Self {
        let source =
            key.strip_prefix("sensors.").unwrap_or(key).split('.').next().unwrap_or_default();
        let (form, sd) = if is_factor { (Form::Factor, 1.0) } else { (Form::Noise, VAGUE) };
        Self {
            source: source.into(),
            key: key.into(),
            kind: if source == "motion" { FindingKind::MotionNoise } else { FindingKind::Noise },
            what: "noise is measured",
            form,
            usual: usual.max(least),
            sd,
            shift: 0.0,
            least,
            most: f64::INFINITY,
            is_guess: false,
        }
    }

    /// Any other number that a draft has guessed, to about this standard deviation.
    pub(crate) fn number(key: &str, usual: f64, sd: f64) -> Self {
        Self {
            form: Form::Plain,
            what: "size is measured",
            sd,
            is_guess: true,
            ..Self::guess(key, [usual, f64::NEG_INFINITY], false)
        }
    }

    pub(crate) fn at_most(self, most: f64) -> Self {
        Self { most, ..self }
    }

    /// With this standard deviation for its prior.
    pub(crate) fn within(self, sd: f64) -> Self {
        Self { sd, ..self }
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    pub(super) fn value(&self) -> f64 {
        match self.form {
            Form::Share => (1.0 - (1.0 - self.usual) * exp(-2.0 * self.sd * self.shift))
                .clamp(0.0, MOST_LASTING.min(1.0 - self.least)),
            Form::Noise
            | Form::Accuracy
            | Form::Factor
            | Form::Excess
            | Form::Duration
            | Form::Spread => {
                (self.usual * exp(self.sd * self.shift)).max(self.least).min(self.most)
            }
            _ => self.usual + self.sd * self.shift,
        }
    }

    /// The least and the most `shift` that a fit may give it. These are the two bounds that a sound fit often rests on, since a
    /// receiver smooths its fixes: they then scatter less than their noise, and all of their error lasts.
    pub(super) fn reach(&self) -> [f64; 2] {
        match self.form {
            Form::Excess => [ln(self.least) / self.sd, f64::INFINITY],
            Form::Share if self.least == 0.0 => {
                [f64::NEG_INFINITY, ln((1.0 - self.usual) / (1.0 - MOST_LASTING)) / (2.0 * self.sd)]
            }
            _ => [f64::NEG_INFINITY, f64::INFINITY],
        }
    }

    /// Whether it has to be put into a scenario that does not state it.
    pub(super) fn acts(&self) -> bool {
        self.shift != 0.0 || matches!(self.form, Form::Noise | Form::Excess)
    }

    /// Whether it is in every fit, whatever the evidence for it.
    pub(super) fn is_needed(&self) -> bool {
        self.is_guess || matches!(self.form, Form::Noise | Form::Factor | Form::Excess)
    }

    /// As a scenario has it, with this many digits.
    pub(super) fn text(&self, digits: usize) -> String {
        let number = brief(self.value(), digits as _);
        match self.form {
            Form::Accuracy | Form::Factor => format!("{number} * accuracy"),
            Form::Spread => format!("normal(0, {number})"),
            _ => number,
        }
    }

    pub(crate) fn toml(&self) -> String {
        let text = self.text(4);
        if text.parse::<f64>().is_ok() { text } else { format!("{text:?}") }
    }

    /// Moves it to a value, and widens its prior to hold that.
    pub(super) fn start_at(&mut self, value: f64) {
        self.sd = self.sd.max(value.abs());
        self.shift = value / self.sd;
    }
}

pub(super) fn set(scenario: &Scenario, unknowns: &[Unknown]) -> Scenario {
    unknowns
        .iter()
        .fold(scenario.clone(), |scenario, unknown| scenario.set(&unknown.key, unknown.toml()))
}

/// The noises that are left out. A sensor that may state its own accuracy has one only if `all` is set.
pub(super) fn noises(top: &Section, all: bool) -> Vec<Unknown> {
    let (sensors, mut unknowns) = (top.section("sensors"), Vec::new());
    let mut add = |section: &Section, parts: &[(&str, f64)]| {
        let is_unsaid = section.names().iter().all(|name| !name.starts_with("noise"));
        unknowns.extend(
            parts
                .iter()
                .filter(|_| is_unsaid)
                .map(|&(key, usual)| Unknown::guess(&section.key(key), [usual, 0.0], false)),
        );
    };
    if top.has("targets") {
        return Vec::new();
    }
    let parts = top.text("motion.model").and_then(motion).map_or(&[][..], |(_, parts)| parts);
    add(&top.section("motion"), parts);
    for name in sensors.names() {
        let (sensor, model) =
            (sensors.section(name), sensors.section(name).text("model").unwrap_or_default());
        if all || !sensor.has("topic") {
            add(&sensor, sensor_noise(model));
        }
    }
    unknowns
}

/// The keys and values of the noises in a model's table that a factor can be put before.
pub(super) fn stated<'a>(trial: &'a Trial, table: &str) -> Vec<(&'a str, &'a str)> {
    let section = trial.setup.builder.definition.section(table);
    let noises = section.settings().filter(|own| own.0.starts_with("noise"));
    let noises = noises.map(|(_, own)| (&*own.key, &*own.text));
    noises.filter(|own| motes_models::equations::Formula::new("", own.1).is_ok()).collect()
}

/// The least factor on a source's noise. Residuals cannot show the error that a sensor of position keeps, unless something
/// else says where the body is, so what does not scatter is taken to last.
fn least_factor(trial: &Trial, table: &str) -> f64 {
    let (document, description) = (&trial.setup.document, &trial.setup.model.0.description);
    let gives_fixes =
        |table: &str| matches!(document.section(table).text("model"), Some("gps" | "position"));
    let is_anchor = |port: &Port| {
        port.sensor.is_some_and(|sensor| description.sensors[sensor].locates)
            && !gives_fixes(&port.spec.key)
    };
    let is_anchored =
        !description.starts_unknown && trial.is_driven() || trial.setup.ports.iter().any(is_anchor);
    f64::from(gives_fixes(table) && !is_anchored)
}

/// The share and the duration in a sensor's table of a slow error, round these values.
/// `size` is that of the sensor's whole error in metres, if that is known.
pub(super) fn slow_error(
    table: &Section,
    [share, duration]: [f64; 2],
    size: Option<f64>,
) -> Vec<Unknown> {
    let parts = [
        ("share", Form::Share, share, 1.5, "share of error that lasts is measured"),
        ("duration", Form::Duration, duration, 2.5, "slow error has its duration measured"),
    ];
    // An IMU's small errors of mounting and timing have no state, and would pass for motion if the fixes left no room for them.
    let white = size.map_or(1.0, |size| (UNMODELLED / size).powi(2)).min(1.0 - RECEIVER_SHARE)
        * f64::from(table.root().text("motion.model") == Some("inertial"));
    let parts = parts.into_iter().filter(|part| !table.has(part.0));
    parts
        .map(|(key, form, usual, sd, what)| Unknown {
            kind: FindingKind::Correlation,
            what,
            form,
            sd,
            least: if form == Form::Share { white } else { 0.0 },
            ..Unknown::guess(&table.key(key), [usual, 0.0], false)
        })
        .collect()
}

/// What is measured beside any noise that is, whatever the evidence for it. The usual share of a receiver's error that lasts is a guess,
/// for which a noise would make up. And its fixes always reach a logger some time after an IMU's rows of the same moment.
pub(super) fn of_receivers(trial: &Trial) -> Vec<Unknown> {
    let is_late = |unknown: &Unknown| {
        let model = trial.setup.document.section("sensors").section(&unknown.source).text("model");
        trial.setup.model.0.description.strapdown().is_some()
            && matches!(model, Some("gps" | "velocity"))
    };
    let guess = |unknown: Unknown| match unknown.form {
        Form::Share => Some(Unknown { is_guess: true, ..unknown }),
        Form::Delay(_) if is_late(&unknown) => {
            Some(Unknown { is_guess: true, sd: LATENCY, ..unknown })
        }
        _ => None,
    };
    calibrations(trial).into_iter().filter_map(guess).collect()
}

/// One for each table that states a noise. `free` are those that are being measured.
pub(super) fn excesses(trial: &Trial, free: &[Unknown]) -> Vec<Unknown> {
    let sensors = trial
        .setup
        .ports
        .iter()
        .filter(|port| port.sensor.is_some())
        .map(|port| (&*port.name, &*port.spec.key));
    let is_stated = |&(source, table): &(&str, &str)| {
        !stated(trial, table).is_empty()
            && trial
                .setup
                .document
                .section(table)
                .names()
                .iter()
                .any(|name| name.starts_with("noise"))
            && free.iter().all(|own| own.source != source)
    };
    let excess = |(source, table): (&str, &str)| Unknown {
        source: source.into(),
        what: "",
        form: Form::Excess,
        sd: 1.0,
        ..Unknown::guess(table, [1.0, least_factor(trial, table)], false)
    };
    sensors.chain([("motion", "motion")]).filter(is_stated).map(excess).collect()
}

/// Scales, biases, lever arms and delays.
pub(super) fn calibrations(trial: &Trial) -> Vec<Unknown> {
    use FindingKind::{Bias, Clock, Noise, Scale};
    let (definition, mut unknowns) = (&trial.setup.builder.definition, Vec::new());
    let has_heading =
        definition.section("motion").text("model").and_then(motion).is_some_and(|own| own.0);
    let is_driven = trial.is_driven();
    for source in trial.sources() {
        let (is_sensor, model) = (source.port.sensor.is_some(), source.model);
        let table = if is_sensor { &*source.port.spec.key } else { "motion" };
        let (stated, own) = (trial.setup.document.section(table), definition.section(table));
        let is_wheeled = !is_sensor
            && has_heading
            && own.text("model") != Some("turn_rate_speed")
            && source.index == trial.setup.model.sensors().len();
        let is_placed = ["gps", "position", "range", "bearing", "range_bearing"].contains(&model);
        let is_mounted = is_driven
            && has_heading
            && is_placed
            && !["mount.x", "mount.y", "station"].iter().any(|key| own.has(key));
        let is_stated = source.port.columns().contains(&"accuracy") && !stated.has("noise");
        // The accuracy of a receiver's class is only a guess.
        let is_guess =
            source.log.columns.iter().any(|(name, read)| name == "accuracy" && read.is_none());
        let options = [
            (is_wheeled, "scale", Scale, "distances are scaled", Form::Plain, 1.0, 0.1),
            (is_wheeled, "turn_scale", Scale, "turns are scaled", Form::Plain, 1.0, 0.1),
            (is_wheeled, "turn_bias", Bias, "turns drift", Form::Plain, 0.0, 0.02),
            (is_mounted, "mount.x", Bias, "place is off the body's origin", Form::Plain, 0.0, 1.0),
            (is_mounted, "mount.y", Bias, "place is off the body's origin", Form::Plain, 0.0, 1.0),
            (
                is_sensor && is_driven,
                "time_offset",
                Clock,
                "stamps are off the motion's",
                Form::Delay(source.index),
                0.0,
                0.5,
            ),
            (
                ["range", "range_bearing", "speed"].contains(&model),
                "scale",
                Scale,
                "readings are scaled",
                Form::Plain,
                1.0,
                0.1,
            ),
            (
                ["range", "heading", "bearing"].contains(&model),
                "bias",
                Bias,
                "readings have a bias",
                Form::Plain,
                0.0,
                0.5,
            ),
            (model == "turn_rate", "bias", Bias, "readings have a bias", Form::Plain, 0.0, 0.02),
            (
                model == "range_bearing",
                "bias.range",
                Bias,
                "ranges have a bias",
                Form::Plain,
                0.0,
                0.5,
            ),
            (
                model == "range_bearing",
                "bias.bearing",
                Bias,
                "bearings have a bias",
                Form::Plain,
                0.0,
                0.2,
            ),
            (
                is_sensor && is_stated,
                "noise",
                Noise,
                if is_guess { "noise is measured" } else { "stated accuracy is off" },
                if is_guess { Form::Factor } else { Form::Accuracy },
                1.0,
                1.5,
            ),
        ];
        for (_, key, kind, what, form, usual, sd) in
            options.into_iter().filter(|own| own.0 && !stated.has(own.1))
        {
            let name = if is_sensor { &*source.port.name } else { "motion" };
            unknowns.push(Unknown {
                source: name.into(),
                key: own.key(key),
                kind,
                what,
                form,
                usual,
                sd,
                shift: 0.0,
                most: f64::INFINITY,
                is_guess: false,
                least: if key == "noise" { least_factor(trial, table) } else { 0.0 },
            });
        }
        if has_usual_error(&stated) {
            let column = source.port.columns().iter().position(|name| *name == "accuracy");
            let stated_sizes = column.into_iter().flat_map(|column| {
                (0..source.log.len()).map(move |row| source.log.row(row)[column])
            });
            let size = stated_sizes.fold(crate::scenario::USUAL_ACCURACY, f64::min);
            unknowns.extend(slow_error(
                &stated.section("slow_error"),
                [RECEIVER_SHARE, HOUR],
                Some(size),
            ));
        }
    }
    unknowns
}
