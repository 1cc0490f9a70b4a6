//! Open MPI's and MPICH's mpirun, on one node and over ssh.

use std::fs;

use crate::hosts::{Hosts, LOGIN};
use crate::support::{Background, assert_has, assert_near, eventually};
use crate::task::{self, MIB, Said, daemons_of};

const OPEN_MPI: &str = "mpirun.openmpi --oversubscribe";
const MPICH: &str = "mpirun.mpich";

fn build_for(hosts: &Hosts, launcher: &str) {
    let compiler = if launcher == MPICH { "mpicc.mpich" } else { "mpicc.openmpi" };
    task::build(hosts, "task", compiler, &["-DWITH_MPI"]);
}

/// Lets root log in to `nodes`, with a key that is made here.
fn start_ssh(hosts: &Hosts, nodes: &[&str]) -> Vec<Background> {
    let home = hosts.path("").display().to_string();
    let client = format!(
        "IdentityFile {home}key\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\nBatchMode yes\nKexAlgorithms curve25519-sha256\n"
    );
    let server = format!(
        "HostKey {home}key\nAuthorizedKeysFile {home}key.pub\nStrictModes no\nPidFile none\nSetEnv HOME={home}\n"
    );
    fs::write(hosts.path("ssh_config"), client).unwrap();
    fs::write(hosts.path("sshd_config"), server).unwrap();
    hosts.shell(
        LOGIN,
        "ssh-keygen -q -t ed25519 -N '' -f key; mkdir /run/sshd
        mount --bind ssh_config /etc/ssh/ssh_config",
    );
    Vec::from_iter(nodes.iter().map(|node| {
        let server = hosts.start(node, node, "/usr/sbin/sshd -D -e -f sshd_config");
        eventually("sshd", || server.stderr().contains("Server listening").then_some(()));
        server
    }))
}

#[test]
fn four_ranks_that_each_call_system_are_four_ranks_and_need_no_port() {
    let Some(hosts) = Hosts::new(0) else { return };
    task::build(&hosts, "helper", "cc", &[]);
    fs::write(hosts.path("wrap.sh"), "mkdir -p out; ./task \"$@\"; true\n").unwrap();
    for (launcher, program) in [(OPEN_MPI, "./task"), (MPICH, "sh wrap.sh")] {
        build_for(&hosts, launcher);
        let work = "spin 100 system './helper spin 250 >/dev/null; ss -ltnpH >>ports'";
        let line = format!("paradyn-fe run --force -o a -- {launcher} -n 4 {program} {work}");
        Said::of(&hosts.shell(LOGIN, &line)).check(&hosts, "a", 4);
        assert_eq!(task::ranks(&hosts, "a"), [0, 1, 2, 3].map(|rank| format!("login/rank-{rank}")));
        assert!(task::processes(&hosts, "a").iter().any(|name| name.starts_with("login/mpirun")));
        assert!(hosts.total("cpu '/Machine/*/helper' --from a") > 0.1);
        assert!(hosts.total("cpu '/Machine/*/rank-2' --from a") >= 0.1);
        assert_has(&hosts.text("report --from a"), &["4 ranks on 1 node"]);
        let ports = fs::read_to_string(hosts.path("ports")).unwrap();
        assert!(ports.contains("mpirun") && !ports.contains("paradyn"), "{ports}");
        assert!(!hosts.path(".paradyn").exists());
    }
}

#[test]
fn both_mpis_take_the_agent_through_ssh_and_each_node_gets_one_clean_daemon() {
    let Some(hosts) = Hosts::new(2) else { return };
    let _servers = start_ssh(&hosts, &["n1", "n2"]);
    let launches = [
        (OPEN_MPI, "-x PATH --bind-to core:overload-allowed --host n1:2,n2:2"),
        (OPEN_MPI, "--mca mca_base_env_list PATH --host n1:2,n2:2"),
        (MPICH, "-hosts n1:2,n2:2"),
    ];
    for (launcher, options) in launches {
        build_for(&hosts, launcher);
        hosts.shell(LOGIN, "rm -f go up.*");
        let line = format!(
            "paradyn-fe run --force -o a -- {launcher} {options} -n 4 ./task mark up await go spin 100"
        );
        let mut run = hosts.start(LOGIN, "run", &line);
        eventually("the ranks", || {
            assert!(!run.stderr().contains("Saved"), "{}", run.stderr());
            (0..4).all(|rank| hosts.path(&format!("up.{rank}")).exists()).then_some(())
        });
        let status = hosts.until(LOGIN, "status", |status| status["daemons"][2].is_object());
        let everywhere = hosts.shell(LOGIN, "grep Cpus_allowed_list /proc/self/status");
        for node in ["n1", "n2"] {
            let [daemon] = daemons_of(&status, node)[..] else { panic!("{status}") };
            let folder = format!("/proc/{}", daemon["pid"]);
            let state = hosts
                .shell(LOGIN, &format!("cd {folder}; cat status maps environ; readlink fd/1 fd/2"));
            let runs_agent = |line: &str| line.contains("r-xp") && line.contains("paradyn-agent");
            assert!(!state.contains("\0LD_PRELOAD=") && !state.lines().any(runs_agent));
            assert_has(&state, &[&everywhere, "/dev/null\n/dev/null\n"]);
        }
        hosts.touch("go");
        assert!(run.wait().success(), "{}", run.stderr());
        Said::of(&run.stdout()).check(&hosts, "a", 4);
        assert_eq!(task::ranks(&hosts, "a"), ["n1/rank-0", "n1/rank-1", "n2/rank-2", "n2/rank-3"]);
        assert!(hosts.total("cpu /Code/task --from a") > 0.1);
        assert_has(&run.stderr(), &["measuring `task`", "4 ranks on 2 nodes"]);
        hosts.expect_tidy(&["n1", "n2"]);
    }
}

