//! A series of bounded length, among whose points are all the spikes.

/// Points of a time and two values. When there are too many, each stretch of time keeps those at which
/// either value is lowest or highest.
#[derive(Clone)]
pub struct Thinned {
    pub points: Vec<[f64; 3]>,
    limit: usize,
    pub is_thinned: bool,
}

impl Thinned {
    pub fn new(limit: usize) -> Self {
        Self { points: Vec::new(), limit, is_thinned: false }
    }

    pub fn push(&mut self, point: [f64; 3]) {
        if self.points.len() >= self.limit {
            let (first, stretches) = (self.points[0][0], (self.limit / 6) as f64);
            let width = (self.points[self.points.len() - 1][0] - first).max(1e-9) / stretches;
            let extremes = |stretch: &[[f64; 3]]| {
                let extreme = |(value, sign): (usize, f64)| {
                    (0..stretch.len()).max_by(|&a, &b| {
                        (sign * stretch[a][value]).total_cmp(&(sign * stretch[b][value]))
                    })
                };
                let kept = [(1, 1.0), (1, -1.0), (2, 1.0), (2, -1.0)].map(extreme);
                (0..stretch.len())
                    .filter(|&index| kept.contains(&Some(index)))
                    .map(|index| stretch[index])
                    .collect::<Vec<_>>()
            };
            self.points = self
                .points
                .chunk_by(|a, b| {
                    ((a[0] - first) / width).floor() == ((b[0] - first) / width).floor()
                })
                .flat_map(extremes)
                .collect();
            self.is_thinned = true;
        }
        if point.iter().all(|value| value.is_finite()) {
            self.points.push(point);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thinning_is_bounded_and_keeps_spikes() {
        let mut series = super::Thinned::new(600);
        (0..1_000_000).for_each(|time| {
            series.push([
                f64::from(time),
                f64::from(time % 7) + if time % 100_003 == 500 { 50.0 } else { 0.0 },
                1.0,
            ])
        });
        assert!(series.points.len() <= 600);
        assert_eq!(series.points.iter().filter(|point| point[1] >= 50.0).count(), 10);
    }
}
