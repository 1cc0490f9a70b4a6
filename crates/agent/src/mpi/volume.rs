//! How many bytes a rank gives to a collective, and takes from it.
//!
//! These are the sizes of its buffers, its own share included. What crosses the network depends on
//! the library's algorithm, which nothing outside it can see.

use super::arguments::{Arguments, RECEIVED, SENT};
use super::parties::Description;
use super::signature::Parameter;

/// Who gives to whom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Broadcast,
    Reduce,
    AllReduce,
    ReduceScatter,
    Gather,
    Scatter,
    AllGather,
    AllToAll,
}

/// Sent and received. Arguments that mean nothing in this rank may be anything, and are not read.
#[inline(always)]
pub fn of<const F: usize>(shape: Shape, arguments: &Arguments<F>, comm: &Description) -> [u64; 2] {
    match shape {
        Shape::AllReduce => [arguments.bytes(SENT, 0); 2],
        _ => of_any(shape, arguments, comm),
    }
}

#[inline(never)]
fn of_any<const F: usize>(shape: Shape, arguments: &Arguments<F>, comm: &Description) -> [u64; 2] {
    let root = arguments.int(Parameter::Root).unwrap_or(0);
    // Across an intercommunicator the root serves the other group, and its own does nothing.
    let is_root = root == if comm.is_inter { arguments.mpi.constants.root } else { comm.rank };
    let is_served = root >= 0;
    let [sources, destinations] = match arguments.call().is_among_neighbours {
        true => arguments.mpi.neighbours(comm.handle, comm.rank).unwrap_or_default(),
        false => [comm.peers as usize; 2],
    };
    let own = |side| arguments.bytes(side, comm.rank as usize);
    // In place, the rank's share lies in the other side's buffer.
    let share = |side, other| own(if arguments.is_in_place(side) { other } else { side });
    let all_sent = || arguments.bytes_for(SENT, destinations);
    let all_received = || arguments.bytes_for(RECEIVED, sources);
    let when = |holds: bool, bytes: &dyn Fn() -> u64| if holds { bytes() } else { 0 };
    match shape {
        Shape::Broadcast => [is_root, is_served && !is_root].map(|it| when(it, &|| own(SENT))),
        Shape::Reduce => [is_served, is_root].map(|it| when(it, &|| own(SENT))),
        Shape::AllReduce => [own(SENT); 2],
        Shape::ReduceScatter => [arguments.bytes_for(RECEIVED, comm.size as usize), own(RECEIVED)],
        Shape::Gather => [when(is_served, &|| share(SENT, RECEIVED)), when(is_root, &all_received)],
        Shape::Scatter => [when(is_root, &all_sent), when(is_served, &|| share(RECEIVED, SENT))],
        Shape::AllGather => [when(destinations > 0, &|| share(SENT, RECEIVED)), all_received()],
        Shape::AllToAll if arguments.is_in_place(SENT) => [all_received(); 2],
        Shape::AllToAll => [all_sent(), all_received()],
    }
}
