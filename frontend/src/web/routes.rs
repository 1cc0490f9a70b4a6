//! The page at `/`, which holds no data, and its calls at `/api/NAME`, which need the token.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use paradyn_api::{Client, ClientError};
use paradyn_model::status::Run;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::calls::Call;
use super::source::Sources;
use crate::http::{Site, new_token};
use crate::source::open_archive_of;

struct Served {
    client: Mutex<Client>,
    /// Whose archive to read once the front end has gone.
    run: Option<Run>,
    sources: Sources,
}

pub async fn serve(site: Site, client: Client, run: Option<Run>) -> Result<()> {
    let served = Arc::new(Served { client: client.into(), run, sources: Sources::default() });
    let calls = Router::new().route("/api/{name}", post(answer)).with_state(served);
    site.serve(Router::new().route("/", get(page)), calls).await
}

async fn page() -> Response {
    let html = new_token().map(|nonce| Html(paradyn_page::html(&nonce.0, None)));
    html.map_err(failure).into_response()
}

async fn answer(
    State(served): State<Arc<Served>>,
    Path(name): Path<String>,
    body: Bytes,
) -> Response {
    let answer = served.answer(&name, &body).await;
    let answer = answer.map(|it| ([(header::CONTENT_TYPE, "application/json")], it.to_string()));
    answer.map_err(failure).into_response()
}

fn failure(error: anyhow::Error) -> (StatusCode, String) {
    let status = match error.downcast_ref() {
        Some(ClientError::NotCollected(_)) => StatusCode::NOT_FOUND,
        Some(ClientError::Gone) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_REQUEST,
    };
    (status, format!("{error:#}"))
}

impl Served {
    async fn answer(&self, name: &str, body: &[u8]) -> Result<Value> {
        let call: Call =
            serde_json::from_value(json!({name: serde_json::from_slice::<Value>(body)?}))?;
        let client = self.client.lock().await.clone();
        match (call.answer(&client, &self.sources).await, &self.run) {
            (Err(gone), Some(run)) if matches!(gone.downcast_ref(), Some(ClientError::Gone)) => {
                let client = open_archive_of(run).await.map_err(|_| gone)?;
                *self.client.lock().await = client.clone();
                call.answer(&client, &self.sources).await
            }
            (answer, _) => answer,
        }
    }
}
