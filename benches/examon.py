"""What a daemon spends on hearing 50,000 Examon messages a second, and whether it loses any."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import FRONT_END, free_port, interleave, print_table, run, spread

ROUNDS = 3
SWEEPS = 250
PERIOD = 0.02
CORES = 249
A_SWEEP = 4 + 4 * CORES
DATA = "org/antarex/cluster/testcluster/node/n1/plugin/pmu_pub/chnl/data"
CASES = {
    "`energy`": ["energy"],
    "and every sensor of every core": [
        "energy",
        *(f"examon:core/+/{name};SUM" for name in ("instr", "clk_curr", "clk_ref", "temp")),
    ],
}


@dataclass(frozen=True)
class Intake:
    """One run."""

    rate: float
    lost: int
    cpu_seconds: float
    resident: float
    joules_off: float


def sweep(number: int, stamp: float) -> bytes:
    """MQTT packets of one sweep, in which each of two sockets has used 2 J."""
    values = [(f"cpu/{cpu}/erg_units", 658947) for cpu in range(2)]
    values += [(f"cpu/{cpu}/erg_pkg", number << 15) for cpu in range(2)]
    for core in range(CORES):
        values += [(f"core/{core}/{n}", number << 25) for n in ("instr", "clk_curr", "clk_ref")]
        values.append((f"core/{core}/temp", 60))
    packets = bytearray()
    for path, value in values:
        topic, payload = f"{DATA}/{path}".encode(), f"{value};{stamp:.3f}".encode()
        length = 2 + len(topic) + len(payload)
        packets += bytes([0x30, length, 0, len(topic)]) + topic + payload
    return bytes(packets)


def publish(port: int) -> float:
    """Sends the sweeps on time, and returns the messages a second."""
    start = time.time() + 1
    sweeps = [sweep(number, start + number * PERIOD) for number in range(SWEEPS)]
    with socket.create_connection(("127.0.0.1", port), timeout=10) as broker:
        broker.sendall(b"\x10\x0c\0\x04MQTT\x04\x02\0\0\0\0")
        broker.recv(4)
        for number, packets in enumerate(sweeps):
            time.sleep(max(0.0, start + number * PERIOD - time.time()))
            broker.sendall(packets)
        return SWEEPS * A_SWEEP / (time.time() + PERIOD - start)


def measure(metrics: list[str], port: int, folder: Path) -> Intake:
    env = {"PARADYN_RUNTIME_DIR": str(folder / "sockets")}
    options = ["--examon-broker", f"127.0.0.1:{port}", "--examon-host", "n1", "--no-consult"]
    for metric in [*metrics, "daemon_cpu", "daemon_rss"]:
        options += ["-e", metric]
    command = [FRONT_END, "run", "--force", "-o", "a", *options, "--", "/bin/cat"]
    # Leaving the block closes the program's stdin, which ends it.
    with subprocess.Popen(
        command, cwd=folder, env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ):
        rate = publish(port)
        time.sleep(0.3)

    def ask(*words: str) -> str:
        return run([FRONT_END, *words, "--from", "a", "--json"], folder, env).stdout

    sources = json.loads(ask("status"))["daemons"][0]["sources"]
    heard = next(source for source in sources if source["name"] == "examon")["counts"]["messages"]
    return Intake(
        rate=rate,
        lost=SWEEPS * A_SWEEP - heard,
        cpu_seconds=json.loads(ask("show", "daemon_cpu"))["total"],
        resident=max(filter(None, json.loads(ask("show", "daemon_rss"))["max"])),
        joules_off=abs(json.loads(ask("show", "energy"))["total"] - 4 * (SWEEPS - 1)),
    )


def row(name: str, runs: list[Intake]) -> list[str]:
    return [
        name,
        spread([one.rate for one in runs], 0),
        str(sum(one.lost for one in runs)),
        spread([one.cpu_seconds / (SWEEPS * A_SWEEP) * 1e6 for one in runs], 2),
        spread([one.cpu_seconds / (SWEEPS * PERIOD) * 100 for one in runs]),
        spread([one.resident / 2**20 for one in runs]),
        f"{max(one.joules_off for one in runs):.6f}",
    ]


def main() -> None:
    mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or "mosquitto"
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\n"
        (folder / "mosquitto.conf").write_text(settings)
        command = [mosquitto, "-c", "mosquitto.conf"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as broker:
            try:
                time.sleep(0.5)
                cases = {case: partial(measure, of, port, folder) for case, of in CASES.items()}
                figures = interleave(cases, ROUNDS)
            finally:
                broker.terminate()
    head = ["enabled", "messages/s", "lost", "CPU µs a message", "% of a core", "MiB", "J off"]
    rows = [head, *(row(case, runs) for case, runs in figures.items())]
    print_table(f"The daemon's intake from Examon: median (quartiles) of {ROUNDS} runs", rows)


if __name__ == "__main__":
    main()
