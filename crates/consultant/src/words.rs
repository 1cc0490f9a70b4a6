//! Figures and threads, as findings speak of them.

use paradyn_model::{Path, Unit, rank};

use crate::code::Code;
use crate::place::segment;

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

pub fn time(seconds: f64) -> String {
    Unit::Seconds.amount(seconds)
}

pub fn bytes(bytes: f64) -> String {
    Unit::Bytes.amount(bytes)
}

/// To three digits.
pub fn count(count: f64) -> String {
    match count {
        ..9.95 => format!("{count:.1}").trim_end_matches(".0").to_owned(),
        ..999.5 => format!("{count:.0}"),
        ..999_500.0 => format!("{:.0},000", count / 1e3),
        _ => format!("{:.1} million", count / 1e6),
    }
}

/// A thread or a process, to begin a sentence: `Thread 3`, `Rank 2`.
pub fn who(path: &Path) -> String {
    let process = segment(path, 1);
    match (segment(path, 2).strip_prefix("thread-"), rank::of(process)) {
        (Some(thread), Some(rank)) => format!("Thread {thread} of rank {rank}"),
        (Some(thread), None) => format!("Thread {thread}"),
        (None, Some(rank)) => format!("Rank {rank}"),
        (None, None) => format!("Process {process}"),
    }
}

/// `code`, or an admission.
pub fn in_code(code: Option<&Code>) -> String {
    code.map_or("in code that has not been sampled".to_owned(), |code| format!("in {code}"))
}
