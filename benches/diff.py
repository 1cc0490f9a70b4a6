"""Scores `diff` on the planted programs: against their repaired twins, and against themselves."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fault_suite import BUILT, Program, programs, scratch
from harness import FRONT_END, print_table

USUAL = ["imbalance_daylight", "imbalance_flame", "imbalance_moving_front", "lock_assembly"]
USUAL += ["serial_diagnostics"]
HEAD = ["program", "again", "false changes", "twin", "and back", "first change"]
SPIN = [sys.executable, "-c", "import time\nwhile time.process_time() < 60: pass"]


@contextmanager
def neighbours(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.callback(stack.enter_context(subprocess.Popen(SPIN)).kill)
        yield


def measure(program: Program, variant: str, name: str, load: int, front_end: str) -> Path:
    archive = BUILT / f"{program.name}-{name}.paradyn"
    with scratch() as folder, neighbours(load):
        program.launch(variant, folder, [front_end, "run", "--force", "-o", str(archive), "--"])
    return archive


def diff(a: Path, b: Path, front_end: str) -> tuple[str, list[dict[str, Any]]]:
    """The change in elapsed time with its outcome, and the changes that are more than noise."""
    command = [front_end, "diff", str(a), str(b), "--fail-over", "10", "--json"]
    found = json.loads(
        subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=False
        ).stdout
    )
    outcome = "fails" if found["failed"] else "passes"
    real = [it for it in found["changes"] if it["verdict"] != "noise"]
    return f"{found['elapsed']['share']:+.0%} {outcome}", real


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=USUAL, help="parts of programs' names")
    parser.add_argument("--load", type=int, default=0, help="busy processes during the repeat")
    parser.add_argument("--front-end", default=FRONT_END)
    options = parser.parse_args()
    rows, front_end = [HEAD], options.front_end
    for program in filter(lambda it: it.faults, programs(options.names)):
        program.build()
        planted = measure(program, "original", "planted", 0, front_end)
        again = measure(program, "original", "again", options.load, front_end)
        twin = measure(program, "repaired", "twin", 0, front_end)
        (same, false), (better, real) = (
            diff(planted, again, front_end),
            diff(planted, twin, front_end),
        )
        first = f"{real[0]['kind']} {real[0]['name']}" if real else "none"
        back = diff(twin, planted, front_end)[0]
        rows.append([program.name, same, str(len(false)), better, back, first])
    print_table(f"diff --fail-over 10, with {options.load} busy processes beside the repeat", rows)


if __name__ == "__main__":
    main()
