//! The way into the model for one log: which columns it takes, and how they become the model's fields.

use crate::catalog::{Quantity, RowForm, Section};
use crate::digest::Digest;
use crate::equations::{EquationModel, Field};
use crate::error::Result;
use crate::logs::{Log, LogSpec, Role, Source, Wanted, canonical};

use super::Frame;

/// Where a field's value comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Feed {
    Column(usize),
    /// East, north or up from the row's first columns: latitude, longitude and height.
    Fix(usize),
    Landmark(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Landmarks {
    pub(crate) file: String,
    /// Each row holds its fields, then its id. Rows are in the order of the ids' indices.
    pub(crate) table: Log,
    /// The columns of `x` and `y`, if it has both.
    pub(crate) plane: Option<[usize; 2]>,
    /// Whether those two hold latitude and longitude.
    pub(crate) geodetic: bool,
}

impl Landmarks {
    fn read(section: &Section, names: &[&str], find: &dyn Fn(&str) -> Source) -> Result<Self> {
        let mut spec = LogSpec::read(&section.section("landmarks"))?;
        let file = section.text("landmarks").map(String::from).or(spec.file.clone());
        let file = file.ok_or_else(|| section.error("landmarks", "`landmarks` needs a `file`"))?;
        let source = find(&file);
        source.require(&section.key("landmarks"), "")?;
        let layout = crate::logs::Preview::new(&source, &spec)?.layout;
        let has = |name: &str| {
            spec.names(name) || layout.guess(name).is_ok_and(|column| column.is_some())
        };
        let plane = ["x", "y"].map(|axis| names.iter().position(|name| *name == axis));
        let plane = plane[0].zip(plane[1]).map(<[usize; 2]>::from);
        let geodetic = plane.is_some() && !has("x") && has("latitude");
        let column = |name: &&str| {
            Wanted::new(
                match *name {
                    "x" if geodetic => "latitude",
                    "y" if geodetic => "longitude",
                    name => name,
                },
                Role::Number,
            )
        };
        let wanted: Vec<_> =
            names.iter().map(column).chain([Wanted::new("id", Role::Label)]).collect();
        if !has("id") {
            spec.place("id", 1);
        }
        if layout.header.is_empty() && plane.is_some() && spec.columns.len() == 1 {
            (2..)
                .zip(["x", "y", "z"])
                .filter(|axis| names.contains(&axis.1))
                .for_each(|(position, axis)| spec.place(axis, position));
        }
        spec.check_names(&wanted)?;
        let table = Log::read(&source, &spec, &wanted, None)?;
        for row in 0..table.len() {
            let values = table.row(row);
            let off_earth =
                plane.is_some_and(|[x, y]| geodetic && !Frame::is_on_earth(values[x], values[y]));
            if values.iter().any(|value| value.is_nan())
                || values[names.len()] != row as f64
                || off_earth
            {
                return Err(source.error_at(
                    table.line(row),
                    "each landmark needs an id of its own, and a valid value in every column",
                ));
            }
        }
        Ok(Self { file, table, plane, geodetic })
    }

    /// Covers each id and its values, whatever the order of the rows.
    pub(super) fn digest(&self) -> u64 {
        let landmark = |(row, id): (usize, &String)| {
            let values = &self.table.row(row)[..self.table.width - 1];
            values.iter().copied().fold(Digest::EMPTY.text(&canonical(id)), Digest::number).0
        };
        self.table.labels.texts.iter().enumerate().map(landmark).fold(0, u64::wrapping_add)
    }

    /// One field of a landmark. A first one in latitude and longitude can fix the frame.
    pub(crate) fn value(&self, landmark: usize, column: usize, frame: &mut Option<Frame>) -> f64 {
        match self.plane.filter(|plane| self.geodetic && plane.contains(&column)) {
            Some([x, y]) => {
                let (first, row) = (self.table.row(0), self.table.row(landmark));
                frame.get_or_insert(Frame([first[x], first[y], 0.0])).to_local(row[x], row[y])
                    [usize::from(column == y)]
            }
            None => self.table.row(landmark)[column],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Port {
    /// The sensor's name, or `motion`.
    pub(crate) name: String,
    pub(crate) sensor: Option<usize>,
    pub(crate) spec: LogSpec,
    /// With landmarks, the id is the last.
    pub(crate) wanted: Vec<Wanted>,
    /// One for each of the model's fields; none for a laser, which takes its row as it is.
    pub(crate) feeds: Vec<Feed>,
    pub(crate) landmarks: Option<Landmarks>,
    /// Whether the rows of one time are detections of which at most one is the target.
    pub(crate) associates: bool,
    /// A row that repeats one less than this many nanoseconds before it is the same reading again.
    pub(crate) repeats_within: i64,
}

fn wanted(field: &Field) -> Wanted {
    let role = if field.quantity == Some(Quantity::Angle) { Role::Angle } else { Role::Number };
    Wanted { origin: Some(field.clone()), ..Wanted::new(&field.name, role) }
}

impl Port {
    pub(super) fn motion(section: &Section, model: &EquationModel) -> Result<Option<Self>> {
        let (spec, fields) = (LogSpec::read(section)?, model.control_fields());
        if fields.is_empty() {
            return if spec.file.is_some() {
                Err(section.error("file", "this motion reads no column, so it takes no log"))
            } else {
                Ok(None)
            };
        }
        let wanted: Vec<_> = fields.iter().map(wanted).collect();
        spec.check_names(&wanted)?;
        Ok(Some(Self {
            name: "motion".into(),
            sensor: None,
            spec,
            feeds: (0..wanted.len()).map(Feed::Column).collect(),
            wanted,
            landmarks: None,
            associates: false,
            repeats_within: 0,
        }))
    }

    pub(super) fn sensor(
        section: &Section,
        model: &EquationModel,
        index: usize,
        find: &dyn Fn(&str) -> Source,
    ) -> Result<Self> {
        let (spec, sensor, name) = (
            LogSpec::read(section)?,
            &model.0.sensors[index],
            model.sensors()[index].name().to_owned(),
        );
        if name == "motion" {
            return Err(crate::Error::model(
                &section.prefix,
                None,
                "a sensor cannot be called `motion`",
            ));
        }
        let (mut columns, mut feeds, mut looked_up) = (Vec::new(), Vec::new(), Vec::new());
        let fix = |name: &str| {
            ["x", "y", "z"]
                .iter()
                .position(|axis| *axis == name)
                .filter(|_| sensor.form == RowForm::Geodetic)
        };
        if sensor.form == RowForm::Geodetic {
            columns.extend(["latitude", "longitude"].map(|name| Wanted::new(name, Role::Number)));
            columns.extend(
                sensor
                    .fields
                    .iter()
                    .any(|field| field.name == "z")
                    .then(|| Wanted::new("height", Role::Number)),
            );
        }
        columns.extend(
            sensor.laser.as_ref().map(|laser| Wanted::new("ranges", Role::Ranges(laser.rays))),
        );
        for field in &sensor.fields {
            feeds.push(if let Some(axis) = fix(&field.name) {
                Feed::Fix(axis)
            } else if let Some(column) =
                field.name.strip_prefix("landmark.").filter(|_| !spec.names(&field.name))
            {
                looked_up.push(column);
                Feed::Landmark(looked_up.len() - 1)
            } else {
                columns.push(wanted(field));
                Feed::Column(columns.len() - 1)
            });
        }
        let landmarks = match (looked_up.is_empty(), section.has("landmarks")) {
            (true, false) => None,
            (true, true) => return Err(section.error("landmarks", "this sensor reads nothing from a landmark")),
            (false, false) => return Err(section.error("model", "what does this sensor look at? Give `landmarks = \"file.csv\"`, one `landmark = { x = …, y = … }`, or the `station` that it stands at")),
            (false, true) => Some(Landmarks::read(section, &looked_up, find)?),
        };
        columns.extend(landmarks.as_ref().map(|_| Wanted::new("landmark", Role::Label)));
        spec.check_names(&columns)?;
        let usual = if matches!(sensor.form, RowForm::Position | RowForm::Geodetic)
            && !sensor.associates()
        {
            crate::logs::SECOND
        } else {
            0
        };
        let repeats_within =
            section.choice("repeats", &[("keep", 0), ("skip", i64::MAX)])?.unwrap_or(usual);
        Ok(Self {
            name,
            sensor: Some(index),
            spec,
            wanted: columns,
            feeds,
            landmarks,
            associates: sensor.associates(),
            repeats_within,
        })
    }

    pub(crate) fn is_geodetic(&self) -> bool {
        self.feeds.contains(&Feed::Fix(0))
    }

    /// The numbers in a row, without a landmark's id.
    pub(crate) fn width(&self) -> usize {
        self.wanted.iter().map(Wanted::width).sum::<usize>() - usize::from(self.landmarks.is_some())
    }
}
