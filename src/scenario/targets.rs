//! The `targets` table.

use motes_core::error::{Error, Result};
use motes_core::random::Key;
use motes_core::suggest::hint;
use motes_models::equations::{EquationModel, Formula, is_drawn};
use motes_models::keys::{Section, Shape};
use motes_track::targets::{Coverage, PARTICLES, TargetBuilder, TargetTracker};

use super::keys::COVERAGE;
use super::{Port, Setup};

/// A sensor's setting: its own, or else that for all.
fn setting<'a>(targets: &Section<'a>, sensor: &str, name: &str) -> Option<Section<'a>> {
    [targets.section(&format!("sensors.{sensor}")).of(&[COVERAGE]), targets.clone()]
        .into_iter()
        .find(|own| own.has(name))
}

/// The names in a setting that are no parameters.
pub(super) fn columns_of(
    targets: &Section,
    sensor: &str,
    name: &str,
) -> Result<Vec<motes_models::equations::Field>> {
    let Some(own) = setting(targets, sensor, name) else { return Ok(Vec::new()) };
    let (parameters, mut fields) = (
        targets.root().section("parameters"),
        Formula::new(&own.key(name), own.text(name).unwrap_or("0"))?.fields,
    );
    fields.retain(|field| !parameters.has(&field.name));
    Ok(fields)
}

/// Every name that the table's expressions use.
pub(super) fn names_used(targets: &Section) -> Vec<String> {
    let formulas = targets.settings().filter_map(|(_, own)| Formula::new(&own.key, &own.text).ok());
    formulas.flat_map(|formula| formula.fields).map(|field| field.name).collect()
}

/// A formula whose parameters have their values. Its other names are places in a list of numbers.
#[derive(Clone)]
pub(crate) struct Expression {
    formula: Formula,
    slots: Vec<core::result::Result<f64, usize>>,
}

impl Expression {
    pub(crate) fn at(&self, numbers: &[f64]) -> f64 {
        self.formula.evaluate(
            &self
                .slots
                .iter()
                .map(|slot| slot.unwrap_or_else(|place| numbers[place]))
                .collect::<Vec<_>>(),
        )
    }

    fn is_constant(&self) -> bool {
        self.slots.iter().all(|slot| slot.is_ok())
    }
}

/// What makes one detection differ from another. They read the model's fields, and then the row.
#[derive(Clone, Default)]
pub(crate) struct Weighing {
    /// With its mean and its greatest value over the field of view.
    pub(crate) clutter: Option<(Expression, [f64; 2])>,
    pub(crate) evidence: Option<Expression>,
    /// Rows up to this many nanoseconds after the first of a scan belong to it.
    pub(crate) sweep: i64,
}

struct Reader<'a> {
    setup: &'a Setup,
    targets: Section<'a>,
    /// The values of the unknown parameters.
    values: &'a [(String, f64)],
}

