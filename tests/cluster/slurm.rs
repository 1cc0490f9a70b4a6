//! A real Slurm, with its controller on the login host.

use std::fs;

use crate::hosts::{Hosts, LOGIN};
use crate::support::{Background, assert_has, assert_near, eventually};
use crate::task::{self, MIB, Said, daemons_of};

const FOUR_RANKS: [&str; 4] = ["n1/rank-0", "n1/rank-1", "n2/rank-2", "n2/rank-3"];
const SRUN: &str = "srun --nodes 2 --ntasks-per-node 2";

fn start_slurm(hosts: &Hosts) -> Vec<Background> {
    let home = hosts.path("").display().to_string();
    let settings = format!(
        "ClusterName=test\nSlurmctldHost=login\nSlurmUser=root\nAuthInfo=socket=/run/munge.socket
        StateSaveLocation={home}state\nSlurmdSpoolDir={home}spool-%n\nSlurmdPidFile=/run/%n.pid
        ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nMailProg=/bin/true
        SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides
        SchedulerParameters=batch_sched_delay=0,sched_interval=1\nMessageTimeout=60
        NodeName=n[1-2] CPUs=16\nPartitionName=all Nodes=ALL Default=YES\n"
    );
    fs::write(hosts.path("slurm.conf"), settings).unwrap();
    hosts.shell(LOGIN, "mkdir state spool-n1 spool-n2; mungekey --keyfile /run/munge.key");
    let munge = "munged --foreground --force --socket /run/munge.socket --key-file /run/munge.key \
                 --pid-file /run/munge.pid --seed-file /run/munge.seed";
    let mut servers = vec![hosts.start(LOGIN, "munged", munge)];
    hosts.shell(LOGIN, "until munge -n --socket /run/munge.socket; do sleep 0.05; done");
    servers.push(hosts.start(LOGIN, "slurmctld", "slurmctld -D"));
    hosts.shell(LOGIN, "until ss -ltn | grep -q :6817; do sleep 0.05; done");
    servers.extend(["n1", "n2"].map(|node| hosts.start(node, node, "slurmd -D")));
    hosts.shell(LOGIN, "until [ \"$(sinfo -h -o '%D %t')\" = '2 idle' ]; do sleep 0.1; done");
    task::build(hosts, "task", "cc", &[]);
    servers
}

/// Submits `line` as a script, whose output goes to `NAME.out`. Returns the job's id.
fn submit(hosts: &Hosts, name: &str, line: &str) -> String {
    let script =
        format!("#!/bin/sh\n#SBATCH --nodes 2 --ntasks-per-node 2 --output {name}.out\n{line}\n");
    fs::write(hosts.path(&format!("{name}.sh")), script).unwrap();
    hosts.shell(LOGIN, &format!("sbatch --parsable --time 5 {name}.sh")).trim().to_owned()
}

/// Waits for a job's end, and returns its state.
fn end_of(hosts: &Hosts, job: &str) -> String {
    eventually("the end of a job", || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        let state = hosts.shell(LOGIN, &format!("squeue -h --states all -j {job} -o %T"));
        Some(state.trim().to_owned()).filter(|state| !state.ends_with("ING"))
    })
}

/// The jobs share one Slurm, which looks at time limits only every 30 s.
#[test]
fn slurm_jobs_are_measured_however_they_are_started_and_ended() {
    let Some(hosts) = Hosts::new(2) else { return };
    let _servers = start_slurm(&hosts);
    let timed = start_endless(&hosts, "timed");
    hosts.shell(LOGIN, &format!("scontrol update JobId={timed} EndTime=now+1"));

    srun_from_a_terminal(&hosts);
    run_within_each_task(&hosts);
    static_programs(&hosts);
    a_batch_script_watched_from_the_login_host(&hosts);

    let cancelled = start_endless(&hosts, "cancelled");
    hosts.shell(LOGIN, &format!("scancel {cancelled}"));
    for (job, name, state) in [(cancelled, "cancelled", "CANCELLED"), (timed, "timed", "TIMEOUT")] {
        assert_eq!(end_of(&hosts, &job), state);
        assert_eq!(hosts.json(&format!("report --from {name}"))["ranks"], 4);
        assert_near(hosts.total(&format!("io_bytes --from {name}")) / MIB, 400.0, 0.5);
    }
    hosts.expect_tidy(&[]);
}

