//! One process of the job, and how it is read.

use paradyn_launch::family;
use paradyn_model::{Nanos, ResourceId, Tree};
use paradyn_shm::door::LastWords;
use procfs_core::process::{Io, Stat, StatM};
use rustc_hash::FxHashSet;
use rustix::io::Errno;

use super::files::{File, Files, Unread, from_ticks};
use super::thread::{Thread, set_io};
use super::walk::Pass;
use super::{name, task_exists};
use crate::accounts::sweep::{Depth, ProcessReading, TaskKey, ThreadReading};
use crate::accounts::{Counter, Figures, PerCounter};
use crate::machine::Sighting::Tracked;

/// In `stat`'s flags: the task is on its way out. Its files then belong to root.
const PF_EXITING: u32 = 0x4;

/// A process of the job.
#[derive(Debug)]
pub struct Process {
    /// Its id.
    pub pid: u32,
    /// Its resource. An exec gives it a new one, if the name changes.
    pub resource: ResourceId,
    /// Whether it has knocked at the door, and descends from no other process of the job.
    pub is_from_outside: bool,
    pub(super) key: TaskKey,
    pub(super) parent: Option<u32>,
    /// It stays in the job after its end, until it is reaped.
    pub(super) has_ended: bool,
    /// Whether its agent has said that it is about to end.
    pub(super) is_departing: bool,
    /// Whether it has reaped no child.
    pub(super) is_childless: bool,
    /// Why the last sweep could not read all that was wanted.
    pub(super) failure: Option<Errno>,
    name: String,
    /// In clock ticks since boot. Another start means that the pid has been reused.
    started: Option<u64>,
    image: Option<Image>,
    threads: Vec<Thread>,
    files: Files,
}

/// What an exec changes.
#[derive(Debug, PartialEq)]
struct Image {
    comm: String,
    /// Addresses of the stack and code. They are hidden for a zombie and for another user's process.
    layout: Option<[u64; 3]>,
}

impl Process {
    pub(super) fn new(pid: u32, key: TaskKey, name: &str) -> Self {
        Self {
            pid,
            resource: ResourceId::root(Tree::Machine),
            is_from_outside: false,
            key,
            parent: None,
            has_ended: false,
            is_departing: false,
            is_childless: false,
            failure: None,
            name: name.to_owned(),
            started: None,
            image: None,
            threads: Vec::new(),
            files: Files::in_folder(format!("/proc/{pid}")),
        }
    }

    /// Names this process for good, even if its pid is used again.
    pub fn serial(&self) -> u64 {
        self.key.0
    }

