//! Cells of the CSV files that motes writes.

/// The shortest text that reads back as the same number. NaN is an empty cell.
pub fn push_number(value: f64, out: &mut Vec<u8>) {
    if !value.is_nan() {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format(value);
        out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }
}

/// The most bytes that [`write_rounded`] touches.
pub(crate) const ROOM: usize = 40;

/// Writes a value to within a two-thousandth of its `doubt`, and returns its length. Its whole part is always kept. None if it has no
/// doubt, or needs too many digits for that to save any.
#[inline(always)]
pub(crate) fn write_rounded(value: f64, doubt: f64, room: &mut [u8; ROOM]) -> Option<usize> {
    const POWERS: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    /// Adding this leaves the nearest whole number in the low bits.
    const ROUNDER: f64 = (1u64 << 52) as f64;
    // 1233 / 4096 is the logarithm of 2.
    let decimals =
        (3 - (((((doubt.to_bits() >> 52) as i32 & 0x7ff) - 1023) * 1233) >> 12)).max(0) as usize;
    let scaled = value.abs() * POWERS.get(decimals)?;
    let count = (scaled + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    (scaled < 1e15 && doubt.is_finite()).then(
        #[inline(always)]
        || write_decimal(value < 0.0, count, decimals, room),
    )
}

/// The eight decimal digits of a number, a byte each with the first in the lowest. Halves, quarters and then eighths are split off
/// side by side, by multiplying with reciprocals.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = high | ((fours - 100 * high) << 16);
    let high = ((pairs * 103) >> 10) & 0xf_000f_000f_000f;
    high | ((pairs - 10 * high) << 8)
}

/// Writes `count` units of the last of these decimal places, without zeros at the end. It has at most 16 digits, of which at most 15 are decimals.
///
/// Whole words are written and the excess is left behind, since a branch on each length would seldom be foreseen.
#[inline(always)]
fn write_decimal(is_negative: bool, count: u64, decimals: usize, room: &mut [u8; ROOM]) -> usize {
    const HALF: u64 = 100_000_000;
    let sign = usize::from(is_negative & (count > 0));
    room[0] = b'-';
    if count < HALF && decimals < 8 {
        let (digits, point) = (eight_digits(count), 8 - decimals);
        let (first, end) = (
            (digits.trailing_zeros() as usize / 8).min(point - 1),
            8 - digits.leading_zeros() as usize / 8,
        );
        let (text, whole) = (digits | u64::from_le_bytes([b'0'; 8]), (sign + point - first) % 16);
        room[sign..][..8].copy_from_slice(&(text >> (8 * first)).to_le_bytes());
        room[whole] = b'.';
        room[whole + 1..][..8].copy_from_slice(&text.wrapping_shr(8 * point as u32).to_le_bytes());
        return whole + if end > point { 1 + end - point } else { 0 };
    }
    let (digits, point) = (
        u128::from(eight_digits(count / HALF)) | (u128::from(eight_digits(count % HALF)) << 64),
        16 - decimals,
    );
    let (first, end) = (
        (digits.trailing_zeros() as usize / 8).min(point - 1),
        16 - digits.leading_zeros() as usize / 8,
    );
    let (text, whole) = (digits | u128::from_le_bytes([b'0'; 16]), sign + point - first);
    room[sign..][..16].copy_from_slice(&(text >> (8 * first)).to_le_bytes());
    room[whole] = b'.';
    room[whole + 1..][..16].copy_from_slice(&text.wrapping_shr(8 * point as u32).to_le_bytes());
    whole + if end > point { 1 + end - point } else { 0 }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe before it.
pub fn push_text(text: &str, out: &mut Vec<u8>) {
    let formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    let guard = if formula { "'" } else { "" };
    let cell = if text.contains([',', '"', '\n', '\r', ';', '\t']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    };
    out.extend_from_slice(cell.as_bytes());
}

#[cfg(test)]
mod tests {
    fn rounded(value: f64, doubt: f64) -> String {
        let mut out = Vec::new();
        crate::output::push_line(
            &[crate::output::Cell::Measured(value, doubt)],
            &Default::default(),
            &mut out,
        );
        String::from_utf8(out).unwrap().trim_end().into()
    }

    #[test]
    fn decimals_of_every_length_are_those_of_the_standard_library() {
        let mut generator = motes_core::random::Key::new(2).generator();
        for (length, decimals, _) in (0..=16).flat_map(|length| {
            (0..16).flat_map(move |decimals| (0..50).map(move |round| (length, decimals, round)))
        }) {
            let (count, mut out) =
                ((generator.uniform() * 10f64.powi(length)) as u64, [0; super::ROOM]);
            let length = super::write_decimal(false, count, decimals, &mut out);
            let unit = 10u64.pow(decimals as u32);
            let exact = format!("{}.{:0decimals$}", count / unit, count % unit);
            assert_eq!(
                str::from_utf8(&out[..length]).unwrap(),
                exact.trim_end_matches('0').trim_end_matches('.')
            );
        }
    }

    #[test]
    fn a_value_keeps_the_digits_that_its_doubt_allows() {
        assert_eq!(rounded(-12.345_678_9, 0.25), "-12.3457");
        assert_eq!(rounded(0.000_012_34, 0.002), "0.000012");
        assert_eq!(
            [rounded(-1e-9, 1.0), rounded(1234.5678, 9e9), rounded(f64::NAN, 1.0)],
            ["0", "1235", ""]
        );
        for doubt in [0.0, f64::NAN, f64::INFINITY, 1e-300] {
            assert_eq!(rounded(0.1 + 0.2, doubt), "0.30000000000000004");
        }
        let mut generator = motes_core::random::Key::new(1).generator();
        for _ in 0..10_000 {
            let [value, doubt] =
                [(); 2].map(|()| generator.normal() * (8.0 * generator.normal()).exp());
            assert!(
                (rounded(value, doubt).parse::<f64>().unwrap() - value).abs()
                    <= 5.01e-4 * doubt.abs() + 3e-16 * value.abs(),
                "{value} ± {doubt}"
            );
        }
    }
}
