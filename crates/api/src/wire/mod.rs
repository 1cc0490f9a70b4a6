//! Conversion between wire types and model types. What comes in is checked here, once.

/// Converts both ways between a model enum and a wire enum whose variants have the same names.
macro_rules! wire_enum {
    ($model:ident: $($variant:ident),+) => {
        impl From<$model> for pb::$model {
            fn from(value: $model) -> Self {
                match value { $($model::$variant => Self::$variant),+ }
            }
        }

        impl TryFrom<pb::$model> for $model {
            type Error = WireError;
            fn try_from(value: pb::$model) -> Result<Self, WireError> {
                match value {
                    $(pb::$model::$variant => Ok(Self::$variant),)+
                    pb::$model::Unspecified => Err(WireError::Missing(stringify!($model))),
                }
            }
        }
    };
}

mod answer;
mod batch;
mod diagnosis;
mod settings;
mod status;
mod task_graph;
mod terms;
mod user;

use paradyn_model::{FocusError, FormulaError};

/// A message that has no meaning in the model.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum WireError {
    #[error("the message lacks a valid {0}")]
    Missing(&'static str),
    #[error("the columns of {0} differ in length")]
    Ragged(&'static str),
    #[error(transparent)]
    Focus(#[from] FocusError),
    #[error(transparent)]
    Formula(#[from] FormulaError),
}

impl From<WireError> for tonic::Status {
    fn from(error: WireError) -> Self {
        refuse(tonic::Code::InvalidArgument, error)
    }
}

/// A status whose message loses its middle if it is long. It travels percent-encoded in a header,
/// and a client that gets 8 KiB of those may report its own limit instead.
pub fn refuse(code: tonic::Code, error: impl std::fmt::Display) -> tonic::Status {
    const EACH_END: usize = 1000;
    let mut text = error.to_string();
    if text.len() > 2 * EACH_END {
        let [from, to] = [EACH_END, text.len() - EACH_END].map(|at| text.floor_char_boundary(at));
        text.replace_range(from..to, "...");
    }
    tonic::Status::new(code, text)
}

/// The model's form of a field that the contract requires; `name` is for the error.
pub fn required<W, M>(field: Option<W>, name: &'static str) -> Result<M, WireError>
where
    M: TryFrom<W>,
    WireError: From<M::Error>,
{
    Ok(field.ok_or(WireError::Missing(name))?.try_into()?)
}

impl From<std::convert::Infallible> for WireError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

pub(crate) fn try_each<A, B: TryFrom<A>>(items: Vec<A>) -> Result<Vec<B>, B::Error> {
    items.into_iter().map(B::try_from).collect()
}