    /// Its living threads, in order of creation.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(|thread| !thread.has_ended)
    }

    /// Its resident memory now, in bytes. None if it has just ended, NaN if it cannot be read.
    pub(crate) fn resident(&mut self) -> Option<f64> {
        // Once the first thread has ended, only the others show the memory.
        let thread = self.threads.iter_mut().find(|thread| !thread.has_ended)?;
        match thread.files.parse::<StatM>(File::Statm) {
            Ok(StatM { size: 0, .. }) | Err(Unread::Gone) => None,
            Ok(statm) => Some(statm.resident as f64 * rustix::param::page_size() as f64),
            Err(Unread::Failed(_)) => Some(f64::NAN),
        }
    }

    pub(super) fn children(&mut self) -> Vec<u32> {
        self.threads.iter_mut().flat_map(Thread::children).collect()
    }

    pub(super) fn close_files(&mut self) {
        self.files.close();
        self.threads.iter_mut().for_each(|thread| thread.files.close());
    }

    /// Reads the process, or gives None if it has been reaped.
    pub(super) fn read(&mut self, pass: &mut Pass) -> Option<ProcessReading> {
        use Counter::*;
        let wants = pass.wants;
        self.failure = None;
        let cpu = wants[Cpu].and_then(|_| cpu_clock(self.pid));
        let io = wants[IoOps].or(wants[IoBytes]).map(|_| self.files.parse::<Io>(File::Io));
        // Last, since it vouches for the others. In state X, its figures are its parent's already.
        let stat = match self.files.parse::<Stat>(File::Stat) {
            Ok(stat) if stat.state == 'X' || stat.num_threads == 0 => return None,
            Ok(stat) if *self.started.get_or_insert(stat.starttime) == stat.starttime => stat,
            Ok(_) | Err(Unread::Gone) => return None,
            Err(Unread::Failed(errno)) => return Some(self.unreadable(errno, pass)),
        };
        self.parent = Some(stat.ppid as u32);
        self.is_childless = stat.cminflt + stat.cmajflt == 0;
        let has_execed = !pass.is_before_exec(self.pid) && self.follow_exec(&stat);
        if !self.has_ended {
            self.resource = pass.machine.process(self.pid, &self.name, Tracked, pass.registry);
        }

        let mut reading = ProcessReading::new(self.key, self.resource);
        let mut set = |counter, own: Option<u64>, children| {
            reading.own[counter] = own;
            reading.family[counter] = own.map(|own| own + children);
        };
        let children_system = from_ticks(stat.cstime as u64).0;
        set(Cpu, cpu, from_ticks(stat.cutime as u64).0 + children_system);
        set(CpuSystem, Some(from_ticks(stat.stime).0), children_system);
        set(PageFaults, Some(stat.minflt + stat.majflt), stat.cminflt + stat.cmajflt);
        reading.unreadable[Cpu] = wants[Cpu].is_some() && cpu.is_none();
        match io {
            Some(Ok(io)) => {
                set_io(&mut reading.family, &io);
                // The kernel mixes reaped children's I/O into the process's own.
                if self.is_childless {
                    set_io(&mut reading.own, &io);
                }
            }
            Some(Err(Unread::Failed(errno))) if stat.flags & PF_EXITING == 0 => {
                self.failure = Some(errno);
                (reading.unreadable[IoOps], reading.unreadable[IoBytes]) = (true, true);
            }
            _ => {}
        }

        let may_have_new_leader = has_execed && self.threads.len() > 1;
        if !self.has_ended && (pass.is_searching || stat.num_threads != self.threads.len() as i64) {
            self.find_threads(pass);
        }
        self.read_threads(&stat, may_have_new_leader, &mut reading, pass);
        if stat.state == 'Z' && stat.num_threads == 1 {
            self.end(pass);
        }
        Some(reading)
    }

    /// A reading from what it `said` of itself before it was reaped.
    pub(super) fn testament(&self, said: LastWords) -> ProcessReading {
        use Counter::*;
        let mut reading = ProcessReading::new(self.key, self.resource);
        let figures = [
            (Cpu, said.cpu),
            (CpuSystem, said.system),
            (PageFaults, said.page_faults),
            (ContextSwitches, said.context_switches),
            (IoOps, said.io_ops),
            (IoBytes, said.io_bytes),
        ];
        figures.into_iter().for_each(|(counter, count)| reading.own[counter] = Some(count));
        reading
    }

    /// Retires its resources.
    pub(super) fn end(&mut self, pass: &mut Pass) {
        if !std::mem::replace(&mut self.has_ended, true) {
            pass.machine.end_process(self.pid, pass.now, pass.registry);
        }
    }

    fn unreadable(&mut self, errno: Errno, pass: &mut Pass) -> ProcessReading {
        self.failure = Some(errno);
        if !self.has_ended {
            self.resource = pass.machine.process(self.pid, &self.name, Tracked, pass.registry);
        }
        let mut reading = ProcessReading::new(self.key, self.resource);
        Counter::ALL.into_iter().for_each(|counter| reading.unreadable[counter] = true);
        let unread = |thread: &Thread| {
            let (key, resource, own) = (thread.key, thread.resource, Figures::default());
            ThreadReading { key, resource, own, may_be_another: false }
        };
        reading.threads = self.threads.iter().map(unread).collect();
        reading
    }

    /// Renames the process if it runs another program than before, and says whether it does.
    fn follow_exec(&mut self, stat: &Stat) -> bool {
        let is_in_exec = stat.startcode == 0 && stat.flags & PF_EXITING == 0;
        if is_in_exec && !self.name.is_empty() {
            return false;
        }
        let layout =
            (stat.startstack != 0).then_some([stat.startstack, stat.startcode, stat.endcode]);
        let before = self.image.replace(Image { comm: stat.comm.clone(), layout });
        let is_new = before.as_ref().is_none_or(|before| match before.layout.zip(layout) {
            Some((before, now)) => before != now,
            None => before.comm != stat.comm,
        });
        if is_new {
            self.name = name::of_process(self.pid, &stat.comm, &self.name);
        }
        is_new && before.is_some()
    }

    fn find_threads(&mut self, pass: &mut Pass) {
        let listed = family::ids_in(&format!("/proc/{}/task", self.pid));
        let mut unknown: FxHashSet<_> = listed.iter().copied().collect();
        self.threads.retain(|thread| {
            // A listing can skip threads while others end.
            let lives = unknown.remove(&thread.tid) || task_exists(self.pid, thread.tid);
            if !lives {
                pass.machine.end_thread(self.pid, thread.tid, pass.now, pass.registry);
            }
            lives
        });
        for tid in listed.into_iter().filter(|tid| unknown.remove(tid)) {
            let resource = pass.machine.thread(self.pid, tid, Tracked, pass.registry);
            self.threads.push(Thread::new(self.pid, tid, pass.new_key(), resource));
        }
    }

    fn read_threads(
        &mut self,
        stat: &Stat,
        may_have_new_leader: bool,
        reading: &mut ProcessReading,
        pass: &mut Pass,
    ) {
        let mut wanted = PerCounter::<bool>::default();
        for counter in Counter::ALL {
            wanted[counter] = match pass.wants[counter] {
                None => false,
                // At any time the job may turn out to be parallel, and so a sum over processes.
                Some(Depth::Job | Depth::Process) => reading.own[counter].is_none(),
                Some(Depth::Thread) => true,
            };
        }
        self.threads.retain_mut(|thread| {
            let is_leader = thread.tid == self.pid;
            let is_zombie = is_leader && stat.state == 'Z';
            // A zombie is credited with life up to the sweep that finds it, only if we were told of
            // its end as it happened.
            thread.has_ended = is_zombie && (thread.has_ended || !pass.has_just_ended(self.pid));
            let is_retired =
                self.has_ended || (is_zombie && pass.registry[thread.resource].retired);
            if !is_retired {
                thread.resource = pass.machine.thread(self.pid, thread.tid, Tracked, pass.registry);
            }
            let mut own = Figures::default();
            let outcome = thread.read(&wanted, &mut own);
            let is_gone = outcome == Err(Unread::Gone) && !is_leader;
            if !self.has_ended && (is_zombie || is_gone) {
                pass.machine.end_thread(self.pid, thread.tid, pass.now, pass.registry);
            }
            thread.has_ended = is_zombie;
            // A refusal that the process did not meet is that of a thread on its way out.
            if let Err(Unread::Failed(errno)) = outcome
                && errno != Errno::ACCESS
            {
                self.failure = Some(errno);
                for counter in Counter::ALL {
                    reading.unreadable[counter] |= wanted[counter] && own[counter].is_none();
                }
            }
            let (key, resource) = (thread.key, thread.resource);
            let may_be_another = is_leader && may_have_new_leader;
            reading.threads.push(ThreadReading { key, resource, own, may_be_another });
            !is_gone
        });
    }
}

/// The CPU time of all the threads that process `pid` has ever had, in nanoseconds.
#[allow(unsafe_code, reason = "rustix has no clock for another process")]
fn cpu_clock(pid: u32) -> Option<u64> {
    // The kernel's encoding, as `clock_getcpuclockid` gives it at the cost of a system call.
    let clock = (!(pid as libc::clockid_t) << 3) | 2;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the call.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| (Nanos(1_000_000_000) * time.tv_sec as u64).0 + time.tv_nsec as u64)
}
