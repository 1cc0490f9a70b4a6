//! Follows a live run for a moment, and adds a metric of its own to it.
//!
//! `cargo run --example client [RUN]`

use paradyn_api::{Client, Keepalive, Place, pb};
use paradyn_model::answer::Query;
use paradyn_model::user::{Flags, Notice, Scope};
use paradyn_model::{Pair, Tree};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let place = Place::find(std::env::args().nth(1).as_deref())?;
    let (user, mut notices) = Client::new(place.dial(Keepalive::CLIENT).await?).watch().await?;
    // Without flags, a pair is collected only for as long as someone wants it.
    let functions = Pair::whole("cpu").by(Tree::Code);
    user.enable(functions.clone(), Scope::global(), Flags::NONE).await?;
    user.start_phase("watched").await?;
    let style = pb::Style::Counter.into();
    user.announce(pb::Metric { name: "updates".into(), style, ..Default::default() }).await?;

    let mut updates = 0;
    while updates < 10
        && let Some(notice) = notices.next().await?
    {
        if let Notice::Buckets { series, .. } = notice
            && let Some(total) = series.total
        {
            println!("{total:.2} CPU seconds so far");
            let one = pb::Value { metric: "updates".into(), value: 1.0, ..Default::default() };
            user.push(vec![one]).await?;
            updates += 1;
        }
    }

    for row in user.read(Query { limit: 5, ..Query::global(functions) }).await?.rows {
        println!("{:8.2} s  {}", row.series.total.unwrap_or(f64::NAN), row.path);
    }
    Ok(())
}
