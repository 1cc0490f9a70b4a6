//! What a thread was doing when it was sampled, by its agent's ring of state changes.

use std::rc::Rc;

use paradyn_model::Nanos;
use paradyn_shm::clock::Calibration;
use paradyn_shm::{Id, Segment, Slot, State, Want};
use rustc_hash::FxHashMap;

use crate::agents::{Agents, Image};
use crate::clock;
use crate::sources::stacks::Task;

/// The bounds on the pause between two drains while some process has a ring. A ring holds 65,536
/// changes, which the tiniest regions use up in about 20 ms. The longest leaves it to the tick.
const SHORTEST_PAUSE: Nanos = Nanos::from_millis(4);
const LONGEST_PAUSE: Nanos = Nanos::from_millis(110);

/// Where a sample was taken.
pub struct Whereabouts {
    pub image: Rc<Image>,
    /// `None` if the ring has overrun, or a region or call was being skipped.
    pub state: Option<State>,
}

/// Looks samples up, and says how often that must be done to keep up with the rings.
pub struct States {
    /// By process id, oldest first.
    images: FxHashMap<u32, Vec<Ringed>>,
    calibration: Option<Calibration>,
    began: Nanos,
    pause: Nanos,
    /// Whether every ring that this drain has consulted would have lasted four pauses, and two.
    lasted: [bool; 2],
}

struct Ringed {
    image: Rc<Image>,
    /// By thread id, and [`Segment::followed_from`]. Read at the first sample of each drain.
    slots: Option<(FxHashMap<u32, Id<Slot>>, u64)>,
}

impl Default for States {
    fn default() -> Self {
        let (images, calibration, began) = Default::default();
        Self { images, calibration, began, pause: SHORTEST_PAUSE, lasted: [true; 2] }
    }
}

impl States {
    /// Begins a drain.
    pub fn renew(&mut self, agents: &Agents) {
        self.pause = match std::mem::replace(&mut self.lasted, [true; 2]) {
            _ if self.images.is_empty() => SHORTEST_PAUSE,
            [_, false] => SHORTEST_PAUSE.max(Nanos(self.pause.0 / 2)),
            [true, _] => LONGEST_PAUSE.min(Nanos(self.pause.0 / 2 * 3)),
            _ => self.pause,
        };
        self.images.clear();
        let are_logged = agents.wanted().any(Want::STATES);
        for image in agents.images().into_iter().filter(|_| are_logged) {
            self.images.entry(image.pid).or_default().push(Ringed { image, slots: None });
        }
        self.calibration = agents.control().map(|control| control.calibration());
        self.began = clock::now();
    }

    /// When the next drain is due, if any process has a ring.
    pub fn deadline(&self) -> Option<Nanos> {
        (!self.images.is_empty()).then_some(self.began + self.pause)
    }

    /// `None` if the process had no segment at `time`.
    pub fn at(&mut self, task: Task, time: Nanos) -> Option<Whereabouts> {
        let calibration = self.calibration?;
        let tick = calibration.tick_at(time.0);
        let has_begun = |segment: Segment| segment.header().began() <= tick;
        let Ringed { image, slots } = (self.images.get_mut(&task.pid)?.iter_mut())
            .rfind(|ringed| ringed.image.segment().is_none_or(has_begun))?;
        let state = image.segment().and_then(|segment| {
            let (slots, followed_from) =
                slots.get_or_insert_with(|| (slots_by_thread(segment), segment.followed_from()));
            if tick < *followed_from {
                return None;
            }
            // A thread gets its slot at its first event.
            let Some(&slot) = slots.get(&task.tid) else { return Some(State::default()) };
            let history = segment.get(slot)?.history(segment, image.control());
            let since = image.control().since(Want::STATES);
            for (lasted, pauses) in self.lasted.iter_mut().zip([4, 2]) {
                let then = calibration.tick_at((self.began - self.pause * pauses).0);
                *lasted = *lasted && history.at(then.max(since)).is_some();
            }
            history.at(tick)
        });
        Some(Whereabouts { image: image.clone(), state })
    }
}

/// Of two threads that had one id, the living one.
fn slots_by_thread(segment: Segment) -> FxHashMap<u32, Id<Slot>> {
    let mut slots: Vec<_> = segment.slots().map(|(id, slot)| (slot.occupant(), id)).collect();
    slots.sort_unstable_by_key(|(occupant, _)| !occupant.has_ended);
    slots.into_iter().map(|(occupant, id)| (occupant.tid, id)).collect()
}
