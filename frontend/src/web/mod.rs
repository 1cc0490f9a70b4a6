//! The web page's server, which is a client of the public API like any other.

mod binaries;
mod calls;
pub mod export;
mod findings;
mod link;
mod routes;
mod source;

use std::io::{IsTerminal, stderr, stdout};
use std::path::PathBuf;

use anyhow::Result;
use paradyn_api::Client;
use tokio::sync::oneshot;

use crate::cli::Web;
use crate::commands::block_on;
use crate::http::Site;
use crate::plan::Plan;
use crate::server::{FrontEnd, Signals};
use crate::view::{self, say};
use link::Link;

/// The page's thread gives way to the job and to the front end.
const NICENESS: i32 = 10;

/// `paradyn-fe web`. When a live run ends, the page goes on with its archive.
pub async fn web(Web { port, source }: Web) -> Result<()> {
    let (client, mut signals) = (source.open().await?, Signals::catch()?);
    let run = client.status().await?.run;
    let site = Site::open(port.unwrap_or(0))?;
    let link = Link::of(&site)?;
    source.live.format.print(link.json(), || {
        let ending = "Ctrl-C stops the page, and changes nothing for the run.".to_owned();
        view::lines(link.lines(stdout().is_terminal()).into_iter().chain([ending]))
    })?;
    tokio::select! {
        failed = routes::serve(site, client, Some(run)) => failed,
        () = signals.any() => Ok(()),
    }
}

/// The page of `--web`, which ends when this is dropped.
pub struct Page {
    _link: Link,
    _end: oneshot::Sender<()>,
}

/// Starts the plan's front end, and its page if it has one.
pub async fn start_with_page(plan: &Plan) -> Result<(FrontEnd, Option<Page>)> {
    // A port that is in use must be an error before there is an archive.
    let site = plan.web.map(Site::open).transpose()?;
    let link = site.as_ref().map(Link::of).transpose()?;
    let front_end = FrontEnd::start(plan).await?;
    let page = site.zip(link).map(|(site, link)| beside(site, link, front_end.socket().into()));
    Ok((front_end, page))
}

/// Serves from a thread of its own. Whatever befalls that thread, the measuring goes on.
fn beside(site: Site, link: Link, socket: PathBuf) -> Page {
    let (end, ended) = oneshot::channel();
    let serve = async move {
        let client = Client::new(paradyn_api::dial(&socket).await?);
        tokio::select! {
            failed = routes::serve(site, client, None) => failed,
            _ = ended => Ok(()),
        }
    };
    let stopped = |error: anyhow::Error| say(&format!("the web page has stopped: {error:#}"));
    let thread = std::thread::Builder::new().name("web".to_owned()).spawn(move || {
        rustix::process::nice(NICENESS).ok();
        block_on(serve).unwrap_or_else(stopped);
    });
    match thread {
        Ok(_) => link.lines(stderr().is_terminal()).iter().for_each(|line| say(line)),
        Err(error) => stopped(error.into()),
    }
    Page { _link: link, _end: end }
}
