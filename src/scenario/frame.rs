//! One continuous local frame for latitudes and longitudes.
//!
//! Near its origin it is the plane of east and north on WGS 84. Further off, distances from the
//! origin are kept true along the ground, so that it has no seam and no horizon.

use map_3d::{Ellipsoid, enu2geodetic, geodetic2enu};

use super::Port;

const RADIUS: f64 = 6_371_008.8;

/// Its origin: latitude and longitude in degrees, and height in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame(pub(crate) [f64; 3]);

impl Frame {
    /// The frame whose origin is the fix in this row.
    pub(crate) fn at(port: &Port, row: &[f64]) -> Self {
        Self([
            row[0],
            row[1],
            Some(port.height(row)).filter(|height| height.is_finite()).unwrap_or(0.0),
        ])
    }

    /// Whether a fix is further from the origin than a rocket goes in this many seconds.
    pub(crate) fn is_out_of_reach(self, latitude: f64, longitude: f64, seconds: f64) -> bool {
        let [x, y] = self.to_local(latitude, longitude);
        Self::is_fix(latitude, longitude)
            && Self::is_on_earth(latitude, longitude)
            && x.hypot(y) > 3000.0 * seconds.abs().max(0.3)
    }

    /// The middle of the square kilometre round a position, within which north hardly turns.
    pub(crate) fn cell(position: [f64; 2]) -> [f64; 2] {
        position.map(|metres| (metres / 1000.0).round() * 1000.0)
    }

    /// The angle from `x` to true east at a position. Add it to a heading that is counted from true east.
    pub(crate) fn convergence(self, position: [f64; 2]) -> f64 {
        let [x, y] = Self::cell(position);
        if [x, y] == [0.0; 2] {
            return 0.0;
        }
        let [latitude, longitude] = self.to_geodetic(x, y);
        let [south, north] = [-1e-3, 1e-3]
            .map(|step| self.to_local((latitude + step).clamp(-90.0, 90.0), longitude));
        let angle = (south[0] - north[0]).atan2(north[1] - south[1]);
        if angle.is_finite() { angle } else { 0.0 }
    }

    /// Receivers write zeros until they have a fix.
    pub(crate) fn is_fix(latitude: f64, longitude: f64) -> bool {
        !(latitude + longitude).is_nan() && (latitude != 0.0 || longitude != 0.0)
    }

    pub(crate) fn is_on_earth(latitude: f64, longitude: f64) -> bool {
        latitude.abs() <= 90.0 && (-180.0..=360.0).contains(&longitude)
    }

    pub(crate) fn to_local(self, latitude: f64, longitude: f64) -> [f64; 2] {
        let [origin_latitude, origin_longitude, height] = self.0;
        let (east, north, up) = geodetic2enu(
            latitude.to_radians(),
            longitude.to_radians(),
            height,
            origin_latitude.to_radians(),
            origin_longitude.to_radians(),
            height,
            Ellipsoid::WGS84,
        );
        let level = east.hypot(north);
        let stretch = if level > 0.0 { RADIUS * level.atan2(RADIUS + up) / level } else { 1.0 };
        [east * stretch, north * stretch]
    }

    pub(crate) fn to_geodetic(self, x: f64, y: f64) -> [f64; 2] {
        let ([origin_latitude, origin_longitude, height], distance) = (self.0, x.hypot(y));
        let (sine, cosine) = (distance / RADIUS).sin_cos();
        let (outward, mut radius, mut place) =
            (if distance > 0.0 { sine / distance } else { 0.0 }, RADIUS, (0.0, 0.0, 0.0));
        // Slides along the ray from the centre until it meets the origin's height.
        for _ in 0..4 {
            place = enu2geodetic(
                radius * outward * x,
                radius * outward * y,
                radius * cosine - RADIUS,
                origin_latitude.to_radians(),
                origin_longitude.to_radians(),
                height,
                Ellipsoid::WGS84,
            );
            if (place.2 - height).abs() < 0.01 {
                break;
            }
            radius -= place.2 - height;
        }
        [place.0.to_degrees(), place.1.to_degrees()]
    }
}
