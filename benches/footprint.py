"""What an idle job's daemon holds and spends, and how soon answers come."""

import argparse
import json
import socket
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import (
    FRONT_END,
    cpu_seconds,
    free_port,
    interleave,
    peak_megabytes,
    print_table,
    run,
    serving,
    spread,
    wait_for,
)

import paradyn

TICKS = 50
TICK = 0.1
PROCESS_METRICS = ["cpu", "rss", "page_faults", "context_switches", "io_bytes", "active_threads"]
# The exporter's nearest to those, which are for the node and not for a job.
COLLECTORS = ["cpu", "meminfo", "stat", "vmstat", "diskstats"]


@contextmanager
def idle_job(*options: str) -> Iterator[tuple[Path, int]]:
    """The socket of a run, and its daemon's process id."""
    with tempfile.TemporaryDirectory() as name:
        folder, env = Path(name), {"PARADYN_RUNTIME_DIR": f"{name}/sockets"}
        command = [FRONT_END, "run", "--no-consult", *options, "--", "sleep", "60"]

        def daemons() -> list[dict[str, int]]:
            return list(
                json.loads(run([FRONT_END, "status", "--json"], folder, env).stdout)["daemons"]
            )

        with serving(command, folder, env):
            path = wait_for(lambda: next(folder.glob("sockets/*.sock"), None))
            yield path, wait_for(daemons)[0]["pid"]


def daemon() -> tuple[float, float]:
    """Megabytes, and the milliseconds of CPU time for each tick."""
    with idle_job(*(f"-e{metric}" for metric in PROCESS_METRICS)) as (_, pid):
        time.sleep(1)
        before = cpu_seconds(pid)
        time.sleep(TICKS * TICK)
        return peak_megabytes(pid), (cpu_seconds(pid) - before) / TICKS * 1e3


def exporter() -> tuple[float, float]:
    """The same for each scrape."""
    port = free_port()
    command = ["prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}"]
    command += ["--collector.disable-defaults", "--web.disable-exporter-metrics"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving([*command, *(f"--collector.{it}" for it in COLLECTORS)], Path.cwd()) as server:
        wait_for(lambda: socket.create_connection(("127.0.0.1", port))).close()
        before = cpu_seconds(server.pid)
        for _ in range(TICKS):
            with direct.open(f"http://127.0.0.1:{port}/metrics") as answer:
                answer.read()
            time.sleep(TICK)
        return peak_megabytes(server.pid), (cpu_seconds(server.pid) - before) / TICKS * 1e3


def first_value() -> float:
    """The milliseconds from a client's enable until it has a bucket."""
    with idle_job() as (path, _), paradyn.connect(str(path)) as live:
        began = time.perf_counter()
        with live.subscribe("rss") as updates:
            next(it for _, it in updates if it["value"].notna().any())
            return (time.perf_counter() - began) * 1e3


def last_words() -> float:
    """The milliseconds from the end of a program until `run` has reported and returned."""
    busy = "import time\nwhile time.process_time() < 2: pass\nprint(time.time())"
    with tempfile.TemporaryDirectory() as name:
        ended = run([FRONT_END, "run", "--", "python3", "-c", busy], Path(name)).stdout
        return (time.time() - float(ended)) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    method = f"median (quartiles) of {rounds} interleaved runs"
    rows = [["", "MB resident", "ms of CPU a tick"]]
    for name, runs in interleave({"paradynd": daemon, "node_exporter": exporter}, rounds).items():
        megabytes, milliseconds = zip(*runs, strict=True)
        rows.append([name, spread(megabytes), spread(milliseconds, 2)])
    print_table(f"Process metrics, ten times a second: {method}", rows)
    cases = {"enable to first value": first_value, "program's end to the report": last_words}
    rows = [[name, spread(runs, 0)] for name, runs in interleave(cases, rounds).items()]
    print_table(f"Delays: {method}", [["", "ms"], *rows])


if __name__ == "__main__":
    main()
