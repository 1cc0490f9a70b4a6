use super::Sighting::{Glimpsed, Tracked};
use super::*;

struct Fixture(Machine, Registry);

impl Fixture {
    fn new() -> Self {
        let mut registry = Registry::default();
        Self(Machine::new("h", &mut registry), registry)
    }

    fn see(&mut self, name: &str, pid: u32, tid: u32, sighting: Sighting) -> String {
        self.0.process(pid, name, sighting, &mut self.1);
        let thread = self.0.thread(pid, tid, sighting, &mut self.1);
        self.1.path(thread).to_string()
    }

    fn retired(&mut self) -> Vec<String> {
        self.1.take_retired().into_iter().map(|id| self.1.path(id).to_string()).collect()
    }
}

#[test]
fn a_reused_id_gets_a_new_resource_but_a_late_record_finds_the_old() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.see("sh", 7, 8, Tracked), "/Machine/h/sh:7/thread-1");
    fixture.0.end_thread(7, 8, Nanos(1), &mut fixture.1);
    assert_eq!(fixture.see("sh", 7, 8, Glimpsed), "/Machine/h/sh:7/thread-1");
    assert_eq!(fixture.see("sh", 7, 8, Tracked), "/Machine/h/sh:7/thread-2");
    fixture.0.end_process(7, Nanos(2), &mut fixture.1);
    assert_eq!(fixture.see("sh", 7, 7, Tracked), "/Machine/h/sh:7.2/thread-0");
}

#[test]
fn an_exec_retires_the_old_name() {
    let mut fixture = Fixture::new();
    fixture.see("sh", 7, 7, Tracked);
    assert_eq!(fixture.see("ls", 7, 7, Tracked), "/Machine/h/ls:7/thread-0");
    assert_eq!(fixture.retired(), ["/Machine/h/sh:7/thread-0", "/Machine/h/sh:7"]);
}

#[test]
fn a_process_that_has_ended_may_have_run_another_program_since_the_last_look() {
    let mut fixture = Fixture::new();
    fixture.see("sh", 7, 7, Tracked);
    assert_eq!(fixture.0.known(7), Some(("sh", false)));
    fixture.0.end_process(7, Nanos(1), &mut fixture.1);
    assert_eq!(fixture.0.known(7), Some(("sh", true)));
    assert_eq!(fixture.see("app", 7, 7, Glimpsed), "/Machine/h/app:7/thread-0");
}

#[test]
fn a_glimpsed_task_is_retired_once_it_is_gone_and_later_forgotten() {
    let mut fixture = Fixture::new();
    fixture.see("cc", 7, 7, Glimpsed);
    fixture.0.tidy(Nanos(1), |_, _| true, &mut fixture.1);
    assert_eq!(fixture.retired(), [""; 0]);
    fixture.0.tidy(Nanos(2), |_, _| false, &mut fixture.1);
    assert_eq!(fixture.retired(), ["/Machine/h/cc:7/thread-0", "/Machine/h/cc:7"]);
    fixture.0.tidy(Nanos(2) + GRACE, |_, _| false, &mut fixture.1);
    assert_eq!(fixture.0.known(7), None);
}

#[test]
fn a_flood_of_tasks_is_bounded_and_short_ones_leave_room_for_lasting_ones() {
    let mut fixture = Fixture::new();
    let mut flood = |pids: std::ops::Range<u32>, sighting| {
        pids.map(|pid| fixture.see("p", pid, pid, sighting)).last().unwrap()
    };
    assert_eq!(flood(1..30_000, Glimpsed), "/Machine/h/[exited]/[exited]");
    assert_eq!(flood(30_000..30_001, Tracked), "/Machine/h/p:30000/thread-0");
    assert_eq!(flood(30_001..60_000, Tracked), "/Machine/h/[other]/[other]");
    assert!(fixture.1.size(Tree::Machine) < LIMIT + 5);
}
