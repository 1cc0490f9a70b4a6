//! `serve`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use paradyn_api::contact::Contact;

use super::report;
use crate::cli::Measuring;
use crate::plan::Plan;
use crate::server::FrontEnd;
use crate::view::{quoted, say};

pub async fn serve(options: Measuring) -> Result<()> {
    let plan = Plan::new(options, Path::new("serve"), &[])?;
    let front_end = FrontEnd::start(&plan).await?;
    say(&format!(
        "serving at {} into {}. Join with `paradynd exec --connect {} -- COMMAND`; Ctrl-C or \
         `paradyn-fe stop` ends it",
        front_end.contact().map_or(front_end.socket().display().to_string(), Contact::address),
        front_end.archive().display(),
        quoted(front_end.name()),
    ));
    report::last_words(&front_end.serve_until(std::future::pending(), Duration::ZERO).await?, &plan)
        .await
}
