//! What the data manager needs done.

use paradyn_model::batch::Order;
use paradyn_model::user::{Enabled, Notice, UserId};

/// Names an enable until it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket(pub(crate) u64);

/// Something to send. Effects must be carried out in order.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Send this to every connected daemon.
    Order(Order),
    /// Tell a user.
    Notify(UserId, Notice),
    /// Answer an enable.
    Enabled(Ticket, Enabled),
}
