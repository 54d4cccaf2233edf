//! Sorting. Each use of the standard sorts compiles a copy of them, so the crate shares these two.

use alloc::vec::Vec;
use core::cmp::Ordering;

pub fn sort_numbers(numbers: &mut [f64]) {
    numbers.sort_unstable_by(f64::total_cmp);
}

/// The places of `count` items from the least to the greatest. Equal items keep their order.
pub fn order(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<u32> {
    let mut places: Vec<u32> = (0..count as u32).collect();
    places.sort_unstable_by(|&a, &b| compare(a as usize, b as usize).then(a.cmp(&b)));
    places
}

/// Sorts the items by [`order`].
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let mut places = order(items.len(), &|a, b| compare(&items[a], &items[b]));
    // Each cycle of the permutation is followed once, and marked as it goes.
    for start in 0..items.len() {
        let mut place = start;
        while places[place] as usize != start {
            let next = core::mem::replace(&mut places[place], place as u32) as usize;
            items.swap(place, next);
            place = next;
        }
        places[place] = place as u32;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sorts_as_the_standard_stable_sort_does() {
        let mut generator = crate::random::Generator::new(3);
        for count in 0..60 {
            let mut items: Vec<_> = (0..count).map(|place| (generator.bits() % 9, place)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_by(&mut items, |a, b| a.0.cmp(&b.0));
            assert_eq!(items, expected);
        }
    }
}
