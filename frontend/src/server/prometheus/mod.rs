//! The endpoint that Prometheus scrapes. It has a token of its own, which opens nothing else.

mod exposition;
mod scrape;

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use paradyn_api::pb;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::hub::Hub;
use super::network::{self, Bound};
use crate::http::{SecretFile, Site};
use crate::listen::Listen;
use scrape::Scraper;

const TEXT_FORMAT: &str = "text/plain; version=0.0.4; charset=utf-8";

/// An open port, which closes when this is dropped.
pub struct Prometheus {
    pub port: pb::Port,
    _files: [SecretFile; 2],
    _task: JoinSet<Result<()>>,
}

impl Prometheus {
    pub fn open(hub: &Arc<Hub>, listen: &Listen, name: &str) -> Result<Self> {
        let Bound { listener, addresses, port, certified } =
            network::bind(listen).context("cannot serve Prometheus")?;
        let site = Site::with_tls(listener.into_std()?, &certified)?;
        let files = [
            SecretFile::write(&format!("{name}.prometheus.pem"), certified.cert.pem().trim_end())?,
            SecretFile::write(&format!("{name}.prometheus.token"), &site.token().0)?,
        ];
        let port = network::describe(&addresses, port, files[0].path(), files[1].path());

        // One scrape at a time, so that scrapers cannot pile work on the run.
        let scraper = Arc::new(Mutex::new(Scraper::new(hub.clone(), name)));
        let metrics =
            get(async move || ([(CONTENT_TYPE, TEXT_FORMAT)], scraper.lock().await.scrape().await));
        let mut task = JoinSet::new();
        task.spawn(site.serve(Router::new(), Router::new().route("/metrics", metrics)));
        Ok(Self { port, _files: files, _task: task })
    }
}
