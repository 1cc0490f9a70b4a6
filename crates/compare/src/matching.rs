//! Pairing the resources of two runs by name, although a rebuild has moved lines and addresses or
//! renamed a file or a binary.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use paradyn_model::{Path, Segment, Tree};

/// Past this many candidate pairs of one stem, only places that have not moved are matched.
const MOST_CANDIDATES: usize = 1 << 20;
/// Being this many lines from where it was expected is half as bad as being anywhere.
const NEAR: f64 = 20.0;

/// A resource's name, split into what a rebuild keeps and what it may change.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Name {
    pub stem: String,
    /// The source file or the binary.
    file: String,
    /// The line or the address.
    position: i64,
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let mut name = Self { stem: path.tree.to_string(), ..Self::default() };
        let mut segments = Vec::from_iter(path.segments.iter().map(Segment::text));
        if path.tree == Tree::Code && segments.len() >= 2 {
            segments.truncate(2);
            // `[unknown]` or `[+0x1240]` means something only within its binary.
            if !segments[1].starts_with('[') {
                name.file = segments.remove(0);
            }
        }
        for segment in segments {
            let kept = match place(&segment) {
                Some((kept, file, position)) => {
                    (name.file, name.position) = (file.to_owned(), position);
                    kept
                }
                None => segment,
            };
            name.stem += &format!("/{kept}");
        }
        name
    }
}

/// Takes the file and the position out of `function@file:12` or `function@binary+0x1a (inside)`.
fn place(segment: &str) -> Option<(String, &str, i64)> {
    let (function, rest) = segment.rsplit_once('@')?;
    let split = |mark, radix| {
        let (file, rest) = rest.rsplit_once(mark)?;
        let (digits, tail) = rest.split_at(rest.find(' ').unwrap_or(rest.len()));
        let position = i64::from(u32::from_str_radix(digits, radix).ok()?);
        Some((format!("{function}@{tail}"), file, position))
    };
    split(":", 10).or_else(|| split("+0x", 16))
}

/// A name, and the size of its figure.
pub(crate) type Item = (Name, f64);

/// Each place of `a` and of `b` once, with its partner if it has one.
pub(crate) fn pair_up(a: &[Item], b: &[Item]) -> Vec<[Option<usize>; 2]> {
    let mut groups = BTreeMap::<&str, [Vec<usize>; 2]>::new();
    for (side, items) in [a, b].into_iter().enumerate() {
        let mut order = Vec::from_iter(0..items.len());
        order.sort_by_key(|&at| (&items[at].0.file, items[at].0.position));
        order
            .into_iter()
            .for_each(|at| groups.entry(&items[at].0.stem).or_default()[side].push(at));
    }
    let shifts = usual_shifts(a, b, groups.values());
    let expected = |at: usize| a[at].0.position + shifts.get(&*a[at].0.file).unwrap_or(&0);
    let mut pairs = Vec::new();
    for [mut left, mut right] in groups.into_values() {
        let mut free =
            HashMap::<_, _>::from_iter(right.iter().map(|&j| ((&b[j].0.file, b[j].0.position), j)));
        left.retain(|&i| {
            let partner = free.remove(&(&a[i].0.file, expected(i)));
            pairs.extend(partner.map(|j| [Some(i), Some(j)]));
            right.retain(|&j| Some(j) != partner);
            partner.is_none()
        });
        let likeness = |i: usize, j: usize| {
            let near = NEAR / (NEAR + expected(i).abs_diff(b[j].0.position) as f64);
            near + a[i].1.min(b[j].1) / a[i].1.max(b[j].1).max(f64::MIN_POSITIVE)
        };
        pairs.extend(in_order(&left, &right, likeness));
    }
    pairs
}

/// For each file of `a`, the distance that most of its places can have moved by.
fn usual_shifts<'a, 'b>(
    a: &'a [Item],
    b: &[Item],
    groups: impl Iterator<Item = &'b [Vec<usize>; 2]>,
) -> HashMap<&'a str, i64> {
    let mut votes = HashMap::<_, usize>::new();
    for [left, right] in groups.filter(|[left, right]| left.len() * right.len() <= MOST_CANDIDATES)
    {
        for (from, to) in left.iter().flat_map(|&i| right.iter().map(move |&j| (&a[i].0, j))) {
            *votes.entry((&*from.file, b[to].0.position - from.position)).or_default() += 1;
        }
    }
    // Any two places are some distance apart.
    let mut votes = Vec::from_iter(votes.into_iter().filter(|&(_, count)| count > 1));
    // The last of a file stands. Of equal votes, that is the shortest way.
    votes.sort_by_key(|&((_, shift), count)| (count, Reverse(shift.abs()), shift));
    votes.into_iter().map(|(vote, _)| vote).collect()
}

/// The pairing that keeps the order of both sides and has the most likeness.
fn in_order(
    left: &[usize],
    right: &[usize],
    likeness: impl Fn(usize, usize) -> f64,
) -> Vec<[Option<usize>; 2]> {
    let (mut i, mut j, mut pairs) = (left.len(), right.len(), Vec::new());
    if i * j <= MOST_CANDIDATES {
        // `best[i][j]` is for the first `i` of the left and the first `j` of the right.
        let mut best = vec![vec![0.0; j + 1]; i + 1];
        for (i, j) in (0..i).flat_map(|i| (0..j).map(move |j| (i, j))) {
            let both = best[i][j] + 1.0 + likeness(left[i], right[j]);
            best[i + 1][j + 1] = both.max(best[i][j + 1]).max(best[i + 1][j]);
        }
        while i > 0 && j > 0 {
            let takes_left = best[i][j] == best[i - 1][j] || best[i][j] != best[i][j - 1];
            let takes_right = best[i][j] != best[i - 1][j];
            (i, j) = (i - usize::from(takes_left), j - usize::from(takes_right));
            pairs.push([takes_left.then(|| left[i]), takes_right.then(|| right[j])]);
        }
    }
    pairs.extend(left[..i].iter().map(|&i| [Some(i), None]));
    pairs.extend(right[..j].iter().map(|&j| [None, Some(j)]));
    pairs
}
