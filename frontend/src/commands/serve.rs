//! `serve`.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use paradyn_api::contact::Contact;
use paradyn_api::pb::Access;
use paradyn_archive::Archive;

use super::report;
use crate::cli::{Measuring, Serve};
use crate::listen::Listen;
use crate::plan::{Name, Plan, plain_name};
use crate::server::{ArchiveServer, Ending};
use crate::view::{self, quoted, say};
use crate::web;

pub async fn serve(Serve { from, until_eof, json, measuring }: Serve) -> Result<()> {
    let end = async {
        if !until_eof {
            std::future::pending::<()>().await;
        }
        let drain = || std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        tokio::task::spawn_blocking(drain).await.ok();
    };
    match from {
        Some(path) => archive(&path, measuring, json, end).await,
        None => live(measuring, json, end).await,
    }
}

async fn live(options: Measuring, json: bool, end: impl Future<Output = ()>) -> Result<()> {
    let plan = Plan::new(options, Path::new("serve"), &[])?;
    let (front_end, _page) = web::start_with_page(&plan).await?;
    say(&format!(
        "serving at {} into {}. Join with `paradynd exec --connect {} -- COMMAND`; Ctrl-C or \
         `paradyn-fe stop` ends it",
        front_end.contact().map_or(front_end.socket().display().to_string(), Contact::address),
        front_end.archive().display(),
        quoted(front_end.name()),
    ));
    tell_ready(json, front_end.access());
    let end = async {
        end.await;
        Ending::Stopped
    };
    report::last_words(&front_end.serve_until(end, Duration::ZERO).await?, &plan).await
}

async fn archive(
    path: &Path,
    options: Measuring,
    json: bool,
    end: impl Future<Output = ()>,
) -> Result<()> {
    let name = match options.name {
        Some(name) => Name::Chosen(name.trim().to_owned()),
        None => Name::After(plain_name(&path.with_extension(""))),
    };
    // Being in a batch job is no reason to open a port for an archive.
    let listen = Listen::choose(options.listen.as_deref(), &[])?.filter(|it| !it.is_optional);
    let server = ArchiveServer::start(Archive::open(path)?, &name, listen.as_ref()).await?;
    let name = quoted(server.name());
    say(&format!("serving {} as {name}. Ctrl-C or `paradyn-fe stop` ends it", path.display()));
    view::say_plainly(&view::lines(view::access::lines(server.access())));
    tell_ready(json, server.access());
    server.serve_until(end).await;
    Ok(())
}

fn tell_ready(json: bool, access: &Access) {
    if json {
        view::print(&format!("{}\n", view::access::json(access))).ok();
    }
}
