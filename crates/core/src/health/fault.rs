//! Each way that rows can be damaged: its kind, how grave it is, and its words.

use alloc::format;
use alloc::string::String;

use crate::health::{FindingKind, Verdict};

/// How far a fault bears on the verdict.
#[derive(Clone, Copy, PartialEq)]
enum Gravity {
    /// The track is right in spite of it.
    Remark,
    /// It was repaired, but more than one row in twenty is too many to vouch for.
    Repaired,
    Warning,
}

macro_rules! faults {
    ($($name:ident = $label:literal, $kind:ident, $gravity:ident, $what:literal, $remedy:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Fault { $($name,)+ }

        impl Fault {
            pub(crate) const ALL: &[Self] = &[$(Self::$name,)+];

            /// Its name in a checkpoint, which can never change.
            pub(crate) fn label(self) -> &'static str {
                match self { $(Self::$name => $label,)+ }
            }

            pub fn kind(self) -> FindingKind {
                match self { $(Self::$name => FindingKind::$kind,)+ }
            }

            fn gravity(self) -> Gravity {
                match self { $(Self::$name => Gravity::$gravity,)+ }
            }

            /// In these, `SOURCE`, `ROWS`, `TIMES` and `SIZE` stand for the facts of an incident.
            fn words(self) -> [&'static str; 2] {
                match self { $(Self::$name => [$what, $remedy],)+ }
            }
        }
    };
}

