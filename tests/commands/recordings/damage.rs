//! Recordings that were cut off or corrupted.

use motes::Generator;
use motes::scenario::{Run, recorded};

use super::formats::{all, recorded};
use super::receivers::{GPX, nmea, ulog};
use super::saved;
use crate::support::*;

#[test]
fn a_cut_gives_the_whole_messages_before_it_and_a_warning() {
    let whole = replay(&plane(clean()));
    for bytes in &all()[..8] {
        let mut lengths = Vec::new();
        for cut in (40..bytes.len() - 600 * usize::from(bytes[0] == b'#')).step_by(41) {
            let Ok(output) = recorded(&bytes[..cut]).replay(&Run::new()) else { continue };
            assert_mentions(&output.text, &["cut short"]);
            assert!(times(&whole).starts_with(times(&output)));
            lengths.push(times(&output).len());
        }
        assert!(lengths.is_sorted() && lengths.iter().any(|length| (4..ROWS).contains(length)));
    }
}

#[test]
fn a_chunk_that_fails_its_checksum_is_named_with_its_place() {
    let mut bytes = all().swap_remove(3);
    let place = bytes.windows(8).position(|window| window == row(5)[1].to_le_bytes()).unwrap();
    bytes[place + 7] ^= 1;
    // The records follow the eight bytes of the magic, each with its opcode and its length.
    let next = |&start: &usize| {
        Some(start + 9 + usize::from_le_bytes(bytes[start + 1..][..8].try_into().unwrap()))
    };
    let chunk =
        std::iter::successors(Some(8), next).take_while(|&start| start < place).last().unwrap();
    assert_refused(&recorded(&bytes), &["log.csv", &format!("at byte {chunk}:"), "checksum"]);
}

#[test]
fn no_corruption_panics_and_every_refusal_names_the_file() {
    let rounds = std::env::var("MOTES_MUTATIONS").map_or(60, |text| text.parse().unwrap());
    let (mut generator, mut refusals) = (Generator::new(5), 0);
    let mut pick = |count: usize| (generator.uniform() * count as f64) as usize;
    for sound in all().into_iter().chain([ulog(), nmea().into(), GPX.into()]) {
        for _ in 0..rounds {
            let mut bytes = sound.clone();
            for _ in 0..=pick(3) {
                let (place, length) = (pick(bytes.len() - 8), [1, 1, 4, 8][pick(4)]);
                bytes[place..place + length].fill([0, 0x7f, 0xff, b'9', pick(256) as u8][pick(5)]);
            }
            let folder = saved("damaged", &bytes);
            if let Err(error) = recorded::export(folder.path().join("damaged"), &Run::new()) {
                assert_mentions(&error.to_string(), &["damaged"]);
                refusals += 1;
            }
            drop(recorded(&bytes).check());
        }
    }
    assert!(refusals > rounds);
}
