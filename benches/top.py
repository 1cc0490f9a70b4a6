"""What `top` costs a job that fills two cores, and how soon it answers a key."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from json import loads
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from harness import FRONT_END, ROOT, cpu_seconds, interleave, print_table, run, spread

ROUNDS = 3
WINDOW = 4.0
KEYS = 40
JOB = ["mpirun", "--oversubscribe", "-n", "2", "lmp", "-in", str(ROOT / "examples/melt.lmp")]
JOB += ["-log", "none", "-screen", "none", "-var", "steps", "1000000"]
PAGES = {"no `top`": None, "Overview": b"1", "Code": b"2", "Plots": b"6"}


def scheduled(pids: list[int], field: int) -> float:
    """Seconds that all their threads have run (field 0), or waited for a CPU (field 1)."""
    return sum(cpu_seconds(pid, field) for pid in pids)


def ranks_below(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    below = [
        rank for it in lists for child in it.read_text().split() for rank in ranks_below(int(child))
    ]
    return [pid] if Path(f"/proc/{pid}/comm").read_text() == "lmp\n" else below


def drain(terminal: int, until_quiet_for: float) -> None:
    while select.select([terminal], [], [], until_quiet_for)[0]:
        os.read(terminal, 1 << 16)


@contextmanager
def top(key: bytes) -> Iterator[tuple[int, int]]:
    """Its process id and its terminal of 80 by 24, once it has drawn the page of `key`."""
    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [FRONT_END, "top"]
    with subprocess.Popen(
        command, stdin=its_end, stdout=its_end, start_new_session=True
    ) as process:
        try:
            os.close(its_end)
            os.read(terminal, 1)
            os.write(terminal, key)
            drain(terminal, 0.2)
            yield process.pid, terminal
        finally:
            process.terminate()
    os.close(terminal)


def window(viewer: list[int], front_end: int, ranks: list[int]) -> list[float]:
    """In percent: the CPU of the viewer and of the front end, and a rank's wait for one."""

    def read() -> list[float]:
        return [scheduled(viewer, 0), scheduled([front_end], 0), scheduled(ranks, 1) / len(ranks)]

    before = read()
    time.sleep(WINDOW)
    return [(now - then) / WINDOW * 100 for now, then in zip(read(), before, strict=True)]


def watch(key: bytes | None, front_end: int, ranks: list[int]) -> list[float]:
    if key is None:
        return window([], front_end, ranks)
    with top(key) as (pid, _):
        return window([pid], front_end, ranks)


def key_times(front_end: int) -> list[float]:
    """Milliseconds from a key to the first output, while the front end is stopped."""
    times = []
    with top(b"2") as (_, terminal):
        os.kill(front_end, SIGSTOP)
        try:
            for key in [b"j", b"k"] * (KEYS // 2):
                start = time.perf_counter()
                os.write(terminal, key)
                os.read(terminal, 1)
                times.append((time.perf_counter() - start) * 1e3)
                drain(terminal, 0.02)
        finally:
            os.kill(front_end, SIGCONT)
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(PARADYN_RUNTIME_DIR=str(folder / "sockets"), TERM="xterm")
        os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        command = [FRONT_END, "run", "--", *JOB]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as job:
            try:
                time.sleep(3)
                front_end = loads(run([FRONT_END, "status", "--json"], folder).stdout)["pid"]
                ranks = ranks_below(job.pid)
                cases = {page: partial(watch, key, front_end, ranks) for page, key in PAGES.items()}
                figures = interleave(cases, ROUNDS)
                keys = key_times(front_end)
            finally:
                job.terminate()
    rows = [["page", "`top`, % of a CPU", "front end, % of a CPU", "a rank waits for a CPU, %"]]
    for page, windows in figures.items():
        rows.append([page, *(spread(column, 2) for column in zip(*windows, strict=True))])
    print_table(f"top: median (quartiles) of {ROUNDS} interleaved windows of {WINDOW:.0f} s", rows)
    print(f"\nFrom a key to the screen, with the front end stopped: {spread(keys, 2)} ms")


if __name__ == "__main__":
    main()