faults! {
    SharedStamp = "shared_stamp", Clock, Repaired,
        "SOURCE has increments that share a stamp with the one before, in ROWS; all were travelled, at that stamp",
        "log each increment with the time that it was measured";
    Duplicate = "duplicate", Clock, Repaired,
        "SOURCE repeats the row before, stamp and all, in ROWS; the copies were left out",
        "if they are separate measurements, give them separate stamps";
    CoarseStamps = "coarse_stamps", Clock, Warning,
        "SOURCE's stamps are too coarse: its values move on while the stamp stands still, in ROWS",
        "use a finer column for `columns.time`, or add its fraction with `nanoseconds`";
    StrayStamp = "stray_stamp", Clock, Repaired,
        "SOURCE has a stamp SIZE s away from its neighbours; ROWS with such a stamp were left out",
        "name the stamp in `columns.time.missing`, or mend the logger's clock";
    RanBack = "ran_back", Clock, Warning,
        "SOURCE's stamps ran back by SIZE s, so that ROWS came too late to be used",
        "stamp values from a clock that is never set, or lengthen the `window` if they are only delayed";
    SetBack = "set_back", Clock, Warning,
        "the clock was set back by SIZE s, TIMES, as SOURCE's stamps showed; the track follows on from where it was",
        "stamp values from a clock that is never set";
    Overlap = "overlap", Clock, Warning,
        "SOURCE's stamps ran back by SIZE s and stayed there, TIMES; that is within the window, so new values were mixed with old ones, and the track just after is wrong",
        "stamp values from a clock that is never set";
    Wrapped = "wrapped", Clock, Remark,
        "SOURCE's clock wraps round after SIZE s, TIMES; its stamps were counted on past that",
        "nothing needs doing, unless another log's clock does not wrap with it";
    Restarted = "restarted", Clock, Warning,
        "SOURCE's clock restarts or runs back by SIZE s, TIMES; later rows were moved to follow on from earlier ones",
        "set `clock = \"continue\"` to accept that, or `clock = \"sort\"` if the stamps are right";
    SetForward = "set_forward", Clock, Warning,
        "SOURCE's clock leaps by years to the present, as when it is set after a boot; the rows before were moved up to those after",
        "set `clock = \"continue\"` to accept that, or start logging once the clock is set";
    Interleaved = "interleaved", Clock, Warning,
        "SOURCE's clock restarts or runs back by SIZE s, TIMES; the values fit their stamps, so the rows were sorted",
        "set `clock = \"sort\"` to accept that, or `clock = \"continue\"` if the rows are in order";
    LeapSecond = "leap_second", Clock, Warning,
        "SOURCE has ROWS inside a leap second, which were left out; the stamps after it are a second short",
        "use stamps without leap seconds, such as GPS time";
    Frozen = "frozen", Frozen, Warning,
        "SOURCE repeats one value exactly while the other evidence moves on; ROWS were left out",
        "name the value in `missing`, or leave such rows out with `keep`";
    FrozenAndUsed = "frozen_and_used", Frozen, Warning,
        "SOURCE stops dead and repeats one value exactly, in ROWS; with nothing else to go by, they were used",
        "if the sensor had lost its signal, leave such rows out with `keep` or `repeats = \"skip\"`";
    Stuck = "stuck", Frozen, Warning,
        "SOURCE repeats one moving value exactly, TIMES and for up to SIZE s, where it is noisy elsewhere; the track there follows that value",
        "if its driver had hung, leave such rows out with `keep`, so that they count as a silence";
    LateStart = "late_start", Gap, Warning,
        "SOURCE's first row comes SIZE s after the start, and until then it was taken to be zero",
        "begin later with `initial.time`";
    NoScans = "no_scans", Gap, Warning,
        "SOURCE made no scan, TIMES and for up to SIZE s; the tracks there are guesses",
        "log an empty scan as a row with a time and blank cells, or set a longer `timeout`";
    Silent = "silent", Gap, Warning,
        "SOURCE fell silent while moving, TIMES and for up to SIZE s; the track there is a guess",
        "mend the log; if it is written only when something changes, set a longer `timeout`";
    Pause = "pause", Gap, Remark,
        "SOURCE was silent for longer than usual, TIMES and for up to SIZE s",
        "if that is normal for it, set a longer `timeout`";
    EmptyScans = "empty_scans", Gap, Warning,
        "SOURCE has scans with no return, which were left out, for ROWS in a row",
        "check that the laser was not covered, and its `range_min`, `range_max` and unit";
    NegativeRange = "negative_range", Invalid, Repaired,
        "SOURCE has a range of 0 or less in ROWS, which were left out",
        "name the value in `missing`";
    NullQuaternion = "null_quaternion", Invalid, Repaired,
        "SOURCE has a quaternion of zeros, which is no rotation, in ROWS; they were left out",
        "leave such rows out with `keep`";
    NoAngle = "no_angle", Invalid, Repaired,
        "SOURCE has an angle of SIZE degrees, more than a turn, in ROWS; they were left out",
        "name the value in `missing`";
    Torn = "torn", Invalid, Repaired,
        "SOURCE has a torn line, or one with NUL bytes, as a loss of power leaves; ROWS were left out",
        "delete or mend the line";
    CutShort = "cut_short", Invalid, Remark,
        "SOURCE's last line is cut short, and was left out",
        "if it is whole, end it with a line break";
    Undefined = "undefined", Invalid, Warning,
        "SOURCE's density was NaN for some particles between the stages of a sharp reading, TIMES; they were given no weight",
        "keep the arguments of roots, logarithms and noises in range, or set `filter.tempering = false`";
    Unmeasured = "unmeasured", Invalid, Remark,
        "SOURCE gives a noise of -1, which means that nothing was measured, in ROWS; they were left out",
        "name the value in `missing`";
    Partial = "partial", Invalid, Repaired,
        "all the detections in a scan of SOURCE lack a value, TIMES, so that none of them could start a track",
        "check its `columns`, and that the log has those values";
    Saturated = "saturated", Invalid, Warning,
        "SOURCE clips at SIZE, the end of its range, TIMES; what it missed there is lost, and the band was widened for that",
        "set the IMU to a wider range, or damp its mounting";
    Disturbed = "disturbed", Invalid, Repaired,
        "SOURCE's field differs from what it has been, in ROWS; they counted for little, and the gyro carried the heading",
        "keep it away from iron and currents, or calibrate it and give its `bias`";
    Spike = "spike", Jump, Repaired,
        "SOURCE leaps to a value that the motion cannot reach, in ROWS; the row before was used in its place",
        "name the value in `missing`, or leave such rows out with `keep`";
    SpikeUsed = "spike_used", Jump, Warning,
        "SOURCE leaps far beyond all its other values for a single row, TIMES; it was used as it stands",
        "name the value in `missing`, or leave such rows out with `keep`";
    Reset = "reset", Jump, Repaired,
        "SOURCE's running total jumps, as when an odometer restarts, TIMES; it was counted on from there",
        "if it is a counter that goes round, give its column `wrap`";
    Wild = "wild", Jump, Repaired,
        "SOURCE jumps by up to SIZE standard deviations, which the motion cannot do; ROWS were left out",
        "if another object shares this log, part them with `columns.track` or `keep`";
    Stepped = "stepped", Jump, Warning,
        "SOURCE steps by up to SIZE m along one axis and stays there, TIMES; the position along that axis began again, and the rest was kept",
        "see whether its datum or its kind of fix changed there";
    SetAside = "set_aside", Invalid, Repaired,
        "SOURCE made the fixes harder to predict, TIMES, so it was set aside and the track went on from a belief that had not used it",
        "check its mounting, its sign and what is near it";
    Swamped = "swamped", Collapse, Warning,
        "SOURCE is over ten million times sharper than the estimate that it corrects, TIMES; rounding spoils the estimate and its uncertainty from then on",
        "narrow the first values under `initial`";

    BadStart = "bad_start", Jump, Remark,
        "SOURCE's first reading is far from those that follow, so the track started again without it",
        "leave it out with `keep`, or begin later with `initial.time`";
}

impl Fault {
    /// `rows` counts all of the source's.
    pub fn verdict(self, count: u64, rows: u64) -> Verdict {
        let is_common = count > 2 && count > rows / 20;
        match self.gravity() {
            Gravity::Warning => Verdict::Warning,
            Gravity::Repaired if is_common => Verdict::Warning,
            _ => Verdict::Ok,
        }
    }

    /// Whether a finding reports this fault.
    pub fn is_behind(self, finding: &super::Finding) -> bool {
        finding.kind == self.kind() && finding.remedy == self.words()[1]
    }

    /// What happened, and the remedy.
    pub(crate) fn describe(self, source: &str, count: u64, size: f64) -> [String; 2] {
        let [what, remedy] = self.words();
        let rows = if count == 1 { "1 row".into() } else { format!("{count} rows") };
        let size = format!("{:.*}", usize::from(size.abs() < 100.0), size);
        let what = what
            .replace("ROWS", &rows)
            .replace("TIMES", &crate::health::times(count))
            .replace("SIZE", &size);
        let what = if count == 1 { what.replace(" were left", " was left") } else { what };
        [what.replace("SOURCE", source), remedy.into()]
    }
}
