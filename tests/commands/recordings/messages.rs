//! Standard ROS messages, packed field by field.

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Wire {
    Ros1,
    LittleEndian,
    BigEndian,
}

pub struct Packer {
    wire: Wire,
    body: Vec<u8>,
}

impl Packer {
    pub fn new(wire: Wire) -> Self {
        Self { wire, body: Vec::new() }
    }

    /// Takes a number's little-endian bytes. CDR aligns each number to its own size.
    pub fn put<const N: usize>(mut self, mut bytes: [u8; N]) -> Self {
        if self.wire != Wire::Ros1 {
            self.body.resize(self.body.len().next_multiple_of(N), 0);
        }
        if self.wire == Wire::BigEndian {
            bytes.reverse();
        }
        self.body.extend(bytes);
        self
    }

    pub fn count(self, count: usize) -> Self {
        self.put((count as u32).to_le_bytes())
    }

    pub fn doubles(self, values: &[f64]) -> Self {
        values.iter().fold(self, |own, value| own.put(value.to_le_bytes()))
    }

    pub fn floats(self, values: &[f64]) -> Self {
        values.iter().fold(self, |own, &value| own.put((value as f32).to_le_bytes()))
    }

    pub fn text(self, text: &str) -> Self {
        let text = if self.wire == Wire::Ros1 { text.into() } else { format!("{text}\0") };
        text.bytes().fold(self.count(text.len()), |own, byte| own.put([byte]))
    }

    pub fn header(self, stamp: i64, frame: &str) -> Self {
        let own = if self.wire == Wire::Ros1 { self.count(7) } else { self };
        own.count((stamp / SECOND) as usize).count((stamp % SECOND) as usize).text(frame)
    }

    pub fn pose(self, [x, y, heading]: [f64; 3]) -> Self {
        self.doubles(&[x, y, 0.0, 0.0, 0.0, (heading / 2.0).sin(), (heading / 2.0).cos()])
    }

    /// A square matrix with one value all along its diagonal.
    pub fn covariance(self, size: usize, variance: f64) -> Self {
        let entry = |index| if index % (size + 1) == 0 { variance } else { 0.0 };
        self.doubles(&(0..size * size).map(entry).collect::<Vec<_>>())
    }

    pub fn on(self, topic: &'static str, kind: &'static str, received: i64) -> Message {
        let prefix: &[u8] = match self.wire {
            Wire::Ros1 => &[],
            Wire::LittleEndian => &[0, 1, 0, 0],
            Wire::BigEndian => &[0, 0, 0, 0],
        };
        Message { topic, kind, received, bytes: [prefix, &self.body].concat() }
    }
}

#[derive(Clone)]
pub struct Message {
    pub topic: &'static str,
    /// Such as `sensor_msgs/NavSatFix`.
    pub kind: &'static str,
    pub received: i64,
    pub bytes: Vec<u8>,
}

pub fn at(seconds: f64) -> i64 {
    EPOCH * SECOND + (seconds * 1e9).round() as i64
}

pub fn cdr() -> Packer {
    Packer::new(Wire::LittleEndian)
}

/// The clean log as `PointStamped` messages on `/fix`, each received 30 ms after its stamp.
pub fn points(wire: Wire) -> Vec<Message> {
    let point = |[time, x, y]: [f64; 3]| {
        let packer = Packer::new(wire).header(at(time), "map").doubles(&[x, y, 0.0]);
        packer.on("/fix", "geometry_msgs/PointStamped", at(time + 0.03))
    };
    (0..ROWS).map(row).map(point).collect()
}

pub fn point_schema(wire: Wire) -> String {
    let time = if wire == Wire::Ros1 { "uint32 seq\ntime" } else { "builtin_interfaces/Time" };
    [
        "# A place.\nstd_msgs/Header header\nPoint point\n",
        &format!("MSG: std_msgs/Header\n{time} stamp\nstring frame_id\n"),
        "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
        "MSG: geometry_msgs/Point\nfloat64 x\nfloat64 y\nfloat64 z\n",
    ]
    .join(&format!("{}\n", "=".repeat(80)))
}

pub fn twist(time: f64, speed: f64, turn_rate: f64) -> Message {
    let packer = cdr().header(at(time), "base_link").doubles(&[speed, 0., 0., 0., 0., turn_rate]);
    packer.on("/wheels", "geometry_msgs/TwistStamped", at(time))
}

pub fn imu(time: f64, turn_rate: f64) -> Message {
    let packer = cdr().header(at(time), "base_link").doubles(&[0.0; 4]).covariance(3, -1.0);
    let packer = packer.doubles(&[0.0, 0.0, turn_rate]).covariance(3, 0.0);
    packer.doubles(&[0.0, 0.0, 9.8]).covariance(3, 0.0).on("/imu", "sensor_msgs/Imu", at(time))
}

pub fn fix(time: f64, status: i8, [latitude, longitude]: [f64; 2], variance: f64) -> Message {
    let packer = cdr().header(at(time), "antenna").put(status.to_le_bytes()).put([1, 0]);
    let packer = packer.doubles(&[latitude, longitude, 0.0]).covariance(3, variance).put([2]);
    packer.on("/gps", "sensor_msgs/NavSatFix", at(time))
}

pub fn transforms(topic: &'static str, time: f64, list: &[(&str, &str, [f64; 3])]) -> Message {
    let add = |packer: Packer, &(parent, child, pose): &(&str, &str, [f64; 3])| {
        packer.header(at(time), parent).text(child).pose(pose)
    };
    list.iter().fold(cdr().count(list.len()), add).on(topic, "tf2_msgs/TFMessage", at(time))
}
