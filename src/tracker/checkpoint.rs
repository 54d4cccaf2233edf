//! Checkpoints: `MOTES\0`, the format version in two bytes, a CRC-32 of the rest in four (both
//! little-endian), then CBOR. The tracker is saved at the start of its window, with the events since.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::history::{Event, Snapshot};
use super::online::{Arrivals, Run, Tracker};
use crate::error::{Error, Result};
use crate::files;
use crate::model::Model;

const MAGIC: &[u8; 6] = b"MOTES\0";
const VERSION: u16 = 1;

#[derive(Serialize, Deserialize)]
struct Contents<Input, Observation, Extra> {
    fingerprint: u64,
    particles: usize,
    snapshot: Snapshot<Input, Observation>,
    events: Vec<Event<Input, Observation>>,
    arrivals: Arrivals<Input>,
    /// What a scenario's tracker remembers of its rows.
    extra: Extra,
}

fn refuse(reason: impl core::fmt::Display) -> Error {
    Error::File(format!("cannot resume from this checkpoint: {reason}"))
}

impl<M: Model<Input: Serialize + DeserializeOwned, Observation: Serialize + DeserializeOwned>>
    Tracker<M>
{
    /// All that the tracker remembers, as bytes.
    ///
    /// # Errors
    /// A control or reading refuses to be serialised.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        self.checkpoint_with(&())
    }

    /// Goes on from a checkpoint of a tracker that was built the same way, with the same bits.
    ///
    /// # Errors
    /// The bytes are damaged, or come from another model, cloud size or a later format.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.restore_with(checkpoint)
    }

    /// Writes a checkpoint, replacing the file only once it is whole.
    ///
    /// # Errors
    /// The file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.checkpoint()?;
        files::replace(path.as_ref(), true, |file| file.write_all(&bytes))
    }

    pub(crate) fn checkpoint_with(&self, extra: &impl Serialize) -> Result<Vec<u8>> {
        let (snapshot, events) = match &self.history {
            Some(history) => {
                (history.snapshots[0].1.clone(), history.events[..history.count].to_vec())
            }
            None => {
                (Snapshot { belief: self.engine.belief(), clock: self.clock.clone() }, Vec::new())
            }
        };
        let contents = Contents {
            fingerprint: self.fingerprint,
            particles: self.particles,
            snapshot,
            events,
            arrivals: self.arrivals.clone(),
            extra,
        };
        let mut body = Vec::new();
        ciborium::into_writer(&contents, &mut body)
            .map_err(|error| Error::File(format!("cannot make a checkpoint: {error}")))?;
        Ok([MAGIC, &VERSION.to_le_bytes()[..], &crc32fast::hash(&body).to_le_bytes(), &body]
            .concat())
    }

    pub(crate) fn restore_with<Extra: DeserializeOwned>(
        &mut self,
        checkpoint: &[u8],
    ) -> Result<Extra> {
        let Some(([low, high, check @ ..], body)) =
            checkpoint.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk::<6>)
        else {
            return Err(refuse("it is not a motes checkpoint"));
        };
        match u16::from_le_bytes([*low, *high]) {
            VERSION if crc32fast::hash(body).to_le_bytes() == *check => {}
            VERSION => return Err(refuse("it is damaged or cut short")),
            version => {
                return Err(refuse(format!(
                    "it has format {version}, and this release reads format {VERSION}"
                )));
            }
        }
        let another = || refuse("it was saved from another model, or with other settings");
        let saved: Contents<M::Input, M::Observation, Extra> =
            ciborium::from_reader(body).map_err(|_| another())?;
        let (clock, sensors) = (&saved.snapshot.clock, self.description.sensors.len());
        let sizes = [
            clock.travel.len(),
            clock.monitor.sensors.len(),
            saved.arrivals.late.len().wrapping_sub(1),
        ];
        let fits = self.model().check_input(&clock.control).is_ok()
            && clock.monitor.corrections.recent.len() == self.description.dimension();
        if saved.fingerprint != self.fingerprint || sizes != [sensors; 3] || !fits {
            return Err(another());
        }
        let before = Snapshot { belief: self.engine.belief(), clock: self.clock.clone() };
        if saved.particles != self.particles || !self.engine.restore(&saved.snapshot.belief) {
            return Err(refuse(
                "it was saved with another kind of filter, number of particles or rejuvenation window",
            ));
        }
        // A first pass outside the history, so that a failure can leave that whole.
        self.clock.clone_from(clock);
        let mut events = saved.events.iter();
        if let Err(error) = events.try_for_each(|event| {
            self.clock
                .apply(&mut self.engine, &self.description, event.time, event.action())
                .map(drop)
        }) {
            before.restore(&mut self.engine, &mut self.clock);
            return Err(refuse(error));
        }
        self.arrivals.clone_from(&saved.arrivals);
        let Self { engine, description, clock, history, .. } = self;
        if let Some(log) = history {
            (log.count, log.taken) = (0, 1);
            if saved.events.len() + 2 > log.events.len() {
                log.snapshots[0].1.take(engine, clock);
            } else {
                log.snapshots[0].1.clone_from(&saved.snapshot);
                saved
                    .events
                    .iter()
                    .for_each(|event| _ = log.insert(engine.model(), event.time, &event.action()));
                Run { engine, description, clock, history }.redo(0, true)?;
            }
        }
        Ok(saved.extra)
    }
}
