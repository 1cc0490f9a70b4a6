//! Cutting a large message into pages that merge into it again, by protobuf's own rule: lists join.

use prost::Message;

use crate::pb::{self, notice::Body};

/// What a page is filled to: well under the 4 MiB that gRPC clients accept by default.
pub const PAGE_BYTES: usize = 1 << 20;
/// The most that a list's tag and length add to an item.
const FRAMING: usize = 6;

/// A message with lists that can be of any length.
pub trait Paged: Message + Default {
    /// Names those lists.
    fn lists(pager: &mut Pager<Self>);

    /// What each page after the first begins as.
    fn blank(&self) -> Self {
        Self::default()
    }

    /// The message alone if it is small. Otherwise, all but its lists, and then those.
    fn pages(self) -> Vec<Self> {
        let is_large = self.encoded_len() > PAGE_BYTES;
        let mut pager = Pager { pages: vec![self], room: 0 };
        if is_large {
            Self::lists(&mut pager);
        }
        pager.pages
    }
}

/// The pages so far, of which the first is what is left of the message.
pub struct Pager<M> {
    pages: Vec<M>,
    /// Bytes that the last page still takes.
    room: usize,
}

impl<M: Paged> Pager<M> {
    fn list<T: Message>(&mut self, list: fn(&mut M) -> &mut Vec<T>) -> &mut Self {
        for item in std::mem::take(list(&mut self.pages[0])) {
            let size = item.encoded_len() + FRAMING;
            if size > self.room {
                self.pages.push(self.pages[0].blank());
                self.room = PAGE_BYTES;
            }
            self.room = self.room.saturating_sub(size);
            let last = self.pages.len() - 1;
            list(&mut self.pages[last]).push(item);
        }
        self
    }
}

/// Merges `page` into the pages before it.
pub(crate) fn join<M: Message>(before: Option<M>, page: M) -> M {
    let Some(mut whole) = before else { return page };
    whole.merge(page.encode_to_vec().as_slice()).expect("a message decodes as its own type");
    whole
}

macro_rules! paged {
    ($($message:ident: |$it:ident| $($list:expr),+;)*) => {$(
        impl Paged for pb::$message {
            fn lists(pager: &mut Pager<Self>) {
                pager$(.list(|$it| &mut $list))+;
            }
        }
    )*};
}

paged! {
    Answer: |it| it.rows, it.labels, it.details.get_or_insert_default().peers;
    Diagnosis: |it| it.findings, it.tests, it.cost.get_or_insert_default().pairs;
    Listing: |it| it.resources;
    ListMetricsResponse: |it| it.metrics;
    Offer: |it| it.metrics;
    Status: |it| it.daemons, it.instances, it.run.get_or_insert_default().command;
    TaskGraphPiece: |it| it.summaries;
    Trace: |it| it.records;
}

impl Paged for pb::TaskGraphRecords {
    fn lists(pager: &mut Pager<Self>) {
        pager.list(|it| &mut it.nodes).list(|it| &mut it.edges);
    }

    fn blank(&self) -> Self {
        Self { process: self.process.clone(), ..Self::default() }
    }
}

impl pb::Notice {
    /// Its pages, each but the last marked as continued.
    pub fn pages(self) -> Vec<Self> {
        fn cut<M: Paged>(message: M, body: fn(M) -> Body) -> Vec<Body> {
            message.pages().into_iter().map(body).collect()
        }
        let bodies = match self.body {
            Some(Body::Trace(trace)) => cut(trace, Body::Trace),
            Some(Body::TaskGraph(records)) => cut(records, Body::TaskGraph),
            Some(Body::Diagnosis(diagnosis)) => cut(diagnosis, Body::Diagnosis),
            _ => return vec![self],
        };
        let last = bodies.len() - 1;
        let page = |(index, body)| Self { body: Some(body), continued: index < last };
        bodies.into_iter().enumerate().map(page).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn check<M: Message + PartialEq + Clone>(whole: &M, pages: Vec<M>) {
        assert!(pages.iter().all(|page| page.encoded_len() < PAGE_BYTES + 1024));
        assert!(pages.len() <= 2 + 2 * whole.encoded_len() / PAGE_BYTES);
        let joined = pages.into_iter().fold(None, |before, page| Some(join(before, page)));
        assert!(joined.as_ref() == Some(whole));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn pages_are_small_and_merge_into_the_message(
            rows in prop::collection::vec(0..300_000usize, 0..30),
            peers in prop::collection::vec(0..300_000usize, 0..30),
        ) {
            let row = |&size: &usize| pb::Row { path: "r".repeat(size), ..Default::default() };
            let peer = |&size: &usize| pb::Culprit { path: "p".repeat(size), amount: 1., share: 0. };
            let details = pb::Details { peers: peers.iter().map(peer).collect(), ..Default::default() };
            let answer = pb::Answer {
                rows: rows.iter().map(row).collect(),
                details: Some(details),
                notes: vec!["once".into()],
                live: true,
                ..Default::default()
            };
            check(&answer, answer.clone().pages());
        }
    }

    #[test]
    fn only_the_last_page_of_a_notice_is_not_continued() {
        let record = pb::TraceRecord { host: "h".repeat(1000), ..Default::default() };
        let body = Some(Body::Trace(pb::Trace { records: vec![record; 2500], first: 7 }));
        let pages = pb::Notice { body: body.clone(), continued: false }.pages();
        assert_eq!(Vec::from_iter(pages.iter().map(|it| it.continued)), [true, true, true, false]);
        check(&pb::Notice { body, continued: true }, pages);
    }
}
