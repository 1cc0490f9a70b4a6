//! CPU time that no sample stands for: `[kernel]` and `[unknown]`.

use paradyn_model::{Pair, ResourceId, Tree};
use rustc_hash::FxHashMap;

use crate::accounts::{Counter, MeterId, Split};
use crate::context::Context;
use crate::source::{Refused, Turn};
use crate::sources::stacks::{self, KERNEL, Tally, UNKNOWN};

/// Compares a pair's samples with the exact time of the same threads.
pub struct Remainder {
    cpu: MeterId,
    system: MeterId,
    /// Whether the pair's focus takes in `[kernel]`, and `[unknown]`.
    wanted: [bool; 2],
    whole: Balance,
    /// For a breakdown by Machine.
    rows: FxHashMap<ResourceId, Balance>,
}

const MARKERS: [&str; 2] = [KERNEL, UNKNOWN];

impl Remainder {
    /// `None` if the focus leaves out both.
    pub fn open(pair: &Pair, cx: &mut Context) -> Result<Option<Self>, Refused> {
        let wanted = MARKERS.map(|name| {
            [Tree::Code, Tree::Region].into_iter().all(|tree| {
                let Some(path) = pair.focus.path(tree) else { return true };
                let marker = stacks::marker(cx, tree, name);
                cx.registry.is_within(marker, path)
            })
        });
        if wanted == [false; 2] {
            return Ok(None);
        }
        let split = if pair.by == Some(Tree::Machine) { Split::ByMachine } else { Split::Whole };
        let system = cx.open_meter(Counter::CpuSystem, &pair.focus, split)?;
        match cx.open_meter(Counter::Cpu, &pair.focus, split) {
            Ok(cpu) => {
                let (whole, rows) = Default::default();
                Ok(Some(Self { cpu, system, wanted, whole, rows }))
            }
            Err(refused) => {
                cx.accounts.close(system);
                Err(refused)
            }
        }
    }

    /// Notes samples of `thread`, in whatever code.
    pub fn note(&mut self, tally: &Tally, thread: ResourceId, seconds: f64, cx: &Context) {
        if cx.registry.is_in_focus(thread, &tally.focus) {
            self.whole.sampled += seconds;
            for row in cx.registry.lineage(thread).filter(|_| tally.by == Some(Tree::Machine)) {
                self.rows.entry(row).or_default().sampled += seconds;
            }
        }
    }

    /// Adds to `tally` what has come up since the last time. Returns the exact CPU time.
    pub fn settle(&mut self, tally: &mut Tally, cx: &mut Context) -> f64 {
        let cpu = cx.accounts.read(&self.cpu, Turn::Routine);
        let gains = self.whole.settle(cpu.whole, cx.accounts.total(&self.system));
        for index in (0..MARKERS.len()).filter(|&index| self.wanted[index] && gains[index] > 0.0) {
            tally.whole += gains[index];
            if let Some(tree @ (Tree::Code | Tree::Calls | Tree::Region)) = tally.by {
                tally.rows.add(stacks::marker(cx, tree, MARKERS[index]), gains[index]);
            }
        }
        for (row, total) in cpu.rows {
            let system = cx.accounts.row(&self.system, row);
            let gains = self.rows.entry(row).or_default().settle(total, system);
            let wanted = gains.into_iter().zip(self.wanted).filter(|&(_, wanted)| wanted);
            tally.rows.add(row, wanted.map(|(gain, _)| gain).sum());
        }
        cpu.whole
    }

    pub fn close(self, cx: &mut Context) {
        cx.accounts.close(self.cpu);
        cx.accounts.close(self.system);
    }
}

/// Running totals in seconds.
#[derive(Default)]
struct Balance {
    sampled: f64,
    kernel: f64,
    unknown: f64,
}

impl Balance {
    /// The gains of `[kernel]` and `[unknown]`. The kernel only estimates system time, from its timer
    /// ticks, so that counts only as far as the samples leave room for it.
    fn settle(&mut self, cpu: f64, system: f64) -> [f64; 2] {
        if cpu.is_nan() || system.is_nan() {
            return [0.0; 2];
        }
        let room = (cpu - self.sampled - self.kernel - self.unknown).max(0.0);
        let kernel = (system - self.kernel).clamp(0.0, room);
        self.kernel += kernel;
        self.unknown += room - kernel;
        [kernel, room - kernel]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_samples_miss_is_kernel_time_first_and_never_falls() {
        let mut balance = Balance { sampled: 6.0, ..Balance::default() };
        assert_eq!(balance.settle(10.0, 3.0), [3.0, 1.0]);
        balance.sampled = 9.0;
        assert_eq!(balance.settle(12.0, 4.0), [0.0, 0.0]);
        assert_eq!(balance.settle(f64::NAN, 4.0), [0.0, 0.0]);
        assert_eq!(balance.settle(15.0, 7.0), [2.0, 0.0]);
    }
}
