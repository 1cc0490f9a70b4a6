"""What the daemon and the front end take in a default run of a program that fills two cores."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from harness import FRONT_END, interleave, print_table, run, spread
from openmp import BUILT, RUN, RUNTIMES, build

TEAM = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
TICK = 0.1
OWN = ["-e", "daemon_cpu", "-e", "daemon_rss"]


def measure(program: str, seconds: int) -> list[float]:
    """The daemon's ms a tick and its peak MB, and the report's cost in percent."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def ask(*command: str) -> Any:
            return json.loads(run([FRONT_END, *command, "--json", "--from", "out"], folder).stdout)

        run([*RUN, *OWN, "--", program, str(seconds)], folder, TEAM)
        cpu, levels = ask("show", "daemon_cpu"), ask("show", "daemon_rss")["buckets"]
        figures = [cpu["total"] / cpu["measured"] * TICK * 1e3, max(filter(None, levels)) / 1e6]
        return [*figures, ask("report")["cost"]["observed"] * 100]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    BUILT.mkdir(parents=True, exist_ok=True)
    program = build(RUNTIMES[0], "loops.c", "loops", "-fopenmp", "-Wl,--no-as-needed", "-lm")
    cases = {f"{seconds} s": partial(measure, program, seconds) for seconds in (3, 10)}
    rows = [["a default run of", "daemon, ms a tick", "daemon, peak MB", "cost in the report, %"]]
    for name, runs in interleave(cases, options.rounds).items():
        rows.append([name, *(spread(column, 2) for column in zip(*runs, strict=True))])
    print_table(f"Median (quartiles) of {options.rounds} interleaved runs", rows)


if __name__ == "__main__":
    main()
