//! Compiles a sensor: its score, residuals, simulated readings, and the states that explain a reading.

use alloc::{format, string::String, sync::Arc, vec::Vec};

use super::compiler::{Compiler, Field, Part, Scope, Variate};
use super::graph::{CLOCK, Id, Node};
use super::library::{Family, STUDENT_T, WRAPPED_STUDENT_T};
use super::operation::Operation::*;
use super::program::Program;
use super::start::{draw_defaults, is_named};
use crate::catalog::{
    self, Definition, Entry, GEOMETRY, Laser, Moved, OccupancyGrid, RowForm, SENSOR_KEYS, SENSORS,
    Section, Written,
};
use crate::error::{Error, Result};
use crate::model::{Component, Description, Kind, Quantity, SensorInfo};

/// One observation statement.
#[derive(Debug)]
pub(crate) struct Channel {
    /// The field that it observes.
    pub(crate) field: usize,
    /// All the fields that it needs.
    needs: Vec<usize>,
    pub(crate) angular: bool,
    /// Its place among the outputs of the residual program.
    pub(super) residual: Option<usize>,
}

impl Channel {
    pub(super) fn is_present(&self, values: &[f64]) -> bool {
        self.needs.iter().all(|&field| !values[field].is_nan())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Sensor {
    pub(crate) form: RowForm,
    pub(crate) fields: Vec<Field>,
    pub(crate) channels: Vec<Channel>,
    pub(super) score: Program,
    pub(super) residuals: Program,
    /// Whether the residuals hold all that a reading says of the state.
    pub(super) gaussian: bool,
    /// Whether its density leaves room for outliers.
    forgiving: bool,
    /// With the number of normals that it takes.
    pub(super) draw: Option<(Program, usize)>,
    /// For the start, and for when the filter is lost.
    pub(super) locate: Option<[Program; 2]>,
    pub(super) locate_needs: Vec<usize>,
    /// With data association: the log-probability of no detection, and the log-weight of each one.
    pub(super) association: Option<Program>,
    pub(crate) laser: Option<Laser>,
    /// A laser's geometry, if its rows give some of that.
    pub(super) geometry: Option<Program>,
    /// The components that its density depends on.
    pub(super) sees: Vec<usize>,
    pub(crate) is_geographic: bool,
    pub(super) spacing: Option<[f64; 2]>,
    /// The distance and direction of what the sensor looks at.
    pub(super) sight: Option<Program>,
}

/// What every sensor of a model is compiled against.
pub(super) struct Context<'d> {
    pub(super) definition: &'d Definition,
    pub(super) components: &'d [Component],
    pub(super) moved: &'d [Moved],
    pub(super) open: bool,
    pub(super) others: &'d [&'d str],
}

impl<'d> Context<'d> {
    pub(super) fn compile(
        &self,
        name: &str,
        map: Option<Arc<OccupancyGrid>>,
        description: &mut Description,
    ) -> Result<Sensor> {
        let section = self.definition.section("sensors").section(name);
        let entry = catalog::find(&section, SENSORS, SENSOR_KEYS, self.others)?;
        let states: Vec<_> = self
            .components
            .iter()
            .filter(|component| component.kind() != Kind::Parameter)
            .map(Component::name)
            .collect();
        let mut info = SensorInfo { gate: section.positive("gate")?, ..SensorInfo::new(name) };
        let every = [section.positive("every.distance")?, section.positive("every.turn")?];
        let spacing =
            section.has("every").then(|| every.map(|least| least.unwrap_or(f64::INFINITY)));
        let written =
            entry.map_or(Ok(Written::default()), |entry| (entry.write)(&section, &states))?;
        let mut sensor = Sensor {
            form: written.form,
            is_geographic: written.is_geographic,
            spacing,
            ..Sensor::default()
        };
        if written.form == RowForm::Scan {
            let constant =
                |name: &str| {
                    let mut compiler =
                        Compiler::new(self.definition, self.components, Part::Sensor, false);
                    let Some(text) = section.text(name) else { return Ok(None) };
                    let id = compiler.expression(&section.key(name), text, Scope::User)?;
                    compiler.graph.value(id).map(Some).ok_or_else(|| {
                        section.error(name, "a laser's settings must be known numbers")
                    })
                };
            let map = map.ok_or_else(|| section.error("model", "a laser needs a `map`"))?;
            let geometry = self.geometry(&section, &mut sensor, description)?;
            sensor.laser = Some(Laser::new(&section, map, &states, geometry, &constant)?);
            info.is_scan = true;
            (info.locates, description.start_draws) = (true, description.start_draws.max(4));
        } else {
            self.observations(&section, entry, &written, &mut sensor, description)?;
            self.locate(&section, entry, &written, &mut sensor, description)?;
            info.locates = sensor.locate.is_some();
            info.channels = sensor
                .channels
                .iter()
                .map(|channel| sensor.fields[channel.field].name.clone())
                .collect();
            let column = |(index, field): (usize, &Field)| {
                field.info(sensor.channels.iter().any(|channel| channel.field == index))
            };
            info.columns = sensor.fields.iter().enumerate().map(column).collect();
            info.calibrated = entry.is_some();
            // With data association, a missed detection counts as an outlier.
            info.tolerance = if sensor.association.is_some() {
                Some(0.35)
            } else {
                sensor.forgiving.then_some(0.15)
            };
        }
        if info.gate.is_some()
            && (sensor.association.is_some()
                || sensor.channels.iter().all(|channel| channel.residual.is_none()))
        {
            return Err(section.error("gate", "this sensor has no residuals to gate"));
        }
        description.sensors.push(info);
        Ok(sensor)
    }

