//! The signals that ask a front end to end.

use futures_util::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// SIGINT, SIGTERM, and the SIGHUP of a terminal that has closed.
pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn catch() -> std::io::Result<Self> {
        // Caught, this lets a write past `ulimit -f` fail instead of killing the process.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        kinds.extend((!is_under_nohup()).then(SignalKind::hangup));
        kinds.into_iter().map(signal).collect::<Result<_, _>>().map(Self)
    }

    /// Waits for any of them.
    pub async fn any(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}

fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 << (libc::SIGHUP - 1) != 0)
}
