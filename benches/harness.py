"""What the benchmarks share: interleaved runs, medians with their spread, and a table."""

import os
import random
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
FRONT_END = str(TARGET / "release" / "paradyn-fe")

# A tool that changes the heap can make a program faster, because glibc stops trimming it.
STEADY_HEAP = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}


@dataclass(frozen=True)
class Finished:
    """A command that succeeded."""

    seconds: float
    stdout: str


def run(command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None) -> Finished:
    """Runs `command` in `folder`, and times it from start to exit."""
    full_env = {**os.environ, **STEADY_HEAP, **(env or {})}
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env=full_env, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return Finished(seconds, done.stdout)


@contextmanager
def serving(
    command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` in the background, and ends it afterwards if it is still there."""
    quiet, full_env = subprocess.DEVNULL, {**os.environ, **(env or {})}
    with subprocess.Popen(command, cwd=folder, env=full_env, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    """A port of the loopback address that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(attempt: Callable[[], T | None]) -> T:
    """Repeats `attempt` until it gives something. A refused connection counts as nothing yet."""
    for _ in range(1000):
        with suppress(ConnectionRefusedError):
            if found := attempt():
                return found
        time.sleep(0.02)
    raise SystemExit("A program did not get ready")


def cpu_seconds(pid: int, field: int = 0) -> float:
    """For how long the living threads of a process have run, or with field 1 waited for a CPU."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[field]) for thread in threads) / 1e9


def peak_megabytes(pid: int) -> float:
    """The most that a process has had resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def interleave(cases: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Measures each case once a round, in an order that changes, so that drift hits all alike."""
    figures: dict[str, list[T]] = {name: [] for name in cases}
    order = random.Random(0)
    for _ in range(rounds):
        for name in order.sample(list(cases), len(cases)):
            figures[name].append(cases[name]())
    return figures


def spread(figures: Sequence[float], digits: int = 1) -> str:
    """The median, then the quartiles."""
    if len(figures) == 1:
        return f"{figures[0]:.{digits}f}"
    low, median, high = statistics.quantiles(figures, n=4, method="inclusive")
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table whose first row is its head."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"\n{title}\n")
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