    /// A laser's angles and limits, with NaN for each that its rows give.
    fn geometry(
        &self,
        section: &Section,
        sensor: &mut Sensor,
        description: &mut Description,
    ) -> Result<[f64; 4]> {
        let mut compiler = Compiler::new(self.definition, self.components, Part::Sensor, self.open);
        let mut ids = [0; 4];
        for (id, name) in ids.iter_mut().zip(GEOMETRY) {
            let text = section.text(name).or((name == "range_min").then_some("0"));
            let text =
                text.ok_or_else(|| section.error("model", format!("a laser needs `{name}`")))?;
            *id = compiler.expression(&section.key(name), text, Scope::User)?;
            if compiler.graph.varies[*id] {
                return Err(
                    section.error(name, "a laser's settings must be known numbers, or columns")
                );
            }
        }
        let geometry = ids.map(|id| compiler.graph.value(id).unwrap_or(f64::NAN));
        if geometry.iter().any(|value| value.is_nan()) {
            sensor.geometry = Some(Program::new(&compiler.graph, &ids, description));
            sensor.fields = compiler.fields;
        }
        Ok(geometry)
    }

    fn observations(
        &self,
        section: &Section,
        entry: Option<&'static Entry>,
        written: &Written,
        sensor: &mut Sensor,
        description: &mut Description,
    ) -> Result<()> {
        let mut compiler = Compiler::new(self.definition, self.components, Part::Sensor, self.open);
        if let Some(entry) = entry {
            let named = compiler.statements(
                &section.key("model"),
                &written.equations,
                Scope::Catalogue(section, entry),
            )?;
            compiler.declare(written.measures);
            compiler.replaceable = compiler.observations.len();
            let value = |name: &str| named.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
            if let [Some(distance), Some(x), Some(y)] =
                ["distance", "sight.x", "sight.y"].map(value)
            {
                let mut direction = compiler.graph.binary(Atan2, y, x);
                direction = value("facing")
                    .map_or(direction, |facing| compiler.graph.binary(Subtract, direction, facing));
                sensor.sight =
                    Some(Program::new(&compiler.graph, &[distance, direction], description));
            }
        }
        if let Some(text) = section.text("equations") {
            compiler.statements(&section.key("equations"), text, Scope::User)?;
        }
        if compiler.observations.is_empty() {
            return Err(section.error(
                "equations",
                "a sensor needs a statement such as `column ~ normal(mean, sd)`",
            ));
        }
        let mut observations = compiler.observations.clone();
        if let Some([degrees]) =
            settings(&mut compiler, section, [("student_t", "a > 0", "above 0")])?
        {
            for (_, variate) in
                observations.iter_mut().filter(|pair| pair.1.distribution.family == Family::Normal)
            {
                variate.distribution =
                    if variate.distribution.angular { &WRAPPED_STUDENT_T } else { &STUDENT_T };
                variate.arguments.push(degrees);
            }
        }
        let (mut terms, mut residuals) = (Vec::new(), Vec::new());
        sensor.gaussian = true;
        for (field, variate) in &observations {
            let density = compiler.density(variate)?;
            let needs = compiler.fields_of(&[density, variate.value]);
            if variate.distribution.angular {
                compiler.fields[*field].quantity.get_or_insert(Quantity::Angle);
            }
            let mut term = density;
            for &field in &needs {
                let value = compiler.graph.node(Node::Input(CLOCK.len() + field));
                let (present, zero) =
                    (compiler.graph.binary(Equal, value, value), compiler.graph.constant(0.0));
                term = compiler.graph.apply(Select, [present, term, zero]);
            }
            // A reading with its only statement missing never reaches the filter.
            terms.push(if observations.len() == 1 { density } else { term });
            let formulas = variate.distribution.residual;
            sensor.channels.push(Channel {
                field: *field,
                needs,
                angular: variate.distribution.angular,
                residual: formulas.map(|_| residuals.len()),
            });
            for text in formulas.into_iter().flatten() {
                residuals.push(compiler.about(variate, text, &[])?);
            }
            sensor.gaussian &=
                formulas.is_some() && compiler.graph.varies[residuals[residuals.len() - 2]];
        }
        let mut score = compiler.total(&terms);
        let clutter = [
            ("clutter.share", "a >= 0 and a < 1", "from 0 to under 1"),
            ("clutter.density", "a > 0", "above 0"),
        ];
        let clutter = settings(&mut compiler, section, clutter)?;
        sensor.forgiving = clutter.is_some()
            || observations.iter().any(|pair| pair.1.distribution.family == Family::StudentT);
        if let Some([share, density]) = clutter {
            score = compiler.formula(
                "log_add_exp(a + ln(1 - b), ln(b * c))",
                &[("a", score), ("b", share), ("c", density)],
            )?;
        }
        let association = [
            ("association.detection", "a > 0 and a <= 1", "above 0 and at most 1"),
            ("association.clutter_density", "a > 0", "above 0"),
        ];
        if let Some([detection, density]) = settings(&mut compiler, section, association)? {
            let bindings = [("a", detection), ("b", density)];
            let outputs = [
                compiler.formula("ln(1 - a)", &bindings)?,
                compiler.formula("ln(a / b)", &bindings)?,
            ];
            sensor.association = Some(Program::new(&compiler.graph, &outputs, description));
        }
        if let Some(values) = simulated(&mut compiler, &observations, clutter)? {
            sensor.draw =
                Some((Program::new(&compiler.graph, &values, description), compiler.draws));
        }
        let needed = compiler.graph.needed(&[score], |_| false);
        let state = |(node, needed): (&Node, bool)| {
            if let (Node::State(index), true) = (node, needed) { Some(*index) } else { None }
        };
        sensor.sees = compiler.graph.nodes.iter().zip(needed).filter_map(state).collect();
        sensor.score = Program::new(&compiler.graph, &[score], description);
        sensor.residuals = Program::new(&compiler.graph, &residuals, description);
        sensor.fields = compiler.fields;
        Ok(())
    }

