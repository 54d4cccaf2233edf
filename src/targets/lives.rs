//! Each confirmed track's detections from its birth on, for smoothing.

use super::TargetTracker;
use crate::model::Model;

pub(crate) struct Life {
    pub(crate) id: u64,
    /// The highest that it reached.
    pub(crate) existence: f64,
    pub(crate) label: Option<u64>,
    /// Each by its scan and its place there, earliest first.
    pub(crate) detections: Vec<(usize, usize)>,
    /// Whether it was still being reported at the end.
    pub(crate) lasts: bool,
}

impl<M: Model> TargetTracker<M> {
    /// In the order of their ids. It needs a tracker that remembers, and whose scans came in order.
    pub(crate) fn lives(&self) -> Vec<Life> {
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
        crate::math::order::sort_by(&mut lives, |a, b| a.id.cmp(&b.id));
        lives
    }
}
