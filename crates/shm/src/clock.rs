//! Ticks, the unit of every time in shared memory, and their relation to `CLOCK_MONOTONIC`.

/// What counts the ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's counter: the TSC, or `CNTVCT_EL0`. Only where all cores agree on it.
    Counter,
    /// `CLOCK_MONOTONIC` itself.
    Monotonic,
}

impl Clock {
    /// The present tick.
    #[inline]
    pub fn now(self) -> u64 {
        match self {
            Self::Counter => counter(),
            Self::Monotonic => monotonic(),
        }
    }

    /// The present on both scales: the tightest of a few tries, as any one may be interrupted.
    pub fn mark(self) -> Mark {
        let attempt = |_| {
            let (before, tick, after) = (monotonic(), self.now(), monotonic());
            (after - before, Mark { tick, nanos: before.midpoint(after) })
        };
        let tries: [_; 4] = core::array::from_fn(attempt);
        tries.into_iter().min_by_key(|&(width, _)| width).unwrap_or(tries[0]).1
    }
}

/// One instant on both scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// In ticks.
    pub tick: u64,
    /// In nanoseconds of `CLOCK_MONOTONIC`.
    pub nanos: u64,
}

/// Converts between the scales. It is exact at its later mark, so make a new one for each reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    anchor: Mark,
    nanos_per_tick: f64,
}

impl Calibration {
    /// From two marks. A millisecond between them gives the rate to about 1 part in 10,000.
    pub fn between(earlier: Mark, later: Mark) -> Self {
        let ticks = later.tick.saturating_sub(earlier.tick).max(1);
        let nanos = later.nanos.saturating_sub(earlier.nanos).max(1);
        Self { anchor: later, nanos_per_tick: nanos as f64 / ticks as f64 }
    }

    /// The length of `ticks`, in nanoseconds.
    pub fn nanos(&self, ticks: u64) -> f64 {
        ticks as f64 * self.nanos_per_tick
    }

    /// What `CLOCK_MONOTONIC` read at `tick`.
    pub fn time_of(&self, tick: u64) -> u64 {
        let ahead = tick.wrapping_sub(self.anchor.tick) as i64 as f64 * self.nanos_per_tick;
        self.anchor.nanos.saturating_add_signed(ahead as i64)
    }

    /// The tick at which `CLOCK_MONOTONIC` read `nanos`.
    pub fn tick_at(&self, nanos: u64) -> u64 {
        let ahead = nanos.wrapping_sub(self.anchor.nanos) as i64 as f64 / self.nanos_per_tick;
        self.anchor.tick.saturating_add_signed(ahead as i64)
    }
}

#[cold]
#[inline(never)]
fn monotonic() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn counter() -> u64 {
    let ticks;
    // SAFETY: Linux lets every process read this register.
    unsafe { core::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}
