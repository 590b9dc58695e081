//! Longitudes and latitudes as metres east, north and up from a point of the WGS 84 ellipsoid.
//!
//! This turns and shifts space, and projects nothing. So straight distances are right however large the area is.

use crate::mobility::Point;

const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    origin: Point,
    axes: [Point; 3],
}

/// From the Earth's centre.
fn in_space(Point([longitude, latitude, height]): Point) -> Point {
    let ((sin_east, cos_east), (sin, cos)) = (longitude.to_radians().sin_cos(), latitude.to_radians().sin_cos());
    let normal = RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin * sin).sqrt();
    let from_axis = (normal + height) * cos;
    Point([from_axis * cos_east, from_axis * sin_east, (normal * (1.0 - ECCENTRICITY_SQUARED) + height) * sin])
}

impl Frame {
    /// With its origin at the least longitude and the least latitude.
    pub(super) fn around(places: impl Iterator<Item = Point>) -> Self {
        let Point([longitude, latitude, _]) =
            places.reduce(|least, place| least.zip(place, f64::min)).unwrap_or_default();
        let ((sin_east, cos_east), (sin, cos)) = (longitude.to_radians().sin_cos(), latitude.to_radians().sin_cos());
        let axes = [
            [-sin_east, cos_east, 0.0],
            [-sin * cos_east, -sin * sin_east, cos],
            [cos * cos_east, cos * sin_east, sin],
        ];
        Self { origin: in_space(Point([longitude, latitude, 0.0])), axes: axes.map(Point) }
    }

    /// Takes a longitude, a latitude and a height.
    pub fn place(&self, place: Point) -> Point {
        let offset = in_space(place) - self.origin;
        Point(self.axes.map(|axis| axis.dot(offset)))
    }
}
