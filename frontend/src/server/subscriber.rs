//! The bounded queue to one subscriber. It outlives a stream that breaks.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use paradyn_model::answer::Point;
use paradyn_model::task_graph::{Edge, Node};
use paradyn_model::user::Notice;
use tokio::sync::Notify;

/// About how much memory can wait for a subscriber, beside the notices of one event.
const QUEUE_BYTES: usize = 8 << 20;
/// About what a notice, a trace record or a finding takes with its names.
const ITEM_BYTES: usize = 256;

/// Nobody waits to put notices in: what does not fit is dropped and counted.
pub struct Subscriber {
    /// What resumes it. Unlike its number, that means nothing to a later run of the same name.
    pub key: String,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Queued>,
    bytes: usize,
    /// Once anything is dropped, all is, until the reader has caught up. So there is one gap.
    missed: Option<Missed>,
    /// How many trace records there have been.
    traced: u64,
    reader: Reader,
    is_closed: bool,
}

#[derive(Default)]
struct Missed {
    notices: u64,
    records: u64,
}

/// One of the streams that a subscriber has had.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reader(u64);

#[derive(Debug, PartialEq)]
pub struct Queued {
    pub notice: Notice,
    /// How many trace records came before it, dropped ones included.
    pub traced: u64,
    bytes: usize,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    Notice(Box<Queued>),
    /// The reader has come to the gap, and must call [`Subscriber::start_over`].
    Gap,
    /// Another reader has taken over.
    Replaced,
    End,
}

impl Subscriber {
    pub fn new(key: String) -> Self {
        Self { key, state: Mutex::default(), changed: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues the notices of one event, or none of them.
    pub fn offer(&self, notices: Vec<Notice>) {
        let state = &mut *self.state();
        if state.bytes > QUEUE_BYTES {
            state.missed.get_or_insert_default();
        }
        for notice in notices {
            let (traced, records) = (state.traced, records(&notice));
            state.traced += if matches!(notice, Notice::Trace(_)) { records } else { 0 };
            if let Some(missed) = &mut state.missed {
                missed.notices += 1;
                missed.records += records;
            } else {
                let bytes = bytes(&notice);
                state.bytes += bytes;
                state.queue.push_back(Queued { notice, traced, bytes });
            }
        }
        self.changed.notify_waiters();
    }

    /// Goes on with word of the gap and then `present`, which outdates all that waits but records.
    pub fn start_over(&self, present: Vec<Notice>) {
        let state = &mut *self.state();
        let (mut missed, waiting) = (state.missed.take().unwrap_or_default(), state.queue.len());
        state.queue.retain(|queued| records(&queued.notice) > 0);
        state.bytes = state.queue.iter().map(|queued| queued.bytes).sum();
        missed.notices += (waiting - state.queue.len()) as u64;
        let dropped = Notice::Dropped { notices: missed.notices, records: missed.records };
        // These do not count as waiting, or a large subscription could never catch up.
        for notice in [dropped].into_iter().chain(present).rev() {
            state.queue.push_front(Queued { notice, traced: 0, bytes: 0 });
        }
    }

    /// A reader who replaces the one before.
    pub fn new_reader(&self) -> Reader {
        let mut state = self.state();
        state.reader.0 += 1;
        self.changed.notify_waiters();
        state.reader
    }

    pub fn is_read_by(&self, reader: Reader) -> bool {
        self.state().reader == reader
    }

    /// No more notices will come.
    pub fn close(&self) {
        self.state().is_closed = true;
        self.changed.notify_waiters();
    }

    pub async fn next(&self, reader: Reader) -> Next {
        loop {
            let changed = self.changed.notified();
            if let Some(next) = self.try_next(reader) {
                return next;
            }
            changed.await;
        }
    }

    fn try_next(&self, reader: Reader) -> Option<Next> {
        let mut state = self.state();
        if state.reader != reader {
            Some(Next::Replaced)
        } else if let Some(queued) = state.queue.pop_front() {
            state.bytes -= queued.bytes;
            Some(Next::Notice(Box::new(queued)))
        } else if state.missed.is_some() {
            Some(Next::Gap)
        } else {
            state.is_closed.then_some(Next::End)
        }
    }
}

fn records(notice: &Notice) -> u64 {
    match notice {
        Notice::Trace(records) => records.len() as u64,
        Notice::TaskGraph(records) => (records.nodes.len() + records.edges.len()) as u64,
        _ => 0,
    }
}

fn bytes(notice: &Notice) -> usize {
    ITEM_BYTES
        + match notice {
            Notice::Buckets { series, .. } => series.points.capacity() * size_of::<Point>(),
            Notice::Trace(records) => records.len() * ITEM_BYTES,
            Notice::TaskGraph(it) => {
                it.nodes.len() * size_of::<Node>() + it.edges.len() * size_of::<Edge>()
            }
            Notice::Diagnosis(it) => (it.findings.len() + it.tests.len()) * ITEM_BYTES,
            _ => 0,
        }
}

#[cfg(test)]
mod tests {
    use paradyn_model::user::TraceRecord;
    use paradyn_model::{Interval, Nanos, Pair, PhaseId};

    use super::*;

    fn trace(records: usize) -> Notice {
        let (pair, interval) = (Pair::whole("cpu"), Interval::default());
        Notice::Trace(vec![TraceRecord { pair, host: "a".into(), interval, value: 1.0 }; records])
    }

    fn fold(width: u64) -> Notice {
        Notice::Fold { phase: PhaseId::GLOBAL, width: Nanos(width) }
    }

    fn waiting(subscriber: &Subscriber, reader: Reader) -> Vec<(Notice, u64)> {
        let next = || match subscriber.try_next(reader)? {
            Next::Notice(queued) => Some((queued.notice, queued.traced)),
            _ => None,
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn one_who_falls_behind_is_told_how_much_was_dropped_even_if_nothing_follows() {
        let subscriber = Subscriber::new(String::new());
        let reader = subscriber.new_reader();
        // Each is a little over 1 MiB.
        (0..20).for_each(|_| subscriber.offer(vec![trace(4096)]));
        subscriber.close();
        assert_eq!(waiting(&subscriber, reader).len(), 8);
        assert_eq!(subscriber.try_next(reader), Some(Next::Gap));

        subscriber.start_over(vec![fold(2)]);
        subscriber.offer(vec![trace(1)]);
        let dropped = Notice::Dropped { notices: 12, records: 12 * 4096 };
        let expected = [(dropped, 0), (fold(2), 0), (trace(1), 20 * 4096)];
        assert_eq!(waiting(&subscriber, reader), expected);
        assert_eq!(subscriber.try_next(reader), Some(Next::End));
    }

    #[test]
    fn a_new_reader_gets_the_present_and_the_records_that_waited() {
        let subscriber = Subscriber::new(String::new());
        let first = subscriber.new_reader();
        subscriber.offer(vec![fold(1), trace(3)]);
        let second = subscriber.new_reader();
        subscriber.start_over(vec![fold(2)]);
        assert_eq!(subscriber.try_next(first), Some(Next::Replaced));
        let dropped = Notice::Dropped { notices: 1, records: 0 };
        assert_eq!(waiting(&subscriber, second), [(dropped, 0), (fold(2), 0), (trace(3), 0)]);
    }
}
