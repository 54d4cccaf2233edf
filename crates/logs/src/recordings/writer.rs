//! Estimates as ROS 2 messages in an MCAP file, which Foxglove and PlotJuggler both open.

use std::collections::HashSet;

use motes_core::cloud::Estimate;
use motes_core::model::Description;

use super::definitions::STANDARD;
use super::mcap_writer::{self, Channel};
use crate::logs::SECOND;

/// The states that make a pose, each with its row in a ROS covariance.
const AXES: [(&str, usize); 7] = [
    ("x", 0),
    ("y", 1),
    ("z", 2),
    ("attitude.rx", 3),
    ("attitude.ry", 4),
    ("attitude.rz", 5),
    ("heading", 5),
];
const STATE: usize = 0;
const POSE: usize = 1;
const FIX: usize = 2;

/// A message in little-endian CDR.
struct Packed(Vec<u8>);

impl Packed {
    /// It begins with a header.
    fn new(time: i64) -> Self {
        let mut message = Self(vec![0, 1, 0, 0]);
        message.push(&(time.div_euclid(SECOND) as i32).to_le_bytes());
        message.push(&(time.rem_euclid(SECOND) as u32).to_le_bytes());
        message.push(&4u32.to_le_bytes());
        message.0.extend(b"map\0");
        message
    }

    fn push(&mut self, bytes: &[u8]) {
        self.0.resize(4 + (self.0.len() - 4).next_multiple_of(bytes.len()), 0);
        self.0.extend(bytes);
    }

    fn numbers(mut self, numbers: impl IntoIterator<Item = f64>) -> Self {
        numbers.into_iter().for_each(|number| self.push(&number.to_le_bytes()));
        self
    }
}

/// A definition, followed by those of the standard types that it uses.
fn schema(fields: &str, package: &str, listed: &mut Vec<String>) -> String {
    let (mut own, mut others) = (String::new(), String::new());
    for line in fields.lines().filter(|line| !line.is_empty()) {
        let line = line.replace("Header ", "std_msgs/Header ");
        let kind = line.split(' ').next().unwrap_or_default();
        let name = if kind.contains('/') { kind.into() } else { format!("{package}/{kind}") };
        if let Some(fields) = standard(&name).filter(|_| !listed.contains(&name)) {
            listed.push(name.clone());
            let inner = schema(fields, name.split('/').next().unwrap_or_default(), listed);
            others += &format!("{}\nMSG: {name}\n{inner}", "=".repeat(80));
        }
        own += &format!("{line}\n");
    }
    own + &others
}

fn standard(name: &str) -> Option<&'static str> {
    STANDARD.split("MSG: ").find_map(|entry| entry.strip_prefix(name)?.strip_prefix(['\r', '\n']))
}

/// Text as a name that ROS 2 takes for a field or a part of a topic, and that differs from those before.
fn ros_name(text: &str, taken: &mut HashSet<String>) -> String {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("_");
    let plain = if plain.starts_with(|first: char| first.is_ascii_alphabetic()) {
        plain
    } else {
        format!("id{plain}")
    };
    let mut name = plain.clone();
    let mut count = taken.len();
    while !taken.insert(name.clone()) {
        count += 1;
        name = format!("{plain}_{count}");
    }
    name
}

/// Holds one track's messages, each with its kind and time.
#[derive(Clone, Default)]
pub struct EstimateWriter(Vec<(usize, i64, Vec<u8>)>);

impl EstimateWriter {
    pub fn push(
        &mut self,
        description: &Description,
        time: i64,
        estimate: &Estimate,
        fix: Option<[f64; 3]>,
    ) {
        let size = estimate.mean.len();
        let shown = estimate.in_euler_angles(&description.components);
        let state = (0..size).flat_map(|index| [shown.mean[index], shown.sd(index)]);
        self.0.push((STATE, time, Packed::new(time).numbers(state).0));
        let axes = AXES.map(|axis| description.index(axis.0));
        let mut covariance = [0.0; 36];
        for (row, column) in
            (0..AXES.len()).flat_map(|row| (0..AXES.len()).map(move |column| (row, column)))
        {
            let entry = axes[row]
                .zip(axes[column])
                .map(|(row, column)| estimate.covariance[row * size + column]);
            entry
                .into_iter()
                .for_each(|entry| covariance[6 * AXES[row].1 + AXES[column].1] = entry);
        }
        if axes[0].or(axes[3]).is_some() {
            let ([x, y, z], [qw, qx, qy, qz]) = crate::output::pose(estimate, description);
            self.0.push((
                POSE,
                time,
                Packed::new(time).numbers([x, y, z, qx, qy, qz, qw]).numbers(covariance).0,
            ));
        }
        if let Some(fix) = fix {
            let mut message = Packed::new(time);
            // The status of a plain fix, from no particular service.
            message.push(&[0]);
            message.push(&[0, 0]);
            let block = [0, 1, 2, 6, 7, 8, 12, 13, 14].map(|entry| covariance[entry]);
            message = message.numbers(fix).numbers(block);
            // The covariance is known.
            message.push(&[3]);
            self.0.push((FIX, time, message.0));
        }
    }

    /// The file for some tracks, each with its id if there are several.
    pub fn file(
        description: &Description,
        tracks: &[(Option<&str>, &Self)],
    ) -> Result<Vec<u8>, &'static str> {
        let mut names = HashSet::from(["header".to_owned()]);
        let field = |component: &motes_core::model::Component| {
            let name = component.name().to_lowercase();
            let [mean, sd] = [name.clone(), name + "_sd"].map(|name| ros_name(&name, &mut names));
            format!("float64 {mean}\nfloat64 {sd}\n")
        };
        let state = format!(
            "Header header\n{}",
            motes_core::model::groups::in_euler_angles(&description.components)
                .iter()
                .map(field)
                .collect::<String>()
        );
        let kinds = [
            ("state", "motes", "State"),
            ("pose", "geometry_msgs", "PoseWithCovarianceStamped"),
            ("fix", "sensor_msgs", "NavSatFix"),
        ];
        let (mut channels, mut messages, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
        for (id, track) in tracks {
            let prefix = id.map_or(String::new(), |id| format!("/{}", ros_name(id, &mut ids)));
            for (kind, (topic, package, name)) in kinds.into_iter().enumerate() {
                let mut own = track.0.iter().filter(|message| message.0 == kind).peekable();
                if own.peek().is_none() {
                    continue;
                }
                let channel = u16::try_from(channels.len())
                    .map_err(|_| "an MCAP file holds at most 65,536 topics")?;
                messages.extend(own.map(|(_, time, bytes)| (channel, *time as u64, &bytes[..])));
                let fields = standard(&format!("{package}/{name}")).unwrap_or(&state);
                let schema =
                    (format!("{package}/msg/{name}"), schema(fields, package, &mut Vec::new()));
                channels.push(Channel { topic: format!("/motes{prefix}/{topic}"), schema });
            }
        }
        motes_core::math::order::sort_by(&mut messages, |a, b| a.1.cmp(&b.1));
        Ok(mcap_writer::file(&channels, &messages))
    }
}
