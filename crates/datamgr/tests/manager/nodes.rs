//! Metrics of the whole node.

use paradyn_datamgr::DataManager;
use paradyn_model::Label;
use paradyn_query::Store;

use crate::rig::*;

/// Two daemons on the host `a`, and one on `b`.
fn three_daemons(text: &str) -> Rig {
    let mut rig = Rig::new(1000);
    rig.join("a");
    rig.join("b");
    rig.enable(text);
    rig.answer();
    rig
}

#[test]
fn each_host_counts_once_even_when_one_of_its_daemons_stalls() {
    let mut rig = three_daemons("energy");
    rig.run(2, &[8, 8, 3]);
    for _ in 0..2 {
        rig.wait(100);
        rig.report(1, 8);
        rig.report(2, 3);
    }
    rig.run(1, &[24, 8, 3]);
    assert_eq!(values(&rig.series("energy")), [Some(110.0); 5]);
    assert!(rig.read("power", "global").labels.kinds().eq([Label::WholeNode]));
}

#[test]
fn a_mean_over_hosts_weighs_each_alike() {
    let mut rig = three_daemons("examon:temp");
    rig.run(1, &[43, 43, 20]);
    assert_eq!(values(&rig.series("examon:temp")), [Some(31.5)]);
}

#[test]
fn the_wait_for_the_last_sweep_is_no_part_of_the_run() {
    let mut rig = Rig::new(1000);
    rig.enable("energy");
    rig.answer();
    rig.run(3, &[8]);
    rig.wait(100);
    rig.daemons[0].read(ms(400), 8, true);
    let ended = vec![rig.collection("energy")];
    rig.daemons[0].outbox[0].ended = ended;
    rig.wait(2000);
    rig.deliver(0);
    rig.wait(5);
    rig.call(DataManager::finish);
    assert_eq!(rig.manager.status().run.elapsed, ms(405));
    assert_eq!(rig.series("energy").total, Some(32.0));
}
