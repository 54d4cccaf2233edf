//! ArduPilot's DataFlash logs, in binary or as text. `FMT` messages describe all the others.

use std::collections::HashMap;

use super::input::{Input, little_endian};
use super::lines::{self, Flaw, number};
use super::scan::{Scan, Stop, Topic};
use super::shape::Shape;

/// The two bytes before each message, and then the number of `FMT`.
pub(super) const MAGIC: &[u8] = &[0xa3, 0x95, 0x80];
const FMT_LENGTH: usize = 86;

pub(super) fn is_text(head: &str) -> bool {
    head.lines().any(|line| line.replace(' ', "").starts_with("FMT,128,89,FMT,"))
}

/// The bytes of a field, and the factor that makes it what the text form has. None for text and lists.
fn field(letter: u8) -> Option<(usize, Option<f64>)> {
    Some(match letter {
        b'b' | b'B' | b'M' => (1, Some(1.0)),
        b'h' | b'H' => (2, Some(1.0)),
        b'i' | b'I' | b'f' => (4, Some(1.0)),
        b'q' | b'Q' | b'd' => (8, Some(1.0)),
        b'c' | b'C' => (2, Some(100.0)),
        b'e' | b'E' => (4, Some(100.0)),
        b'L' => (4, Some(1e7)),
        b'g' => (2, None),
        b'n' => (4, None),
        b'N' => (16, None),
        b'Z' | b'a' => (64, None),
        _ => return None,
    })
}

fn decode(letters: &[u8], mut bytes: &[u8]) -> Option<Vec<f64>> {
    let mut value = |&letter: &u8| {
        let (size, divisor) = field(letter)?;
        let own;
        (own, bytes) = bytes.split_at_checked(size)?;
        let Some(divisor) = divisor else { return Some(f64::NAN) };
        let (bits, spare) = (little_endian(own), 64 - 8 * size as u32);
        Some(match letter {
            b'f' => f32::from_bits(bits as u32).into(),
            b'd' => f64::from_bits(bits),
            b'b' | b'h' | b'i' | b'q' | b'c' | b'e' | b'L' => {
                ((bits << spare) as i64 >> spare) as f64 / divisor
            }
            _ => bits as f64 / divisor,
        })
    };
    letters.iter().map(&mut value).collect()
}

/// One kind of message.
struct Kind {
    name: String,
    letters: Vec<u8>,
    columns: Vec<String>,
    /// For each instance of its device.
    topics: HashMap<u8, usize>,
}

impl Kind {
    fn new(name: &str, letters: &str, columns: &str) -> Self {
        let columns = columns.split(',').map(|column| column.trim().into()).collect();
        Self { name: name.into(), letters: letters.into(), columns, topics: HashMap::new() }
    }

    /// A second device's messages are a topic of their own, as in `IMU/1`. Those with no time are left out.
    fn deliver(&mut self, values: &[f64], scan: &mut Scan) -> Result<(), Stop> {
        let get = |name: &str| {
            values.get(self.columns.iter().position(|column| column == name)?).copied()
        };
        // In an old fix `TimeMS` is the time of the GPS week, and `T` the time since the boot.
        let boot = get("Week").and(get("T")).or(get("TimeMS"));
        let Some(microseconds) = get("TimeUS")
            .or(boot.map(|time| 1e3 * time))
            .filter(|_| values.len() == self.columns.len())
        else {
            return Ok(());
        };
        let is_numbered =
            self.columns.get(1).is_some_and(|name| ["I", "C", "Instance"].contains(&&**name))
                && self.letters.get(1) == Some(&b'B');
        let instance = if is_numbered { values[1] as u8 } else { 0 };
        let topic = match self.topics.get(&instance) {
            Some(&topic) => topic,
            None => {
                let name = if instance == 0 {
                    self.name.clone()
                } else {
                    format!("{}/{instance}", self.name)
                };
                let shape =
                    Shape::of_numbers(&self.columns.iter().map(String::as_str).collect::<Vec<_>>());
                let topic = scan.declare(Topic::plain(
                    &name,
                    &format!("DataFlash {}", self.columns.len()),
                    Ok(shape),
                ))?;
                *self.topics.entry(instance).or_insert(topic)
            }
        };
        scan.deliver_numbers(topic, lines::stamp(microseconds / 1e6), values)
    }
}

pub(super) fn read_binary(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let (mut kinds, mut body) = (HashMap::<u8, (usize, Kind)>::new(), Vec::new());
    let (mut head, mut stray, mut skipped) = ([0; 3], 0_u64, 0);
    while input.left() > 0 && input.place < input.blank {
        head = [head[1], head[2], input.array::<1>()?[0]];
        stray += 1;
        let length = match head {
            [0xa3, 0x95, 0x80] => FMT_LENGTH,
            [0xa3, 0x95, id] if kinds.contains_key(&id) => kinds[&id].0,
            _ => continue,
        };
        scan.reach(input.place, input.length)?;
        if !input.holds(length as u64) {
            scan.is_unfinished = true;
            break;
        }
        input.fill(length as u64, &mut body)?;
        let text = |from: usize, to: usize| {
            String::from_utf8_lossy(
                body[from..to].split(|&byte| byte == 0).next().unwrap_or_default(),
            )
        };
        if head == MAGIC {
            let kind = Kind::new(&text(2, 6), &text(6, 22), &text(22, FMT_LENGTH));
            kinds.insert(body[0], (usize::from(body[1]).saturating_sub(3), kind));
        } else if let Some((_, kind)) = kinds.get_mut(&head[2])
            && let Some(values) = decode(&kind.letters, &body)
        {
            kind.deliver(&values, scan)?;
        }
        (head, skipped, stray) = ([0; 3], skipped + stray.saturating_sub(3), 0);
    }
    if skipped > 0 {
        scan.warn(&format!(
            "{skipped} byte(s) between its messages belong to none, and were passed over"
        ));
    }
    Ok(())
}

pub(super) fn read_text(input: &mut Input, scan: &mut Scan) -> Result<(), Stop> {
    let mut kinds = HashMap::<String, Kind>::new();
    lines::each(input, scan, &mut |line, scan| {
        let words: Vec<_> = line.split(',').map(str::trim).collect();
        if let ["FMT", _, _, name, letters, columns @ ..] = &words[..]
            && kinds.len() < 1000
        {
            kinds.insert((*name).into(), Kind::new(name, letters, &columns.join(",")));
            return Ok(());
        }
        // Text may hold commas of its own, and a mode is written by its name.
        let is_numeric = |kind: &&mut Kind| {
            kind.letters.iter().all(|&letter| {
                letter != b'M' && field(letter).is_some_and(|field| field.1.is_some())
            })
        };
        let Some(kind) = kinds.get_mut(words[0]).filter(is_numeric) else { return Ok(()) };
        if words.len() != kind.columns.len() + 1 {
            return Err(Flaw::Line(format!(
                "{} has {} numbers for {} columns",
                kind.name,
                words.len() - 1,
                kind.columns.len()
            )));
        }
        Ok(kind.deliver(
            &words[1..].iter().map(|word| number(word)).collect::<Result<Vec<_>, _>>()?,
            scan,
        )?)
    })
}
