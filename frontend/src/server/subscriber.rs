//! The bounded queue to one subscriber.

use futures_util::{Stream, StreamExt, stream};
use paradyn_model::user::Notice;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

/// How many ticks' worth of notices can wait for a subscriber.
const QUEUE: usize = 64;

/// The sending end. It never waits: what does not fit is dropped and counted.
pub struct Subscriber {
    queue: mpsc::Sender<Vec<Notice>>,
    dropped_notices: u64,
    dropped_records: u64,
}

impl Subscriber {
    /// A subscriber, and its notices.
    pub fn new() -> (Self, impl Stream<Item = Notice>) {
        let (queue, receiver) = mpsc::channel(QUEUE);
        let notices = ReceiverStream::new(receiver).flat_map(stream::iter);
        (Self { queue, dropped_notices: 0, dropped_records: 0 }, notices)
    }

    /// Queues `notices`, after word of any that were dropped.
    pub fn offer(&mut self, mut notices: Vec<Notice>) {
        let Ok(room) = self.queue.try_reserve() else {
            self.dropped_notices += notices.len() as u64;
            for notice in &notices {
                self.dropped_records += match notice {
                    Notice::Trace(records) => records.len() as u64,
                    Notice::TaskGraph(records) => {
                        (records.nodes.len() + records.edges.len()) as u64
                    }
                    _ => 0,
                };
            }
            return;
        };
        if self.dropped_notices > 0 {
            let dropped = Notice::Dropped {
                notices: std::mem::take(&mut self.dropped_notices),
                records: std::mem::take(&mut self.dropped_records),
            };
            notices.insert(0, dropped);
        }
        room.send(notices);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use paradyn_model::user::TraceRecord;
    use paradyn_model::{Interval, Pair};

    use super::*;

    fn trace(records: usize) -> Notice {
        let (pair, interval) = (Pair::whole("cpu"), Interval::default());
        Notice::Trace(vec![TraceRecord { pair, host: "a".into(), interval, value: 1.0 }; records])
    }

    #[test]
    fn a_subscriber_who_falls_behind_is_told_how_much_was_dropped() {
        let (mut subscriber, mut notices) = Subscriber::new();
        let mut waiting =
            || Vec::from_iter(std::iter::from_fn(|| notices.next().now_or_never()?));
        (0..QUEUE + 5).for_each(|_| subscriber.offer(vec![trace(3)]));
        assert_eq!(waiting(), vec![trace(3); QUEUE]);

        subscriber.offer(vec![trace(1)]);
        subscriber.offer(vec![trace(2)]);
        assert_eq!(waiting(), [Notice::Dropped { notices: 5, records: 15 }, trace(1), trace(2)]);
    }
}
