//! A sensor's table of landmarks.

use motes_core::digest::Digest;
use motes_core::error::Result;
use motes_logs::logs::{Log, LogSpec, Role, Source, Wanted, canonical};
use motes_models::keys::Section;

use super::Frame;

#[derive(Clone, Debug)]
pub(crate) struct Landmarks {
    pub(crate) file: String,
    /// Each row holds its fields, then its id. Rows are in the order of the ids' indices.
    pub(crate) table: Log,
    /// The columns of `x` and `y`, if it has both.
    pub(crate) plane: Option<[usize; 2]>,
    /// Whether those two hold latitude and longitude.
    pub(crate) geodetic: bool,
    /// For a sensor that maps: the column with the doubt about each place.
    pub(super) doubts: Option<usize>,
    /// The largest height in the table, if the sensor ignores them and that would change its readings.
    pub(crate) ignored_height: Option<f64>,
}

impl Landmarks {
    pub(super) fn read(
        section: &Section,
        names: &[&str],
        maps: bool,
        find: &dyn Fn(&str) -> Source,
    ) -> Result<Self> {
        let mut spec = LogSpec::read(&section.section("landmarks"))?;
        let file = section.text("landmarks").map(String::from).or(spec.file.clone());
        let file = file.ok_or_else(|| section.error("landmarks", "`landmarks` needs a `file`"))?;
        if spec.topic.is_some() {
            return Err(
                section.error("landmarks.topic", "landmarks come from a table, not a topic")
            );
        }
        let source = find(&file);
        source.require(&section.key("landmarks"), "")?;
        let layout = motes_logs::logs::Preview::new(&source, &spec)?.layout;
        let has = |name: &str| {
            spec.names(name) || layout.guess(name).is_ok_and(|column| column.is_some())
        };
        let doubts = (maps && has("sd")).then_some(names.len());
        let names = &[names, doubts.map_or(&[], |_| &["sd"])].concat();
        let plane = ["x", "y"].map(|axis| names.iter().position(|name| *name == axis));
        let plane = plane[0].zip(plane[1]).map(<[usize; 2]>::from);
        let geodetic = plane.is_some() && !has("x") && has("latitude");
        let (has_id, height) = (has("id"), if has("height") && !has("z") { "height" } else { "z" });
        let column = |name: &&str| {
            Wanted::new(
                match *name {
                    "x" if geodetic => "latitude",
                    "y" if geodetic => "longitude",
                    "z" => height,
                    name => name,
                },
                Role::Number,
            )
        };
        let wanted: Vec<_> =
            names.iter().map(column).chain([Wanted::new("id", Role::Label)]).collect();
        if !has_id {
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
            if values
                .iter()
                .enumerate()
                .any(|(column, value)| value.is_nan() && Some(column) != doubts)
                || values[names.len()] != row as f64
                || off_earth
            {
                return Err(source.error_at(
                    table.line(row),
                    "each landmark needs an id of its own, and a valid value in every column",
                ));
            }
        }
        let mut landmarks = Self { file, table, plane, geodetic, doubts, ignored_height: None };
        if !names.contains(&"z") {
            landmarks.ignored_height = landmarks.notable_height(&source, &spec, height);
        }
        Ok(landmarks)
    }

    /// A height h adds about h²/2r to a range r, which matters from a five-hundredth of r.
    fn notable_height(&self, source: &Source, spec: &LogSpec, column: &str) -> Option<f64> {
        let heights = Log::read(source, spec, &[Wanted::new(column, Role::Number)], None).ok()?;
        let highest =
            (0..heights.len()).fold(0.0, |highest, row| heights.row(row)[0].abs().max(highest));
        let mut frame = None;
        let mut width = |column: usize| {
            let values = (0..self.table.len()).map(|row| self.value(row, column, &mut frame));
            let (low, high) = values
                .fold((f64::MAX, f64::MIN), |all, value| (all.0.min(value), all.1.max(value)));
            high - low
        };
        let [x, y] = self.plane?;
        let range = 0.5 * width(x).hypot(width(y));
        (highest * highest > range * range / 250.0).then_some(highest)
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
