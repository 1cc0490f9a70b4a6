//! The status code of each error.

use paradyn_api::refuse;
use paradyn_datamgr::{RequestError, ToolError};
use paradyn_model::{MetricError, PhaseError};
use paradyn_query::QueryError;
use tonic::{Code, Status};

pub fn internal(error: impl std::fmt::Display) -> Status {
    refuse(Code::Internal, error)
}

pub fn refusal(error: RequestError) -> Status {
    use RequestError::{Ended, Metric, NotEnabled, Phase, TooManyInstances, Tool, UnknownUser};
    let code = match error {
        NotEnabled { .. } => Code::NotFound,
        Tool(ToolError::Taken(_)) => Code::AlreadyExists,
        Ended
        | UnknownUser(_)
        | Phase(PhaseError::Finished(_))
        | Tool(ToolError::NotAnnounced(_)) => Code::FailedPrecondition,
        TooManyInstances
        | Metric(MetricError::TooMany)
        | Phase(PhaseError::TooMany)
        | Tool(ToolError::TooManyMetrics | ToolError::TooManyValues) => Code::ResourceExhausted,
        _ => Code::InvalidArgument,
    };
    refuse(code, error)
}

pub fn no_answer(error: QueryError) -> Status {
    let code = match error {
        QueryError::Metric(_) | QueryError::Phase(_) => Code::InvalidArgument,
        QueryError::NotCollected { .. } | QueryError::NoResource { .. } => Code::NotFound,
        QueryError::Store(_) => Code::DataLoss,
    };
    refuse(code, error)
}