#[test]
fn run_within_each_rank_gives_one_archive_under_both_mpis() {
    let Some(hosts) = Hosts::new(2) else { return };
    let _servers = start_ssh(&hosts, &["n1", "n2"]);
    let front_end = hosts.binary("paradyn-fe");
    for (launcher, option, archive) in [(OPEN_MPI, "--host", "a"), (MPICH, "-hosts", "b")] {
        build_for(&hosts, launcher);
        let run = format!("{} run -o {archive} -- ./task spin 100", front_end.display());
        let output = hosts.shell(LOGIN, &format!("{launcher} {option} n1:2,n2:2 -n 4 {run}"));
        Said::of(&output).check(&hosts, archive, 4);
        let expected = ["n1/rank-0", "n1/rank-1", "n2/rank-2", "n2/rank-3"];
        assert_eq!(task::ranks(&hosts, archive), expected);
        hosts.expect_tidy(&["n1", "n2"]);
    }
}

#[test]
fn ranks_that_cannot_report_run_unharmed_and_are_named() {
    let Some(hosts) = Hosts::new(1) else { return };
    let _servers = start_ssh(&hosts, &["n1"]);
    task::build(&hosts, "task", "cc", &[]);
    // Only this host can reach its loopback address.
    let line = format!(
        "paradyn-fe run --listen 127.0.0.1 -o a -- {MPICH} -hosts login,n1 -n 2 ./task spin 10"
    );
    let mut run = hosts.start(LOGIN, "run", &line);
    assert!(run.wait().success());
    assert_eq!(Said::of(&run.stdout()).ranks.len(), 2);
    assert_has(
        &run.stderr(),
        &["the daemon on n1: cannot reach the front end", "rank 1 of 2 was not measured"],
    );
    assert_eq!(hosts.json("report --from a")["complete"], false);
    hosts.expect_tidy(&["n1"]);
}

#[test]
fn ranks_that_end_while_their_daemon_is_stopped_leave_it_their_totals() {
    let Some(hosts) = Hosts::new(1) else { return };
    let _servers = start_ssh(&hosts, &["n1"]);
    task::build(&hosts, "task", "cc", &[]);
    let job = format!(
        "{MPICH} -hosts n1 -n 2 ./task await go spin 100 write 5; touch ended; until [ -e end ]; do sleep 0.05; done"
    );
    let mut run = hosts.start(LOGIN, "run", &format!("paradyn-fe run -o a -- sh -c '{job}'"));
    let status = hosts.until(LOGIN, "status", |status| status["ranks"] == 2);
    let daemon = &daemons_of(&status, "n1")[0]["pid"];
    hosts.shell(LOGIN, &format!(
        "kill -STOP {daemon}; touch go; until [ -e ended ]; do sleep 0.05; done; kill -CONT {daemon}; touch end"
    ));
    assert!(run.wait().success());
    Said::of(&run.stdout()).check(&hosts, "a", 2);
    assert_near(hosts.total("io_bytes --from a") / MIB, 10.0, 0.1);
}

#[test]
fn ranks_that_descend_from_the_launcher_on_another_host_count_once() {
    let Some(hosts) = Hosts::new(1) else { return };
    task::build(&hosts, "task", "cc", &[]);
    let enter = format!(
        "#!/bin/sh\nshift; exec nsenter -t {} -n -u -m -T sh -c \"$*\"\n",
        hosts.holder("n1")
    );
    fs::write(hosts.path("enter"), enter).unwrap();
    let launch = format!("{MPICH} -launcher rsh -launcher-exec ./enter -hosts login,n1 -n 2");
    let output = hosts
        .shell(LOGIN, &format!("chmod +x enter; paradyn-fe run -o a -- {launch} ./task spin 400"));
    Said::of(&output).check(&hosts, "a", 2);
    assert_eq!(task::ranks(&hosts, "a"), ["login/rank-0", "n1/rank-1"]);
}

#[test]
fn a_program_that_runs_alone_or_starts_a_launcher_stays_in_the_figures() {
    let Some(hosts) = Hosts::new(0) else { return };
    build_for(&hosts, OPEN_MPI);
    task::build(&hosts, "plain", "cc", &[]);
    let cases = [
        ("./task spin 200 system './plain spin 200'", None),
        ("./plain spin 200 system 'mpirun.mpich --version >/dev/null; ./plain spin 200'", None),
        ("sh -c 'mpirun.mpich --version >/dev/null; ./plain spin 400; true'", None),
        ("./plain system 'mpirun.mpich -n 2 ./plain spin 100' spin 400", Some(2)),
    ];
    for (command, ranks) in cases {
        let said =
            Said::of(&hosts.shell(LOGIN, &format!("paradyn-fe run --force -o a -- {command}")));
        let report = hosts.json("report --from a");
        assert_eq!(
            (report["ranks"].as_u64(), &report["complete"]),
            (ranks, &true.into()),
            "{command}"
        );
        assert!(hosts.total("cpu --from a") > said.cpu - 0.15, "{command}");
        assert!(!hosts.text("report --from a").contains("launcher"), "{command}");
    }
}
