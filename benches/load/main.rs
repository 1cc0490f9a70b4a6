//! Plays many daemons against a running front end, and prints what that cost it, with each
//! counter's total and each gauge's peak.
//!
//! `load CONTACT_FILE DAEMONS VALUES SECONDS`. `benches/intake.py` runs it.

mod daemon;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use paradyn_api::{Client, Keepalive, Place};
use paradyn_model::user::{Flags, Scope};
use paradyn_model::{Catalog, Metric, Pair};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::daemon::{Fleet, STEP};

const DIALLING_AT_ONCE: usize = 64;
/// One metric in this many is a gauge, as in a default run.
const GAUGE_ONE_IN: usize = 10;
const SETTLING: Duration = Duration::from_secs(2);

fn metrics(count: usize) -> Vec<Metric> {
    let catalog = Catalog::standard();
    let metric = |index: usize| {
        let like = if index % GAUGE_ONE_IN == 1 { "active_threads" } else { "io_ops" };
        Metric {
            name: format!("load_{index}"),
            ..catalog.get(like).expect("it is standard").clone()
        }
    };
    (0..count).map(metric).collect()
}

/// The seconds for which the threads of process `pid` have run.
fn cpu_seconds(pid: u32) -> Result<f64> {
    let of_thread = |thread: std::io::Result<std::fs::DirEntry>| {
        let times = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        Ok(times.split(' ').next().context("schedstat")?.parse::<f64>()? / 1e9)
    };
    std::fs::read_dir(format!("/proc/{pid}/task"))?.map(of_thread).sum()
}

fn peak_megabytes(pid: u32) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}

async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        sleep(Duration::from_millis(5)).await;
    }
}

/// Enables the pairs one by one. Returns the seconds that the last took to reach every daemon.
async fn enable_all(client: &Client, fleet: &Fleet, daemons: u64) -> Result<f64> {
    let (flags, mut asked) = (Flags::DATA.with(Flags::COLLECTION), Instant::now());
    let begun = || *fleet.begun.lock().expect("nothing panics under this lock");
    let (most, last) = fleet.metrics.split_at(fleet.metrics.len() - 1);
    // Most are enabled before most daemons join, as by `-e`.
    for (metrics, count) in [(most, 1), (last, daemons)] {
        until(|| fleet.joined.load(Relaxed) >= count).await;
        if count == daemons {
            sleep(SETTLING).await;
        }
        asked = Instant::now();
        for metric in metrics {
            client.enable(Pair::whole(&metric.name), Scope::current(), flags).await?;
        }
        fleet.dialling.add_permits(DIALLING_AT_ONCE);
    }
    until(|| begun().0 == daemons * fleet.metrics.len() as u64).await;
    Ok((begun().1 - asked).as_secs_f64())
}

/// The front end's figures while the load is steady. It is then told to stop.
async fn measure(fleet: &Fleet, daemons: u64, spell: Duration) -> Result<Value> {
    let client = Client::new(fleet.place.dial(Keepalive::CLIENT).await?);
    let (pid, enable) =
        (client.status().await?.run.pid, enable_all(&client, fleet, daemons).await?);
    sleep(SETTLING).await;
    let look = || anyhow::Ok((Instant::now(), cpu_seconds(pid)?, fleet.values.load(Relaxed)));
    let before = look()?;
    sleep(spell).await;
    let (after, megabytes) = (look()?, peak_megabytes(pid)?);
    client.stop().await?;
    Ok(json!({
        "seconds": (after.0 - before.0).as_secs_f64(), "cpu": after.1 - before.1,
        "values": after.2 - before.2, "megabytes": megabytes, "enable": enable,
    }))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [contact, daemons, values, seconds] = &arguments[..] else {
        bail!("usage: load CONTACT_FILE DAEMONS VALUES SECONDS");
    };
    let (daemons, metrics): (u32, _) = (daemons.parse()?, metrics(values.parse()?));
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?;
    let fleet: &Fleet = Box::leak(Box::new(Fleet {
        place: Place::find(Some(contact))?,
        dialling: Semaphore::new(1),
        joined: AtomicU64::new(0),
        begun: Mutex::new((0, Instant::now())),
        values: AtomicU64::new(0),
        sent: metrics.iter().map(|_| AtomicU64::new(0)).collect(),
        metrics,
    }));
    let playing =
        (0..daemons).map(async |number| tokio::spawn(daemon::play(fleet, number)).await?);
    let mut playing = FuturesUnordered::from_iter(playing);
    let played = async {
        while playing.try_next().await.context("a daemon lost the front end")?.is_some() {}
        Ok(())
    };
    let spell = Duration::from_secs_f64(seconds.parse()?);
    let (mut figures, ()) = tokio::try_join!(measure(fleet, daemons.into(), spell), played)?;

    let expected = |(metric, sent): (&Metric, &AtomicU64)| {
        let count = if metric.is_counter() { sent.load(Relaxed) } else { daemons.into() };
        (metric.name.clone(), count as f64 * STEP)
    };
    figures["expected"] = fleet.metrics.iter().zip(&fleet.sent).map(expected).collect();
    println!("{figures}");
    Ok(())
}