    fn locate(
        &self,
        section: &Section,
        entry: Option<&'static Entry>,
        written: &Written,
        sensor: &mut Sensor,
        description: &mut Description,
    ) -> Result<()> {
        let (key, text, scope): (String, &str, _) = match (section.text("locate"), entry) {
            (Some(text), _) => (section.key("locate"), text, Scope::User),
            // Which detection is the target's is not known, so none can place it.
            (None, Some(entry)) if !written.locate.is_empty() && sensor.association.is_none() => {
                (section.key("model"), &written.locate, Scope::Catalogue(section, entry))
            }
            _ => return Ok(()),
        };
        let mut program = |lost: bool| {
            let mut compiler =
                Compiler::new(self.definition, self.components, Part::Locate, self.open);
            (compiler.fields, compiler.catalogue_states) =
                (sensor.fields.clone(), ["x", "y", "z"].map(String::from).into());
            let before = compiler.values.clone();
            draw_defaults(&mut compiler, self.moved.iter().filter(|_| lost))?;
            compiler.statements(&key, text, scope)?;
            for (index, component) in self.components.iter().enumerate() {
                if !lost && is_named(self.definition, component.name()) {
                    compiler.values[index] = before[index];
                }
            }
            description.start_draws = description.start_draws.max(compiler.draws);
            sensor.locate_needs = compiler.fields_of(&compiler.state());
            sensor.fields.clone_from(&compiler.fields);
            Ok::<_, Error>(Program::new(&compiler.graph, &compiler.state(), description))
        };
        sensor.locate = Some([program(false)?, program(true)?]);
        Ok(())
    }
}

/// Settings that come all together or not at all, each with a condition and its wording.
fn settings<const N: usize>(
    compiler: &mut Compiler,
    section: &Section,
    keys: [(&str, &str, &str); N],
) -> Result<Option<[Id; N]>> {
    let Some((given, ..)) = keys.iter().find(|key| section.has(key.0)) else { return Ok(None) };
    let mut ids = [0; N];
    for (id, (name, condition, wording)) in ids.iter_mut().zip(keys) {
        let text = section
            .text(name)
            .ok_or_else(|| section.error(given, format!("`{name}` is needed with this")))?;
        *id = compiler.expression(&section.key(name), text, Scope::User)?;
        let holds = compiler.formula(condition, &[("a", *id)])?;
        if compiler.graph.value(holds) == Some(0.0) {
            return Err(section.error(name, format!("`{name}` must be {wording}")));
        }
    }
    Ok(Some(ids))
}

/// A draw for each statement. Clutter fills a box of the right density round the true reading.
fn simulated(
    compiler: &mut Compiler,
    observations: &[(usize, Variate)],
    clutter: Option<[Id; 2]>,
) -> Result<Option<Vec<Id>>> {
    if observations.iter().any(|pair| pair.1.distribution.family == Family::Unsampled) {
        return Ok(None);
    }
    let (mut values, choice) = (Vec::new(), compiler.normal());
    for (_, variate) in observations {
        let mut value = compiler.draw(variate)?;
        if let Some([share, density]) = clutter {
            let (z, count) =
                (compiler.normal(), compiler.graph.constant(observations.len() as f64));
            let bindings = [
                ("v", value),
                ("choice", choice),
                ("share", share),
                ("density", density),
                ("z", z),
                ("count", count),
            ];
            value = compiler.formula(
                "v + (normal_cdf(choice) < share) * (normal_cdf(z) - 0.5) / density^(1 / count)",
                &bindings,
            )?;
        }
        values.push(if variate.distribution.angular {
            compiler.graph.unary(Wrap, value)
        } else {
            value
        });
    }
    Ok(Some(values))
}
