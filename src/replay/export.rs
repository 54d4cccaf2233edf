//! The track in other tools' formats: TUM for trajectory evaluation, GeoJSON for maps, and MCAP for
//! robotics viewers.

use std::io::Write;

use motes_core::cloud::Estimate;
use motes_core::error::Result;
use motes_logs::logs::{SECOND, TimeForm};
use serde_json::{Value, json};

use super::inputs::Inputs;
use crate::scenario::Setup;

#[derive(Clone, Default)]
pub(crate) struct Exports {
    pub(crate) tum: Option<Vec<u8>>,
    /// Longitude and latitude.
    pub(crate) line: Option<Vec<[f64; 2]>>,
    #[cfg(feature = "recordings")]
    pub(crate) mcap: Option<motes_logs::recordings::EstimateWriter>,
}

impl Exports {
    pub(crate) fn new(setup: &Setup, inputs: &Inputs) -> Result<Self> {
        let (section, description) = (setup.document.section("output"), &setup.model.0.description);
        let [tum, geojson] = [section.value::<bool>("tum")?, section.value("geojson")?];
        if tum
            && (description.index("x").or(description.index("attitude.rx")).is_none()
                || !inputs.tracks.is_empty())
        {
            return Err(section.error("tum", "a TUM file holds one object, with a state `x`"));
        }
        if geojson
            && (inputs.frame.is_none() && !setup.ports.iter().any(|port| port.is_geodetic())
                || description.index("x").and(description.index("y")).is_none())
        {
            return Err(section.error(
                "geojson",
                "GeoJSON needs `x` and `y`, and a GPS sensor or `frame.origin`",
            ));
        }
        let mcap = section.value("mcap")?;
        if mcap && !cfg!(feature = "recordings") {
            return Err(section.error("mcap", "this needs the feature `recordings`"));
        }
        if mcap && (inputs.span.0 < 0 || inputs.span.1 / SECOND > i32::MAX.into()) {
            return Err(section.error(
                "mcap",
                "a ROS stamp lies between 1970 and 2038, and these logs' times do not",
            ));
        }
        Ok(Self {
            tum: tum.then(Vec::new),
            line: geojson.then(Vec::new),
            #[cfg(feature = "recordings")]
            mcap: mcap.then(Default::default),
        })
    }

    pub(crate) fn push(
        &mut self,
        row: &super::Row,
        time: i64,
        estimate: &Estimate,
        fix: Option<[f64; 2]>,
    ) {
        let description = row.description;
        #[cfg(feature = "recordings")]
        if let Some(mcap) = &mut self.mcap {
            let height = description
                .index("z")
                .zip(row.frame)
                .map(|(z, frame)| frame.0[2] + estimate.mean[z]);
            let fix =
                fix.map(|[latitude, longitude]| [latitude, longitude, height.unwrap_or(f64::NAN)]);
            mcap.push(description, time, estimate, fix);
        }
        if let Some(out) = &mut self.tum {
            let ([x, y, z], [qw, qx, qy, qz]) =
                motes_logs::output::pose(&row.framed(estimate), description);
            TimeForm::default().write(time, out);
            let _ = writeln!(out, " {x} {y} {z} {qx} {qy} {qz} {qw}");
        }
        if let (Some(line), Some([latitude, longitude])) = (&mut self.line, fix) {
            line.push([longitude, latitude].map(|degrees| (degrees * 1e8).round() / 1e8));
        }
    }

    /// RFC 7946 asks for a line to be cut where it crosses the antimeridian.
    pub(crate) fn feature(&self, track: Option<&str>) -> Option<Value> {
        let line = self.line.as_ref().filter(|line| !line.is_empty())?;
        let mut parts = vec![vec![line[0]]];
        for pair in line.windows(2) {
            let (from, to) = (pair[0], pair[1]);
            if (from[0] - to[0]).abs() > 180.0 {
                let edge = 180f64.copysign(from[0]);
                let share = (edge - from[0]) / (to[0] + 2.0 * edge - from[0]);
                let latitude =
                    from[1] + if share.is_finite() { share * (to[1] - from[1]) } else { 0.0 };
                parts.last_mut()?.push([edge, latitude]);
                parts.push(vec![[-edge, latitude]]);
            }
            parts.last_mut()?.push(to);
        }
        let geometry = match &parts[..] {
            _ if line.len() == 1 => json!({ "type": "Point", "coordinates": line[0] }),
            [part] => json!({ "type": "LineString", "coordinates": part }),
            _ => json!({ "type": "MultiLineString", "coordinates": parts }),
        };
        Some(json!({ "type": "Feature", "properties": { "track": track }, "geometry": geometry }))
    }
}
