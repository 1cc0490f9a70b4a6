//! The batches that the front end is not known to have. A broken stream can have swallowed any.

use std::collections::VecDeque;

use paradyn_api::pb;
use paradyn_model::Nanos;
use prost::Message;

/// Past either of these, readings wait in the outbox, where they can be thinned.
const MOST_BATCHES: usize = 64;
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    /// Oldest first, each with its size.
    batches: VecDeque<(pb::Batch, usize)>,
    /// When each of the first few went into the present stream.
    sent: VecDeque<Nanos>,
    bytes: usize,
}

impl Backlog {
    pub fn has_room(&self) -> bool {
        self.batches.len() < MOST_BATCHES && self.bytes < MOST_BYTES
    }

    pub fn push(&mut self, batch: pb::Batch) {
        let bytes = batch.encoded_len();
        self.bytes += bytes;
        self.batches.push_back((batch, bytes));
    }

    pub fn has_unsent(&self) -> bool {
        self.sent.len() < self.batches.len()
    }

    /// Whether the daemon's last batch has gone into the present stream.
    pub fn has_sent_last(&self) -> bool {
        !self.has_unsent() && self.batches.back().is_some_and(|(batch, _)| batch.last)
    }

    /// The next batch, which goes into the stream `now`.
    pub fn send(&mut self, now: Nanos) -> Option<pb::Batch> {
        let (batch, _) = self.batches.get(self.sent.len())?;
        self.sent.push_back(now);
        Some(batch.clone())
    }

    /// The front end has answered a probe that went in at `time`, and so has all that went before.
    pub fn confirm(&mut self, time: Nanos) {
        while self.sent.pop_front_if(|sent| *sent < time).is_some() {
            self.bytes -= self.batches.pop_front().map_or(0, |(_, bytes)| bytes);
        }
    }

    /// For a new stream.
    pub fn rewind(&mut self) {
        self.sent.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 64, ..Default::default() })]

        /// The wire holds batches by their numbers and probes by their times, and a break empties it.
        #[test]
        fn however_streams_break_every_batch_arrives_in_order(steps in prop::collection::vec(0..16, 0..600)) {
            let (mut backlog, mut wire) = (Backlog::default(), VecDeque::new());
            let (mut made, mut arrived) = (0, 0);
            let calm = [5, 10].into_iter().cycle().take(2400);
            for (step, now) in steps.into_iter().chain(calm).zip((0..).map(Nanos)) {
                match step {
                    0..5 if backlog.has_room() => {
                        made += 1;
                        backlog.push(pb::Batch { sequence: made, ..Default::default() });
                    }
                    5..9 => wire.extend(backlog.send(now).map(|batch| Ok(batch.sequence))),
                    9 => wire.push_back(Err(now)),
                    10..15 => match wire.pop_front() {
                        Some(Ok(sequence)) => {
                            prop_assert!(sequence <= arrived + 1);
                            arrived = arrived.max(sequence);
                        }
                        Some(Err(probe)) => backlog.confirm(probe),
                        None => {}
                    },
                    15 => {
                        wire.clear();
                        backlog.rewind();
                    }
                    _ => {}
                }
                prop_assert!(backlog.batches.len() <= MOST_BATCHES);
            }
            prop_assert_eq!(arrived, made);
        }
    }
}
