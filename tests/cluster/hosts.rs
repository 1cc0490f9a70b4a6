//! Hosts with their own names, addresses, clocks and local folders, and a home folder in common.
//!
//! They share one namespace for process ids, so all that a test starts ends with its first process.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::support::{
    BINARIES, Background, PATIENCE, Sandbox, eventually, finish, finish_within, is_root, succeed,
};

/// The host that has the switch.
pub const LOGIN: &str = "login";
/// The others, and how many seconds their monotonic clocks are ahead.
const NODES: [(&str, u32); 3] = [("n1", 0), ("n2", 5), ("n3", 86_400)];

/// Ends with a line of output, and then keeps its namespaces until its input closes.
const HOLD: &str = "mount -t tmpfs none /dev/shm; mount -t tmpfs -o mode=700 none sockets
    ip link set lo up; echo $$; cat; true";
const SWITCH: &str = "hostname login; mount --bind hosts /etc/hosts
    mount -t tmpfs -o mode=755 none /run
    ip link add switch type bridge; ip address add 10.77.0.10/24 dev switch; ip link set switch up";

pub struct Hosts {
    /// By name: the holder, and the id within the hosts of a process that has its namespaces.
    holders: Vec<(&'static str, Child, String)>,
    /// The first of those processes, as the test sees it.
    first: u32,
    sandbox: Sandbox,
}

impl Hosts {
    /// A login host and `count` nodes. Without root, the test is run again by `sudo` instead.
    pub fn new(count: usize) -> Option<Self> {
        if !is_root() {
            let mut again = Command::new("sudo");
            again.args(["-n", "--", "env"]);
            again.args(std::env::var(BINARIES).map(|folder| format!("{BINARIES}={folder}")));
            again.arg(std::env::current_exe().unwrap());
            again.args(["--exact", std::thread::current().name().unwrap()]);
            // A whole test, each of whose steps has a limit of its own.
            let output = finish_within(4 * PATIENCE, &mut again).expect("the test hangs");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
            return None;
        }
        let sandbox = Sandbox::new();
        paradyn_api::locate::Folder::open(&sandbox.path("sockets")).unwrap();
        let names =
            "127.0.0.1 localhost\n10.77.0.10 login\n10.77.0.1 n1\n10.77.0.2 n2\n10.77.0.3 n3\n";
        fs::write(sandbox.path("hosts"), names).unwrap();
        let mut login = sandbox.command("unshare");
        login.args(["--net", "--uts", "--pid", "--kill-child", "--mount-proc"]);
        let (holder, pid) = hold(login, SWITCH);
        let first = paradyn_launch::family::children_of(holder.id())[0];
        let mut hosts = Self { holders: vec![(LOGIN, holder, pid)], first, sandbox };
        for (number, (name, ahead)) in (1..=count).zip(NODES) {
            let line = format!("unshare --net --uts --mount --time --monotonic {ahead} --fork");
            let (holder, pid) = hold(hosts.on(LOGIN, &line), &format!("hostname {name}"));
            hosts.shell(LOGIN, &format!(
                "ip link add {name} type veth peer name eth0 netns {pid}; ip link set {name} master switch up"
            ));
            hosts.holders.push((name, holder, pid));
            hosts.shell(
                name,
                &format!("ip address add 10.77.0.{number}/24 dev eth0; ip link set eth0 up"),
            );
        }
        Some(hosts)
    }

    /// The command `line`, which is split as a shell would, with our programs in its PATH.
    pub fn on(&self, host: &str, line: &str) -> Command {
        let pid = self.holder(host);
        let mut command = self.command("nsenter");
        command.args(["--target", &self.first.to_string(), "--pid", "--mount"]);
        command.args(["nsenter", "--target", pid, "--net", "--uts", "--mount", "--time"]);
        command.args(["env", "--chdir"]).arg(self.path("")).args(shlex::split(line).unwrap());
        let path = format!("{}:/usr/sbin:/usr/bin:/sbin:/bin", self.binary("").display());
        command
            .env("PATH", path)
            .env("HOME", self.path(""))
            .env("SLURM_CONF", self.path("slurm.conf"));
        command.envs([("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")]);
        command
    }

    /// The id, within the hosts, of a process that has the namespaces of `host`.
    pub fn holder(&self, host: &str) -> &str {
        &self.holders.iter().find(|(name, ..)| *name == host).unwrap().2
    }

    /// Starts `line` in the background.
    pub fn start(&self, host: &str, name: &str, line: &str) -> Background {
        self.sandbox.start(name, self.on(host, line))
    }

    /// The stdout of a script that must succeed, and soon.
    #[track_caller]
    pub fn shell(&self, host: &str, script: &str) -> String {
        let mut command = self.on(host, "timeout -k 5 80 sh -ec");
        String::from_utf8(succeed(command.arg(script)).stdout).unwrap()
    }

    /// Repeats a `paradyn-fe` command with `--json` until it succeeds and `done` likes the answer.
    pub fn until(
        &self,
        host: &str,
        line: &str,
        done: impl Fn(&serde_json::Value) -> bool,
    ) -> serde_json::Value {
        eventually(line, || {
            let output = finish(&mut self.on(host, &format!("paradyn-fe {line} --json")));
            serde_json::from_slice(&output.stdout).ok().filter(&done)
        })
    }

    /// Pulls a node's cable, or puts it back.
    pub fn plug(&self, node: &str, is_in: bool) {
        self.shell(
            LOGIN,
            &format!("ip link set {node} {}", if is_in { "master switch" } else { "nomaster" }),
        );
    }

    /// Waits until no daemon is left, nor any folder of one on `nodes`.
    pub fn expect_tidy(&self, nodes: &[&str]) {
        let daemons = "grep -lx paradynd /proc/[0-9]*/comm 2>/dev/null || true";
        eventually("the daemons to leave", || self.shell(LOGIN, daemons).is_empty().then_some(()));
        for node in nodes {
            assert!(!self.shell(node, "ls /dev/shm").contains("paradyn"));
        }
    }
}

fn hold(mut command: Command, script: &str) -> (Child, String) {
    command.args(["sh", "-ec", &format!("{script}\n{HOLD}")]);
    let mut holder = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (output, (sender, line)) = (holder.stdout.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || sender.send(BufReader::new(output).lines().next()));
    let pid = line.recv_timeout(PATIENCE).expect("gave up waiting for a host");
    (holder, pid.expect("this machine does not let root make namespaces").unwrap())
}

impl Deref for Hosts {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        let start = Instant::now();
        for (_, holder, _) in self.holders.iter_mut().rev() {
            drop(holder.stdin.take());
            while matches!(holder.try_wait(), Ok(None)) && start.elapsed() < PATIENCE {
                std::thread::sleep(Duration::from_millis(10));
            }
            holder.kill().ok();
        }
    }
}
