//! The time, the phases, and the grids that their histograms share.

use paradyn_histogram::{Breakdown, Grid};
use paradyn_model::tunable::{BUCKET_WIDTH, BUCKETS};
use paradyn_model::{Interval, Nanos, Phase, PhaseError, PhaseId, Phases, Tunables};

/// A phase that goes on, with its grid as it began and as it has folded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenPhase {
    pub id: PhaseId,
    pub finest: Grid,
    pub grid: Grid,
    /// The shorter grid of breakdowns' rows.
    rows: Grid,
}

impl OpenPhase {
    fn new(id: PhaseId, start: Nanos, tunables: &Tunables) -> Self {
        let width = Nanos::from_secs(tunables.get(BUCKET_WIDTH));
        let grid = Grid::new(start, width, tunables.get(BUCKETS) as usize);
        Self { id, finest: grid, grid, rows: Breakdown::grid(grid) }
    }
}

/// A run that ends this soon after a daemon has left was waiting for it.
const LONGEST_FAREWELL: Nanos = Nanos::from_millis(1000);

/// Where the run is in time.
#[derive(Debug)]
pub(crate) struct Timeline {
    /// The time of the latest event. It never goes back, but for [`Self::finish`].
    pub now: Nanos,
    /// The time of the latest reading of any daemon.
    pub latest_reading: Nanos,
    /// From the end of a daemon's job until it left, for the last one that waited for sensors.
    pub lingering: Interval,
    pub phases: Phases,
    pub global: OpenPhase,
    pub current: OpenPhase,
}

impl Timeline {
    pub fn new(tunables: &Tunables) -> Self {
        let phases = Phases::default();
        let global = OpenPhase::new(PhaseId::GLOBAL, Nanos::ZERO, tunables);
        let current = OpenPhase::new(phases.current().id, Nanos::ZERO, tunables);
        let (now, latest_reading, lingering) = Default::default();
        Self { now, latest_reading, lingering, phases, global, current }
    }

    /// Ends the run, and returns when. A wait for the sensors' last sweep is no part of it.
    pub fn finish(&mut self) -> Nanos {
        if self.now - self.lingering.end < LONGEST_FAREWELL {
            let earliest = self.latest_reading.max(self.phases.current().start);
            self.now = earliest.max(self.now - self.lingering.length());
        }
        self.phases.finish(self.now);
        self.now
    }

    /// Whether time has passed the end of any grid.
    pub fn must_fold(&self) -> bool {
        [self.global, self.current].iter().any(|p| p.grid.end().min(p.rows.end()) < self.now)
    }

    /// Folds the grids until they reach the present. Returns the phases whose width has changed.
    pub fn fold(&mut self) -> Vec<OpenPhase> {
        let mut widened = Vec::new();
        for phase in [&mut self.global, &mut self.current] {
            phase.rows = phase.rows.reaching(self.now);
            if phase.grid.end() < self.now {
                phase.grid = phase.grid.reaching(self.now);
                widened.push(*phase);
            }
        }
        widened
    }

    /// Starts a phase at the finest width. It starts at `time`, unless data for a later time has
    /// already gone into the phase before.
    pub fn start_phase(
        &mut self,
        name: &str,
        time: Nanos,
        tunables: &Tunables,
    ) -> Result<Phase, PhaseError> {
        let start = time.max(self.latest_reading).max(self.current.grid.start()).min(self.now);
        let phase = self.phases.start(name, start)?.clone();
        self.current = OpenPhase::new(phase.id, phase.start, tunables);
        self.fold();
        Ok(phase)
    }

    pub fn has_ended(&self) -> bool {
        self.phases.current().end.is_some()
    }
}
