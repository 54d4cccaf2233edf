//! Lists a recording's topics, with their types, counts and rates.

use motes_core::error::Result;
use motes_core::math::order::sort_by;
use motes_core::math::seconds;

use super::scan::{Listener, Message, Scan, Topic};
use crate::logs::Source;
use crate::output::{Run, aligned, brief};

/// For each topic: its messages, and the first and last of their times.
#[derive(Default)]
struct Tally(Vec<(u64, Option<(i64, i64)>)>);

impl Listener for Tally {
    fn wants(&mut self, _: &Topic) -> Result<bool> {
        self.0.push((0, None));
        Ok(true)
    }

    fn hear(&mut self, message: &Message) -> Result<bool> {
        let (count, span) = &mut self.0[message.topic];
        *count += 1;
        if let Some(time) = message.received {
            *span = Some(span.map_or((time, time), |span| (span.0.min(time), span.1.max(time))));
        }
        Ok(true)
    }
}

type Heard = (u64, Option<(i64, i64)>);

pub fn describe(source: &Source, run: &Run) -> Result<String> {
    let mut tally = Tally::default();
    let contents = Scan::run(source, &mut tally, run)?;
    let row = |(topic, &(count, span)): (&Topic, &Heard)| {
        let length = span.map_or(0.0, |span| seconds(span.1.saturating_sub(span.0)));
        let rate = if length > 0.0 { brief((count - 1) as f64 / length, 3) } else { "-".into() };
        let remark = if topic.shape().is_ok() { "" } else { " (cannot be decoded)" };
        let [name, kind] = [&topic.name, &topic.kind].map(|text| text.escape_debug());
        vec![name.to_string(), format!("{kind}{remark}"), count.to_string(), rate]
    };
    let mut rows: Vec<_> = contents.topics.iter().zip(&tally.0).map(row).collect();
    sort_by(&mut rows, Vec::cmp);
    rows.insert(0, ["topic", "type", "messages", "a second"].map(String::from).into());
    Ok(contents
        .warnings
        .iter()
        .fold(aligned(&rows), |text, warning| format!("{text}warning: {warning}\n")))
}
