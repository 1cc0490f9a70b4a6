//! `show`.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use paradyn_api::{Client, ClientError};
use paradyn_model::answer::Query;

use crate::cli::Show;
use crate::source::open_archive;
use crate::view::{self, json, plot, ranks, rows};

/// How many rows people are shown unless they ask for more.
const USUAL_LIMIT: usize = 20;
/// A terminal is redrawn this often. Into a pipe or a log, whole frames go once a second.
const REDRAW: Duration = Duration::from_millis(250);
const APPEND: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

pub async fn show(options: Show) -> Result<()> {
    let limit = match options.limit {
        None if !options.source.json() => USUAL_LIMIT,
        None | Some(0) => usize::MAX,
        Some(limit) => limit,
    };
    let (pair, phase) = (options.pair.pair()?, options.phase.clone());
    let mut query = Query { pair, phase, depth: options.depth, limit, totals_only: false };
    let mut client = options.source.open().await?;
    if !options.follow {
        return Ok(view::print(&frame(&client, &mut query, &options).await?.text)?);
    }

    // Following only reads. A subscription would keep the pair alive against a `disable`.
    let archive = client.status().await?.run.archive;
    let redraws = std::io::stdout().is_terminal() && !options.source.json();
    loop {
        let frame = match frame(&client, &mut query, &options).await {
            Err(ClientError::Gone) => {
                client = open_archive(archive.as_ref()).await?;
                frame(&client, &mut query, &options).await?
            }
            frame => frame?,
        };
        view::print(&[if redraws { CLEAR_SCREEN } else { "" }, &frame.text].concat())?;
        if !frame.live {
            return Ok(());
        }
        tokio::time::sleep(if redraws || options.source.json() { REDRAW } else { APPEND }).await;
    }
}

struct Frame {
    text: String,
    live: bool,
}

async fn frame(client: &Client, query: &mut Query, options: &Show) -> Result<Frame, ClientError> {
    let answer = client.read(query.clone()).await?;
    // `current` means the phase that was current at first.
    query.phase.clone_from(&answer.phase.name);
    let text = if options.source.json() {
        let summary = answer.spread.as_ref().map(ranks::spread_json);
        let summary = summary.map(|summary| serde_json::json!({"summary": summary}));
        format!("{}\n", json::merged(json::answer(&answer), summary.unwrap_or_default()))
    } else if answer.pair.by.is_some() {
        rows::render(&answer) + &ranks::spread(&answer)
    } else {
        plot::render(&answer, &client.phases().await?, view::columns())
    };
    Ok(Frame { text, live: answer.live })
}
