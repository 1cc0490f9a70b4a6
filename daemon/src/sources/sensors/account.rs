//! From a meter's pieces to the values of one pair.

use paradyn_examon::Piece;
use paradyn_model::family::examon::{Number, Sensors};
use paradyn_model::{Label, Nanos, Pair, Tree};

use super::regions::{RegionClock, Shares};
use crate::context::Context;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

const STUCK: &str = "the node's energy counters never moved, so they measure nothing";

/// The running totals of one pair.
pub struct Account {
    pair: Pair,
    is_counter: bool,
    is_energy: bool,
    /// Whether the energy counters have been seen, and have yet to move.
    is_stuck: bool,
    number: Number,
    scale: f64,
    total: f64,
    rows: RowTotals,
    /// If the pair involves regions.
    shares: Option<Shares>,
    /// Whether any piece has had a value.
    pub has_measured: bool,
}

impl Account {
    /// For an `examon:` metric of these `sensors`, or else for energy. `pair` is then apportioned
    /// by `shares`, if it has any.
    pub fn new(pair: &Pair, sensors: Option<&Sensors>, shares: Option<Shares>) -> Self {
        Self {
            pair: pair.clone(),
            is_counter: sensors.is_none_or(|sensors| sensors.is_counter),
            is_energy: sensors.is_none(),
            is_stuck: false,
            number: sensors.map(|sensors| sensors.number).unwrap_or_default(),
            scale: sensors.map_or(1.0, |sensors| sensors.scale),
            total: 0.0,
            rows: RowTotals::default(),
            shares,
            has_measured: false,
        }
    }

    /// Notes what the regions have done up to the last look.
    pub fn follow(&mut self, clock: &mut RegionClock, turn: Turn, cx: &mut Context) {
        self.shares.iter_mut().for_each(|shares| shares.follow(clock, turn, cx));
    }

    /// Lets go of the regions.
    pub fn close(self, clock: &mut RegionClock, cx: &mut Context) {
        self.shares.into_iter().for_each(|shares| shares.close(clock, cx));
    }

    /// The values at the ends of `pieces`. In the last turn there is at least one.
    pub fn enter(&mut self, pieces: &[Piece], turn: Turn, cx: &Context) -> Vec<(Nanos, Value)> {
        let mut values = Vec::from_iter(pieces.iter().map(|p| (p.interval.end, self.value(p, cx))));
        if turn == Turn::Last && values.is_empty() {
            values.push((cx.looked(), f64::NAN.into()));
        }
        if let (Turn::Last, Some((_, last))) = (turn, values.last_mut()) {
            last.caveat = self.shares.as_mut().and_then(|shares| shares.caveat.take());
            last.caveat = self.is_stuck.then(|| STUCK.to_owned()).or(last.caveat.take());
        }
        values
    }

    fn value(&mut self, piece: &Piece, cx: &Context) -> Value {
        let Some(mut amount) = piece.value.map(|value| value * self.scale) else {
            return f64::NAN.into();
        };
        // No running node draws nothing, but a virtual machine can show counters that stand still.
        self.is_stuck = self.is_energy && !self.has_measured && amount == 0.0;
        if self.is_stuck {
            return f64::NAN.into();
        }
        self.has_measured = true;
        if let Some(shares) = &mut self.shares {
            let Some(of_pair) = shares.apportion(piece.interval, amount, &mut self.rows) else {
                return f64::NAN.into();
            };
            amount = of_pair;
        }
        let whole = if self.is_counter {
            self.total += amount;
            if self.number == Number::Double { self.total } else { self.total.trunc() }
        } else {
            as_number(amount, self.number)
        };
        let mut rows = self.rows.take(Turn::Routine);
        rows.extend((self.pair.by == Some(Tree::Machine)).then(|| (cx.host(), whole)));
        Value { whole, rows, label: piece.is_bridged.then_some(Label::Bridged), ..Value::default() }
    }
}

/// `level` cut to a whole number, and to the range of its type.
fn as_number(level: f64, number: Number) -> f64 {
    match number {
        Number::Double => level,
        Number::Int32 => (level as i32).into(),
        Number::Uint32 => (level as u32).into(),
        Number::Int64 => level as i64 as f64,
        Number::Uint64 => level as u64 as f64,
    }
}
