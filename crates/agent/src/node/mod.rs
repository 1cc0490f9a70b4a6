//! Joining the daemon of this node, and starting it if there is none. See [`paradyn_shm::door`].

mod caller;
mod spawn;

use core::ffi::c_int;
use core::fmt::Write;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU8};

use paradyn_shm::door::{
    CONTACT_VARIABLE, Door, FAREWELL_MILLIS, Keeper, Knock, MEMBER_VARIABLE, Membership,
};
use paradyn_shm::launcher::{self, Task};

use self::caller::{Deadline, Outcome, Socket};
use crate::loader::Next;
use crate::process::Path;
use crate::sys;

/// How long a rank waits to be taken in. A new daemon answers within 4 s even without a front end.
const ARRIVAL_MILLIS: u64 = 6000;
/// How many daemons one rank may start, should they leave without taking it in.
const MOST_STARTS: usize = 2;
/// A descendant that has used less CPU time than this ends without a last look, in nanoseconds.
const WORTH_A_LOOK: u64 = 20_000_000;

/// The text of this process's [`Membership`], since the program may change its environment.
static MEMBERSHIP: [AtomicU8; 41] = [const { AtomicU8::new(0) }; 41];
static IS_MEMBER: AtomicBool = AtomicBool::new(false);
static EXIT: Next = Next::new(c"_exit");

/// Has a daemon take this process in, unless one has taken in an ancestor. If that daemon has a
/// folder of its own, the run's `folder` becomes that.
pub fn arrive(folder: &mut Path) -> Option<()> {
    EXIT.resolve();
    let variable = sys::variable(MEMBER_VARIABLE)?;
    let (task, may_start) = (Task::of(sys::variable), sys::variable(CONTACT_VARIABLE).is_some());
    let mut member = Membership::parse(variable)?;
    if task.is_none() && !may_start && member.keeper == Keeper::Nobody {
        return None;
    }
    let home = Door::of_supervisor(folder.as_c_str().to_bytes(), host_name(&mut [0; 390]));
    let away = home.of_step(launcher::step(sys::variable));
    let seat = task.map_or(away.seat(), Task::seat);
    if member.seat != seat {
        let deadline = Deadline::after(ARRIVAL_MILLIS);
        let (keeper, door) = match caller::knock(home, Knock::Arrive, deadline) {
            Outcome::Answered | Outcome::Late => (Keeper::Supervisor, home),
            Outcome::Absent if may_start && join(away, folder, deadline) => (Keeper::Node, away),
            _ => (Keeper::Nobody, home),
        };
        member = Membership { keeper, door, seat, pid: sys::pid() };
        let (text, place) = (member.text(), variable.as_ptr().cast_mut());
        // SAFETY: it is as long as `text`, and lies on the stack where the kernel put it. Nothing
        // else runs during constructors.
        unsafe { place.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    }
    if member.keeper == Keeper::Node {
        write!(folder, "{}", member.door).ok()?;
    }
    MEMBERSHIP.iter().zip(member.text()).for_each(|(kept, byte)| kept.store(byte, Relaxed));
    IS_MEMBER.store(member.keeper != Keeper::Nobody, Release);
    Some(())
}

/// Knocks at a node daemon's door. Whoever finds nobody there and can bind it starts the daemon.
fn join(door: Door, run_folder: &Path, deadline: Deadline) -> bool {
    let mut folder = run_folder.clone();
    if write!(folder, "{door}").is_err() {
        return false;
    }
    let mut starts = 0;
    loop {
        match caller::knock(door, Knock::Arrive, deadline) {
            Outcome::Answered | Outcome::Late => return true,
            Outcome::Failed => return false,
            Outcome::Absent if starts == MOST_STARTS || deadline.has_passed() => return false,
            Outcome::Absent => match Socket::listen(door) {
                Some(socket) => {
                    starts += 1;
                    spawn::daemon(&socket, folder.as_c_str());
                }
                None => sys::doze(),
            },
        }
    }
}

/// Lets the daemon read this process for the last time and, if it is the node's last, deliver.
/// Safe in a signal handler and after `vfork`.
pub fn depart() {
    if IS_MEMBER.load(Acquire)
        && let Some(member) = Membership::parse(&MEMBERSHIP.each_ref().map(|it| it.load(Relaxed)))
        && (member.pid == sys::pid()
            || caller::time(libc::CLOCK_PROCESS_CPUTIME_ID) >= WORTH_A_LOOK)
    {
        caller::knock(member.door, Knock::Depart, Deadline::after(FAREWELL_MILLIS));
    }
}

export!(_exit [] => exit_at_once);

/// Some shells always end this way, and run no destructor.
extern "C" fn exit_at_once(status: c_int) {
    depart();
    // SAFETY: that is its type, and the system call takes no pointer.
    unsafe {
        EXIT.get::<unsafe extern "C" fn(c_int)>().inspect(|exit| exit(status));
        sys::call(libc::SYS_exit_group, [status as usize]);
    }
}

fn host_name(names: &mut [u8; size_of::<libc::utsname>()]) -> &[u8] {
    // SAFETY: it fills `names`.
    unsafe { sys::call(libc::SYS_uname, [names.as_mut_ptr() as usize]) };
    let name = &names[core::mem::offset_of!(libc::utsname, nodename)..];
    name.split(|&byte| byte == 0).next().unwrap_or_default()
}
