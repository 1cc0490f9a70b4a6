//! Answers to many queries in one stream. Each is worked out only when there is room to send it.

use paradyn_api::pb::{self, outcome::Result as Said};
use paradyn_api::{PAGE_BYTES, Paged};
use prost::Message;
use tonic::Status;

pub fn messages(
    queries: Vec<pb::Query>,
    read: impl Fn(pb::Query) -> Result<pb::Answer, Status>,
) -> impl Iterator<Item = pb::ReadManyResponse> {
    let outcomes = (0..).zip(queries).flat_map(move |(index, query)| {
        let said = match read(query) {
            Ok(answer) => answer.pages().into_iter().map(Said::Answer).collect(),
            Err(status) => {
                let (code, message) = (status.code().into(), status.message().to_owned());
                vec![Said::Failure(pb::Failure { code, message })]
            }
        };
        said.into_iter().map(move |said| pb::Outcome { index, result: Some(said) })
    });
    let mut outcomes = outcomes.peekable();
    std::iter::from_fn(move || {
        let mut message = pb::ReadManyResponse { outcomes: vec![outcomes.next()?] };
        let mut bytes = message.encoded_len();
        let mut fits = |outcome: &pb::Outcome| {
            bytes += outcome.encoded_len();
            bytes <= PAGE_BYTES
        };
        message.outcomes.extend(std::iter::from_fn(|| outcomes.next_if(&mut fits)));
        Some(message)
    })
}
