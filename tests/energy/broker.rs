//! A mosquitto on a free loopback port, and a publisher that speaks as `pmu_pub` does.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, SystemTime};

use crate::support::{Background, Sandbox, eventually, finish, succeed};

pub const NODE: &str = "org/antarex/cluster/testcluster/node/n1";
/// Seconds between sweeps.
pub const PERIOD: f64 = 0.1;
/// `erg_units` of the two sockets: 2^-14 J and 2^-16 J.
const UNITS: [u64; 2] = [658_947, 659_459];

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Broker {
    pub port: u16,
    /// For a second listener.
    pub other_port: u16,
    process: Background,
}

impl Broker {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, "")
    }

    /// With a second listener that has these `lines`, if there are any.
    pub fn with(sandbox: &Sandbox, lines: &str) -> Self {
        eventually("a free port", || Self::on(sandbox, free_port(), free_port(), lines))
    }

    /// `None` if a port was taken meanwhile.
    fn on(sandbox: &Sandbox, port: u16, other_port: u16, lines: &str) -> Option<Self> {
        let mut text = format!(
            "per_listener_settings true\nuser root\nsys_interval 1\nlog_type all\n\
             listener {port} 127.0.0.1\nallow_anonymous true\n"
        );
        if !lines.is_empty() {
            text += &format!("listener {other_port} 127.0.0.1\n{lines}\n");
        }
        std::fs::write(sandbox.path("mosquitto.conf"), text).unwrap();
        let mut command = sandbox.command("mosquitto");
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        command.env("PATH", path).args(["-c", "mosquitto.conf"]);
        let process = sandbox.start("mosquitto", command);
        let is_up = eventually("mosquitto", || {
            let log = process.stderr();
            assert!(!log.contains("Error") || log.contains("in use"), "{log}");
            (log.contains(" running") || log.contains("in use")).then(|| log.contains(" running"))
        });
        is_up.then_some(Self { port, other_port, process })
    }

    /// Kills it, and starts it again on the same port after `meanwhile`.
    pub fn restart(self, sandbox: &Sandbox, meanwhile: impl FnOnce()) -> Self {
        drop(self.process);
        meanwhile();
        eventually("the same port", || Self::on(sandbox, self.port, 0, ""))
    }

    pub fn log(&self) -> String {
        self.process.stderr()
    }

    /// The options that make a run hear this broker.
    pub fn options(&self) -> String {
        format!(
            "--examon-broker 127.0.0.1:{} --examon-host n1 --examon-dram-unit socket",
            self.port
        )
    }

    pub fn await_subscribers(&self, count: usize) {
        let subscribed = || self.log().matches("Sending SUBACK to paradyn").count();
        eventually("a subscription", || (subscribed() >= count).then_some(()));
    }

    /// Waits until the broker itself counts this many subscriptions, besides the asker's.
    pub fn await_subscriptions(&self, sandbox: &Sandbox, count: u32) {
        eventually("the broker's count of subscriptions", || {
            let mut ask = sandbox.command("mosquitto_sub");
            ask.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-W", "2"]);
            let said = finish(ask.args(["-t", "$SYS/broker/subscriptions/count"])).stdout;
            let last = String::from_utf8(said).unwrap().lines().last()?.parse();
            (last == Ok(count + 1)).then_some(())
        });
    }

    /// Makes `ca.pem`, and with it `server.pem` and `client.pem` with their `.key`s.
    pub fn make_certificates(sandbox: &Sandbox) {
        let leaf = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                    -addext subjectAltName=IP:127.0.0.1";
        for (name, more) in [("ca", ""), ("server", leaf), ("client", leaf)] {
            let line = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
                 -keyout {name}.key -out {name}.pem {more}"
            );
            succeed(sandbox.command("openssl").args(line.split_whitespace()));
        }
    }
}

/// MQTT 3.1.1 at QoS 0, written out so that it owes nothing to the client under test.
pub struct Publisher {
    stream: TcpStream,
    unsent: Vec<u8>,
    /// The Unix time of sweep 0.
    origin: f64,
    /// The number of the sweep under way.
    pub sweep: u64,
}

fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

impl Publisher {
    pub fn new(broker: &Broker) -> Self {
        let mut stream = TcpStream::connect(("127.0.0.1", broker.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_write_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all(b"\x10\x0c\0\x04MQTT\x04\x02\0\0\0\0").unwrap();
        let mut answer = [0; 4];
        stream.read_exact(&mut answer).unwrap();
        assert_eq!(answer, [0x20, 2, 0, 0]);
        Self { stream, unsent: Vec::new(), origin: now().ceil() - 1.0, sweep: 0 }.skipping()
    }

    /// Goes on with another connection, after the sweeps that it has missed.
    pub fn reconnect(self, broker: &Broker) -> Self {
        Self { origin: self.origin, ..Self::new(broker) }.skipping()
    }

    fn skipping(self) -> Self {
        Self { sweep: ((now() - self.origin) / PERIOD) as u64 + 1, ..self }
    }

    /// Queues `payload` for a topic below the node's.
    pub fn raw(&mut self, topic: &str, payload: &str) {
        let topic = format!("{NODE}/{topic}");
        let length = 2 + topic.len() + payload.len();
        let size = if length < 128 { vec![length] } else { vec![length % 128 + 128, length / 128] };
        self.unsent.push(0x30);
        self.unsent.extend(size.into_iter().map(|byte| byte as u8));
        self.unsent.extend((topic.len() as u16).to_be_bytes());
        self.unsent.extend([topic.as_bytes(), payload.as_bytes()].concat());
    }

    fn time(&self) -> f64 {
        self.origin + self.sweep as f64 * PERIOD
    }

    pub fn value(&mut self, path: &str, value: impl std::fmt::Display) {
        let payload = format!("{value};{:.3}", self.time());
        self.raw(&format!("plugin/pmu_pub/chnl/data/{path}"), &payload);
    }

    /// Sends a sweep, when it is due, with each socket's package and DRAM counts before wrapping.
    pub fn energy(&mut self, counts: [[u64; 2]; 2]) {
        self.raw("plugin/pmu_pub/chnl/data", "CK");
        for (cpu, [package, dram]) in counts.into_iter().enumerate() {
            self.value(&format!("cpu/{cpu}/erg_pkg"), package as u32);
            self.value(&format!("cpu/{cpu}/erg_dram"), dram as u32);
            self.value(&format!("cpu/{cpu}/erg_units"), UNITS[cpu]);
            self.value(&format!("cpu/{cpu}/temp_pkg"), 50 + 15 * cpu);
        }
        std::thread::sleep(Duration::from_secs_f64((self.time() - now()).max(0.0)));
        self.stream.write_all(&std::mem::take(&mut self.unsent)).unwrap();
        self.sweep += 1;
    }

    /// Sends a sweep of a node that has drawn 80 + 10 + 50 + 10 W for `sweeps` periods.
    pub fn steady(&mut self, sweeps: u64) {
        let counts = |joules: u64, exponent: u32| 4_294_000_000 + ((joules * sweeps) << exponent);
        self.energy([[counts(8, 14), counts(1, 14)], [counts(5, 16), counts(1, 16)]]);
    }

    /// Sends steady sweeps for as long as `work` takes.
    pub fn during<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let worker = scope.spawn(work);
            while !worker.is_finished() {
                self.steady(self.sweep);
            }
            worker.join().unwrap()
        })
    }
}
