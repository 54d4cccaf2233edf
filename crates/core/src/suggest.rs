//! Finds the name that a mistyped one was meant to be.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// Longer texts are not names, and comparing them is quadratic.
const LONGEST: usize = 200;
const LISTED: usize = 12;

/// Edits, swaps of neighbours included, between two names regardless of case.
fn distance(a: &str, b: &str) -> usize {
    let letters = |text: &str| text.to_lowercase().chars().take(LONGEST).collect::<Vec<_>>();
    let (a, b) = (letters(a), letters(b));
    let mut rows: [Vec<usize>; 3] = core::array::from_fn(|_| (0..=b.len()).collect());
    for i in 0..a.len() {
        rows.rotate_left(1);
        let [older, old, new] = &mut rows;
        new[0] = i + 1;
        for j in 0..b.len() {
            new[j + 1] = (old[j] + usize::from(a[i] != b[j])).min(old[j + 1].min(new[j]) + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                new[j + 1] = new[j + 1].min(older[j - 1] + 1);
            }
        }
    }
    rows[2][b.len()]
}

pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_of(name, &mut known.into_iter())
}

/// These two are not generic, since they have dozens of callers.
fn nearest_of<'a>(name: &str, known: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let score = |other: &str| {
        let edits = distance(name, other);
        let (short, long) = if name.len() < other.len() { (name, other) } else { (other, name) };
        let extends = short.len() >= 3 && long.to_lowercase().contains(&short.to_lowercase());
        (3 * edits <= long.len() || extends).then_some(edits)
    };
    let scored = known.filter(|&other| other != name);
    scored
        .filter_map(|other| Some((score(other)?, other)))
        .min_by_key(|pair| pair.0)
        .map(|pair| pair.1)
}

/// The end of a message: the nearest name, or else the choices.
pub fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    hint_from(name, &mut known.into_iter())
}

fn hint_from(name: &str, known: &mut dyn Iterator<Item = &str>) -> String {
    let mut choices: Vec<&str> = Vec::new();
    for choice in known {
        if !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    if let Some(meant) = nearest(name, choices.iter().copied()) {
        return format!("; did you mean `{meant}`?");
    }
    let more = if choices.len() > LISTED { ", …" } else { "" };
    choices.truncate(LISTED);
    if choices.is_empty() {
        String::new()
    } else {
        // Commas and spaces can be choices too.
        let is_plain = choices.iter().all(|choice| choice.contains(char::is_alphanumeric));
        let show =
            |choice: &&str| if is_plain { String::from(*choice) } else { format!("{choice:?}") };
        format!(
            "; the choices are {}{more}",
            choices.iter().map(show).collect::<Vec<_>>().join(", ")
        )
    }
}
