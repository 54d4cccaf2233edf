//! Ids. An id is text, and equals another spelling of its number only where that merges nothing that a
//! file keeps apart.

use std::collections::HashMap;

use super::cells::canonical;

/// The ids of one file, each stored once and known by its index.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub texts: Vec<String>,
    exact: HashMap<String, u32>,
    /// By their plainest spelling; `SEVERAL` where more than one has it.
    plain: HashMap<String, u32>,
}

const SEVERAL: u32 = u32::MAX;

impl Labels {
    pub fn find(&self, text: &str) -> Option<u32> {
        let spelled_otherwise =
            || self.plain.get(&*canonical(text)).filter(|&&index| index != SEVERAL);
        self.exact.get(text).or_else(spelled_otherwise).copied()
    }

    /// Finds one of another file's ids among these.
    pub fn find_from(&self, other: &Self, text: &str) -> Option<u32> {
        let is_alone = other.plain.get(&*canonical(text)) != Some(&SEVERAL);
        if is_alone { self.find(text) } else { self.exact.get(text).copied() }
    }

    pub(super) fn intern(&mut self, text: &str) -> u32 {
        if let Some(&index) = self.exact.get(text) {
            return index;
        }
        let index = self.texts.len() as u32;
        self.texts.push(text.into());
        self.exact.insert(text.into(), index);
        self.plain.entry(canonical(text).into()).and_modify(|own| *own = SEVERAL).or_insert(index);
        index
    }

    /// Adds those of another file's ids that are new, and returns the index here of each.
    pub(super) fn adopt(&mut self, other: &Self) -> Vec<u32> {
        other
            .texts
            .iter()
            .map(|text| self.find_from(other, text).unwrap_or_else(|| self.intern(text)))
            .collect()
    }
}
