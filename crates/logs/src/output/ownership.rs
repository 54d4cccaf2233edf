//! Which files of a folder motes wrote, as the folder's summary says.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

pub(super) const SUMMARY: &str = "summary.json";
/// A summary that has no checksums was written last, and copying a folder moves the files' times by less than this.
const COPYING: std::time::Duration = std::time::Duration::from_secs(60);

/// The length and CRC-32 of some bytes.
#[derive(Default)]
pub(crate) struct Checksum(u64, flate2::Crc);

impl Checksum {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.0 += bytes.len() as u64;
        self.1.update(bytes);
    }

    pub(super) fn text(&self) -> String {
        format!("{}:{:08x}", self.0, self.1.sum())
    }
}

/// That of a file.
pub(super) fn checksum(path: &Path) -> io::Result<String> {
    let (mut file, mut sum, mut bytes) =
        (std::fs::File::open(path)?, Checksum::default(), Vec::new());
    while (&mut file).take(1 << 17).read_to_end(&mut bytes)? > 0 {
        sum.add(&bytes);
        bytes.clear();
    }
    Ok(sum.text())
}

#[derive(Default)]
pub(super) struct Ownership {
    folder: PathBuf,
    has_summary: bool,
    /// Each file's command and checksum, where those are known.
    files: BTreeMap<String, (Value, Option<String>)>,
}

impl Ownership {
    pub(super) fn read(folder: &Path) -> Self {
        let text = std::fs::read(folder.join(SUMMARY)).unwrap_or_default();
        let summary: Value = serde_json::from_slice(&text).unwrap_or_default();
        let mut files = BTreeMap::new();
        for (key, command) in [("earlier_files", &Value::Null), ("files", &summary["command"])] {
            for name in summary[key].as_array().into_iter().flatten().filter_map(Value::as_str) {
                files.insert(name.to_owned(), (command.clone(), None));
            }
        }
        for (name, own) in summary["written"].as_object().into_iter().flatten() {
            let sum = own["checksum"].as_str().map(String::from);
            files.insert(name.clone(), (own["command"].clone(), sum));
        }
        let is_inside = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        files.retain(|name, _| Path::new(name).components().all(is_inside));
        let has_summary = summary["command"].is_string() && summary["files"].is_array();
        Self { folder: folder.into(), has_summary, files }
    }

    pub(super) fn has_summary(&self) -> bool {
        self.has_summary
    }

    /// The checksum of a file that is still as motes left it.
    fn verified(&self, name: &str) -> Option<String> {
        let (_, recorded) = self.files.get(name).filter(|_| self.has_summary)?;
        let sum = checksum(&self.folder.join(name)).ok()?;
        let changed = |name| self.folder.join(name).metadata().ok()?.modified().ok();
        let is_intact = match recorded {
            Some(recorded) => *recorded == sum,
            None => changed(name)? <= changed(SUMMARY)? + COPYING,
        };
        is_intact.then_some(sum)
    }

    /// As `holds`, as far as that shows without reading the file.
    pub(super) fn may_hold(&self, name: &str) -> bool {
        let has_length = |sum: &String| {
            self.folder
                .join(name)
                .metadata()
                .is_ok_and(|facts| sum.starts_with(&format!("{}:", facts.len())))
        };
        self.has_summary
            && self.files.get(name).is_some_and(|(_, sum)| sum.as_ref().is_none_or(has_length))
    }

    pub(super) fn holds(&self, name: &str) -> bool {
        self.verified(name).is_some()
    }

    /// Each file that is still as motes left it, with its command and its checksum.
    pub(super) fn intact(&self) -> impl Iterator<Item = (&str, &Value, String)> {
        self.files.iter().filter_map(|(name, own)| Some((&**name, &own.0, self.verified(name)?)))
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.files.remove(name);
    }

    pub(super) fn add(&mut self, name: &str, command: &Value, checksum: String) {
        self.files.insert(name.into(), (command.clone(), Some(checksum)));
    }

    pub(super) fn write(self, summary: &mut Value) {
        let entry = |(name, (command, checksum))| {
            (name, json!({ "command": command, "checksum": checksum }))
        };
        summary["written"] = self.files.into_iter().map(entry).collect();
    }
}
