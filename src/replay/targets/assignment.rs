//! The heaviest matching of a sparse bipartite graph.
//!
//! Each row in turn takes the shortest augmenting path, as in Jonker and Volgenant (1987), "A shortest augmenting
//! path algorithm for dense and sparse linear assignment problems". A search goes no further than the row's
//! neighbourhood, so the cost grows with the edges and not with rows times columns.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// Takes edges as a row, a column and a weight above 0, and returns the places of those that are chosen.
pub(super) fn heaviest_matching(edges: &[(usize, usize, f64)]) -> Vec<usize> {
    let [rows, columns] =
        edges.iter().fold([0; 2], |most, edge| [most[0].max(edge.0 + 1), most[1].max(edge.1 + 1)]);
    // Each row also has a column of its own, which stands for having none.
    let mut choices: Vec<Vec<_>> = (0..rows).map(|row| vec![(columns + row, 0.0, None)]).collect();
    edges.iter().enumerate().for_each(|(place, &(row, column, weight))| {
        choices[row].push((column, -weight, Some(place)))
    });
    let (mut prices, mut owners) = (vec![0.0; columns + rows], vec![None; columns + rows]);
    let mut chosen = vec![0; rows];
    for first in 0..rows {
        // For each column that has been reached: its distance, and the row and the choice that lead to it.
        let (mut settled, mut queue) = (BTreeMap::new(), BinaryHeap::new());
        let reduced =
            |row: usize, choice: usize| choices[row][choice].1 - prices[choices[row][choice].0];
        let least = (0..choices[first].len())
            .map(|choice| reduced(first, choice))
            .fold(f64::INFINITY, f64::min);
        let (mut row, mut base) = (first, -least);
        let (mut column, length) = loop {
            for choice in 0..choices[row].len() {
                // Numbers that are not negative have the order of their bits.
                queue.push(Reverse((
                    (base + reduced(row, choice)).max(0.0).abs().to_bits(),
                    row,
                    choice,
                )));
            }
            let next = core::iter::from_fn(|| queue.pop())
                .find(|own| !settled.contains_key(&choices[own.0.1][own.0.2].0));
            let Some(Reverse((bits, from, choice))) = next else { return Vec::new() };
            let (column, distance) = (choices[from][choice].0, f64::from_bits(bits));
            settled.insert(column, (distance, from, choice));
            let Some(owner) = owners[column] else { break (column, distance) };
            (row, base) = (owner, distance - reduced(owner, chosen[owner]));
        };
        settled.iter().for_each(|(&column, own)| prices[column] += own.0 - length);
        loop {
            let (_, row, choice) = settled[&column];
            owners[column] = Some(row);
            column = choices[row][core::mem::replace(&mut chosen[row], choice)].0;
            if row == first {
                break;
            }
        }
    }
    choices.iter().zip(chosen).filter_map(|(choices, chosen)| choices[chosen].2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heaviest(edges: &[(usize, usize, f64)]) -> f64 {
        let Some((first, rest)) = edges.split_first() else { return 0.0 };
        let free: Vec<_> =
            rest.iter().copied().filter(|own| own.0 != first.0 && own.1 != first.1).collect();
        heaviest(rest).max(first.2 + heaviest(&free))
    }

    #[test]
    fn it_matches_a_search_of_all_matchings() {
        let mut generator = motes_core::random::Generator::new(4);
        for case in 0..300 {
            let mut edges: Vec<_> = (0..30)
                .map(|own| {
                    (
                        own / 6,
                        own % 6,
                        (8.0 * generator.uniform()).ceil()
                            + f64::from(case % 2) * generator.uniform(),
                    )
                })
                .collect();
            edges.retain(|_| generator.uniform() < 0.5);
            let chosen: Vec<_> =
                heaviest_matching(&edges).into_iter().map(|place| edges[place]).collect();
            let total: f64 = chosen.iter().map(|own| own.2).sum();
            assert!(
                (total - heaviest(&edges)).abs() < 1e-9 && (total - heaviest(&chosen)).abs() < 1e-9
            );
        }
    }
}