impl Reader<'_> {
    fn parameter(&self, name: &str, depth: usize) -> Result<Option<f64>> {
        let parameters = self.setup.document.section("parameters");
        match (self.values.iter().find(|own| own.0 == name), parameters.text(name)) {
            (Some(own), _) => Ok(Some(own.1)),
            (None, Some(text)) if is_drawn(text) || depth > 64 => Err(unknown(name)),
            (None, Some(_)) => Ok(Some(self.bind(&parameters, name, &[], depth + 1)?.at(&[]))),
            (None, None) => Ok(None),
        }
    }

    fn bind(
        &self,
        section: &Section,
        name: &str,
        names: &[&str],
        depth: usize,
    ) -> Result<Expression> {
        let text = section
            .text(name)
            .ok_or_else(|| section.error(name, "this is a number or an expression"))?;
        let formula = Formula::new(&section.key(name), text)?;
        let slot = |field: &motes_models::equations::Field| match (
            self.parameter(&field.name, depth)?,
            names.iter().position(|own| *own == field.name),
        ) {
            (Some(value), _) => Ok(Ok(value)),
            (None, Some(place)) => Ok(Err(place)),
            (None, None) => Err(Error::model(
                &field.key,
                field.span.clone(),
                format!(
                    "unknown name `{}`{}",
                    field.name,
                    hint(&field.name, names.iter().copied())
                ),
            )),
        };
        Ok(Expression { slots: formula.fields.iter().map(slot).collect::<Result<_>>()?, formula })
    }

    /// A number that may be an expression of parameters.
    fn number(&self, section: &Section, name: &str) -> Result<Option<f64>> {
        if !section.has(name) {
            return section.get(name);
        }
        let value = self.bind(section, name, &[], 0)?.at(&[]);
        match section.declared(name)?.0 {
            Shape::Expression(range) if !range.holds(value) => {
                Err(section.error(name, format!("`{name}` must be {}", range.requirement())))
            }
            _ => Ok(Some(value)),
        }
    }

    fn pair(
        &self,
        section: &Section,
        name: &str,
        holds: fn([f64; 2]) -> bool,
        requirement: &str,
    ) -> Result<[f64; 2]> {
        let [first, second, third] =
            [0, 1, 2].map(|place| self.number(section, &format!("{name}.{place}")));
        match (first?, second?, third?) {
            (Some(first), Some(second), None) if holds([first, second]) => Ok([first, second]),
            _ => Err(section.error(name, format!("this is {requirement}"))),
        }
    }

    fn range(&self, section: &Section, name: &str) -> Result<[f64; 2]> {
        self.pair(
            section,
            name,
            |[low, high]| low < high,
            "a pair of rising numbers, as in [0, 100]",
        )
    }

    fn place(section: &Section, name: &str, among: &[&str], what: &str) -> Result<usize> {
        let lacking =
            || section.error(name, format!("{what} `{name}`{}", hint(name, among.iter().copied())));
        among.iter().position(|own| *own == name).ok_or_else(lacking)
    }

    fn sensor(
        &self,
        model: &EquationModel,
        port: &Port,
        index: usize,
    ) -> Result<(Coverage, Weighing)> {
        let (sensor, info) = (&model.0.sensors[index], &model.sensors()[index]);
        if sensor.associates() {
            return Err(Error::model(
                &format!("sensors.{}.association", port.name),
                None,
                "`association` is for one object; with `targets`, give `detection` and `clutter` there",
            ));
        }
        let find = |name: &str| setting(&self.targets, &port.name, name);
        let lacking = |name: &str, meaning: &str| {
            Error::model("targets", None, format!("{} needs `{name}`: {meaning}", port.name))
        };
        let channels: Vec<_> = info.channels.iter().map(String::as_str).collect();
        let ranges = channels
            .iter()
            .map(|name| format!("{name} = [low, high]"))
            .collect::<Vec<_>>()
            .join(", ");
        let view = find("field_of_view")
            .ok_or_else(|| lacking("field_of_view", &format!("{{ {ranges} }}")))?
            .section("field_of_view");
        let mut coverage = Coverage::new(0.01, 0.0);
        // A field of view for all the sensors may name more than one of them observes.
        let is_shared = !self.targets.has(&format!("sensors.{}.field_of_view", port.name));
        let elsewhere = |name: &&str| {
            is_shared
                && !channels.contains(name)
                && model.sensors().iter().any(|own| own.channels.iter().any(|own| own == name))
        };
        for name in view.names().into_iter().filter(|name| !elsewhere(name)) {
            let channel = Self::place(
                &view,
                name,
                &channels[..channels.len().min(8)],
                &format!("{} does not observe", port.name),
            )?;
            coverage.view[channel] = Some(self.range(&view, name)?);
        }
        if let Some(channel) = (0..channels.len()).find(|&own| {
            sensor.channels[own].has_residual()
                && coverage.view.get(own).is_none_or(Option::is_none)
        }) {
            return Err(Error::model(
                &view.prefix,
                None,
                format!(
                    "{}'s field of view needs `{} = [low, high]`, to spread the clutter over",
                    port.name, channels[channel]
                ),
            ));
        }
        // A transponder makes no false reports, and its silence at any one moment says next to nothing.
        let own = |name: &str| {
            Some(self.targets.section(&format!("sensors.{}", port.name)).of(&[COVERAGE]))
                .filter(|own| own.has(name))
        };
        let usual = |name: &str, meaning: &str| {
            if port.identifies {
                Ok(own(name))
            } else {
                find(name).map(Some).ok_or_else(|| lacking(name, meaning))
            }
        };
        if let Some(section) =
            usual("detection", "the probability that a target in view is detected")?
        {
            let states: Vec<_> = model.components().iter().map(|own| own.name()).collect();
            let detection = self.bind(&section, "detection", &states, 0)?;
            if detection.is_constant() {
                coverage.detection = self.number(&section, "detection")?.unwrap_or(1.0);
            } else {
                coverage = Coverage { detection: 0.5, ..coverage }
                    .detection_by_state(move |state| detection.at(state));
            }
        }
        let names = sensor
            .fields
            .iter()
            .map(|own| own.name.as_str())
            .chain(port.wanted.iter().map(|own| own.name.as_str()));
        let (names, mut weighing): (Vec<_>, _) = (names.collect(), Weighing::default());
        if let Some(section) = usual("clutter", "the mean number of false detections in a scan")? {
            let clutter = self.bind(&section, "clutter", &names, 0)?;
            let (mut generator, count) =
                (Key::new(0).generator(), if clutter.is_constant() { 1 } else { 4096 });
            let sample = |_| {
                let mut numbers = vec![f64::NAN; names.len()];
                for (channel, [low, high]) in sensor
                    .channels
                    .iter()
                    .zip(coverage.view)
                    .filter_map(|own| Some((own.0, own.1?)))
                {
                    numbers[channel.field] = low + (high - low) * generator.uniform();
                }
                clutter.at(&numbers)
            };
            let samples: Vec<_> = (0..count).map(sample).collect();
            if !samples.iter().all(|own| (0.0..1e9).contains(own)) {
                return Err(section.error("clutter", "`clutter` must be 0 or more all over the field of view, and may depend only on what that names"));
            }
            coverage.clutter = samples.iter().sum::<f64>() / f64::from(count);
            let extremes = [coverage.clutter, samples.into_iter().fold(0.0, f64::max)];
            weighing.clutter = (count > 1 && coverage.clutter > 0.0).then_some((clutter, extremes));
        }
        weighing.evidence = find("evidence")
            .filter(|_| !port.identifies)
            .map(|own| self.bind(&own, "evidence", &names, 0))
            .transpose()?;
        let duplicates = find("duplicates").map(|own| self.number(&own, "duplicates"));
        coverage.duplicates = duplicates.transpose()?.flatten().unwrap_or(coverage.duplicates);
        coverage.timeout = port.timeout;
        let sweep = find("sweep").map(|own| self.number(&own, "sweep"));
        weighing.sweep = (sweep.transpose()?.flatten().unwrap_or(0.0) * 1e9) as i64;
        Ok((coverage, weighing))
    }
}

