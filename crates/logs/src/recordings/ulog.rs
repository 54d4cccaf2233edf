//! PX4's ULog: formats, subscriptions to them, and data, each behind a length and a letter.

use std::collections::HashMap;

use super::definitions::member;
use super::input::{Input, damage, little_endian};
use super::scan::{Scan, Stop, Topic};
use super::shape::{Library, Packing, Scalar, Shape};

pub(super) const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const HEADER: u64 = 16;

fn define(library: &mut Library, format: &str) -> Result<(), String> {
    let (name, fields) = format.split_once(':').ok_or("a format has no name")?;
    let members = fields.split(';').filter_map(|field| field.trim().split_once(' '));
    let members = members.map(|(kind, name)| member(kind, name)).collect::<Result<_, _>>()?;
    library.types.insert(name.into(), members);
    Ok(())
}

/// The bytes that a shape takes. Every length in a ULog is fixed.
fn size(shape: &Shape) -> usize {
    match shape {
        Shape::Number(scalar) => scalar.size(),
        Shape::Text(length) => length.unwrap_or(0),
        Shape::WideText => 0,
        Shape::List(item, length) => size(item).saturating_mul(length.unwrap_or(0)),
        Shape::Record(fields) => {
            fields.iter().fold(0, |sum, field| sum.saturating_add(size(&field.1)))
        }
    }
}

/// A message's shape without the padding at its end, which is not logged; and where its timestamp is.
fn layout(library: &Library, name: &str) -> Result<(Shape, usize), String> {
    let shape = library.shape(name, Packing::Plain)?;
    let (Shape::Record(fields), Some((stamp, Shape::Number(Scalar::Unsigned(8))))) =
        (&shape, shape.field("timestamp"))
    else {
        return Err("it has no `timestamp` of 64 bits".into());
    };
    let end = fields.iter().rposition(|field| !field.0.starts_with("_padding")).unwrap_or(0);
    Ok((Shape::Record(fields[..=end].into()), size(&Shape::Record(fields[..stamp].into()))))
}

pub(super) fn read(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let (mut library, mut subscriptions, mut body) =
        (Library::default(), HashMap::new(), Vec::new());
    // Where data that was added after a crash begins. The message before it may be incomplete.
    let mut appendices: Vec<u64> = Vec::new();
    scan.is_unfinished = input.length < HEADER;
    input.pass(HEADER)?;
    while input.left() > 0 {
        scan.reach(input.place, input.length)?;
        let start = input.place;
        let (length, letter) = input
            .array()
            .map_or((u64::MAX, b'D'), |[low, high, letter]| (little_endian(&[low, high]), letter));
        if let Some(&next) = appendices
            .iter()
            .find(|&&next| start < next && next < input.place.saturating_add(length))
        {
            input.go_to(next)?;
            continue;
        }
        scan.is_unfinished =
            start >= input.blank || input.place > input.blank || !input.holds(length);
        if !letter.is_ascii_uppercase() {
            return Err(damage("a message is of no kind").into());
        }
        input.fill(length, &mut body)?;
        match (letter, &body[..]) {
            (b'B', flags) if flags.len() >= 40 => {
                if little_endian(&flags[8..16]) > 1 {
                    return Err(damage("it has flags of a later version of the format").into());
                }
                appendices = flags[16..40]
                    .chunks(8)
                    .map(little_endian)
                    .filter(|&place| place < input.length)
                    .collect();
            }
            (b'F', format) => {
                define(&mut library, &String::from_utf8_lossy(format)).map_err(damage)?
            }
            (b'A', [instance, low, high, kind @ ..]) => {
                let kind = String::from_utf8_lossy(kind);
                let name =
                    if *instance == 0 { kind.to_string() } else { format!("{kind}/{instance}") };
                let layout = layout(&library, &kind);
                let stamp = layout.as_ref().map_or(0, |layout| layout.1);
                let topic =
                    scan.declare(Topic::plain(&name, &kind, layout.map(|layout| layout.0)))?;
                subscriptions.insert([*low, *high], (topic, stamp));
            }
            (b'D', [low, high, data @ ..]) => {
                let &(topic, stamp) = subscriptions
                    .get(&[*low, *high])
                    .ok_or_else(|| damage("a message belongs to no topic"))?;
                let microseconds = data
                    .get(stamp..)
                    .and_then(|rest| rest.first_chunk().copied())
                    .map(i64::from_le_bytes);
                scan.deliver(topic, microseconds.and_then(|time| time.checked_mul(1000)), data)?;
            }
            _ => {}
        }
    }
    Ok(())
}
