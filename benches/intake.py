"""What the front end spends on the values of many daemons, beside a time-series database."""

import argparse
import http.client
import json
import math
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import (
    FRONT_END,
    TARGET,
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

LOAD = str(TARGET / "release" / "examples" / "load")
VALUES = 100
SECONDS = 8


@dataclass(frozen=True)
class Cost:
    """A receiver's figures under a steady load."""

    values: float
    seconds: float
    cpu: float
    megabytes: float
    # The seconds from an enable until the last daemon had it.
    enable: float = math.nan


def front_end(daemons: int, hertz: int) -> Cost:
    """Over TLS. Fails unless the archive then holds all that was sent."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"PARADYN_RUNTIME_DIR": f"{name}/sockets", "PARADYN_CONTACT_DIR": f"{name}/runs"}
        serve = [FRONT_END, "serve", "--no-consult", "--listen", "127.0.0.1", "-o", "a"]
        with serving([*serve, "--tunable", f"bucket_width={1 / hertz}"], folder, env) as server:
            contact = wait_for(lambda: next(folder.glob("runs/*.json"), None))
            load = run([LOAD, *map(str, [contact, daemons, VALUES, SECONDS])], folder, env)
            server.wait()
        figures = json.loads(load.stdout)
        for metric, expected in figures.pop("expected").items():
            shown = json.loads(
                run([FRONT_END, "show", metric, "--from", "a", "--json"], folder).stdout
            )
            found = max(filter(None, shown["max"])) if "max" in shown else shown["total"]
            # The first bucket is rightly partial if an enable took a while to reach them all.
            steady = shown["states"][-SECONDS * hertz :]
            if not math.isclose(found, expected) or "partial" in steady:
                raise SystemExit(f"{metric} has {found} of {expected}: {shown['notes']}")
    return Cost(**figures)


def database(daemons: int, hertz: int) -> Cost:
    """Without TLS, and with the values of all daemons in one request a tick."""
    port = free_port()
    fields = ",".join(f"v{index}=#" for index in range(VALUES))
    lines = "".join(f"load,host=n{number} {fields}\n" for number in range(daemons)).encode()

    def post(tick: int) -> bool:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/write", lines.replace(b"#", b"%d" % (3 * tick)))
        return connection.getresponse().status == http.HTTPStatus.NO_CONTENT

    def send(seconds: int) -> float:
        began = time.perf_counter()
        for tick in range(seconds * hertz):
            if not post(tick):
                raise SystemExit("VictoriaMetrics refused the values")
            time.sleep(max(0, began + (tick + 1) / hertz - time.perf_counter()))
        return time.perf_counter() - began

    with (
        tempfile.TemporaryDirectory() as name,
        serving(
            ["victoria-metrics", f"-httpListenAddr=127.0.0.1:{port}", "-storageDataPath=data"],
            Path(name),
        ) as server,
    ):
        wait_for(lambda: post(0))
        # The first values of a series cost far more.
        send(SECONDS // 2)
        before, seconds = cpu_seconds(server.pid), send(SECONDS)
        cpu = cpu_seconds(server.pid) - before
        return Cost(daemons * VALUES * hertz * SECONDS, seconds, cpu, peak_megabytes(server.pid))


CASES = {
    "1,000 daemons at 10 Hz": partial(front_end, 1000, 10),
    "the same values into VictoriaMetrics": partial(database, 1000, 10),
    "10,000 daemons at 1 Hz": partial(front_end, 10_000, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    rows = [["", "million values a CPU-second", "% of a core", "MB", "s for an enable"]]
    for name, costs in interleave(CASES, rounds).items():
        enables = [it.enable for it in costs if not math.isnan(it.enable)]
        rows.append(
            [
                name,
                spread([it.values / it.cpu / 1e6 for it in costs]),
                spread([100 * it.cpu / it.seconds for it in costs], 0),
                spread([it.megabytes for it in costs], 0),
                spread(enables, 2) if enables else "",
            ]
        )
    print_table(f"{VALUES} values a daemon: median (quartiles) of {rounds} interleaved runs", rows)


if __name__ == "__main__":
    main()
