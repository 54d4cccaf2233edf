//! Each confirmed track's detections from its birth on, for smoothing.

use motes_core::model::Model;

use super::TargetTracker;

pub struct Life {
    pub id: u64,
    /// The highest that it reached.
    pub existence: f64,
    pub label: Option<u64>,
    /// Each by its scan and its place there, earliest first.
    pub detections: Vec<(usize, usize)>,
    /// Whether it was still being reported at the end.
    pub lasts: bool,
}

impl<M: Model> TargetTracker<M> {
    /// In the order of their ids. It needs a tracker that remembers, and whose scans came in order.
    #[doc(hidden)]
    pub fn lives(&self) -> Vec<Life> {
        let alive =
            self.scene.tracks.iter().map(|track| &track.standing).filter(|own| own.is_confirmed);
        let life = |standing: &super::track::Standing| {
            let link = |history: u32| self.memory.links.get((history as usize).checked_sub(1)?);
            let links = core::iter::successors(link(standing.history), |own| link(own.0));
            let mut detections: Vec<_> = links.map(|own| (own.1, own.2)).collect();
            detections.reverse();
            let (id, lasts) = (
                *self.ids.get(&standing.key)?,
                standing.existence >= self.settings.keep.min(self.settings.confirm),
            );
            (!detections.is_empty()).then_some(Life {
                id,
                existence: standing.peak,
                label: standing.label,
                detections,
                lasts,
            })
        };
        let mut lives: Vec<_> = self.memory.ended.iter().chain(alive).filter_map(life).collect();
        motes_core::math::order::sort_by(&mut lives, |a, b| a.id.cmp(&b.id));
        lives
    }
}

impl Life {
    /// The track, where this is its smoothed estimate.
    pub fn with(&self, estimate: motes_core::filter::Estimate) -> super::Target {
        super::Target {
            id: self.id,
            existence: self.existence,
            is_confirmed: true,
            estimate,
            label: self.label,
            detection: None,
        }
    }
}
