//! Counts of durations on a logarithmic scale.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::segment::{add, new_record};
use crate::{Allocate, Link, Segment};

/// Each doubling has `1 << PRECISION` buckets, so a bucket's middle is within 3.1% of all of it.
const PRECISION: u32 = 4;
const BLOCK: usize = 64;
const BLOCKS: usize = 12;

type Block = [AtomicU64; BLOCK];

/// A field that holds a histogram. Its blocks of buckets are made as they are needed.
#[repr(C)]
pub struct Durations([Link<Block>; BLOCKS]);

impl Durations {
    /// Counts one duration, if there is room.
    #[inline(always)]
    pub fn add(&self, room: &impl Allocate, ticks: u64) {
        let bucket = bucket_of(ticks);
        let link = &self.0[bucket / BLOCK];
        if let Some(block) = room.segment().follow(link).or_else(|| new_record(room, link)) {
            add(&block[bucket % BLOCK], 1);
        }
    }

    /// The buckets that are not empty, in order: the middle of each in ticks, and its running count.
    pub fn counts<'a>(&'a self, segment: Segment<'a>) -> impl Iterator<Item = (u64, u64)> + 'a {
        let blocks = self.0.iter().enumerate();
        blocks
            .filter_map(move |(index, link)| Some((index * BLOCK..).zip(segment.follow(link)?)))
            .flatten()
            .map(|(bucket, count)| (middle_of(bucket), count.load(Relaxed)))
            .filter(|&(_, count)| count > 0)
    }
}

/// The start of the bucket that `value` falls in.
pub(crate) fn floor(value: u64) -> u64 {
    let shift = (value | 1 << PRECISION).ilog2() - PRECISION;
    value >> shift << shift
}

/// The middle of the bucket that `ticks` falls in.
pub(crate) fn rounded(ticks: u64) -> u64 {
    middle_of(bucket_of(ticks))
}

#[inline]
fn bucket_of(ticks: u64) -> usize {
    let shift = (ticks | 1 << PRECISION).ilog2() - PRECISION;
    (((shift as usize) << PRECISION) + (ticks >> shift) as usize).min(BLOCK * BLOCKS - 1)
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION).saturating_sub(1);
    let low = ((bucket - (shift << PRECISION)) as u64) << shift;
    low + (1 << shift >> 1)
}