fn unknown(name: &str) -> Error {
    Error::model(
        &format!("parameters.{name}"),
        None,
        format!(
            "many targets are tracked with known parameters: give `{name}` a number, or let `motes fit` find one"
        ),
    )
}

impl Setup {
    pub(crate) fn has_targets(&self) -> bool {
        self.document.section("").has("targets")
    }

    /// The settings for a model without unknown parameters, which are given these values.
    pub(crate) fn targets(
        &self,
        model: &EquationModel,
        values: &[(String, f64)],
    ) -> Result<(TargetBuilder<EquationModel>, Vec<Weighing>)> {
        if let Some(own) =
            model.components().iter().find(|own| own.kind() == motes_core::model::Kind::Parameter)
        {
            return Err(unknown(own.name()));
        }
        let (targets, filter) = (self.document.section("targets"), self.document.section("filter"));
        let reader = Reader { setup: self, targets: targets.clone(), values };
        let lacking = |what: &str| Error::model("targets", None, format!("`targets` needs {what}"));
        let births = reader
            .number(&targets, "births")?
            .ok_or_else(|| lacking("`births`: how many appear in a second"))?;
        let lifetime = reader
            .number(&targets, "lifetime")?
            .ok_or_else(|| lacking("`lifetime`: the seconds for which one stays, on average"))?;
        let mut builder = TargetTracker::builder(model.clone(), births, lifetime)
            .seed(self.filter.seed())
            .window(self.filter.window);
        let sensors: Vec<_> = model.sensors().iter().map(|own| own.name()).collect();
        for name in targets.section("sensors").names() {
            Reader::place(&targets.section("sensors"), name, &sensors, "there is no sensor")?;
        }
        let (settings, mut weighings) = (&mut builder.settings, Vec::new());
        for (index, port) in self.ports.iter().enumerate().take(sensors.len()) {
            let (coverage, weighing) = reader.sensor(model, port, index)?;
            settings.sensors.push(coverage);
            weighings.push(weighing);
        }
        let (states, region): (Vec<_>, _) =
            (model.components().iter().map(|own| own.name()).collect(), targets.section("region"));
        for name in region.names() {
            settings.region.push((
                Reader::place(&region, name, &states, "there is no state")?,
                reader.range(&region, name)?,
            ));
        }
        for own in targets
            .section("known")
            .names()
            .into_iter()
            .map(|name| targets.section(&format!("known.{name}")))
        {
            let component = |name| {
                let moments = reader.pair(
                    &own,
                    name,
                    |own| own[1] >= 0.0,
                    "a mean and a standard deviation, as in [100, 5]",
                )?;
                Ok((Reader::place(&own, name, &states, "there is no state")?, moments))
            };
            settings.known.push(own.names().into_iter().map(component).collect::<Result<_>>()?);
        }
        let share = |name| reader.number(&targets, name);
        settings.present = reader.number(&targets, "present")?.unwrap_or(births * lifetime);
        settings.confirm = share("confirm")?.unwrap_or(settings.confirm);
        settings.keep = share("keep")?.unwrap_or(settings.keep);
        let [interval, duration] = settings.occlusion();
        settings.occlusion = Some([
            reader.number(&targets, "occlusion.interval")?.unwrap_or(interval),
            reader.number(&targets, "occlusion.duration")?.unwrap_or(duration),
        ]);
        let form = self.ports.first().and_then(|port| port.spec.time_reader().form);
        settings.start = self.start(form.as_ref())?;
        settings.tentative = targets.value("tentative")?;
        settings.most = targets.value("most")?;
        settings.is_extended =
            self.filter.kalman == Some(motes_core::filter::KalmanMethod::Extended);
        if self.filter.kalman.is_none() && (filter.has("particles") || filter.has("method")) {
            let particles =
                if filter.has("particles") { filter.value("particles")? } else { PARTICLES.usual };
            if !PARTICLES.holds(particles) {
                return Err(filter.error(
                    "particles",
                    format!(
                        "each target may have from {} to {} particles",
                        PARTICLES.least, PARTICLES.most
                    ),
                ));
            }
            settings.particles = Some(particles);
        }
        let understood = ["method", "particles", "seed", "threads", "window"];
        match filter.names().into_iter().find(|name| !understood.contains(name)) {
            Some(name) => Err(filter.error(
                name,
                format!(
                    "`{name}` is for one object; many targets take only {}",
                    understood.join(", ")
                ),
            )),
            None => Ok((builder, weighings)),
        }
    }
}