/// Returns once its first figures are in its archive.
fn start_endless(hosts: &Hosts, name: &str) -> String {
    let job = submit(
        hosts,
        name,
        &format!("paradyn-fe run -o {name} -- srun ./task write 100 await never"),
    );
    let has_all = |shown: &serde_json::Value| shown["total"].as_f64() >= Some(400.0 * MIB);
    hosts.until(LOGIN, &format!("show io_bytes --from {name}"), has_all);
    job
}

fn srun_from_a_terminal(hosts: &Hosts) {
    let line = format!("paradyn-fe run -o a -- {SRUN} --export=NONE ./task spin 100 write 7");
    Said::of(&hosts.shell(LOGIN, &line)).check(hosts, "a", 4);
    assert_eq!(task::ranks(hosts, "a"), FOUR_RANKS);
    assert_near(hosts.total("io_bytes --from a") / MIB, 28.0, 0.5);
    assert_near(hosts.total("cpu /Machine/n2 --from a"), 0.25, 0.05);
}

fn run_within_each_task(hosts: &Hosts) {
    // Rank 0, which has the front end, ends first.
    let work = "./task spin 50 mark done; [ $SLURM_PROCID = 0 ] || sleep 0.5";
    hosts.shell(LOGIN, "mkdir each; cp task each");
    let output =
        hosts.shell(LOGIN, &format!("cd each; {SRUN} paradyn-fe run --name one -- sh -c '{work}'"));
    assert_eq!(hosts.shell(LOGIN, "ls each/*.paradyn"), "each/one-1.paradyn\n");
    Said::of(&output).check(hosts, "each/one-1.paradyn", 4);
    assert_eq!(task::ranks(hosts, "each/one-1.paradyn"), FOUR_RANKS);

    let line =
        format!("{SRUN} --kill-on-bad-exit paradyn-fe run -o failed -- ./task fail 0 await never");
    assert!(!hosts.start(LOGIN, "failed", &line).wait().success());
    assert_eq!(hosts.json("report --from failed")["exit_status"], 3);
}

fn static_programs(hosts: &Hosts) {
    task::build(hosts, "static", "cc", &["-static"]);
    let lines = [
        format!("paradyn-fe run --force -o s -- {SRUN} paradynd exec -- ./static spin 100"),
        format!("{SRUN} paradyn-fe run --force -o s -- ./static spin 100"),
    ];
    for line in lines {
        Said::of(&hosts.shell(LOGIN, &line)).check(hosts, "s", 4);
        assert_eq!(task::ranks(hosts, "s"), FOUR_RANKS);
    }
}

fn a_batch_script_watched_from_the_login_host(hosts: &Hosts) {
    let job = submit(
        hosts,
        "batch",
        "paradyn-fe run --name ocean -o b -- srun ./task await go spin 100 write 3",
    );
    let status =
        hosts.until(LOGIN, &format!("status --connect {job}"), |status| status["ranks"] == 4);
    assert_eq!(["n1", "n2"].map(|node| daemons_of(&status, node).len()), [1, 1], "{status}");
    hosts.shell(LOGIN, "paradyn-fe enable io_bytes '/Machine/*/rank-3' --connect ocean");
    hosts.touch("go");
    assert_eq!(end_of(hosts, &job), "COMPLETED");
    let output = fs::read_to_string(hosts.path("batch.out")).unwrap();
    Said::of(&output).check(hosts, "b", 4);
    assert_has(&output, &["4 ranks on 2 nodes"]);
    assert_near(hosts.total("io_bytes '/Machine/*/rank-3' --from b") / MIB, 3.0, 0.1);
    assert!(!hosts.shell(LOGIN, "ls .paradyn/runs").contains("ocean"));
}
